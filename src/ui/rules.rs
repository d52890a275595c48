//! The rules as they are now, with what the journal says of each, and the mistakes in their files.

use std::cmp::Reverse;

use briefgate_gate::{Problem, Rule, Severity};
use serde_json::{Value, json};

use super::query::Query;
use crate::config::Config;
use crate::journal::{Digest, RuleUse};
use crate::rules::{Live, lints};

const RULES_A_PAGE: usize = 50;
const MOST_PROBLEMS: usize = 50;
const LONGEST_TEXT: usize = 256 << 10;

pub(super) fn list(config: &Config, live: &Live, digest: &Digest, query: &Query) -> Value {
    let (rules, mut problems) = (live.current(), live.problems());
    problems.extend(lints(config, &rules, &problems));
    problems.sort_by_key(|problem| Reverse(problem.severity));

    let (search, only) = (query.text("search").map(|it| it.to_lowercase()), query.text("only"));
    let use_of = |rule: &Rule| digest.rules.get(&rule.name);
    let is_wanted = |rule: &&Rule| {
        let texts = [&*rule.name, &rule.source, &rule.description, &rule.body];
        let is_in = |search: &String| texts.iter().any(|it| it.to_lowercase().contains(search));
        search.as_ref().is_none_or(is_in)
            && match only.as_deref() {
                Some("stops") => rule.stops(),
                Some("observed") => rule.is_observed,
                Some("unused") => use_of(rule).is_none(),
                _ => true,
            }
    };
    let mut found = Vec::from_iter(rules.all().map(|(.., rule)| rule).filter(is_wanted));
    match query.text("order").as_deref() {
        Some("name") => found.sort_by_key(|rule| &rule.name),
        Some("bytes") => found.sort_by_key(|rule| Reverse(use_of(rule).map(|it| it.bytes))),
        _ => found.sort_by_key(|rule| Reverse(use_of(rule).map(|it| it.last_ms))),
    }
    let page = found.chunks(RULES_A_PAGE).nth(query.number("page").unwrap_or(0));
    json!({
        "rules": Value::from_iter(page.into_iter().flatten().map(|rule| row(rule, digest))),
        "found": found.len(),
        "pages": found.len().div_ceil(RULES_A_PAGE),
        "total": rules.all().count(),
        "is_loading": !rules.is_complete(),
        "problems": Value::from_iter(problems.iter().take(MOST_PROBLEMS).map(problem)),
        "problem_count": problems.len(),
    })
}

/// It is `null` if no rule has that name now.
pub(super) fn one(live: &Live, digest: &Digest, query: &Query) -> Value {
    let (rules, name) = (live.current(), query.text("name").unwrap_or_default());
    let Some((.., rule)) = rules.all().find(|(.., rule)| rule.name == name) else {
        return Value::Null;
    };
    let lists = rule.scope.lists().into_iter().filter(|(_, items)| !items.is_empty());
    let mut json = row(rule, digest);
    json["text"] = rule.body[..rule.body.floor_char_boundary(LONGEST_TEXT)].into();
    json["is_cut"] = (rule.body.len() > LONGEST_TEXT).into();
    json["keys"] = json!(Vec::from_iter(lists));
    json["conditions"] = json!(rule.scope.conditions());
    json["keywords"] = json!(rule.keywords);
    json
}

fn row(rule: &Rule, digest: &Digest) -> Value {
    json!({
        "name": rule.name,
        "source": rule.source,
        "description": rule.summary(),
        "action": rule.action.name(),
        "is_always": rule.always,
        "is_observed": rule.is_observed,
        "size": rule.body.len(),
        "use": digest.rules.get(&rule.name).unwrap_or(&RuleUse::default()),
    })
}

fn problem(problem: &Problem) -> Value {
    let Problem { source, line, message, help, .. } = problem;
    let severity = if problem.severity == Severity::Warning { "warning" } else { "error" };
    json!({"source": source, "line": line, "severity": severity, "message": message, "help": help})
}
