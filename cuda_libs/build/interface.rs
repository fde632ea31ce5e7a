//! Reads what a `kernels/mod.rs` shares with the CUDA C++ beside it, and writes the C++ side.
//!
//! Each structure's layout is worked out here by C's rules, and both compilers must confirm it.

use std::collections::BTreeMap;
use std::fmt::Write;

use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, ExprLit, Ident, Item, ItemEnum, ItemStruct, Lit, Token, Type, bracketed, parenthesized};

use crate::Result;

#[derive(Default)]
pub struct Interface {
    /// `interface.h`.
    pub header: String,
    /// Rust's assertions of the layouts.
    pub assertions: String,
    pub modules: Vec<Module>,
    /// The size and the alignment of each type so far.
    layouts: BTreeMap<String, (usize, usize)>,
}

/// One `kernels!`.
pub struct Module {
    pub name: String,
    /// C++ that instantiates its templates as kernels.
    pub entries: String,
    pub has_constants: bool,
}

/// The types that both languages call by one name, and their sizes.
const SCALARS: [(&str, usize); 8] =
    [("i8", 1), ("i32", 4), ("u32", 4), ("f32", 4), ("i64", 8), ("u64", 8), ("f64", 8), ("Address", 8)];

impl Interface {
    pub fn parse(source: &str) -> Result<Self> {
        let layouts = SCALARS.map(|(name, size)| (name.into(), (size, size))).into();
        let mut interface =
            Self { header: "#pragma once\n#include \"kernels.h\"\n".into(), layouts, ..Self::default() };
        for item in syn::parse_file(source)?.items {
            match item {
                Item::Const(item) => {
                    let (name, ty, value) = (item.ident, name_of(&item.ty)?, number(&item.expr)?);
                    writeln!(interface.header, "constexpr {ty} {name} = {value};")?;
                }
                Item::Enum(item) => interface.enumeration(&item)?,
                Item::Struct(item) => interface.structure(&item)?,
                Item::Macro(item) if item.mac.path.is_ident("kernels") => {
                    interface.modules.push(module.parse2(item.mac.tokens)?);
                }
                _ => {}
            }
        }
        Ok(interface)
    }

    fn enumeration(&mut self, item: &ItemEnum) -> Result {
        let name = represented(&item.ident, &item.attrs, "u32")?;
        writeln!(self.header, "enum class {name} : u32 {{")?;
        for variant in &item.variants {
            if !variant.fields.is_empty() {
                return Err(format!("{name}::{} cannot have fields", variant.ident).into());
            }
            match &variant.discriminant {
                Some((_, value)) => writeln!(self.header, "    {} = {},", variant.ident, number(value)?)?,
                None => writeln!(self.header, "    {},", variant.ident)?,
            }
        }
        self.layouts.insert(name, (4, 4));
        Ok(writeln!(self.header, "}};")?)
    }

    fn structure(&mut self, item: &ItemStruct) -> Result {
        let name = represented(&item.ident, &item.attrs, "C")?;
        let (mut end, mut alignment, mut offsets) = (0_usize, 1, Vec::new());
        writeln!(self.header, "struct {name} {{")?;
        for field in &item.fields {
            let field_name = field.ident.as_ref().ok_or_else(|| format!("the fields of {name} need names"))?;
            let (ty, length) = match &field.ty {
                Type::Array(array) => (name_of(&array.elem)?, Some(number(&array.len)?)),
                other => (name_of(other)?, None),
            };
            let unknown = || format!("{name}::{field_name} is of type {ty}, which is not declared above it");
            let &(size, aligned) = self.layouts.get(&ty).ok_or_else(unknown)?;
            let offset = end.next_multiple_of(aligned);
            (end, alignment) = (offset + size * length.unwrap_or(1), alignment.max(aligned));
            offsets.push((field_name, offset));
            let brackets = length.map(|length| format!("[{length}]")).unwrap_or_default();
            writeln!(self.header, "    {ty} {field_name}{brackets};")?;
        }
        let size = end.next_multiple_of(alignment);
        writeln!(self.header, "}};\nstatic_assert(sizeof({name}) == {size});")?;
        writeln!(self.assertions, "const _: () = assert!(size_of::<{name}>() == {size});")?;
        for (field, offset) in offsets {
            writeln!(self.header, "static_assert(__builtin_offsetof({name}, {field}) == {offset});")?;
            writeln!(self.assertions, "const _: () = assert!(std::mem::offset_of!({name}, {field}) == {offset});")?;
        }
        self.layouts.insert(name, (size, alignment));
        Ok(())
    }
}

