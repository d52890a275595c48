//! Sorting a command's words into flags, values and operands, by its program's row.

use super::row::{Flags, Habit, Prints, Program, Role};
use super::table::{UNLISTED, name_of, row_of};
use crate::effects::UNKNOWN;

/// Flags that many programs have, so that they abbreviate no longer flag, as `--force` does not
/// abbreviate `--force-with-lease`.
const WHOLE_FLAGS: &str = "--force --all --delete --prune --no-verify --no-edit --abort --patch \
    --merge --ignore --include --exclude --file --files --quiet --verbose --version --help --list";

/// Flags whose value can only be attached, as in `sed -i.bak`. They end a cluster.
const ENDS_CLUSTER: &[(&str, char)] =
    &[("sed", 'i'), ("perl", 'i'), ("xargs", 'i'), ("commit", 'u'), ("commit", 'S')];

/// With one of these, a wrapper may not wait for its command, or not run it.
const DETACHING_FLAGS: &str = "-b --background -d --detach -f --dry-run --help --version";

pub(crate) struct Arguments<'a> {
    pub(crate) words: &'a [String],
    /// The row of the program, and that of its innermost known subcommand or else the same.
    pub(crate) program: &'static Program,
    row: &'static Program,
    /// The index of the word that names `row`.
    row_word: usize,
    mode: Option<&'static Program>,
    pub(crate) flags: Vec<Flag<'a>>,
    /// The operands and the values of options, in order.
    pub(crate) values: Vec<Value<'a>>,
    /// The index of the word where another command begins, or of the first after its options.
    rest: Option<usize>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Flag<'a> {
    /// With no dashes. It is empty for `--`.
    pub(crate) name: &'a str,
    pub(crate) is_long: bool,
    can_be_abbreviated: bool,
    /// The index of its word.
    pub(crate) word: usize,
    /// Its value if it has one, or else the next word if that may be one.
    pub(crate) value: Option<&'a str>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Value<'a> {
    pub(crate) text: &'a str,
    pub(crate) role: Role,
    pub(crate) kind: Kind,
    /// The index of its word.
    pub(crate) word: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A subcommand that the table knows.
    Subcommand,
    Operand,
    /// An operand, unless it is the value of a flag before it that the table does not know, or is
    /// unknown itself.
    OperandOrValue,
    /// The value of the flag with this index.
    OfFlag(usize),
}

impl Flag<'_> {
    /// Whether it is the flag that is spelt in full as `spelling`.
    pub(crate) fn is(&self, spelling: &str) -> bool {
        let name = spelling.trim_start_matches(['-', '+']);
        let is_long = spelling.starts_with("--") || name.len() > 1;
        let is_abbreviation = self.can_be_abbreviated && is_long && name.starts_with(self.name);
        name.len() < spelling.len()
            && (name == self.name && is_long == self.is_long || is_abbreviation)
    }

    pub(crate) fn is_among(&self, spellings: &str) -> bool {
        spellings.split(' ').any(|spelling| self.is(spelling))
    }
}

impl Value<'_> {
    pub(crate) fn is_operand(&self) -> bool {
        matches!(self.kind, Kind::Operand | Kind::OperandOrValue)
    }
}

impl<'a> Arguments<'a> {
    pub(crate) fn new(words: &'a [String]) -> Self {
        let program = words.first().and_then(|word| row_of(&name_of(word))).unwrap_or(&UNLISTED);
        let (flags, values) = Default::default();
        let mut arguments = Self {
            words,
            program,
            row: program,
            row_word: 0,
            mode: None,
            flags,
            values,
            rest: None,
        };
        arguments.sort_words();
        arguments.assign_roles();
        arguments
    }

    pub(crate) fn habit(&self) -> Habit {
        self.mode.and_then(|mode| mode.habit).or(self.row.habit).unwrap_or(Habit::None)
    }

    pub(crate) fn prints(&self) -> Prints {
        self.mode.and_then(|mode| mode.prints).or(self.row.prints).unwrap_or(Prints::Unknown)
    }

