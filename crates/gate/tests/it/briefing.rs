use std::sync::Arc;

use briefgate_gate::{Budget, Root, Rule, RuleFile, RuleSet};
use proptest::prelude::*;
use serde_json::json;

use crate::{call, context, first_briefing, full, long_rule, rules, seeded};

#[test]
fn always_comes_before_scoped_before_ranked_and_priority_orders_the_first_two() {
    let rules = rules(&[
        ("a-ranked", "---\npriority: 10\n---\nKitchen lights dim at night."),
        ("b-scoped", "---\ntools: [lights]\n---\nB"),
        ("c-scoped-high", "---\ntools: [lights]\npriority: 9\n---\nC"),
        ("d-always-low", "---\nalways: true\npriority: 1\n---\nD"),
        ("e-always", "---\nalways: true\n---\nE"),
    ]);
    let briefing = first_briefing(&rules, &call("lights", &json!({"room": "kitchen"})), 8192);
    assert_eq!(
        full(&rules, &briefing),
        ["e-always", "d-always-low", "c-scoped-high", "b-scoped", "a-ranked"]
    );
}

#[test]
fn priority_weighs_in_the_ranking() {
    let rules = rules(&[("a", "Kitchen lights."), ("b", "---\npriority: 8\n---\nKitchen lights.")]);
    assert_eq!(
        full(&rules, &first_briefing(&rules, &call("kitchen_lights", &json!({})), 8192)),
        ["b"]
    );
}

#[test]
fn the_three_tiers_are_full_text_then_an_index_line_then_a_name() {
    let too_large = format!(
        "---\ndescription: The big one\ntools: [t]\n---\n```\n{}```",
        "line\n".repeat(3000)
    );
    let rules = rules(&[
        ("big", &too_large),
        ("other", "Unrelated."),
        ("small", "---\ntools: [t]\n---\nSmall text."),
    ]);
    let text = first_briefing(&rules, &call("t", &json!({})), 8192).text;
    let expected = "\n\n## Rule: small (small.md)\nSmall text.\n\n\
        ## Rules that may apply (read_rules opens them by name)\n- big: The big one\n\nOther rules: other";
    assert!(text.starts_with("[briefgate] ") && text.ends_with(expected), "{text}");
}

#[test]
fn many_remaining_rules_become_their_folders_with_counts() {
    let names: Vec<String> =
        (0..500).map(|n| format!("{}/rule-{n}", ["db", "web"][n / 300])).collect();
    let rule = |name: &String| {
        let source = &format!("{name}.md");
        Rule::parse(RuleFile { name, source, bytes: b"Text.", ..RuleFile::default() })
            .0
            .map(Arc::new)
    };
    let rules = RuleSet::new(names.iter().filter_map(rule).collect(), Root::default());
    let text = first_briefing(&rules, &call("t", &json!({})), 8192).text;
    assert!(
        text.ends_with("Other rules, which read_rules searches, are in db/ (300), web/ (200)"),
        "{text}"
    );
}

#[test]
fn a_numbered_step_never_comes_without_those_before_it() {
    let step =
        |(number, what)| format!("## Step {number}: {what}\n\n{}\n\n", "Look closely. ".repeat(30));
    let steps: String = [(1, "drain"), (2, "snapshot"), (3, "delete")].map(step).concat();
    let rule = long_rule("tools: [t]", &["alpha", "bravo", "charlie", "delta"]) + &steps;
    let text =
        first_briefing(&rules(&[("r", &rule)]), &call("t", &json!({"a": "delete"})), 2600).text;
    assert!(["Step 1", "Step 2", "Step 3"].iter().all(|step| text.contains(step)), "{text}");
}

#[test]
fn a_line_says_what_a_rule_is_about_where_its_heading_does_not() {
    let rules = rules(&[("r", "# Introduction\n\nSlots fill the disk. More follows.")]);
    assert_eq!(rules[0].summary(), "Slots fill the disk");
}

