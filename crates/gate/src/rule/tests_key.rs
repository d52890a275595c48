//! The `tests` of a rule: calls that it must match, and calls that it must ignore.

use super::front_matter::Entry;
use super::tree::{Node, Value};
use crate::problem::{Problem, nearest};

const EXAMPLE: &str = "tests: { matches: ['git push -f'], ignores: ['git push'] }";
const SHELL: &str = "native/shell";
const KEYS_OF_A_CALL: [&str; 4] = ["tool", "arguments", "output", "failed"];

#[derive(Debug)]
pub struct RuleTest {
    pub line: usize,
    pub should_match: bool,
    /// In order. The last is judged, once the others have run.
    pub calls: Vec<TestCall>,
}

#[derive(Debug)]
pub struct TestCall {
    pub tool: String,
    /// As JSON.
    pub arguments: String,
    /// The text of its result.
    pub output: String,
    pub has_failed: bool,
}

pub(super) fn read(entry: &Entry) -> Result<Vec<RuleTest>, Problem> {
    let (tree, mut tests) = (entry.tree(EXAMPLE)?, Vec::new());
    let help = format!("write it as `{EXAMPLE}`");
    let Value::Map(lists) = &tree.value else {
        return Err(Problem::error(entry.line, "`tests` must have `matches` or `ignores`", help));
    };
    for (key, line, list) in lists {
        let should_match = known(key, *line, &["matches", "ignores"])? == "matches";
        for item in list.items() {
            let calls: Vec<_> = item.items().iter().map(call).collect::<Result<_, _>>()?;
            if calls.is_empty() {
                return Err(Problem::error(item.line, "this test has no call", help));
            }
            tests.push(RuleTest { line: item.line, should_match, calls });
        }
    }
    Ok(tests)
}

fn call(node: &Node) -> Result<TestCall, Problem> {
    let mut json = node.to_json();
    match (&node.value, node.text()) {
        (_, Some(line)) => {
            json = serde_json::json!({"tool": SHELL, "arguments": {"command": line}})
        }
        (Value::Map(members), _) if json["tool"].is_string() => {
            members
                .iter()
                .try_for_each(|(key, line, _)| known(key, *line, &KEYS_OF_A_CALL).map(drop))?;
        }
        _ => {
            let help = "write a shell line in single quotes, or `{ tool: db/query, arguments: { sql: … } }`";
            return Err(Problem::error(node.line, "this is not a call", help));
        }
    }
    let text = |key: &str| json[key].as_str().unwrap_or_default().to_owned();
    let arguments = json.get("arguments").map_or("{}".to_owned(), ToString::to_string);
    Ok(TestCall {
        tool: text("tool"),
        arguments,
        output: text("output"),
        has_failed: json["failed"] == true,
    })
}

fn known<'k>(key: &'k str, line: usize, keys: &[&str]) -> Result<&'k str, Problem> {
    let help = match nearest(key, keys.iter().copied()) {
        _ if keys.contains(&key) => return Ok(key),
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("the keys here are {}", keys.join(", ")),
    };
    Err(Problem::error(line, format!("unknown key `{key}` in `tests`"), help))
}
