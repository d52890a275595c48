//! What files such as `AGENTS.md` bring along: the documents that they import, and an
//! `AGENTS.override.md` that takes the place of one.

use std::path::{Path, PathBuf};

use briefgate_gate::{Rule, RuleFile, decode, imports, is_instruction_file};
use foldhash::HashSet;

use super::found::FoundFile;
use super::kinds::{source, without_extension};
use super::read;

/// As in Claude Code and Gemini CLI.
const DEEPEST_IMPORT: usize = 5;
const REPLACED: &str = "AGENTS.md";
const REPLACEMENT: &str = "AGENTS.override.md";

pub(super) struct Instructions<'a> {
    root: &'a Path,
    file_bytes: usize,
    /// The further paths that the rules depend on, whether or not there is a file.
    pub(super) consulted: Vec<PathBuf>,
}

/// The documents that a text in this folder imports from inside the project, whether or not they
/// exist. A cloned repository must not be able to turn a private file into a rule.
pub(crate) fn imported_by(text: &str, folder: &Path, root: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for written in imports(text) {
        let path = folder.join(written);
        let Some((real, real_root)) = path.canonicalize().ok().zip(root.canonicalize().ok()) else {
            paths.push(path);
            continue;
        };
        let inside =
            real.strip_prefix(real_root).ok().filter(|_| real.extension() == path.extension());
        paths.extend(inside.map(|inside| root.join(inside)));
    }
    paths
}

impl<'a> Instructions<'a> {
    pub(super) fn new(root: &'a Path, file_bytes: usize) -> Self {
        Self { root, file_bytes, consulted: Vec::new() }
    }

    /// An imported document is a rule of its own, which applies where its importer does.
    pub(super) fn complete(&mut self, files: &mut Vec<FoundFile>) {
        let listed = HashSet::from_iter(files.iter().map(|found| found.path.clone()));
        files.retain_mut(|found| self.replace(found, &listed));
        let mut importers = Vec::from_iter(
            files.iter().filter(|found| is_instruction_file(&found.location())).cloned(),
        );
        let mut seen = HashSet::default();
        for _ in 0..DEEPEST_IMPORT {
            let imported = importers.iter().flat_map(|importer| self.imports_of(importer));
            let is_new = |found: &FoundFile| {
                !listed.contains(&found.path)
                    && seen.insert((found.path.clone(), found.folder.clone()))
            };
            importers = imported.filter(is_new).collect();
            files.extend(importers.iter().cloned());
        }
    }

    fn imports_of(&mut self, importer: &FoundFile) -> Vec<FoundFile> {
        let text =
            decode(&read::beginning(&importer.path, self.file_bytes).0).unwrap_or_default().text;
        let folder = importer.path.parent().filter(|folder| folder.starts_with(self.root));
        let paths = folder.map(|folder| imported_by(&text, folder, self.root)).unwrap_or_default();
        self.consulted.extend(paths.iter().cloned());
        let found = |path: PathBuf| {
            let source = source(&path, self.root);
            FoundFile {
                name: without_extension(source.as_ref()),
                source,
                path,
                folder: importer.folder.clone(),
                importer: Some(importer.importer.as_ref().unwrap_or(&importer.path).clone()),
                ..FoundFile::default()
            }
        };
        paths.into_iter().filter(|path| path.is_file()).map(found).collect()
    }

    /// Puts the override in an `AGENTS.md`'s place. Returns false if that is a rule already.
    fn replace(&mut self, found: &mut FoundFile, listed: &HashSet<PathBuf>) -> bool {
        if !found.path.ends_with(REPLACED) {
            return true;
        }
        let path = found.path.with_file_name(REPLACEMENT);
        self.consulted.push(path.clone());
        let is_stop = || {
            let bytes = read::beginning(&found.path, self.file_bytes).0;
            Rule::is_meant_to_stop(RuleFile::at(REPLACED, &bytes))
        };
        if !path.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() > 0) || is_stop()
        {
            return true;
        }
        (found.source, found.path) = (source(&path, self.root), path);
        !listed.contains(&found.path)
    }
}
