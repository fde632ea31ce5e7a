//! Links LLVM and lld statically, so that the worker runs wherever it is copied.

#[path = "../../build/old_glibc.rs"]
mod old_glibc;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use old_glibc::CONDA_TRIPLE;

const LLVM_MAJOR: &str = "22";
/// What LLVM's C interface cannot do.
const GLUE: [&str; 6] = [
    "src/approximations.cpp",
    "src/growth.cpp",
    "src/lld.cpp",
    "src/mends.cpp",
    "src/options.cpp",
    "src/shortcuts.cpp",
];
const COMPONENTS: [&str; 5] = ["amdgpu", "irreader", "lto", "option", "passes"];
/// Referenced for compressed sections, which no code object of ours has.
const ZSTD_FUNCTIONS: [&str; 9] = [
    "CCtx_setParameter",
    "compress2",
    "compressBound",
    "compressStream2",
    "createCCtx",
    "decompress",
    "freeCCtx",
    "getErrorName",
    "isError",
];

fn main() {
    let config = find_llvm_config();
    if !config.exists() && env::var_os("LLVM_CONFIG").is_none() {
        // Not an error here, so that `cargo check` and editors work. A build fails when it links.
        println!(
            "cargo::warning=the worker cannot be linked without {}. Run `cargo xtask setup`, or set \
             LLVM_PREFIX or LLVM_CONFIG to an LLVM {LLVM_MAJOR} with its static libraries and lld's",
            config.display()
        );
    } else if let Err(message) = configure(&config) {
        println!("cargo::error={message}");
    }
}

fn configure(config: &Path) -> Result<(), String> {
    let version = query(config, &["--version"])?;
    if version.split('.').next() != Some(LLVM_MAJOR) {
        return Err(format!("{} is LLVM {version}; {LLVM_MAJOR} is needed", config.display()));
    }
    let prefix = PathBuf::from(query(config, &["--prefix"])?);
    let conda_compiler = prefix.join(format!("bin/{CONDA_TRIPLE}-g++"));

    let mut glue = cc::Build::new();
    if conda_compiler.exists() {
        glue.compiler(&conda_compiler);
        old_glibc::link(&prefix);
    }
    for flag in query(config, &["--cxxflags"])?.split_whitespace() {
        glue.flag(flag);
    }
    // It runs for a sliver of each compilation, and LLVM's headers are slow to optimise.
    glue.opt_level(1).cpp(true).cpp_link_stdlib(None).warnings(false).files(GLUE).compile("glue");
    GLUE.iter().for_each(|file| println!("cargo::rerun-if-changed={file}"));

    println!("cargo::rustc-link-search=native={}", query(config, &["--libdir"])?);
    let libraries = query(config, &[&["--link-static", "--libs"], &COMPONENTS[..]].concat())?;
    let llvm = libraries.split_whitespace().filter_map(|flag| flag.strip_prefix("-l"));
    for library in ["lldELF", "lldCommon", "LLVMDTLTO"].into_iter().chain(llvm) {
        if !library.starts_with("Polly") {
            println!("cargo::rustc-link-lib=static={library}");
        }
    }
    for library in ["z", "stdc++"] {
        let file = format!("-print-file-name=lib{library}.a");
        let archive = PathBuf::from(query(glue.get_compiler().path(), &[&file])?);
        if let Some(folder) = archive.parent().filter(|folder| folder.is_absolute()) {
            println!("cargo::rustc-link-search=native={}", folder.display());
        }
        println!("cargo::rustc-link-lib=static={library}");
    }

    // lld initialises every target that LLVM was built with, and we link only one.
    for target in query(config, &["--targets-built"])?.split_whitespace() {
        for part in ["AsmParser", "AsmPrinter", "Target", "TargetInfo", "TargetMC"] {
            if target != "AMDGPU" {
                link_argument(&format!("-Wl,--defsym=LLVMInitialize{target}{part}=cuprite_skip"));
            }
        }
    }
    for function in ZSTD_FUNCTIONS {
        link_argument(&format!("-Wl,--defsym=ZSTD_{function}=cuprite_not_linked"));
    }
    link_argument("-Wl,--strip-all");
    Ok(())
}

fn find_llvm_config() -> PathBuf {
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    if let Some(config) = env::var_os("LLVM_CONFIG") {
        return config.into();
    }
    old_glibc::llvm_prefix("../..").join("bin/llvm-config")
}

fn link_argument(argument: &str) {
    println!("cargo::rustc-link-arg={argument}");
}

fn query(program: &Path, arguments: &[&str]) -> Result<String, String> {
    let output = Command::new(program).args(arguments).output();
    let output = output.map_err(|error| format!("cannot run {}: {error}", program.display()))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr).replace('\n', " ");
        return Err(format!("{} {arguments:?} failed: {complaint}", program.display()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
