//! What the journal holds. An [`Entry`] is also a line of `log --json`, so its fields are promised.

use std::time::Duration;

use briefgate_gate::{Action, Briefing, Call, Notice, RuleSet, ScopeMatches, Selection};
use briefgate_wire::Json;
use serde::{Deserialize, Serialize};

use super::asked::as_asked;

/// A name that a client or a server chose is cut to this many bytes.
const LONGEST_NAME: usize = 200;

#[derive(Debug, Default, Serialize)]
pub(crate) struct Entry {
    /// Given when it is written, as is `project`. Later entries have greater ones.
    pub(crate) id: i64,
    /// When the call began, in milliseconds since 1970.
    pub(crate) time_ms: i64,
    pub(crate) project: String,
    /// Who was signed in; empty for the local user.
    pub(crate) caller: String,
    pub(crate) client: String,
    pub(crate) conversation: String,
    /// `server/tool`, or the bare name of ours or of an unnamed server's.
    pub(crate) tool: String,
    /// Which commands or files the call is about. For an ask it is the whole call.
    pub(crate) subject: String,
    pub(crate) kind: Kind,
    pub(crate) outcome: Outcome,
    /// What the person said to an ask, if that is known.
    pub(crate) answer: Option<Answer>,
    pub(crate) duration_us: i64,
    /// The length of `text`.
    pub(crate) bytes: i64,
    /// What the agent was told, apart from the result and from what repeats the call.
    pub(crate) text: String,
    pub(crate) rules: Vec<Told>,
    /// Whether `subject` has been worked out, or is not wanted.
    #[serde(skip)]
    pub(crate) is_described: bool,
    /// For an ask that a client puts to its user: the id by which it will say that the call has run.
    #[serde(skip)]
    pub(crate) awaited_call: Option<u64>,
}

/// What the gate did, from the mildest to the strictest.
#[derive(
    Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    #[default]
    Call,
    Briefing,
    Hold,
    Ask,
    Deny,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub(crate) enum Outcome {
    /// An entry keeps this outcome if its call is dropped before it ends.
    #[default]
    Cancelled,
    Ok,
    ToolError,
    Error,
    /// The client has been asked something, and will come back.
    InputRequired,
    Stopped,
    /// A hook has left the call to the client, and does not see how it ends.
    Passed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Answer {
    Approved,
    Declined,
}

/// A rule in what the agent was told.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Told {
    pub(crate) name: String,
    pub(crate) source: String,
    /// Otherwise it had a line in the index.
    pub(crate) in_full: bool,
    /// Its part of the entry's `bytes`, or 0 where that is not known.
    #[serde(default)]
    pub(crate) bytes: usize,
    pub(crate) reasons: Vec<String>,
    /// For a rule that is only observed, of which the agent was told nothing: the action that it
    /// would have taken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) observed: Option<String>,
}

/// A server as a gateway last saw it.
#[derive(Debug, Serialize)]
pub(crate) struct Sighting {
    /// Empty for the one given after `--`.
    pub(crate) server: String,
    pub(crate) time_ms: i64,
    pub(crate) revision: String,
    /// Why it is not running; empty if it is.
    pub(crate) failure: String,
    /// Each tool's name, description and arguments, as a JSON array, if they are known.
    pub(crate) tools: Option<String>,
}

impl Entry {
    pub(crate) fn new(now: Duration, client: &str) -> Self {
        Self {
            time_ms: now.as_millis() as i64,
            client: shortened(client).into(),
            ..Self::default()
        }
    }

    pub(crate) fn set_tool(&mut self, server: Option<&str>, tool: &str) {
        let tool = shortened(tool);
        self.tool = server.map_or_else(|| tool.to_owned(), |server| format!("{server}/{tool}"));
    }

