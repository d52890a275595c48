use briefgate_gate::{Page, RuleSet};
use proptest::prelude::*;

use crate::{context, long_rule, rules, seeded};

fn pages(rules: &RuleSet) -> Vec<String> {
    let page = |number| Page::of_rules(rules, &[(0, None)], number, context(2048));
    (1..).map_while(|number| page(number).ok()).map(|page| page.text).collect()
}

#[test]
fn a_long_rule_comes_in_pages_that_say_how_to_go_on() {
    let pages = pages(&rules(&[("r", &long_rule("", &["alpha", "bravo", "charlie"]))]));
    assert!(
        pages.len() > 1
            && pages.iter().all(|page| page.len() <= 2048 && page.matches("```").count() % 2 == 0)
    );
    assert!(pages[0].ends_with("repeat the call with \"page\": 2.]"), "{}", pages[0]);
}

#[test]
fn a_code_block_larger_than_any_page_can_still_be_read() {
    let pages = pages(&rules(&[("r", &format!("```\n{}```", "a line of code\n".repeat(10_000)))]));
    assert!(pages.iter().all(|page| page.len() < 33_000));
    assert_eq!(pages.concat().matches("a line of code\n").count(), 10_000);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..seeded() })]

    #[test]
    fn the_pages_of_any_markdown_hold_all_of_it_once(
        pieces in prop::collection::vec(("(\n|\n\n|\n# h\n|\n```\n|\n- |\n> |\n    |\n\\|a\\|\n\\|-\\|\n|é|。)", 0..700_usize), 1..20),
    ) {
        let body: String = pieces.iter().map(|(markup, count)| format!("{markup}{}\n.", "§é ".repeat(*count))).collect();
        let pages = pages(&rules(&[("r", &format!("Start\n{body}"))]));
        prop_assert_eq!(pages.concat().matches('§').count(), body.matches('§').count());
    }
}
