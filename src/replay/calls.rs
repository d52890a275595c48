//! From a tool's name in a transcript to the call that the hook or the gateway would have judged.

use std::num::NonZeroUsize;
use std::rc::Rc;

use briefgate_gate::{Call, RECEIPT_ARGUMENT};
use briefgate_wire::Json;
use lru::LruCache;

use super::past::Past;
use crate::agents::{HookClient, PastCall, Tool};
use crate::config::Config;
use crate::enforce::{call_to, flatten, flatten_without, local_call};
use crate::hook::{Reading, only_reads, readings};
use crate::proxy::split_name;

const MOST_NAMES: NonZeroUsize = NonZeroUsize::new(256).expect("it is not zero");

/// Who would have judged a call.
pub(super) enum Judge {
    /// Under each of these names, the likeliest first.
    Hook(Vec<Reading>),
    /// Under the name that it gave to the tool.
    Gateway(String),
}

/// The judges of the latest names, since finding one means reading the client's config.
pub(super) struct Judges(LruCache<(&'static str, String), Rc<Judge>>);

impl Judges {
    pub(super) fn new() -> Self {
        Self(LruCache::sparse(MOST_NAMES))
    }

    pub(super) fn of(&mut self, call: &PastCall, client: HookClient, config: &Config) -> Rc<Judge> {
        let key = (client.protocol.name, call.name.clone());
        Rc::clone(self.0.get_or_insert(key, || Rc::new(Judge::of(call, client, config))))
    }
}

impl Judge {
    fn of(call: &PastCall, client: HookClient, config: &Config) -> Self {
        let (name, setup) = (call.name.as_str(), client.agent.setup);
        let origin = call.origin.as_ref().map(|(server, tool)| (server.into(), tool.into()));
        let (arguments, result, id, is_mcp) = (None, None, None, call.is_mcp);
        let tool = Tool { name: name.into(), arguments, result, id, is_mcp, origin };
        let readings = readings(&tool, setup, &config.root);
        let Some(naming) = setup.filter(|_| readings.is_empty()).map(|it| &it.dialect.naming)
        else {
            return Self::Hook(readings);
        };
        let joined = name.strip_prefix(naming.before).unwrap_or(name);
        Self::Gateway(joined.split_once(naming.between).map_or(joined, |(_, it)| it).to_owned())
    }

    pub(super) fn is_gateway(&self) -> bool {
        matches!(self, Self::Gateway(_))
    }

    /// Whether the call's result can carry a briefing.
    pub(super) fn briefs(&self, config: &Config) -> bool {
        let Self::Gateway(name) = self else { return true };
        let server = split_name(name, config.servers.iter());
        server.is_none_or(|(server, _)| config.servers[server].brief)
    }

    /// The readings of one call, the likeliest first.
    pub(super) fn calls<'a>(
        &'a self,
        arguments: Option<Json<'a>>,
        past: &'a Past<'a>,
        config: &'a Config,
    ) -> Vec<Call<'a>> {
        let of_hook = |(server, tool): &'a Reading| {
            let mut call = local_call(Some(server), tool, flatten(arguments));
            call.folder = Some(past.folder);
            call
        };
        let mut calls = match self {
            Self::Hook(readings) => Vec::from_iter(readings.iter().map(of_hook)),
            Self::Gateway(name) => vec![through_gateway(name, arguments, config)],
        };
        for call in &mut calls {
            call.system = past;
            // What a server said of its tool at the time is in no transcript.
            call.is_read_only = !call.is_native() && only_reads(call.tool);
        }
        calls
    }
}

/// The server need not be in today's config.
fn through_gateway<'a>(name: &'a str, arguments: Option<Json<'a>>, config: &'a Config) -> Call<'a> {
    let arguments = flatten_without(arguments, Some(RECEIPT_ARGUMENT));
    let unprefixed = config.servers.iter().find(|server| !server.prefix);
    match (split_name(name, config.servers.iter()), name.split_once("__"), unprefixed) {
        (Some((server, tool)), ..) => call_to(&config.servers[server], tool, arguments),
        (_, Some((server, tool)), _) => local_call(Some(server), tool, arguments),
        (.., Some(server)) => call_to(server, name, arguments),
        _ => local_call(None, name, arguments),
    }
}
