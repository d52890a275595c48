//! The machine as it was, as far as a transcript tells. Today's files say nothing of that, so a call
//! is judged by its text, its folder and its branch.

use std::cmp::Reverse;
use std::path::Path;

use briefgate_shell::{Analysis, Entry, System, path};

use crate::checkout::Checkout;
use crate::enforce::spelt;

/// The folders in which users have their home folders.
const HOMES: &[&str] = &["/home", "/Users"];

/// The project's root in each of its working trees, the innermost first.
pub(super) struct Worktrees {
    roots: Vec<String>,
    /// The root in the present one, as it was given and with links resolved.
    own: [String; 2],
}

/// Where one conversation took place.
pub(super) struct Place {
    /// What was the project's root to it.
    pub(super) root: String,
    /// The other folders from which globs start.
    twins: Vec<String>,
    home: Option<String>,
}

/// A place at the moment of one call.
pub(super) struct Past<'a> {
    pub(super) place: &'a Place,
    pub(super) folder: &'a str,
    /// Empty if it is not known.
    pub(super) branch: &'a str,
}

impl Worktrees {
    pub(super) fn of(root: &Path) -> Self {
        let real = root.canonicalize().unwrap_or_else(|_| root.to_owned());
        let own = [spelt(root), spelt(&real)];
        let mut roots = own.to_vec();
        if let Some(checkout) = Checkout::around(&real) {
            let inside = real.strip_prefix(&checkout.top).unwrap_or(&real);
            roots.extend(checkout.all_tops().iter().map(|top| spelt(&top.join(inside))));
        }
        roots.sort_by_key(|root| Reverse(root.len()));
        roots.dedup();
        Self { roots, own }
    }

    pub(super) fn has(&self, folder: &str) -> bool {
        !folder.is_empty() && self.around(&path::join("/", folder)).is_some()
    }

    /// The place of a conversation that began in a folder. If that is in another checkout, such as a
    /// teammate's, its root is the folder there that has the project's name, or else that very one.
    pub(super) fn place(&self, folder: &str) -> Place {
        let [given, real] = &self.own;
        let folder = if folder.is_empty() { real.clone() } else { path::join("/", folder) };
        let mut twins = self.roots.clone();
        let root = match self.around(&folder) {
            Some(root) => if root == given { real } else { root }.clone(),
            None => {
                let name = Path::new(real).file_name();
                let namesake = Path::new(&folder).ancestors().find(|it| it.file_name() == name);
                let root = namesake.map_or(folder.clone(), spelt);
                twins.push(root.clone());
                root
            }
        };
        let ours = std::env::home_dir().map(|home| spelt(&home));
        let theirs = HOMES.iter().filter(|_| !self.has(&folder)).find_map(|homes| {
            Some(path::join(homes, path::below(&folder, homes)?.split('/').next()?))
        });
        Place { root, twins, home: theirs.or(ours) }
    }

    fn around(&self, folder: &str) -> Option<&String> {
        self.roots.iter().find(|root| path::below(folder, root).is_some())
    }
}

impl Past<'_> {
    /// The branch to which a shell line has switched the project, given that the line succeeded.
    pub(super) fn branch_after(&self, line: &str) -> Option<String> {
        if !line.contains("git") {
            return None;
        }
        // The analysis knows each command's branch, so it is asked about one that would come next.
        let mut analysis = Analysis::new(self);
        analysis.shell_line(self.folder, &format!("{{ {line}\n}} && git status"));
        let next = analysis.finish().commands.pop()?;
        path::below(&next.folder, &self.place.root)?;
        Some(next.branch(self)?.to_string()).filter(|branch| branch != self.branch)
    }
}

impl System for Past<'_> {
    fn home(&self) -> Option<&str> {
        self.place.home.as_deref()
    }

    fn entry(&self, path: &str) -> Option<Entry> {
        path::below(self.folder, path).map(|_| Entry::Folder)
    }

    fn names_in(&self, _: &str, _: usize) -> Vec<String> {
        Vec::new()
    }

    fn link(&self, _: &str) -> Option<String> {
        None
    }

    fn checkout(&self, folder: &str) -> Option<briefgate_shell::Checkout> {
        let tops = [&*self.place.root, self.folder];
        let top = tops.into_iter().find(|top| path::below(folder, top).is_some())?;
        let branch = Some(self.branch.to_owned()).filter(|branch| !branch.is_empty());
        Some(briefgate_shell::Checkout { top: top.to_owned(), branch })
    }

    fn twins(&self, _: &str) -> Vec<String> {
        self.place.twins.clone()
    }

    fn text(&self, _: &str) -> Option<String> {
        None
    }
}
