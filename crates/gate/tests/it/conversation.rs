use std::time::Duration;

use briefgate_gate::{BriefingContext, Conversation, DeliveryUndo, ResultSpace, RuleSet};
use proptest::prelude::*;
use serde_json::json;

use crate::{call, context, long_rule, rules, seeded};

const LARGE: ResultSpace = ResultSpace { room: 0, is_reliable: true };
const UNRELIABLE: ResultSpace = ResultSpace { room: usize::MAX, is_reliable: false };

/// An agent whose calls are all answered.
struct Agent {
    conversation: Conversation,
    context: BriefingContext,
}

impl Agent {
    fn new(budget: usize) -> Self {
        Self { conversation: Conversation::default(), context: context(budget) }
    }

    /// The briefing that comes with the result, or nothing.
    fn call(&mut self, rules: &RuleSet, tool: &str) -> String {
        self.call_with(rules, tool, ResultSpace::UNLIMITED).0
    }

    fn call_with(
        &mut self,
        rules: &RuleSet,
        tool: &str,
        space: ResultSpace,
    ) -> (String, DeliveryUndo) {
        let selection = rules.select(&call(tool, &json!({})));
        let briefing =
            crate::briefing(rules, &selection, &self.conversation, self.context, || Some(space));
        briefing
            .map(|briefing| (briefing.text, self.conversation.record(briefing.delivery)))
            .unwrap_or_default()
    }
}

fn team() -> RuleSet {
    rules(&[
        ("always", "---\nalways: true\n---\nALWAYS"),
        ("billing", "Refund invoices only through the ledger. BILLING"),
        ("keyword", "---\nkeywords: [hot fix, GitHub]\n---\nKEYWORD"),
        ("scoped", "---\ntools: [deploy]\n---\nSCOPED"),
    ])
}

#[test]
fn a_later_call_brings_only_what_is_new() {
    let (rules, mut agent) = (team(), Agent::new(8192));
    assert!(agent.call(&rules, "ping").contains("ALWAYS"));
    assert_eq!(agent.call(&rules, "ping"), "");
    assert_eq!(
        agent.call(&rules, "deploy"),
        "[briefgate] xxxxxxxx This project's rules for this call.\n\n## Rule: scoped (scoped.md)\nSCOPED"
    );
    assert_eq!(agent.call(&rules, "deploy"), "");
}

#[test]
fn a_keyword_brings_its_rule_in_any_form_of_the_word() {
    for (tool, expected) in [
        ("apply_hot_fixes", true),
        ("hotfix", true),
        ("github", true),
        ("onGitHub", true),
        ("fix_hot", false),
    ] {
        let (rules, mut agent) = (team(), Agent::new(8192));
        agent.call(&rules, "ping");
        assert_eq!(
            agent
                .call(&rules, &format!("{tool}_with_many_unrelated_extra_words"))
                .contains("## Rule: keyword"),
            expected,
            "{tool}"
        );
    }
}

#[test]
fn a_later_call_needs_a_strong_text_match() {
    let (rules, mut agent) = (team(), Agent::new(8192));
    agent.call(&rules, "ping");
    assert_eq!(agent.call(&rules, "print_ledger_cover_sheet"), "");
    assert!(agent.call(&rules, "billing/refund_invoice").contains("BILLING"));
}

#[test]
fn a_rule_that_changed_is_sent_again_also_when_it_changes_back_or_shrinks() {
    let version = |text: &str| rules(&[("r", &format!("---\nalways: true\n---\n{text}"))]);
    let mut agent = Agent::new(8192);
    agent.call(&version("# A\none\n# B\ntwo"), "t");
    for (text, expected) in
        [("# A\none\n# B\nthree", "three"), ("# A\none\n# B\ntwo", "two"), ("# A\none", "one")]
    {
        let briefing = agent.call(&version(text), "t");
        assert!(briefing.contains("changed since") && briefing.contains(expected), "{briefing}");
        assert_eq!(agent.call(&version(text), "t"), "");
    }
}

