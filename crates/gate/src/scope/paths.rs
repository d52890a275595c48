//! Finding the paths in a call, and spelling each in one way.
//!
//! A path is a whole one-line value, a word of a shell command, or a patch header. It is never text
//! inside content. The disk is not consulted, so symbolic links are not followed.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use super::pattern::Glob;
use super::shell;
use crate::call::Call;
use crate::words::words;

/// Once tidied: `..` can make a path of any length lead somewhere.
const LONGEST_PATH: usize = 4096;
/// How many folders a call is followed into.
const MOST_FOLDERS: usize = 16;
/// For all the paths of a call. Each word counts once for each folder, so a short command can spell
/// gigabytes.
const MOST_BYTES: usize = 64 << 20;

/// The names of an argument that says where a command runs.
const FOLDER_NAMES: &[&str] = &["cwd", "workdir", "working_directory", "dir_path", "directory"];

/// The last word of the name of an argument that holds a shell command.
const COMMAND_NAMES: &[&str] = &["command", "commands", "cmd", "script", "shell"];

/// The last word of the name of an argument that holds what is written, rather than where.
const CONTENT_NAMES: &[&str] = &[
    "content",
    "contents",
    "text",
    "body",
    "message",
    "description",
    "title",
    "comment",
    "string",
    "str",
    "prompt",
    "query",
    "sql",
    "code",
    "summary",
    "note",
];

const PATCH_HEADERS: &[&str] = &[
    "*** Add File: ",
    "*** Update File: ",
    "*** Delete File: ",
    "*** Move to: ",
    "--- a/",
    "+++ b/",
    "--- ",
    "+++ ",
    "rename from ",
    "rename to ",
];

/// The project's root, in each spelling that a call may use for it (with links resolved and not).
#[derive(Debug, Default, Clone, Hash, Serialize, Deserialize)]
pub struct Root {
    spellings: Vec<String>,
}

#[derive(Debug)]
pub(super) struct Path {
    /// Starts with `/`. Both forms end with `/`, so that `docs/**` matches the folder `docs` too.
    absolute: String,
    /// Where the part inside the root begins in `absolute`; `None` for a path outside it.
    inside: Option<usize>,
}

impl Root {
    pub fn new<'a>(spellings: impl IntoIterator<Item = &'a str>) -> Self {
        Self { spellings: spellings.into_iter().map(|path| tidy("", path)).collect() }
    }

    fn place(&self, absolute: String) -> Path {
        let root = self.spellings.iter().find(|root| absolute.starts_with(root.as_str()));
        Path { inside: root.map(String::len), absolute }
    }
}

/// The path that `written` names when it is read in the folder `base`.
fn locate(base: &str, written: &str) -> Option<String> {
    let is_file_uri = written.get(..6).is_some_and(|start| start.eq_ignore_ascii_case("file:/"));
    let written = match written.contains(':').then(|| written.split_once("://")).flatten() {
        _ if written.is_empty() => return None,
        _ if is_file_uri => {
            let path = written[5..].split(['?', '#']).next().unwrap_or_default();
            let after_host = path.strip_prefix("//").map(|rest| match rest.split_once('/') {
                Some((host, _)) if host.eq_ignore_ascii_case("localhost") => &rest[host.len()..],
                _ => rest,
            });
            percent_decode_str(after_host.unwrap_or(path)).decode_utf8_lossy()
        }
        Some((scheme, _)) if !scheme.contains(['/', '\\']) && !written.contains("..") => {
            return None;
        }
        _ => Cow::Borrowed(written),
    };
    let after = |names: [&str; 2]| names.into_iter().find_map(|name| written.strip_prefix(name));
    let absolute = match (written.as_bytes(), after(["$HOME/", "${HOME}/"])) {
        (_, Some(rest)) => tidy("/~/", rest),
        ([b'/' | b'\\', ..] | [b'~', b'/', ..] | [_, b':', b'/' | b'\\', ..], _) => {
            tidy("", &written)
        }
        _ => tidy(base, after(["$PWD/", "${PWD}/"]).unwrap_or(&written)),
    };
    (absolute.len() <= LONGEST_PATH && !absolute.contains('\n')).then_some(absolute)
}

impl Path {
    pub(super) fn matches(&self, glob: &Glob) -> bool {
        let matches = |path: &str| {
            glob.matches(path.strip_suffix('/').unwrap_or(path))
                || (glob.as_str().ends_with("/**") && glob.matches(path))
        };
        match (glob.as_str().starts_with('/'), self.inside) {
            (true, inside) => {
                matches(&self.absolute)
                    || inside.is_some_and(|at| matches(&self.absolute[at - 1..]))
            }
            (false, Some(at)) => matches(&self.absolute[at..]),
            (false, None) => glob.as_str().starts_with("**/") && matches(&self.absolute[1..]),
        }
    }
}

