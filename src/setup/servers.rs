//! Moving the servers of one client's config into `briefgate.toml`.

use std::collections::HashSet;
use std::path::Path;

use briefgate_gate::Problem;
use serde_json::Map;

use super::gateway_entry::{GatewayEntry, settings};
use super::limits::TimeLimits;
use super::permissions::{self, Approval, Edit, Permissions};
use super::planner::Planner;
use super::tables::{Placed, Tables};
use crate::agents::{Inheritance, Role, Setup, Syntax};
use crate::config::client::{Definition, Entry, Part, Place};
use crate::config::{Error, FILE_NAME};

type Server<'a> = (&'a Entry, &'a Definition);
type Moved<'a> = (&'a Entry, &'a Definition, Placed);

/// Picks the servers of one file that can go behind our entry, and gives each its table.
struct Mover<'a> {
    client: &'a Setup,
    /// As people are shown it.
    file: String,
    tables: &'a mut Tables,
    notes: &'a mut Vec<String>,
}

/// Returns whether the file now starts briefgate. `in_front` is another of the client's that does.
pub(super) fn move_servers(
    planner: &mut Planner,
    client: &Setup,
    path: &Path,
    in_front: Option<&Path>,
) -> Result<bool, Error> {
    let command = command(planner, client, path);
    let Planner { draft, our_config, tables, notes, .. } = planner;
    let entries = client.dialect.entries(&draft.tree(path)?, &draft.root);
    let entries = entries.map_err(|problem| draft.place(problem, path))?;
    let Some(first) = entries.first() else { return Ok(false) };
    let (file, our_config) = (draft.name(path), draft.tree(our_config)?.to_json());
    let gateway = match in_front.map(|other| draft.name(other)) {
        // The client would take two entries of one name for one.
        Some(other) => Err(format!("{other} starts briefgate already; move the entry there")),
        None if !draft.may_change(path) => {
            Err("this file is outside the project; name it after `briefgate init`".into())
        }
        None if our_config["http"].get("listen").is_some() => {
            Err(format!("{FILE_NAME} has `[http] listen`, so a client cannot start it"))
        }
        None => GatewayEntry::new(client, &entries, &first.table, command),
    };

    let shadowed = format!("{file} has servers for this project, which come first");
    let (mut mover, mut servers) = (Mover { client, file, tables, notes }, Vec::new());
    for entry in
        entries.iter().filter(|e| !e.definition.as_ref().is_ok_and(Definition::is_briefgate))
    {
        match (&movable_definition(client, entry), &gateway) {
            (Err(reason), _) | (_, Err(reason)) => mover.stay(entry, reason),
            _ if entry.table != first.table => mover.stay(entry, &shadowed),
            (Ok(definition), _) => servers.push((entry, *definition)),
        }
    }
    let Ok(gateway) = gateway else { return Ok(false) };
    if servers.is_empty() {
        return Ok(gateway.settings.is_some());
    }

    let permissions = Permissions::read(client, &gateway.name, path, draft)?;
    let limits = TimeLimits::new(client, permissions.trees(), &our_config);
    let approval = mover.keep_alike(&mut servers, &gateway, &permissions);
    let (moved, mut edits) = mover.place(servers, &permissions, &limits);
    if moved.is_empty() {
        return Ok(gateway.settings.is_some());
    }
    let names = Vec::from_iter(moved.iter().map(|(entry, ..)| entry.name.as_str()));
    notes.extend(permissions.guards.notes(&names));
    edits.extend(permissions.approve(approval));
    permissions::make(&edits, draft)?;
    write(planner, client, path, &gateway, &moved)?;
    Ok(true)
}

