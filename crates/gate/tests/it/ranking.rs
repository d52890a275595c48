//! Cases written and labelled by a model, mostly for a team with few rules.

use briefgate_gate::{Briefing, BriefingContext, Conversation, ResultSpace, RuleSet, Selection};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{briefing, call, context, first_briefing, full, rules, seeded};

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

/// Forty runbooks about one system, which all quote the same SQL.
fn runbooks() -> RuleSet {
    let subjects = "data corruption, replication lag, table bloat, lock contention, slow backups, \
        sequence overflow, connection storms, checkpoint spikes, collation drift, missing statistics";
    let mut files = Vec::new();
    for subject in subjects.split(", ") {
        for verb in ["detect", "repair", "prevent", "rehearse"] {
            let text = format!(
                "# How to {verb} {subject} in Postgres\n\nExecute this SQL to {verb} {subject}.\n\n\
                 ```sql\nSELECT 1 FROM pg_class;\n```\n\nTell the customer what the database did."
            );
            files.push((format!("{verb}-{}", subject.replace(' ', "-")), text));
        }
    }
    rules(&Vec::from_iter(files.iter().map(|(name, text)| (&**name, &**text))))
}

fn coding_team() -> RuleSet {
    rules(&[
        ("actions", "---\ndescription: GitHub Actions\n---\nPin each action by its hash."),
        ("commits", "# Commits\nKeep the subject under 72 characters."),
        ("dependencies", "# Dependencies\nAsk before adding a package."),
        ("migrations", "# Database migrations\nNever edit one that is already on main."),
        ("releases", "# Releases\nThey go out on Tuesdays. Bring `CHANGELOG.md` up to date."),
        ("translations", "# Translations\nAn agency does them. Run `makemessages` for it."),
        ("refunds", &format!("# Refunds\n{}", "The cart's totals go to the parser. ".repeat(40))),
    ])
}

/// The rules that are in full or have a line.
fn named<'a>(rules: &'a RuleSet, briefing: &Briefing) -> Vec<&'a str> {
    let lines = briefing.index.iter().map(|&rule| rules[rule].name.as_str());
    full(rules, briefing).into_iter().chain(lines).collect()
}

fn by_hook(rules: &RuleSet, selection: &Selection) -> Briefing {
    let mut context: BriefingContext = context(8192);
    context.has_read_rules = false;
    briefing(rules, selection, &Conversation::default(), context, || Some(ResultSpace::UNLIMITED))
        .unwrap_or_default()
}

fn for_built_in(rules: &RuleSet, tool: &str, arguments: &Value) -> Briefing {
    by_hook(rules, &rules.select(&call(tool, arguments)))
}

#[test]
fn a_command_brings_the_rule_that_is_about_it_or_names_it() {
    let rules = coding_team();
    for (line, expected) in [
        ("git commit -m 'Translations for the database migrations'", "commits"),
        ("npx prisma migrate dev", "migrations"),
        ("cargo add serde", "dependencies"),
        ("python manage.py makemessages", "translations"),
        ("echo '- Faster search' >> CHANGELOG.md", "releases"),
        ("cat db/migrations/0042.sql", "migrations"),
    ] {
        let briefing = for_built_in(&rules, "native/Bash", &json!({"command": line}));
        assert_eq!(full(&rules, &briefing), [expected], "{line}");
    }
}

#[test]
fn words_that_a_rule_only_has_in_its_text_bring_nothing_with_a_built_in_call() {
    let rules = coding_team();
    for (tool, arguments) in [
        ("native/Write", json!({"file_path": "/project/src/cart/totals/parser.ts", "content": ""})),
        ("native/Write", json!({"file_path": "/project/a.ts", "content": "database migrations"})),
        ("native/Bash", json!({"command": "rg 'commits|releases' src"})),
        ("native/Bash", json!({"command": "git stash"})),
    ] {
        assert_eq!(named(&rules, &for_built_in(&rules, tool, &arguments)), [""; 0], "{arguments}");
    }
}

