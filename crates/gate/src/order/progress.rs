//! What one call does toward the rules about order.

use briefgate_shell::{Doubt, readable};

use crate::call::Call;
use crate::rule::Rule;
use crate::rule_set::RuleSet;
use crate::scope::{Scope, Step, Trial};

/// The place of a call that matches as a whole, such as a server's. It comes after any command.
pub(super) const WHOLE_CALL: usize = usize::MAX;
/// Of the commands of one line that match a scope, only the last so many are looked at.
const MOST_COMMANDS: usize = 256;
const LONGEST_NAME: usize = 120;

/// Whose history a rule goes by.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    /// With its subagents.
    Conversation,
    /// For a rule with `since`, so that a new conversation inherits what is owed. This is its root.
    Worktree(String),
}

/// What a call does that one history must record.
#[derive(Debug)]
pub struct Progress {
    pub owner: Owner,
    /// In the order of the call's line.
    pub(super) acts: Vec<Act>,
}

#[derive(Debug)]
pub(super) enum Act {
    /// It matches a `since`. `name` says which call that is, and holds none of its data.
    Change { keys: [u64; 2], name: String },
    /// It matches a `requires`, whose rule has a `since` with these keys.
    Attempt { key: u64, since: Option<[u64; 2]>, doubt: Option<Doubt> },
}

impl RuleSet {
    /// It is empty for most calls, and then no history needs to be opened.
    pub fn progress_of(&self, call: &Call<'_>) -> Vec<Progress> {
        let mut acts = Vec::new();
        for (rule, order) in self.with_order() {
            let since = order.since.as_ref().map(|since| change_keys(rule, since));
            for (step, keys) in order.since.iter().zip(since) {
                let trial = self.trial(&step.scope, call);
                acts.extend(trial.places().into_iter().map(|place| {
                    (
                        trial.owner_at(place, true),
                        place,
                        0,
                        Act::Change { keys, name: trial.name_at(place) },
                    )
                }));
            }
            // A command that matches both, such as a formatter, leaves nothing owed.
            for step in &order.requires {
                let (trial, key) =
                    (self.trial(&step.scope, call), attempt_key(step, order.since.as_ref()));
                acts.extend(trial.places().into_iter().map(|place| {
                    let doubt =
                        (place != WHOLE_CALL).then(|| call.effects(&self.root).doubt_about(place));
                    let act = Act::Attempt { key, since, doubt: doubt.flatten() };
                    (trial.owner_at(place, since.is_some()), place, 1, act)
                }));
            }
        }
        acts.sort_by(|a, b| (&a.0, a.1, a.2).cmp(&(&b.0, b.1, b.2)));
        let mut all: Vec<Progress> = Vec::new();
        for (owner, _, _, act) in acts {
            match all.last_mut() {
                Some(last) if last.owner == owner => last.acts.push(act),
                _ => all.push(Progress { owner, acts: vec![act] }),
            }
        }
        all
    }
}

/// A change is known by its rule and by its scope, so that neither renaming the rule nor editing
/// the scope erases what is owed.
pub(super) fn change_keys(rule: &Rule, since: &Step) -> [u64; 2] {
    [rule.id, since.id]
}

pub(super) fn attempt_key(required: &Step, since: Option<&Step>) -> u64 {
    required.id.rotate_left(1) ^ since.map_or(0, |since| since.id)
}

impl Trial<'_> {
    /// The places in the call at which the scope matches, in order.
    pub(super) fn places(self) -> Vec<usize> {
        if !self.matches() {
            return Vec::new();
        }
        let mut places = self.matching_commands();
        places.drain(..places.len().saturating_sub(MOST_COMMANDS));
        if places.is_empty() { vec![WHOLE_CALL] } else { places }
    }

    pub(super) fn owner_at(self, place: usize, has_since: bool) -> Owner {
        if !has_since {
            return Owner::Conversation;
        }
        let (actions, call) = (self.call.actions(self.root), self.call);
        let command = actions.effects.commands.get(place);
        let at = command.map(|it| self.file_in(it).map_or(&*it.folder, |file| &file.path));
        let at = at.or(call.folder).unwrap_or_default();
        Owner::Worktree(actions.worktree_of(at, self.root, call.system).to_owned())
    }

    /// Such as "`Edit` on `src/a.rs`", or "`prisma migrate`".
    pub(super) fn name_at(self, place: usize) -> String {
        let command = self.call.effects(self.root).commands.get(place);
        let program = command.and_then(|command| {
            Some(command.outline().join(" "))
                .filter(|it| !it.is_empty())
                .or(command.words.first().cloned())
        });
        let quoted = |text: &str| format!("`{:.LONGEST_NAME$}`", readable(text).replace('`', "'"));
        let what = quoted(program.as_deref().unwrap_or(self.call.tool));
        match command.and_then(|command| self.file_in(command)) {
            Some(file) => format!("{what} on {}", quoted(&self.root.shown(&file.path))),
            None => what,
        }
    }
}

impl Scope {
    /// Such as "`cargo test`", for an agent that is to make such a call.
    pub(super) fn in_words(&self) -> String {
        let lead = |key: &str| match key {
            "commands" => "",
            "tools" => "a call of ",
            "reads" => "reading ",
            "writes" => "writing ",
            "deletes" => "deleting ",
            "adds" => "adding a line that matches ",
            "branch" => "on the branch ",
            _ => "with a path in ",
        };
        let lists = self.lists().into_iter().filter(|(_, items)| !items.is_empty());
        let lists = lists.map(|(key, items)| format!("{}`{}`", lead(key), items.join("` or `")));
        let conditions = self.when.iter().map(|when| {
            let regexes = Vec::from_iter(when.any_of.iter().map(|regex| regex.as_str()));
            format!("with `{}` matching `{}`", when.argument, regexes.join("` or `"))
        });
        Vec::from_iter(lists.chain(conditions)).join(", ")
    }
}
