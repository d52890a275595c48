//! Forwarding a request to a server, whichever era each of them speaks. This is the one place
//! where the two are compared for a call: the rest of the gateway sees a request and its response.
//!
//! | client | server | a server's question reaches the client as |
//! |---|---|---|
//! | legacy | legacy | the request that it is |
//! | modern | modern | the `input_required` result that it is |
//! | modern | legacy | `input_required`, while the call stays open at the server (`to_legacy`) |
//! | legacy | modern | a request, and we retry the call with the answer (`to_modern`) |

mod forward;
mod to_legacy;
mod to_modern;
mod trip;

pub(crate) use forward::forward;
pub(super) use forward::pass;
