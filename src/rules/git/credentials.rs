//! Keeping a URL's password off git's command line, which every user of the machine can read.

use std::process::Command;

use percent_encoding::percent_decode_str;
use url::Url;

/// A credential helper, as gitcredentials(7) describes them, that answers from its environment.
const HELPER: &str = r#"!f() { test "$1" = get && printf 'username=%s\npassword=%s\n' "$BRIEFGATE_GIT_USER" "$BRIEFGATE_GIT_PASSWORD"; }; f"#;

/// Gives git the user and password of `argument` by its environment, if that is a web address with
/// both, and returns the address without them. This must come before git's subcommand is added.
pub(super) fn move_to_environment(argument: &str, git: &mut Command) -> Option<String> {
    let mut url = Url::parse(argument).ok().filter(|url| url.scheme().starts_with("http"))?;
    // The helper's answer is in lines. git itself refuses a URL with a line break in a credential.
    let decode = |text| {
        let text = percent_decode_str(text).decode_utf8().ok()?;
        (!text.contains(char::is_control)).then(|| text.into_owned())
    };
    let (user, password) = (decode(url.username())?, decode(url.password()?)?);
    url.set_username("").and(url.set_password(None)).ok()?;

    // The empty value sets the user's own helpers aside, and another origin is told nothing.
    let key = format!("credential.{}.helper", url.origin().ascii_serialization());
    git.args(["-c", &format!("{key}="), "-c", &format!("{key}={HELPER}")]);
    git.env("BRIEFGATE_GIT_USER", user).env("BRIEFGATE_GIT_PASSWORD", password);
    Some(url.into())
}
