//! Finds the paths and the statics in a file of Rust.

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};

#[derive(Default)]
pub struct Source {
    /// Every path, with `super` and `self` resolved. One that starts at `crate` still does.
    pub paths: Vec<Vec<String>>,
    /// Thread-locals too, but none of a test's.
    pub statics: Vec<String>,
    module: Vec<String>,
}

impl Source {
    /// `file` is relative to `src`.
    pub fn read(file: &str, text: &str) -> Self {
        let parts =
            file.trim_end_matches(".rs").split('/').filter(|it| !["mod", "lib"].contains(it));
        let module = ["crate"].into_iter().chain(parts).map(String::from).collect();
        let mut source = Self { module, ..Self::default() };
        source.visit_file(&syn::parse_file(text).unwrap_or_else(|error| panic!("{file}: {error}")));
        source
    }

    fn note(&mut self, segments: Vec<String>) {
        let is_relative = segments.first().is_some_and(|first| first == "self" || first == "super");
        let mut path = if is_relative { self.module.clone() } else { Vec::new() };
        for segment in segments {
            match segment.as_str() {
                "self" => {}
                "super" => drop(path.pop()),
                _ => path.push(segment),
            }
        }
        self.paths.push(path);
    }

    fn note_use(&mut self, mut prefix: Vec<String>, tree: &syn::UseTree) {
        use syn::UseTree::*;
        match tree {
            Path(path) => {
                prefix.push(path.ident.to_string());
                return self.note_use(prefix, &path.tree);
            }
            Group(group) => {
                return group.items.iter().for_each(|tree| self.note_use(prefix.clone(), tree));
            }
            Name(syn::UseName { ident }) | Rename(syn::UseRename { ident, .. }) => {
                prefix.push(ident.to_string());
            }
            Glob(_) => prefix.push("*".into()),
        }
        self.note(prefix);
    }
}

impl Visit<'_> for Source {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.note_use(Vec::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.note(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    /// `pub(crate)` uses nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        let known = self.statics.len();
        self.module.push(item.ident.to_string());
        visit::visit_item_mod(self, item);
        self.module.pop();
        if item.ident == "tests" {
            self.statics.truncate(known);
        }
    }

    fn visit_item_static(&mut self, item: &syn::ItemStatic) {
        self.statics.push(item.ident.to_string());
        visit::visit_item_static(self, item);
    }

    /// The inside of a macro or an attribute, which need not be Rust.
    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        let tokens: Vec<_> = tokens.clone().into_iter().collect();
        let text = |at: usize| tokens.get(at).map(TokenTree::to_string).unwrap_or_default();
        let goes_on = |at: usize| text(at + 1) == ":" && text(at + 2) == ":";
        let mut path = Vec::new();
        for (at, token) in tokens.iter().enumerate() {
            match token {
                TokenTree::Ident(name) if goes_on(at) => path.push(name.to_string()),
                TokenTree::Punct(mark) if mark.as_char() == ':' => {}
                _ if !path.is_empty() => {
                    path.push(if matches!(token, TokenTree::Ident(_)) {
                        text(at)
                    } else {
                        "*".into()
                    });
                    self.note(std::mem::take(&mut path));
                }
                TokenTree::Ident(word) if word == "static" && text(at.wrapping_sub(1)) != "'" => {
                    self.statics.push(text(at + 1));
                }
                _ => {}
            }
            if let TokenTree::Group(group) = token {
                self.visit_token_stream(&group.stream());
            }
        }
    }
}