#[test]
fn a_rule_too_large_gives_its_best_section_whole_and_says_that_there_is_more() {
    let rules =
        rules(&[("handbook", &long_rule("tools: [run]", &["alpha", "bravo", "charlie", "delta"]))]);
    let text = first_briefing(&rules, &call("run", &json!({"job": "charlie"})), 2000).text;
    assert!(text.contains("[…] Handbook\n## charlie\n"), "{text}");
    assert_eq!((text.matches("step-").count(), text.matches("step-charlie").count()), (40, 40));
    assert!(text.contains("3 of its 4 sections are not shown"), "{text}");
}

#[test]
fn a_huge_always_rule_leaves_room_for_the_rule_that_the_call_needs() {
    let subjects: Vec<String> = (0..30).map(|n| format!("part{n}")).collect();
    let huge = long_rule("always: true", &subjects.iter().map(String::as_str).collect::<Vec<_>>());
    let rules = rules(&[
        ("huge", &huge),
        ("scoped", &format!("---\ntools: [t]\n---\n{}", "Needed. ".repeat(200))),
    ]);
    assert_eq!(
        full(&rules, &first_briefing(&rules, &call("t", &json!({})), 8192)),
        ["huge", "scoped"]
    );
}

#[test]
fn a_projects_own_preambles_replace_ours_and_are_not_rules() {
    let rules = rules(&[
        ("a", "Text."),
        ("gate-intercept-preamble", "Ours {{x}}."),
        ("gate-session-preamble", "Hello."),
    ]);
    assert_eq!(
        first_briefing(&rules, &call("t", &json!({})), 8192).text,
        "[briefgate] xxxxxxxx Ours {{x}}.\n\nOther rules: a"
    );
    let for_task = crate::for_task(&rules, "preamble", context(8192));
    assert_eq!(for_task.text, "[briefgate] xxxxxxxx Hello.\n\nOther rules: a");
}

#[test]
fn a_task_ranks_scoped_rules_by_their_text() {
    let rules = rules(&[
        ("tables", "---\ntools: [db/query]\n---\nSnapshot tables before dropping them."),
        ("x", "Other."),
    ]);
    let briefing = crate::for_task(&rules, "drop the orders table", context(8192));
    assert_eq!(full(&rules, &briefing), ["tables"]);
}

#[test]
fn no_text_of_the_call_is_copied_into_the_briefing() {
    let rules = rules(&[("a", "---\nwhen: { note: '.*' }\n---\nText.")]);
    let text =
        first_briefing(&rules, &call("canary_tool", &json!({"note": "canary value"})), 8192).text;
    assert!(text.contains("Text.") && !text.contains("canary"), "{text}");
}

fn any_rule() -> impl Strategy<Value = String> {
    let block = prop_oneof![
        "(kitchen |lamp |é字 |word\\. ){1,500}",
        "#{1,3} (kitchen|other)",
        "(lamp\n){1,300}".prop_map(|code| format!("```\n{code}```")),
        "(- item lamp\n){1,200}",
    ];
    let front_matter = "(always: true\n|tools: \\[t\\]\n)?(description: (word ){0,80}\n)?";
    (front_matter, prop::collection::vec(block, 1..6))
        .prop_map(|(f, blocks)| format!("---\n{f}---\n{}", blocks.join("\n\n")))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, ..seeded() })]

    #[test]
    fn a_briefing_fits_its_budget_and_cuts_nothing_silently_or_inside_code(
        texts in prop::collection::vec(any_rule(), 1..8),
        budget in prop_oneof![Budget::SMALLEST..700, 700..9000_usize],
    ) {
        let names: Vec<String> = (0..texts.len()).map(|n| format!("rule-{n}")).collect();
        let rules = rules(&names.iter().zip(&texts).map(|(name, text)| (&**name, &**text)).collect::<Vec<_>>());
        let briefing = first_briefing(&rules, &call("t", &json!({"a": "kitchen lamp"})), budget);
        prop_assert!(briefing.text.len() <= budget);
        prop_assert_eq!(briefing.text.matches("```").count() % 2, 0);
        let cut = briefing.full.iter().filter(|sent| !briefing.text.contains(&*rules[sent.rule].body));
        prop_assert!(cut.count() <= briefing.text.matches("[This rule has more").count());
        prop_assert_eq!(briefing.text.contains("Other rules"), briefing.remaining(&rules).count() > 0);
    }
}
