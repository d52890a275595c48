//! Which of a client's events run our hook in a project. An earlier `init` installed fewer.

use std::path::Path;

use briefgate_wire::Json;

use crate::agents::{HookClient, Hooks};
use crate::os;

const LARGEST_FILE: usize = 4 << 20;
/// Only a plugin that passes on how a command ended has this word.
const SIGN_OF_OUTCOMES: &str = "exit_code";

/// The file that has our hook, if no file has it for this event. Where none has it at all, it is
/// installed in some way that we cannot see, or not yet.
pub(crate) fn file_that_lacks(
    event: &str,
    client: HookClient,
    root: &Path,
) -> Option<&'static str> {
    let text_of = |file: &str| {
        let in_home =
            file.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        os::small_text(&in_home.unwrap_or_else(|| root.join(file)), LARGEST_FILE)
            .unwrap_or_default()
    };
    let setup = client.agent.setup?;
    let file = match setup.hooks? {
        Hooks::Commands { file, .. } => file,
        Hooks::Plugin { file, .. } => {
            let text = text_of(file);
            return (!text.is_empty() && !text.contains(SIGN_OF_OUTCOMES)).then_some(file);
        }
    };
    let is_ours = |hooks: Json<'_>| hooks.raw().contains("briefgate");
    let mut with_our_hook = None;
    for &file in [&file].into_iter().chain(setup.settings) {
        let text = text_of(file);
        let hooks =
            Json::parse(text.as_bytes(), 64).ok().and_then(|settings| settings.get("hooks"));
        if hooks.and_then(|hooks| hooks.get(event)).is_some_and(is_ours) {
            return None;
        }
        with_our_hook = with_our_hook.or(hooks.is_some_and(is_ours).then_some(file));
    }
    with_our_hook
}
