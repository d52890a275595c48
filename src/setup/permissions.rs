//! A client's permissions name tools, and a tool gets a new name when its server moves.
//!
//! The new name is added and the old one is left, so nothing that was forbidden is ever allowed,
//! whichever of the files has been written. What cannot be translated keeps the server where it is.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::draft::{Draft, real};
use super::front_matter::{add_beside, front_matter, tool_words};
use super::guards::Guards;
use crate::agents::{Format, Meaning, Mention, Setup};
use crate::config::Error;
use crate::config::client::{Cover, Listed, Lists, Node, mended};
use crate::proxy::qualified;

/// Exposed names that are too long keep this many characters, and end in a hash.
const STABLE_LENGTH: usize = 41;
/// Claude Code's list of the project's servers that the user has agreed to run.
const APPROVED: &str = "enabledMcpjsonServers";

/// All that one client's files say about servers and tools.
pub(super) struct Permissions<'a> {
    client: &'a Setup,
    draft: &'a Draft,
    /// The name of our entry.
    gateway: &'a str,
    /// The config that the servers are in.
    config: &'a Path,
    files: Vec<Settings>,
    agents: Vec<(PathBuf, String)>,
    mentions: Vec<(&'a Mention, PathBuf, String)>,
    pub(super) guards: Guards<'a>,
}

struct Settings {
    path: PathBuf,
    tree: Node,
    lists: Lists,
    /// The servers that it defines.
    servers: HashSet<String>,
    /// The line on which it says which servers may run at all.
    policy: Option<usize>,
}

/// For whom a server of the project runs without a question.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Approval {
    Nobody,
    ThisUser,
    Everyone,
}

/// A name to add to a file.
pub(super) struct Edit {
    path: PathBuf,
    /// The keys of a list or a table of verdicts. Empty for a front matter.
    list: Vec<String>,
    /// The name that it is to follow. Empty where order does not count.
    beside: String,
    name: String,
}

impl<'a> Permissions<'a> {
    pub(super) fn read(
        client: &'a Setup,
        gateway: &'a str,
        config: &'a Path,
        draft: &'a Draft,
    ) -> Result<Self, Error> {
        let (dialect, mut guards) = (client.dialect, Guards::new(client, gateway));
        let users = dialect.user_files.iter().map(|file| format!("~/{file}"));
        let names = dialect.project_files.iter().chain(client.settings).map(|&file| file.into());
        let mut files: Vec<Settings> = Vec::new();
        for path in names.chain(users).map(|name| draft.locate(&name)).chain([config.to_owned()]) {
            if files.iter().all(|earlier| earlier.path != path) {
                let settings = Settings::read(client, path, draft)?;
                guards.add_settings(&settings.path, &settings.tree, draft);
                files.push(settings);
            }
        }
        for (path, text) in texts(client.hook_places, has_hooks, draft) {
            if let Ok(tree) = Format::Json.parse(&text) {
                guards.add_settings(&path, &tree, draft);
            }
        }
        let agents = Vec::from_iter(texts(client.agents, is_markdown, draft));
        for (path, text) in agents.iter().filter(|(_, text)| front_matter(text).contains("hooks:"))
        {
            guards.add_front_matter(path, text, draft);
        }
        let mentions = client.mentions.iter().flat_map(|mention| {
            texts(mention.places, |_| true, draft)
                .map(move |(path, text)| (mention, path, without_our_events(text)))
        });
        let mentions = mentions.collect();
        Ok(Self { client, draft, gateway, config, files, agents, mentions, guards })
    }

    /// The client's settings, from the project's to the user's.
    pub(super) fn trees(&self) -> impl Iterator<Item = &Node> + Clone {
        self.files.iter().map(|settings| &settings.tree)
    }

    /// Servers behind one entry are approved together, so only those that are alike in this can move.
    pub(super) fn approval(&self, server: &str) -> Approval {
        let approves = |Settings { tree, lists, .. }: &&Settings| {
            let all = tree.get("enableAllProjectMcpServers").and_then(Node::scalar);
            all == Some("true") || lists.names(Meaning::Approved, server)
        };
        let shared = self.approval_file(Approval::Everyone);
        let reach = |settings: &Settings| match shared.as_ref() == Some(&settings.path) {
            true => Approval::Everyone,
            false => Approval::ThisUser,
        };
        let is_projects = self.files.first().is_some_and(|first| first.path == self.config);
        let approving = self.files.iter().filter(|_| is_projects).filter(approves);
        approving.map(reach).max().unwrap_or(Approval::Nobody)
    }

    /// What it takes for our entry to be approved as widely.
    pub(super) fn approve(&self, approval: Approval) -> Option<Edit> {
        let path = self.approval_file(approval).filter(|path| self.draft.may_change(path))?;
        let edit = Edit {
            path,
            list: vec![APPROVED.into()],
            beside: String::new(),
            name: self.gateway.into(),
        };
        (self.approval(self.gateway) < approval).then_some(edit)
    }

