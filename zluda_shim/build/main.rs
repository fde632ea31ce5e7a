//! Links the library as `libcuda.so.1`, and completes its exports from `symbols.txt`.

#[path = "../../build/old_glibc.rs"]
mod old_glibc;
mod table;

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=symbols.txt");
    println!("cargo::rerun-if-changed=src/api");
    old_glibc::link(&old_glibc::llvm_prefix(".."));
    // Our own references to `cu*` must not bind to another copy of the driver in the process.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libcuda.so.1,-Bsymbolic");
    // Exit handlers and threads run our code for as long as the process lives.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    // Loading the driver loads our other libraries, ahead of any that a program's RPATH names. Unlike
    // a dependency, an auxiliary may be missing, so the driver also works alone.
    for soname in library_registry::REPLACEMENTS.iter().flat_map(|library| library.sonames()) {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-f,$ORIGIN/{soname}");
    }

    let output = PathBuf::from(std::env::var("OUT_DIR")?).join("symbols.rs");
    Ok(std::fs::write(output, source(table::read(Path::new("."))?)?)?)
}

/// The Rust that `src/api/symbols.rs` includes.
fn source(mut functions: Vec<table::Function>) -> Result<String, std::fmt::Error> {
    functions.sort_by(|a, b| a.name.cmp(&b.name));
    let (mut items, mut rows) = (String::new(), String::new());
    for function in &functions {
        let mut variants = String::new();
        for table::Symbol { name, since, per_thread, implemented } in &function.symbols {
            if *implemented {
                writeln!(items, "unsafe extern \"C\" {{ fn {name}() -> u32; }}")?;
            } else {
                let (reason, is_work) = (function.why_missing(name), function.is_work);
                let body = format!("unsupported({name:?}, {reason:?}, {is_work})");
                writeln!(
                    items,
                    "#[unsafe(no_mangle)] extern \"C\" fn {name}() -> u32 {{ {body} }}"
                )?;
            }
            if let Some(since) = since {
                write!(
                    variants,
                    "Variant {{ since: {since}, per_thread: {per_thread}, entry: {name} }},"
                )?;
            }
        }
        if !variants.is_empty() {
            writeln!(rows, "({:?}, &[{variants}]),", function.name)?;
        }
    }
    Ok(format!("{items}static FUNCTIONS: &[(&str, &[Variant])] = &[\n{rows}];\n"))
}
