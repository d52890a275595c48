//! What is wrong with rules that loaded, given the names of the project's servers and tools.

use std::collections::HashSet;

use briefgate_gate::{KnownNames, Problem, RuleSet};

use crate::agents;
use crate::config::Config;
use crate::config::client::servers_of_clients;

/// Those that are not among the problems that loading has `reported`.
pub(crate) fn lints(config: &Config, rules: &RuleSet, reported: &[Problem]) -> Vec<Problem> {
    let (direct, native) =
        (servers_of_clients(&config.root), Vec::from_iter(agents::native_tools()));
    let ours = config.servers.iter().flat_map(|server| [&server.name, &server.alias]).flatten();
    let servers = Vec::from_iter(ours.chain(&direct).map(String::as_str));
    let known = KnownNames { servers: &servers, native: &native };
    let mut lints = rules.lint(config.gate.budget, known);
    let place = |it: &Problem| (it.source.clone(), it.line, it.message.clone());
    let reported = HashSet::<_>::from_iter(reported.iter().map(place));
    lints.retain(|lint| !reported.contains(&place(lint)));
    lints
}
