//! Which of a client's events run our hook in a project. A file may list only some, and some
//! clients run another's hooks besides their own.

use std::path::{Path, PathBuf};

use briefgate_wire::Json;

use crate::agents::{self, HookClient, Hooks};
use crate::os;

const LARGEST_FILE: usize = 4 << 20;
/// Only a plugin that passes on how a command ended has this word.
const SIGN_OF_OUTCOMES: &str = "exit_code";

/// A file that has our hook.
pub(crate) struct HookFile {
    /// From the project's root, or from `~`.
    pub(crate) name: String,
    /// Each event on which it runs us, with the JSON of that event's hooks. A plugin has none.
    events: Vec<(String, String)>,
}

impl HookFile {
    /// Clients differ in whether an event's name has a capital letter, and take it either way from
    /// another's file.
    pub(crate) fn has(&self, event: &str) -> bool {
        self.hooks_on(event).is_some()
    }

    fn hooks_on(&self, event: &str) -> Option<&str> {
        self.events.iter().find(|(name, _)| name.eq_ignore_ascii_case(event)).map(|(_, it)| &**it)
    }

    fn read(name: String, root: &Path) -> Option<Self> {
        let text = text_of(&name, root);
        let settings = Json::parse(text.as_bytes(), 64).ok()?;
        let is_on = !settings.flag("disableAllHooks");
        let events = settings.get("hooks").filter(|_| is_on)?.members();
        let events =
            events.map(|(event, hooks)| (event.as_text().into(), hooks.raw().into_owned()));
        let events = Vec::from_iter(events.filter(|(_, hooks)| hooks.contains("briefgate")));
        (!events.is_empty()).then_some(Self { name, events })
    }
}

/// The client's own files that have our hook.
pub(crate) fn own_files(client: HookClient, root: &Path) -> Vec<HookFile> {
    let Some((setup, hooks)) = client.agent.setup.and_then(|it| Some((it, it.hooks?))) else {
        return Vec::new();
    };
    if let Hooks::Plugin { file, .. } = hooks {
        let plugin = || HookFile { name: file.to_owned(), events: Vec::new() };
        return Vec::from_iter(root.join(file).is_file().then(plugin));
    }
    let mut names = vec![hooks.file().to_owned()];
    for place in setup.settings.iter().chain(setup.hook_places) {
        let inside = path_of(place, root).read_dir().into_iter().flatten().flatten();
        let inside = inside.map(|entry| format!("{place}/{}", entry.file_name().display()));
        for name in inside.chain([place.to_string()]).filter(|name| name.ends_with(".json")) {
            names.extend((!names.contains(&name)).then_some(name));
        }
    }
    names.into_iter().filter_map(|name| HookFile::read(name, root)).collect()
}

/// The files from which the client runs our hook: its own, or failing that another client's.
pub(crate) fn files_run_by(client: HookClient, root: &Path) -> Vec<HookFile> {
    let hosts = agents::hook_clients().filter(|&host| client.runs_hooks_of(host));
    let mut files = [client].into_iter().chain(hosts).map(|it| own_files(it, root));
    files.find(|files| !files.is_empty()).unwrap_or_default()
}

/// Whether the client runs our hook on this event under a name of its own. A hook that it took from
/// another's file then has nothing to do.
pub(crate) fn has_own_hook(event: &str, client: HookClient, root: &Path) -> bool {
    let is_own = |hooks: &str| client.names().any(|name| hooks.contains(&format!(" hook {name}")));
    own_files(client, root).iter().any(|file| file.hooks_on(event).is_some_and(is_own))
}

/// The file that has our hook, if no file has it for this event. Where none has it at all, it is
/// installed in some way that we cannot see, or not yet.
pub(crate) fn file_that_lacks(event: &str, client: HookClient, root: &Path) -> Option<String> {
    let files = files_run_by(client, root);
    let has_it = |file: &HookFile| match file.events.is_empty() {
        true => text_of(&file.name, root).contains(SIGN_OF_OUTCOMES),
        false => file.has(event),
    };
    let lacks = !files.iter().any(has_it);
    files.into_iter().next().filter(|_| lacks).map(|file| file.name)
}

fn path_of(name: &str, root: &Path) -> PathBuf {
    let in_home = name.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    in_home.unwrap_or_else(|| root.join(name))
}

fn text_of(name: &str, root: &Path) -> String {
    os::small_text(&path_of(name, root), LARGEST_FILE).unwrap_or_default()
}
