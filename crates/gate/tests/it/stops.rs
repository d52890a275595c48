use std::collections::HashSet;
use std::time::Duration;

use briefgate_gate::{
    Action, BriefingContext, Conversation, Delivery, DeliveryUndo, KnownTool, Page, ProofOfReading,
    Receipts, ReleaseOptions, ResultSpace, RuleSet, StopReason, Verdict,
};
use proptest::prelude::*;
use serde_json::json;

use crate::{call, context, long_rule, rules, seeded};

const LIFETIME: u64 = 1000;
const HOLD: &str = "---\ntools: [t]\naction: hold\n---\nTake a snapshot.";

fn at(seconds: u64, budget: usize) -> BriefingContext {
    let receipts = Some(Receipts::new([7; 16], Duration::from_secs(LIFETIME)));
    BriefingContext { now: Duration::from_secs(seconds), receipts, ..context(budget) }
}

fn judge(
    rules: &RuleSet,
    tool: &str,
    conversation: &Conversation,
    echoed: &str,
    context: BriefingContext,
) -> (Verdict, Delivery) {
    let release = ReleaseOptions {
        proof: ProofOfReading::Receipt { argument: "briefing", echoed },
        can_ask: true,
    };
    Verdict::of(rules, &rules.select(&call(tool, &json!({}))), conversation, release, context)
}

/// The notice that a new conversation's call of `t` gets, if it is stopped.
fn notice(rules: &RuleSet, echoed: &str, context: BriefingContext) -> Option<String> {
    match judge(rules, "t", &Conversation::default(), echoed, context).0 {
        Verdict::Stop(notice) => Some(notice.text),
        _ => None,
    }
}

fn receipt_in(text: &str) -> Option<String> {
    Some(text.rsplit_once("briefing: \"")?.1.split('"').next()?.to_owned())
}

#[test]
fn a_receipt_is_bound_to_its_rule_its_key_and_its_time() {
    let held = rules(&[("a", HOLD)]);
    let receipt = receipt_in(&notice(&held, "", at(5000, 8192)).unwrap()).unwrap();
    assert_eq!(receipt.len(), 12);
    assert_eq!(notice(&held, &receipt, at(5000 + LIFETIME, 8192)), None);

    assert!(notice(&held, &receipt, at(5000 + LIFETIME * 5 / 4, 8192)).is_some());
    let other_key = Some(Receipts::new([8; 16], Duration::from_secs(LIFETIME)));
    assert!(
        notice(&held, &receipt, BriefingContext { receipts: other_key, ..at(5000, 8192) })
            .is_some()
    );
    for (name, text) in [
        ("b", HOLD),
        ("a", &HOLD.replace("a snap", "two snap")),
        ("a", &HOLD.replace("[t]", "[t, u]")),
    ] {
        assert!(
            notice(&rules(&[(name, text)]), &receipt, at(5000, 8192)).is_some(),
            "{name}: {text}"
        );
    }
}

#[test]
fn a_deny_comes_before_a_hold_and_a_hold_before_an_ask() {
    let with = |action| HOLD.replace("hold", action);
    let reason = |files: &[(&str, &str)], can_ask| {
        let rules = rules(files);
        let release = ReleaseOptions {
            proof: ProofOfReading::Receipt { argument: "briefing", echoed: "" },
            can_ask,
        };
        let selection = rules.select(&call("t", &json!({})));
        match Verdict::of(&rules, &selection, &Conversation::default(), release, at(0, 8192)).0 {
            Verdict::Stop(notice) => Some(notice.reason),
            _ => None,
        }
    };
    assert_eq!(
        reason(&[("a", HOLD), ("b", &with("ask")), ("c", &with("deny"))], true),
        Some(StopReason::Denied)
    );
    assert_eq!(reason(&[("a", HOLD), ("b", &with("ask"))], true), Some(StopReason::Held));
    assert_eq!(reason(&[("a", HOLD), ("b", &with("ask"))], false), Some(StopReason::NobodyToAsk));
}

#[test]
fn ranking_and_keywords_never_stop_a_call() {
    let rules =
        rules(&[("drop", "---\ntools: [other]\nkeywords: [drop]\naction: deny\n---\nDrop table.")]);
    let selection = rules.select(&call("drop_table", &json!({"sql": "drop table"})));
    assert_eq!(selection.action(&rules), Action::Brief);
    assert_eq!(rules.select_for_task("drop table", &[]).action(&rules), Action::Brief);
}

#[test]
fn a_hold_past_the_budget_has_its_receipt_on_the_last_page_alone() {
    let rules =
        rules(&[("big", &long_rule("tools: [t]\naction: hold", &["a", "b", "c", "d", "e", "f"]))]);
    let held = notice(&rules, "", at(0, 2048)).unwrap();
    assert!(
        held.len() <= 2048 && held.contains("read_rules") && receipt_in(&held).is_none(),
        "{held}"
    );

    let pages =
        (1..).map_while(|number| Page::of_rules(&rules, &[(0, None)], number, at(0, 2048)).ok());
    let mut receipts: Vec<_> = pages.map(|page| receipt_in(&page.text)).collect();
    let last = receipts.pop().flatten().unwrap();
    assert!(receipts.len() >= 2 && receipts.iter().all(Option::is_none));
    assert_eq!(notice(&rules, &last, at(0, 2048)), None);
}