    fn approval_file(&self, approval: Approval) -> Option<PathBuf> {
        let (shared, personal) = self.client.approvals?;
        match approval {
            Approval::Nobody => None,
            Approval::ThisUser => Some(self.draft.locate(personal)),
            Approval::Everyone => Some(self.draft.locate(shared)),
        }
    }

    /// What it takes for the server `old` to be treated as before under the name `new`.
    /// The error says why that cannot be done, and what would help.
    pub(super) fn carry(&self, old: &str, new: &str) -> Result<Vec<Edit>, String> {
        let mut edits = Vec::new();
        for settings in &self.files {
            edits.extend(self.carry_lists(settings, old, new)?);
        }
        self.guards.check(old, new)?;
        edits.extend(self.carry_front_matter(old, new)?);
        self.check_mentions(old, new)?;
        Ok(edits)
    }

    /// Why the client's settings let no entry take this server's place, if that is so.
    pub(super) fn obstacle(&self, old: &str) -> Option<String> {
        self.files.iter().find_map(|Settings { path, lists, servers, policy, .. }| {
            let file = || self.draft.name(path);
            if lists.is_switched_off(old) {
                Some(format!("it is disabled in {}", file()))
            } else if lists.names(Meaning::Off, self.gateway) {
                Some(format!("`{}` is disabled in {}", self.gateway, file()))
            } else if let Some(line) = policy {
                Some(format!("{}:{line} sets which servers may run", file()))
            } else if path != self.config && servers.contains(old) {
                Some(format!("{} has a server of that name, which would take its place", file()))
            } else {
                None
            }
        })
    }

    fn carry_lists(
        &self,
        Settings { path, lists, .. }: &Settings,
        old: &str,
        new: &str,
    ) -> Result<Vec<Edit>, String> {
        let place =
            |item: &Listed| format!("`{}` at {}:{}", item.text, self.draft.name(path), item.line);
        let mut added = Vec::new();
        for item in lists.about(old) {
            let name = self.translate(&item.text, old, new).map_err(|()| {
                format!(
                    "{} has no equal among the new tool names; list the tools one by one",
                    place(item)
                )
            })?;
            added.extend(name.filter(|name| !lists.has(&item.list, name)).map(|name| (item, name)));
        }
        if lists.names(Meaning::Only, old) && !lists.names(Meaning::Only, self.gateway) {
            let list = lists.items.iter().find(|item| item.meaning == Meaning::Only);
            added.extend(list.map(|item| (item, self.gateway.to_owned())));
        }
        if let Some((item, _)) = added.first().filter(|_| !self.draft.may_change(path)) {
            let (place, file) = (place(item), self.draft.name(path));
            return Err(format!(
                "{place} is outside the project; `briefgate init {file}` carries it over"
            ));
        }
        let edit = |(item, name): (&Listed, String)| {
            let beside = if item.is_key { item.text.clone() } else { String::new() };
            Edit { path: path.clone(), list: item.list.clone(), beside, name }
        };
        Ok(added.into_iter().map(edit).collect())
    }

    fn carry_front_matter(&self, old: &str, new: &str) -> Result<Vec<Edit>, String> {
        let mut edits = Vec::new();
        for (path, text) in &self.agents {
            let head = front_matter(text);
            if head.contains("mcpServers") && tool_words(text).any(|word| word == old) {
                return Err(format!("{} names it under `mcpServers`", self.draft.name(path)));
            }
            for word in tool_words(text).filter(|word| word.contains(&mended(old))) {
                let is_exact =
                    matches!(self.client.dialect.naming.cover(word, old), Cover::Tool(_));
                match self.translate(word, old, new) {
                    Ok(None) => {}
                    Ok(Some(added)) if tool_words(text).any(|other| other == added) => {}
                    Ok(Some(added)) if is_exact && self.draft.is_inside(path) => {
                        let (path, beside) = (path.clone(), word.to_owned());
                        edits.push(Edit { path, list: Vec::new(), beside, name: added });
                    }
                    _ if !is_exact && text.contains(&self.stem(new)) => {}
                    _ => {
                        let (file, stem) = (self.draft.name(path), self.stem(new));
                        return Err(format!(
                            "{file} names `{word}`; add the new names there, as `{stem}TOOL`"
                        ));
                    }
                }
            }
        }
        Ok(edits)
    }

    fn check_mentions(&self, old: &str, new: &str) -> Result<(), String> {
        for (mention, path, text) in &self.mentions {
            let text = if is_markdown(path) { front_matter(text) } else { text };
            let is_named = mention.old.iter().any(|form| text.contains(&form.replace("{}", old)));
            if is_named && !text.contains(&mention.new.replace("{}", new)) {
                let (file, gateway) = (self.draft.name(path), self.gateway);
                return Err(format!(
                    "{file} names it or watches its tools; say the same there of the tools `{new}__…` of `{gateway}`"
                ));
            }
        }
        Ok(())
    }

