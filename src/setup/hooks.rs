//! Installing `briefgate hook`, which brings the rules to a client's built-in tools.
//!
//! These files are committed, so a hook must do no harm where briefgate is not installed. It then
//! succeeds in silence, except that the start of a session says how to install.

use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::NAME;
use super::draft::Draft;
use crate::agents::{FlatHooks, Hooks, Windows};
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
    /// Adds what is missing, and brings the rest up to date. Returns a note on what it had to leave.
    pub(super) fn install(self, program: &str, draft: &mut Draft) -> Result<Option<String>, Error> {
        let path = draft.locate(self.file());
        let (client, windows, flat) = match self {
            Self::Commands { name, windows, .. } => (name, windows, None),
            Self::Flat(flat) => (flat.name, flat.windows, Some(flat)),
            Self::Plugin { file, text } => {
                let installed = draft.text(&path)?;
                let Some(plugin) = plugin(text, installed.as_deref(), program) else {
                    return Ok(Some(format!(
                        "{file} has edits of yours, and is left as it is; delete it, and init installs the current one"
                    )));
                };
                return draft.write(&path, &plugin).map(|()| None);
            }
        };
        let (command, mut bare) = (Command { client, windows, flat, program }, Vec::new());
        draft.edit(&path, |document| {
            if flat.is_some() && document.get(&["version"]).is_none() {
                document.set(&["version"], 1.into())?;
            }
            for &event in self.events() {
                let is_safe = command.install(event, document.list(&["hooks", event])?);
                bare.extend((!is_safe).then_some(event));
            }
            Ok(())
        })?;
        Ok((!bare.is_empty()).then(|| format!(
            "briefgate's hook for {} in {} has edits of yours, and fails for a teammate who lacks briefgate; begin its command with `command -v {NAME} >/dev/null || exit 0;`",
            bare.join(", "),
            self.file()
        )))
    }
}

struct Command<'a> {
    client: &'a str,
    windows: Windows,
    flat: Option<&'a FlatHooks>,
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
        let lists = groups.iter_mut().filter_map(|group| match group.get("hooks") {
            Some(_) => group["hooks"].as_array_mut().map(Vec::as_mut_slice),
            None => self.flat.map(|_| std::slice::from_mut(group)),
        });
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
            groups.push(if self.flat.is_some() { hook } else { json!({"hooks": [hook]}) });
        }
        is_safe
    }

    /// The guard means the same to sh, bash, zsh and fish, since Codex runs it in the user's shell.
    fn write(&self, hook: &mut Value, event: &str, program: &str, call: &str) {
        let is_there = format!("command -v {program} >/dev/null");
        let said = self.answer_without_us(event);
        let first = said.iter().map(|json| format!("{is_there} || echo '{json}'; "));
        let first = String::from_iter(first);
        let guard = format!("{first}{is_there} || exit 0;");
        let is_plain = call.starts_with(program) && !call.contains(['"', '$', '`']);
        hook["command"] = match self.windows {
            Windows::PowerShell if is_plain => {
                // PowerShell's part can have no double quote, and so no JSON but `{}`.
                let notice = said.as_ref().map(|_| NOT_INSTALLED);
                let otherwise = self.flat.and_then(|flat| flat.silence).or(notice);
                for_both_shells(program, call, &guard, otherwise)
            }
            _ => format!("{guard} {call}"),
        }
        .into();
        if let Windows::Key(key) = self.windows
            && hook.get(key).is_none()
        {
            hook[key] = call.into();
        }
        if let Windows::PowerShellKey(key) = self.windows
            && hook.get(key).is_none()
            && call.starts_with(program)
        {
            let is_there = format!("Get-Command {program} -ErrorAction Ignore");
            let otherwise = said.map(|json| format!(" else {{ '{json}' }}")).unwrap_or_default();
            hook[key] = format!("if ({is_there}) {{ & {call} }}{otherwise}").into();
        }
    }

    /// What the guard prints where briefgate is not installed.
    fn answer_without_us(&self, event: &str) -> Option<String> {
        match (self.flat, event.eq_ignore_ascii_case(SESSION_START)) {
            (None, true) => Some(json!({"systemMessage": NOT_INSTALLED}).to_string()),
            (Some(flat), true) => Some((flat.notice)(NOT_INSTALLED).to_string()),
            (flat, false) => flat?.silence.map(str::to_owned),
        }
    }
}

/// One command for sh and PowerShell, each of which sees only its own part.
///
/// To sh, PowerShell's part is a string that `set` takes and nothing uses. To PowerShell, `\"` ends
/// that string, and `#` hides the rest of the line. Cursor pipes the event into the first command,
/// where PowerShell's `set` keeps it in a variable named `\`. It also puts a `}` or a here-document
/// after the whole, so that must not end in a comment.
fn for_both_shells(program: &str, call: &str, guard: &str, otherwise: Option<&str>) -> String {
    let otherwise = otherwise.map(|text| format!(" '{text}' ")).unwrap_or_default();
    let powershell = format!(
        r"if (-not (gcm {program} -ea 0)) {{{otherwise}}} elseif (gv \ -va -ea 0) {{ gv \ -va | & {call} }} else {{ & {call}"
    );
    format!("set \"\\\"; {powershell} #\"; {guard} {{ {call}\n}}")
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
