//! Only the back end spells AMD's intrinsics, attributes and assembly.

use std::fs;
use std::path::{Path, PathBuf};

const BACK_END: &str = "ptx_translate/src/amdgpu";

/// What gives such code away: LLVM's names, and in a string AMD's mnemonics and constraints.
const SPELLINGS: [&str; 8] =
    ["llvm.amdgcn", "\"llvm.", "amdgpu_kernel", "\"amdgpu-", "sideeffect", "\"v_", "\"s_", "\"=v"];
/// The same in C++, in which our libraries' kernels are written.
const BUILTINS: &str = "__builtin_amdgcn";

/// The other places that may have them. Only the first is part of what runs a program's kernels.
const EXEMPT: [(&str, &str); 7] = [
    ("kernel_compiler/worker/src", "has the back end's passes that run inside LLVM"),
    ("ptx_translate/tests/back_end.rs", "is this test"),
    ("kernel_compiler/worker/tests/pool.rs", "gives the worker what the back end would"),
    ("tests/ptx/compile.rs", "checks the back end's output"),
    ("gpu_emulator", "stands for the hardware, and is tested without the translator"),
    ("xtask/src/bench", "has the native HIP kernels that ours are measured against"),
    ("src/bench/native.h", "does the same for `cuprite bench`"),
];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The repository's source files in a folder, relative to the root.
fn sources(folder: &Path) -> Vec<PathBuf> {
    const EXTENSIONS: [&str; 10] = ["rs", "ptx", "cu", "cuh", "c", "cpp", "h", "S", "ll", "py"];
    let mut found = Vec::new();
    for entry in fs::read_dir(root().join(folder)).unwrap().map(Result::unwrap) {
        let path = folder.join(entry.file_name());
        let is_hidden = entry.file_name().to_string_lossy().starts_with('.');
        if is_hidden || entry.path().join("CACHEDIR.TAG").exists() || path == Path::new("target") {
            continue;
        }
        if entry.file_type().unwrap().is_dir() {
            found.extend(sources(&path));
        } else if EXTENSIONS.iter().any(|&it| path.extension() == Some(it.as_ref())) {
            found.push(path);
        }
    }
    found
}

/// The lines that have one of the `spellings`, outside comments.
fn lines_with(files: &[PathBuf], spellings: &[&str]) -> Vec<String> {
    let mut found = Vec::new();
    for file in files {
        let text = fs::read_to_string(root().join(file)).unwrap();
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            if !line.starts_with("//") && spellings.iter().any(|it| line.contains(it)) {
                found.push(format!("{}:{number}: {line}", file.display()));
            }
        }
    }
    found
}

#[test]
fn nothing_else_spells_intrinsics_or_assembly() {
    let (back_end, mut others): (Vec<_>, Vec<_>) =
        sources(Path::new("")).into_iter().partition(|file| file.starts_with(BACK_END));
    for spelling in SPELLINGS {
        assert!(!lines_with(&back_end, &[spelling]).is_empty(), "{spelling} gives nothing away");
    }
    for (path, reason) in EXEMPT {
        assert!(others.iter().any(|it| it.starts_with(path)), "{path}, which {reason}, is gone");
        others.retain(|file| !file.starts_with(path));
    }
    let found = lines_with(&others, &[&SPELLINGS[..], &[BUILTINS]].concat());
    assert!(found.is_empty(), "these belong in {BACK_END}:\n{}", found.join("\n"));
}
