//! A `tools/call` taken apart: its name and arguments, where it leads, and any receipt in it.

use std::borrow::Cow;
use std::hash::{BuildHasher, RandomState};

use briefgate_gate::{RECEIPT_ARGUMENT, Receipts};
use briefgate_wire::rpc::Refusal;
use briefgate_wire::{Json, Message};

use super::schemas;
use crate::enforce::{
    Pipeline, Release, ScopedCall, add_defaults, call_to, flatten, flatten_without,
};
use crate::proxy::{self, Proxy, Request, Route};

pub(super) struct Params<'a> {
    pub(super) name: Json<'a>,
    pub(super) arguments: Option<Json<'a>>,
}

/// A call of a server's tool, while there are rules.
pub(super) struct ToolCall<'a> {
    pub(super) request: &'a Request,
    pub(super) params: Params<'a>,
    pub(super) route: &'a Route,
    pub(super) pipeline: Pipeline<'a>,
    /// The call as the server will see it.
    pub(super) scoped: ScopedCall<'a>,
    /// Tells it from the other calls that are running, in any process.
    pub(super) id: u64,
    /// The argument in which this tool takes a receipt.
    receipt_argument: String,
    /// What the call has there. No server or rule sees that.
    receipt: Option<Cow<'a, str>>,
}

impl<'a> Params<'a> {
    pub(super) fn read(request: &'a Message) -> Result<(Self, Cow<'a, str>), Refusal> {
        let (mut name, mut arguments, mut meta) = (None, None, None);
        for (key, value) in request.params().into_iter().flat_map(Json::members) {
            let key = key.decoded().unwrap_or_default();
            // Go's servers take keys in any case.
            let mut parts =
                [("name", &mut name), ("arguments", &mut arguments), ("_meta", &mut meta)];
            let Some((known, part)) =
                parts.iter_mut().find(|(known, _)| key.eq_ignore_ascii_case(known.as_bytes()))
            else {
                continue;
            };
            // The server might read the other one, and so run a call that we did not look at.
            if part.replace(value).is_some() {
                return Err(Refusal::invalid_params(format!("`params` has `{known}` twice")));
            }
        }
        let (name, text) = name.and_then(|name| Some((name, name.as_str()?))).ok_or_else(|| {
            Refusal::invalid_params("`tools/call` needs the tool's `name`, as a string")
        })?;
        Ok((Self { name, arguments }, text))
    }
}

impl<'a> ToolCall<'a> {
    pub(super) async fn new(
        request: &'a Request,
        params: Params<'a>,
        route: &'a Route,
        pipeline: Pipeline<'a>,
    ) -> Self {
        let mut call = call_to(&route.upstream.server, &route.name, flatten(params.arguments));
        let receipt_argument = schemas::receipt_argument(route.listed());
        let may_have_one = call.arguments.key_names().any(|key| key.ends_with(RECEIPT_ARGUMENT));
        let given =
            params.arguments.filter(|_| may_have_one).and_then(|all| all.get(&receipt_argument));
        // A model goes on adding a receipt after the rule has gone, so one is known by its form too.
        let receipt = (given.map(|value| value.as_str().unwrap_or_default()))
            .filter(|text| Receipts::resembles(text) || pipeline.rules.may_hold_call(&call));
        if receipt.is_some() {
            let arguments = flatten_without(params.arguments, Some(&receipt_argument));
            call = call_to(&route.upstream.server, &route.name, arguments);
        }
        if let Some(listed) = route.listed() {
            call.is_read_only = schemas::hint(listed, "readOnlyHint");
            if let Some(schema) =
                listed.get("inputSchema").filter(|_| pipeline.rules.may_stop(&call))
            {
                add_defaults(&mut call.arguments, schema, params.arguments);
            }
        }
        let scoped = pipeline.scope(call, params.arguments).await;
        let id = RandomState::new().hash_one(());
        Self { request, params, route, pipeline, scoped, id, receipt_argument, receipt }
    }

    pub(super) fn release(&self) -> Release<'_> {
        let echoed = self.receipt.as_deref().unwrap_or_default();
        Release::Receipt { argument: &self.receipt_argument, echoed }
    }

    /// Whether the client can show a form. An empty capability means that it can.
    pub(super) fn can_ask(&self, proxy: &Proxy) -> bool {
        let hello = proxy.client.hello();
        let capabilities =
            self.request.envelope().map_or(hello.capabilities(), |stated| stated.capabilities);
        let modes = capabilities.get("elicitation").filter(|modes| modes.is_object());
        modes.is_some_and(|modes| modes.get("form").is_some() || modes.get("url").is_none())
    }

    pub(super) async fn run(&self, proxy: &Proxy) -> Result<Message, Refusal> {
        self.run_as(proxy, self.request, &self.params).await
    }

    /// Sends `request`, which is this call with other things around it.
    pub(super) async fn run_as(
        &self,
        proxy: &Proxy,
        request: &Request,
        params: &Params<'_>,
    ) -> Result<Message, Refusal> {
        let mut edits = self.route.rename(params.name);
        if let Some(arguments) = params.arguments.filter(|_| self.receipt.is_some()) {
            edits.remove(arguments, &[&self.receipt_argument]);
        }
        self.pipeline.began(&self.scoped, self.id).await;
        proxy::forward(proxy, &self.route.upstream, request, edits).await
    }
}
