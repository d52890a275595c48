//! Lists and compound commands.

use std::rc::Rc;

use brush_parser::ast;

use super::known::Status;
use super::state::{Function, Walk, Walked};
use crate::effects::UNKNOWN;
use crate::limits::Limit;
use crate::place::{Outcome, Place};
use crate::success::Doubt;
use crate::syntax::{self, Source};
use crate::variables::unknown_value;

impl Walk<'_, '_> {
    pub(crate) fn line(&mut self, text: &str) -> Result<(), Limit> {
        let first = self.recorder.commands.len();
        self.script(text, &[self.likeliest(&[])])?;
        self.conclude(first..self.recorder.commands.len());
        Ok(())
    }

    pub(crate) fn unparsed(&mut self, text: &str) -> Result<(), Limit> {
        self.by_words(text, &[self.likeliest(&[])]).map(drop)
    }

    pub(super) fn script(&mut self, text: &str, places: &[Place]) -> Walked {
        let source = Rc::new(Source::new(text));
        let Some(program) = syntax::parse(&source, self.budget)? else {
            return self.by_words(text, places);
        };
        let outer = std::mem::replace(&mut self.source, source);
        let outcome = self.items(program.complete_commands.iter().flat_map(|list| &list.0), places);
        self.source = outer;
        outcome
    }

    pub(super) fn list(&mut self, list: &ast::CompoundList, places: &[Place]) -> Walked {
        self.items(list.0.iter(), places)
    }