#[test]
fn a_long_rule_that_quotes_a_command_gets_a_line() {
    let text = format!("# Onboarding\n{}Then `make seed`.", "Ask for a laptop. ".repeat(80));
    let rules = rules(&[("onboarding", &text)]);
    let briefing = for_built_in(&rules, "native/Bash", &json!({"command": "make seed"}));
    assert_eq!((briefing.full.len(), briefing.index), (0, vec![0]));
}

#[test]
fn words_that_many_rules_share_bring_no_rules_text() {
    let rules = runbooks();
    for arguments in [json!({"sql": "SELECT 1"}), json!({}), json!({"database": "postgres"})] {
        let briefing = first_briefing(&rules, &call("postgres/execute_sql", &arguments), 8192);
        assert_eq!(full(&rules, &briefing), [""; 0], "{arguments}");
    }
}

#[test]
fn a_call_that_shares_words_with_one_step_of_a_procedure_gets_a_line_at_most() {
    let steps = "# Recovering from a lost disk\nDo this only when the data is gone.\n\n\
        ## Step 1\nTell the team.\n\n## Step 2\nFind the last backup.\n\n\
        ## Step 3\nGet the StatefulSet in the orders namespace, and delete the StatefulSet.";
    let rules = rules(&[("lost-disk", steps)]);
    let arguments = json!({"kind": "StatefulSet", "namespace": "orders"});
    let briefing = first_briefing(&rules, &call("kubernetes/resources_get", &arguments), 8192);
    assert_eq!((briefing.full.len(), briefing.index), (0, vec![0]));
}

#[test]
fn five_words_of_two_sentences_are_enough_to_list_a_runbook() {
    let rules = runbooks();
    let task = "A customer wrote in this morning, and my manager wants an answer before the meeting \
        at noon. Work out how to repair the replication lag, and tell me what you did.";
    let briefings = [
        crate::for_task(&rules, task, context(8192)),
        by_hook(&rules, &rules.select_for_prompt(task)),
    ];
    for briefing in briefings {
        assert_eq!(named(&rules, &briefing).first(), Some(&"repair-replication-lag"));
    }
}

#[test]
fn a_long_prompt_brings_no_rule_by_a_few_of_its_words() {
    let rules = team();
    let plan = String::from_iter((b'a'..=b'z').map(char::from).map(|letter| {
        format!(
            "Move parser{letter} into crate{letter}, and rename token{letter} to lexeme{letter}. "
        )
    }));
    let prompt = format!("{plan}Keep functions short, link the ticket, and limit the reports.");
    assert_eq!(named(&rules, &by_hook(&rules, &rules.select_for_prompt(&prompt))), [""; 0]);
}

#[test]
fn two_rules_that_match_equally_go_in_full_only_if_both_match_clearly() {
    let rules = rules(&[
        ("a", "# Refunds in the shop\nAsk a manager. Gift cards are an exception."),
        ("b", "# Refunds by the phone\nAsk a manager. Gift cards are an exception."),
    ]);
    let unclear =
        crate::for_task(&rules, "A visitor from Norway lost her gift yesterday", context(8192));
    assert_eq!((unclear.full.len(), unclear.index.len()), (0, 2));
    assert_eq!(for_task(&rules, "Refunds of gift cards in the shop or by phone"), ["a", "b"]);
}

#[test]
fn a_word_does_not_count_again_for_each_longer_word_that_it_begins() {
    let rules = rules(&[
        ("many", "Text: postgres postgresql postgresai postgrest"),
        ("once", "Text: postgres strawberry watermelon pineapple"),
    ]);
    let selection = rules.select_for_task("postgres", &[]);
    assert_eq!(selection.score(&rules, 0), selection.score(&rules, 1));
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
    for (task, expected) in [("fix auth", "a"), ("metricsserver", "b"), ("die Datenbank", "c")] {
        assert_eq!(named(&rules, &crate::for_task(&rules, task, context(8192))), [expected]);
    }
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