    /// The first of these flags that is given to the innermost subcommand, or else to the program.
    pub(crate) fn flag(&self, spellings: &str) -> Option<&Flag<'a>> {
        let words = self.row_word..self.rest.unwrap_or(usize::MAX);
        self.flags.iter().find(|flag| words.contains(&flag.word) && flag.is_among(spellings))
    }

    /// Whether its success implies that of the command that it runs.
    pub(crate) fn passes_status_on(&self) -> bool {
        !self.program.hides_status && self.flag(DETACHING_FLAGS).is_none()
    }

    pub(crate) fn rest(&self) -> Option<usize> {
        self.rest
    }

    pub(crate) fn operands(&self) -> impl Iterator<Item = &Value<'a>> {
        self.values.iter().filter(|value| value.is_operand())
    }

    pub(crate) fn with_role(&self, role: Role) -> impl Iterator<Item = &'a str> {
        self.values.iter().filter(move |value| value.role == role).map(|value| value.text)
    }

    fn sort_words(&mut self) {
        let (mut operands, mut has_flags_left) = (0, true);
        let mut next = self.old_style_flags();
        while let Some(word) = self.words.get(next) {
            let index = next;
            next += 1;
            let is_shell_flag = word.starts_with('+') && self.row.habit == Some(Habit::Shell);
            if has_flags_left && word.len() > 1 && (word.starts_with('-') || is_shell_flag) {
                self.flag_word(index, &mut next);
                has_flags_left = word != "--" || self.rest.is_some();
                continue;
            }
            let follows_flag = self.flags.last().is_some_and(|flag| {
                flag.word + 1 == index
                    && flag.value.is_some_and(|value| std::ptr::eq(value, &**word))
            });
            let is_switch = !word.is_empty() && self.row.switches.split(' ').any(|it| it == word);
            let is_doubtful = follows_flag || is_switch || word == UNKNOWN;
            let mut kind = if is_doubtful { Kind::OperandOrValue } else { Kind::Operand };
            if self.rest.is_none()
                && operands == 0
                && let Some(row) = self.row.subcommand(word)
            {
                (self.row, self.row_word, self.mode, kind) = (row, index, None, Kind::Subcommand);
            } else if self.rest.is_none() {
                let role = nth_or_last(self.mode.unwrap_or(self.row).operands, operands);
                if role.takes_the_rest() && word != "-" {
                    (self.rest, has_flags_left) = (Some(index), true);
                }
                let may_precede_subcommand = is_doubtful && self.row.subcommands.is_some();
                operands += usize::from(operands > 0 || !may_precede_subcommand);
            }
            self.values.push(Value { text: word, role: Role::Value, kind, word: index });
        }
    }

    /// `tar` takes a first cluster with no dash. Gives the index of the first word after it.
    fn old_style_flags(&mut self) -> usize {
        let is_tar = self.program.names.starts_with("tar ");
        let Some(word) = self.words.get(1).filter(|word| is_tar && !word.starts_with('-')) else {
            return 1;
        };
        let mut next = 2;
        for (at, letter) in word.char_indices() {
            self.push_flag(&word[at..at + letter.len_utf8()], false, None, 1, &mut next);
        }
        next
    }

    fn flag_word(&mut self, index: usize, next: &mut usize) {
        let word = self.words[index].as_str();
        let is_one_dash = self.rest.is_none() && self.program.flags == Flags::OneDash;
        // `-19` is a number, and no cluster.
        let is_number = word.len() > 2 && word[1..].bytes().all(|byte| byte.is_ascii_digit());
        if word.starts_with("--") || is_one_dash || is_number {
            let flag = word[1..].strip_prefix('-').unwrap_or(&word[1..]);
            let (name, value) = flag.split_once('=').map_or((flag, None), |(n, v)| (n, Some(v)));
            return self.push_flag(name, !is_one_dash || name.len() != 1, value, index, next);
        }
        let first_name = self.row.names.split(' ').next().unwrap_or_default();
        for (at, letter) in word.char_indices().skip(1) {
            let (name, after) = word[at..].split_at(letter.len_utf8());
            let flag =
                Flag { name, is_long: false, can_be_abbreviated: false, word: index, value: None };
            let ends_cluster = self.option(&flag).is_some()
                || ENDS_CLUSTER.contains(&(first_name, letter))
                || !after.starts_with(|next: char| next.is_ascii_alphanumeric());
            let value = (ends_cluster && !after.is_empty()).then(|| after.trim_start_matches('='));
            if ends_cluster {
                return self.push_flag(name, false, value, index, next);
            }
            self.note_mode(&flag);
            self.flags.push(flag);
        }
    }

    fn push_flag(
        &mut self,
        name: &'a str,
        is_long: bool,
        attached: Option<&'a str>,
        word: usize,
        next: &mut usize,
    ) {
        let mut flag = Flag { name, is_long, can_be_abbreviated: false, word, value: attached };
        if is_long
            && !name.is_empty()
            && self.rest.is_none()
            && self.row.flags == Flags::Abbreviated
        {
            let options = self.row.options.iter().map(|(spellings, _)| *spellings);
            let modes = self.row.modes.iter().map(|mode| mode.names);
            let mut known = options.chain(modes).chain([self.row.switches, WHOLE_FLAGS]);
            flag.can_be_abbreviated = !known.any(|spellings| flag.is_among(spellings));
        }
        let role = self.option(&flag);
        let following = self.words.get(*next).map(String::as_str).filter(|_| attached.is_none());
        let mut value_word = word;
        if role.is_some() && following.is_some() {
            (flag.value, value_word) = (following, *next);
            *next += if role == Some(Role::NameAndText) { 2 } else { 1 };
        }
        if let Some(text) = flag.value {
            let role = role.unwrap_or(if is_long { Role::Guess } else { Role::Value });
            let kind = Kind::OfFlag(self.flags.len());
            self.values.push(Value { text, role, kind, word: value_word });
            if matches!(role, Role::Command | Role::JoinedScript) {
                self.rest = Some(value_word + 1);
            }
        } else if !name.is_empty() && !flag.is_among(self.row.switches) {
            flag.value = following.filter(|following| !following.starts_with('-'));
        }
        self.note_mode(&flag);
        self.flags.push(flag);
    }

    /// The role of a flag's value, if it is known to take one.
    fn option(&self, flag: &Flag<'_>) -> Option<Role> {
        role_in(self.row, flag).filter(|_| self.rest.is_none())
    }

    fn note_mode(&mut self, flag: &Flag<'_>) {
        let is_current = |mode| self.mode.is_some_and(|current| std::ptr::eq(current, mode));
        if self.rest.is_none() {
            self.mode =
                self.row.modes.iter().find(|mode| is_current(*mode) || flag.is_among(mode.names));
        }
    }

    fn assign_roles(&mut self) {
        let row = self.mode.unwrap_or(self.row);
        for value in &mut self.values {
            if let Kind::OfFlag(index) = value.kind {
                value.role = role_in(row, &self.flags[index])
                    .filter(|_| self.mode.is_some())
                    .unwrap_or(value.role);
            }
        }
        let has = |roles: &[Role]| self.values.iter().any(|value| roles.contains(&value.role));
        let roles = match row.operands {
            [Role::Expression, others @ ..] if has(&[Role::Expression, Role::ExpressionFile]) => {
                others
            }
            all => all,
        };
        let last_role = row.last_operand.filter(|_| !has(&[Role::DestinationFolder]));
        let mut is_passed_on = has(&[Role::Command, Role::JoinedScript]);
        let subcommand = self.values.iter().rposition(|value| value.kind == Kind::Subcommand);
        // An empty word is the suffix that BSD's `sed -i ''` asks for, and `-` is the input.
        let is_counted = |value: &Value<'_>| value.is_operand() && !matches!(value.text, "" | "-");
        let last = self.values.iter().rposition(is_counted);
        let is_sed_in_place = self.row.habit == Some(Habit::Sed) && self.mode.is_some();
        let mut position = 0;
        for (index, value) in self.values.iter_mut().enumerate().skip(subcommand.unwrap_or(0)) {
            if is_passed_on && self.rest.is_some_and(|rest| value.word >= rest) {
                value.role = Role::Value;
            } else if let Some((text, role)) = keyed_operand(row, value) {
                (value.text, value.role) = (text, role);
            } else if is_counted(value)
                || value.is_operand() && value.text.is_empty() && !is_sed_in_place
            {
                let as_last = last_role.filter(|_| Some(index) == last && position > 0);
                value.role = as_last.unwrap_or(nth_or_last(roles, position));
                is_passed_on |= value.role.takes_the_rest();
                position += 1;
            }
        }
    }
}

fn role_in(row: &Program, flag: &Flag<'_>) -> Option<Role> {
    row.options.iter().find(|(spellings, _)| flag.is_among(spellings)).map(|(_, role)| *role)
}

/// An operand such as `of=disk.img`.
fn keyed_operand<'a>(row: &Program, value: &Value<'a>) -> Option<(&'a str, Role)> {
    let mut keys = row.options.iter().filter(|(key, _)| key.ends_with('='));
    keys.find_map(|(key, role)| Some((value.text.strip_prefix(key)?, *role)))
}

fn nth_or_last(roles: &[Role], position: usize) -> Role {
    roles.get(position).or(roles.last()).copied().unwrap_or(Role::Value)
}
