//! This machine, as the pure crates may see it when they work out what a call does.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use briefgate_shell::{Entry, System, path};

use crate::checkout::Checkout;
use crate::os::{self, on_disk};

/// A larger file that a tool replaces counts as having had no lines.
const LARGEST_TEXT: usize = 4 << 20;

pub(super) struct ThisMachine;

impl System for ThisMachine {
    fn home(&self) -> Option<&str> {
        static HOME: LazyLock<Option<String>> =
            LazyLock::new(|| Some(spelt(&std::env::home_dir()?)));
        HOME.as_deref()
    }

    fn entry(&self, path: &str) -> Option<Entry> {
        Some(if on_disk(path).metadata().ok()?.is_dir() { Entry::Folder } else { Entry::File })
    }

    fn names_in(&self, folder: &str, most: usize) -> Vec<String> {
        let entries = on_disk(folder).read_dir().into_iter().flatten().flatten().take(most);
        entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
    }

    fn link(&self, path: &str) -> Option<String> {
        Some(on_disk(path).read_link().ok()?.to_string_lossy().into_owned())
    }

    #[cfg(target_os = "linux")]
    fn has_no_links(&self, path: &str) -> bool {
        use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        let opened = openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS);
        matches!(opened, Ok(_) | Err(rustix::io::Errno::NOENT))
    }

    fn checkout(&self, folder: &str) -> Option<briefgate_shell::Checkout> {
        let checkout = Checkout::around(on_disk(folder))?;
        Some(briefgate_shell::Checkout { top: spelt(&checkout.top), branch: checkout.branch() })
    }

    fn twins(&self, folder: &str) -> Vec<String> {
        let folder = on_disk(folder);
        let Some(checkout) = Checkout::around(folder) else { return Vec::new() };
        let inside = folder.strip_prefix(&checkout.top).unwrap_or(folder);
        checkout.all_tops().into_iter().map(|top: PathBuf| spelt(&top.join(inside))).collect()
    }

    fn text(&self, path: &str) -> Option<String> {
        os::small_text(on_disk(path), LARGEST_TEXT)
    }
}

/// A path as the crates spell it.
pub(crate) fn spelt(path: &Path) -> String {
    path::join("/", &path.to_string_lossy())
}