#[test]
fn a_rule_that_cannot_fit_has_its_best_sections_sent_once() {
    let rules =
        rules(&[("handbook", &long_rule("always: true", &["alpha", "bravo", "charlie", "delta"]))]);
    let mut agent = Agent::new(2000);
    assert!(agent.call(&rules, "alpha").contains("step-alpha"));
    assert_eq!(agent.call(&rules, "alpha") + &agent.call(&rules, "handbook_other"), "");
    assert_eq!(agent.call(&rules, "delta"), "");
}

#[test]
fn it_waits_for_a_briefing_that_has_room_for_more_than_a_scrap_of_it() {
    let first = format!("---\nalways: true\n---\n{}", "Needed. ".repeat(650));
    let handbook = long_rule("tools: [t]", &["a", "b", "c", "d", "e", "f", "g", "h", "i", "j"]);
    let (rules, mut agent) =
        (rules(&[("first", &first), ("handbook", &handbook)]), Agent::new(8192));
    assert!(!agent.call(&rules, "t").contains("## Rule: handbook"));
    assert!(agent.call(&rules, "t").matches("About ").count() > 5);
}

#[test]
fn with_a_large_result_the_briefing_is_the_index_and_its_rules_are_still_to_come() {
    let (rules, mut agent) = (team(), Agent::new(8192));
    let (index, _) = agent.call_with(&rules, "deploy", LARGE);
    assert!(index.contains("- scoped") && !index.contains("## Rule:"), "{index}");
    assert_eq!(agent.call_with(&rules, "deploy", LARGE).0, "", "an index line is sent once");
    let next = agent.call(&rules, "ping");
    assert!(next.contains("ALWAYS") && !next.contains("SCOPED"), "{next}");
    assert!(agent.call(&rules, "deploy").contains("SCOPED"));
}

#[test]
fn a_briefing_that_may_not_have_been_shown_is_sent_once_more() {
    let (rules, mut agent) = (team(), Agent::new(8192));
    assert!(agent.call_with(&rules, "deploy", UNRELIABLE).0.contains("SCOPED"));
    assert!(agent.call_with(&rules, "ping", UNRELIABLE).0.contains("SCOPED"));
    assert_eq!(agent.call(&rules, "deploy"), "");
}

#[test]
fn a_caller_that_may_be_a_new_conversation_is_reminded_after_a_minute() {
    let rules = team();
    for (conversation, is_reminded) in
        [(Conversation::unidentified(), true), (Conversation::default(), false)]
    {
        let mut agent = Agent { conversation, ..Agent::new(8192) };
        agent.call(&rules, "deploy");
        agent.context.now = Duration::from_secs(59);
        assert_eq!(agent.call(&rules, "deploy"), "");
        agent.context.now = Duration::from_secs(60);
        assert_eq!(
            agent.call(&rules, "deploy").ends_with("(read_rules opens them): always, scoped"),
            is_reminded
        );
        assert_eq!(agent.call(&rules, "deploy"), "");
    }
}

proptest! {
    #![proptest_config(seeded())]

    /// Each step makes a call, or settles one of the calls whose result has not been sent yet.
    #[test]
    fn whatever_is_sent_or_dropped_in_whatever_order_each_rule_arrives_exactly_once(
        steps in prop::collection::vec((0..6_usize, any::<prop::sample::Index>()), 0..24),
    ) {
        const TOOLS: [&str; 3] = ["deploy", "hotfix", "ping"];
        let (rules, mut agent) = (team(), Agent::new(8192));
        let (mut unsent, mut received) = (Vec::new(), String::new());
        for (step, pick) in steps {
            match step {
                0..3 => unsent.push(agent.call_with(&rules, TOOLS[pick.index(3)], if step == 0 { LARGE } else { ResultSpace::UNLIMITED })),
                _ if unsent.is_empty() => {}
                3 => received += &unsent.remove(pick.index(unsent.len())).0,
                _ => agent.conversation.undo(unsent.remove(pick.index(unsent.len())).1),
            }
        }
        unsent.into_iter().for_each(|(_, undo)| agent.conversation.undo(undo));
        TOOLS.iter().for_each(|tool| received += &agent.call(&rules, tool));
        for name in ["always", "keyword", "scoped"] {
            prop_assert_eq!(received.matches(&format!("## Rule: {name} ")).count(), 1);
        }
    }
}
