//! Backslash escapes, as `$'…'`, `echo -e` and `printf` read them.

pub(crate) fn decode(mut text: &str) -> String {
    let mut decoded = String::with_capacity(text.len());
    while let Some((before, after)) = text.split_once('\\') {
        decoded.push_str(before);
        let (character, length) = escape(after).unwrap_or(('\\', 0));
        decoded.push(character);
        text = &after[length..];
    }
    decoded + text
}

/// The character that the text after a backslash stands for, and how many bytes spell it.
fn escape(text: &str) -> Option<(char, usize)> {
    let number = |skipped: usize, radix: u32, most_digits: usize| {
        let digits = text[skipped..].chars().take(most_digits).take_while(|c| c.is_digit(radix));
        let end = skipped + digits.count();
        let character = char::from_u32(u32::from_str_radix(&text[skipped..end], radix).ok()?)?;
        // A zero byte ends a name in a list such as `xargs -0` reads, and so does a new line here.
        Some((if character == '\0' { '\n' } else { character }, end))
    };
    let character = match text.chars().next()? {
        'x' => return number(1, 16, 2),
        'u' => return number(1, 16, 4),
        'U' => return number(1, 16, 8),
        '0' => return number(0, 8, 4),
        '1'..='7' => return number(0, 8, 3),
        'a' => '\x07',
        'b' => '\x08',
        'e' | 'E' => '\x1b',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        plain @ ('\\' | '\'' | '"') => plain,
        _ => return None,
    };
    Some((character, 1))
}

/// Takes the text before the first `end` that no backslash escapes, and skips that `end` too.
pub(crate) fn take_until<'a>(text: &mut &'a str, end: char) -> &'a str {
    let mut is_escaped = false;
    let at = text.find(|character| {
        let is_end = character == end && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        is_end
    });
    let (taken, rest) = at.map_or((*text, ""), |at| (&text[..at], &text[at + end.len_utf8()..]));
    *text = rest;
    taken
}

pub(crate) fn take_character(text: &mut &str) -> Option<char> {
    let character = text.chars().next()?;
    *text = &text[character.len_utf8()..];
    Some(character)
}
