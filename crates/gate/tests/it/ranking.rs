//! Cases written and labelled by a model, for a team with few rules.

use briefgate_gate::RuleSet;
use proptest::prelude::*;
use serde_json::json;

use crate::{call, context, first_briefing, full, rules, seeded};

/// Few letters, so that words repeat and begin alike, in scripts of one to four bytes.
const TEXT: &str = "[abAäя数据カの𠀀1 .#\n]{0,80}";

fn team() -> RuleSet {
    rules(&[
        (
            "deploys",
            "---\ndescription: Deploying to production\n---\nDeploy only from main, and never on a Friday. Announce it first.",
        ),
        (
            "invoices",
            "# Invoices\nInvoice files hold customer data. Never copy an invoice outside the billing folder.",
        ),
        (
            "lighting",
            "---\ndescription: Home Assistant lights\n---\nThe kitchen lights are on a Zigbee dimmer. Do not turn them off while the oven is on.",
        ),
        (
            "postgres",
            "---\ndescription: Querying the Postgres database\n---\nAlways add a LIMIT to a SELECT. Use the replica for reports.",
        ),
        (
            "pull-requests",
            "# Pull requests\nOpen pull requests on GitHub as drafts, and link the ticket in the description.",
        ),
        (
            "python-style",
            "# Python style\nFormat Python with ruff. Write type hints, and keep functions short.",
        ),
    ])
}

fn for_task<'a>(rules: &'a RuleSet, task: &str) -> Vec<&'a str> {
    full(rules, &crate::for_task(rules, task, context(8192)))
}

#[test]
fn a_call_brings_the_rule_on_its_subject_and_no_other() {
    let rules = team();
    for (tool, arguments, expected) in [
        (
            "home-assistant/get_entities",
            json!({"domain": "light", "entity_id": "light.kitchen"}),
            "lighting",
        ),
        ("postgres/query", json!({"sql": "select name from customers"}), "postgres"),
        (
            "github/create_pull_request",
            json!({"owner": "acme", "repo": "shop", "title": "Speed up search"}),
            "pull-requests",
        ),
        (
            "read_text_file",
            json!({"path": "/home/ada/projects/shop/billing/invoice-march.txt"}),
            "invoices",
        ),
        ("read_text_file", json!({"path": "/home/ada/projects/shop/docs/deploy.md"}), "deploys"),
        ("bash", json!({"command": "./scripts/deploy.sh --env production"}), "deploys"),
    ] {
        assert_eq!(
            full(&rules, &first_briefing(&rules, &call(tool, &arguments), 8192)),
            [expected],
            "{tool} {arguments}"
        );
    }
}

#[test]
fn an_irrelevant_rule_is_not_sent_in_full_just_because_there_is_room() {
    let rules = team();
    for (tool, arguments) in [
        ("read_text_file", json!({"path": "/home/ada/projects/shop/README.md"})),
        ("list_directory", json!({"path": "."})),
        ("weather/get_forecast", json!({"city": "Oslo", "day": "Friday"})),
        (
            "calendar/create_event",
            json!({"title": "Lunch with a customer", "description": "Keep it short"}),
        ),
        ("echo", json!({"message": "hello"})),
    ] {
        assert_eq!(
            full(&rules, &first_briefing(&rules, &call(tool, &arguments), 8192)),
            [""; 0],
            "{tool} {arguments}"
        );
    }
}

#[test]
fn a_task_brings_the_rule_on_its_subject() {
    let rules = team();
    assert_eq!(
        for_task(&rules, "I need to deploy the new search service this afternoon"),
        ["deploys"]
    );
    assert_eq!(for_task(&rules, "Refactor the Python importer and add tests"), ["python-style"]);
    assert_eq!(for_task(&rules, "Plan a birthday party for my sister"), [""; 0]);
}

#[test]
fn rules_in_other_languages_are_found_by_other_forms_of_their_words() {
    let rules = rules(&[
        (
            "de",
            "# Datenbanken\nVor dem Löschen von Tabellen wird immer eine Sicherung der Datenbank erstellt.",
        ),
        ("de2", "# Rechnungen\nRechnungen werden nie ohne Freigabe der Buchhaltung storniert."),
        ("ja", "# デプロイ\n本番環境へのデプロイは金曜日に行わないでください。"),
        ("ja2", "# 請求書\n請求書の削除には経理の承認が必要です。"),
        ("ru", "# Миграции\nПеред удалением таблицы сделайте резервную копию базы данных."),
        ("ru2", "# Платежи\nВозвраты платежей оформляет только бухгалтерия."),
        ("zh", "# 数据库迁移\n删除数据表之前必须先备份数据库。"),
        ("zh2", "# 客户退款\n退款金额超过一千元时需要经理批准。"),
    ]);
    for (text, expected) in [
        ("Bitte die alte Tabelle löschen", "de"),
        ("Eine Rechnung stornieren", "de2"),
        ("新しいサービスを本番環境にデプロイしたい", "ja"),
        ("удалить старую таблицу из базы", "ru"),
        ("оформить возврат платежа", "ru2"),
        ("我想删除数据库里的旧表", "zh"),
        ("给这位客户办理退款", "zh2"),
    ] {
        assert_eq!(for_task(&rules, text), [expected], "{text}");
        assert_eq!(
            full(&rules, &first_briefing(&rules, &call("run", &json!({"text": text})), 8192)),
            [expected],
            "{text}"
        );
    }
}

#[test]
fn a_word_finds_a_rule_that_writes_it_out_or_in_two() {
    let rules = rules(&[
        ("a", "# Authentication\nTokens expire after an hour."),
        ("b", "# The metrics server\nIt is restarted only at night."),
        ("c", "# Datenbanksicherungen\nSie werden immer vor der Wartung erstellt."),
    ]);
    assert_eq!(for_task(&rules, "fix auth"), ["a"]);
    assert_eq!(for_task(&rules, "metricsserver"), ["b"]);
    assert_eq!(for_task(&rules, "die Datenbank"), ["c"]);
}

#[test]
fn a_rule_that_shares_only_everyday_words_is_not_even_in_the_index() {
    let rules = team();
    let index = |tool| first_briefing(&rules, &call(tool, &json!({})), 8192).index;
    assert_eq!(index("open_file"), [0; 0]);
    assert_eq!(index("print_customer_label"), [rules.find("invoices").unwrap()]);
}

#[test]
fn a_score_does_not_depend_on_the_calls_before_it() {
    let rules = team();
    let scores = |task: &str| {
        let matches = rules.select_for_task(task, &[]).matches;
        Vec::from_iter(matches.iter().map(|found| (found.rule, found.score)))
    };
    let first = scores("deploy the invoice config");
    assert!(first.len() > 1);
    for number in 0..3_000 {
        scores(&format!("invoices deployments w{number}"));
    }
    assert_eq!(scores("deploy the invoice config"), first);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_can_be_ranked_against_any_other(text in TEXT, task in TEXT) {
        let rules = rules(&[("r", &format!("Text {text}"))]);
        for task in [&task, &text] {
            let selection = rules.select_for_task(task, &[]);
            prop_assert!(selection.matches.iter().all(|found| found.score.is_finite()));
        }
    }
}
