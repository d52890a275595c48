//! Writing a changed value over the TOML text that it was read from.

use serde_json::{Map, Value};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike};

use super::layout::LONGEST_LIST;

type Members = Map<String, Value>;

pub(super) fn rewrite(text: &str, old: &Value, new: &Value) -> Option<String> {
    let mut root: DocumentMut = text.parse().ok()?;
    update(root.as_table_mut(), old.as_object()?, new.as_object()?)?;
    Some(root.to_string())
}

fn update(table: &mut dyn TableLike, old: &Members, new: &Members) -> Option<()> {
    // From the end, since each removal moves all that follows.
    old.keys().rev().filter(|&key| !new.contains_key(key)).for_each(|key| _ = table.remove(key));
    for (key, value) in new.iter().filter(|&(key, value)| old.get(key) != Some(value)) {
        match (old.get(key), value) {
            (Some(Value::Object(old)), Value::Object(new)) => {
                update(table.get_mut(key)?.as_table_like_mut()?, old, new)?;
            }
            (Some(Value::Array(old)), Value::Array(new)) if new.starts_with(old) => {
                let list = table.get_mut(key)?.as_array_mut()?;
                let is_plain = !list.to_string().contains(['\n', '#']);
                new[old.len()..].iter().for_each(|item| append(list, item));
                if is_plain {
                    wrap(list);
                }
            }
            (Some(_), _) => {
                let (written, mut value) = (table.get_mut(key)?, to_toml(value));
                *value.decor_mut() = written.as_value()?.decor().clone();
                *written = value.into();
            }
            (None, _) => _ = table.insert(key, to_item(value)),
        }
    }
    Some(())
}

/// On a line of its own if the last item is.
fn append(list: &mut Array, item: &Value) {
    let last = list.len().checked_sub(1).and_then(|last| list.get(last));
    let prefix = last.and_then(|last| last.decor().prefix()?.as_str()).unwrap_or_default();
    let space = if list.is_empty() { "" } else { " " };
    let prefix = prefix.rfind('\n').map_or(space, |line| &prefix[line..]).to_owned();
    list.push_formatted(to_toml(item).decorated(prefix, ""));
}

/// A table of tables has no heading of its own. Any other has one, and holds its tables inline.
fn to_item(value: &Value) -> Item {
    let Value::Object(members) = value else { return to_toml(value).into() };
    if !members.values().all(Value::is_object) {
        return Item::Table(members.iter().map(|(key, value)| (key, to_toml(value))).collect());
    }
    let mut table: Table = members.iter().map(|(key, value)| (key, to_item(value))).collect();
    table.set_implicit(!members.is_empty());
    Item::Table(table)
}

fn to_toml(value: &Value) -> toml_edit::Value {
    match value {
        Value::Null => "".into(),
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => {
            number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Into::into)
        }
        Value::String(text) => text.into(),
        Value::Array(items) => {
            let mut list: Array = items.iter().map(to_toml).collect();
            wrap(&mut list);
            list.into()
        }
        Value::Object(members) => {
            members.iter().map(|(key, v)| (key, to_toml(v))).collect::<InlineTable>().into()
        }
    }
}

/// Gives each item of a long list its own line.
fn wrap(list: &mut Array) {
    if list.to_string().len() > LONGEST_LIST {
        list.iter_mut().for_each(|item| item.decor_mut().set_prefix("\n  "));
        list.set_trailing("\n");
        list.set_trailing_comma(true);
    }
}
