//! `${VARIABLES}` in a URL, where a password may have characters that would end its part of the URL.

use std::ops::Range;

use briefgate_gate::Problem;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::table::Located;
use super::variables::Variables;

/// All but RFC 3986's unreserved characters.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const ENDS_OF_AUTHORITY: [char; 3] = ['/', '?', '#'];

impl Variables<'_> {
    /// Like [`Self::expand`], but a user or password that comes from a variable is percent-encoded.
    pub(super) fn expand_url(
        &self,
        text: &Located<String>,
        secrets: &mut Vec<String>,
    ) -> Result<String, Problem> {
        let Some(credentials) = credentials_with_variables(&text.value) else {
            return self.expand(text, secrets);
        };
        let mut expand =
            |part: &str| self.expand(&Located { value: part.to_owned(), line: text.line }, secrets);
        let before = expand(&text.value[..credentials.start])?;
        let after = expand(&text.value[credentials.end..])?;
        // One variable may hold both, as `user:password`.
        let parts = Vec::from_iter(expand(&text.value[credentials])?.splitn(2, ':').map(encode));
        Ok(before + &parts.join(":") + &after)
    }
}

/// The URL without its user and password, if they have a variable in them.
pub(super) fn without_variable_credentials(text: &Located<String>) -> Option<Located<String>> {
    let credentials = credentials_with_variables(&text.value)?;
    let mut rest = text.clone();
    rest.value.replace_range(credentials.start..=credentials.end, "");
    Some(rest)
}

/// Where the text between `://` and `@` is, if it has a variable in it.
fn credentials_with_variables(text: &str) -> Option<Range<usize>> {
    // The default in `${NAME:-default}` may have any character, so variables are masked first.
    let mut masked = text.to_owned();
    while let Some(start) = masked.find("${") {
        let length = masked[start..].find('}')? + 1;
        masked.replace_range(start..start + length, &"_".repeat(length));
    }
    let start = masked.find("://")? + "://".len();
    let authority = masked[start..].split(ENDS_OF_AUTHORITY).next()?;
    let credentials = start..start + authority.rfind('@')?;
    text[credentials.clone()].contains("${").then_some(credentials)
}

/// A value that can be read as percent-encoded already is not encoded twice.
fn encode(value: &str) -> String {
    let decoded = percent_decode_str(value).decode_utf8().ok();
    let decoded = decoded.filter(|_| !value.contains(ENDS_OF_AUTHORITY));
    utf8_percent_encode(decoded.as_deref().unwrap_or(value), ESCAPED).to_string()
}