#[test]
fn a_caller_with_no_conversation_gathers_one_receipt_for_holds_that_do_not_fit_together() {
    let text = format!("{HOLD} {}", "More. ".repeat(200));
    let rules = rules(&[("a", &text), ("b", &text), ("c", &text)]);
    let mut receipt = String::new();
    for name in ["a", "b", "c"] {
        let held = notice(&rules, &receipt, at(0, 2048)).unwrap();
        assert_eq!(
            (held.matches("## Rule").count(), held.contains(&format!("## Rule: {name}"))),
            (1, true)
        );
        receipt = receipt_in(&held).unwrap();
    }
    assert_eq!(notice(&rules, &receipt, at(0, 2048)), None);
}

#[test]
fn a_project_can_replace_the_preamble_but_not_the_fact_that_the_call_did_not_run() {
    let held =
        notice(&rules(&[("a", HOLD), ("gate-hold-preamble", "Wait.")]), "", at(0, 8192)).unwrap();
    assert!(
        held.starts_with("[briefgate] xxxxxxxx Wait.") && held.contains("did not run"),
        "{held}"
    );
}

#[test]
fn a_hold_reaches_the_tools_that_it_names_or_that_have_its_arguments() {
    let tool = |name: &str, arguments: &[&str]| KnownTool {
        alias: None,
        server: Some("db".to_owned()),
        name: name.to_owned(),
        arguments: arguments.iter().map(|&own| own.to_owned()).collect(),
        ..KnownTool::default()
    };
    let tools = [
        tool("query", &["sql"]),
        tool("open", &["*"]),
        tool("ping", &[]),
        tool("set", &["a", "a.*"]),
    ];
    for (scope, reached, warning) in [
        ("tools: [db/query]", "query", ""),
        ("when: {sql: x}", "query open", ""),
        ("when: {a.b: x}", "open set", ""),
        ("paths: [a/**]", "query open set", ""),
        ("tools: [native/shell]", "", ""),
        ("tools: [db/qeury]", "", "did you mean `db/query`?"),
        ("tools: [query]\nwhen: {sqll: x}", "query", "did you mean `sql`?"),
    ] {
        let rules = rules(&[("r", &format!("---\n{scope}\naction: hold\n---\nText"))]);
        let names: Vec<&str> =
            tools.iter().filter(|own| rules.may_hold(own)).map(|own| &*own.name).collect();
        let helps: Vec<String> =
            rules.lint_unmatchable_stops(&tools).into_iter().map(|own| own.help).collect();
        assert_eq!((&*names.join(" "), &*helps.concat()), (reached, warning), "{scope}");
    }
}

#[derive(Debug, Clone)]
enum Step {
    /// A call by one of the conversations. It echoes one of the receipts issued so far, or none.
    Call {
        by: usize,
        tool: usize,
        echo: Option<prop::sample::Index>,
    },
    /// The same of a built-in tool, after a turn.
    Native {
        by: usize,
        tool: usize,
    },
    Begin {
        by: usize,
    },
    /// One of the answers under way is lost.
    Lose(prop::sample::Index),
    Edit {
        rule: usize,
    },
    Wait(u64),
}

fn any_step() -> impl Strategy<Value = Step> {
    prop_oneof![
        8 => (0..3_usize, 0..4_usize, any::<Option<prop::sample::Index>>()).prop_map(|(by, tool, echo)| Step::Call { by, tool, echo }),
        2 => (0..3_usize, 0..4_usize).prop_map(|(by, tool)| Step::Native { by, tool }),
        1 => (0..3_usize).prop_map(|by| Step::Begin { by }),
        2 => any::<prop::sample::Index>().prop_map(Step::Lose),
        1 => (0..2_usize).prop_map(|rule| Step::Edit { rule }),
        1 => (0..LIFETIME).prop_map(Step::Wait),
    ]
}

/// The tools, each with the holds on it. `denied` has a deny too.
const TOOLS: [(&str, &[usize]); 4] =
    [("first", &[0]), ("both", &[0, 1]), ("free", &[]), ("denied", &[0])];

/// A model of what may run, kept from the texts alone: it never looks at the gate's own state.
struct World {
    versions: [usize; 2],
    now: u64,
    conversations: [Conversation; 3],
    under_way: Vec<(usize, DeliveryUndo)>,
    /// Each receipt with its time and the rule texts that it stands for.
    issued: Vec<(String, u64, HashSet<String>)>,
    echoed: [HashSet<String>; 3],
}

impl World {
    fn text(&self, rule: usize) -> String {
        format!("Snapshot rule {rule}, version {}.", self.versions[rule])
    }

    fn rules(&self) -> RuleSet {
        let hold = |tools: &str, rule| {
            format!("---\ntools: [{tools}]\naction: hold\n---\n{}", self.text(rule))
        };
        let deny = "---\ntools: [denied]\naction: deny\n---\nNever.";
        rules(&[("h0", &hold("first, both, denied", 0)), ("h1", &hold("both", 1)), ("no", deny)])
    }

