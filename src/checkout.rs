//! What a git working tree's own files say about it. Running `git` would take longer than a call.

use std::path::{Path, PathBuf};

use crate::os;

/// While one of these is in a working tree's git folder, git is changing the files or is waiting
/// for someone to finish.
const IN_PROGRESS: &[&str] = &[
    "index.lock",
    "MERGE_HEAD",
    "SQUASH_MSG",
    "rebase-merge",
    "rebase-apply",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "BISECT_LOG",
];
/// Git's own limit on a path in these files is lower.
const LONGEST_FILE: usize = 8192;

pub(crate) struct Checkout {
    pub(crate) top: PathBuf,
    /// Its own git folder, which for a linked worktree lies inside the repository's.
    git: PathBuf,
}

impl Checkout {
    /// The working tree that a path lies in. The path need not exist.
    pub(crate) fn around(path: &Path) -> Option<Self> {
        path.ancestors().find_map(|top| {
            let mut git = top.join(".git");
            if git.metadata().ok()?.is_file() {
                git = top.join(line(&git)?.strip_prefix("gitdir: ")?);
            }
            Some(Self { top: top.to_owned(), git })
        })
    }

    /// `None` while the head is detached. During a rebase, it is the branch that is being rebased.
    pub(crate) fn branch(&self) -> Option<String> {
        let heads = ["HEAD", "rebase-merge/head-name", "rebase-apply/head-name"];
        let name = heads.iter().find_map(|file| {
            Some(line(&self.git.join(file))?.split_once("refs/heads/")?.1.to_owned())
        })?;
        // With refs in a reftable, `HEAD` holds this name, and only git can tell the real one.
        if name == ".invalid" { self.ask_git_for_branch() } else { Some(name) }
    }

    /// The top folder of its repository's main working tree, if this is a linked one.
    pub(crate) fn main_top(&self) -> Option<PathBuf> {
        Some(self.common().filter(|path| path.ends_with(".git"))?.parent()?.to_owned())
    }

    /// The top folders of all the working trees of its repository.
    pub(crate) fn all_tops(&self) -> Vec<PathBuf> {
        let linked = self.common().as_ref().unwrap_or(&self.git).join("worktrees").read_dir();
        let tops = linked.into_iter().flatten().flatten().filter_map(|entry| {
            Some(entry.path().join(line(&entry.path().join("gitdir"))?).parent()?.to_owned())
        });
        self.main_top().into_iter().chain(tops).collect()
    }

    pub(crate) fn has_operation_in_progress(&self) -> bool {
        IN_PROGRESS.iter().any(|name| self.git.join(name).exists())
    }

    /// Git replaces this file at the end of each change to the working tree.
    pub(crate) fn index(&self) -> PathBuf {
        self.git.join("index")
    }

    /// The repository's git folder, if this is a linked worktree.
    fn common(&self) -> Option<PathBuf> {
        self.git.join(line(&self.git.join("commondir"))?).canonicalize().ok()
    }

    fn ask_git_for_branch(&self) -> Option<String> {
        let mut git = std::process::Command::new("git");
        let output =
            git.arg("--git-dir").arg(&self.git).args(["branch", "--show-current"]).output();
        Some(String::from_utf8(output.ok()?.stdout).ok()?.lines().next()?.to_owned())
    }
}

fn line(path: &Path) -> Option<String> {
    Some(os::small_text(path, LONGEST_FILE)?.lines().next()?.to_owned())
}
