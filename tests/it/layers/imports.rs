//! Which files of a crate use which. Each path is followed through `use` declarations to the file
//! that defines its item, so a re-export by itself makes no file depend on another.
//!
//! Test modules are left out. So are method calls, since only the compiler knows their types.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Item, ItemUse, UseTree, Visibility};

/// For each file, the other files that it uses, each with the name of one item that it takes.
pub(super) type Imports = BTreeMap<PathBuf, BTreeMap<PathBuf, String>>;

type ItemPath = Vec<String>;

#[derive(Default)]
struct Module {
    /// From the crate's root. Modules that are compiled for different systems share one.
    path: ItemPath,
    file: PathBuf,
    defined: BTreeSet<String>,
    /// What each name that a `use` brings in stands for.
    aliases: BTreeMap<String, ItemPath>,
    used: Vec<ItemPath>,
    /// The names of its local variables.
    variables: BTreeSet<String>,
}

pub(super) fn of_crate(root: &Path) -> Imports {
    let mut modules = Vec::new();
    read_file(root, Vec::new(), &mut modules);
    let mut imports = Imports::new();
    for module in &modules {
        let used_files = imports.entry(module.file.clone()).or_default();
        let is_local = |path: &ItemPath| {
            module.defined.contains(&path[0])
                || path.len() == 1 && module.variables.contains(&path[0])
        };
        for path in module.used.iter().filter(|path| !is_local(path)) {
            let files = resolve(&modules, &module.path, path, 0);
            for file in files.into_iter().filter(|&file| file != module.file) {
                used_files.entry(file.to_owned()).or_insert(path.join("::"));
            }
        }
    }
    imports
}

/// The files that define what `path` names inside the module `scope`. There are none for a module,
/// a local variable, or another crate's item.
fn resolve<'a>(all: &'a [Module], scope: &[String], path: &[String], hops: u8) -> Vec<&'a Path> {
    // `use toml;` would otherwise be followed for ever.
    const MOST_HOPS: u8 = 16;
    let Some((first, rest)) = path.split_first().filter(|_| hops < MOST_HOPS) else {
        return Vec::new();
    };
    let child = [scope, std::slice::from_ref(first)].concat();
    match first.as_str() {
        "crate" => resolve(all, &[], rest, hops),
        "super" => resolve(all, &scope[..scope.len() - 1], rest, hops),
        "self" => resolve(all, scope, rest, hops),
        _ if !rest.is_empty() && all.iter().any(|module| module.path == child) => {
            resolve(all, &child, rest, hops)
        }
        _ => (all.iter().filter(|module| module.path == scope))
            .flat_map(|module| match module.aliases.get(first) {
                _ if module.defined.contains(first) => vec![module.file.as_path()],
                Some(target) => resolve(all, scope, &[target, rest].concat(), hops + 1),
                None => Vec::new(),
            })
            .collect(),
    }
}

fn read_file(file: &Path, path: ItemPath, modules: &mut Vec<Module>) {
    let text = std::fs::read_to_string(file).unwrap_or_else(|_| panic!("no {}", file.display()));
    let owns_folder = path.is_empty() || file.ends_with("mod.rs");
    let folder = if owns_folder { file.with_file_name("") } else { file.with_extension("") };
    read_items(&syn::parse_file(&text).unwrap().items, file, &folder, path, modules);
}

fn read_items(items: &[Item], file: &Path, folder: &Path, path: ItemPath, all: &mut Vec<Module>) {
    let mut module = Module { path, file: file.to_owned(), ..Module::default() };
    for item in items {
        let Item::Mod(child) = item else {
            module.defined.extend(defined_name(item));
            module.visit_item(item);
            continue;
        };
        let name = child.ident.to_string();
        let path = [&module.path[..], std::slice::from_ref(&name)].concat();
        if attribute_texts(&child.attrs, "cfg").any(|condition| condition.contains("test")) {
            continue;
        }
        if let Some((_, items)) = &child.content {
            read_items(items, file, &folder.join(&name), path, all);
            continue;
        }
        let for_one_system = |text: String| Some(folder.join(text.split('"').nth(1)?));
        let mut files =
            Vec::from_iter(attribute_texts(&child.attrs, "cfg_attr").flat_map(for_one_system));
        if files.is_empty() {
            let flat = folder.join(format!("{name}.rs"));
            files.push(if flat.exists() { flat } else { folder.join(name).join("mod.rs") });
        }
        files.iter().for_each(|file| read_file(file, path.clone(), all));
    }
    all.push(module);
}

/// What stands between the brackets of each attribute of this name.
fn attribute_texts(attributes: &[Attribute], name: &str) -> impl Iterator<Item = String> {
    let named = attributes.iter().filter(move |attribute| attribute.path().is_ident(name));
    named.map(|attribute| attribute.meta.require_list().unwrap().tokens.to_string())
}

fn defined_name(item: &Item) -> Option<String> {
    let name = match item {
        Item::Const(item) => &item.ident,
        Item::Enum(item) => &item.ident,
        Item::Fn(item) => &item.sig.ident,
        Item::Static(item) => &item.ident,
        Item::Struct(item) => &item.ident,
        Item::Trait(item) => &item.ident,
        Item::Type(item) => &item.ident,
        _ => return None,
    };
    Some(name.to_string())
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add_use(&item.tree, Vec::new(), !matches!(item.vis, Visibility::Inherited));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.used.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        self.variables.insert(pattern.ident.to_string());
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.add_paths_in(call.tokens.clone());
    }
}

impl Module {
    fn add_use(&mut self, tree: &UseTree, mut path: ItemPath, is_reexport: bool) {
        let (name, alias) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_use(&step.tree, path, is_reexport);
            }
            UseTree::Group(group) => {
                let trees = group.items.iter();
                return trees.for_each(|tree| self.add_use(tree, path.clone(), is_reexport));
            }
            // An enum's variants all come from the enum's own file.
            UseTree::Glob(_)
                if path.last().is_some_and(|name| name.starts_with(char::is_uppercase)) =>
            {
                return self.used.extend([path]);
            }
            UseTree::Glob(_) => panic!("a `*` in {} hides what is used", self.file.display()),
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        path.extend((name != "self").then(|| name.to_string()));
        self.used.extend((!is_reexport).then(|| path.clone()));
        self.aliases.insert(alias.or(path.last().cloned()).unwrap(), path);
    }

    /// A macro's arguments are not parsed, so any names with `::` between them count as a path.
    fn add_paths_in(&mut self, tokens: TokenStream) {
        let mut punctuation = String::new();
        for token in tokens {
            match token {
                TokenTree::Punct(mark) => {
                    punctuation.push(mark.as_char());
                    continue;
                }
                TokenTree::Group(group) => self.add_paths_in(group.stream()),
                TokenTree::Ident(name) => match (punctuation.as_str(), self.used.last_mut()) {
                    ("::", Some(path)) => path.push(name.to_string()),
                    (".", _) => {}
                    _ => self.used.push(vec![name.to_string()]),
                },
                TokenTree::Literal(_) => {}
            }
            punctuation.clear();
        }
    }
}
