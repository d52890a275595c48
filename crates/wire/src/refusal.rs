//! The JSON-RPC errors that we send.

use crate::text::quote;

/// The error codes that we send.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Code {
    ParseError = -32700,
    InvalidRequest = -32600,
    MethodNotFound = -32601,
    InvalidParams = -32602,
    InternalError = -32603,
    ResourceNotFound = -32002,
    HeaderMismatch = -32020,
    MissingCapability = -32021,
    UnsupportedVersion = -32022,
}

/// An error of ours, before it is addressed to a request.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub code: Code,
    pub message: String,
    data: Option<String>,
}

impl Refusal {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    pub fn invalid_params(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidParams, message)
    }

    pub fn with_data(self, json: String) -> Self {
        Self { data: Some(json), ..self }
    }

    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(Code::InternalError, message)
    }

    /// For a request whose id is unknown, see [`crate::Revision::unknown_id`].
    pub fn response(&self, id: Option<&[u8]>) -> Vec<u8> {
        let id = id.map(|id| [br#""id":"#, id, b","].concat()).unwrap_or_default();
        let data = self.data.as_ref().map(|data| format!(r#","data":{data}"#)).unwrap_or_default();
        let (code, message) = (self.code as i32, quote(&self.message));
        let error = format!(r#""error":{{"code":{code},"message":{message}{data}}}}}"#);
        [br#"{"jsonrpc":"2.0","#, id.as_slice(), error.as_bytes()].concat()
    }
}
