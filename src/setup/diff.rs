//! Showing a change to a config. Of the user's own values, only those are shown that are plainly
//! no secret. Comments are not shown, since people keep old entries in them.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use similar::TextDiff;

use super::Change;
use super::document::comments;
use crate::agents::{Format, Syntax};
use crate::config::client::Node;
use crate::config::secrets::{Label, is_plain};

const HIDDEN: &str = "\"[hidden]\"";
/// The shortest diff of two long files that have little in common is not worth waiting for.
const PATIENCE: Duration = Duration::from_millis(200);

/// Keys whose values are the names of tools, servers or variables.
const LISTS_OF_NAMES: &str = "allow ask deny allowed excluded exclude confirmationRequired \
    enabledMcpjsonServers disabledMcpjsonServers includeTools excludeTools disabledTools \
    enabled_tools disabled_tools alwaysAllow autoApprove env_vars bearer_token_env_var matcher";

impl Change {
    pub(crate) fn diff(&self) -> String {
        diff(&self.path, self.before.as_deref(), &self.after, Author::Init)
    }
}

/// Who made a change. What `init` itself adds is shown as it is, since it adds no secret.
#[derive(PartialEq)]
pub(super) enum Author {
    Init,
    User,
}

pub(super) fn diff(path: &Path, before: Option<&str>, after: &str, author: Author) -> String {
    let name = path.display().to_string();
    let [old, new] = [before.unwrap_or_default(), after].map(|text| Parts::of(path, text));
    let is_ours = |text: &str| author == Author::Init && !old.all.contains(text);
    let [old, new] = [&old, &new].map(|parts| parts.masked(is_ours));
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(&old, &new);
    let mut unified = diff.unified_diff().context_radius(2).to_string();
    if unified.is_empty() {
        unified += "(only hidden values or line endings differ)\n";
    }
    format!("--- {}\n+++ {name}\n{unified}", before.map_or("/dev/null", |_| &name))
}

/// A file's text, and what is in it.
#[derive(Default)]
struct Parts {
    text: String,
    /// Every value and comment.
    all: HashSet<String>,
    /// Those that may be secrets: the place, the text, and what is shown instead.
    doubtful: Vec<(Range<usize>, String, &'static str)>,
}

impl Parts {
    fn of(path: &Path, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let mut parts = Self::default();
        if path.extension().is_some_and(|ending| ending == "md" || ending == "js") {
            parts.add_lines(&text);
            return Self { text, ..parts };
        }
        let format = Format::of(path, &text);
        let Ok(tree) = format.parse(&text) else {
            return Self { text: "(not shown: the file does not parse)\n".into(), ..parts };
        };
        parts.add(&tree, Label::Named(""));
        for span in comments(format, &text, &tree) {
            let shown = if format == Format::Json { "/* … */" } else { "# …" };
            parts.note(span.clone(), &text[span], shown, false);
        }
        parts.doubtful.sort_by_key(|(span, ..)| span.start);
        Self { text, ..parts }
    }

    fn add_lines(&mut self, text: &str) {
        let mut start = 0;
        for line in text.split('\n') {
            let is_name =
                |word: &str| is_plain(Label::Named("name"), word.trim_matches([',', ':']));
            let is_harmless = line.split_whitespace().count() <= 1 || line.contains("mcp_");
            let is_shown = is_harmless && line.split_whitespace().all(is_name);
            self.note(start..start + line.len(), line, "…", is_shown);
            start += line.len() + 1;
        }
    }

    fn add(&mut self, node: &Node, label: Label<'_>) {
        if let Some(text) = node.scalar() {
            // In a client that has no `$NAME`, a password may begin like one.
            let is_bare = text.starts_with('$') && text != text.to_uppercase();
            let dollar = (!is_bare).then_some(Syntax::Dollar);
            let mut syntaxes = [Syntax::Braces, Syntax::Bare].into_iter().chain(dollar);
            let is_shown = syntaxes.any(|syntax| is_plain(label, &syntax.read(text, 1).literal()));
            self.note(node.span.clone(), text, HIDDEN, is_shown);
        }
        for member in node.members() {
            let label = match member.key.as_str() {
                "command" => Label::Program,
                key if LISTS_OF_NAMES.split(' ').any(|list| list == key) => Label::Named("name"),
                _ if node.key == "env_http_headers" => Label::Named("name"),
                key if key.contains("timeout") => Label::Named("timeout"),
                key => Label::Named(key),
            };
            self.add(member, label);
        }
        let is_command = ["command", "args"].contains(&node.key.as_str());
        let mut label = if node.key == "args" { Label::After("") } else { label };
        for element in node.elements() {
            self.add(element, label);
            if is_command {
                label = Label::After(element.text().unwrap_or_default());
            }
        }
    }

    fn note(&mut self, span: Range<usize>, text: &str, instead: &'static str, is_shown: bool) {
        self.all.insert(text.to_owned());
        self.doubtful.extend((!is_shown).then(|| (span, text.to_owned(), instead)));
    }

    fn masked(&self, is_ours: impl Fn(&str) -> bool) -> String {
        let (mut masked, mut end) = (String::new(), 0);
        for (span, _, instead) in self.doubtful.iter().filter(|(_, text, _)| !is_ours(text)) {
            masked.extend([&self.text[end..span.start], instead]);
            end = span.end;
        }
        masked + &self.text[end..]
    }
}
