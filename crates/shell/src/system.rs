//! All that this crate may ask about the machine. Paths are absolute, with forward slashes.

/// Stands for a home folder that is not known. That is still not the project, so it gets a folder
/// of its own.
pub const UNKNOWN_HOME: &str = "/~";

pub trait System: Sync {
    /// The user's home folder.
    fn home(&self) -> Option<&str>;

    /// What is at a path, after following links.
    fn entry(&self, path: &str) -> Option<Entry>;

    /// The names in a folder, in any order, and no more than `most` of them.
    fn names_in(&self, folder: &str, most: usize) -> Vec<String>;

    /// What a symbolic link holds, which may be relative. `None` if the path is not a link.
    fn link(&self, path: &str) -> Option<String>;

    /// Whether there is surely no link on the way to a path, if that is quicker to learn than by
    /// asking about each of its folders.
    fn has_no_links(&self, _path: &str) -> bool {
        false
    }

    /// The git working tree that a folder lies in.
    fn checkout(&self, folder: &str) -> Option<Checkout>;

    /// Where a folder is in each of the other working trees of its repository.
    fn twins(&self, folder: &str) -> Vec<String>;

    /// What a file holds, unless it is very large.
    fn text(&self, path: &str) -> Option<String>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Entry {
    File,
    Folder,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checkout {
    /// The working tree's top folder.
    pub top: String,
    /// `None` while the head is detached.
    pub branch: Option<String>,
}

/// A machine of which nothing is known, so that a call is judged by its text alone.
#[derive(Debug, Clone, Copy)]
pub struct NoSystem;

impl System for NoSystem {
    fn home(&self) -> Option<&str> {
        None
    }

    fn entry(&self, _: &str) -> Option<Entry> {
        None
    }

    fn names_in(&self, _: &str, _: usize) -> Vec<String> {
        Vec::new()
    }

    fn link(&self, _: &str) -> Option<String> {
        None
    }

    fn checkout(&self, _: &str) -> Option<Checkout> {
        None
    }

    fn twins(&self, _: &str) -> Vec<String> {
        Vec::new()
    }

    fn text(&self, _: &str) -> Option<String> {
        None
    }
}
