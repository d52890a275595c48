//! The JSON-RPC envelope: what kind of message some bytes are, and where its parts lie.

use std::borrow::Cow;
use std::ops::Range;

use crate::edit::Edits;
use crate::json::Json;
use crate::outline::Outline;
use crate::refusal::{Code, Refusal};
use crate::syntax::{self, Checked, SyntaxError};

/// A member costs a hundred times the two bytes that it may take up, so their number has a limit.
const LONGEST_BATCH: usize = 4096;

/// A valid message, with the bytes that it came in.
#[derive(Clone)]
pub struct Message {
    bytes: Vec<u8>,
    checked: Checked,
    /// Boxed, since a message is moved dozens of times on its way.
    parts: Box<Parts>,
    method: String,
    kind: Kind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Request,
    Notification,
    Response,
}

/// What one frame holds.
#[derive(Debug)]
pub enum Incoming {
    Single(Result<Message, Box<Invalid>>),
    Batch(Vec<Result<Message, Box<Invalid>>>),
}

/// Bytes that are not a valid message.
#[derive(Debug)]
pub struct Invalid {
    pub code: Code,
    pub reason: String,
    pub outline: Outline,
    /// The first bytes, for the log of a server that prints banners.
    pub excerpt: String,
}

#[derive(Clone, Default)]
struct Parts {
    version: Option<Range<usize>>,
    id: Option<Range<usize>>,
    method: Option<Range<usize>>,
    params: Option<Range<usize>>,
    result: Option<Range<usize>>,
    error: Option<Range<usize>>,
    /// `params._meta`. Many ask for it, and finding it would mean passing over the arguments.
    meta: Option<Range<usize>>,
    /// The `_meta` in the part that is being checked.
    inner_meta: Option<Range<usize>>,
    /// Readers disagree about which of two equal keys counts, so such an envelope is refused.
    repeats_a_key: bool,
}

impl Incoming {
    pub fn parse(bytes: Vec<u8>, max_depth: usize) -> Self {
        if bytes.trim_ascii_start().starts_with(b"[")
            && let Ok(batch) = Json::parse(&bytes, max_depth)
            && batch.elements().any(Json::is_object)
        {
            if batch.elements().nth(LONGEST_BATCH).is_some() {
                let reason = format!("a batch may hold at most {LONGEST_BATCH} messages");
                return Self::Single(Err(Invalid::new(Code::InvalidRequest, reason, &bytes)));
            }
            let parse = |element: Json<'_>| Message::parse(element.bytes().to_vec(), max_depth);
            return Self::Batch(batch.elements().map(parse).collect());
        }
        Self::Single(Message::parse(bytes, max_depth))
    }

    /// The message, if the frame holds one valid message and is no batch.
    pub fn single(&self) -> Option<&Message> {
        if let Self::Single(Ok(message)) = self { Some(message) } else { None }
    }
}

impl Message {
    pub fn parse(bytes: Vec<u8>, max_depth: usize) -> Result<Self, Box<Invalid>> {
        let mut parts = Parts::default();
        let checked = syntax::check(&bytes, max_depth, &mut |depth, key, value| {
            let key = Json::checked(&bytes, key);
            match depth {
                0 => parts.note(key, value),
                _ if key.is_text("_meta") => parts.inner_meta = Some(value),
                _ => {}
            }
        });
        let checked = checked.map_err(|error| {
            let code = match error {
                SyntaxError::Unexpected { .. } => Code::ParseError,
                SyntaxError::TooDeep { .. } => Code::InvalidRequest,
            };
            Invalid::new(code, error.to_string(), &bytes)
        })?;
        let refuse = |reason: &str| Invalid::new(Code::InvalidRequest, reason.to_owned(), &bytes);
        let kind = parts.kind(&bytes).map_err(refuse)?;
        let method = parts.method.clone().and_then(|span| Json::checked(&bytes, span).as_str());
        let method = method.unwrap_or_default().into_owned();
        Ok(Self { bytes, checked, parts: Box::new(parts), method, kind })
    }

    /// A message that we wrote, or put together from parts that were each checked.
    pub fn ours(bytes: Vec<u8>) -> Result<Self, Refusal> {
        Self::parse(bytes, usize::MAX).map_err(|invalid| Refusal::internal(invalid.reason))
    }

