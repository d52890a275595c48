//! What a modern request says of its sender, in `_meta`.

use crate::json::Json;
use crate::message::Message;
use crate::revision::{Era, Revision};
use crate::rpc::{Code, Refusal};
use crate::text::quote;

pub(crate) const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub(crate) const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub(crate) const CLIENT: &str = "io.modelcontextprotocol/clientInfo";
pub(crate) const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
/// The key in a result's `_meta` under which a modern server names itself.
pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";

#[derive(Debug, Clone, Copy)]
pub struct Envelope<'a> {
    pub revision: Revision,
    pub capabilities: Json<'a>,
    pub client: Option<Json<'a>>,
    pub log_level: Option<LogLevel>,
}

/// Ordered from the most talkative.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LogLevel(usize);

impl<'a> Envelope<'a> {
    /// `None` for a legacy request.
    pub fn read(request: &'a Message) -> Result<Option<Self>, Refusal> {
        let part = |key| request.meta()?.get(key);
        let Some(version) = part(VERSION) else {
            let is_modern = Era::Legacy.lacks(request.method());
            return if is_modern { Err(Self::missing()) } else { Ok(None) };
        };
        let version = version.as_str().ok_or_else(Self::missing)?;
        let revision = Revision::named(&version).ok_or_else(|| Self::unsupported(&version))?;
        if revision.era == Era::Legacy {
            return Ok(None);
        }
        let capabilities = part(CAPABILITIES).filter(|value| value.is_object());
        Ok(Some(Self {
            revision,
            capabilities: capabilities.ok_or_else(Self::missing)?,
            client: part(CLIENT).filter(|value| value.is_object()),
            log_level: part(LOG_LEVEL).map(|level| LogLevel::read(Some(level))).transpose()?,
        }))
    }

    /// The revision that a message names, whether or not we speak it.
    pub fn version(message: &Message) -> Option<std::borrow::Cow<'_, str>> {
        message.meta()?.text(VERSION)
    }

    pub fn missing() -> Refusal {
        Refusal::invalid_params(format!("`params._meta` needs `{VERSION}` and `{CAPABILITIES}`"))
    }

    pub fn unsupported(version: &str) -> Refusal {
        let (supported, requested) = (Revision::supported(), quote(version));
        Refusal::new(Code::UnsupportedVersion, format!("unsupported protocol version {requested}"))
            .with_data(format!(r#"{{"supported":{supported},"requested":{requested}}}"#))
    }
}

impl LogLevel {
    const NAMES: [&str; 8] =
        ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];
    pub const INFO: Self = Self(1);

    pub fn read(level: Option<Json<'_>>) -> Result<Self, Refusal> {
        let place = level.and_then(|level| Self::NAMES.iter().position(|name| level.is_text(name)));
        place.map(Self).ok_or_else(|| {
            Refusal::invalid_params(format!("a log level is one of {}", Self::NAMES.join(", ")))
        })
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self.0]
    }

    /// Whether someone who asked for this level wants this `notifications/message`.
    pub fn admits(self, log: &Message) -> bool {
        Self::read(log.param("level")).is_ok_and(|level| level >= self)
    }
}