    fn items<'i>(
        &mut self,
        items: impl Iterator<Item = &'i ast::CompoundListItem>,
        places: &[Place],
    ) -> Walked {
        let _level = self.budget.descend()?;
        let mut outcome = Outcome::either_way(places);
        for ast::CompoundListItem(chain, separator) in items {
            outcome =
                self.reached_from(&outcome.places(), places, |walk, places| match separator {
                    ast::SeparatorOperator::Sequence => walk.chain(chain, places),
                    ast::SeparatorOperator::Async => {
                        let start = walk.begin();
                        let outcome = walk.subshell(places, |walk| walk.chain(chain, places));
                        walk.lose_status(start, Doubt::InBackground);
                        outcome
                    }
                })?;
        }
        Ok(outcome)
    }

    /// Pipelines joined by `&&` and `||`.
    fn chain(&mut self, chain: &ast::AndOrList, places: &[Place]) -> Walked {
        let mut left = chain.additional.len();
        let mut outcome = self.testing(left > 0, |walk| walk.pipeline(&chain.first, places))?;
        // In `a && b && c`, `c` runs only after `b`. So a run of one operator is one branch.
        let is_same =
            |a: &ast::AndOr, b: &ast::AndOr| std::mem::discriminant(a) == std::mem::discriminant(b);
        for run in chain.additional.chunk_by(is_same) {
            self.variables.begin_branch();
            for link in run {
                let (ast::AndOr::And(pipeline) | ast::AndOr::Or(pipeline)) = link;
                let is_and = matches!(link, ast::AndOr::And(_));
                let going_on = std::mem::take(if is_and {
                    &mut outcome.succeeded
                } else {
                    &mut outcome.failed
                });
                let Status { succeeded, failed } = self.status;
                self.status =
                    if is_and { Status::success(succeeded) } else { Status::failure(failed) };
                left -= 1;
                let next = self.reached_from(&going_on, places, |walk, places| {
                    walk.testing(left > 0, |walk| walk.pipeline(pipeline, places))
                })?;
                if is_and {
                    self.status = self.either(self.status, Status::failure(failed));
                } else {
                    self.status.succeeded =
                        self.meet_blaming(succeeded, self.status.succeeded, Doubt::FollowedByOr);
                }
                outcome = next.or(outcome);
            }
            self.variables.end_branch();
        }
        Ok(outcome)
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline, places: &[Place]) -> Walked {
        let outcome = self.testing(pipeline.bang, |walk| match pipeline.seq.as_slice() {
            [command] => walk.command(command, places),
            commands => walk.piped(commands, places),
        })?;
        if pipeline.bang {
            self.status = Status { succeeded: self.status.failed, failed: self.status.succeeded };
            return Ok(outcome.negated());
        }
        // `set -e` acts within a group or a loop, and not on its status.
        match pipeline.seq.as_slice() {
            [ast::Command::Compound(it, _)] if !matches!(it, ast::CompoundCommand::Subshell(_)) => {
            }
            _ => self.apply_errexit(),
        }
        Ok(outcome)
    }

    fn piped(&mut self, commands: &[ast::Command], places: &[Place]) -> Walked {
        let (mut outcome, mut piped) = (Outcome::either_way(places), Rc::clone(&self.input));
        let start = self.begin();
        for (index, command) in commands.iter().enumerate() {
            self.pipe(start);
            let follow = |walk: &mut Self| {
                walk.run_beside(start.filter(|_| index > 0));
                walk.command(command, places)
            };
            let output;
            (outcome, output) =
                self.with_streams(piped, |walk| walk.subshell(&outcome.places(), follow))?;
            piped = output.into();
        }
        self.status.failed = start;
        self.print(&piped)?;
        Ok(outcome)
    }

    fn command(&mut self, command: &ast::Command, places: &[Place]) -> Walked {
        self.budget.spend(1)?;
        match command {
            ast::Command::Simple(command) => self.simple(command, places),
            ast::Command::Compound(command, redirects) => {
                self.redirected(command, redirects.as_ref(), places)
            }
            ast::Command::Function(definition) => self.define(definition, places),
            // `syntax` has respelt these as simple commands.
            ast::Command::ExtendedTest(..) => Ok(Outcome::either_way(places)),
        }
    }

    pub(super) fn compound(&mut self, command: &ast::CompoundCommand, places: &[Place]) -> Walked {
        use ast::CompoundCommand as Compound;
        match command {
            Compound::BraceGroup(group) => self.list(&group.list, places),
            Compound::Subshell(subshell) => {
                self.subshell(places, |walk| walk.list(&subshell.list, places))
            }
            Compound::IfClause(clause) => self.if_clause(clause, places),
            Compound::CaseClause(clause) => self.case_clause(clause, places),
            Compound::ForClause(clause) => self.for_clause(clause, places),
            Compound::WhileClause(clause) | Compound::UntilClause(clause) => self.aside(|walk| {
                let tested = walk.testing(true, |walk| walk.list(&clause.0, places))?.places();
                let body = walk.aside(|walk| walk.branch(&clause.1.list, &tested, places))?;
                Ok(body.or(Outcome::either_way(&tested)))
            }),
            // `syntax` has respelt these too.
            Compound::Arithmetic(_) | Compound::ArithmeticForClause(_) | Compound::Coprocess(_) => {
                Ok(Outcome::either_way(places))
            }
        }
    }

    fn if_clause(&mut self, clause: &ast::IfClauseCommand, places: &[Place]) -> Walked {
        let mut tested = self.testing(true, |walk| walk.list(&clause.condition, places))?;
        let mut ended = Status::default();
        let mut then = |walk: &mut Self, body, from: &[Place]| {
            let failed = walk.status.failed.take();
            let outcome = walk.branch(body, from, places);
            ended = walk.either(ended, walk.status);
            walk.status = Status::either_way(failed);
            outcome
        };
        let mut outcome = then(self, &clause.then, &tested.succeeded)?;
        for other in clause.elses.iter().flatten() {
            tested = match &other.condition {
                Some(condition) => {
                    self.testing(true, |walk| walk.branch(condition, &tested.failed, places))?
                }
                None => {
                    self.status.failed = None;
                    Outcome { succeeded: tested.failed, failed: Vec::new() }
                }
            };
            outcome = outcome.or(then(self, &other.body, &tested.succeeded)?);
        }
        self.status = self.either(ended, Status::success(self.status.failed));
        Ok(outcome.or(Outcome::either_way(&tested.failed)))
    }

    fn case_clause(&mut self, clause: &ast::CaseClauseCommand, places: &[Place]) -> Walked {
        let patterns = clause.cases.iter().flat_map(|case| &case.patterns);
        for word in [&clause.value].into_iter().chain(patterns) {
            self.expanding(self.likeliest(places), |expander| expander.text(&word.value))?;
        }
        self.begin();
        let mut outcome = Outcome::default();
        for body in clause.cases.iter().filter_map(|case| case.cmd.as_ref()) {
            outcome = outcome.or(self.aside(|walk| walk.branch(body, places, places))?);
        }
        Ok(outcome.or(Outcome::either_way(places)))
    }

    /// The body is followed once for each value, and once if there are none.
    fn for_clause(&mut self, clause: &ast::ForClauseCommand, places: &[Place]) -> Walked {
        let written = clause.values.iter().flatten().map(|word| word.value.as_str());
        let mut values = Vec::new();
        for word in written.chain(clause.values.is_none().then_some("\"$@\"")) {
            values.extend(self.expanding(self.likeliest(places), |expander| expander.words(word))?);
        }
        if values.is_empty() {
            values.push(UNKNOWN.to_owned());
        }
        let mut outcome = Outcome::either_way(places);
        for value in values {
            self.variables.set_text(&clause.variable_name, &value);
            let going_on = Some(outcome.places()).filter(|going_on| !going_on.is_empty());
            let places = going_on.as_deref().unwrap_or(places);
            outcome = self.aside(|walk| walk.list(&clause.body.list, places))?;
        }
        Ok(outcome)
    }

    /// A function's body is judged where it is defined, since it may be called in ways that cannot
    /// be followed, and again at each call.
    fn define(&mut self, definition: &ast::FunctionDefinition, places: &[Place]) -> Walked {
        let function = Function { body: definition.body.clone(), source: Rc::clone(&self.source) };
        self.functions.remove(&definition.fname.value);
        let input = Rc::clone(&self.input);
        self.with_streams(input, |walk| {
            walk.aside(|walk| walk.subshell(places, |walk| walk.call(&function, None, places)))
        })?;
        self.functions.insert(definition.fname.value.clone(), Rc::new(function));
        Ok(Outcome::either_way(places))
    }

    pub(super) fn call(
        &mut self,
        function: &Function,
        arguments: Option<&[String]>,
        places: &[Place],
    ) -> Walked {
        let outer_source = std::mem::replace(&mut self.source, Rc::clone(&function.source));
        let outer_arguments = self.variables.possible("@").into_iter().next();
        self.variables.set("@", arguments.map_or_else(unknown_value, Rc::from));
        let outcome = self.in_function(|walk| {
            walk.redirected(&function.body.0, function.body.1.as_ref(), places)
        });
        self.variables.set("@", outer_arguments.unwrap_or_else(unknown_value));
        self.source = outer_source;
        outcome
    }

    /// A list that may not run.
    fn branch(
        &mut self,
        list: &ast::CompoundList,
        places: &[Place],
        otherwise: &[Place],
    ) -> Walked {
        self.variables.begin_branch();
        let outcome = self.reached_from(places, otherwise, |walk, places| walk.list(list, places));
        self.variables.end_branch();
        outcome
    }

    /// Commands that seem out of reach, such as those after `exit`, are judged all the same, from
    /// the places in `otherwise`. They lead nowhere.
    fn reached_from(
        &mut self,
        places: &[Place],
        otherwise: &[Place],
        follow: impl FnOnce(&mut Self, &[Place]) -> Walked,
    ) -> Walked {
        if places.is_empty() {
            follow(self, otherwise).map(|_| Outcome::default())
        } else {
            follow(self, places)
        }
    }

    pub(super) fn subshell(
        &mut self,
        places: &[Place],
        follow: impl FnOnce(&mut Self) -> Walked,
    ) -> Walked {
        let mark = self.variables.mark();
        let outcome = self.in_process(follow)?;
        self.variables.undo(mark);
        Ok(outcome.seen_from(places))
    }

    /// Follows something with this input, and takes what it prints.
    pub(super) fn with_streams(
        &mut self,
        input: Rc<str>,
        follow: impl FnOnce(&mut Self) -> Walked,
    ) -> Result<(Outcome, String), Limit> {
        let outer = (std::mem::replace(&mut self.input, input), std::mem::take(&mut self.output));
        let outcome = follow(self)?;
        self.input = outer.0;
        Ok((outcome, std::mem::replace(&mut self.output, outer.1)))
    }

    pub(super) fn print(&mut self, text: &str) -> Result<(), Limit> {
        self.budget.spend(text.len() / 64)?;
        self.output.push_str(text);
        Ok(())
    }

    pub(super) fn likeliest(&self, places: &[Place]) -> Place {
        places.first().unwrap_or(&self.start).clone()
    }
}
