//! A text with variables in it, read from a client's syntax and written in ours.

use crate::agents::{self, Syntax};
use crate::config::environment::ROOT;
use crate::config::secrets::HOLE;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Template {
    pub(crate) parts: Vec<Part>,
    pub(crate) written: String,
    pub(crate) line: usize,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Part {
    Text(String),
    Variable {
        name: String,
        default: Option<String>,
    },
    /// The name of the project's folder.
    FolderName,
    /// The contents of a file.
    File(String),
    /// What VS Code asks the user for, by its id.
    Input(String),
    /// Anything else that only the client can fill in, as it is written.
    Unknown(String),
}

/// The editors' variables that depend on what is open in them.
const EDITOR_STATE: &[&str] = &["file", "fileDirname", "relativeFile", "cwd", "execPath"];

impl Syntax {
    pub(crate) fn read(self, written: &str, line: usize) -> Template {
        let (mut parts, mut rest) = (Vec::new(), written);
        while let Some(first) = rest.chars().next() {
            let (part, after) = (self.variable(rest))
                .unwrap_or_else(|| (Part::Text(first.into()), &rest[first.len_utf8()..]));
            match (parts.last_mut(), part) {
                (Some(Part::Text(text)), Part::Text(more)) => text.push_str(&more),
                (_, part) => parts.push(part),
            }
            rest = after;
        }
        Template { parts, written: written.to_owned(), line }
    }

    /// The variable that `text` begins with, and what follows it.
    fn variable(self, text: &str) -> Option<(Part, &str)> {
        let braced = |opening| text.strip_prefix(opening)?.split_once('}');
        match self {
            Self::Plain => None,
            Self::Bare => match (braced("{env:"), braced("{file:")) {
                (Some((inside, after)), _) => Some((shell_variable(inside)?, after)),
                (_, file) => file.map(|(path, after)| (Part::File(path.to_owned()), after)),
            },
            Self::Dollar => {
                let (inside, after) = braced("${").or_else(|| {
                    let rest = text.strip_prefix('$')?;
                    // `$1` belongs to a script, and no client has a variable of that name.
                    rest.starts_with(|c: char| !c.is_ascii_digit()).then_some(())?;
                    Some(rest.split_at(rest.find(|c| !is_in_name(c)).unwrap_or(rest.len())))
                })?;
                Some((shell_variable(inside)?, after))
            }
            Self::Editor | Self::Braces => {
                let (inside, after) = braced("${")?;
                let plain = || shell_variable(inside).filter(|_| self == Self::Braces);
                Some((editor_variable(inside).or_else(plain)?, after))
            }
        }
    }
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn shell_variable(inside: &str) -> Option<Part> {
    let (name, default) = inside.split_once(":-").map_or((inside, None), |(n, d)| (n, Some(d)));
    match name {
        _ if agents::dialects().any(|dialect| dialect.root_variable == Some(name)) => {
            Some(Part::variable(ROOT, None))
        }
        _ if name.is_empty() || !name.chars().all(is_in_name) => None,
        _ => Some(Part::variable(name, default)),
    }
}

fn editor_variable(inside: &str) -> Option<Part> {
    let unknown = || Part::Unknown(format!("${{{inside}}}"));
    Some(match inside.split_once(':') {
        Some(("env", name)) => shell_variable(name).unwrap_or_else(unknown),
        Some(("input", id)) => Part::Input(id.to_owned()),
        Some(("file", path)) => Part::File(path.to_owned()),
        Some(("config" | "command" | "workspaceFolder", _)) => unknown(),
        _ => match inside {
            "workspaceFolder" | "workspaceRoot" => Part::variable(ROOT, None),
            "workspaceFolderBasename" => Part::FolderName,
            "userHome" => Part::variable("HOME", None),
            "pathSeparator" | "/" => Part::Text(std::path::MAIN_SEPARATOR.into()),
            _ if EDITOR_STATE.contains(&inside) => unknown(),
            _ => return None,
        },
    })
}

impl Part {
    pub(super) fn variable(name: &str, default: Option<&str>) -> Self {
        Self::Variable { name: name.to_owned(), default: default.map(str::to_owned) }
    }
}

impl Template {
    /// What is written out in it, with a [`HOLE`] for each value that comes from elsewhere.
    pub(crate) fn literal(&self) -> String {
        let literal = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Variable { default: Some(text), .. } if !text.is_empty() => text.clone(),
            _ => HOLE.into(),
        };
        self.parts.iter().map(literal).collect()
    }

    /// In the syntax of `briefgate.toml`. The error is the first part that has no spelling there.
    pub(crate) fn ours(&self) -> Result<String, &Part> {
        let mut text = String::new();
        let mut parts = self.parts.iter().peekable();
        while let Some(part) = parts.next() {
            match part {
                Part::Text(plain) => {
                    // Before a variable, a `$` would be read as its escape, so it becomes the default
                    // of a variable that has no name.
                    let safe =
                        if parts.peek().is_some() { plain.trim_end_matches('$') } else { plain };
                    text += &safe.replace("${", "$${");
                    text += &"${:-$}".repeat(plain.len() - safe.len());
                }
                Part::Variable { name, default: None } => text += &format!("${{{name}}}"),
                Part::Variable { name, default: Some(default) } => {
                    text += &format!("${{{name}:-{default}}}");
                }
                _ => return Err(part),
            }
        }
        Ok(text)
    }
}

/// `api-key` as the name of a variable: `API_KEY`.
pub(crate) fn variable_name(text: &str) -> String {
    let name = text.replace(|c| !is_in_name(c), "_").to_uppercase();
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("_{name}") }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::config::table::Located;
    use crate::config::variables::Variables;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn text_around_a_variable_means_the_same_in_our_syntax(
            before in "[$ {}é:-]{0,6}",
            after in "[$ {}é:-]{0,6}",
        ) {
            for (syntax, variable, value) in [
                (Syntax::Plain, "${BRIEFGATE_ROOT}", "${BRIEFGATE_ROOT}"),
                (Syntax::Braces, "${NOT_SET:-d}", "d"),
                (Syntax::Dollar, "$BRIEFGATE_ROOT", "/root"),
                (Syntax::Editor, "${workspaceFolder}", "/root"),
                (Syntax::Bare, "{env:BRIEFGATE_ROOT}", "/root"),
            ] {
                let ours = syntax.read(&format!("{before}{variable}{after}"), 1).ours().ok();
                let ours = Located { value: ours.unwrap_or_default(), line: 1 };
                let expanded = Variables::new(Path::new("/root")).expand(&ours, &mut Vec::new());
                prop_assert_eq!(expanded, Ok(format!("{before}{value}{after}")));
            }
        }
    }
}
