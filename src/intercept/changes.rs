//! What follows when the rules load or change: clients hear of it, and the log hears of a hold that
//! can match nothing.

use std::sync::Weak;

use briefgate_gate::{KnownTool, RuleSet};
use xxhash_rust::xxh3::Xxh3;

use super::schemas::known_tool;
use super::session::Session;
use crate::report::log;
use crate::rules::Live;
use crate::upstream::ListKind;

/// Hashes of what the rules put into the lists, to tell which lists a change of rules touches.
#[derive(PartialEq)]
struct Fingerprint {
    /// Whether we have tools, and which of the servers' take a receipt.
    tools: Option<u64>,
    rules: u64,
}

/// Runs for as long as the session does.
pub(super) async fn follow(session: Weak<Session>, mut rules: Live) {
    let Some(mut greeted) = session.upgrade().map(|session| session.has_greeted.subscribe()) else {
        return;
    };
    // Rules that are still loading are listed nowhere but among the tools.
    let mut before = Fingerprint::of(&rules.current());
    let mut is_loading = !rules.current().is_complete();
    loop {
        let mut set = rules.current();
        tokio::select! {
            Some(next) = rules.next() => set = next,
            Ok(()) = greeted.changed() => {}
            else => return,
        }
        let (now, Some(session)) = (Fingerprint::of(&set), session.upgrade()) else { return };
        let has_just_loaded = is_loading && set.is_complete();
        let has_other_rules = now.rules != before.rules && !has_just_loaded;
        announce_changes(&session, now.tools != before.tools, has_other_rules);
        before = now;
        is_loading &= !has_just_loaded;
        // A member may not see the tool that a rule is for.
        if *greeted.borrow() && sees_all_tools(&session) {
            warn_of_idle_stops(&session, &set).await;
        }
    }
}

fn sees_all_tools(session: &Session) -> bool {
    let accesses = || session.gateway.config.servers.iter().map(|server| &server.access);
    (session.member.as_ref()).is_none_or(|member| {
        accesses().all(|access| access.admits(member) && access.shows_all(member))
    })
}

fn announce_changes(session: &Session, tools: bool, rules: bool) {
    let kinds = [
        (ListKind::Tools, tools),
        (ListKind::Resources, rules),
        (ListKind::Prompts, rules && session.gateway.config.rules_as_prompts),
    ];
    for (kind, has_changed) in kinds {
        if has_changed && (session.proxy.client.has_session() || !session.proxy.client.is_legacy())
        {
            session.proxy.client.announce(kind);
        }
    }
}

/// A misspelt scope on a hold is silent otherwise. Each is reported once, whichever session finds it.
async fn warn_of_idle_stops(session: &Session, rules: &RuleSet) {
    if rules.stopping().next().is_none() {
        return;
    }
    session.proxy.catalogue.update_all(ListKind::Tools).await;
    let view = session.proxy.catalogue.view(ListKind::Tools);
    let server = |upstream: usize| &session.proxy.catalogue.upstreams[upstream].server;
    let tools =
        view.entries.iter().map(|entry| known_tool(server(entry.upstream), entry.item.json.json()));
    let idle = rules.lint_unmatchable_stops(&tools.collect::<Vec<KnownTool>>());
    let earlier = std::mem::replace(&mut *session.gateway.idle_stops.lock(), idle.clone());
    idle.iter().filter(|problem| !earlier.contains(problem)).for_each(log::problem);
}

impl Fingerprint {
    fn of(rules: &RuleSet) -> Self {
        let (mut tools, mut listed) = (Xxh3::new(), Xxh3::new());
        rules.stopping().for_each(|rule| tools.update(&rule.edition.to_le_bytes()));
        for rule in rules.rules() {
            listed.update(format!("{}\0{}\0", rule.name, rule.summary()).as_bytes());
        }
        Self { tools: (!rules.is_empty()).then(|| tools.digest()), rules: listed.digest() }
    }
}
