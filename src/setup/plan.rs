//! What `init` would do to a project.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::convert::doubtful_lines;
use super::draft::{Change, Draft, real};
use super::planner::Planner;
use super::servers::{move_servers, update_entry};
use super::tables::Tables;
use super::{NAME, rule_files};
use crate::agents::{self, Dialect, Format, HookClient, Setup};
use crate::config::client::{Entry, Node, Place};
use crate::config::{DEFAULT_RULES, Error, FILE_NAME, check_syntax, packs};

const HEADER: &str = "# The MCP servers behind briefgate, and where the rules are. Commit this file,\n\
    # and keep secrets out of it: write ${VARIABLE}.\n\n";

/// Reads the commands, variables and addresses of `briefgate.toml` as those of a client's config.
const OUR_DIALECT: &Dialect = &Dialect { servers: "servers", ..Dialect::USUAL };

pub(crate) struct Plan {
    pub(crate) changes: Vec<Change>,
    /// A line for each client whose servers move.
    pub(crate) moves: Vec<String>,
    /// What stays as it is and why, and what is left to the user.
    pub(crate) notes: Vec<String>,
}

/// `cwd` if a client's config is there, or else the nearest folder with our config or a repository.
pub(crate) fn find_root(cwd: &Path) -> PathBuf {
    let (cwd, home) = (real(cwd), std::env::home_dir().map(|home| real(&home)));
    let has_client = agents::dialects().flat_map(|d| d.project_files).any(|f| cwd.join(f).exists());
    // A sandbox may leave an empty `.git` folder, which is no repository.
    let signs = [FILE_NAME, ".git", ".git/HEAD"];
    let is_root = |folder: &&Path| signs.iter().any(|name| folder.join(name).is_file());
    let mut above = cwd.ancestors().take_while(|folder| Some(*folder) != home.as_deref());
    above.find(is_root).filter(|_| !has_client).unwrap_or(&cwd).to_owned()
}

impl Plan {
    /// `asked` are further files that may change: clients' configs, or their settings. `named`
    /// are the clients to set up. If there are none, that goes by the project's files.
    pub(crate) fn new(root: &Path, asked: &[PathBuf], named: &[HookClient]) -> Result<Self, Error> {
        let find = |path: &PathBuf| {
            let missing = |error| Error::Usage(format!("cannot read {}: {error}", path.display()));
            path.canonicalize().map_err(missing)
        };
        let asked: Vec<PathBuf> = asked.iter().map(find).collect::<Result<_, _>>()?;
        let mut planner = Planner::new(Draft::new(root.to_owned(), asked.clone()))?;
        planner.list_rule_files()?;

        let mut configs: Vec<(&Setup, PathBuf)> = Vec::new();
        for client in agents::setups() {
            let paths = client.dialect.project_files.iter().map(|file| planner.draft.locate(file));
            configs.extend(paths.filter(|path| path.exists()).map(|path| (client, path)));
        }
        let is_named = |client: &Setup| {
            named.iter().filter_map(|it| it.agent.setup).any(|it| it.is(client.dialect))
        };
        configs.retain(|(client, _)| named.is_empty() || is_named(client));
        for path in asked {
            configs.extend(planner.client_of(&path)?.map(|client| (client, path)));
        }
        let mut seen = HashSet::new();
        configs.retain(|(_, path)| seen.insert(path.clone()));
        planner.read_tables(&configs)?;
        for client in agents::setups() {
            let its = configs.iter().filter(|(owner, _)| owner.is(client.dialect));
            planner.set_up(client, &Vec::from_iter(its.map(|(_, path)| path.as_path())))?;
        }
        let hooked =
            if named.is_empty() { planner.clients_in_use(&configs) } else { named.to_vec() };
        for client in hooked.iter().filter_map(|client| client.agent.setup) {
            planner.install_hooks(client)?;
        }
        for (client, path) in &configs {
            update_entry(&mut planner, client, path)?;
        }
        planner.finish(configs.is_empty() && hooked.is_empty())
    }
}

/// What turning on every pack would change. That is nothing if the config has chosen already.
pub(crate) fn with_packs(root: &Path) -> Result<Vec<Change>, Error> {
    let Planner { mut draft, our_config, .. } =
        Planner::new(Draft::new(root.to_owned(), Vec::new()))?;
    draft.edit(&our_config, |document| match document.get(&["rules", "packs"]) {
        Some(_) => Ok(()),
        None => document.set(&["rules", "packs"], packs::names().into()),
    })?;
    Ok(draft.into_changes())
}

impl Setup {
    fn is(&self, dialect: &Dialect) -> bool {
        self.dialect.client == dialect.client
    }
}