/// Reads the body of a `kernels!`.
fn module(input: ParseStream) -> syn::Result<Module> {
    input.call(Attribute::parse_outer)?;
    let (_, name, _): (Token![mod], Ident, Token![;]) = (input.parse()?, input.parse()?, input.parse()?);
    let instances = setting(input, |input| list(input, |input| list(input, |input| input.parse::<Ident>())))?;
    let most_threads = setting(input, |input| input.parse::<Ident>())?;

    let (mut entries, mut has_constants) = (String::new(), false);
    while !input.is_empty() {
        input.call(Attribute::parse_outer)?;
        let (_, kernel): (Token![fn], Ident) = (input.parse()?, input.parse()?);
        let signature;
        parenthesized!(signature in input);
        input.parse::<Token![;]>()?;
        let parameters: Ident = signature.parse()?;
        let mut constants = Vec::new();
        while !signature.is_empty() {
            let _: (Token![,], Ident, Token![:]) = (signature.parse()?, signature.parse()?, signature.parse()?);
            constants.push(format!(", {}(constant<{}>())", signature.parse::<Ident>()?, constants.len()));
        }
        has_constants |= !constants.is_empty();
        for types in &instances {
            let types: Vec<_> = types.iter().map(|ty| ty.to_string().to_lowercase()).collect();
            let (suffix, types, constants) = (types.join("_"), types.join(", "), constants.concat());
            entries += &format!(
                "KERNEL({most_threads}) {kernel}_{suffix}({parameters} p) {{ {kernel}<{types}>(p{constants}); }}\n"
            );
        }
    }
    Ok(Module { name: name.to_string(), entries, has_constants })
}

/// Reads `name = VALUE;`.
fn setting<T>(input: ParseStream, value: fn(ParseStream) -> syn::Result<T>) -> syn::Result<T> {
    let (_, _, value, _): (Ident, Token![=], T, Token![;]) =
        (input.parse()?, input.parse()?, value(input)?, input.parse()?);
    Ok(value)
}

/// Reads `[ITEM, ...]`.
fn list<T>(input: ParseStream, item: fn(ParseStream) -> syn::Result<T>) -> syn::Result<Vec<T>> {
    let items;
    bracketed!(items in input);
    Ok(Punctuated::<T, Token![,]>::parse_terminated_with(&items, item)?.into_iter().collect())
}

/// The name of an item, which must have this `repr`.
fn represented(name: &Ident, attributes: &[Attribute], repr: &str) -> Result<String> {
    let mut reprs = attributes.iter().filter(|attribute| attribute.path().is_ident("repr"));
    match reprs.any(|attribute| attribute.parse_args::<Ident>().is_ok_and(|found| found == repr)) {
        true => Ok(name.to_string()),
        false => Err(format!("{name} needs #[repr({repr})]").into()),
    }
}

fn name_of(ty: &Type) -> Result<String> {
    let Type::Path(path) = ty else { return Err("a type here must be one word, or an array of such".into()) };
    Ok(path.path.require_ident()?.to_string())
}

fn number(value: &Expr) -> Result<usize> {
    let Expr::Lit(ExprLit { lit: Lit::Int(value), .. }) = value else {
        return Err("a value here must be an integer literal".into());
    };
    Ok(value.base10_parse()?)
}
