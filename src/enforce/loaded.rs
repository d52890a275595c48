//! What a client has put before its model by itself. That goes by text and not by file, so that
//! imports, links and copies count too. No file is read until a rule is due.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::OnceLock;

use briefgate_gate::{Call, LoadedByClient, Rule, RuleSet, Selection, decode};
use briefgate_shell::Access;

use crate::agents::{HookClient, Loads};
use crate::os;
use crate::rules::imported_by;

const LARGEST_FILE: usize = 4 << 20;
const MOST_FILES: usize = 256;

/// The client whose model is briefed.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    pub(crate) loads: &'a Loads,
    /// The folder in which it was started, which may be below the project's root.
    pub(crate) started_in: Option<&'a Path>,
    /// Whether it gets the text through a gateway, and so has `read_rules`.
    pub(crate) has_read_rules: bool,
}

impl<'a> Reader<'a> {
    pub(super) const UNKNOWN: Self =
        Self { loads: &Loads::NOTHING, started_in: None, has_read_rules: true };

    /// `folder` is that of the event.
    pub(crate) fn of_hook(client: HookClient, folder: Option<&'a str>) -> Self {
        // A client that names its project in a variable gives each event the folder of the moment.
        let started_in =
            folder.filter(|_| client.protocol.project_variable.is_none()).map(Path::new);
        Self { loads: &client.agent.loads, started_in, has_read_rules: false }
    }
}

pub(super) struct Loaded<'a> {
    reader: Reader<'a>,
    rules: &'a RuleSet,
    selection: &'a Selection,
    call: Option<&'a Call<'a>>,
    texts: OnceLock<Vec<String>>,
}

impl LoadedByClient for Loaded<'_> {
    fn has(&self, text: &str) -> bool {
        self.texts.get_or_init(|| self.read()).iter().any(|loaded| loaded.contains(text))
    }

    fn lists(&self, rule: &Rule) -> bool {
        let is_in = |skills: &&str| {
            let folder = Path::new(&rule.source).parent().and_then(Path::file_name);
            folder.is_some_and(|folder| self.root().join(skills).join(folder).is_dir())
        };
        if rule.is_skill {
            self.reader.loads.skills.iter().any(is_in)
        } else {
            self.is_its_own(rule)
        }
    }
}

impl<'a> Loaded<'a> {
    pub(super) fn new(
        reader: Reader<'a>,
        rules: &'a RuleSet,
        selection: &'a Selection,
        call: Option<&'a Call<'a>>,
    ) -> Self {
        Self { reader, rules, selection, call, texts: OnceLock::new() }
    }

    fn read(&self) -> Vec<String> {
        let (loads, root, opened) = (self.reader.loads, self.root(), self.opened_files());
        let below_root = |path: &'a Path| path.ancestors().take_while(|it| it.starts_with(root));
        let at_start = self.reader.started_in.into_iter().flat_map(below_root).chain([root]);
        let mut texts = Vec::new();
        for folder in BTreeSet::from_iter(at_start) {
            self.read_instructions(folder, usize::MAX, &mut texts);
        }
        let groups = match self.call {
            _ if !loads.goes_by_the_root => usize::MAX,
            Some(call) if loads.opening_tools.first() == Some(&call.tool) => {
                self.group_in(root).map_or(1, |group| group + 1)
            }
            _ => 1,
        };
        let above = BTreeSet::from_iter(opened.iter().copied().flat_map(below_root));
        for folder in above.into_iter().take(MOST_FILES) {
            self.read_instructions(folder, groups, &mut texts);
        }

        let always =
            self.rules.rules().iter().map(|rule| &**rule).filter(|it| it.is_always_in_its_tool);
        let scoped = self.selection.in_scope().filter(|_| !opened.is_empty());
        let own =
            always.chain(scoped.map(|rule| &self.rules[rule])).filter(|it| self.is_its_own(it));
        texts.extend(own.map(|rule| rule.body.to_string()));
        texts
    }

    /// Adds the texts that the client loads from a folder, if they are of the first so many groups.
    fn read_instructions(&self, folder: &Path, groups: usize, texts: &mut Vec<String>) {
        let loads = self.reader.loads;
        let Some(group) = self.group_in(folder).filter(|&group| group < groups) else { return };
        let mut paths = Vec::from_iter(loads.instructions[group].iter().map(|it| folder.join(it)));
        for place in 0..MOST_FILES {
            let Some(path) = paths.get(place) else { break };
            let Some(mut text) = text_of(path) else { continue };
            let room = loads.most_bytes.saturating_sub(texts.iter().map(String::len).sum());
            text.truncate(text.floor_char_boundary(room));
            if let Some(folder) = path.parent().filter(|_| loads.expands_imports) {
                let mut imported = imported_by(&text, folder, self.root());
                imported.retain(|path| !paths.contains(path));
                paths.extend(imported);
            }
            texts.push(text);
        }
    }

    fn group_in(&self, folder: &Path) -> Option<usize> {
        let has_any = |names: &&[&str]| names.iter().any(|name| folder.join(name).is_file());
        self.reader.loads.instructions.iter().position(has_any)
    }

    /// The files for whose sake the client loads more with this call.
    fn opened_files(&self) -> Vec<&'a Path> {
        let Some(call) = self.call.filter(|call| call.is_native()) else { return Vec::new() };
        let (loads, effects) = (self.reader.loads, call.effects(self.rules.root()));
        let by_program = match &effects.commands[..] {
            [only] => only.words.first().is_some_and(|it| loads.opening_programs.contains(&&**it)),
            _ => false,
        };
        let by_tool = loads.opening_tools.contains(&call.tool);
        let files = effects.files().filter(|it| by_tool || by_program && it.access == Access::Read);
        files.map(|file| os::on_disk(&file.path)).filter(|path| by_tool || path.is_file()).collect()
    }

    fn is_its_own(&self, rule: &Rule) -> bool {
        self.reader.loads.rules.iter().any(|place| Path::new(&rule.source).starts_with(place))
    }

    fn root(&self) -> &'a Path {
        os::on_disk(self.rules.root().path())
    }
}

/// With the line endings that a rule's text has.
fn text_of(path: &Path) -> Option<String> {
    Some(decode(os::small_text(path, LARGEST_FILE)?.as_bytes())?.text)
}
