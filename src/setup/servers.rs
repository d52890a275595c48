//! Moving the servers of one client's config into `briefgate.toml`.

use std::collections::HashSet;
use std::path::Path;

use briefgate_gate::Problem;
use serde_json::Map;

use super::gateway_entry::{GatewayEntry, settings};
use super::limits::TimeLimits;
use super::permissions::{self, Approval, Permissions};
use super::planner::Planner;
use super::tables::Placed;
use crate::agents::{Inheritance, Role, Setup, Syntax};
use crate::config::client::{Definition, Entry, Part, Place};
use crate::config::{Error, FILE_NAME};

type Server<'a> = (&'a Entry, &'a Definition);

pub(super) struct Mover<'a> {
    planner: &'a mut Planner,
    client: &'a Setup,
    path: &'a Path,
}

impl Mover<'_> {
    /// Returns whether the file now starts briefgate. `in_front` is another of the client's that does.
    pub(super) fn run(
        planner: &mut Planner,
        client: &Setup,
        path: &Path,
        in_front: Option<&Path>,
    ) -> Result<bool, Error> {
        let draft = &planner.draft;
        let entries = client.dialect.entries(&draft.tree(path)?, &draft.root);
        let entries = entries.map_err(|problem| draft.place(problem, path))?;
        let Some(first) = entries.first() else { return Ok(false) };
        let (file, command) = (draft.name(path), command(planner, client, path));
        let listens = draft.tree(&planner.our_config)?.at(&["http", "listen"]).is_some();
        let gateway = match in_front.map(|other| draft.name(other)) {
            // The client would take two entries of one name for one.
            Some(other) => Err(format!("{other} starts briefgate already; move the entry there")),
            None if !draft.may_change(path) => {
                Err("this file is outside the project; name it after `briefgate init`".into())
            }
            None if listens => {
                Err(format!("{FILE_NAME} has `[http] listen`, so a client cannot start it"))
            }
            None => GatewayEntry::new(client, &entries, &first.table, command),
        };

        let mut mover = Mover { planner, client, path };
        let mut movable = Vec::new();
        for entry in
            entries.iter().filter(|e| !e.definition.as_ref().is_ok_and(Definition::is_briefgate))
        {
            match (movable_definition(client, entry), &gateway) {
                (Err(reason), _) => mover.stay(entry, &reason),
                (_, Err(reason)) => mover.stay(entry, reason),
                _ if entry.table != first.table => mover
                    .stay(entry, &format!("{file} has servers for this project, which come first")),
                (Ok(definition), _) => movable.push((entry, definition)),
            }
        }
        let Ok(gateway) = gateway else { return Ok(false) };
        let has_moved = !movable.is_empty() && mover.move_all(&gateway, movable)?;
        Ok(has_moved || gateway.settings.is_some())
    }

    fn move_all(
        &mut self,
        gateway: &GatewayEntry<'_>,
        mut servers: Vec<Server<'_>>,
    ) -> Result<bool, Error> {
        let draft = &self.planner.draft;
        let permissions = Permissions::read(self.client, &gateway.name, self.path, draft)?;
        let our_config = draft.tree(&self.planner.our_config)?.to_json();
        let limits = TimeLimits::new(self.client, permissions.trees(), &our_config);
        servers.retain(|(entry, _)| {
            let outcome = permissions.check(&entry.name, &self.planner.draft);
            outcome.inspect_err(|reason| self.stay(entry, reason)).is_ok()
        });
        let (servers, approval) = self.approved_alike(gateway, &permissions, servers);
        let servers = self.set_alike(gateway, servers);
        let implied =
            limits.implied(&Vec::from_iter(servers.iter().map(|&(_, definition)| definition)));

        let (mut moved, mut edits) = (Vec::new(), Vec::new());
        for (entry, definition) in servers {
            let placed = self.planner.tables.place(&entry.name, definition, &limits);
            match permissions.carry(&entry.name, &placed.name, &self.planner.draft) {
                Ok(needed) => edits.extend(needed),
                Err(reason) => {
                    self.stay(entry, &reason);
                    continue;
                }
            }
            let mut extra = Map::from_iter(implied.clone().map(|limit| ("timeout".into(), limit)));
            let inherits = self.client.dialect.inheritance != Inheritance::General;
            if inherits && placed.converted.table.contains_key("command") {
                extra.insert("inherit_env".into(), true.into());
            }
            self.planner.tables.add(&entry.name, &placed, extra, &limits);
            self.note_differences(entry, definition, &placed);
            moved.push((entry, definition, placed));
        }
        if moved.is_empty() {
            return Ok(false);
        }
        let names = Vec::from_iter(moved.iter().map(|(entry, ..)| entry.name.as_str()));
        self.planner.notes.extend(permissions.guards.notes(&names));
        edits.extend(permissions.approve(approval, &self.planner.draft));
        permissions::make(&edits, &mut self.planner.draft)?;
        self.write(gateway, &moved)?;
        Ok(true)
    }

    /// Those that are approved as our entry is, or else as most of the approved ones are.
    fn approved_alike<'s>(
        &mut self,
        gateway: &GatewayEntry<'_>,
        permissions: &Permissions<'_>,
        servers: Vec<Server<'s>>,
    ) -> (Vec<Server<'s>>, Approval) {
        let approval = |name: &str| permissions.approval(name, &self.planner.draft);
        let all = Vec::from_iter(servers.iter().map(|(entry, _)| approval(&entry.name)));
        let count = |wanted: &Approval| all.iter().filter(|&given| given == wanted).count();
        let usual =
            [Approval::ThisUser, Approval::Everyone].into_iter().filter(|given| count(given) > 0);
        let shared = match gateway.settings {
            Some(_) => approval(&gateway.name),
            None => usual.max_by_key(count).unwrap_or(Approval::Nobody),
        };
        let (alike, others): (Vec<_>, _) =
            servers.into_iter().zip(all).partition(|(_, given)| *given == shared);
        for ((entry, _), _) in others {
            self.stay(entry, "servers behind one entry are enabled together; list it in `enabledMcpjsonServers` where the others are");
        }
        (alike.into_iter().map(|(server, _)| server).collect(), shared)
    }

    /// Those whose settings in the client are those of our entry, or else the fewest.
    fn set_alike<'s>(
        &mut self,
        gateway: &GatewayEntry<'_>,
        mut servers: Vec<Server<'s>>,
    ) -> Vec<Server<'s>> {
        let fewest = servers
            .iter()
            .map(|(_, definition)| settings(self.client, definition))
            .min_by_key(Map::len);
        let shared = gateway.settings.clone().or(fewest).unwrap_or_default();
        servers.retain(|(entry, definition)| {
            let its = settings(self.client, definition);
            let differing =
                its.keys().chain(shared.keys()).find(|&key| its.get(key) != shared.get(key));
            if let Some(key) = differing {
                self.stay(
                    entry,
                    &format!("servers behind one entry share `{key}`; give them all the same"),
                );
            }
            differing.is_none()
        });
        servers
    }

    /// Puts our entry in place of those of the servers that moved.
    fn write(
        &mut self,
        gateway: &GatewayEntry<'_>,
        moved: &[(&Entry, &Definition, Placed)],
    ) -> Result<(), Error> {
        let Planner { draft, tables, our_config, earlier_servers, moves, .. } = &mut *self.planner;
        draft.edit(our_config, |ours| ours.set(&["servers"], tables.servers.clone().into()))?;

        let names = Vec::from_iter(moved.iter().map(|(.., placed)| placed.name.clone()));
        let earlier = if gateway.serves_all() { &earlier_servers[..] } else { &[] };
        let gone: HashSet<&String> = moved.iter().map(|(entry, ..)| &entry.name).collect();
        let taken = moved
            .iter()
            .map(|(_, definition, placed)| (&*placed.name, *definition, &placed.converted));
        draft.edit(self.path, |document| {
            let path = gateway.path(&[]);
            gateway.write(document, &[earlier, &names].concat())?;
            gateway.take_over(document, &Vec::from_iter(taken))?;
            document.keep_comments_at(&path);
            document.table(&path[..path.len() - 1])?.retain(|name, _| !gone.contains(name));
            Ok(())
        })?;
        draft.mark_as_client(self.path);
        let (client, file) = (self.client.dialect.client, draft.name(self.path));
        moves.push(format!("{client} ({file}): {}", names.join(", ")));
        Ok(())
    }

    fn note_differences(&mut self, entry: &Entry, definition: &Definition, placed: &Placed) {
        let (file, old, name) = (self.planner.draft.name(self.path), &entry.name, &placed.name);
        let Planner { notes, tables, may_need_login, .. } = &mut *self.planner;
        let table = &tables.servers[name];
        if let Some(alias) = table["alias"].as_str().filter(|&a| tables.servers.contains_key(a)) {
            let renamed =
                if name == old { String::new() } else { format!(" is now `{name}`, as it") };
            let relation = match tables.differences(name, alias)[..] {
                [] => format!("is the same server as `{alias}`"),
                ref keys => format!("differs from `{alias}` in `{}`", keys.join("`, `")),
            };
            notes.push(format!(
                "`{old}` of {file}{renamed} {relation}; rules for `{alias}` cover both"
            ));
        } else if name != old {
            notes.push(format!(
                "`{old}` of {file} is now `{name}`, as its name was not usable; a rule's `tools` must use the new one"
            ));
        }
        if !placed.converted.kept.is_empty() {
            let names = Vec::from_iter(placed.converted.kept.iter().map(|(name, _)| name.as_str()));
            notes.push(format!(
                "values of `{name}` that may be secret, or that the client fills in, stay in {file} as {}",
                names.join(", ")
            ));
        }
        if table.get("url").is_some() && table.get("headers").is_none() {
            may_need_login.insert(name.clone());
        }
        for key in definition.client_keys.iter().filter(|key| key.role == Role::Remark) {
            notes.push(format!(
                "`{}` of `{old}` in {file} is dropped: briefgate has no use for it",
                key.node.key
            ));
        }
    }

    fn stay(&mut self, entry: &Entry, reason: &str) {
        let file = self.planner.draft.name(self.path);
        self.planner.notes.push(format!("`{}` stays in {file}: {reason}", entry.name));
    }
}

