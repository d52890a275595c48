//! The gate's decision for a new conversation, with its reasons, in words and as JSON. `explain`,
//! `eval`, `demo` and the page all show this.

use std::fmt::Write;
use std::time::Duration;

use briefgate_gate::{
    Action, Briefing, Budget, Call, Notice, RECEIPT_ARGUMENT, ResultSpace, RuleSet, Selection,
    SentRule,
};
use briefgate_wire::Json;
use parking_lot::Mutex;
use pollster::FutureExt;
use serde_json::{Value, json};

use super::project::imagine_call;
use super::rules;
use super::understood::Understood;
use crate::agents;
use crate::config::Config;
use crate::enforce::{Brought, Decision, Pipeline, Reader, Release, Turns};
use crate::hook;
use crate::journal::{Entry, Told};
use crate::report::count;
use crate::state::{Claim, ConversationId, Conversations};

const MOST_NAMES_SHOWN: usize = 20;

/// What the gate does with a new conversation's first call or task.
pub(super) struct Explanation<'a> {
    rules: &'a RuleSet,
    call: Option<Call<'a>>,
    budget: Budget,
    pub(super) selection: Selection,
    pub(super) action: Action,
    /// What the agent gets in place of a result, if the call is held or denied.
    notice: Option<Notice>,
    /// What comes with the result, once the call runs.
    pub(super) briefing: Briefing,
    /// The observed rules that would have done something.
    observed: Vec<Told>,
}

/// For the page: what `explain --json` says of a case in the form that `eval` reads, less what the
/// config keeps from being sent.
pub(super) fn case_as_json(
    config: &Config,
    rules: &RuleSet,
    case: Json<'_>,
) -> Result<Value, String> {
    Explanation::of_case(config, rules, case, |mut explanation| {
        let silenced_by = explanation.silenced_by(config);
        if silenced_by.is_some() {
            explanation.briefing = Briefing::default();
        }
        if !config.gate.enabled {
            (explanation.action, explanation.notice) = (Action::Brief, None);
            explanation.observed.clear();
        }
        json!({
            "explanation": explanation.to_json(&[]),
            "budget": explanation.budget.bytes(),
            "observed": explanation.observed,
            "silenced_by": silenced_by,
        })
    })
}

/// A conversation in which no call has been refused.
struct FirstTurn;

impl Turns for FirstTurn {
    fn mark(&self) -> String {
        String::new()
    }

    fn has_passed(&self, _: &str, _: Duration) -> bool {
        false
    }
}

impl<'a> Explanation<'a> {
    /// The error says why the call would be refused unread.
    pub(super) fn of_call(
        config: &'a Config,
        rules: &'a RuleSet,
        tool: &'a str,
        arguments: Option<Json<'a>>,
    ) -> Result<Self, String> {
        let (store, call) = (Conversations::scratch(config), imagine_call(tool, arguments, config));
        let conversation = store.local_visit(ConversationId::session(0));
        let mut pipeline = Pipeline::imagined(rules, &conversation, config.gate.budget);
        let entry = Mutex::new(Entry { is_described: true, ..Entry::default() });
        pipeline.entry = rules.observed().map(|_| &entry);
        let mut release = Release::Receipt { argument: RECEIPT_ARGUMENT, echoed: "" };
        if call.is_native() {
            let budgets = agents::hook_clients().map(|client| hook::budget(config, client));
            let budget = budgets.min_by_key(|budget| budget.bytes()).unwrap_or(pipeline.budget);
            let reader = Reader { has_read_rules: false, ..pipeline.reader };
            pipeline = Pipeline { reader, budget, receipts: None, ..pipeline };
            release = Release::Turn(&FirstTurn);
        }

        let call = pipeline.scope(call, arguments).block_on();
        let notice = match pipeline.before(&call, release, true).block_on() {
            Decision::Run | Decision::Ask(_) => None,
            Decision::Stop(notice, claim) => {
                claim.into_iter().for_each(Claim::commit);
                Some(notice)
            }
            Decision::Unreadable(reason) => return Err(reason.to_owned()),
        };
        let of_notice = notice.as_ref().map(|notice| notice.reason.action());
        let action = pipeline.rank(&call).action(rules).max(of_notice.unwrap_or_default());
        let briefed = (!rules.is_empty() && action != Action::Deny).then(|| {
            pipeline.after(&call, &Brought::default(), || Some(ResultSpace::UNLIMITED)).block_on()
        });
        let briefing = briefed.flatten().map(|sent| sent.briefing).unwrap_or_default();
        let (call, selection) = call.into_parts(&pipeline);
        let mut observed = std::mem::take(&mut entry.lock().rules);
        observed.retain(|rule| rule.observed.is_some());
        Ok(Self {
            rules,
            call: Some(call),
            budget: pipeline.budget,
            selection,
            action,
            notice,
            briefing,
            observed,
        })
    }

