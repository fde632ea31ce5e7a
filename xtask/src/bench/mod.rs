//! Benchmarks, each beside its baseline. `docs/reference/benchmarks.md` gives the method and the figures.

mod attention;
mod calls;
mod compile;
mod convolution;
mod emulator;
mod gemm;
mod kernels;
mod llama;
mod measure;
mod mma;
mod native;
mod nccl;
mod prediction;
mod report;
mod row;
mod scaling;
mod startup;
mod triton;

use anyhow::{Result, ensure};
use test_support::MODELS;

use row::{Row, Target};

struct Benchmark {
    name: &'static str,
    /// Installs what else it needs, measures on these GPUs and prints any details. A missed target
    /// is a row like any other; an error means that nothing was measured.
    run: fn(gpus: &[&str]) -> Result<Vec<Row>>,
}

/// The GPUs whose rows the manual's table keeps.
const DOCUMENTED: [&str; 4] = ["gfx906", "gfx1030", "gfx1100", "gfx1201"];

/// In the order of the table.
const BENCHMARKS: &[Benchmark] = &[
    Benchmark { name: "llama", run: llama::run },
    Benchmark { name: "prediction", run: prediction::run },
    Benchmark { name: "triton", run: triton::run },
    Benchmark { name: "attention", run: attention::run },
    Benchmark { name: "kernels", run: |gpus| kernels::run(&kernels::SAMPLES, gpus) },
    Benchmark { name: "mma", run: mma::run },
    Benchmark { name: "gemm", run: gemm::run },
    Benchmark { name: "convolution", run: convolution::run },
    Benchmark { name: "calls", run: calls::run },
    Benchmark { name: "nccl", run: nccl::run },
    Benchmark { name: "startup", run: startup::run },
    Benchmark { name: "compile", run: compile::run },
    Benchmark { name: "scaling", run: scaling::run },
    Benchmark { name: "emulator", run: |gpus| emulator::run(gpus).map(|()| Vec::new()) },
];

/// `names` holds benchmarks, and for `kernels` may narrow it to some of its samples.
pub fn run(names: &[String], gpus: &[String]) -> Result<()> {
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let gpus: Vec<_> = gpus.iter().map(String::as_str).collect();
    let known: Vec<_> = BENCHMARKS.iter().map(|benchmark| benchmark.name).collect();
    for name in &names {
        ensure!(
            known.contains(name) || kernels::SAMPLES.contains(name),
            "unknown benchmark {name}: choose from {}, or from the samples of `kernels`: {}",
            known.join(", "),
            kernels::SAMPLES.join(", ")
        );
    }
    for gpu in &gpus {
        ensure!(MODELS.contains(gpu), "unknown GPU {gpu}: choose from {}", MODELS.join(", "));
    }

    let samples: Vec<_> = kernels::SAMPLES.into_iter().filter(|it| names.contains(it)).collect();
    let (mut table, mut failures) = (Vec::new(), Vec::new());
    for &Benchmark { name, run } in BENCHMARKS {
        let is_narrowed = name == "kernels" && !samples.is_empty();
        if !(names.is_empty() || names.contains(&name) || is_narrowed) {
            continue;
        }
        let result = if is_narrowed { kernels::run(&samples, &gpus) } else { run(&gpus) };
        let rows = result.unwrap_or_else(|error| {
            failures.push(format!("{name}: {error:#}"));
            Vec::new()
        });
        let missed = rows.iter().filter(|row| !row.is_met());
        failures.extend(missed.map(|row| format!("missed on {}: {}", row.gpu, row.what)));
        table.extend(rows.iter().map(|row| row.cells(name)));

        let documented = rows.iter().filter(|row| DOCUMENTED.contains(&&*row.gpu));
        if !is_narrowed {
            report::record(&documented.map(|row| row.cells(name)).collect::<Vec<_>>())?;
        }
    }
    if !table.is_empty() {
        report::print(&table);
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}