/// Brings our entry in the config at `path` up to date, once all servers have moved.
pub(super) fn update_entry(
    planner: &mut Planner,
    client: &Setup,
    path: &Path,
) -> Result<(), Error> {
    let Planner { draft, earlier_servers, our_config, tables, notes, .. } = planner;
    let entries = client.dialect.entries(&draft.tree(path)?, &draft.root).unwrap_or_default();
    let table = entries.first().map(|first| &first.table).filter(|_| draft.may_change(path));
    let gateway =
        table.and_then(|table| GatewayEntry::new(client, &entries, table, Vec::new()).ok());
    let Some(gateway) = gateway.filter(|gateway| gateway.settings.is_some()) else { return Ok(()) };

    let our_config = draft.tree(our_config)?.to_json();
    let permissions = Permissions::read(client, &gateway.name, path, draft)?;
    let limits = TimeLimits::new(client, permissions.trees(), &our_config);
    let lacks_environment = |name: &&str| {
        let table = &our_config["servers"][name];
        table.get("command").is_some() && table.get("inherit_env").is_none() && gateway.serves(name)
    };
    let lacking =
        Vec::from_iter(earlier_servers.iter().map(String::as_str).filter(lacks_environment));
    if !lacking.is_empty() && client.dialect.inheritance != Inheritance::General {
        notes.push(format!(
            "{} gives its servers your variables, such as KUBECONFIG, and these get only general ones: {}; set `inherit_env` to true or false for each in {FILE_NAME}",
            client.dialect.client,
            lacking.join(", ")
        ));
    }
    let has_grown = !earlier_servers.is_empty() && tables.servers.len() > earlier_servers.len();
    draft.edit(path, |document| {
        // Without `--only`, it would gain the servers that came from other clients.
        if has_grown && gateway.serves_all() {
            gateway.write(document, earlier_servers)?;
        }
        gateway.update(document, &our_config, &limits)
    })?;
    draft.mark_as_client(path);
    Ok(())
}