    /// What the client's names for a moved server's tools begin with.
    fn stem(&self, server: &str) -> String {
        self.client.dialect.naming.stem(self.gateway) + &mended(server) + "__"
    }

    /// The pattern for the same tools after the move. `None` if it needs none.
    fn translate(&self, pattern: &str, old: &str, new: &str) -> Result<Option<String>, ()> {
        let naming = &self.client.dialect.naming;
        let exposed = match naming.cover(pattern, old) {
            Cover::Nothing | Cover::Everything => return Ok(None),
            _ if pattern.starts_with(&naming.stem(self.gateway)) => return Ok(None),
            Cover::Tool(tool) => qualified(new, tool, 0),
            Cover::Server if naming.has_globs => mended(new) + "__*",
            Cover::Beginning(start) if naming.has_globs => mended(&format!("{new}__{start}")) + "*",
            _ => return Err(()),
        };
        if exposed.ends_with('*') && exposed.len() > STABLE_LENGTH + 1 {
            return Err(());
        }
        Ok(Some(naming.stem(self.gateway) + &exposed))
    }
}

impl Settings {
    fn read(client: &Setup, path: PathBuf, draft: &Draft) -> Result<Self, Error> {
        let (tree, dialect) = (draft.tree(&path)?, client.dialect);
        let lists = dialect.lists(&tree, &draft.root);
        let tops = [Some(&tree), tree.at(&["projects", &draft.root.to_string_lossy()])];
        let tables = tops.into_iter().filter_map(|top| top?.get(dialect.servers));
        let servers = tables.flat_map(Node::members).map(|server| server.key.clone()).collect();
        let policy = lists.items.iter().find(|item| item.meaning == Meaning::Policy);
        Ok(Self { policy: policy.map(|item| item.line), path, servers, lists, tree })
    }
}

/// Makes all the edits, with one pass over each list.
pub(super) fn make(edits: &[Edit], draft: &mut Draft) -> Result<(), Error> {
    let mut lists = BTreeMap::<_, Vec<&Edit>>::new();
    edits.iter().for_each(|edit| lists.entry((&edit.path, &edit.list)).or_default().push(edit));
    for ((path, list), edits) in lists {
        if list.is_empty() {
            let add = |text: String, edit: &&Edit| add_beside(&text, &edit.beside, &edit.name);
            let text = edits.iter().fold(draft.text(path)?.unwrap_or_default(), add);
            draft.write(path, &text)?;
            continue;
        }
        let list: Vec<&str> = list.iter().map(String::as_str).collect();
        draft.edit(path, |document| {
            let mut beside = HashMap::<&str, Vec<&str>>::new();
            for Edit { beside: old, name, .. } in &edits {
                beside.entry(old).or_default().push(name);
            }
            if edits.iter().all(|edit| edit.beside.is_empty()) {
                return document.include(&list, edits.iter().map(|edit| edit.name.as_str()));
            }
            // In a table of verdicts the last match counts, so a new name goes right after the old.
            let verdicts = document.table(&list)?;
            for (old, verdict) in std::mem::take(verdicts) {
                let new =
                    beside.get(old.as_str()).into_iter().flatten().map(|&name| name.to_owned());
                for name in [old.clone()].into_iter().chain(new) {
                    verdicts.shift_remove(&name);
                    verdicts.insert(name, verdict.clone());
                }
            }
            Ok(())
        })?;
    }
    Ok(())
}

fn has_hooks(path: &Path) -> bool {
    let is_in_hooks = path.parent().is_some_and(|folder| folder.ends_with("hooks"));
    path.ends_with("hooks.json") || is_in_hooks && path.extension().is_some_and(|end| end == "json")
}

fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "md")
}

/// The small text files at or under these places that are `wanted`.
fn texts<'a>(
    places: &'a [&str],
    wanted: fn(&Path) -> bool,
    draft: &'a Draft,
) -> impl Iterator<Item = (PathBuf, String)> + 'a {
    let walk = |place: &&str| {
        let walk = WalkDir::new(draft.locate(place)).follow_links(true).max_depth(5);
        walk.sort_by_file_name()
            .into_iter()
            .filter_entry(|entry| entry.file_name() != "node_modules")
    };
    let entries = places.iter().flat_map(walk).flatten().filter(move |entry| wanted(entry.path()));
    entries.filter_map(|entry| Some((real(entry.path()), Draft::small_text(entry.path())?)))
}

/// A file of hooks without the names of the events that only our own hook is on. That one follows a
/// server when it moves, so it is no reason for the server to stay.
fn without_our_events(mut text: String) -> String {
    let Ok(tree) = Format::Json.parse(&text) else { return text };
    let is_ours = |hook: &Node| {
        let command = hook.get("command").and_then(Node::scalar).unwrap_or_default();
        command.contains(super::NAME) && command.contains(" hook ")
    };
    for event in tree.get("hooks").into_iter().flat_map(Node::members) {
        if event.elements().iter().all(is_ours) {
            text = text.replace(&format!("\"{}\"", event.key), "");
        }
    }
    text
}
