//! How long the first launch of the largest kernels waits for its code, beside NVIDIA's assembler.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use test_support::{deps, output_of};

use super::scaling::milliseconds_of_children;
use super::{Row, Target};
use crate::setup::frameworks::{LLAMA, TORCH};
use crate::setup::{self, CUDA_12, Dependency};

/// A kernel may take this long, or this many times as long as ptxas.
const SECONDS: f64 = 5.0;
const TIMES_PTXAS: f64 = 3.0;

struct Library {
    package: &'static Dependency,
    path: &'static str,
    /// How many families of kernels are measured, from the largest down.
    families: usize,
    /// Whether its matrix kernels ask for more shared memory than LDS holds, which is the dearer variant.
    overflows: bool,
}

const LIBRARIES: [Library; 4] = [
    Library { package: &TORCH, path: "lib/libtorch_cuda.so", families: 9, overflows: true },
    Library { package: &LLAMA, path: "lib/libggml-cuda.so", families: 5, overflows: false },
    Library { package: &TORCH, path: "lib/libmagma.so", families: 2, overflows: false },
    Library { package: &TORCH, path: "lib/libcusolver.so.11", families: 2, overflows: false },
];

pub fn run(gpus: &[&str]) -> Result<Vec<Row>> {
    setup::ensure(&[&CUDA_12, &TORCH, &LLAMA])?;
    let (folder, tool) = (tempfile::tempdir()?, crate::dist::example("first_code")?);
    let mut all = Vec::new();
    let heads: String = gpus.iter().map(|gpu| format!("{gpu:>9}")).collect();
    println!("{:<48}{:>8}{:>9}{:>9}{heads}", "CPU-seconds for", "size", "ptxas", "allowed");
    for Library { package, path, families, overflows } in LIBRARIES {
        let mut extract = Command::new(&tool);
        extract.arg("extract").arg(deps(package.folder).join(path)).arg(families.to_string());
        for line in output_of(extract.arg(folder.path()))?.lines() {
            let [family, size, kernel] = Vec::from_iter(line.split(' '))[..] else { continue };
            let ptx = folder.path().join(format!("{family}.ptx"));
            let text = fs::read_to_string(&ptx)?;
            let ptxas = seconds(&mut ptxas(&ptx, &text)?)?;
            let allowed = SECONDS.max(TIMES_PTXAS * ptxas);
            let shared = if overflows && text.contains("mma.sync") { "overflow" } else { "lds" };
            print!("{family:<48}{size:>8}{ptxas:>9.2}{allowed:>9.2}");
            for gpu in gpus {
                let mut compile = Command::new(&tool);
                compile
                    .arg("compile")
                    .arg(ptx.with_extension("fatbin"))
                    .args([kernel, gpu, shared]);
                let ours = seconds(compile.env_remove("CUPRITE_RECOMPILE"))?;
                print!("{ours:>9.2}");
                all.push(Row {
                    what: format!("First code, the worst, `{family}` / 5 s or 3 times ptxas"),
                    gpu: gpu.to_string(),
                    unit: "CPU s",
                    ours,
                    baseline: allowed,
                    target: Target::Ratio(1.0),
                });
            }
            println!();
        }
    }
    all.sort_by(|a, b| (b.ours / b.baseline).total_cmp(&(a.ours / a.baseline)));
    let worst = |gpu: &&str| Some(all.remove(all.iter().position(|row| row.gpu == *gpu)?));
    gpus.iter().map(worst).collect::<Option<_>>().context("no kernel was found")
}

/// Assembles for compute capability 8.6, unless the text needs a later one. The result is thrown away.
fn ptxas(file: &Path, text: &str) -> Result<Command> {
    let target = text.split_once("\n.target sm_").context("the PTX has no target")?.1;
    let target = target.split([',', '\n']).next().unwrap_or_default();
    let target = if target.parse().is_ok_and(|number: u32| number < 86) { "86" } else { target };
    let mut ptxas = Command::new(deps(CUDA_12.folder).join("bin/ptxas"));
    ptxas.arg(format!("-arch=sm_{target}")).arg(file).args(["-o", "/dev/null"]);
    Ok(ptxas)
}

/// The CPU time of a command, and of the workers that it starts.
pub fn seconds(command: &mut Command) -> Result<f64> {
    let before = milliseconds_of_children();
    output_of(command)?;
    Ok((milliseconds_of_children() - before) / 1e3)
}
