//! Working out what a call does from its arguments: which are shell lines, which are paths, and
//! what the tool does to those.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::OnceLock;

use briefgate_shell::{
    AT_ANY_DEPTH, Access, Analysis, Effects, Entry, Extent, System, is_patch, path,
};
use foldhash::HashMap;
use percent_encoding::percent_decode_str;

use super::arguments::{Arguments, KeyId, Value};
use super::meaning::{Meaning, as_path, is_file_uri};
use super::root::Root;
use crate::native::ToolKind;
use crate::words::words;

/// Of the arguments that name a folder to work in, this many are followed.
const MOST_FOLDERS: usize = 2;
/// A server's tool takes its paths away if its name has one of these words.
const REMOVING: &[&str] = &["delete", "remove", "rm", "rmdir", "unlink", "trash", "move", "rename"];
/// With one of these it is about files, so a plain word that it is given may be a folder.
const ABOUT_FILES: &[&str] =
    &["file", "files", "dir", "directory", "folder", "path", "rm", "rmdir", "move", "copy"];
/// With one of these it changes text, so its `body` is new text and its prose may be a patch.
const EDITING: &[&str] = &["edit", "write", "replace", "insert", "append", "apply", "patch"];

#[derive(Debug)]
pub(crate) struct Actions {
    pub(crate) effects: Effects,
    /// For each value of the arguments, what it was taken for and the commands that it gave.
    pub(crate) origins: Vec<(Form, Range<usize>)>,
    /// The project's root in every spelling and working tree, the innermost first.
    roots: OnceLock<Vec<String>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    ShellLine,
    Patch,
    Other,
}

#[derive(Clone, Copy)]
pub(super) struct Input<'c> {
    pub(super) tool: &'c str,
    pub(super) kind: Option<ToolKind>,
    pub(super) is_native: bool,
    pub(super) is_read_only: bool,
    pub(super) arguments: &'c Arguments<'c>,
    pub(super) folder: Option<&'c str>,
    pub(super) system: &'c dyn System,
}

struct Reader<'c> {
    input: Input<'c>,
    /// That of each value.
    meanings: Vec<Meaning>,
    has_a_path: bool,
    /// Whether it has a command or a path, beside which a working folder only says where that is.
    has_a_subject: bool,
    /// The old and the new text for the file in each element of a list, and for one in no list.
    texts: HashMap<Option<KeyId>, (Option<String>, String)>,
    /// The words of a command that is given as a list, quoted and joined.
    words_as_line: Option<String>,
    /// Those from which a relative path may be meant.
    folders: Vec<String>,
    analysis: Analysis<'c>,
}

impl Actions {
    pub(super) fn of(input: Input<'_>, root: &Root) -> Self {
        let mut reader = Reader::new(input, root);
        let mut origins = Vec::with_capacity(reader.meanings.len());
        for (index, value) in input.arguments.values().iter().enumerate() {
            let first = reader.analysis.command_count();
            let form = reader.read(value, reader.meanings[index]);
            origins.push((form, first..reader.analysis.command_count()));
        }
        // A search with no path is of its own folder. Any call needs a command to have a branch.
        let searches_here = input.kind == Some(ToolKind::Read) && !reader.has_a_path;
        if searches_here {
            reader.analysis.file(&reader.folders[0], ".", &[Access::Read], Extent::Part);
        } else if reader.analysis.command_count() == 0 {
            reader.analysis.no_file(&reader.folders[0]);
        }
        Self { effects: reader.analysis.finish(), origins, roots: OnceLock::new() }
    }

    /// The root of the working tree that a path lies in, with links resolved. A path outside all of
    /// them counts for the project's own.
    pub(crate) fn worktree_of<'r>(
        &'r self,
        at: &str,
        root: &'r Root,
        system: &dyn System,
    ) -> &'r str {
        let around = self.roots(root, system).iter().find(|it| path::below(at, it).is_some());
        let linked = around.filter(|it| !root.spellings.contains(it));
        linked.or(root.spellings.last()).map_or("/", String::as_str)
    }

    pub(crate) fn roots(&self, root: &Root, system: &dyn System) -> &[String] {
        self.roots.get_or_init(|| {
            let real = root.spellings.last().map_or("/", String::as_str);
            let mut roots = [root.spellings.clone(), system.twins(real)].concat();
            roots.sort_by_key(|root| Reverse(root.len()));
            roots
        })
    }
}

impl Input<'_> {
    fn is_named(&self, with_one_of: &[&str]) -> bool {
        words(self.tool).any(|word| with_one_of.contains(&&*word))
    }
}

