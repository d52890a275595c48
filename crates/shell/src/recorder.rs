//! Collecting a call's commands, and placing each written path on the disk.

use std::sync::Arc;

use foldhash::HashMap;

use crate::effects::{Access, Command, Extent, File, UNKNOWN};
use crate::limits::{Budget, Limit};
use crate::path;
use crate::success::Proofs;
use crate::system::{Checkout, Entry, System};

/// As many as Linux follows in one path.
const MOST_LINKS: usize = 40;

/// Paths that stand for a stream, and are no file.
const STREAMS: &[&str] = &["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/tty"];

/// Stands between the folder that a search starts in and a name that it may find at any depth. It
/// changes nothing in a path, and so can pass through words and pipes.
pub const AT_ANY_DEPTH: &str = "/./";

/// A path as a call spells it, and what the call does to it.
#[derive(Debug, Clone)]
pub(crate) struct Mention {
    pub(crate) written: String,
    pub(crate) access: Access,
    /// How far the access reaches if the path turns out to be a folder.
    pub(crate) extent: Extent,
    pub(crate) is_guessed: bool,
    pub(crate) added: Option<Arc<str>>,
}

impl Mention {
    pub(crate) fn new(written: &str, access: Access) -> Self {
        let (written, extent) = (written.to_owned(), Extent::Itself);
        Self { written, access, extent, is_guessed: false, added: None }
    }

    pub(crate) fn guessed(self) -> Self {
        Self { is_guessed: true, ..self }
    }

    pub(crate) fn reaching(self, extent: Extent) -> Self {
        Self { extent, ..self }
    }

    pub(crate) fn adding(self, lines: impl Into<Arc<str>>) -> Self {
        Self { added: Some(lines.into()).filter(|lines| !lines.is_empty()), ..self }
    }
}

pub(crate) struct Recorder<'a> {
    pub(crate) system: &'a dyn System,
    pub(crate) commands: Vec<Command>,
    pub(crate) proofs: Proofs,
    /// The system's answers so far. The budget bounds them, since each question costs a step.
    links: HashMap<String, Option<String>>,
    entries: HashMap<String, Option<Entry>>,
    checkouts: HashMap<Arc<str>, Option<Checkout>>,
}

impl<'a> Recorder<'a> {
    pub(crate) fn new(system: &'a dyn System) -> Self {
        let (proofs, links, entries, checkouts) = Default::default();
        Self { system, commands: Vec::new(), proofs, links, entries, checkouts }
    }

    pub(crate) fn checkout(&mut self, folder: &Arc<str>) -> Option<&Checkout> {
        let ask = || (!folder.contains(UNKNOWN)).then(|| self.system.checkout(folder)).flatten();
        self.checkouts.entry(Arc::clone(folder)).or_insert_with(ask).as_ref()
    }

    /// The files that are meant by these mentions in `folder`.
    pub(crate) fn locate(
        &mut self,
        folder: &str,
        mentions: impl IntoIterator<Item = Mention>,
        budget: &Budget,
    ) -> Result<Vec<File>, Limit> {
        let mut files = Vec::new();
        for Mention { written, access, extent, is_guessed, added } in mentions {
            let added_bytes = added.as_ref().map_or(0, |lines| lines.len());
            budget.spend_on_text(folder.len() / 4 + written.len() + added_bytes)?;
            let path = path::join(folder, &written);
            let is_stream = STREAMS.contains(&&*path) || path.starts_with("/dev/fd/");
            let is_no_path = written.is_empty() || written == UNKNOWN || path.contains('\n');
            if is_stream || is_no_path || path.len() > path::LONGEST {
                continue;
            }
            let target = self.follow_links(folder, &written, budget)?.filter(|to| *to != path);
            // What is not there yet is taken for a file if its name has an ending.
            let has_ending = path::file_name(&path).rfind('.').is_some_and(|dot| dot > 0)
                && !written.ends_with(['/', '.'])
                && !path.contains(UNKNOWN);
            let mut is_file = || self.entry(&path).map_or(has_ending, |e| e == Entry::File);
            let extent =
                if extent == Extent::Itself || is_file() { Extent::Itself } else { extent };
            // A folder has no content of its own, so `cat *` sees nothing of one.
            let sees_nothing = (access, extent) == (Access::Read, Extent::Itself)
                && self.entry(&path) == Some(Entry::Folder);
            let access = if sees_nothing { Access::Name } else { access };
            let is_at_any_depth = written.contains(AT_ANY_DEPTH);
            files.push(File { path, target, access, extent, is_at_any_depth, is_guessed, added });
        }
        Ok(files)
    }

    /// Walks a path as the kernel would, so that `link/..` is the folder above the link's target.
    /// The path need not exist. Gives `None` if there is no link on the way.
    fn follow_links(
        &mut self,
        folder: &str,
        written: &str,
        budget: &Budget,
    ) -> Result<Option<String>, Limit> {
        let mut ahead = format!("{}/{written}", path::start(folder, written));
        // After a folder that is not there yet, `..` could still lead to a link.
        if !ahead.contains("..") && self.system.has_no_links(&ahead) {
            return Ok(None);
        }
        let mut reached = String::new();
        'path: for links_followed in 0..MOST_LINKS {
            let mut parts = path::parts(&ahead);
            while let Some(part) = parts.next() {
                path::step(&mut reached, part);
                if let Some(target) = self.link(&reached, budget)? {
                    path::step(&mut reached, "..");
                    reached = path::start(&reached, &target);
                    ahead = parts.fold(target, |ahead, part| ahead + "/" + part);
                    continue 'path;
                }
            }
            return Ok((links_followed > 0).then(|| path::join("/", &reached)));
        }
        Ok(None)
    }

    fn entry(&mut self, path: &str) -> Option<Entry> {
        *self.entries.entry(path.to_owned()).or_insert_with(|| self.system.entry(path))
    }

    fn link(&mut self, path: &str, budget: &Budget) -> Result<Option<String>, Limit> {
        if path.len() > path::LONGEST || path.contains(UNKNOWN) {
            return Ok(None);
        }
        // Looking a path up takes time in its length, which only matters for very long ones.
        budget.spend(path.len() / 256)?;
        if let Some(answer) = self.links.get(path) {
            return Ok(answer.clone());
        }
        budget.spend(1)?;
        Ok(self.links.entry(path.to_owned()).or_insert(self.system.link(path)).clone())
    }
}
