//! `begin_session` and `read_rules`.
//!
//! Their mistakes are tool errors rather than protocol errors, so that the model sees them and can
//! try again. Arguments that we do not know are ignored, since clients add their own.

use std::borrow::Cow;
use std::path::Path;

use briefgate_gate::{Page, Rule, RuleSet, nearest};
use briefgate_wire::Json;
use percent_encoding::percent_decode_str;
use serde_json::json;

use crate::config::Config;
use crate::enforce::Pipeline;
use crate::journal::{self, Kind};
use crate::proxy::{self, Proxy};
use crate::report::count;
use crate::rules::read_neighbour;
use crate::state::Claim;

pub(crate) const NAMES: &[&str] = &["begin_session", "read_rules"];

/// What one of our tools tells the agent.
pub(super) struct Told {
    pub(super) text: String,
    pub(super) is_first_briefing: bool,
    pub(super) claim: Option<Claim>,
}

/// The schemas are as plain as the strictest model API needs: no unions, and `items` on arrays.
pub(super) fn definitions() -> Vec<Vec<u8>> {
    let text = |description: &str| json!({"type": "string", "description": description});
    let texts = |description: &str| json!({"type": "array", "items": {"type": "string"}, "description": description});
    let tools = [
        (
            "begin_session",
            "Returns this project's rules for a task: the conventions, runbooks and warnings that \
             its team has written down. Call it once, before other tools, when you start a task.",
            json!({"type": "object", "required": ["task"], "properties": {
                "task": text("What you are about to do, in a sentence"),
                "keywords": texts("Systems, files or subjects that the task involves"),
            }}),
        ),
        (
            "read_rules",
            "Opens this project's rules by name, or searches them. With no arguments, lists them all.",
            json!({"type": "object", "properties": {
                "names": texts("Names of rules, as a briefing gives them, or links such as postgres.md#replication-slots"),
                "query": text("Words to search the rules for"),
                "file": text("With one skill in `names`: a file that the skill mentions, by its path in the skill's folder"),
                "page": {"type": "integer", "minimum": 1, "description": "Which page of a long answer; 1 by default"},
            }}),
        ),
    ];
    let definition = |(name, description, schema)| {
        json!({
            "name": name,
            "description": description,
            "inputSchema": schema,
            "annotations": {"readOnlyHint": true, "openWorldHint": false},
            // Claude Code otherwise hides a tool until the model searches for it.
            "_meta": {"anthropic/alwaysLoad": true},
        })
    };
    tools.into_iter().map(|tool| definition(tool).to_string().into_bytes()).collect()
}

/// The error says what was wrong with the call.
pub(super) async fn call(
    name: &str,
    arguments: Option<Json<'_>>,
    pipeline: Pipeline<'_>,
    config: &Config,
    proxy: &Proxy,
) -> Result<Told, String> {
    match name {
        "begin_session" => begin_session(arguments, pipeline, proxy).await,
        _ => read_rules(arguments, pipeline, config).await,
    }
}

async fn begin_session(
    arguments: Option<Json<'_>>,
    pipeline: Pipeline<'_>,
    proxy: &Proxy,
) -> Result<Told, String> {
    let (task, keywords) = (texts(arguments, "task")?.join(" "), texts(arguments, "keywords")?);
    if task.trim().is_empty() && keywords.is_empty() {
        return Err(
            "begin_session needs `task`: a sentence on what you are about to do.".to_owned()
        );
    }
    let keywords: Vec<&str> = keywords.iter().map(AsRef::as_ref).collect();
    let briefed =
        pipeline.task(&task, &keywords).await.0.ok_or("No briefing could be made; try again.")?;
    let parts = Vec::from_iter([briefed.briefing.text].into_iter().chain(proxy::absences(proxy)));
    Ok(Told {
        text: parts.join("\n\n"),
        is_first_briefing: briefed.is_first,
        claim: Some(briefed.claim),
    })
}

async fn read_rules(
    arguments: Option<Json<'_>>,
    pipeline: Pipeline<'_>,
    config: &Config,
) -> Result<Told, String> {
    let (rules, context, budget) = (pipeline.rules, pipeline.context(), pipeline.budget);
    let (names, query) = (texts(arguments, "names")?, texts(arguments, "query")?.join(" "));
    let number = page_number(arguments)?;
    let mut mistakes = Vec::new();
    let page = match (
        neighbour(config, rules, &names, texts(arguments, "file")?.first())?,
        names.is_empty(),
    ) {
        (Some(text), _) => Page::of_text(&text, budget, number),
        (None, true) if query.trim().is_empty() => Page::of_list(rules, budget, number),
        (None, true) => {
            Page::of_search(rules, &rules.select_for_task(&query, &[]), number, context)
        }
        (None, false) => {
            let mut wanted = Vec::new();
            for name in &names {
                match follow(rules, name) {
                    Ok(rule) => wanted.extend((!wanted.contains(&rule)).then_some(rule)),
                    Err(mistake) => mistakes.push(mistake),
                }
            }
            if wanted.is_empty() {
                return Err(mistakes.join("\n"));
            }
            Page::of_rules(rules, &wanted, number, context)
        }
    };
    let page = page.map_err(|pages| {
        format!("There is no page {number}: the answer has {}.", count(pages, "page"))
    })?;
    if let Some(entry) = pipeline.entry {
        let told = |rule: &Rule| journal::Told {
            name: rule.name.clone(),
            source: rule.source.clone(),
            in_full: true,
            bytes: 0,
            reasons: vec!["the agent asked for it".to_owned()],
            observed: None,
        };
        entry.lock().tell(Kind::Briefing, &page.text, page.delivery.rules(rules).map(told));
    }
    mistakes.push(page.text);
    let claim = pipeline.deliver(&page.delivery).await;
    Ok(Told {
        text: format!("{}\n{}", pipeline.mark, mistakes.join("\n\n")),
        is_first_briefing: false,
        claim,
    })
}

