//! A crate's source, grouped by the public module that exports it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use syn::{Ident, Item, Visibility};

/// A public module, or the crate's root, with the items of its private modules.
pub(crate) struct Module {
    krate: &'static str,
    name: Option<String>,
    pub(crate) items: Vec<Item>,
    /// Those of the whole crate.
    private_traits: Vec<Ident>,
}

impl Module {
    pub(crate) fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    pub(crate) fn path(&self) -> syn::Path {
        let segments: Vec<_> = [self.krate].into_iter().chain(self.name()).collect();
        syn::parse_str(&segments.join("::")).expect("these are identifiers")
    }

    /// Whether `name` is a trait, or a type of this module's, that users cannot name.
    pub(crate) fn hides(&self, name: &Ident) -> bool {
        let mut declarations = self
            .items
            .iter()
            .filter_map(|item| match item {
                Item::Enum(item) => Some((&item.ident, &item.vis)),
                Item::Struct(item) => Some((&item.ident, &item.vis)),
                _ => None,
            })
            .filter(|(declared, _)| *declared == name)
            .peekable();
        let is_hidden_type = declarations.peek().is_some()
            && !declarations.any(|(_, visibility)| is_public(visibility));
        is_hidden_type || self.private_traits.contains(name)
    }
}

pub(crate) fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

pub(crate) fn read(krate: &'static str, directory: &Path) -> Vec<Module> {
    let mut modules = BTreeMap::new();
    collect(&directory.join("lib.rs"), directory, None, &mut modules);
    let private_traits: Vec<_> = modules
        .values()
        .flatten()
        .filter_map(|item| match item {
            Item::Trait(item) if !is_public(&item.vis) => Some(item.ident.clone()),
            _ => None,
        })
        .collect();
    let module = |(name, items)| Module {
        krate,
        name,
        items,
        private_traits: private_traits.clone(),
    };
    modules.into_iter().map(module).collect()
}

fn collect(
    file: &Path,
    directory: &Path,
    exporter: Option<&str>,
    modules: &mut BTreeMap<Option<String>, Vec<Item>>,
) {
    let text =
        fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    let items = syn::parse_file(&text).expect("the core compiles").items;
    for item in &items {
        if let Item::Mod(module) = item
            && module.content.is_none()
            && crate::calls::is_compiled(&module.attrs)
        {
            let name = module.ident.to_string();
            let inner = directory.join(&name);
            let file = Some(inner.join("mod.rs")).filter(|file| file.exists());
            let path = exporter.map_or(name.clone(), |outer| format!("{outer}::{name}"));
            let exporter = is_public(&module.vis).then_some(&*path).or(exporter);
            collect(
                &file.unwrap_or(inner.with_extension("rs")),
                &inner,
                exporter,
                modules,
            );
        }
    }
    modules
        .entry(exporter.map(String::from))
        .or_default()
        .extend(items);
}
