//! What follows when the rules load or change: clients hear of it, and the log hears of a hold that
//! can match nothing.

use std::sync::Weak;

use briefgate_gate::{KnownTool, RuleSet};
use xxhash_rust::xxh3::Xxh3;

use super::{Session, known_tool};
use crate::report::log;
use crate::rules::Live;
use crate::upstream::ListKind;

/// Each part changes when the lists do that rules have a part in.
#[derive(PartialEq)]
struct Fingerprint {
    /// Whether we have tools, and which of the servers' take a receipt.
    tools: Option<u64>,
    rules: u64,
}

/// Runs for as long as the session does.
pub(super) async fn follow(session: Weak<Session>, mut rules: Live) {
    let Some(mut greeted) = session.upgrade().map(|own| own.has_greeted.subscribe()) else {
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
        session.announce_changes(now.tools != before.tools, has_other_rules);
        before = now;
        is_loading &= !has_just_loaded;
        // A member may not see the tool that a rule is for.
        if *greeted.borrow() && session.sees_all_tools() {
            session.warn_of_idle_stops(&set).await;
        }
    }
}

impl Session {
    fn sees_all_tools(&self) -> bool {
        let accesses = || self.config.servers.iter().map(|server| &server.access);
        (self.member.as_ref())
            .is_none_or(|member| accesses().all(|own| own.admits(member) && own.shows_all(member)))
    }

    fn announce_changes(&self, tools: bool, rules: bool) {
        let kinds = [
            (ListKind::Tools, tools),
            (ListKind::Resources, rules),
            (ListKind::Prompts, rules && self.config.rules_as_prompts),
        ];
        for (kind, has_changed) in kinds {
            if has_changed && (self.has_session() || !self.client.is_legacy()) {
                self.client.announce(kind);
            }
        }
    }

    /// A misspelt scope on a hold is silent otherwise. Each is reported once, whichever session finds it.
    async fn warn_of_idle_stops(&self, rules: &RuleSet) {
        if rules.stopping().next().is_none() {
            return;
        }
        self.catalogue.update_all(ListKind::Tools).await;
        let view = self.catalogue.view(ListKind::Tools, true);
        let server = |upstream: usize| &self.upstreams[upstream].server;
        let tools =
            view.entries.iter().map(|own| known_tool(server(own.upstream), own.item.json.json()));
        let idle = rules.lint_unmatchable_stops(&tools.collect::<Vec<KnownTool>>());
        let earlier = std::mem::replace(&mut *self.gateway.idle_stops.lock(), idle.clone());
        idle.iter().filter(|problem| !earlier.contains(problem)).for_each(log::problem);
    }
}

impl Fingerprint {
    fn of(rules: &RuleSet) -> Self {
        let (mut tools, mut listed) = (Xxh3::new(), Xxh3::new());
        rules.stopping().for_each(|rule| tools.update(&rule.edition.to_le_bytes()));
        for rule in rules.rules() {
            [&rule.name, "\0", &rule.summary(), "\0"]
                .iter()
                .for_each(|part| listed.update(part.as_bytes()));
        }
        Self { tools: (!rules.is_empty()).then(|| tools.digest()), rules: listed.digest() }
    }
}
