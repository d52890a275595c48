//! The calls in Codex's transcripts, turned into what its hook is told: `Bash` with a line, or
//! `apply_patch` with a patch, whichever tool the model used.

use briefgate_wire::Json;
use serde_json::{Value, json};

use crate::agents::replay::PastCall;

/// What the model is told of a call that a hook has refused.
pub(super) const BLOCKED: &str = "blocked by PreToolUse hook";
const PATCH: &str = "*** Begin Patch";
const DEEPEST_JSON: usize = 128;

/// A call as the model sent it.
pub(super) fn as_sent(sent: Json<'_>) -> Option<PastCall> {
    if let Some(action) = sent.get("action") {
        return shell(
            line_of(action.get("command")?)?,
            action.text("working_directory").as_deref(),
        );
    }
    let name = sent.text("name")?.into_owned();
    if let Some(input) = sent.text("input") {
        return Some(PastCall { name, ..patch(&input) });
    }
    let arguments = sent.text("arguments")?.into_owned();
    let json = Json::parse(arguments.as_bytes(), DEEPEST_JSON).ok()?;
    let namespace = sent.text("namespace").unwrap_or_default();
    match (namespace.strip_prefix("mcp__"), &*name) {
        (Some(server), _) => Some(of_server(server.trim_end_matches("__"), &name, arguments)),
        (_, "exec_command" | "shell_command" | "shell") => {
            let command = json.get("cmd").or_else(|| json.get("command"))?;
            shell(line_of(command)?, json.text("workdir").as_deref())
        }
        (_, "apply_patch") => Some(patch(&json.text("input")?)),
        _ => Some(PastCall { is_mcp: name.contains("__"), name, arguments, ..PastCall::default() }),
    }
}

/// A call as its item, which is of this kind, says that it ran.
pub(super) fn as_run(kind: &str, item: Json<'_>) -> Option<PastCall> {
    match kind {
        "CommandExecution" => {
            let folder = item.text("cwd").map(|cwd| path_of(&cwd));
            shell(line_of(item.get("command")?)?, folder.as_deref())
        }
        "FileChange" => Some(patch(&patch_for(item.get("changes")?)?)),
        _ => {
            let arguments = item.get("arguments").map_or("{}".into(), Json::raw).into_owned();
            Some(of_server(&item.text("server")?, &item.text("tool")?, arguments))
        }
    }
}

/// The commands and patches that a script has as plain strings.
pub(super) fn in_script(script: &str, most: usize) -> Vec<PastCall> {
    let call = |text: &str| {
        let value_of = |key| {
            let (_, rest) = text.split_once(key)?;
            string_at(rest.trim_start_matches(['"', ' ']).strip_prefix(':')?)
        };
        match text.split_once('(')? {
            ("exec_command", _) => shell(value_of("cmd")?, value_of("workdir").as_deref()),
            ("apply_patch", rest) => Some(patch(&string_at(rest)?)),
            _ => None,
        }
    };
    script.split("await tools.").skip(1).filter_map(call).take(most).collect()
}

/// Whether a call in a script may be the one that has run. An item does not have a patch's own text.
pub(super) fn are_alike(one: &PastCall, other: &PastCall) -> bool {
    let line = |call: &PastCall| {
        Some(serde_json::from_str::<Value>(&call.arguments).ok()?["command"].take())
    };
    one.name == other.name && (one.name != "Bash" || line(one) == line(other))
}

fn shell(line: String, folder: Option<&str>) -> Option<PastCall> {
    if let Some(start) = line.find(PATCH).filter(|_| line.starts_with("apply_patch")) {
        return Some(patch(&line[start..]));
    }
    let arguments = json!({"command": line, "workdir": folder}).to_string();
    Some(PastCall { name: "Bash".to_owned(), arguments, ..PastCall::default() })
}

fn patch(text: &str) -> PastCall {
    let arguments = json!({"command": text}).to_string();
    PastCall { name: "apply_patch".to_owned(), arguments, ..PastCall::default() }
}

fn of_server(server: &str, tool: &str, arguments: String) -> PastCall {
    let (name, origin) = (format!("mcp__{server}__{tool}"), Some((server.into(), tool.into())));
    PastCall { name, arguments, is_mcp: true, origin, ..PastCall::default() }
}

/// A command is a line, a shell's words around a line, or a program's own words.
fn line_of(command: Json<'_>) -> Option<String> {
    if let Some(line) = command.as_str() {
        return Some(line.into_owned());
    }
    match &Vec::from_iter(command.elements().filter_map(Json::as_str))[..] {
        [shell, flag, line] if shell.ends_with("sh") && (flag == "-lc" || flag == "-c") => {
            Some(line.to_string())
        }
        [program, patch] if program == "apply_patch" => Some(format!("{program} {patch}")),
        words => shlex::try_join(words.iter().map(AsRef::as_ref)).ok(),
    }
}

fn path_of(cwd: &str) -> String {
    let url = url::Url::parse(cwd).ok().filter(|url| url.scheme() == "file");
    let path = url.and_then(|url| url.to_file_path().ok());
    path.map_or(cwd.to_owned(), |path| path.to_string_lossy().into_owned())
}

/// A patch that makes these changes.
fn patch_for(changes: Json<'_>) -> Option<String> {
    let mut patch = format!("{PATCH}\n");
    for (path, change) in changes.members() {
        let path = path.as_text();
        match &*change.text("type")? {
            "add" => {
                patch += &format!("*** Add File: {path}\n");
                patch.extend(change.text("content")?.lines().flat_map(|line| ["+", line, "\n"]));
            }
            "delete" => patch += &format!("*** Delete File: {path}\n"),
            _ => {
                patch += &format!("*** Update File: {path}\n");
                patch.extend(change.text("move_path").map(|to| format!("*** Move to: {to}\n")));
                patch.extend(change.text("unified_diff")?.lines().flat_map(|line| [line, "\n"]));
            }
        }
    }
    Some(patch + "*** End Patch\n")
}

/// The JSON string with which a text begins.
fn string_at(text: &str) -> Option<String> {
    serde_json::Deserializer::from_str(text).into_iter().next()?.ok()
}
