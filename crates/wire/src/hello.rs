//! Who a client is and what it can do, ready to be told to a server of either era.

use crate::edit::Edits;
use crate::envelope::{CAPABILITIES, CLIENT, Envelope, LOG_LEVEL, LogLevel, VERSION};
use crate::json::{Json, JsonBuf};
use crate::revision::{Era, Revision};
use crate::tasks;
use crate::text::quote;

/// How we name ourselves, as a client or as a server.
pub const OUR_INFO: &str =
    concat!(r#"{"name":"briefgate","version":""#, env!("CARGO_PKG_VERSION"), r#""}"#);

/// The capability that each of a server's requests needs of a client.
const NEEDS: &[(&str, &str)] = &[
    ("sampling/createMessage", "sampling"),
    ("elicitation/create", "elicitation"),
    ("roots/list", "roots"),
];

#[derive(Clone)]
pub struct Hello {
    pub revision: Revision,
    capabilities: JsonBuf,
    client: JsonBuf,
    name: String,
    /// A legacy client's own params, which a legacy server gets whole.
    params: Option<JsonBuf>,
}

impl Hello {
    /// From the params of `initialize`.
    pub fn legacy(params: Json<'_>) -> Self {
        let part = |key| params.get(key).filter(|value| value.is_object());
        let revision = Revision::negotiate(&params.text("protocolVersion").unwrap_or_default());
        let hello = Self::new(revision, part("capabilities"), part("clientInfo"));
        Self { params: Some(params.to_buf()), ..hello }
    }

    pub fn modern(envelope: &Envelope<'_>) -> Self {
        Self::new(envelope.revision, Some(envelope.capabilities), envelope.client)
    }

    /// For a client that has said nothing of itself.
    pub fn ours() -> Self {
        Self::new(Revision::LATEST_LEGACY, None, None)
    }

    /// For a server that many clients share. Roots are left out, since they would hold for all.
    pub fn shared() -> Self {
        let capabilities = JsonBuf::ours(r#"{"sampling":{},"elicitation":{}}"#);
        Self { capabilities, ..Self::new(Revision::LATEST, None, None) }
    }

    fn new(revision: Revision, capabilities: Option<Json<'_>>, client: Option<Json<'_>>) -> Self {
        let client = client.map_or_else(|| JsonBuf::ours(OUR_INFO), Json::to_buf);
        Self {
            revision,
            capabilities: capabilities.map_or_else(|| JsonBuf::ours("{}"), Json::to_buf),
            name: client.json().text("name").unwrap_or_default().into_owned(),
            client,
            params: None,
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn capabilities(&self) -> Json<'_> {
        self.capabilities.json()
    }

    /// Whether the client opened with `initialize`.
    pub fn has_session(&self) -> bool {
        self.params.is_some()
    }

    /// The params of `initialize`.
    pub fn initialize(&self) -> Vec<u8> {
        let version = quote(Revision::negotiate(self.revision.name).name);
        let Some(params) = self.params.as_ref().map(JsonBuf::json) else {
            let (capabilities, client) = (self.capabilities_in(Era::Legacy), self.client.json());
            return format!(
                r#"{{"protocolVersion":{version},"capabilities":{capabilities},"clientInfo":{client:?}}}"#
            )
            .into_bytes();
        };
        let mut edits = Edits::new();
        edits.set(params, "protocolVersion", &version);
        edits.apply(params)
    }

    /// The members of a modern request's `_meta`, without the braces.
    pub fn envelope(&self, log_level: Option<LogLevel>) -> String {
        let (version, client) = (Revision::LATEST.name, self.client.json());
        let capabilities = self.capabilities_in(Era::Modern);
        let level = log_level.map(|level| format!(r#","{LOG_LEVEL}":"{}""#, level.name()));
        format!(
            r#""{VERSION}":"{version}","{CAPABILITIES}":{capabilities},"{CLIENT}":{client:?}{}"#,
            level.unwrap_or_default()
        )
    }

    /// The eras' tasks are two protocols with one name, so neither is promised to the other.
    fn capabilities_in(&self, era: Era) -> String {
        let (capabilities, mut edits) = (self.capabilities(), Edits::new());
        if era != self.revision.era {
            edits.remove(capabilities, &["tasks"]);
            if let Some(all) = capabilities.get("extensions") {
                edits.remove(all, &[tasks::EXTENSION]);
            }
            let roots = if era == Era::Legacy { r#"{"listChanged":true}"# } else { "{}" };
            if let Some(value) = capabilities.get("roots") {
                edits.replace(value, roots);
            }
        }
        String::from_utf8_lossy(&edits.apply(capabilities)).into_owned()
    }
}

/// The capability that a client lacks for a server's request with this method, if it lacks one.
pub fn lacking(capabilities: Json<'_>, method: &str) -> Option<&'static str> {
    let &(_, needed) = NEEDS.iter().find(|(name, _)| *name == method)?;
    capabilities.get(needed).is_none_or(Json::is_null).then_some(needed)
}

/// Whether a server's request can be put to a modern client.
pub fn is_input_request(method: &str) -> bool {
    NEEDS.iter().any(|(name, _)| *name == method)
}
