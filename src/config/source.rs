//! The config file's text, kept so that a problem can show its line, and a reload what changed.

use std::path::Path;

use briefgate_gate::{Decoded, Problem, decode};
use xxhash_rust::xxh3::xxh3_64;

use super::Error;
use super::secrets::{Label, is_plain};

pub(crate) const FILE_NAME: &str = "briefgate.toml";

/// Tables that hold only numbers and switches.
const HARMLESS_TABLES: &[&str] = &["[gate]", "[journal]", "[limits]"];

#[derive(Default)]
pub(super) struct Source {
    /// The file's name as people are shown it.
    name: String,
    pub(super) text: String,
    pub(super) encoding_warning: Option<Problem>,
    /// Clients' configs keep secrets anywhere, and on one line with the rest, so none is shown.
    pub(super) is_private: bool,
}

impl Source {
    pub(super) fn read(path: &Path, cwd: &Path) -> Result<Self, Error> {
        let name = path.strip_prefix(cwd).unwrap_or(path).display().to_string();
        let unreadable =
            |reason| Error::Usage(format!("cannot read the config file {name}: {reason}"));
        let bytes = std::fs::read(path).map_err(|error| unreadable(error.to_string()))?;
        let Decoded { text, warning } =
            decode(&bytes).ok_or_else(|| unreadable("it is not text".to_owned()))?;
        Ok(Self { name, text, encoding_warning: warning, is_private: false })
    }

    /// Stays the same while the file changes only in its comments and its `[http]` table.
    pub(super) fn edition(&self) -> u64 {
        let Ok(mut table) = self.text.parse::<toml::Table>() else {
            return xxh3_64(self.text.as_bytes());
        };
        table.retain(|key, _| key != "http");
        xxh3_64(table.to_string().as_bytes())
    }

    /// Names this file in a problem. Its line is shown without a value that may be a secret.
    pub(super) fn place(&self, problem: Problem) -> Problem {
        let mut problem =
            problem.in_file(&self.name, if self.is_private { "" } else { &self.text });
        let table = self.text.lines().take(problem.line).filter(|line| is_header(line)).last();
        let is_harmless = table.is_some_and(|table| HARMLESS_TABLES.contains(&table.trim()));
        if let Some(line) = problem.excerpt.as_mut().filter(|line| !is_harmless && !is_header(line))
        {
            let is_key =
                |key: &&str| key.chars().all(|c| c.is_alphanumeric() || " \t._-".contains(c));
            let key = line.split_once('=').map(|(key, _)| key).filter(is_key);
            let start = key.map_or(0, |key| key.len() + 1);
            if !is_plain_value(key.unwrap_or_default().trim(), &line[start..]) {
                line.truncate(start);
                line.push_str(" …");
            }
        }
        problem
    }
}

fn is_header(line: &str) -> bool {
    line.starts_with('[') && line.trim_end().ends_with(']') && !line.contains(',')
}

/// The line may not parse, so its value is taken apart at the marks that TOML puts around texts.
fn is_plain_value(key: &str, value: &str) -> bool {
    let mut label = if key.starts_with("com") { Label::Program } else { Label::Named(key) };
    let texts = value.split(['"', '\'', '[', ']', ',']).map(str::trim);
    texts
        .filter(|text| !text.is_empty())
        .all(|text| is_plain(std::mem::replace(&mut label, Label::After(text)), text))
}
