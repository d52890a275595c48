//! From the roles of a command's words to the files that it reads, writes and deletes.

use std::sync::Arc;

use super::arguments::{Arguments, Value};
use super::listing::names_for;
use super::row::{Habit, Role};
use super::sed;
use super::setting::Setting;
use crate::effects::{Access, Extent};
use crate::limits::Budget;
use crate::recorder::Mention;
use crate::system::{Entry, NoSystem, System};
use crate::{patch, path, word};

pub(super) fn mentions(arguments: &Arguments<'_>, setting: &Setting<'_>) -> Vec<Mention> {
    let mut mentions = Vec::new();
    if let Some(program) = arguments.words.first().filter(|word| word.contains('/')) {
        mentions.push(Mention::new(&path::join(setting.started_in, program), Access::Read));
    }
    for value in &arguments.values {
        mentions.extend(by_role(value, arguments, setting));
    }
    // An unknown option's value may be attached to its letter, as in `-fconf/app.ini`.
    let last_letters = arguments.flags.chunk_by(|a, b| a.word == b.word).filter_map(<[_]>::last);
    let attached = last_letters.filter(|flag| !flag.is_long && arguments.program.names.is_empty());
    let attached = attached.filter_map(|flag| arguments.words[flag.word].get(2..));
    let attached = attached.map(|text| text.trim_start_matches(['=', '@']));
    mentions.extend(
        attached
            .filter(|text| text.contains(['/', '.']))
            .map(|text| Mention::new(text, Access::Read).guessed()),
    );

    match arguments.habit() {
        // The project is often mounted or checked out there too.
        Habit::Remote | Habit::RemoteShell => {
            let command = arguments.values.iter().find(|value| value.role.takes_the_rest());
            let words = command.into_iter().flat_map(|first| &arguments.words[first.word..]);
            mentions.extend(words.flat_map(|word| named_in(word, setting)));
        }
        Habit::Interprets => mentions
            .extend(arguments.with_role(Role::Expression).flat_map(|it| named_in(it, setting))),
        Habit::Tee => add_to_writes(&mut mentions, setting.input),
        Habit::Replaces => {
            add_to_writes(&mut mentions, arguments.with_role(Role::Text).nth(1).unwrap_or_default())
        }
        Habit::Sed => {
            let edits = sed::read(arguments);
            add_to_writes(&mut mentions, &edits.added);
            // Perl's expressions only resemble sed's, and name no files in the same way.
            mentions
                .extend(edits.mentions.into_iter().filter(|_| arguments.program.habit.is_some()));
        }
        Habit::Patch => {
            let patch = arguments.with_role(Role::Text).next().unwrap_or(setting.input);
            let patched = patch::mentions(patch);
            add_to_writes(
                &mut mentions,
                &patched.iter().filter_map(|file| file.added.as_deref()).collect::<String>(),
            );
            mentions.extend(patched);
        }
        Habit::SearchesHere
            if !arguments
                .operands()
                .any(|value| matches!(value.role, Role::Search | Role::Revision)) =>
        {
            mentions.push(Mention::new(".", Access::Read).reaching(Extent::Part));
        }
        _ => {}
    }
    mentions
}

/// The paths in a text whose meaning we do not know. `process.env` is one only if there is such a file.
fn named_in(text: &str, setting: &Setting<'_>) -> Vec<Mention> {
    const MOST_PIECES: usize = 1024;
    let pieces = text.split(|c: char| c.is_whitespace() || "'\"`()[]{},;=<>|&\\".contains(c));
    let pieces = pieces.filter(|it| it.contains(['/', '.']) && it.contains(char::is_alphanumeric));
    let is_a_path =
        |it: &&str| !it.contains("://") && (it.contains('/') || setting.entry(it).is_some());
    let paths = pieces.take(MOST_PIECES).filter(is_a_path);
    paths.map(|path| Mention::new(path, Access::Name).guessed()).collect()
}

fn add_to_writes(mentions: &mut [Mention], lines: &str) {
    let lines = Some(lines).filter(|lines| !lines.is_empty()).map(Arc::<str>::from);
    let writes = mentions.iter_mut().filter(|mention| mention.access == Access::Write);
    writes.for_each(|mention| mention.added.clone_from(&lines));
}

