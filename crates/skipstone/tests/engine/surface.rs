//! The crate's public items are promises. `SKIPSTONE_BLESS=1` records additions.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use quote::{ToTokens, quote};
use syn::{Attribute, Fields, ImplItem, Item, UseTree, Visibility};

fn text(tokens: impl ToTokens) -> String {
    let spaced = tokens.to_token_stream().to_string();
    let tight = [" :: ", " < ", " ,", " >", "& ", " :", " ("].iter();
    let text = tight.fold(spaced, |text, gap| text.replace(gap, gap.trim()));
    text.replace(",)", ")").replace("mut self", "@self").replace("&@", "&mut ").replace('@', "")
}

fn is_public(visibility: &Visibility, attributes: &[Attribute]) -> bool {
    let is_hidden = attributes.iter().any(|one| text(one).contains("doc(hidden)"));
    matches!(visibility, Visibility::Public(_)) && !is_hidden
}

fn items(path: &Path) -> Vec<Item> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| items(&entry.unwrap().path())).collect(),
        Err(_) => syn::parse_file(&fs::read_to_string(path).unwrap()).unwrap().items,
    }
}

/// The names that the crate in `folder` exports, each with the crate or module that it is from.
fn exports(folder: &Path) -> Vec<(String, String)> {
    fn leaves(tree: &UseTree) -> Vec<String> {
        match tree {
            UseTree::Path(path) => leaves(&path.tree),
            UseTree::Group(group) => group.items.iter().flat_map(leaves).collect(),
            leaf => vec![text(leaf)],
        }
    }
    let mut all = Vec::new();
    for item in items(&folder.join("src/lib.rs")) {
        match item {
            Item::Use(item) if is_public(&item.vis, &item.attrs) => {
                let from = if let UseTree::Path(path) = &item.tree {
                    text(&path.ident)
                } else {
                    String::new()
                };
                all.extend(leaves(&item.tree).into_iter().map(|name| (from.clone(), name)));
            }
            Item::Mod(item) => assert!(!is_public(&item.vis, &item.attrs), "{}", item.ident),
            _ => {}
        }
    }
    all
}

/// A line for each thing that `item` offers under `name`.
fn describe(name: &str, item: &Item) -> Vec<String> {
    let traits = |attributes: &[Attribute]| -> Vec<_> {
        let kept = attributes.iter().map(|one| text(&one.meta));
        kept.filter(|one| one.starts_with("derive") || one == "non_exhaustive").collect()
    };
    match item {
        Item::Fn(item) if item.sig.ident == name && is_public(&item.vis, &item.attrs) => {
            vec![text(&item.sig)]
        }
        Item::Type(item) if item.ident == name && is_public(&item.vis, &item.attrs) => {
            let (generics, meaning) = (&item.generics, &item.ty);
            vec![text(quote!(type #generics = #meaning))]
        }
        Item::Struct(item) if item.ident == name && is_public(&item.vis, &item.attrs) => {
            let fields = item.fields.iter().filter(|field| is_public(&field.vis, &field.attrs));
            let fields = fields.map(|field| format!("{}: {}", text(&field.ident), text(&field.ty)));
            fields.chain(traits(&item.attrs)).collect()
        }
        Item::Enum(item) if item.ident == name && is_public(&item.vis, &item.attrs) => {
            let variants = item.variants.iter().map(|variant| match &variant.fields {
                Fields::Unit => text(&variant.ident),
                fields => {
                    let types: Vec<_> = fields.iter().map(|field| text(&field.ty)).collect();
                    format!("{}({})", variant.ident, types.join(", "))
                }
            });
            variants.chain(traits(&item.attrs)).collect()
        }
        Item::Impl(item)
            if text(&item.self_ty).trim_start_matches('&').split('<').next() == Some(name) =>
        {
            let member = |member: &ImplItem| match member {
                ImplItem::Fn(one) if is_public(&one.vis, &one.attrs) => Some(text(&one.sig)),
                ImplItem::Const(one) if is_public(&one.vis, &one.attrs) => {
                    Some(format!("const {}", one.ident))
                }
                _ => None,
            };
            let implemented = item.trait_.iter().map(|(path, _)| format!("impl {}", text(path)));
            item.items.iter().filter_map(member).chain(implemented).collect()
        }
        _ => Vec::new(),
    }
}

#[test]
fn the_surface_is_as_recorded() {
    let (ours, mut lines) = (Path::new(env!("CARGO_MANIFEST_DIR")), BTreeSet::new());
    let sources = [
        "skipstone",
        "skipstone_files",
        "skipstone_formats",
        "skipstone_table",
        "skipstone_text",
        "skipstone_mask",
    ]
    .map(|name| (name, items(&ours.with_file_name(name.replace('_', "-")).join("src"))));
    let masks = exports(&ours.with_file_name("skipstone-mask"));
    let masks = masks.into_iter().map(|(_, name)| ("mask::", "skipstone_mask".to_owned(), name));
    let named = exports(ours).into_iter().map(|(from, name)| ("", from, name));
    for (prefix, from, name) in named.chain(masks) {
        let (_, items) = sources.iter().find(|(name, _)| *name == from).unwrap_or(&sources[0]);
        let offered = items.iter().flat_map(|item| describe(&name, item));
        lines.extend(offered.map(|line| format!("{prefix}{name}: {line}\n")));
        lines.insert(format!("{prefix}{name}\n"));
    }
    let (surface, record) = (String::from_iter(lines), ours.join("../../surface/rust.txt"));
    if std::env::var_os("SKIPSTONE_BLESS").is_some() {
        fs::write(&record, &surface).unwrap();
    }
    assert!(surface == fs::read_to_string(record).unwrap(), "bless it, and read the diff");
}