impl Mover<'_> {
    /// Keeps the servers that the client can treat as one, and returns how they are approved.
    fn keep_alike(
        &mut self,
        servers: &mut Vec<Server<'_>>,
        gateway: &GatewayEntry<'_>,
        permissions: &Permissions<'_>,
    ) -> Approval {
        self.sift(servers, |(entry, _)| permissions.obstacle(&entry.name));

        // They are approved as our entry is, or else as most of the approved ones are.
        let given = |(entry, _): &Server<'_>| permissions.approval(&entry.name);
        let count = |wanted: &Approval| servers.iter().filter(|s| given(s) == *wanted).count();
        let usual = [Approval::ThisUser, Approval::Everyone].into_iter().filter(|a| count(a) > 0);
        let approval = match gateway.settings {
            Some(_) => permissions.approval(&gateway.name),
            None => usual.max_by_key(count).unwrap_or(Approval::Nobody),
        };
        let reason = "servers behind one entry are enabled together; list it in `enabledMcpjsonServers` where the others are";
        self.sift(servers, |server| (given(server) != approval).then(|| reason.into()));

        // Their settings in the client are those of our entry, or else the fewest.
        let client = self.client;
        let settings_of = |(_, definition): &Server<'_>| settings(client, definition);
        let fewest = servers.iter().map(settings_of).min_by_key(Map::len);
        let shared = gateway.settings.clone().or(fewest).unwrap_or_default();
        self.sift(servers, |server| {
            let its = settings_of(server);
            let key = its.keys().chain(shared.keys()).find(|&k| its.get(k) != shared.get(k))?;
            Some(format!("servers behind one entry share `{key}`; give them all the same"))
        });
        approval
    }

    /// Gives a table to each server whose permissions can go along, and returns the edits for those.
    fn place<'s>(
        &mut self,
        servers: Vec<Server<'s>>,
        permissions: &Permissions<'_>,
        limits: &TimeLimits,
    ) -> (Vec<Moved<'s>>, Vec<Edit>) {
        let implied = limits.implied(servers.iter().map(|&(_, definition)| definition));
        let (mut moved, mut edits) = (Vec::new(), Vec::new());
        for (entry, definition) in servers {
            let placed = self.tables.place(&entry.name, definition, limits);
            match permissions.carry(&entry.name, &placed.name) {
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
            self.tables.add(&entry.name, &placed, extra, limits);
            self.note_differences(entry, definition, &placed);
            moved.push((entry, definition, placed));
        }
        (moved, edits)
    }

    fn note_differences(&mut self, entry: &Entry, definition: &Definition, placed: &Placed) {
        let (Self { file, tables, notes, .. }, old, name) = (self, &entry.name, &placed.name);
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
        for key in definition.client_keys.iter().filter(|key| key.role == Role::Remark) {
            notes.push(format!(
                "`{}` of `{old}` in {file} is dropped: briefgate has no use for it",
                key.node.key
            ));
        }
    }

    /// Drops each server for which `obstacle` has a reason to stay.
    fn sift(
        &mut self,
        all: &mut Vec<Server<'_>>,
        obstacle: impl Fn(&Server<'_>) -> Option<String>,
    ) {
        all.retain(|server| obstacle(server).inspect(|why| self.stay(server.0, why)).is_none());
    }

    fn stay(&mut self, entry: &Entry, reason: &str) {
        self.notes.push(format!("`{}` stays in {}: {reason}", entry.name, self.file));
    }
}

/// Puts our entry in place of those of the servers that moved.
fn write(
    planner: &mut Planner,
    client: &Setup,
    path: &Path,
    gateway: &GatewayEntry<'_>,
    moved: &[Moved<'_>],
) -> Result<(), Error> {
    let Planner { draft, tables, our_config, earlier_servers, moves, may_need_login, .. } = planner;
    draft.edit(our_config, |ours| ours.set(&["servers"], tables.servers.clone().into()))?;

    let names = Vec::from_iter(moved.iter().map(|(.., placed)| placed.name.clone()));
    let earlier = if gateway.serves_all() { &earlier_servers[..] } else { &[] };
    let gone: HashSet<&String> = moved.iter().map(|(entry, ..)| &entry.name).collect();
    draft.edit(path, |document| {
        let path = gateway.path(&[]);
        gateway.write(document, &[earlier, &names].concat())?;
        for (_, definition, placed) in moved {
            gateway.take_over(document, definition, placed)?;
        }
        gateway.forward(document, moved.iter().flat_map(|(.., to)| &to.converted.needed))?;
        document.keep_comments_at(&path);
        document.table(&path[..path.len() - 1])?.retain(|name, _| !gone.contains(name));
        Ok(())
    })?;
    draft.mark_as_client(path);
    moves.push(format!("{} ({}): {}", client.dialect.client, draft.name(path), names.join(", ")));
    let has = |name: &String, key| tables.servers[name].get(key).is_some();
    may_need_login.extend(names.into_iter().filter(|n| has(n, "url") && !has(n, "headers")));
    Ok(())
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
        let note = format!(
            "a client gives its servers your variables, such as KUBECONFIG, and these get only general ones: {}; set `inherit_env` to true or false for each in {FILE_NAME}",
            lacking.join(", ")
        );
        notes.extend((!notes.contains(&note)).then_some(note));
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