    /// Works out the subject, once. The observed rules that matched must have been noted first.
    pub(crate) fn describe(&mut self, call: &Call<'_>, rules: &RuleSet, in_scope: &ScopeMatches) {
        if std::mem::replace(&mut self.is_described, true) {
            return;
        }
        let observed = self.rules.iter().filter_map(|told| {
            let observed = rules.observed()?;
            Some(&observed[observed.find(&told.name)?])
        });
        let in_scope = in_scope.rules().iter().map(|&rule| &rules[rule]);
        self.subject = call.subject(rules.root(), in_scope.chain(observed));
    }

    pub(crate) fn briefed(&mut self, briefing: &Briefing, why: Why<'_>) {
        let full = briefing.full.iter();
        let full = full.map(|sent| Told { bytes: sent.bytes, ..why.of(sent.rule, true) });
        let indexed = briefing.index.iter().map(|&rule| {
            let told = why.of(rule, false);
            Told { bytes: briefing.size_of_line(&told.name), ..told }
        });
        self.tell(Kind::Briefing, &briefing.text, full.chain(indexed));
    }

    pub(crate) fn stopped(&mut self, notice: &Notice, why: Why<'_>) {
        let kind = match notice.reason.action() {
            Action::Hold => Kind::Hold,
            Action::Ask => Kind::Ask,
            Action::Deny | Action::Brief => Kind::Deny,
        };
        let rules = notice.rules.iter().map(|&rule| why.of(rule, notice.shown.contains(&rule)));
        self.tell(kind, &notice.text, rules);
        self.outcome = Outcome::Stopped;
    }

    pub(crate) fn asked(&mut self, asking: &[usize], arguments: Option<Json<'_>>, why: Why<'_>) {
        self.subject = as_asked(why.call, arguments);
        self.tell(Kind::Ask, "", asking.iter().map(|&rule| why.of(rule, true)));
    }

    pub(crate) fn observed(&mut self, rule: usize, action: Action, why: Why<'_>) {
        let told = Told { observed: Some(action.name().to_owned()), ..why.of(rule, false) };
        if !self.rules.iter().any(|earlier| earlier.name == told.name) {
            self.rules.push(told);
        }
    }

    pub(crate) fn tell(&mut self, kind: Kind, text: &str, rules: impl Iterator<Item = Told>) {
        (self.kind, self.text, self.bytes) =
            (self.kind.max(kind), text.to_owned(), text.len() as i64);
        for rule in rules {
            self.rules.retain(|earlier| earlier.name != rule.name);
            self.rules.push(rule);
        }
    }

    /// About what it takes in memory.
    pub(super) fn size(&self) -> usize {
        size_of::<Self>()
            + self.client.len()
            + self.tool.len()
            + self.subject.len()
            + self.text.len()
            + 256 * self.rules.len()
    }
}

/// What it takes to say why a rule was chosen.
#[derive(Clone, Copy)]
pub(crate) struct Why<'a> {
    pub(crate) rules: &'a RuleSet,
    pub(crate) selection: &'a Selection,
    pub(crate) call: Option<&'a Call<'a>>,
}

impl Why<'_> {
    fn of(self, number: usize, in_full: bool) -> Told {
        let (rule, reasons) =
            (&self.rules[number], self.rules.reasons(self.selection, self.call, number));
        Told {
            name: rule.name.clone(),
            source: rule.source.clone(),
            in_full,
            bytes: 0,
            reasons,
            observed: None,
        }
    }
}

impl Told {
    /// Whether the rule is one that holds, asks or denies.
    pub(super) fn is_a_stop(&self) -> bool {
        self.reasons.iter().any(|reason| reason.starts_with("action: "))
    }
}

impl Answer {
    pub(crate) fn name(self) -> &'static str {
        ["approved", "declined"][self as usize]
    }
}

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        ["call", "briefing", "hold", "ask", "deny"][self as usize]
    }
}

impl Outcome {
    pub(crate) fn name(self) -> &'static str {
        ["cancelled", "ok", "tool_error", "error", "input_required", "stopped", "passed"]
            [self as usize]
    }
}

fn shortened(name: &str) -> &str {
    &name[..name.floor_char_boundary(LONGEST_NAME)]
}