impl<'c> Reader<'c> {
    fn new(input: Input<'c>, root: &Root) -> Self {
        let (arguments, mut known) = (input.arguments, HashMap::default());
        let mut meaning_of = |value: &Value<'_>| {
            let name = arguments.keys_of(value).next().unwrap_or_default();
            *known.entry(name).or_insert_with(|| match name {
                "body" if input.is_named(EDITING) => Meaning::NewText,
                _ => Meaning::of(name),
            })
        };
        let meanings = Vec::from_iter(arguments.values().iter().map(&mut meaning_of));
        let with = |wanted: &'static [Meaning]| {
            let all = arguments.values().iter().zip(meanings.iter().copied());
            all.filter(move |(_, meaning)| wanted.contains(meaning))
        };

        let mut texts: HashMap<_, (Option<String>, String)> = HashMap::default();
        let has_a_path = meanings.iter().any(|meaning| meaning.is_path());
        for (value, meaning) in with(&[Meaning::NewText, Meaning::OldText]).filter(|_| has_a_path) {
            let element = arguments.element_of(value);
            for group in [None].into_iter().chain(element.map(Some)) {
                let (old, new) = texts.entry(group).or_default();
                let text =
                    if meaning == Meaning::OldText { old.get_or_insert_default() } else { new };
                text.extend([&*value.text, "\n"]);
            }
        }

        // A built-in tool runs where its client says. Of a server we cannot be sure.
        let in_root = (!input.is_native || input.folder.is_none()).then_some(root.path());
        let mut folders =
            Vec::from_iter(in_root.into_iter().chain(input.folder).map(|at| path::join("/", at)));
        folders.dedup();
        let is_shell = matches!(input.kind, Some(ToolKind::Shell | ToolKind::PowerShell));
        for (value, _) in with(&[Meaning::WorkingFolder]).take(MOST_FOLDERS) {
            let written = as_path(value.text.trim(), input.system).unwrap_or_default();
            let entered = Vec::from_iter(folders.iter().map(|at| path::join(at, &written)));
            folders.retain(|_| !is_shell);
            folders.extend(entered);
        }

        let words = with(&[Meaning::Command, Meaning::CommandArguments]);
        let words_as_line = as_line(&Vec::from_iter(words), arguments);
        let analysis = Analysis::new(input.system);
        let has_a_subject = with(&[Meaning::Command, Meaning::Path]).next().is_some();
        Self { input, meanings, has_a_path, has_a_subject, texts, words_as_line, folders, analysis }
    }

    fn read(&mut self, value: &Value<'_>, meaning: Meaning) -> Form {
        let (text, kind) = (value.text.trim(), self.input.kind);
        let may_be_patch = match meaning {
            // A built-in tool may find its patch anywhere in the text, as inside a code fence.
            Meaning::NewText if kind == Some(ToolKind::Edit) => !self.has_a_path,
            Meaning::NewText | Meaning::Prose => {
                !self.has_a_path && is_patch(text) && self.input.is_named(EDITING)
            }
            Meaning::Command => text.starts_with("*** Begin Patch") || kind == Some(ToolKind::Edit),
            Meaning::Unknown => text.contains('\n'),
            _ => false,
        };
        if may_be_patch {
            self.folders.iter().for_each(|folder| self.analysis.patch(folder, text));
        }
        match meaning {
            Meaning::Command if may_be_patch => return Form::Patch,
            Meaning::Command if value.is_string => {
                // The first word of a list stands for the whole line.
                let line = self.words_as_line.as_mut().map_or(text.into(), std::mem::take);
                for folder in self.folders.iter().filter(|_| !line.is_empty()) {
                    match kind {
                        Some(ToolKind::PowerShell) => self.analysis.foreign_line(folder, &line),
                        _ => self.analysis.shell_line(folder, &line),
                    }
                }
                return Form::ShellLine;
            }
            Meaning::Glob if kind == Some(ToolKind::Read) => {
                self.folders.iter().for_each(|folder| self.analysis.files_matching(folder, text));
            }
            Meaning::NewText | Meaning::OldText => {}
            Meaning::Prose if kind != Some(ToolKind::List) => {}
            _ if value.is_string => self.read_path(value, meaning),
            _ => {}
        }
        if may_be_patch { Form::Patch } else { Form::Other }
    }

    fn read_path(&mut self, value: &Value<'_>, meaning: Meaning) {
        let Some(written) = as_path(value.text.trim(), self.input.system) else { return };
        let meaning = match meaning {
            Meaning::Unknown if is_file_uri(value.text.trim()) && self.input.is_native => {
                Meaning::Path
            }
            meaning => meaning,
        };
        let (accesses, extent) = self.access_to(&written, meaning);
        let is_written = meaning == Meaning::Path && accesses.contains(&Access::Write);
        let group = self.input.arguments.element_of(value);
        let texts = is_written.then(|| self.texts.remove(&group)).flatten();
        let is_shell = matches!(self.input.kind, Some(ToolKind::Shell | ToolKind::PowerShell));
        let replaces =
            texts.as_ref().is_some_and(|(old, _)| old.as_ref().is_some_and(|it| it != "\n"));
        let others = self.corrections_of(&written, replaces);
        let spellings = others.iter().map(String::as_str).chain([&*written]).rev();
        for (written, folder) in
            spellings.flat_map(|it| self.folders.iter().map(move |at| (it, at)))
        {
            match &texts {
                Some((old, new)) => {
                    self.analysis.edit(folder, written, accesses, (old.as_deref(), new));
                }
                None if is_shell && meaning == Meaning::WorkingFolder => {
                    self.analysis.file(folder, ".", accesses, extent);
                }
                None => self.analysis.file(folder, written, accesses, extent),
            }
        }
    }

    /// What a built-in file tool may open in place of a path that is not there. Gemini CLI's take
    /// away an `@` and percent signs, and look in every folder for a file in which to replace text.
    fn corrections_of(&self, written: &str, replaces: bool) -> Vec<String> {
        let plain = written.replace('\0', "");
        let plain = plain.strip_prefix('@').map_or(&*plain, |it| it.trim_start_matches('/'));
        let plain = percent_decode_str(plain).decode_utf8_lossy();
        let anywhere =
            (replaces && !plain.starts_with('/')).then(|| format!(".{AT_ANY_DEPTH}{plain}"));
        let mut others = Vec::from_iter((plain != written).then(|| plain.into_owned()));
        others.extend(anywhere);
        others.retain(|_| {
            matches!(self.input.kind, Some(ToolKind::Read | ToolKind::Edit))
                && self.input.system.entry(&path::join(&self.folders[0], written)).is_none()
        });
        others
    }

    fn access_to(&self, written: &str, meaning: Meaning) -> (&'static [Access], Extent) {
        let Input { kind, is_native, is_read_only, system, .. } = self.input;
        // A value such as `open` or `utf8` is a path only if something says so.
        let is_about_files = || self.input.is_named(ABOUT_FILES);
        let is_on_disk = || {
            let entry = system.entry(&path::join(&self.folders[0], written));
            entry.is_some_and(|entry| {
                entry == Entry::File || written.contains('/') || is_about_files()
            })
        };
        let looks_like_one = written.contains(['/', '\\', '.']) && !written.contains(' ');
        let is_path = meaning.is_path() || !is_native && (looks_like_one || is_on_disk());
        let is_working_folder = meaning == Meaning::WorkingFolder;
        let removes = || self.input.is_named(REMOVING) && (!is_working_folder || is_about_files());
        match kind {
            _ if !is_path => (&[Access::Name], Extent::Itself),
            Some(ToolKind::Shell | ToolKind::PowerShell | ToolKind::List) => {
                (&[Access::Name], Extent::Itself)
            }
            Some(ToolKind::Read) => (&[Access::Read], Extent::Part),
            Some(ToolKind::Edit) if removes() => (&[Access::Delete], Extent::Whole),
            Some(ToolKind::Edit) => (&[Access::Write], Extent::Itself),
            None if is_working_folder && self.has_a_subject => (&[Access::Name], Extent::Itself),
            None if is_read_only => (&[Access::Read], Extent::Part),
            None if meaning != Meaning::Destination && removes() => {
                (&[Access::Read, Access::Delete], Extent::Whole)
            }
            None => (&[Access::Read, Access::Write], Extent::Part),
        }
    }
}

