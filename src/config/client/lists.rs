//! Where a client names servers and tools outside their entries, to allow or forbid them.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use globset::{Glob, GlobMatcher};

use crate::agents::{Dialect, List, Meaning, Naming};
use crate::config::tree::{Node, Value};

/// One item of a list.
#[derive(Debug)]
pub(crate) struct Listed {
    pub(crate) list: Vec<String>,
    pub(crate) text: String,
    pub(crate) line: usize,
    /// Never `Verdicts`.
    pub(crate) meaning: Meaning,
    /// Whether it is a key of a table of verdicts.
    pub(crate) is_key: bool,
}

/// All the items of one file's lists, indexed so that a server's can be found without reading all.
pub(crate) struct Lists {
    pub(crate) items: Vec<Listed>,
    naming: &'static Naming,
    /// The places of the items that name tools, under their text up to any wildcard.
    by_beginning: BTreeMap<String, Vec<usize>>,
    /// The places of those that deny a tool of this name on every server.
    bare_denials: Vec<usize>,
    /// What the items that name servers say, with the names in lower case.
    servers: HashSet<(Meaning, String)>,
    admits_only_some: bool,
}

/// Which of one server's tools a pattern takes in.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Cover<'a> {
    Nothing,
    /// All tools of all servers, whatever they are called.
    Everything,
    Server,
    Tool(&'a str),
    Beginning(&'a str),
    /// Some, by a glob on the client's whole name for them.
    Glob,
}

/// The tools of one server that a client's lists hide.
#[derive(Debug, Clone, Default)]
pub(in crate::config) struct Hidden {
    stem: String,
    /// The last glob that matches says whether the tool is hidden.
    verdicts: Vec<(GlobMatcher, bool)>,
}

impl Dialect {
    pub(crate) fn lists(&'static self, tree: &Node, root: &Path) -> Lists {
        let root = root.to_string_lossy();
        let mut all = Vec::new();
        for &List(path, meaning) in self.lists {
            let mut found = vec![(Vec::new(), tree)];
            for &key in path {
                let key = if key == List::ROOT { &root } else { key };
                let members = found.iter().flat_map(|(keys, node)| {
                    let wanted = node.members().iter().filter(|m| key == List::ANY || m.key == key);
                    wanted.map(|member| ([keys.clone(), vec![member.key.clone()]].concat(), member))
                });
                found = members.collect();
            }
            for (list, node) in found {
                let is_key = meaning == Meaning::Verdicts;
                let items = if is_key { node.members() } else { node.elements() };
                all.extend(items.iter().map(|item| Listed {
                    list: list.clone(),
                    text: if is_key { &item.key } else { item.text().unwrap_or_default() }.into(),
                    line: item.line,
                    meaning: if is_key { verdict(item) } else { meaning },
                    is_key,
                }));
            }
        }
        Lists::new(all, &self.naming)
    }
}

fn verdict(node: &Node) -> Meaning {
    match (&node.value, node.get("*")) {
        (Value::Table(_), Some(for_any_arguments)) => verdict(for_any_arguments),
        _ => match node.scalar() {
            Some("true" | "allow") => Meaning::Allow,
            Some("false" | "deny") => Meaning::Deny,
            _ => Meaning::Ask,
        },
    }
}

impl Lists {
    fn new(items: Vec<Listed>, naming: &'static Naming) -> Self {
        let (mut by_beginning, mut bare_denials) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        let mut servers = HashSet::new();
        for (place, item) in items.iter().enumerate() {
            if !matches!(item.meaning, Meaning::Allow | Meaning::Ask | Meaning::Deny) {
                servers.insert((item.meaning, item.text.to_lowercase()));
                continue;
            }
            let (head, rest) = split_at_wildcard(&item.text);
            by_beginning.entry(head.to_owned()).or_default().push(place);
            if item.meaning == Meaning::Deny && rest.is_empty() && naming.is_bare(head) {
                bare_denials.push(place);
            }
        }
        let admits_only_some = items.iter().any(|item| item.meaning == Meaning::Only);
        Self { items, naming, by_beginning, bare_denials, servers, admits_only_some }
    }

    /// Whether a list of servers with this meaning has the server.
    pub(crate) fn names(&self, meaning: Meaning, server: &str) -> bool {
        self.servers.contains(&(meaning, server.to_lowercase()))
    }

    /// Whether a list of tools has this very item.
    pub(crate) fn has(&self, list: &[String], text: &str) -> bool {
        let mut alike = self.by_beginning.get(split_at_wildcard(text).0).into_iter().flatten();
        alike.any(|&place| self.items[place].list == list && self.items[place].text == text)
    }

    pub(crate) fn is_switched_off(&self, server: &str) -> bool {
        self.names(Meaning::Off, server)
            || (self.admits_only_some && !self.names(Meaning::Only, server))
    }

    /// In the file's order, the items that may take in some of the server's tools.
    pub(crate) fn about(&self, server: &str) -> impl Iterator<Item = &Listed> {
        let mut places = self.bare_denials.clone();
        for name in [server, &mended(server)] {
            let stem = self.naming.stem(name);
            let bare_stem = self.naming.has_bare_names.then(|| format!("{name}__"));
            for stem in [&stem].into_iter().chain(&bare_stem) {
                let longer = self.by_beginning.range(stem.clone()..);
                let longer = longer.take_while(|(beginning, _)| beginning.starts_with(stem));
                places.extend(longer.flat_map(|(_, all)| all));
            }
            let shorter =
                stem.char_indices().filter_map(|(end, _)| self.by_beginning.get(&stem[..end]));
            places.extend(shorter.flatten());
        }
        places.sort_unstable();
        places.dedup();
        places.into_iter().map(|place| &self.items[place])
    }
}

fn split_at_wildcard(pattern: &str) -> (&str, &str) {
    pattern.split_at(pattern.find(['*', '?', '(']).unwrap_or(pattern.len()))
}

/// A name as clients hand it to a model.
pub(crate) fn mended(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

impl Naming {
    /// What the client's names for this server's tools begin with.
    pub(crate) fn stem(&self, server: &str) -> String {
        format!("{}{server}{}", self.before, self.between)
    }

    pub(crate) fn cover<'a>(&self, pattern: &'a str, server: &str) -> Cover<'a> {
        match self.cover_as_spelt(pattern, server) {
            Cover::Nothing => self.cover_as_spelt(pattern, &mended(server)),
            cover => cover,
        }
    }

    fn is_bare(&self, name: &str) -> bool {
        self.has_bare_names && !name.starts_with(self.before) && !name.is_empty()
    }

    fn cover_as_spelt<'a>(&self, pattern: &'a str, server: &str) -> Cover<'a> {
        let stem = self.stem(server);
        let (head, rest) = split_at_wildcard(pattern);
        match (head.strip_prefix(&stem), rest) {
            (Some(tool), "") => Cover::Tool(tool),
            (_, "")
                if !self.before.is_empty() && head.strip_prefix(self.before) == Some(server) =>
            {
                Cover::Server
            }
            (_, "") if self.is_bare(head) => {
                Cover::Tool(head.strip_prefix(&format!("{server}__")).unwrap_or(head))
            }
            (_, "") => Cover::Nothing,
            (_, "*") if self.before.starts_with(head) => Cover::Everything,
            (_, "*") if stem.starts_with(head) => Cover::Server,
            (Some(beginning), "*") => Cover::Beginning(beginning),
            (Some(_), _) => Cover::Glob,
            _ if stem.starts_with(head) && !rest.starts_with('(') => Cover::Glob,
            _ => Cover::Nothing,
        }
    }

    /// Lists for one of the client's own agents are left out: we cannot tell which one is calling.
    pub(super) fn hidden(&self, lists: &Lists, server: &str) -> Hidden {
        let stem = self.stem(&mended(server));
        let verdict = |item: &Listed| {
            let counts = item.meaning == Meaning::Deny || item.is_key;
            (counts && item.list[0] != "agent").then_some(())?;
            let pattern = match self.cover(&item.text, server) {
                Cover::Nothing => return None,
                Cover::Everything | Cover::Server => "*".to_owned(),
                Cover::Tool(tool) => format!("{stem}{tool}"),
                Cover::Beginning(_) | Cover::Glob => item.text.clone(),
            };
            let glob =
                pattern.replace(|c: char| !c.is_ascii_alphanumeric() && !"-*?".contains(c), "_");
            Some((Glob::new(&glob).ok()?.compile_matcher(), item.meaning == Meaning::Deny))
        };
        Hidden { verdicts: lists.about(server).filter_map(verdict).collect(), stem }
    }
}

impl Hidden {
    pub(in crate::config) fn hides(&self, tool: &str) -> bool {
        let matches = |glob: &GlobMatcher| glob.is_match(self.stem.clone() + &mended(tool));
        self.verdicts.iter().rfind(|(glob, _)| matches(glob)).is_some_and(|&(_, hides)| hides)
    }
}
