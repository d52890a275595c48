//! What sed's expressions put into a text, and the files that they name themselves.

use super::arguments::Arguments;
use super::row::Role;
use crate::effects::Access;
use crate::escapes::{self, take_character, take_until};
use crate::recorder::Mention;

#[derive(Default)]
pub(super) struct Edits {
    /// Replacements and inserted text, each on a line of its own. What is matched is not added.
    pub(super) added: String,
    pub(super) mentions: Vec<Mention>,
}

pub(super) fn read(arguments: &Arguments<'_>) -> Edits {
    // Expressions are joined by line breaks, so that `-e 'a\' -e text` is one command.
    let script = arguments.with_role(Role::Expression).collect::<Vec<_>>().join("\n");
    let (mut rest, mut edits) = (script.as_str(), Edits::default());
    while let Some(command) = take_character(&mut rest) {
        match command {
            // An address.
            '/' => _ = take_until(&mut rest, '/'),
            '\\' => _ = take_character(&mut rest).map(|end| take_until(&mut rest, end)),
            's' | 'y' => {
                let Some(delimiter) = take_character(&mut rest) else { break };
                take_until(&mut rest, delimiter);
                let replacement = take_until(&mut rest, delimiter);
                if command == 's' && !replacement.is_empty() {
                    edits.add(
                        &replacement.replace(&format!("\\{delimiter}"), &delimiter.to_string()),
                    );
                }
                rest = rest.trim_start_matches(|flag: char| flag.is_alphanumeric() && flag != 'w');
            }
            'a' | 'i' | 'c' => {
                let text = take_until(&mut rest, '\n').trim_start();
                edits.add(text.strip_prefix("\\\n").or(text.strip_prefix('\\')).unwrap_or(text));
            }
            'r' | 'R' | 'w' | 'W' => {
                let access =
                    if matches!(command, 'r' | 'R') { Access::Read } else { Access::Write };
                edits.mentions.push(Mention::new(take_until(&mut rest, '\n').trim(), access));
            }
            '#' => _ = take_until(&mut rest, '\n'),
            // A label.
            ':' | 'b' | 't' | 'T' => rest = rest.trim_start_matches(|c| c != ';' && c != '\n'),
            _ => {}
        }
    }
    edits
}

impl Edits {
    /// A backslash before punctuation only makes that plain.
    fn add(&mut self, text: &str) {
        let decoded = escapes::decode(text);
        let mut characters = decoded.chars().peekable();
        while let Some(character) = characters.next() {
            let plain = characters.next_if(|next| character == '\\' && !next.is_alphanumeric());
            self.added.push(plain.unwrap_or(character));
        }
        self.added.push('\n');
    }
}
