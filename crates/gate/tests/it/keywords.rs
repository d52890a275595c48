use briefgate_gate::RuleSet;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{call, seeded};

fn keywords(name: &str, arguments: Value) -> String {
    RuleSet::default().select(&call(name, &arguments)).keywords.list().join(" ")
}

#[test]
fn the_tools_name_comes_first_and_then_the_values() {
    let arguments = json!({"domain": "light", "entity_id": "light.kitchen"});
    assert_eq!(keywords("home-assistant/get_entities", arguments), "get entities light kitchen");
}

#[test]
fn names_are_split_at_slashes() {
    assert_eq!(keywords("github/repos/create", json!({})), "repos create");
}

#[test]
fn names_are_split_at_hyphens() {
    assert_eq!(keywords("node-red-get-flows", json!({})), "node red get flows");
}

#[test]
fn camel_case_is_split() {
    assert_eq!(
        keywords("getHTTPResponse", json!({"a": "listURLs S3Bucket"})),
        "get http response list urls s3 bucket"
    );
}

#[test]
fn string_values_count_and_other_scalars_do_not() {
    assert_eq!(
        keywords("t", json!({"room": "Living Room", "level": 80, "on": true, "x": null})),
        "t living room"
    );
}

#[test]
fn arrays_are_read_in_order() {
    assert_eq!(keywords("t", json!({"tags": ["zigbee", ["mqtt", "lamp"]]})), "t zigbee mqtt lamp");
}

#[test]
fn nested_objects_are_read_in_order() {
    let arguments = json!({"z": {"y": {"room": "attic"}, "list": [{"kind": "fan"}]}, "a": "last"});
    assert_eq!(keywords("t", arguments), "t attic fan last");
}

#[test]
fn special_characters_separate_words() {
    assert_eq!(keywords("t", json!({"q": "  a@b.c, (d)+e! <f>\\g\n😀h "})), "t a b c d e f g h");
}

#[test]
fn repeats_are_dropped() {
    assert_eq!(
        keywords("light/light_on", json!({"a": "LIGHT", "b": ["on", "Light off"]})),
        "light on off"
    );
}

#[test]
fn empty_arguments_leave_the_name() {
    for arguments in [json!({}), json!(null), json!({"a": "", "b": [], "c": {}})] {
        assert_eq!(keywords("list_pods", arguments), "list pods");
    }
}

#[test]
fn a_word_is_cut_to_fifty_characters() {
    for letter in ["a", "ж"] {
        for length in [51, 100, 5000] {
            assert_eq!(
                keywords("t", json!({"a": letter.repeat(length)})),
                format!("t {}", letter.repeat(50))
            );
        }
    }
}

#[test]
fn letters_of_every_script_count() {
    let arguments = json!({"a": "Größe ДАННЫЕ 数据库 हिन्दी cafe\u{301}"});
    assert_eq!(keywords("t", arguments), "t größe данные 数据库 हिन्दी café");
}

#[test]
fn one_long_value_does_not_crowd_out_the_short_ones() {
    let long: Vec<String> = (0..50_000).map(|n| format!("word{n}")).collect();
    let found = keywords("write_file", json!({"note": long.join(" "), "path": "deploy/prod.yaml"}));
    assert_eq!(found.split(' ').count(), 128);
    assert!(
        found.starts_with("write file word0 word1") && found.ends_with("deploy prod yaml"),
        "{found}"
    );
}

#[test]
fn the_content_of_a_file_gives_none() {
    let arguments = json!({"content": "drop table", "path": "deploy/prod.yaml"});
    assert_eq!(keywords("write_file", arguments), "write file deploy prod yaml");
}

#[test]
fn a_shell_line_gives_its_programs_subcommands_and_paths() {
    for (line, expected) in [
        ("git commit -m 'drop the table' # at last", "git commit"),
        ("grep -r migration src/cart", "src cart"),
        ("npx prisma migrate dev --name gift", "prisma migrate dev"),
        ("npm run lint", "lint"),
        ("python manage.py migrate", "manage migrate"),
        ("python -c 'print(1)'", ""),
        ("gh pr create", "gh pr create pull request"),
        ("npm install", "npm install dependency"),
    ] {
        assert_eq!(keywords("native/Bash", json!({"command": line})), expected, "{line}");
    }
}

#[test]
fn values_under_secret_keys_give_none() {
    let arguments = json!({
        "password": "hunter", "apiKey": "swordfish", "credentials": {"user": "admin"},
        "headers": {"Authorization": "letmein"}, "access_token": ["opensesame"], "key": "cart",
    });
    assert_eq!(keywords("t", arguments), "t cart");
}

#[test]
fn secrets_and_blobs_inside_values_give_none() {
    for (value, expected) in [
        (format!("use ghp_{} now", "abcdefghij".repeat(3)), "use now"),
        (format!("sk-proj-{}", "x".repeat(24)), ""),
        ("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl".to_owned(), ""),
        ("postgres://admin:hunter@db/shop".to_owned(), "postgres db shop"),
        ("deploy --token hunter PGPASSWORD=hunter prod".to_owned(), "deploy token pgpassword prod"),
        ("curl -H 'Authorization: Bearer hunter' shop".to_owned(), "curl h authorization shop"),
        ("-----BEGIN KEY-----\nhunter\n-----END KEY----- after".to_owned(), "after"),
        ("data:image/png;base64,iVBORw0KGgo=".to_owned(), "data image png"),
        ("q7Xv2LmZ9aB4kT1nR8cW5yH3jD6fG0sP".to_owned(), ""),
        ("iVBORw0KGgoAAAANSUhEUgAAAAEAAAAB/+".repeat(40), ""),
        ("cache/9f86d081884c7d659a2feaa0c55ad015a3bf4f1b/report".to_owned(), "cache report"),
    ] {
        assert_eq!(keywords("", json!({"a": value})), expected, "{value}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn keywords_are_few_short_distinct_and_not_empty(values in prop::collection::vec(".{0,200}", 0..12)) {
        let keywords = RuleSet::default().select(&call("t", &json!({"a": values}))).keywords;
        let list = keywords.list();
        prop_assert!(list.len() <= 128);
        for (place, word) in list.iter().enumerate() {
            prop_assert!((1..=50).contains(&word.chars().count()));
            prop_assert!(!word.contains(|c: char| c.is_ascii_punctuation() || c.is_ascii_uppercase() || c == ' '));
            prop_assert!(!list[..place].contains(word));
        }
    }
}
