//! Bytes to text. A file is UTF-8 unless its byte-order mark says otherwise. Nothing is guessed,
//! because a wrong guess would silently change what a scope matches.

use crate::problem::Problem;

#[derive(Debug, Default)]
pub struct Decoded {
    /// It has `\n` for every line ending, and U+FFFD for bytes that could not be read.
    pub text: String,
    /// Says so if there were such bytes. The caller adds the file's name.
    pub warning: Option<Problem>,
}

/// Returns `None` for a binary file.
pub fn decode(bytes: &[u8]) -> Option<Decoded> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        return None;
    }
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let warning = is_malformed.then(|| {
        let line = text.lines().position(|line| line.contains('\u{fffd}')).unwrap_or(0) + 1;
        let message = "this file is not UTF-8, so some of its characters cannot be read";
        Problem::warning(line, message, "save it as UTF-8")
    });
    Some(Decoded { text, warning })
}