    /// `carried` are the rules of the receipt that the call came with.
    fn send(&mut self, by: usize, text: &str, delivery: Delivery, mut carried: HashSet<String>) {
        self.under_way.push((by, self.conversations[by].record(delivery)));
        carried.extend((0..2).map(|rule| self.text(rule)).filter(|rule| text.contains(rule)));
        self.issued.extend(receipt_in(text).map(|receipt| (receipt, self.now, carried)));
    }

    fn call(
        &mut self,
        by: usize,
        tool: usize,
        echo: Option<prop::sample::Index>,
    ) -> Result<(), TestCaseError> {
        let (rules, context, (name, holds)) = (self.rules(), at(self.now, 8192), TOOLS[tool]);
        let echo =
            echo.filter(|_| !self.issued.is_empty()).map(|index| index.get(&self.issued).clone());
        let (receipt, issued, covered) = echo.unwrap_or_default();
        let good = if self.now < issued + LIFETIME * 5 / 4 { covered } else { HashSet::new() };
        let (verdict, delivery) = judge(&rules, name, &self.conversations[by], &receipt, context);
        // The third caller has no conversation, and needs a receipt each time.
        self.echoed[2].clear();
        self.echoed[by].extend(good.clone());
        match verdict {
            Verdict::Stop(notice) => {
                prop_assert!(name != "free");
                let again = receipt_in(&notice.text);
                self.send(by, &notice.text, delivery, good);
                let released =
                    again.map(|own| judge(&rules, name, &self.conversations[by], &own, context).0);
                prop_assert_eq!(matches!(released, Some(Verdict::Run)), name != "denied");
            }
            _ => {
                prop_assert!(name != "denied");
                prop_assert!(holds.iter().all(|&rule| self.echoed[by].contains(&self.text(rule))));
                self.conversations[by].record(delivery);
                let selection = rules.select(&call(name, &json!({})));
                let briefing =
                    crate::briefing(&rules, &selection, &self.conversations[by], context, || {
                        Some(ResultSpace::UNLIMITED)
                    });
                briefing
                    .into_iter()
                    .for_each(|own| self.send(by, &own.text, own.delivery, HashSet::new()));
            }
        }
        Ok(())
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, ..seeded() })]

    #[test]
    fn a_held_call_never_runs_without_a_receipt(steps in prop::collection::vec(any_step(), 1..40)) {
        let mut world = World {
            versions: [0; 2],
            now: 0,
            conversations: [Conversation::default(), Conversation::default(), Conversation::unidentified()],
            under_way: Vec::new(),
            issued: Vec::new(),
            echoed: Default::default(),
        };
        for step in steps {
            let (rules, context) = (world.rules(), at(world.now, 8192));
            match step {
                Step::Call { by, tool, echo } => world.call(by, tool, echo)?,
                Step::Native { by, tool } => {
                    let release = ReleaseOptions { proof: ProofOfReading::Turn { mark: "", has_passed: &|_, _| true, obstacle: None }, can_ask: false };
                    let selection = rules.select(&call(&format!("native/{}", TOOLS[tool].0), &json!({})));
                    let context = BriefingContext { receipts: None, ..context };
                    let (_, delivery) = Verdict::of(&rules, &selection, &world.conversations[by], release, context);
                    world.send(by, "", delivery, HashSet::new());
                }
                Step::Begin { by } => {
                    let briefing = crate::for_task(&rules, "snapshot rule", context);
                    world.send(by, &briefing.text, briefing.delivery, HashSet::new());
                }
                Step::Lose(index) if !world.under_way.is_empty() => {
                    let (by, undo) = world.under_way.remove(index.index(world.under_way.len()));
                    world.conversations[by].undo(undo);
                }
                Step::Lose(_) => {}
                Step::Edit { rule } => world.versions[rule] += 1,
                Step::Wait(seconds) => world.now += seconds,
            }
        }
    }

    #[test]
    fn a_notice_and_a_briefing_with_receipts_keep_their_bounds(
        sizes in prop::collection::vec(1..2500_usize, 1..5),
        budget in 200..12_000_usize,
        action in prop::sample::select(&["hold", "deny"]),
    ) {
        let text = |size| format!("---\ntools: [t]\naction: {action}\n---\n# Snapshot\n\n{}", "Do.\n\n".repeat(size));
        let files: Vec<_> = sizes.iter().enumerate().map(|(n, &size)| (format!("snapshot-{n}"), text(size))).collect();
        let rules = rules(&Vec::from_iter(files.iter().map(|(name, text)| (&**name, &**text))));
        prop_assert!(notice(&rules, "", at(0, budget)).unwrap().len() <= budget.clamp(2048, 9999));
        let briefing = crate::for_task(&rules, "snapshot", at(0, budget));
        prop_assert!(briefing.text.len() <= budget);
        let has_whole_hold = action == "hold" && briefing.full.iter().any(|own| own.sections == own.sections_in_rule);
        prop_assert_eq!(receipt_in(&briefing.text).is_some(), has_whole_hold);
    }
}