    pub fn edited(&self, edits: Edits) -> Result<Self, Refusal> {
        Self::ours(edits.apply(self.json()))
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn json(&self) -> Json<'_> {
        self.view(self.checked.whole.clone())
    }

    pub fn id(&self) -> Option<Json<'_>> {
        self.part(&self.parts.id)
    }

    /// The method; empty for a response.
    pub fn method(&self) -> &str {
        &self.method
    }

    pub fn params(&self) -> Option<Json<'_>> {
        self.part(&self.parts.params)
    }

    pub fn param(&self, key: &str) -> Option<Json<'_>> {
        self.params()?.get(key)
    }

    pub fn meta(&self) -> Option<Json<'_>> {
        self.part(&self.parts.meta)
    }

    /// The token under which the sender of this request wants to hear of its progress.
    pub fn progress_token(&self) -> Option<Json<'_>> {
        self.meta()?.get("progressToken")
    }

    pub fn result(&self) -> Option<Json<'_>> {
        self.part(&self.parts.result).filter(|_| self.error().is_none())
    }

    pub fn error(&self) -> Option<Json<'_>> {
        self.part(&self.parts.error).filter(|error| !error.is_null())
    }

    pub fn error_code(&self) -> Option<i32> {
        self.error()?.get("code")?.raw().parse().ok()
    }

    pub fn error_text(&self) -> Cow<'_, str> {
        self.error().and_then(|error| error.text("message")).unwrap_or_default()
    }

    /// This message under another id, with `edits` made.
    pub fn readdress(&self, id: &[u8], mut edits: Edits) -> Vec<u8> {
        self.id().inspect(|&old| edits.replace(old, id));
        edits.apply(self.json())
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    fn part(&self, span: &Option<Range<usize>>) -> Option<Json<'_>> {
        span.clone().map(|span| self.view(span))
    }

    fn view(&self, span: Range<usize>) -> Json<'_> {
        Json::checked(&self.bytes, span).knowing(&self.checked.long)
    }
}

/// Arguments and results may hold secrets, so they are left out.
impl std::fmt::Debug for Message {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:?}({:?}, id {:?})", self.kind(), self.method(), self.id())
    }
}

impl Parts {
    fn note(&mut self, key: Json<'_>, value: Range<usize>) {
        let meta = self.inner_meta.take();
        let part = match key.decoded().as_deref() {
            Some(b"jsonrpc") => &mut self.version,
            Some(b"id") => &mut self.id,
            Some(b"method") => &mut self.method,
            Some(b"params") => {
                self.meta = meta;
                &mut self.params
            }
            Some(b"result") => &mut self.result,
            Some(b"error") => &mut self.error,
            _ => return,
        };
        self.repeats_a_key |= part.replace(value).is_some();
    }

    fn kind(&self, bytes: &[u8]) -> Result<Kind, &'static str> {
        let view = |span: &Option<Range<usize>>| span.clone().map(|s| Json::checked(bytes, s));
        if !view(&self.version).is_some_and(|version| version.is_text("2.0")) {
            return Err(r#"a message must be an object with "jsonrpc": "2.0""#);
        }
        if self.repeats_a_key {
            return Err("the message has one of its top-level keys twice");
        }
        match (view(&self.method), view(&self.id)) {
            (Some(method), _) if !method.is_string() => Err("`method` must be a string"),
            (Some(_), None) => Ok(Kind::Notification),
            (Some(_), Some(id)) if id.is_string() || id.is_number() => Ok(Kind::Request),
            (Some(_), Some(_)) => Err("a request's `id` must be a string or a number"),
            (None, _) if self.result.is_some() || self.error.is_some() => Ok(Kind::Response),
            (None, _) => Err("a message needs a `method`, a `result` or an `error`"),
        }
    }
}

impl Invalid {
    pub fn oversize(outline: Outline, limit: usize) -> Box<Self> {
        let reason = format!("the message is larger than {limit} bytes (limits.message_bytes)");
        Box::new(Self { code: Code::InvalidRequest, reason, outline, excerpt: String::new() })
    }

    fn new(code: Code, reason: String, bytes: &[u8]) -> Box<Self> {
        let excerpt = String::from_utf8_lossy(&bytes[..bytes.len().min(1024)]).into_owned();
        Box::new(Self { code, reason, outline: Outline::of(bytes), excerpt })
    }
}
