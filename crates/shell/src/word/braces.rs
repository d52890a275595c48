//! Brace expansion: `a{b,c}` and `{1..3}`.

use super::letter::{Letter, text_of};
use crate::effects::UNKNOWN;
use crate::limits::{Budget, Limit};

/// Beyond this many, the rest of a sequence is one unknown word. Long ones only count rounds.
const LONGEST_SEQUENCE: usize = 256;

pub(super) fn expand(word: Vec<Letter>, budget: &Budget) -> Result<Vec<Vec<Letter>>, Limit> {
    let (mut unfinished, mut words) = (vec![word], Vec::new());
    while let Some(word) = unfinished.pop() {
        let Some(Group { start, end, choices }) = first_group(&word) else {
            words.push(word);
            continue;
        };
        for choice in choices.iter().rev() {
            budget.spend_on_text(word.len() * size_of::<Letter>())?;
            unfinished.push([&word[..start], choice, &word[end + 1..]].concat());
        }
    }
    Ok(words)
}

struct Group {
    start: usize,
    end: usize,
    choices: Vec<Vec<Letter>>,
}

/// The first pair of braces to close that holds a list or a sequence. Taking an inner pair first
/// can repeat a word, as in `{a,{b,c}}`, but never gives one that the shell would not.
fn first_group(word: &[Letter]) -> Option<Group> {
    // For each open brace, its position and then those of its commas.
    let mut open: Vec<Vec<usize>> = Vec::new();
    for (at, letter) in word.iter().enumerate() {
        match letter {
            Letter::Bare('{') => open.push(vec![at]),
            Letter::Bare(',') => open.last_mut().into_iter().for_each(|marks| marks.push(at)),
            Letter::Bare('}') => {
                let Some(mut marks) = open.pop() else { continue };
                marks.push(at);
                let between = |pair: &[usize]| word[pair[0] + 1..pair[1]].to_vec();
                let choices = match marks[..] {
                    [start, end] => sequence(&word[start + 1..end]),
                    _ => Some(marks.windows(2).map(between).collect()),
                };
                if let Some(choices) = choices {
                    return Some(Group { start: marks[0], end: at, choices });
                }
            }
            _ => {}
        }
    }
    None
}

fn sequence(inside: &[Letter]) -> Option<Vec<Vec<Letter>>> {
    /// Three numbers of 32 bits, with the dots between them.
    const LONGEST_SPELLING: usize = 37;
    let text = (inside.len() <= LONGEST_SPELLING).then(|| text_of(inside))?;
    let (first, rest) = text.split_once("..")?;
    let (last, stride) = rest.split_once("..").unwrap_or((rest, "1"));
    let stride = i64::from(stride.parse::<i32>().ok()?).abs().max(1);
    let (from, to, is_letters) = match (first.as_bytes(), last.as_bytes()) {
        ([from @ b'A'..=b'z'], [to @ b'A'..=b'z']) => (i32::from(*from), i32::from(*to), true),
        _ => (first.parse().ok()?, last.parse().ok()?, false),
    };
    let (from, to) = (i64::from(from), i64::from(to));
    let is_padded = [first, last].iter().any(|end| end.len() > 1 && end.starts_with('0'));
    let width = if is_padded { first.len().max(last.len()) } else { 0 };
    let spell = |index: i64| match from + index * stride * (to - from).signum() {
        _ if index == LONGEST_SEQUENCE as i64 => UNKNOWN.to_owned(),
        code if is_letters => char::from(code as u8).to_string(),
        number => format!("{number:0width$}"),
    };
    let items = (0..=(to - from).abs() / stride).take(LONGEST_SEQUENCE + 1).map(spell);
    Some(items.map(|item| item.chars().map(Letter::Quoted).collect()).collect())
}
