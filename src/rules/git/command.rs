//! Running the user's `git`, with their credentials and settings, where nobody can answer a prompt.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use super::credentials;
use crate::config::GitSource;
use crate::os::Group;

const ENVIRONMENT: &[(&str, &str)] = &[
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    // ssh asks this program rather than the terminal, and gets no answer. So does git, unless the
    // user has given it a program of their own, in `GIT_ASKPASS` or `core.askPass`.
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
    // It overrides the user's default, which need not be the format of the source.
    ("GIT_DEFAULT_HASH", "sha1"),
    ("GIT_LFS_SKIP_SMUDGE", "1"),
    // We read its errors.
    ("LC_ALL", "C"),
];

/// Inside a git hook these point at the user's own repository, which we must not touch.
const OTHER_REPOSITORY: &[&str] =
    &["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"];

const MOST_LINES_REPEATED: usize = 2;

/// Returns what git printed. The error holds no credential.
pub(super) fn git(
    source: &GitSource,
    folder: &Path,
    args: &[&str],
    patience: Duration,
) -> io::Result<Vec<u8>> {
    let mut command = Command::new("git");
    command.args(["-c", "maintenance.auto=false", "-c", "core.fsmonitor=false"]);
    let without_password = |&argument: &&str| {
        credentials::move_to_environment(argument, &mut command).unwrap_or(argument.to_owned())
    };
    let args: Vec<String> = args.iter().map(without_password).collect();
    command.args(args);
    command.current_dir(folder).envs(ENVIRONMENT.iter().copied());
    if source.missing_consent.is_some() {
        command.env("GIT_ASKPASS", "false");
    }
    Group::prepare(&mut command);
    for name in OTHER_REPOSITORY {
        command.env_remove(name);
    }
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let child =
        command.spawn().map_err(|error| io::Error::other(format!("cannot run `git`: {error}")))?;

    let (group, (sender, ended)) = (Group::of(child.id()), mpsc::sync_channel(1));
    std::thread::spawn(move || sender.send(child.wait_with_output()));
    let output = ended.recv_timeout(patience).map_err(|_| {
        group.into_iter().for_each(Group::kill);
        io::Error::other(format!("`git` did not finish in {} s", patience.as_secs()))
    })??;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(io::Error::other(cause_of_failure(
            source,
            &String::from_utf8_lossy(&output.stderr),
        ))),
    }
}

/// The cause, which git gives first, on one line.
fn cause_of_failure(source: &GitSource, stderr: &str) -> String {
    let blanked = crate::report::Secrets::new(&source.secrets).blank(stderr);
    let is_cause = |line: &&str| !line.trim().is_empty() && !line.ends_with("from 'false'");
    let lines = blanked.lines().filter(is_cause).take(MOST_LINES_REPEATED);
    let words = lines.flat_map(|line| line.trim_start_matches("fatal: ").split_whitespace());
    // git names the user, who is often a token, when it has no password for them.
    let without_user = |word: &str| match word.split_once("://").zip(word.rsplit_once('@')) {
        Some(((scheme, _), (_, host))) => format!("{scheme}://{host}"),
        None => word.to_owned(),
    };
    let text = words.map(without_user).collect::<Vec<_>>().join(" ");
    match &source.missing_consent {
        _ if text.is_empty() => "`git` failed".to_owned(),
        Some(help) if text.contains("could not read") => {
            format!("{text}; GIT_ASKPASS was not asked for a password: {help}")
        }
        _ => text,
    }
}