fn by_role(value: &Value<'_>, arguments: &Arguments<'_>, setting: &Setting<'_>) -> Vec<Mention> {
    let text = value.text;
    let (access, extent) = match value.role {
        // An option's `-` is a stream, and a glob that starts with `!` leaves files out.
        _ if text == "-" || text.starts_with('!') && !value.is_operand() => return Vec::new(),
        Role::Code => return named_in(text, setting),
        Role::Text | Role::Value | Role::Expression | Role::NameAndText => return Vec::new(),
        Role::Command | Role::Script | Role::JoinedScript => return Vec::new(),
        Role::Address if !text.starts_with("file:") => return Vec::new(),
        Role::Query if text.starts_with('.') && !text.contains('/') => return Vec::new(),
        Role::Target if !text.contains(['/', '.']) && setting.entry(text) != Some(Entry::File) => {
            return Vec::from_iter((!text.contains(' ')).then(|| Mention::new(text, Access::Name)));
        }
        Role::Guess | Role::Target | Role::Address | Role::Query => {
            return paths_in_word(text).filter_map(|path| guess(path, setting)).collect();
        }
        Role::Filter => return filtered_to(text, setting.folder, setting.system, setting.budget),
        Role::Edit => return [Access::Read, Access::Write].map(|it| Mention::new(text, it)).into(),
        Role::Rewrite | Role::RewriteAll => return rewritten(text, value.role, setting),
        Role::Attachment => return Vec::from_iter(attachment(text)),
        Role::Revision => return revision(text, setting),
        Role::Destination | Role::DestinationFolder => {
            return destination(value, arguments, setting);
        }
        Role::Folder => return vec![Mention::new(".", Access::Name)],
        // An archive's own path is not read from the folder that `tar -C` enters.
        Role::Write if !value.is_operand() && arguments.program.names.starts_with("tar ") => {
            return vec![Mention::new(&path::join(setting.started_in, text), Access::Write)];
        }
        Role::Create if setting.entry(text).is_some() => (Access::Name, Extent::Itself),
        Role::Name => (Access::Name, Extent::Itself),
        Role::Read | Role::ExpressionFile | Role::CommandFile => (Access::Read, Extent::Itself),
        Role::Search => (Access::Read, Extent::Part),
        Role::Write | Role::Create => (Access::Write, Extent::Itself),
        Role::Delete => (Access::Delete, Extent::Itself),
        Role::DeleteAll | Role::Move => (Access::Delete, Extent::Whole),
    };
    vec![Mention::new(text, access).reaching(extent)]
}

/// The files that a search is narrowed to. A glob such as `**/*` names none.
pub(crate) fn filtered_to(
    glob: &str,
    folder: &str,
    system: &dyn System,
    budget: &Budget,
) -> Vec<Mention> {
    if !glob.contains(char::is_alphanumeric) {
        return Vec::new();
    }
    let expand = |system| word::expand_glob(glob, folder, system, budget).unwrap_or_default();
    let (globs, on_disk) = (expand(&NoSystem), expand(system));
    let paths =
        globs.iter().flat_map(|glob| names_for(glob)).chain(on_disk.iter().map(String::as_str));
    paths.map(|path| Mention::new(path, Access::Read)).collect()
}

/// Formatters and git expand a quoted glob themselves.
pub(super) fn rewritten(text: &str, role: Role, setting: &Setting<'_>) -> Vec<Mention> {
    let paths = word::expand_glob(text, setting.folder, setting.system, setting.budget);
    let write = |path: &String| {
        let extent = if role == Role::RewriteAll { all_of(path, setting) } else { Extent::Part };
        Mention::new(path, Access::Write).reaching(extent)
    };
    // Brackets may as well be part of a name.
    let as_written = (!text.contains(['*', '{'])).then(|| text.to_owned());
    let others = paths.unwrap_or_default().into_iter().filter(|it| Some(it) != as_written.as_ref());
    as_written.iter().map(write).chain(others.map(|path| write(&path))).collect()
}

/// Changing a whole working tree, as `git restore .` does, is aimed at none of its folders.
fn all_of(folder: &str, setting: &Setting<'_>) -> Extent {
    let top = setting.top_of_checkout.unwrap_or(setting.folder);
    if path::join(setting.folder, folder) == top { Extent::Part } else { Extent::Whole }
}