/// The text of a file beside a skill, if that is what is asked for: by `file`, or as `skill/file`.
fn neighbour(
    config: &Config,
    rules: &RuleSet,
    names: &[Cow<'_, str>],
    file: Option<&Cow<'_, str>>,
) -> Result<Option<String>, String> {
    let (skill, file) = match (names, file) {
        ([name], Some(file)) => (find(rules, name)?, &**file),
        (_, Some(_)) => {
            return Err("With `file`, give exactly one skill in `names`.".to_owned());
        }
        ([name], None) if follow(rules, name).is_err() => {
            let split = |(at, _)| Some((rules.find(&name[..at])?, &name[at + 1..]));
            let Some(found) = name.rmatch_indices('/').find_map(split) else { return Ok(None) };
            found
        }
        _ => return Ok(None),
    };
    let text = read_neighbour(&config.root, &rules[skill], file, config.limits.rule_file_bytes)?;
    if rules.contains_hidden_rule(&text) {
        return Err("That file cannot be opened by this caller.".to_owned());
    }
    Ok(Some(if text.is_empty() { "That file is empty.".to_owned() } else { text }))
}

/// The rule that a name or a link leads to, and its sections if the link names a heading.
fn follow(rules: &RuleSet, link: &str) -> Result<(usize, Option<Vec<usize>>), String> {
    match (find(rules, link), link.split_once('#')) {
        (Err(_), Some((name, anchor))) => {
            let rule = find(rules, name)?;
            let missing = |help| format!("`{name}` has no section `#{anchor}`; {help}");
            Ok((rule, Some(rules[rule].sections_under(anchor).map_err(missing)?)))
        }
        (found, _) => Ok((found?, None)),
    }
}

/// A briefing shows a rule's source beside its name, so either opens it. So does the end of its
/// source, which is what a link from another rule has, if no other rule's ends so.
fn find(rules: &RuleSet, name: &str) -> Result<usize, String> {
    let all = || rules.rules().iter().enumerate();
    let by_source =
        || all().find(|(_, it)| it.source == name || it.name.eq_ignore_ascii_case(name));
    let by_link = || {
        let ending = name.rsplit("./").next().unwrap_or(name).trim_start_matches('/');
        let ending = percent_decode_str(ending).decode_utf8_lossy();
        let mut ends_so = all().filter(|(_, rule)| Path::new(&rule.source).ends_with(&*ending));
        ends_so.next().filter(|_| !ending.is_empty() && ends_so.next().is_none())
    };
    rules.find(name).or_else(|| Some(by_source().or_else(by_link)?.0)).ok_or_else(|| {
        let names = || rules.rules().iter().map(|rule| rule.name.as_str());
        let by_ending = || names().find(|whole| whole.rsplit('/').next() == Some(name));
        match by_ending().or_else(|| nearest(name, names())) {
            Some(meant) => format!("There is no rule named `{name}`. Did you mean `{meant}`?"),
            None => format!(
                "There is no rule named `{name}`. With no arguments, read_rules lists them all."
            ),
        }
    })
}

/// An argument that is a list of strings, or one string. Models send empty ones for "not given".
fn texts<'a>(arguments: Option<Json<'a>>, key: &str) -> Result<Vec<Cow<'a, str>>, String> {
    let Some(value) = arguments.and_then(|all| all.get(key)).filter(|value| !value.is_null())
    else {
        return Ok(Vec::new());
    };
    let texts: Option<Vec<_>> = match value.is_array() {
        true => value.elements().take(1024).map(Json::as_str).collect(),
        false => value.as_str().map(|text| vec![text]),
    };
    let texts = texts.ok_or_else(|| format!("`{key}` must be text."))?;
    Ok(texts.into_iter().filter(|text| !text.is_empty()).collect())
}

fn page_number(arguments: Option<Json<'_>>) -> Result<usize, String> {
    let Some(page) = arguments.and_then(|all| all.get("page")).filter(|page| !page.is_null())
    else {
        return Ok(1);
    };
    let text = page.as_str().unwrap_or_else(|| page.raw());
    text.trim_end_matches(".0")
        .parse()
        .map_err(|_| "`page` must be a whole number, from 1.".to_owned())
}
