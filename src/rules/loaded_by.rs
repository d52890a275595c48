//! The rule files that a client puts before its model by itself. Sending those again would only
//! cost tokens. Skills are not among them: a client shows no more than their descriptions.

use briefgate_gate::{Rule, RuleSet, Selection};

/// By the start of the client's name. A path is from the project's root, and is a folder if it ends in `/`.
const CLIENTS: &[(&str, &[&str])] = &[
    ("claude-code", &["CLAUDE.md", ".claude/CLAUDE.md", ".claude/rules/"]),
    ("codex", &["AGENTS.md"]),
    ("gemini", &["GEMINI.md"]),
    ("opencode", &["AGENTS.md"]),
    ("cursor", &[".cursor/rules/", ".cursorrules", "AGENTS.md"]),
    (
        "visual studio code",
        &[".github/copilot-instructions.md", ".github/instructions/", "AGENTS.md"],
    ),
    ("windsurf", &[".windsurf/rules/", ".windsurfrules"]),
    ("cline", &[".clinerules", ".clinerules/"]),
    ("kiro", &[".kiro/steering/"]),
    ("continue", &[".continue/rules/"]),
];

#[derive(Debug, Clone, Copy)]
pub(crate) struct LoadedBy(&'static [&'static str]);

impl LoadedBy {
    pub(crate) const NOBODY: Self = Self(&[]);

    pub(crate) fn client(name: &str) -> Self {
        let name = name.to_lowercase();
        let row = CLIENTS.iter().find(|(start, _)| name.starts_with(start));
        row.map_or(Self::NOBODY, |&(_, paths)| Self(paths))
    }

    pub(crate) fn leave_out(self, rules: &RuleSet, selection: &mut Selection) {
        if !self.0.is_empty() {
            selection.leave_out(rules, |rule| self.has(rule));
        }
    }

    fn has(self, rule: &Rule) -> bool {
        let source = rule.source.as_str();
        self.0.iter().any(|&path| source == path || path.ends_with('/') && source.starts_with(path))
    }
}
