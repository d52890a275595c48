//! What a project's `.gitignore` files leave out, such as `build/`.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use ignore::gitignore::Gitignore;

const LARGEST_FILE: u64 = 4 << 20;

pub(super) struct Ignored<'a> {
    root: &'a Path,
    /// The file of each folder that has been asked about. Each is read when it is first needed.
    by_folder: HashMap<PathBuf, Gitignore>,
}

impl<'a> Ignored<'a> {
    pub(super) fn new(root: &'a Path) -> Self {
        Self { root, by_folder: HashMap::default() }
    }

    /// This does not ask whether a folder above the path is ignored.
    pub(super) fn has(&mut self, path: &Path, is_folder: bool) -> bool {
        let mut above = path.ancestors().skip(1).take_while(|it| it.starts_with(self.root));
        let verdict = above.find_map(|folder| {
            let read = || read(&folder.join(".gitignore"));
            let verdict =
                self.by_folder.entry(folder.into()).or_insert_with(read).matched(path, is_folder);
            (!verdict.is_none()).then(|| verdict.is_ignore())
        });
        verdict.unwrap_or(false)
    }
}

/// The library would read a link to a device or a pipe for ever.
fn read(path: &Path) -> Gitignore {
    match path.metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_FILE) {
        true => Gitignore::new(path).0,
        false => Gitignore::empty(),
    }
}
