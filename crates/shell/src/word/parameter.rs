//! The parts of `${name[subscript]operator operand}`, and what the operators make of a value.

use std::rc::Rc;

use super::letter::{Letter, pattern_of, text_of};
use crate::limits::{Budget, Limit};
use crate::wildcard;

/// Longer ones come before their own beginnings.
const OPERATORS: &[&str] =
    &[":-", ":=", ":+", ":?", "-", "=", "+", "?", "##", "#", "%%", "%", "//", "/", "^^", ",,"];

pub(super) struct Parameter<'a> {
    /// Empty for a form that is not worked out, such as `${#name}` or `${!name}`.
    pub(super) name: &'a str,
    subscript: &'a str,
}

impl<'a> Parameter<'a> {
    pub(super) fn named(name: &'a str) -> Self {
        Self { name, subscript: if matches!(name, "@" | "*") { name } else { "0" } }
    }

    /// Takes what follows `${`, up to the operator.
    pub(super) fn take(text: &mut &'a str) -> Self {
        let mut parameter = Self::named(take_name(text, true).unwrap_or_default());
        if let Some(inside) = text.strip_prefix('[') {
            let after = inside.trim_start_matches(|c: char| c.is_ascii_digit() || "@*".contains(c));
            parameter.subscript = &inside[..inside.len() - after.len()];
            *text = after.strip_prefix(']').unwrap_or(text);
        }
        parameter
    }

    /// The elements of the variable's value that the subscript picks.
    pub(super) fn select(&self, value: Option<Rc<[String]>>) -> Option<Rc<[String]>> {
        match self.subscript {
            "@" | "*" => value,
            "0" if value.as_ref()?.len() == 1 => value,
            index => Some(value?.get(index.parse::<usize>().ok()?).cloned().into_iter().collect()),
        }
    }
}

/// Takes a variable's name. Without braces, `$10` is `$1` and a zero.
pub(super) fn take_name<'a>(text: &mut &'a str, is_braced: bool) -> Option<&'a str> {
    let length = match text.bytes().next()? {
        b'0'..=b'9' if !is_braced => 1,
        b'#' | b'!' if is_braced => return None,
        b'@' | b'*' | b'#' | b'?' | b'-' | b'$' | b'!' => 1,
        _ => text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count(),
    };
    let (name, rest) = text.split_at(length);
    *text = rest;
    Some(name).filter(|name| !name.is_empty())
}

pub(super) fn take_operator(text: &mut &str) -> &'static str {
    let operator = OPERATORS.iter().find(|operator| text.starts_with(**operator)).unwrap_or(&"");
    *text = &text[operator.len()..];
    operator
}

/// A value after an operator that changes it, or `None` for one that is not worked out.
pub(super) fn change(
    elements: &[String],
    operator: &str,
    operand: &[Letter],
    budget: &Budget,
) -> Result<Option<Vec<String>>, Limit> {
    let mut changed = Vec::new();
    for value in elements {
        let tries = if operator.starts_with(['#', '%']) { value.len() } else { 1 };
        budget.spend_on_text(
            value.len().saturating_mul(tries).saturating_mul(1 + operand.len()) / 16,
        )?;
        match change_one(value, operator, operand) {
            Some(value) => changed.push(value),
            None => return Ok(None),
        }
    }
    Ok(Some(changed))
}

fn change_one(value: &str, operator: &str, operand: &[Letter]) -> Option<String> {
    let pattern = pattern_of(operand);
    let mut cuts = (0..=value.len()).filter_map(|at| value.split_at_checked(at));
    let is_start = |(start, _): &(&str, &str)| wildcard::matches(&pattern, start);
    let is_end = |(_, end): &(&str, &str)| wildcard::matches(&pattern, end);
    Some(match operator {
        "#" => cuts.find(is_start).map_or(value, |(_, end)| end).to_owned(),
        "##" => cuts.rfind(is_start).map_or(value, |(_, end)| end).to_owned(),
        "%" => cuts.rfind(is_end).map_or(value, |(start, _)| start).to_owned(),
        "%%" => cuts.find(is_end).map_or(value, |(start, _)| start).to_owned(),
        "^^" => value.to_uppercase(),
        ",," => value.to_lowercase(),
        "/" | "//" => {
            let mut sides = operand.splitn(2, |letter| *letter == Letter::Bare('/')).map(text_of);
            let old =
                sides.next().filter(|old| !old.is_empty() && !old.contains(['*', '?', '[']))?;
            let most = if operator == "/" { 1 } else { usize::MAX };
            value.replacen(&old, &sides.next().unwrap_or_default(), most)
        }
        "" if !operand.is_empty() => return None,
        _ => value.to_owned(),
    })
}
