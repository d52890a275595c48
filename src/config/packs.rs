//! The rules that ship in the binary, in the folders of `packs/`. None is on unless `[rules] packs`
//! names its folder.

use briefgate_gate::{Problem, nearest};
use include_dir::{Dir, include_dir};

use super::table::strings;
use super::tree::Node;

static PACKS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/packs");

/// What the source of such a rule begins with, as in `pack:git/force-push`.
const SOURCE: &str = "pack:";

pub(crate) fn names() -> Vec<&'static str> {
    PACKS.dirs().filter_map(|pack| pack.path().to_str()).collect()
}

/// The name and the source of each rule in a pack.
pub(crate) fn rules_of(pack: &str) -> impl Iterator<Item = (String, String)> {
    let files = PACKS.get_dir(pack).into_iter().flat_map(Dir::files);
    let names = files.filter_map(|file| file.path().to_str()?.strip_suffix(".md"));
    names.map(|name| (name.to_owned(), format!("{SOURCE}{name}")))
}

/// `None` if the source is not a pack's.
pub(crate) fn text_of(source: &str) -> Option<&'static [u8]> {
    Some(PACKS.get_file(format!("{}.md", source.strip_prefix(SOURCE)?))?.contents())
}

pub(super) fn read(node: &Node) -> Result<Vec<&'static str>, Problem> {
    let (listed, mut known) = (strings(node)?, names());
    if let Some(unknown) = listed.iter().find(|name| !known.contains(&&*name.value)) {
        let help = match nearest(&unknown.value, known.iter().copied()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("the packs are {}", known.join(", ")),
        };
        return Err(Problem::error(
            unknown.line,
            format!("there is no pack `{}`", unknown.value),
            help,
        ));
    }
    known.retain(|pack| listed.iter().any(|name| name.value == *pack));
    Ok(known)
}