    pub(super) fn of_task(config: &Config, rules: &'a RuleSet, task: &str) -> Self {
        let store = Conversations::scratch(config);
        let conversation = store.local_visit(ConversationId::session(0));
        let (briefed, selection) =
            Pipeline::imagined(rules, &conversation, config.gate.budget).task(task, &[]).block_on();
        let briefing =
            briefed.filter(|_| !rules.is_empty()).map(|sent| sent.briefing).unwrap_or_default();
        let (budget, action) = (config.gate.budget, Action::Brief);
        let observed = Vec::new();
        Self { rules, call: None, budget, selection, action, notice: None, briefing, observed }
    }

    /// Lets `read` see the explanation of `{"tool", "arguments"}` or `{"task"}`.
    pub(super) fn of_case<T>(
        config: &Config,
        rules: &RuleSet,
        case: Json<'_>,
        read: impl FnOnce(Explanation<'_>) -> T,
    ) -> Result<T, String> {
        let arguments = case.get("arguments").filter(|given| !given.is_null());
        match (case.text("tool"), case.text("task")) {
            _ if arguments.is_some_and(|given| !given.is_object()) => {
                Err("`arguments` must be an object".to_owned())
            }
            (Some(tool), None) => Explanation::of_call(config, rules, &tool, arguments).map(read),
            (None, Some(task)) => Ok(read(Explanation::of_task(config, rules, &task))),
            _ => Err("a case needs either `tool` or `task`".to_owned()),
        }
    }

    /// The rules whose text the agent gets: with the refusal, and then with the result.
    pub(super) fn full(&self) -> Vec<usize> {
        let mut full = self.notice.as_ref().map(|notice| notice.shown.clone()).unwrap_or_default();
        for sent in &self.briefing.full {
            full.extend((!full.contains(&sent.rule)).then_some(sent.rule));
        }
        full
    }

    /// The keywords and the three tiers, then the rules that were `asked` about.
    pub(super) fn account(&self, asked: &[usize]) -> String {
        let mut text = self.understood().map(|it| it.in_words()).unwrap_or_default();
        _ = writeln!(text, "Keywords: {}", self.selection.keywords.list().join(" "));
        if self.action != Action::Brief {
            _ = writeln!(text, "Action: {}", self.action.name());
        }
        let full = self.full();
        for (title, rules) in
            [("In full", &full[..]), ("In the index", &self.briefing.index), ("Asked about", asked)]
        {
            if !rules.is_empty() || title == "In full" {
                _ = writeln!(text, "\n{title}:{}", if rules.is_empty() { " none" } else { "" });
            }
            for &number in rules {
                let (rule, score) = (&self.rules[number], self.selection.score(self.rules, number));
                _ = writeln!(
                    text,
                    "  {} ({}), score {score:.2}{}",
                    rule.name,
                    rule.source,
                    self.size(number)
                );
                self.reasons(number).iter().for_each(|reason| _ = writeln!(text, "    {reason}"));
            }
        }
        let remaining: Vec<&str> = self.remaining().collect();
        if !remaining.is_empty() {
            let more = remaining.len().saturating_sub(MOST_NAMES_SHOWN);
            let names = remaining[..remaining.len() - more].join(", ");
            _ = writeln!(
                text,
                "\nRemaining: {names}{}",
                if more > 0 { format!(", and {more} more") } else { String::new() }
            );
        }
        text
    }

    /// What the agent would get.
    pub(super) fn ending(&self, config: &Config) -> String {
        if self.rules.is_empty() {
            let places = rules::places(config);
            return format!("There are no rules in {places}, so nothing would be added.");
        }
        let note = self.silenced_by(config).map(|why| format!(", which is not sent while {why}"));
        let note = note.unwrap_or_default();
        let (text, budget) = (&self.briefing.text, self.budget.bytes());
        let briefing = format!("The briefing ({} of {budget} bytes){note}:\n\n{text}", text.len());
        let asking = if self.action == Action::Ask {
            "A person is asked before the call runs. "
        } else {
            ""
        };
        match &self.notice {
            None => format!("{asking}{briefing}"),
            Some(notice) if self.action == Action::Deny => {
                format!("The call is denied, with this error:\n\n{}", notice.text)
            }
            Some(notice) => format!(
                "The call is held, with this error (a receipt here is only an example):\n\n{}\n\n\
                 Then it is repeated. {asking}{briefing}",
                notice.text
            ),
        }
    }

    pub(super) fn to_json(&self, asked: &[usize]) -> Value {
        let entry = |number: usize| {
            let (rule, score) =
                (&self.rules[number], f64::from(self.selection.score(self.rules, number)));
            let score = (score * 1000.0).round() / 1000.0;
            json!({"name": rule.name, "source": rule.source, "score": score, "reasons": self.reasons(number)})
        };
        let mut json = json!({
            "keywords": self.selection.keywords.list(),
            "action": self.action.name(),
            "briefing": self.notice.as_ref().map_or(&self.briefing.text, |notice| &notice.text),
            "full": self.full().into_iter().map(entry).collect::<Value>(),
            "index": self.briefing.index.iter().copied().map(entry).collect::<Value>(),
            "remaining": self.remaining().collect::<Value>(),
        });
        if let Some(understood) = self.understood() {
            understood.add_to(&mut json);
        }
        if !asked.is_empty() {
            json["why"] = asked.iter().copied().map(entry).collect();
        }
        json
    }

    /// The setting that keeps the briefing from being sent, if there is one.
    fn silenced_by(&self, config: &Config) -> Option<&'static str> {
        let server = config.servers.iter().find(|server| {
            self.call.as_ref().is_some_and(|call| server.name.as_deref() == call.server)
        });
        match server {
            _ if !config.gate.enabled => Some("`[gate] enabled` is false"),
            Some(server) if !server.brief => Some("this server has `brief = false`"),
            _ => None,
        }
    }

