//! Reads `#[export]`. Its macro and the tools that list the driver's symbols share this one parser.

use std::collections::BTreeSet;
use std::error::Error;
use std::fs;
use std::path::Path;

use syn::parse::{Parse, ParseStream};
use syn::{Ident, Item, Meta, Token};

/// The options of one `#[export]`; the macro documents them.
#[derive(Default)]
pub struct Export {
    pub before_init: bool,
    others: Vec<Symbol>,
}

/// One of the names under which a function is exported.
#[derive(Clone)]
pub struct Symbol {
    pub name: Ident,
    /// Whether stream 0 is the calling thread's stream.
    pub per_thread: bool,
    /// Whether it lacks the function's optional stream.
    pub synchronous: bool,
}

impl Export {
    /// The function's own name, and then those that the options give.
    pub fn symbols(&self, function: &Ident) -> impl Iterator<Item = Symbol> {
        let own = Symbol { name: function.clone(), per_thread: false, synchronous: false };
        [own].into_iter().chain(self.others.clone())
    }
}

impl Parse for Export {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let mut export = Self::default();
        while !input.is_empty() {
            let option: Ident = input.parse()?;
            if option == "before_init" {
                export.before_init = true;
            } else {
                let (per_thread, synchronous) = match option.to_string().as_str() {
                    "also" => (false, false),
                    "per_thread" => (true, false),
                    "synchronous" => (false, true),
                    "synchronous_per_thread" => (true, true),
                    _ => return Err(syn::Error::new(option.span(), "unknown option")),
                };
                input.parse::<Token![=]>()?;
                export.others.push(Symbol { name: input.parse()?, per_thread, synchronous });
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(export)
    }
}

/// Every symbol that the Rust files under `folder` export.
pub fn in_folder(folder: &Path) -> Result<BTreeSet<String>, Box<dyn Error>> {
    let mut names = BTreeSet::new();
    for entry in folder.read_dir()? {
        let path = entry?.path();
        if path.is_dir() {
            names.extend(in_folder(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let found = in_source(&fs::read_to_string(&path)?);
            names.extend(found.map_err(|error| format!("{}: {error}", path.display()))?);
        }
    }
    Ok(names)
}

fn in_source(source: &str) -> syn::Result<Vec<String>> {
    let mut names = Vec::new();
    for item in syn::parse_file(source)?.items {
        let Item::Fn(function) = item else { continue };
        for attribute in function.attrs.iter().filter(|it| it.path().is_ident("export")) {
            let export = match attribute.meta {
                Meta::Path(_) => Export::default(),
                _ => attribute.parse_args()?,
            };
            names.extend(export.symbols(&function.sig.ident).map(|it| it.name.to_string()));
        }
    }
    Ok(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_attributes_export() {
        let source = "
            #[export] fn first() {}
            /* #[export] */ fn hidden() {}
            #[export(before_init, per_thread = second_ptsz,)] #[inline] pub fn second() {}";
        assert_eq!(in_source(source).unwrap(), ["first", "second", "second_ptsz"]);
        assert!(in_source("#[export(alos = other)] fn first() {}").is_err());
    }
}