/// The word itself, and the paths that it may hold, as in `key=path`, `@path`, `HEAD:path`,
/// `path:/in/container` and `file:///path`.
pub(crate) fn paths_in_word(word: &str) -> impl Iterator<Item = &str> {
    /// A word with more parts than this is data.
    const MOST_PARTS: usize = 8;
    let (word, is_url) = match word.split_once("://") {
        Some((scheme, path)) if scheme.ends_with("file") || scheme.ends_with("fileb") => {
            (path.strip_prefix("localhost").unwrap_or(path), false)
        }
        Some((scheme, _)) => (word, !scheme.contains('/') && !word.contains("..")),
        None => (word, false),
    };
    let may_hold_paths = !is_url && !word.contains(char::is_whitespace);
    let parts = word
        .split(['=', ':', ','])
        .take(MOST_PARTS)
        .map(|part| part.trim_start_matches(['@', '<']));
    let parts = parts.filter(move |part| may_hold_paths && part.len() < word.len());
    (!is_url).then_some(word).into_iter().chain(parts)
}

/// A word that is not on the disk is read only if it looks like a path. A plain one, such as a
/// subcommand, is merely named. One with blanks and a slash or a dot is most likely a sentence.
fn guess(text: &str, setting: &Setting<'_>) -> Option<Mention> {
    let is_plain = !text.contains(['/', '.']);
    let has_blanks = text.contains(char::is_whitespace);
    let is_read =
        !is_plain && !has_blanks || text.len() <= path::LONGEST && setting.entry(text).is_some();
    let first_word = text.split(char::is_whitespace).next().unwrap_or_default();
    match is_read || has_blanks && first_word.contains('/') {
        true => Some(Mention::new(text, Access::Read).reaching(Extent::Part).guessed()),
        false => (!has_blanks).then(|| Mention::new(text, Access::Name)),
    }
}

/// As curl reads `@file`, `name@file`, `name=@file;type=…` and `name=<file`.
fn attachment(text: &str) -> Option<Mention> {
    let (name, file) = text.split_once(['@', '<'])?;
    let is_name =
        name.trim_end_matches('=').chars().all(|c| c.is_alphanumeric() || "_-[].".contains(c));
    is_name.then(|| Mention::new(file.split(';').next().unwrap_or(file), Access::Read).guessed())
}

/// Git reads the path in `HEAD:path` from the top of the working tree, unless it starts with a dot.
fn revision(text: &str, setting: &Setting<'_>) -> Vec<Mention> {
    let read = |path: &str| Mention::new(path, Access::Read).reaching(Extent::Part);
    match text.rsplit_once(':') {
        None => Vec::from_iter(guess(text, setting)),
        // These pathspecs leave files out.
        Some(("", path)) if path.starts_with(['!', '^']) || path.starts_with("(exclude") => {
            Vec::new()
        }
        Some((_, path)) if path.starts_with("./") || path.starts_with("../") => vec![read(path)],
        Some((_, path)) => {
            let top = setting.top_of_checkout.unwrap_or(setting.folder);
            vec![read(&path::join(top, path.trim_start_matches('/'))), read(path)]
        }
    }
}

/// What is copied or moved into a folder keeps its name there.
fn destination(
    value: &Value<'_>,
    arguments: &Arguments<'_>,
    setting: &Setting<'_>,
) -> Vec<Mention> {
    let sources =
        arguments.operands().filter(|source| matches!(source.role, Role::Search | Role::Move));
    let sources: Vec<&Value<'_>> = sources.collect();
    let is_folder = value.role == Role::DestinationFolder
        || value.text.ends_with('/')
        || sources.len() > 1
        || setting.entry(value.text) == Some(Entry::Folder) && arguments.flag("-T").is_none();
    // Only the last of several destinations counts.
    if arguments.with_role(value.role).last().is_some_and(|last| !std::ptr::eq(last, value.text)) {
        return Vec::new();
    }
    let written = |source: &&Value<'_>| {
        let is_file = setting.entry(source.text) == Some(Entry::File);
        // `cp -r a/. b` copies what is in the folder, and not the folder itself.
        let name = if source.text.ends_with("/.") { "" } else { path::file_name(source.text) };
        let path = if is_folder { format!("{}/{name}", value.text) } else { value.text.to_owned() };
        let extent = match source.role {
            _ if is_file => Extent::Itself,
            Role::Move => Extent::Whole,
            _ if is_folder && !name.is_empty() && !source.text.ends_with('/') => {
                all_of(&path, setting)
            }
            _ => Extent::Part,
        };
        let text = (source.text == "/dev/stdin")
            .then_some(setting.input)
            .or_else(|| setting.text_written_to(source.text));
        Mention::new(&path, Access::Write).reaching(extent).adding(text.unwrap_or_default())
    };
    sources
        .iter()
        .take(setting.budget.steps_left() / (1 + value.text.len() / 16) + 1)
        .map(written)
        .collect()
}