    fn understood(&self) -> Option<Understood> {
        Some(Understood::of(self.call.as_ref()?, self.rules.root()))
    }

    fn remaining(&self) -> impl Iterator<Item = &str> {
        let full = self.full();
        self.briefing
            .remaining(self.rules)
            .filter(move |rule| !full.contains(rule))
            .map(|rule| self.rules[rule].name.as_str())
    }

    fn sent(&self, rule: usize) -> Option<&SentRule> {
        self.briefing.full.iter().find(|sent| sent.rule == rule)
    }

    fn size(&self, rule: usize) -> String {
        match self.sent(rule) {
            None => String::new(),
            Some(sent) if sent.sections == sent.sections_in_rule => {
                format!(", {} bytes", sent.bytes)
            }
            Some(sent) => format!(
                ", {} bytes: {} of {}",
                sent.bytes,
                sent.sections,
                count(sent.sections_in_rule, "section")
            ),
        }
    }

    fn reasons(&self, rule: usize) -> Vec<String> {
        let mut reasons = self.rules.reasons(&self.selection, self.call.as_ref(), rule);
        let applies = self.selection.sends_in_full(self.rules, rule);
        if applies && self.action == Action::Deny && !self.full().contains(&rule) {
            reasons.push("not sent: the call is denied".to_owned());
        } else if applies && !self.full().contains(&rule) {
            reasons.push("budget: there was no room to send it".to_owned());
        }
        reasons
    }
}
