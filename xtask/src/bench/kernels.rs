//! The modelled cost of translated kernels, beside the same source built as native HIP.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use test_support::{CUDA_VERSION, HIP_VERSION, emulated_on, nvcc, output_of, root};

use super::measure::{self, Kernel};
use super::row::geometric_mean;
use super::{Row, Target, native};
use crate::process::parallel_map;
use crate::samples::{Sample, Sources};

/// Our own `blocks.cu`, which has the kinds of kernel that the samples lack.
const OWN: &str = "blocks";

/// Chosen for variety and short runs, before any of them had been measured. Every kernel that they
/// launch counts.
pub const SAMPLES: [&str; 15] = [
    OWN,
    "FDTD3d",
    "SobolQRNG",
    "dwtHaar1D",
    "eigenvalues",
    "fastWalshTransform",
    "fp16ScalarProduct",
    "matrixMul",
    "quasirandomGenerator",
    "reduction",
    "scalarProd",
    "shfl_scan",
    "threadFenceReduction",
    "transpose",
    "vectorAdd",
];

struct Comparison {
    name: String,
    ours: Kernel,
    native: Kernel,
    /// Native HIP, compiled for the block size that the kernel is launched with.
    told: Kernel,
}

impl Comparison {
    fn ratio(&self) -> f64 {
        self.ours.cost as f64 / self.native.cost as f64
    }
}

pub fn run(names: &[&str], gpus: &[&str]) -> Result<Vec<Row>> {
    let sources = Sources::packaged()?;
    let results = parallel_map(names, |&name| {
        let rows =
            if name == OWN { compare_own(gpus) } else { compare_sample(&sources, name, gpus) };
        rows.with_context(|| format!("{name} was not measured"))
    });
    let (mut by_gpu, mut failures) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for result in results {
        match result {
            Ok(rows) => {
                rows.into_iter().for_each(|(gpu, row)| by_gpu.entry(gpu).or_default().push(row))
            }
            Err(error) => failures.push(format!("{error:#}")),
        }
    }
    for (gpu, rows) in &by_gpu {
        measure::print_headings(gpu);
        for Comparison { name, ours, native, told } in rows {
            measure::print_sides(name, [("ours", ours), ("native", native), ("told", told)]);
        }
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(by_gpu.iter().flat_map(|(gpu, kernels)| summary(gpu, kernels)).collect())
}

/// Each GPU's kernels.
type Comparisons<'a> = Vec<(&'a str, Comparison)>;

fn compare_sample<'a>(sources: &Sources, name: &str, gpus: &[&'a str]) -> Result<Comparisons<'a>> {
    let sample = Sample::named(name)?;
    let (cuda, files) = (sources.build(sample)?, native::files_of(sources, sample)?);
    compare(name, &cuda, &files, gpus, |executable, gpu| {
        measure::run(sources, sample, executable, &sample.runs(true)[0], gpu)
    })
}

fn compare_own<'a>(gpus: &[&'a str]) -> Result<Comparisons<'a>> {
    let (folder, source) = (tempfile::tempdir()?, root().join("xtask/src/bench/blocks.cu"));
    let (cuda, mut nvcc) = (folder.path().join(OWN), nvcc(CUDA_VERSION));
    nvcc.args(["-O2", "-std=c++17", "-arch=compute_86", "-code=compute_86", "-o"]);
    output_of(nvcc.args([&cuda, &source]))?;
    compare(OWN, &cuda, &[vec![source], Vec::new()], gpus, |executable, gpu| {
        Ok(measure::observe(emulated_on(HIP_VERSION, gpu), executable, &[])?.1)
    })
}

/// `run` checks one build of the program on one GPU, and gives its kernels.
fn compare<'a>(
    program: &str,
    cuda: &Path,
    files: &[Vec<PathBuf>; 2],
    gpus: &[&'a str],
    run: impl Fn(&Path, &str) -> Result<BTreeMap<String, Kernel>>,
) -> Result<Comparisons<'a>> {
    let mut rows = Vec::new();
    for &gpu in gpus {
        let natives = run(&native::build(program, files, gpu, &[])?, gpu)?;
        let bounds: Vec<_> =
            natives.values().map(|kernel| (&*kernel.kernel, kernel.block)).collect();
        let tolds = run(&native::build(program, files, gpu, &bounds)?, gpu)?;
        let all_ours = run(cuda, gpu)?;

        let work = |side: &BTreeMap<String, Kernel>| -> Vec<_> {
            side.iter()
                .map(|(name, kernel)| (name.clone(), kernel.launches, kernel.waves))
                .collect()
        };
        let [our_work, native_work, told_work] = [&all_ours, &natives, &tolds].map(work);
        ensure!(
            our_work == native_work && our_work == told_work,
            "on {gpu} the kernels, launches and waves were {our_work:?}, but {native_work:?} as \
             native HIP and {told_work:?} when told the block size"
        );
        let baselines = natives.into_values().zip(tolds.into_values());
        for ((name, ours), (native, told)) in all_ours.into_iter().zip(baselines) {
            ensure!(told.block_limit == told.block, "{name} was not told its block size");
            let name = format!("{program}: {name}");
            rows.push((gpu, Comparison { name, ours, native, told }));
        }
    }
    Ok(rows)
}

fn summary(gpu: &str, kernels: &[Comparison]) -> Vec<Row> {
    const MEAN: f64 = 0.92;
    let row = |what: String, unit, [ours, baseline]: [f64; 2], target| Row {
        what,
        gpu: gpu.into(),
        unit,
        ours,
        baseline,
        target,
    };
    let cost = |what, sides, most| row(what, measure::COST_UNIT, sides, Target::Ratio(most));
    let mean = |side: fn(&Comparison) -> &Kernel| {
        geometric_mean(kernels.iter().map(|kernel| side(kernel).cost_per_wave()))
    };
    let (ours, native, told) = (mean(|it| &it.ours), mean(|it| &it.native), mean(|it| &it.told));
    let time = |side: fn(&Comparison) -> &Kernel| {
        geometric_mean(kernels.iter().map(|kernel| side(kernel).running_microseconds()))
    };
    let Some(worst) = kernels.iter().max_by(|a, b| a.ratio().total_cmp(&b.ratio())) else {
        return Vec::new();
    };
    let worst_sides = [&worst.ours, &worst.native].map(Kernel::cost_per_wave);
    let spilling = kernels.iter().filter(|it| it.ours.spills() > 0 && it.native.spills() == 0);
    let spills = [spilling.count() as f64, 0.0];
    vec![
        cost(
            format!("Geometric mean of {} kernels / native HIP", kernels.len()),
            [ours, native],
            MEAN,
        ),
        cost("The same / native HIP told its block size".into(), [ours, told], 1.05),
        row(
            "Geometric mean of their times, less the launch / native HIP".into(),
            measure::TIME_UNIT,
            [time(|it| &it.ours), time(|it| &it.native)],
            Target::Ratio(MEAN),
        ),
        cost(format!("The worst, `{}` / native HIP", worst.name), worst_sides, 1.25),
        row("Spilling, where native HIP does not".into(), "kernels", spills, Target::Own(0.0)),
    ]
}
