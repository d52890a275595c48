//! For each client that a project uses: whether our hooks are installed, and whether they have run.

use std::path::Path;

use serde_json::{Value, json};

use crate::agents::{self, HookClient};
use crate::hook::{files_run_by, own_files};
use crate::rules::has_hook_run;

pub(super) struct Status {
    client: HookClient,
    /// The files from which it runs our hook.
    files: Vec<String>,
    has_run: bool,
    /// What keeps its hooks from running, or may, each with what to do.
    obstacles: Vec<String>,
}

pub(super) fn examine(root: &Path) -> Vec<Status> {
    agents::hook_clients().filter_map(|client| Status::of(client, root)).collect()
}

impl Status {
    /// `None` if nothing shows that the client is used here.
    fn of(client: HookClient, root: &Path) -> Option<Self> {
        let (setup, hooks) = (client.agent.setup?, client.hooks()?);
        let (own, has_run) = (own_files(client, root), has_hook_run(root, client.protocol.name));
        let mut signs = setup.signs.iter().chain(setup.dialect.project_files);
        if own.is_empty() && !has_run && !signs.any(|sign| root.join(sign).exists()) {
            return None;
        }
        let files = Vec::from_iter(files_run_by(client, root).into_iter().map(|file| file.name));
        let init = format!("run `briefgate init --client {}`", client.protocol.name);
        let (present, missing): (Vec<&str>, Vec<&str>) =
            hooks.events().iter().partition(|event| own.iter().any(|file| file.has(event)));
        let is_untrusted = |event: &&str| {
            let is_trusted = |test: fn(&Path, &str) -> bool| test(&root.join(hooks.file()), event);
            files.iter().any(|it| it == hooks.file()) && !setup.is_trusted.is_none_or(is_trusted)
        };
        let untrusted = Vec::from_iter(present.into_iter().filter(is_untrusted));

        let mut obstacles = Vec::new();
        if files.is_empty() {
            obstacles.push(format!("no rule reaches its built-in tools; {init}"));
        } else if own.is_empty() {
            obstacles.push(format!("that file is another client's, and serves it in part; {init}"));
        } else if !missing.is_empty() {
            obstacles.push(format!("there is no hook for {}; {init}", missing.join(", ")));
        }
        if !untrusted.is_empty() {
            obstacles.push(format!("you have not trusted the hook for {}", untrusted.join(", ")));
        }
        let needs_advice = !untrusted.is_empty() || !has_run && !files.is_empty();
        obstacles.extend(setup.hook_advice.filter(|_| needs_advice).map(str::to_owned));
        Some(Self { client, files, has_run, obstacles })
    }

    pub(super) fn describe(&self) -> String {
        let runs = if self.has_run { "have run" } else { "have never run here" };
        let state = match &self.files[..] {
            [] => "hooks are not installed".to_owned(),
            files => format!("hooks are installed in {}, and {runs}", files.join(", ")),
        };
        let obstacles = String::from_iter(self.obstacles.iter().map(|it| format!("\n  {it}")));
        let name = self.client.agent.setup.map_or("", |setup| setup.dialect.client);
        format!("{name}: {state}{obstacles}")
    }

    pub(super) fn to_json(&self) -> Value {
        json!({
            "name": self.client.protocol.name,
            "installed": !self.files.is_empty(),
            "files": self.files,
            "has_run": self.has_run,
            "obstacles": self.obstacles,
        })
    }
}
