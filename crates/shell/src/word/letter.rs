//! A word between the stages of its expansion. What a character means depends on how it got there.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Letter {
    /// Written with no quotes. It can be part of braces, a tilde or a wildcard.
    Bare(char),
    /// From an expansion outside quotes. It can separate words, or be a wildcard.
    Expanded(char),
    Quoted(char),
    /// Where quotes were. A word that has this is kept even if it is empty.
    Quotes,
    /// Between two elements of `"$@"` or of an array.
    Break,
}

impl Letter {
    pub(super) fn character(self) -> Option<char> {
        match self {
            Self::Bare(character) | Self::Expanded(character) | Self::Quoted(character) => {
                Some(character)
            }
            Self::Break => Some(' '),
            Self::Quotes => None,
        }
    }

    pub(super) fn separates_words(self) -> bool {
        matches!(self, Self::Break | Self::Expanded(' ' | '\t' | '\n'))
    }
}

pub(super) fn text_of(letters: &[Letter]) -> String {
    letters.iter().filter_map(|letter| letter.character()).collect()
}

/// The letters as a pattern for `wildcard::matches`, in which what was quoted is plain.
pub(super) fn pattern_of(letters: &[Letter]) -> String {
    let mut pattern = String::new();
    for letter in letters {
        if matches!(letter, Letter::Quoted('*' | '?' | '[' | '\\')) {
            pattern.push('\\');
        }
        pattern.extend(letter.character());
    }
    pattern
}
