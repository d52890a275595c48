//! Recording an expanded command, and following whatever it runs in turn.

use std::rc::Rc;
use std::sync::Arc;

use super::state::{Walk, Walked};
use crate::effects::{Command, UNKNOWN};
use crate::limits::Limit;
use crate::place::{Outcome, Place, Switch};
use crate::programs::{self, Arguments, BranchChange, Habit, NewBranch, Run, Setting};
use crate::recorder::Mention;
use crate::success::{Doubt, Standing};
use crate::variables::as_assignment;

/// What these run, runs in the shell itself, so a `cd` in it holds afterwards.
const IN_THIS_SHELL: &[&str] = &["eval", "source", ".", "command", "builtin", "time"];

impl Walk<'_, '_> {
    pub(super) fn invoke(
        &mut self,
        mut words: Vec<String>,
        source: &Arc<str>,
        place: &Place,
    ) -> Walked {
        // A wrapper such as `env` takes assignments before the program.
        let assignments = words.iter().take_while(|word| as_assignment(word).is_some()).count();
        for word in words.drain(..assignments) {
            as_assignment(&word)
                .into_iter()
                .for_each(|(name, value)| self.variables.set_text(name, value));
        }
        let before = self.status;
        self.begin();
        let Some(name) = words.first() else { return Ok(Outcome::at(place)) };
        self.budget.spend(words.iter().map(|word| 1 + word.len() / 16).sum())?;

        let arguments = Arguments::new(&words);
        let inside = Place {
            folder: programs::working_folder(&arguments, &place.folder).into(),
            ..place.clone()
        };
        let (top, branch) = self.checkout_at(&inside);
        let (system, budget, input) = (self.recorder.system, self.budget, Rc::clone(&self.input));
        let setting = Setting {
            started_in: &place.folder,
            folder: &inside.folder,
            input: &input,
            written: &self.written,
            top_of_checkout: top.as_deref(),
            branch: branch.as_deref(),
            system,
            budget,
        };
        let behaviour = programs::behaviour(&arguments, &setting)?;
        let index = self.record(words.clone(), source, &inside, behaviour.mentions)?;

        if let Some((name, function)) = self.functions.remove_entry(name) {
            let outcome = self.call(&function, Some(&words[1..]), std::slice::from_ref(place));
            self.functions.entry(name).or_insert(function);
            return outcome;
        }
        self.steer(&arguments, source, before);
        if behaviour.runs.is_empty() {
            self.credit(index);
        }
        if let Some(outcome) = self.builtin(&arguments, &behaviour.output, place)? {
            return Ok(outcome);
        }
        self.print(&behaviour.output)?;
        if let Some(change) = behaviour.branch_change {
            return Ok(Outcome::at(&place.with_switch(self.switch(change, &inside))));
        }

        let is_remote = matches!(arguments.habit(), Habit::Remote | Habit::RemoteShell);
        let inside = if is_remote { Place::new(&format!("/{UNKNOWN}")) } else { inside };
        let mut outcome = Outcome::at(place);
        let is_wrapper = !behaviour.runs.is_empty();
        let passes_status = behaviour.runs.len() == 1 && arguments.passes_status_on();
        let shell = (arguments.program.habit == Some(Habit::Shell)).then_some(&arguments);
        for run in behaviour.runs {
            let follow = |walk: &mut Self| {
                if IN_THIS_SHELL.contains(&name.as_str()) {
                    return walk.run(run, index, source, &inside);
                }
                let ended = walk.subshell(std::slice::from_ref(place), |walk| {
                    walk.start_program(shell);
                    walk.run(run, index, source, &inside)
                })?;
                Ok(if is_remote { Outcome::at(place) } else { ended })
            };
            outcome = if passes_status { follow(self)? } else { self.aside(follow)? };
        }
        if is_wrapper {
            self.credit(index);
            match name.as_str() {
                "exec" => self.exit(self.status),
                "trap" if source.contains("exit") => self.may_exit(),
                _ => {}
            }
        }
        Ok(outcome)
    }

    /// Gives the command's index among those recorded.
    pub(super) fn record(
        &mut self,
        words: Vec<String>,
        source: &Arc<str>,
        place: &Place,
        mentions: Vec<Mention>,
    ) -> Result<usize, Limit> {
        self.budget.spend(1)?;
        let files = self.recorder.locate(&place.folder, mentions, self.budget)?;
        let (source, folder, branch) =
            (Arc::clone(source), Arc::clone(&place.folder), self.checkout_at(place).1);
        let standing = Standing {
            at_start: self.proof_at_start(),
            success: None,
            doubt: Some(Doubt::NotNeeded),
        };
        self.recorder.commands.push(Command {
            words,
            source,
            folder,
            branch,
            files,
            is_parsed: true,
            standing,
        });
        Ok(self.recorder.commands.len() - 1)
    }

    fn run(&mut self, run: Run, wrapper: usize, source: &Arc<str>, place: &Place) -> Walked {
        let (script, arguments, input) = match run {
            Run::Words(words) => {
                let _level = self.budget.descend()?;
                let wrapped = self.recorder.commands.len();
                let outcome = self.invoke(words, source, place)?;
                // People take `sudo tee a` for one command, so the wrapper shares the files.
                let files = self
                    .recorder
                    .commands
                    .get(wrapped)
                    .map(|command| command.files.clone())
                    .unwrap_or_default();
                self.budget.spend(files.len())?;
                self.recorder.commands[wrapper].files.extend(files);
                return Ok(outcome);
            }
            Run::Script(script, arguments) => (script.into(), arguments, Rc::clone(&self.input)),
            Run::Input(_) if self.input.trim() == UNKNOWN => return Ok(Outcome::at(place)),
            Run::Input(arguments) => (Rc::clone(&self.input), arguments, UNKNOWN.into()),
        };
        if let Some((name, arguments)) = arguments.split_first() {
            self.variables.set_text("0", name);
            self.variables.set("@", arguments.into());
        }
        let (outcome, output) =
            self.with_streams(input, |walk| walk.script(&script, std::slice::from_ref(place)))?;
        self.print(&output)?;
        Ok(outcome)
    }

    /// The top folder of the working tree at a place, and its branch.
    fn checkout_at(&mut self, place: &Place) -> (Option<Arc<str>>, Option<Arc<str>>) {
        let checkout = self.recorder.checkout(&place.folder);
        match (place.switch(checkout), checkout) {
            (Some(switch), _) => (Some(Arc::clone(&switch.top)), switch.branch.clone()),
            (None, Some(checkout)) => {
                (Some(checkout.top.as_str().into()), checkout.branch.as_deref().map(Arc::from))
            }
            (None, None) => (None, None),
        }
    }

    fn switch(&mut self, change: BranchChange, place: &Place) -> Switch {
        let (top, previous_branch) = self.checkout_at(place);
        let branch = match change.branch {
            NewBranch::Named(name) => Some(name.into()),
            NewBranch::Detached => None,
            NewBranch::Previous => match place.switch(self.recorder.checkout(&place.folder)) {
                Some(switch) => switch.previous_branch.clone(),
                None => Some(UNKNOWN.into()),
            },
        };
        let top =
            change.new_worktree.map(Arc::from).or(top).unwrap_or_else(|| Arc::clone(&place.folder));
        Switch { top, branch, previous_branch }
    }
}
