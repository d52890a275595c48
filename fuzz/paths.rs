//! Finding paths in a call: nothing else in a call hides one, and a spelling leads where the
//! standard library says that it does.

#![no_main]

use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, LazyLock};

use briefgate_gate::{Action, Arguments, Call, NATIVE, Root, Rule, RuleFile, RuleSet};

static RULES: LazyLock<RuleSet> = LazyLock::new(|| {
    let bytes = b"---\npaths: ['keys/**']\naction: deny\n---\nNot the keys.";
    let (rule, _) = Rule::parse(RuleFile { name: "r", bytes, ..RuleFile::default() });
    RuleSet::new(vec![Arc::new(rule.unwrap())], Root::new(["/project"]))
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (folder, rest) = text.split_once('\0').unwrap_or(("", text));
    let noise = [("cwd", folder), ("command", rest), ("patch", rest), ("content", rest)];
    assert!(is_denied(NATIVE, &[&noise[..], &[("path", "/project/keys/a")]].concat()));
    assert!(is_denied("server", &[("cwd", folder), ("command", &format!("cat keys/a;{rest}"))]));
    let patch = format!("*** Begin Patch\n{rest}\n*** Delete File: keys/a");
    assert!(is_denied("server", &[("cwd", folder), ("input", &patch)]));

    // These make it a URL, a variable, a Windows path, a home folder, or no longer one line.
    if text == text.trim() && !text.contains([':', '$', '\\', '~', '\n']) && text.len() < 4000 {
        assert_eq!(is_denied("server", &[("path", text)]), leads_to_the_keys(text));
    }
});

fn is_denied(server: &str, members: &[(&str, &str)]) -> bool {
    let mut arguments = Arguments::default();
    for &(name, value) in members {
        let key = arguments.push_key(None, name.into());
        arguments.push_string(Some(key), value.into());
    }
    let call = Call::new(Some(server), "tool", arguments);
    RULES.limit_passed_by(&call).is_some() || RULES.select(&call).action(&RULES) == Action::Deny
}

fn leads_to_the_keys(written: &str) -> bool {
    let mut path = PathBuf::new();
    for part in Path::new("/project").join(written).components() {
        if part == Component::ParentDir { _ = path.pop() } else { path.push(part) }
    }
    path.starts_with("/project/keys")
}
