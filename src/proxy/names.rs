//! The names under which servers' tools, prompts and resources are exposed, and the way back.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use briefgate_wire::links::{self, APP_SCHEME};
use briefgate_wire::{Edits, Json, quote};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use xxhash_rust::xxh3::xxh3_64;

use crate::config::Server;
use crate::upstream::{Item, ListKind};

/// Model APIs take tool names of 64 characters, and Claude Code puts `mcp__briefgate__` before ours.
const LONGEST_NAME: usize = 48;
const HASH_DIGITS: usize = 6;
/// Begins every URI that is ours, such as the alias of one that two servers have.
pub(crate) const OUR_SCHEME: &str = "briefgate://";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'/');

/// One kind of list, merged from all the servers.
#[derive(Default)]
pub(crate) struct View {
    /// In the order of the config, and then of each server's own list.
    pub(crate) entries: Vec<Entry>,
    by_exposed: HashMap<String, usize>,
    /// The servers whose tools name each app page, which need not be listed among their resources.
    pages: HashMap<String, Vec<usize>>,
}

pub(crate) struct Entry {
    pub(crate) upstream: usize,
    pub(super) exposed: String,
    pub(crate) item: Arc<Item>,
}

impl View {
    /// `lists` has each server with its items. Of two that want one name, the first keeps it.
    /// No tool gets one of the `reserved` names.
    pub(super) fn new(
        kind: ListKind,
        lists: &[(&Server, &[Arc<Item>])],
        reserved: &[&str],
    ) -> Self {
        let mut view = Self::default();
        let prefixed = lists.iter().map(|&(server, _)| server).filter(|server| server.prefix);
        let stems: Vec<String> = prefixed.clone().map(stem).collect();
        // Under a prefix that is longer than its own, a server could pose as another.
        let is_anothers = |name: &str, own_stem: usize| {
            stems.iter().any(|stem| stem.len() > own_stem && name.starts_with(stem))
        };
        let may_be_bare = |name: &str| {
            let is_ours = kind == ListKind::Tools && reserved.contains(&name);
            !is_ours && split_name(name, prefixed.clone()).is_none() && !is_anothers(name, 0)
        };
        for (upstream, &(server, items)) in lists.iter().enumerate() {
            let owner = name_of(server);
            for item in
                items.iter().filter(|item| kind != ListKind::Tools || server.exposes(&item.handle))
            {
                let handle = item.handle.as_str();
                let is_free = |name: &str| !view.by_exposed.contains_key(name);
                let exposed = match kind {
                    ListKind::Tools | ListKind::Prompts => {
                        let bare =
                            (!server.prefix && may_be_bare(handle)).then(|| handle.to_owned());
                        let needs_hash =
                            is_anothers(&qualified(owner, handle, 0), stem(server).len());
                        let attempts =
                            (usize::from(needs_hash)..).map(|n| qualified(owner, handle, n));
                        let mut names = bare.into_iter().chain(attempts);
                        names.find(|name| is_free(name)).unwrap_or_default()
                    }
                    ListKind::Resources | ListKind::Templates => {
                        let poses_as_ours = lists.len() > 1 && handle.starts_with(OUR_SCHEME);
                        if is_free(handle) && !poses_as_ours {
                            handle.to_owned()
                        } else {
                            alias(owner, handle)
                        }
                    }
                };
                view.by_exposed.insert(exposed.clone(), view.entries.len());
                let item =
                    view.claim_pages(upstream, owner, item).unwrap_or_else(|| Arc::clone(item));
                view.entries.push(Entry { upstream, exposed, item });
            }
        }
        view
    }

    /// Notes an item's pages. If an earlier server has one of them, returns the item with its alias.
    fn claim_pages(&mut self, upstream: usize, server: &str, item: &Item) -> Option<Arc<Item>> {
        let (json, mut edits) = (item.json.json(), None);
        for page in links::pages(json) {
            let uri = page.as_str().unwrap_or_default();
            let owners = self.pages.entry(uri.to_string()).or_default();
            owners.extend((!owners.contains(&upstream)).then_some(upstream));
            if owners[0] != upstream {
                edits.get_or_insert_with(Edits::new).replace(page, quote(&alias(server, &uri)));
            }
        }
        let json = Json::parse(&edits?.apply(json), usize::MAX).ok()?.to_buf();
        Some(Arc::new(Item { handle: item.handle.clone(), json }))
    }

    /// In the order of the config: the first keeps the URI.
    pub(super) fn page_owners(&self, uri: &str) -> &[usize] {
        self.pages.get(uri).map_or(&[], Vec::as_slice)
    }

    pub(super) fn find(&self, exposed: &str) -> Option<&Entry> {
        self.by_exposed.get(exposed).map(|&place| &self.entries[place])
    }

    pub(super) fn find_at_server(&self, upstream: usize, handle: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.upstream == upstream && entry.item.handle == handle)
    }
}

/// The server given after `--` has no name, and needs one only where something of its own is taken.
pub(super) fn name_of(server: &Server) -> &str {
    server.name.as_deref().unwrap_or("server")
}

/// What a server's prefixed names begin with.
fn stem(server: &Server) -> String {
    qualified(name_of(server), "", 0)
}

/// `server__name`, with `_` for each character that model APIs refuse, which is how clients spell
/// such a name in their permission lists. It ends in a hash if it is too long, is taken, or has lost
/// letters that tell it from others. The hash depends on nothing else, and so survives restarts.
pub(crate) fn qualified(server: &str, name: &str, attempt: usize) -> String {
    let plain = format!("{server}__{name}");
    let mended = plain.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let is_telling = attempt == 0 && plain.is_ascii();
    if is_telling && mended.len() <= LONGEST_NAME {
        return mended;
    }
    let hashed = format!("{}/{attempt}", if is_telling { &mended } else { &plain });
    let hash = xxh3_64(hashed.as_bytes()) >> (64 - 4 * HASH_DIGITS);
    let kept = mended.len().min(LONGEST_NAME - HASH_DIGITS - 1);
    format!("{}_{hash:0HASH_DIGITS$x}", &mended[..kept])
}

/// Reads `server__name` or `server/name`: the server's place among `servers`, and the rest.
pub(crate) fn split_name<'a, 's>(
    name: &'a str,
    servers: impl Iterator<Item = &'s Server>,
) -> Option<(usize, &'a str)> {
    let split = |(place, server): (usize, &Server)| {
        let rest = name.strip_prefix(server.name.as_deref()?)?;
        Some((place, rest.strip_prefix("__").or_else(|| rest.strip_prefix('/'))?))
    };
    servers.enumerate().filter_map(split).min_by_key(|(_, rest)| rest.len())
}

/// The URI under which a server's resource is exposed when an earlier server has the same one. An
/// app's page keeps its scheme.
pub(super) fn alias(server: &str, uri: &str) -> String {
    let server = encode(server);
    match uri.strip_prefix(APP_SCHEME) {
        Some(page) => format!("{APP_SCHEME}briefgate/{server}/{page}"),
        None => format!("{OUR_SCHEME}servers/{server}/{uri}"),
    }
}

/// The server's own URI, if `uri` is an alias of one of this server's.
pub(super) fn unalias(server: &str, uri: &str) -> Option<String> {
    let strip = |scheme| Some(format!("{scheme}{}", uri.strip_prefix(&alias(server, scheme))?));
    strip("").or_else(|| strip(APP_SCHEME))
}

/// A name as a part of one of our URIs.
pub(crate) fn encode(name: &str) -> Cow<'_, str> {
    utf8_percent_encode(name, ESCAPED).into()
}
