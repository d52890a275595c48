//! The parts of a value that a server might repeat by themselves, such as the password in a URL.

use percent_encoding::percent_decode_str;

use super::words::{are_known, are_words, names_secret};
use super::{HOLE, Label, assignment, is_number, is_plain};

/// Blanking out anything shorter would garble a message, and hide next to nothing.
const SHORTEST: usize = 3;
const SEPARATORS: &str = ":@/\\=?&#;,(){}[]\"'";

/// What to blank out of a server's words, so that they give away nothing of this value.
pub(in crate::config) fn secrets_in(label: Label<'_>, text: &str) -> Vec<String> {
    if is_plain(label, text) {
        return Vec::new();
    }
    let mut parts = vec![text];
    if text.contains(char::is_whitespace) {
        add_from_script(text, &mut parts);
    } else {
        add_from_word(text, &mut parts);
    }
    let is_labelled = names_secret(label.name());
    parts.retain(|part| part.len() >= SHORTEST || (is_labelled && *part == text));
    let decoded = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
    let mut secrets: Vec<_> = parts.iter().flat_map(|&part| [part.into(), decoded(part)]).collect();
    secrets.dedup();
    secrets
}

/// A script is mostly ordinary words, which its errors need. So only the telling ones count.
fn add_from_script<'a>(text: &'a str, parts: &mut Vec<&'a str>) {
    let mut follows_label = false;
    for word in text.split_whitespace().map(|word| word.trim_matches(|c| "\"';,{}".contains(c))) {
        let assigned = word.split_once(['=', ':']).filter(|(_, value)| !value.is_empty());
        let is_assignment = assigned.is_some_and(|(key, _)| names_secret(key));
        let is_scheme = ["Bearer", "Basic"].contains(&word);
        if follows_label && !is_scheme {
            parts.push(word);
        } else if is_assignment || word.contains(['@', '?']) || !are_words(word) {
            add_from_word(word, parts);
        }
        let is_label = word.starts_with('-') && !word.contains('=') || word.ends_with(':');
        follows_label = (is_label && names_secret(word)) || is_scheme;
    }
}

fn add_from_word<'a>(text: &'a str, parts: &mut Vec<&'a str>) {
    parts.extend(assignment(text, '=').map(|(_, value)| value));
    parts.extend(text.strip_prefix("-p"));
    let after_scheme = text.split_once("://").map_or(text, |(_, rest)| rest);
    let user = after_scheme.rsplit_once('@').map(|(user, _)| user);
    parts.extend(user.map(|user| user.split_once(':').map_or(user, |(_, password)| password)));

    let is_path = text.starts_with(['/', '.', '~', HOLE]);
    let mut is_value = false;
    for piece in after_scheme.split_inclusive(|c| SEPARATORS.contains(c)) {
        let part = piece.trim_end_matches(|c| SEPARATORS.contains(c));
        // The names of keys, users, hosts and folders say what went wrong, so they are left.
        let is_name =
            is_path || piece.ends_with(['=', ':']) || part.contains('.') || is_number(part);
        if !(are_known(part) || (is_name && !is_value && are_words(part))) {
            parts.push(part);
        }
        is_value = piece.ends_with('=');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_found_by_itself_and_the_words_around_it_are_left() {
        for (value, secret, left) in [
            ("user:swordfish@tcp(db.example)/app", "swordfish", "user"),
            ("postgres://admin:p%40ss%2Fword@db.example:5432/app", "p@ss/word", "db.example"),
            ("https://example.com/mcp?api_key=some.word", "some.word", "api_key"),
            ("https://example.com/s/swordfish/mcp", "swordfish", "example.com"),
            ("--login=swordfish", "swordfish", "--login"),
            ("-pswordfish", "swordfish", "-p"),
            ("exec psql --password swordfish --host there", "swordfish", "there"),
            ("PGPASSWORD=swordfish psql", "swordfish", "psql"),
            (r#"{"Authorization": "Bearer swordfish"}"#, "swordfish", "Authorization"),
        ] {
            let secrets = secrets_in(Label::After(""), value);
            let has = |text: &str| secrets.iter().any(|secret| secret == text);
            assert!(has(secret) && !has(left), "{value}: {secrets:?}");
        }
    }
}
