//! Which server's tool a client means by a name such as `mcp__db__drop`.
//!
//! A client joins the two names with a mark that either may have in it, and changes the characters
//! that its model would refuse. So a name can have several readings, and a stop tries each.

use std::path::Path;

use briefgate_gate::NATIVE;

use crate::agents::{Setup, Tool};
use crate::config::client::{Definition, Entry, entries_of, mended};
use crate::intercept::OWN_TOOLS;

/// The name that `init` gives to the gateway's entry.
const GATEWAY: &str = "briefgate";
/// A name that a model can call is too short to have more marks than this.
const MOST_SPLITS: usize = 64;

const READING_VERBS: &str = "read get list search find grep view show describe";
const WRITING_VERBS: &str = "write edit create update set put add append insert replace patch apply save \
    delete remove move rename copy upload download run execute fix format and or";

/// A server and its tool.
pub(crate) type Reading = (String, String);

/// The likeliest comes first. There is none if the server is a gateway of ours, which judges the
/// call itself.
pub(crate) fn readings(tool: &Tool<'_>, setup: Option<&Setup>, root: &Path) -> Vec<Reading> {
    let as_built_in = (NATIVE.to_owned(), tool.name.to_string());
    let Some(setup) = setup.filter(|_| tool.is_mcp) else { return vec![as_built_in] };
    let (dialect, naming) = (setup.dialect, &setup.dialect.naming);
    let joined = tool.name.strip_prefix(naming.before).unwrap_or(&tool.name);
    let split = |(at, mark): (usize, &str)| (&joined[..at], &joined[at + mark.len()..]);
    let splits = match &tool.origin {
        Some((server, tool)) => vec![(&**server, &**tool)],
        None => joined.match_indices(naming.between).take(MOST_SPLITS).map(split).collect(),
    };
    if splits.first().is_some_and(|&(server, _)| server == GATEWAY) {
        return Vec::new();
    }

    let dialects = [dialect].into_iter().chain(setup.also_reads);
    let entries = Vec::from_iter(dialects.flat_map(|dialect| entries_of(dialect, root)));
    if let [("", tool)] = splits[..] {
        return of_any_server(tool, &entries);
    }
    let as_shown = |name: &str| match (mended(name), setup.longest_server_name) {
        (name, Some(longest)) => name.to_lowercase().chars().take(longest).collect(),
        (name, None) if setup.has_dashes => name,
        (name, None) => name.replace('-', "_"),
    };
    let mut readings = Vec::new();
    // Of two servers whose names fit, the one with the longer name is the likelier.
    for &(server, tool) in splits.iter().rev() {
        let is_cut = |longest| server.chars().count() > longest;
        let entries = entries.iter().filter(|_| !setup.longest_server_name.is_some_and(is_cut));
        for entry in entries.filter(|entry| as_shown(&entry.name) == as_shown(server)) {
            if readings.is_empty() && is_gateway(entry) {
                return Vec::new();
            }
            readings.push((entry.name.replace('/', "_"), tool.to_owned()));
        }
    }
    let is_unlisted = readings.is_empty();
    readings.extend(splits.iter().map(|&(server, tool)| (server.to_owned(), tool.to_owned())));
    if is_unlisted && setup.longest_server_name.is_some() {
        readings.extend(splits.iter().flat_map(|&(_, tool)| of_any_server(tool, &entries)));
    }
    let is_of_a_plugin =
        |server: &str| setup.plugin_prefix.is_some_and(|it| server.starts_with(it));
    for &(server, tool) in splits.iter().filter(|(server, _)| is_of_a_plugin(server)) {
        let ends =
            server.match_indices('_').skip(1).take(MOST_SPLITS).map(|(at, _)| &server[at + 1..]);
        readings.extend(ends.map(|server| (server.to_owned(), tool.to_owned())));
    }
    if !setup.has_dashes {
        let spellings = |name: &String| [name.clone(), name.replace('_', "-")];
        let both = |(server, tool): &Reading| {
            spellings(server).map(|server| spellings(tool).map(|tool| (server.clone(), tool)))
        };
        readings = readings.iter().flat_map(both).flatten().collect();
    }
    if readings.is_empty() {
        readings.push((String::new(), joined.to_owned()));
    }
    // With nothing in front, the name of a custom tool such as `my_tool` has the same form.
    if is_unlisted && naming.before.is_empty() && tool.origin.is_none() {
        readings.push(as_built_in);
    }
    readings
}

/// The readings of a tool whose server the client does not name. Among several, none is the likelier.
fn of_any_server(tool: &str, entries: &[Entry]) -> Vec<Reading> {
    let (gateways, direct): (Vec<_>, Vec<_>) = entries.iter().partition(|it| is_gateway(it));
    // The gateway names its servers' tools `server__tool`, and has a few of its own.
    let is_gateways = direct.is_empty() || tool.contains("__") || OWN_TOOLS.contains(&tool);
    if is_gateways && !gateways.is_empty() {
        return Vec::new();
    }
    let unnamed = (direct.len() != 1).then(String::new);
    let servers = unnamed.into_iter().chain(direct.iter().map(|it| it.name.replace('/', "_")));
    servers.map(|server| (server, tool.to_owned())).collect()
}

fn is_gateway(entry: &Entry) -> bool {
    entry.definition.as_ref().is_ok_and(Definition::is_briefgate)
}

/// A hook is not told what a server says of its tool, so whether that only reads goes by its name.
pub(crate) fn only_reads(tool: &str) -> bool {
    let parted = |letter: char| [letter.is_uppercase().then_some('_'), Some(letter)];
    let name = String::from_iter(tool.chars().flat_map(parted).flatten()).to_lowercase();
    let has =
        |verbs: &str| name.split(['_', '-', '.']).any(|it| verbs.split(' ').any(|verb| verb == it));
    has(READING_VERBS) && !has(WRITING_VERBS)
}
