//! Installing `briefgate hook`, which brings the rules to a client's built-in tools.
//!
//! These files are committed, so a hook must do no harm where briefgate is not installed. It then
//! succeeds in silence, except that the start of a session says how to install.

use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::NAME;
use super::draft::Draft;
use crate::agents::{Hooks, Windows};
use crate::config::Error;
use crate::report::shell_word;

const NOT_INSTALLED: &str = "briefgate is not installed, so the rules and MCP servers of this \
    project are off. To install it, run this in a checkout of briefgate: cargo install --locked --path .";
const SESSION_START: &str = "SessionStart";
/// A guard, and the launchers that fetch briefgate by themselves.
const SAFE_WITHOUT_US: &[&str] = &["command -v ", "npx", "bunx", "uvx", " dlx "];

/// The line of the plugin that says how to run us, which is the user's to change.
const PLUGIN_COMMAND: &str = "const COMMAND = ";
/// The fingerprints of the plugins that earlier releases installed.
const EARLIER_PLUGINS: &[u64] = &[0x155a_ad99_2b31_7f34];

impl Hooks {
    pub(super) fn file(self) -> &'static str {
        match self {
            Self::Commands { file, .. } | Self::Plugin { file, .. } => file,
        }
    }

    /// Adds what is missing, and brings the rest up to date. Returns a note on what it had to leave.
    pub(super) fn install(self, program: &str, draft: &mut Draft) -> Result<Option<String>, Error> {
        let path = draft.locate(self.file());
        match self {
            Self::Plugin { file, text } => {
                let installed = draft.text(&path)?;
                let Some(plugin) = plugin(text, installed.as_deref(), program) else {
                    return Ok(Some(format!(
                        "{file} has edits of yours, and is left as it is; delete it, and init installs the current one"
                    )));
                };
                draft.write(&path, &plugin)?;
            }
            Self::Commands { name, file, events, windows } => {
                let (command, mut bare) = (Command { client: name, windows, program }, Vec::new());
                draft.edit(&path, |document| {
                    for &event in events {
                        let is_safe = command.install(event, document.list(&["hooks", event])?);
                        bare.extend((!is_safe).then_some(event));
                    }
                    Ok(())
                })?;
                if !bare.is_empty() {
                    return Ok(Some(format!(
                        "briefgate's hook for {} in {file} has edits of yours, and fails for a teammate who lacks briefgate; begin its command with `command -v {NAME} >/dev/null || exit 0;`",
                        bare.join(", ")
                    )));
                }
            }
        }
        Ok(None)
    }
}

struct Command<'a> {
    client: &'a str,
    windows: Windows,
    program: &'a str,
}

impl Command<'_> {
    /// A command that is there already gets the guard in front, so the user's own changes are kept.
    /// Returns whether each of ours is then harmless where briefgate is not installed.
    fn install(&self, event: &str, groups: &mut Vec<Value>) -> bool {
        let ending = format!(" hook {}", self.client);
        let is_ours = |hook: &&mut Value| {
            // The words may be in a list of arguments.
            let text = hook.to_string().replace("\",\"", " ").replace("\\t", " ");
            let text = Vec::from_iter(text.split_whitespace()).join(" ");
            text.contains(&ending[1..]) && (text.contains(NAME) || text.contains(self.program))
        };
        let lists = groups.iter_mut().filter_map(|group| group.get_mut("hooks")?.as_array_mut());
        let (mut is_installed, mut is_safe) = (false, true);
        for hook in lists.flatten().filter(is_ours) {
            is_installed = true;
            let call = hook["command"].as_str().unwrap_or_default().trim().to_owned();
            match call.split_once(" hook ").and_then(|(start, _)| program_of(start.trim_end())) {
                Some(program) => self.write(hook, event, program, &call),
                None => is_safe &= SAFE_WITHOUT_US.iter().any(|sign| call.contains(sign)),
            }
        }
        if !is_installed {
            let (mut hook, program) = (json!({"type": "command"}), shell_word(self.program));
            self.write(&mut hook, event, &program, &format!("{program}{ending}"));
            groups.push(json!({"hooks": [hook]}));
        }
        is_safe
    }

    /// The guard means the same to sh, bash, zsh and fish, since Codex runs it in the user's shell.
    fn write(&self, hook: &mut Value, event: &str, program: &str, call: &str) {
        let is_there = format!("command -v {program} >/dev/null");
        let advice = format!("echo '{}'", json!({"systemMessage": NOT_INSTALLED}));
        let (first, trap) = match event {
            SESSION_START => {
                (format!("{is_there} || {advice}; "), format!("echo '{NOT_INSTALLED}'; exit"))
            }
            _ => (String::new(), "exit".to_owned()),
        };
        let guarded = format!("{first}{is_there} || exit 0; {call}");
        hook["command"] = match self.windows {
            // To PowerShell, `\"` ends the first string, and `#` hides the rest. To bash, all that is
            // for PowerShell is inside that string.
            Windows::PowerShell if call.starts_with(program) && !call.contains(['"', '$', '`']) => {
                format!(r#"echo "\" | Out-Null; trap {{ {trap} }} {call} #" >/dev/null; {guarded}"#)
            }
            _ => guarded,
        }
        .into();
        if let Windows::Key(key) = self.windows
            && hook.get(key).is_none()
        {
            hook[key] = call.into();
        }
    }
}

/// The program of a command that begins so. `None` if there is more before it than variables,
/// since the program may then be looked for in another folder or on another PATH.
fn program_of(mut start: &str) -> Option<&str> {
    let is_setting = |(word, _): &(&str, &str)| word.contains('=') && !word.starts_with("PATH=");
    while let Some((_, rest)) = start.split_once(' ').filter(is_setting) {
        start = rest;
    }
    let is_quoted = |quote| start.starts_with(quote) && start.matches(quote).count() == 2;
    (!start.contains(' ') || is_quoted('\'') || is_quoted('"')).then_some(start)
}

/// The plugin to install in place of `installed`. `None` if that has edits that would be lost.
fn plugin(current: &str, installed: Option<&str>, program: &str) -> Option<String> {
    let command =
        |text: &str| text.lines().find(|line| line.starts_with(PLUGIN_COMMAND)).map(str::to_owned);
    let usual = command(current)?;
    let wanted = match installed.map(|text| (text, fingerprint(text))) {
        None => usual.replace(&json!(NAME).to_string(), &json!(program).to_string()),
        Some((text, installed)) if installed == fingerprint(current) => {
            return Some(text.to_owned());
        }
        Some((text, installed)) if EARLIER_PLUGINS.contains(&installed) => command(text)?,
        Some(_) => return None,
    };
    Some(current.replace(&usual, &wanted))
}

/// Stays the same under a change of the command, and under most that a formatter makes.
fn fingerprint(plugin: &str) -> u64 {
    let lines = plugin.lines().filter(|line| !line.starts_with(PLUGIN_COMMAND));
    xxh3_64(&Vec::from_iter(lines.flat_map(str::bytes).filter(u8::is_ascii_alphanumeric)))
}