/// `base` and `path` joined, with forward slashes at both ends and no `.` or `..`.
fn tidy(base: &str, path: &str) -> String {
    let mut tidy = String::with_capacity(base.len() + path.len() + 2);
    tidy.push_str(if base.is_empty() { "/" } else { base });
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => tidy.truncate(tidy.trim_end_matches('/').rfind('/').map_or(1, |at| at + 1)),
            drive if tidy == "/" && matches!(drive.as_bytes(), [_, b':']) => {
                tidy.extend([&drive.to_ascii_uppercase(), "/"]);
            }
            name => {
                tidy.push_str(name);
                tidy.push('/');
            }
        }
    }
    tidy
}

/// The paths of one call, and the folders that a relative one may be meant from.
struct Finder {
    folders: Vec<String>,
    paths: Vec<String>,
    bytes: usize,
}

/// `None` if there are too many to look at.
pub(super) fn in_call(call: &Call<'_>, root: &Root) -> Option<Vec<Path>> {
    let arguments = &call.arguments;
    // A built-in tool runs where its client says. Of a server we cannot be sure.
    let in_root =
        root.spellings.first().filter(|_| !call.is_native() || arguments.folder.is_none());
    let folders = in_root.cloned().into_iter().chain(arguments.folder.map(|own| tidy("", own)));
    let mut finder = Finder { folders: folders.collect(), paths: Vec::new(), bytes: 0 };
    finder.folders.dedup();
    finder.folders.resize(finder.folders.len().max(1), String::new());

    let key = |value| arguments.keys_of(value).next();
    for value in arguments.strings().filter(|v| key(v).is_some_and(|k| FOLDER_NAMES.contains(&k))) {
        finder.enter(&value.text);
    }
    for value in arguments.strings() {
        finder.search(key(value).and_then(|key| words(key).last()).as_deref(), value.text.trim());
    }
    if finder.bytes > MOST_BYTES {
        return None;
    }
    finder.paths.sort_unstable();
    finder.paths.dedup();
    Some(finder.paths.into_iter().map(|path| root.place(path)).collect())
}

impl Finder {
    /// `name` is the last word of the argument's name.
    fn search(&mut self, name: Option<&str>, text: &str) {
        let is_named = |names: &[&str]| name.is_some_and(|name| names.contains(&name));
        let (is_content, is_command) = (is_named(CONTENT_NAMES), is_named(COMMAND_NAMES));
        let is_prose = is_content || is_command;
        if !text.contains('\n') {
            if !is_prose || !text.contains(' ') {
                self.add(text);
            }
        } else if !is_content
            || ["*** Begin Patch", "diff ", "--- "].iter().any(|s| text.starts_with(s))
        {
            text.lines().filter_map(patch_header).for_each(|path| self.add(path));
            // A `..` after the line break takes it out of the path again.
            if !is_prose && text.contains("/..") {
                self.add(text);
            }
        }
        if is_command && !text.starts_with("*** Begin Patch") {
            let mut is_folder = false;
            shell::for_each_word(text, &mut |word| {
                self.add(word);
                if is_folder {
                    self.enter(word);
                }
                is_folder = matches!(word, "cd" | "pushd" | "-C");
            });
        }
    }

    fn add(&mut self, written: &str) {
        for folder in &self.folders {
            if self.bytes > MOST_BYTES {
                return;
            }
            self.bytes += size_of::<String>() + folder.len() + written.len().min(LONGEST_PATH);
            self.paths.extend(locate(folder, written));
        }
    }

    /// The folders before it still count: a `cd` may fail, or be in a subshell.
    fn enter(&mut self, written: &str) {
        if self.bytes > MOST_BYTES {
            return;
        }
        let folder = self.folders.last().and_then(|latest| locate(latest, written));
        if self.folders.len() == MOST_FOLDERS {
            self.folders.remove(MOST_FOLDERS / 2);
        }
        self.folders.extend(folder);
    }
}

fn patch_header(line: &str) -> Option<&str> {
    let line = if line.trim_start().starts_with("*** ") { line.trim_start() } else { line };
    let rest = PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header))?;
    // A unified diff may follow the name with a tab and a time.
    rest.split('\t').next().map(str::trim)
}