impl Planner {
    fn new(mut draft: Draft) -> Result<Self, Error> {
        let our_config = draft.locate(FILE_NAME);
        if !draft.may_change(&our_config) {
            let help = format!("`briefgate init {FILE_NAME}` changes it all the same");
            return Err(Error::Usage(format!("{FILE_NAME} is a link out of the project; {help}")));
        }
        match draft.text(&our_config)? {
            Some(text) => {
                check_syntax(&text).map_err(|problem| draft.place(problem, &our_config))?
            }
            None => draft
                .write(&our_config, &format!("{HEADER}[rules]\npaths = [\"{DEFAULT_RULES}\"]\n"))?,
        }
        Ok(Self { draft, our_config, program: program(), ..Self::default() })
    }

    /// Reads the servers that are there already, and the values that `configs` keep for them.
    fn read_tables(&mut self, configs: &[(&Setup, PathBuf)]) -> Result<(), Error> {
        let mut kept = HashMap::new();
        for (client, path) in configs {
            let gateways = client.dialect.gateways(&self.draft.tree(path)?, &self.draft.root);
            for (place, value) in gateways.into_iter().flat_map(|gateway| gateway.fields) {
                if let Place::Env(name) = place {
                    kept.insert(name, value.written);
                }
            }
        }
        let our_config = self.draft.tree(&self.our_config)?.to_json();
        let servers = our_config["servers"].as_object().cloned().unwrap_or_default();
        self.earlier_servers = servers.keys().cloned().collect();
        self.tables = Tables::new(servers, kept);
        Ok(())
    }

    fn list_rule_files(&mut self) -> Result<(), Error> {
        let mut found = rule_files::find(&self.draft.root);
        self.has_rule_files = !found.is_empty();
        self.draft.edit(&self.our_config, |document| {
            let listed = document.get(&["rules", "paths"]).and_then(Value::as_array);
            let mut paths = listed.cloned().unwrap_or(vec![json!(DEFAULT_RULES)]);
            let from_root = |path: &str| Path::new(".").join(path);
            let listed: HashSet<_> =
                paths.iter().filter_map(Value::as_str).map(from_root).collect();
            found.retain(|path| !from_root(path).ancestors().any(|above| listed.contains(above)));
            paths.extend(found.iter().map(|path| json!(path.replace("${", "$${"))));
            if found.is_empty() { Ok(()) } else { document.set(&["rules", "paths"], paths.into()) }
        })
    }

