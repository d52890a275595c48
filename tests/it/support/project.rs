use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use super::Client;

const CLIENT_FOLDERS: [(&str, &str); 4] = [
    ("CLAUDE_CONFIG_DIR", ".claude"),
    ("CODEX_HOME", ".codex"),
    ("GEMINI_CLI_HOME", ""),
    ("XDG_DATA_HOME", ".local/share"),
];

pub(crate) struct Project(TempDir);

#[derive(Debug)]
pub(crate) struct Output {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Project {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn rule(self, name: &str, text: &str) -> Self {
        self.file(&format!(".briefgate/rules/{name}.md"), text)
    }

    pub(crate) fn config(self, text: &str) -> Self {
        self.file("briefgate.toml", text)
    }

    pub(crate) fn file(self, path: &str, text: &str) -> Self {
        self.write(path, text);
        self
    }

    /// Saves by renaming, as editors do, so that no reader sees half of it.
    pub(crate) fn write(&self, path: &str, text: &str) {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path("unsaved"), text).unwrap();
        std::fs::rename(self.path("unsaved"), self.path(path)).unwrap();
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_briefgate"));
        command.args(args).current_dir(self.0.path()).env("BRIEFGATE_HOME", self.path(".home"));
        // `init` and `replay` look for transcripts, and must not find those of whoever runs the tests.
        for (variable, folder) in CLIENT_FOLDERS {
            command.env(variable, self.path(".user").join(folder));
        }
        command
    }

    /// Runs git in the project, with none of the user's settings.
    pub(crate) fn try_git(&self, line: &str) -> Output {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_EDITOR", "true");
        git.args(["-c", "user.name=t", "-c", "user.email=t@example.com"]).args(line.split(' '));
        Output::of(git.current_dir(self.0.path()))
    }

    #[track_caller]
    pub(crate) fn git(&self, lines: &[&str]) {
        lines.iter().for_each(|line| self.try_git(line).expect(0, &[]));
    }

    /// Makes the project a repository on the branch `main`, with all its files committed.
    pub(crate) fn committed(self) -> Self {
        self.git(&["init --initial-branch=main"]);
        self.write(".git/info/exclude", ".home\n");
        self.git(&["add --all", "commit --allow-empty --message=First"]);
        self
    }

    pub(crate) fn serve(&self, args: &[&str]) -> Client {
        Client::spawn(self.command(&["serve"]).args(args))
    }

    pub(crate) fn run(&self, args: &[&str]) -> Output {
        Output::of(&mut self.command(args))
    }
}

impl Output {
    pub(crate) fn of(command: &mut Command) -> Self {
        Self::of_child(
            command
                .stdin(Stdio::null())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap(),
        )
    }

    pub(crate) fn of_child(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:#?}"))
    }

    /// Checks the exit code, and that each phrase is somewhere in the output.
    #[track_caller]
    pub(crate) fn expect(&self, code: i32, phrases: &[&str]) {
        let has = |phrase: &&str| self.stdout.contains(phrase) || self.stderr.contains(phrase);
        let missing = phrases.iter().find(|phrase| !has(phrase));
        assert!(
            self.code == code && missing.is_none(),
            "exit {}, missing {missing:?}\n{}{}",
            self.code,
            self.stdout,
            self.stderr
        );
    }
}
