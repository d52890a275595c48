//! Keeping a URL's password off git's command line, which every user of the machine can read.

use std::process::Command;

use percent_encoding::percent_decode_str;
use url::Url;

/// A credential helper, as gitcredentials(7) describes them, that answers from its environment.
const HELPER: &str = r#"!f() { test "$1" = get && printf 'username=%s\npassword=%s\n' "$BRIEFGATE_GIT_USER" "$BRIEFGATE_GIT_PASSWORD"; }; f"#;

/// A user with no password is a token if it is this long. A name's password is left to git's helpers.
const SHORTEST_TOKEN: usize = 20;

/// Gives git the user and password of `argument` by its environment, if that is a web address with
/// a secret, and returns the address without them. This must come before git's subcommand is added.
pub(super) fn move_to_environment(argument: &str, git: &mut Command) -> Option<String> {
    let mut url = Url::parse(argument).ok().filter(|url| url.scheme().starts_with("http"))?;
    // The helper's answer is in lines. git itself refuses a URL with a line break in a credential.
    let decode = |text| {
        let text = percent_decode_str(text).decode_utf8().ok()?;
        (!text.contains(char::is_control)).then(|| text.into_owned())
    };
    let user = decode(url.username())?;
    let is_a_token = user.len() >= SHORTEST_TOKEN && !user.contains('@');
    let password = decode(url.password().or(is_a_token.then_some(""))?)?;
    url.set_username("").and(url.set_password(None)).ok()?;

    // The empty value sets the user's own helpers aside, and another origin is told nothing.
    let key = format!("credential.{}.helper", url.origin().ascii_serialization());
    git.args(["-c", &format!("{key}="), "-c", &format!("{key}={HELPER}")]);
    git.env("BRIEFGATE_GIT_USER", user).env("BRIEFGATE_GIT_PASSWORD", password);
    Some(url.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_in_the_users_place_is_moved_and_a_name_is_left() {
        let moved = |user| {
            move_to_environment(&format!("https://{user}@git.example/r"), &mut Command::new("git"))
        };
        assert_eq!(moved("0123456789abcdef0123").as_deref(), Some("https://git.example/r"));
        assert_eq!(moved("me"), None);
        assert_eq!(moved("a.long.name%40mail.example"), None);
    }
}