    /// `None` for a file that may change, and has no servers to move.
    fn client_of(&self, path: &Path) -> Result<Option<&'static Setup>, Error> {
        let is_among = |names: &[&str], from| {
            names.iter().any(|name| self.draft.locate(&format!("{from}{name}")) == path)
        };
        let placed = agents::setups().find(|c| {
            is_among(c.dialect.project_files, "") || is_among(c.dialect.user_files, "~/")
        });
        let is_settings = |c: &Setup| {
            is_among(c.settings, "") || c.hooks.is_some_and(|h| is_among(&[h.file()], ""))
        };
        if placed.is_some() || path == self.our_config || agents::setups().any(is_settings) {
            return Ok(placed);
        }
        let format = Format::of(path, &self.draft.text(path)?.unwrap_or_default());
        let dialect = Dialect::of(path, format, &self.draft.tree(path)?);
        let client = dialect.and_then(|dialect| agents::setups().find(|client| client.is(dialect)));
        let unknown =
            || Error::Usage(format!("{} is not a client's config", self.draft.name(path)));
        client.map(Some).ok_or_else(unknown)
    }

    fn set_up(&mut self, client: &Setup, configs: &[&Path]) -> Result<(), Error> {
        let name = client.dialect.client;
        // Our entry would have one name in both files, and the client would start only one of them.
        let mut shared = client.also_reads.into_iter().flat_map(|other| other.project_files);
        let shared = shared.find(|file| self.draft.locate(file).exists());
        if let Some((file, path)) = shared.zip(configs.first()) {
            let own = self.draft.name(path);
            self.notes.push(format!(
                "the servers in {own} stay there, since {name} reads {file} too; move them to that file, and run init again"
            ));
            return Ok(());
        }
        let moved_before = self.moves.len();
        let mut in_front = None;
        for &path in configs {
            if move_servers(self, client, path, in_front)? {
                in_front = in_front.or(Some(path));
            }
        }
        if self.moves.len() > moved_before {
            self.notes.extend(client.advice.map(|advice| format!("{name}: {advice}")));
        }
        for file in client.dialect.user_files {
            let path = self.draft.locate(&format!("~/{file}"));
            let entries =
                || client.dialect.entries(&self.draft.tree(&path).ok()?, &self.draft.root).ok();
            let is_server = |entry: &Entry| {
                entry.enabled
                    && entry.definition.as_ref().is_ok_and(|server| !server.is_briefgate())
            };
            if !configs.contains(&&*path) && entries().is_some_and(|all| all.iter().any(is_server))
            {
                let file = self.draft.name(&path);
                let help = in_front.map_or("; name it after `briefgate init` to move them", |_| "");
                self.notes
                    .push(format!("{file} has servers too, and is outside the project{help}"));
            }
        }
        Ok(())
    }

    /// The clients with hooks that have a config, a folder or rule files of their own here. Where
    /// there are only rules that any client may read, such as an `AGENTS.md`, it is all of them.
    fn clients_in_use(&self, configs: &[(&Setup, PathBuf)]) -> Vec<HookClient> {
        let is_here = |path: &str| self.draft.locate(path).exists();
        let is_used = |client: &HookClient| {
            client.agent.setup.is_some_and(|setup| {
                configs.iter().any(|(owner, _)| owner.is(setup.dialect))
                    || setup.signs.iter().copied().any(is_here)
            })
        };
        let used = Vec::from_iter(agents::hook_clients().filter(is_used));
        let has_only_rules = used.is_empty()
            && configs.is_empty()
            && (self.has_rule_files || is_here(DEFAULT_RULES));
        if has_only_rules { agents::hook_clients().collect() } else { used }
    }

    fn install_hooks(&mut self, client: &Setup) -> Result<(), Error> {
        let (name, Some(hooks)) = (client.dialect.client, client.hooks) else { return Ok(()) };
        let path = self.draft.locate(hooks.file());
        if !self.draft.may_change(&path) {
            let file = hooks.file();
            self.notes.push(format!(
                "{file} is outside the project; `briefgate init {file}` adds the hooks there"
            ));
            return Ok(());
        }
        let before = self.draft.text(&path)?;
        self.notes.extend(hooks.install(&self.program, &mut self.draft)?);
        if self.draft.text(&path)? != before {
            self.notes.extend(client.hook_advice.map(|advice| format!("{name}: {advice}")));
        }
        Ok(())
    }

    fn finish(mut self, found_no_client: bool) -> Result<Plan, Error> {
        let text = self.draft.text(&self.our_config)?.unwrap_or_default();
        check_syntax(&text).map_err(|problem| self.draft.place(problem, &self.our_config))?;
        let tree = self.draft.tree(&self.our_config)?;
        let earlier = tree.get("servers").into_iter().flat_map(Node::members);
        for server in earlier.filter(|server| self.earlier_servers.contains(&server.key)) {
            let lines = OUR_DIALECT.definition(server).map(|read| doubtful_lines(&read));
            self.notes.extend(lines.into_iter().flatten().map(|line| format!(
                "{FILE_NAME}:{line} has a value of `{}` that may be a secret; if it is, write `${{VARIABLE}}` there, and change the secret if the file was shared",
                server.key
            )));
        }
        if found_no_client {
            let names = Vec::from_iter(agents::hook_clients().map(|client| client.protocol.name));
            self.notes.push(format!(
                "nothing here shows which client you use; `briefgate init --client NAME` sets one up: {}",
                names.join(", ")
            ));
        }
        if !self.may_need_login.is_empty() {
            self.notes.push(format!(
                "a client's login does not come along; `briefgate doctor` says if any of these needs `briefgate login`: {}",
                Vec::from_iter(self.may_need_login).join(", ")
            ));
        }
        let changes = self.draft.into_changes();
        if self.program != NAME && changes.iter().any(|change| change.after.contains(&self.program))
        {
            self.notes.push(format!(
                "`{NAME}` is not on your PATH, so clients will run {}, which others may not have",
                self.program
            ));
        }
        Ok(Plan { changes, moves: self.moves, notes: self.notes })
    }
}

/// The plain name where that will be found, since these files are shared.
fn program() -> String {
    // `npx` and `uvx` put us on the PATH for this run alone.
    let is_lasting = |folder: &PathBuf| {
        folder.is_absolute()
            && !folder
                .iter()
                .any(|part| ["_npx", ".cache", "node_modules"].iter().any(|name| part == *name))
    };
    let path = std::env::var_os("PATH").unwrap_or_default();
    let file = format!("{NAME}{}", std::env::consts::EXE_SUFFIX);
    let is_installed =
        std::env::split_paths(&path).filter(is_lasting).any(|folder| folder.join(&file).is_file());
    let exe = std::env::current_exe().ok().filter(|_| !is_installed);
    exe.and_then(|exe| exe.to_str().map(str::to_owned)).unwrap_or(NAME.into())
}
