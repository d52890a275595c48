//! Finding transcripts: those at the paths that were given, or the project's in the clients' folders.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::lines;
use super::past::Worktrees;
use super::transcript::{Source, Transcript, by_first_lines};
use crate::agents::{self, HookClient, ReplayFormat};

type Client = (HookClient, &'static ReplayFormat);

#[derive(Default)]
pub(crate) struct Found {
    pub(super) transcripts: Vec<Transcript>,
    /// The files that were left out, each with the reason.
    pub(crate) unread: Vec<String>,
}

impl Found {
    /// Every transcript at these paths, whichever project it is from.
    pub(crate) fn at(paths: &[PathBuf], root: &Path) -> Self {
        let (mut found, mut seen, clients) = (Self::default(), HashSet::new(), clients());
        for file in paths.iter().flat_map(|path| files_at(path, &clients)) {
            let read = file.map_err(|error| error.to_string()).and_then(|file| {
                let is_new = seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone()));
                let read = if is_new { transcripts_in(&file, &clients, root) } else { Ok(vec![]) };
                read.map_err(|error| format!("{}: {error}", file.display()))
            });
            match read {
                Ok(transcripts) => found.transcripts.extend(transcripts),
                Err(reason) => found.unread.push(reason),
            }
        }
        found
    }

    /// The conversations that began in the project, or in one of its linked worktrees.
    pub(crate) fn of_project(root: &Path) -> Self {
        Self { transcripts: of_project(root).collect(), unread: Vec::new() }
    }

    pub(crate) fn size(&self) -> u64 {
        self.transcripts.iter().map(|transcript| transcript.source.size).sum()
    }

    /// Where [`Self::of_project`] looks.
    pub(crate) fn usual_folders() -> Vec<PathBuf> {
        clients().into_iter().flat_map(|(_, format)| folders_of(format)).collect()
    }
}

pub(crate) fn has_transcripts(root: &Path) -> bool {
    of_project(root).next().is_some()
}

/// A file that cannot be read is left out in silence, since it is most likely another project's.
fn of_project(root: &Path) -> impl Iterator<Item = Transcript> {
    let worktrees = Worktrees::of(root);
    let of_client = move |client: Client| {
        let files = folders_of(client.1).into_iter().flat_map(move |it| files_at(&it, &[client]));
        files.flatten().flat_map(move |file| transcripts_in(&file, &[client], root)).flatten()
    };
    clients().into_iter().flat_map(of_client).filter(move |it| worktrees.has(&it.folder))
}

fn clients() -> Vec<Client> {
    agents::hook_clients().filter_map(|client| Some((client, client.agent.replay?))).collect()
}

fn folders_of(format: &ReplayFormat) -> Vec<PathBuf> {
    let (variable, usual) = format.home;
    let moved = std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
    let home = moved.or_else(|| Some(std::env::home_dir()?.join(usual)));
    home.iter().flat_map(|home| format.folders.iter().map(|folder| home.join(folder))).collect()
}

/// A file that is named itself may have any name. Only plain files count, since a pipe could wait
/// for ever.
fn files_at(
    path: &Path,
    clients: &[Client],
) -> impl Iterator<Item = walkdir::Result<PathBuf>> + use<> {
    let clients = clients.to_vec();
    let is_wanted = move |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        (entry.depth() == 0 || clients.iter().any(|(_, format)| (format.is_named)(&name)))
            && entry.path().is_file()
    };
    let entries = WalkDir::new(path).sort_by_file_name().into_iter();
    let wanted = entries.filter(move |entry| entry.as_ref().map_or(true, &is_wanted));
    wanted.map(|entry| Ok(entry?.into_path()))
}

fn transcripts_in(file: &Path, clients: &[Client], root: &Path) -> io::Result<Vec<Transcript>> {
    let read = |(client, format): Client, id, size| {
        Transcript::at(Source { client, format, path: file.into(), id, size }, root)
    };
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    for &client @ (_, format) in clients {
        if let Some(queries) = format.database.as_ref().filter(|_| (format.is_named)(&name)) {
            let listed = lines::in_database(file, queries)?.into_iter();
            return listed.map(|(id, size)| read(client, Some(id), size)).collect();
        }
    }
    let writer = |line: briefgate_wire::Json<'_>| {
        clients.iter().copied().find(|(_, format)| (format.is_its_line)(line))
    };
    let unknown = || io::Error::other("it has no conversation in a form that briefgate knows");
    let client = by_first_lines(file, writer)?.ok_or_else(unknown)?;
    Ok(vec![read(client, None, file.metadata()?.len())?])
}
