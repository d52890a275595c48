//! Whether a rule is about what a built-in tool's call does.
//!
//! A conversation makes hundreds of these calls, and each has only a few words. Some word of some
//! path is in the text of every long rule, so here shared words alone count for nothing. The call
//! must name the rule's topic, or the rule must name the call's command or file.

use super::common::Commonness;
use super::evidence::{Strength, coverage};
use super::index::Index;
use super::language::units;
use super::meaning::RecentMeanings;
use super::query::Query;
use super::vocabulary::TermId;
use crate::words::words;

/// The share of a rule's name or topic that a call must have.
const LEAST_COVERAGE: f32 = 0.5;
/// Less will do if a command is part of it. An agent chooses its commands, and only finds its paths.
const LEAST_COVERAGE_WITH_A_COMMAND: f32 = 0.2;
/// A rule under this many bytes has no room for asides, so it is about whatever it mentions.
const SHORT_RULE: usize = 1000;
/// Among more rules than this, any word is likely to be in just one of them by chance.
const FEW_RULES: usize = 30;
/// A word still points at a rule's topic if one other rule mentions it.
const MOST_RULES_WITH_A_RARE_WORD: usize = 2;
/// The program and its subcommand. Further words are mostly the names of things.
const WORDS_OF_A_COMMAND: usize = 2;

/// The terms of a command or a file's name. `None` stands for a word that no rule has.
type Name = Vec<Option<TermId>>;

/// The commands that a call runs, and the files that it opens.
#[derive(Debug)]
pub(super) struct BuiltInCall {
    commands: Vec<Name>,
    files: Vec<Name>,
}

impl BuiltInCall {
    pub(super) fn new(
        index: &Index,
        recent: &RecentMeanings,
        commands: &[String],
        file_names: &[String],
    ) -> Self {
        let name = |text: &String| {
            let mut meanings = Vec::new();
            words(text).for_each(|word| {
                units(&word, &mut |unit| meanings.push(recent.look_up(index, unit)));
            });
            meanings.retain(|meaning| meaning.commonness != Commonness::Meaningless);
            meanings.iter().map(|meaning| meaning.terms.into_iter().flatten().next()).collect()
        };
        let mut commands: Vec<Name> = commands.iter().map(name).collect();
        commands.iter_mut().for_each(|command| command.truncate(WORDS_OF_A_COMMAND));
        // A folder such as `api-client` is spelled like any two words of prose, and a glob is no name.
        let is_a_name = |text: &&String| {
            !text.contains(['*', '\0']) && (text.contains('.') || words(text).count() == 1)
        };
        Self { commands, files: file_names.iter().filter(is_a_name).map(name).collect() }
    }

    pub(super) fn strength(&self, index: &Index, query: &Query, rule: usize) -> Strength {
        let is_short = index.size_of(rule) < SHORT_RULE;
        let commands = || self.commands.iter().map(Vec::as_slice);
        let files = || self.files.iter().map(Vec::as_slice);
        let is_quoted = |name: &[Option<TermId>]| name.len() > 1 && quotes(index, rule, name);

        if self.names_the_topic(index, query, rule)
            || is_short && commands().chain(files()).any(is_quoted)
            || is_short
                && index.rule_count() <= FEW_RULES
                && self.has_a_rare_word(index, query, rule)
        {
            Strength::Strong
        } else if commands().any(is_quoted) {
            Strength::InPassing
        } else {
            Strength::Faint
        }
    }

    fn names_the_topic(&self, index: &Index, query: &Query, rule: usize) -> bool {
        let [name, topic] = [&index.names, &index.topics].map(|lists| lists.get(rule as u32));
        let is_evidence = |id| query.terms.contains_key(&id) && index.tells_topics_apart(id);
        let is_in_a_command = |id| self.commands.iter().flatten().any(|&term| term == Some(id));
        let least = match topic.clone().any(|id| is_evidence(id) && is_in_a_command(id)) {
            true => LEAST_COVERAGE_WITH_A_COMMAND,
            false => LEAST_COVERAGE,
        };
        [(name, LEAST_COVERAGE), (topic, least)].into_iter().any(|(terms, least)| {
            terms.clone().any(is_evidence) && coverage(index, query, terms) >= least
        })
    }

    /// Whether no other rule has a word of a command, or a file's one-word name such as `Dockerfile`.
    /// Any other word of a path must be in the rule's topic.
    fn has_a_rare_word(&self, index: &Index, query: &Query, rule: usize) -> bool {
        let names = self.commands.iter().chain(self.files.iter().filter(|name| name.len() == 1));
        let is_rare = |id, most| index.vocabulary.is_telling(id) && index.rules_with(id) <= most;
        let is_in_call = |id| query.terms.get(&id).is_some_and(|term| term.likeness == 1.0);
        let mut topic = index.topics.get(rule as u32);
        // Every conversation runs `git`, and every mention of GitHub has that word in it.
        let mut words = names.flatten().flatten().filter(|&&id| index.vocabulary.stem(id) != "git");
        words.any(|&id| is_rare(id, 1) && index.is_in(id, rule))
            || topic.any(|id| is_in_call(id) && is_rare(id, MOST_RULES_WITH_A_RARE_WORD))
    }
}

/// Whether the rule's text has these words in a row.
fn quotes(index: &Index, rule: usize, name: &[Option<TermId>]) -> bool {
    let is_possible = name.iter().all(|term| term.is_some_and(|id| index.is_in(id, rule)))
        && name.iter().flatten().any(|&id| index.tells_topics_apart(id));
    is_possible
        && index.sections_of(rule).any(|section| {
            let text = Vec::from_iter(index.texts.get(section as u32).map(Some));
            text.windows(name.len()).any(|words| words == name)
        })
}
