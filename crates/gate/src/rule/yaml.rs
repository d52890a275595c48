//! The value of one front-matter entry: as YAML if it is that, and otherwise as its author plainly
//! meant it.

use super::front_matter::Entry;
use super::tree::{Node, Value};
use crate::problem::Problem;

const QUOTES: [(char, char); 6] =
    [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’'), ('„', '“'), ('”', '”')];

/// Each scalar has its own copy of the keys that lead to it.
const LONGEST_PATH: usize = 256;

/// A scalar inside an entry.
#[derive(Debug)]
pub(super) struct Scalar {
    /// The keys between the entry's own and this scalar, joined by dots.
    pub(super) path: String,
    pub(super) text: String,
    pub(super) line: usize,
    /// It began with `!` and had no quotes, so YAML has taken its first word for a tag.
    has_tag: bool,
}

impl Scalar {
    fn new(text: &str, line: usize) -> Self {
        Self { path: String::new(), text: text.to_owned(), line, has_tag: false }
    }
}

impl Entry {
    /// Running text, on one line.
    pub(super) fn text(&self) -> String {
        let scalars = self.scalars(&self.value).unwrap_or_default();
        let text = match scalars.as_slice() {
            [only] if only.path.is_empty() && !self.value.starts_with('[') => &only.text,
            _ => without_comment_lines(&self.value),
        };
        let text = if self.value.starts_with(['"', '\'']) && scalars.len() == 1 {
            text
        } else {
            unquote(text)
        };
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// A list, a single item, or items with commas between them.
    pub(super) fn list(&self) -> Result<Vec<Scalar>, Problem> {
        let scalars = match self.scalars(&self.value) {
            Ok(scalars) if scalars.iter().any(|scalar| scalar.has_tag) => self.lines()?,
            Ok(scalars) if scalars.iter().all(|scalar| scalar.path.is_empty()) => scalars,
            Ok(_) if !self.value.contains(": ") && self.value.starts_with('{') => self.lines()?,
            Ok(_) => {
                let help = format!("write it as `{}: [one, another]`", self.key);
                return Err(Problem::error(
                    self.line,
                    format!("`{}` must be a list", self.key),
                    help,
                ));
            }
            Err(_) => self.lines()?,
        };
        let items = |scalar: &Scalar| -> Vec<Scalar> {
            let item = |text: &str| Scalar::new(text, scalar.line);
            split_at_commas(&scalar.text).map(unquote).filter(|t| !t.is_empty()).map(item).collect()
        };
        Ok(scalars.iter().flat_map(items).collect())
    }

    /// Keys with scalars.
    pub(super) fn map(&self) -> Result<Vec<Scalar>, Problem> {
        let example = format!(r"{}: {{ sql: '(?i)\bdrop\b' }}", self.key);
        self.strictly(&example, "give a regex for each argument", |it| !it.path.is_empty())
    }

    /// A scalar or a list of them, each as it is.
    pub(super) fn exact_list(&self) -> Result<Vec<Scalar>, Problem> {
        let example = format!(r"{}: ['console\.log', 'TODO:']", self.key);
        self.strictly(&example, "be a regex or a list of them", |it| {
            it.path.is_empty() && !it.has_tag
        })
    }

    /// Nothing is guessed here, as a regex that is read wrongly would match wrongly.
    fn strictly(
        &self,
        example: &str,
        demand: &str,
        is_right: impl Fn(&Scalar) -> bool,
    ) -> Result<Vec<Scalar>, Problem> {
        let help = format!("write it as `{example}`, with the regex in single quotes");
        let scalars = self.scalars(&straighten_quotes(&self.value)).map_err(|(line, reason)| {
            Problem::error(line, format!("`{}` is not valid YAML: {reason}", self.key), &help)
        })?;
        match scalars.iter().find(|scalar| !is_right(scalar)) {
            None => Ok(scalars),
            Some(wrong) => {
                Err(Problem::error(wrong.line, format!("`{}` must {demand}", self.key), help))
            }
        }
    }

    /// Every scalar in the value, or the line and reason why it is not YAML.
    fn scalars(&self, value: &str) -> Result<Vec<Scalar>, (usize, String)> {
        let mut scalars = Vec::new();
        flatten(&Node::parse(value, self.line)?, "", &mut scalars)?;
        Ok(scalars)
    }

    /// The whole value, for a key that has others under it.
    pub(super) fn tree(&self, example: &str) -> Result<Node, Problem> {
        let help = format!(
            "write it as `{example}`, with globs, regexes and shell lines in single quotes"
        );
        let invalid = |(line, reason)| {
            Problem::error(line, format!("`{}` is not valid YAML: {reason}", self.key), &help)
        };
        let tree = Node::parse(&straighten_quotes(&self.value), self.line).map_err(invalid)?;
        match tree.line_of_a_tag() {
            Some(line) => Err(invalid((line, "a `!` begins a tag".to_owned()))),
            None => Ok(tree),
        }
    }

    /// A list that is not YAML, most often because a glob begins with an unquoted `*`.
    fn lines(&self) -> Result<Vec<Scalar>, Problem> {
        let mut items: Vec<Scalar> = (self.value.lines().zip(self.line..))
            .map(|(text, line)| (text.split(" #").next().unwrap_or(text).trim(), line))
            .filter(|(text, _)| !text.is_empty() && !text.starts_with('#'))
            .map(|(text, line)| {
                let text = ["- ", "-\t", "• ", "– "]
                    .iter()
                    .find_map(|b| text.strip_prefix(b))
                    .unwrap_or(text);
                Scalar::new(text, line)
            })
            .collect();
        if let Some(first) = items.first_mut().filter(|first| first.text.starts_with('[')) {
            first.text.remove(0);
            if items.last_mut().and_then(|last| last.text.pop()) != Some(']') {
                let message = format!("the list in `{}` is never closed", self.key);
                return Err(Problem::error(self.line, message, "add the `]`"));
            }
        }
        let is_open =
            |text: &str| unquote(text).starts_with(['"', '\'']) || unquote(text).ends_with('"');
        match items.iter().find(|item| split_at_commas(&item.text).any(is_open)) {
            Some(item) => {
                Err(Problem::error(item.line, "a quote is never closed", "add the other one"))
            }
            None => Ok(items),
        }
    }
}

fn flatten(node: &Node, path: &str, scalars: &mut Vec<Scalar>) -> Result<(), (usize, String)> {
    if path.len() > LONGEST_PATH {
        return Err((node.line, format!("a key is longer than {LONGEST_PATH} bytes")));
    }
    match &node.value {
        &Value::Text { has_tag, .. } => {
            if node.text().is_some() || !path.is_empty() || has_tag {
                let text = node.text().unwrap_or_default().to_owned();
                scalars.push(Scalar { path: path.to_owned(), text, line: node.line, has_tag });
            }
            Ok(())
        }
        Value::List(items) => items.iter().try_for_each(|item| flatten(item, path, scalars)),
        Value::Map(members) => members.iter().try_for_each(|(key, _, value)| {
            flatten(value, &[path, key].join(if path.is_empty() { "" } else { "." }), scalars)
        }),
    }
}

fn without_comment_lines(value: &str) -> &str {
    value.split("\n#").next().unwrap_or(value).trim_start_matches(['>', '|'])
}

fn unquote(text: &str) -> &str {
    let text = text.trim();
    let inside = |&(open, close)| text.strip_prefix::<char>(open)?.strip_suffix::<char>(close);
    QUOTES.iter().find_map(inside).unwrap_or(text)
}

/// Splits at commas, except those inside a glob's braces.
fn split_at_commas(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    text.split(move |character| {
        match character {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && matches!(character, ',' | '，' | '、' | '\n')
    })
}

/// Curly quotes stand for straight ones in a value that has no straight ones.
fn straighten_quotes(value: &str) -> String {
    let mut value = value.replace('\u{a0}', " ");
    if !value.contains('\'') {
        value = value.replace(['‘', '’'], "'");
    }
    if !value.contains('"') && !value.contains("'“") {
        value = value.replace(['“', '”', '„'], "\"");
    }
    value
}
