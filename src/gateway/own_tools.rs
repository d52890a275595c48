//! `begin_session` and `read_rules`.
//!
//! Their mistakes are tool errors rather than protocol errors, so that the model sees them and can
//! try again. Arguments that we do not know are ignored, since clients add their own.

use std::borrow::Cow;

use briefgate_gate::{Briefing, BriefingContext, Delivery, Page, Rule, RuleSet, nearest};
use briefgate_wire::Json;
use briefgate_wire::rpc::{self, Refusal};
use serde_json::json;

use super::record::Record;
use super::{Reply, Request, Session};
use crate::journal::{self, Kind, Told, Why};
use crate::report::count;
use crate::rules::read_neighbour;
use crate::state::Visit;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum OwnTool {
    BeginSession,
    ReadRules,
}

/// A tool's text, and what it tells the conversation; or what was wrong with the call.
type Outcome = Result<(String, Delivery), String>;

impl OwnTool {
    pub(super) fn named(name: &str) -> Option<Self> {
        match name {
            "begin_session" => Some(Self::BeginSession),
            "read_rules" => Some(Self::ReadRules),
            _ => None,
        }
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
                    "names": texts("Names of rules, as a briefing gives them"),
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
}

impl Session {
    pub(super) async fn call_own_tool(
        &self,
        tool: OwnTool,
        rules: &RuleSet,
        request: &Request,
        arguments: Option<Json<'_>>,
        conversation: Option<&Visit<'_>>,
        record: &Record<'_>,
    ) -> Result<Reply, Refusal> {
        let occasion = self.occasion(rules);

        let outcome = match tool {
            OwnTool::BeginSession => self.begin_session(rules, arguments, occasion, record),
            OwnTool::ReadRules => self.read_rules(rules, arguments, occasion, record),
        };
        record.note(|entry| {
            entry.outcome =
                if outcome.is_ok() { journal::Outcome::Ok } else { journal::Outcome::ToolError }
        });
        let (text, delivery) = match outcome {
            Ok(outcome) => outcome,
            Err(mistake) => return request.answer(rpc::text_result(&mistake, true)),
        };
        let claimed = match conversation {
            Some(own) => own.claim(|own| Some((own.is_gated(), delivery.clone()))).await,
            None => None,
        };
        if tool == OwnTool::BeginSession
            && claimed.as_ref().is_some_and(|(was_gated, _)| *was_gated)
        {
            self.announce_opening(request);
        }
        let claim = claimed.map(|(_, claim)| claim);
        Ok(Reply { claim, ..request.answer(rpc::text_result(&text, false))? })
    }

    fn begin_session(
        &self,
        rules: &RuleSet,
        arguments: Option<Json<'_>>,
        occasion: BriefingContext,
        record: &Record<'_>,
    ) -> Outcome {
        let (task, keywords) = (texts(arguments, "task")?.join(" "), texts(arguments, "keywords")?);
        if task.trim().is_empty() && keywords.is_empty() {
            return Err(
                "begin_session needs `task`: a sentence on what you are about to do.".to_owned()
            );
        }
        let keywords: Vec<&str> = keywords.iter().map(AsRef::as_ref).collect();
        let (mut selection, loaded) = (rules.select_for_task(&task, &keywords), self.agent().loads);
        loaded.leave_out(rules, &mut selection);
        let briefing = Briefing::for_task(rules, &selection, occasion);
        record.note(|entry| {
            entry.briefed(&briefing, Why { rules, selection: &selection, call: None })
        });
        let parts: Vec<String> = [briefing.text].into_iter().chain(self.absences()).collect();
        Ok((parts.join("\n\n"), briefing.delivery))
    }

    fn read_rules(
        &self,
        rules: &RuleSet,
        arguments: Option<Json<'_>>,
        occasion: BriefingContext,
        record: &Record<'_>,
    ) -> Outcome {
        let budget = occasion.budget;
        let (names, query) = (texts(arguments, "names")?, texts(arguments, "query")?.join(" "));
        let number = page_number(arguments)?;
        let mut mistakes = Vec::new();
        let page = match (
            self.neighbour(rules, &names, texts(arguments, "file")?.first())?,
            names.is_empty(),
        ) {
            (Some(text), _) => Page::of_text(&text, budget, number),
            (None, true) if query.trim().is_empty() => Page::of_list(rules, budget, number),
            (None, true) => {
                Page::of_search(rules, &rules.select_for_task(&query, &[]), number, occasion)
            }
            (None, false) => {
                let mut wanted = Vec::new();
                for name in &names {
                    match find(rules, name) {
                        Ok(rule) => wanted.extend((!wanted.contains(&rule)).then_some(rule)),
                        Err(mistake) => mistakes.push(mistake),
                    }
                }
                if wanted.is_empty() {
                    return Err(mistakes.join("\n"));
                }
                Page::of_rules(rules, &wanted, number, occasion)
            }
        };
        let page = page.map_err(|pages| {
            format!("There is no page {number}: the answer has {}.", count(pages, "page"))
        })?;
        record.note(|entry| {
            let told = |rule: &Rule| Told {
                name: rule.name.clone(),
                source: rule.source.clone(),
                in_full: true,
                reasons: vec!["the agent asked for it".to_owned()],
            };
            entry.tell(Kind::Briefing, &page.text, page.delivery.rules(rules).map(told));
        });
        mistakes.push(page.text);
        Ok((mistakes.join("\n\n"), page.delivery))
    }

    /// The text of a file beside a skill, if that is what is asked for: by `file`, or as `skill/file`.
    fn neighbour(
        &self,
        rules: &RuleSet,
        names: &[Cow<'_, str>],
        file: Option<&Cow<'_, str>>,
    ) -> Result<Option<String>, String> {
        let (skill, file) = match (names, file) {
            ([name], Some(file)) => (find(rules, name)?, &**file),
            (_, Some(_)) => {
                return Err("With `file`, give exactly one skill in `names`.".to_owned());
            }
            ([name], None) if find(rules, name).is_err() => {
                let split = |(at, _)| Some((rules.find(&name[..at])?, &name[at + 1..]));
                let Some(found) = name.rmatch_indices('/').find_map(split) else { return Ok(None) };
                found
            }
            _ => return Ok(None),
        };
        let text = read_neighbour(
            &self.config.root,
            &rules[skill],
            file,
            self.config.limits.rule_file_bytes,
        )?;
        if rules.contains_hidden_rule(&text) {
            return Err("That file cannot be opened by this caller.".to_owned());
        }
        Ok(Some(if text.is_empty() { "That file is empty.".to_owned() } else { text }))
    }
}

/// A briefing shows a rule's source beside its name, so either opens it.
fn find(rules: &RuleSet, name: &str) -> Result<usize, String> {
    let by_source = || {
        rules
            .rules()
            .iter()
            .position(|rule| rule.source == name || rule.name.eq_ignore_ascii_case(name))
    };
    rules.find(name).or_else(by_source).ok_or_else(|| {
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