/// The error says why the entry itself cannot move.
fn movable_definition<'a>(client: &Setup, entry: &'a Entry) -> Result<&'a Definition, String> {
    if !entry.enabled {
        return Err("it is disabled".into());
    }
    let at_line = |problem: &Problem| format!("{} (line {})", problem.message, problem.line);
    let definition = entry.definition.as_ref().map_err(at_line)?;
    let key =
        |role| definition.client_keys.iter().find(|key| key.role == role).map(|key| &key.node);
    // Gemini CLI leaves a `$name` that is not set as it is in arguments, and empties it in `env`.
    let is_scripts_own = |part: &Part| matches!(part, Part::Variable { name, default: None } if name.contains(char::is_lowercase));
    let mut arguments =
        definition.fields.iter().filter(|(place, _)| !matches!(place, Place::Env(_)));
    let script = arguments.find(|(_, text)| text.parts.iter().any(is_scripts_own));
    if let Some(obstacle) = &definition.obstacle {
        Err(at_line(obstacle))
    } else if let Some(node) = key(Role::Unknown) {
        Err(format!("briefgate has nothing for `{}` (line {})", node.key, node.line))
    } else if let Some(node) = key(Role::Required) {
        Err(format!(
            "it is `required` (line {}), and a required briefgate would lock out whoever lacks it",
            node.line
        ))
    } else if let Some((_, text)) = script.filter(|_| client.dialect.syntax == Syntax::Dollar) {
        Err(format!("a `$` on line {} may not be a variable, and would be read as one", text.line))
    } else {
        Ok(definition)
    }
}

/// How a new entry in the config at `path` starts briefgate.
fn command(planner: &Planner, client: &Setup, path: &Path) -> Vec<String> {
    let is_projects = planner.draft.is_inside(path)
        && client.dialect.project_files.iter().any(|file| planner.draft.locate(file) == path);
    let config = match client.root_placeholder {
        _ if !is_projects => Some(planner.draft.root.join(FILE_NAME).display().to_string()),
        root => root.map(|root| format!("{root}/{FILE_NAME}")),
    };
    let config = config.into_iter().flat_map(|config| ["--config".to_owned(), config]);
    // A desktop app has a short PATH, and nobody shares its config.
    let exe = std::env::current_exe().ok().filter(|_| !planner.draft.is_inside(path));
    let program = exe.map_or(planner.program.clone(), |exe| exe.display().to_string());
    [program, "serve".into()].into_iter().chain(config).collect()
}