/// The line for `{"command": ["rm", "-r", "a"]}`, or for `{"command": "rm", "args": ["-r", "a"]}`.
fn as_line(values: &[(&Value<'_>, Meaning)], arguments: &Arguments<'_>) -> Option<String> {
    let mut values = values.to_vec();
    values.sort_by_key(|&(_, meaning)| meaning != Meaning::Command);
    let [(program, Meaning::Command), others @ ..] = &values[..] else { return None };
    let is_listed = |value| arguments.element_of(value).is_some();
    // A list is of whole lines if its name says so, or if its first element has blanks.
    let is_plural = arguments.keys_of(program).next().is_some_and(|name| name == "commands");
    let is_list_of_words = is_listed(program) && !is_plural && !program.text.contains(' ');
    let is_a_word = |&(value, meaning): &(_, Meaning)| {
        is_listed(value) && (is_list_of_words || meaning == Meaning::CommandArguments)
    };
    if others.is_empty() || !others.iter().all(is_a_word) {
        return None;
    }
    let word = |&(value, _): &(&Value<'_>, _)| match arguments.element_of(value) {
        Some(_) => format!(" '{}'", value.text.replace('\'', r"'\''")),
        None => format!(" {}", value.text),
    };
    Some(values.iter().map(word).collect())
}
