//! Inside `$(…)`, the tokenizer overlooks some comments, and takes the `)` of a `case` pattern for
//! the end. In a test's regex, it takes a `#` for a comment. It is given a copy of the text in which
//! one character is changed at each of those. That keeps every position, so words can be taken from
//! the real text afterwards, and it does no harm if the character turns out to be quoted.

/// How far a pattern, or the word between `case` and `in`, is looked for.
const REACH: usize = 200;

/// Gives `None` if the text needs no change.
pub(super) fn mend(text: &str) -> Option<String> {
    let start = text.find("$(").or_else(|| text.contains("=~").then_some(text.len()))?;
    let mut mended = text.as_bytes().to_vec();
    hide_hashes_in_regexes(text, &mut mended);
    put_comments_on_their_own_lines(&mut mended[start..]);
    if text.contains("esac") {
        open_case_patterns(&text[start..], &mut mended[start..]);
    }
    String::from_utf8(mended).ok().filter(|mended| mended != text)
}

/// As in `[[ $line =~ ^(#|$) ]]`.
fn hide_hashes_in_regexes(text: &str, mended: &mut [u8]) {
    let mut start = 0;
    for piece in text.split_inclusive('\n').flat_map(|line| line.split_inclusive(" ]]")) {
        let regex = piece.find("[[ ").and_then(|at| Some(at + piece[at..].find("=~")?));
        if let Some(regex) = regex.filter(|_| piece.ends_with(" ]]")) {
            let hashes = mended[start + regex..start + piece.len()].iter_mut();
            hashes.filter(|byte| **byte == b'#').for_each(|byte| *byte = b'_');
        }
        start += piece.len();
    }
}

/// After a `<<`, a new line would begin the here-document.
fn put_comments_on_their_own_lines(text: &mut [u8]) {
    let mut is_after_here_operator = false;
    for at in 2..text.len() {
        match text[at - 2..=at] {
            [_, _, b'\n'] => is_after_here_operator = false,
            [_, b'<', b'<'] => is_after_here_operator = true,
            [b'\\', ..] => {}
            [_, b' ' | b'\t', b'#'] if !is_after_here_operator => text[at - 1] = b'\n',
            _ => {}
        }
    }
}

/// A pattern may have a `(` before it, which balances its `)`.
fn open_case_patterns(text: &str, mended: &mut [u8]) {
    let near = |at: usize| &text.as_bytes()[at..text.len().min(at + REACH)];
    let after_in = text.match_indices("case ").filter_map(|(at, _)| {
        let is_in = |four: &[u8]| four.starts_with(b" in") && four[3].is_ascii_whitespace();
        near(at).windows(4).position(is_in).map(|found| at + found + 3)
    });
    let after_item = [";;", ";&"].into_iter().flat_map(|end| text.match_indices(end));
    for at in after_in.chain(after_item.map(|(at, _)| at + 2)) {
        let pattern = near(at).trim_ascii_start();
        let blanks = near(at).len() - pattern.len();
        let is_open = pattern.iter().find(|byte| b"();\n#".contains(byte)) == Some(&b')');
        if blanks > 0 && is_open && !pattern.starts_with(b"esac") {
            mended[at + blanks - 1] = b'(';
        }
    }
}
