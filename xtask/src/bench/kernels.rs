//! The modelled cost of translated kernels, beside the same source built as native HIP.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use super::measure::{self, Kernel};
use super::native;
use crate::process::parallel_map;
use crate::samples::{Sample, Sources};

/// Chosen for variety and short runs, before any of them had been measured. Every kernel that they
/// launch counts.
pub const SAMPLES: [&str; 14] = [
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

/// The most that the geometric mean of the cost ratios may be.
const TARGET: f64 = 1.25;

/// Each column of instructions, and the emulator's classes in it.
const COLUMNS: [(&str, &[&str]); 11] = [
    ("valu", &["valu"]),
    ("quarter", &["quarter_rate", "transcendental"]),
    ("f64", &["f64"]),
    ("salu", &["salu"]),
    ("branch", &["branch", "barrier"]),
    ("smem", &["scalar_memory"]),
    ("lds", &["lds"]),
    ("global", &["global"]),
    ("flat", &["flat"]),
    ("scratch", &["scratch"]),
    ("other", &["wait", "wmma", "image"]),
];

struct Comparison {
    name: String,
    ours: Kernel,
    native: Kernel,
}

impl Comparison {
    fn ratio(&self) -> f64 {
        self.ours.cost as f64 / self.native.cost as f64
    }
}

pub fn run(names: &[&str], gpus: &[&str]) -> Result<()> {
    let sources = Sources::packaged()?;
    let samples = names.iter().map(|name| Sample::named(name)).collect::<Result<Vec<_>>>()?;
    let results = parallel_map(&samples, |sample| {
        compare(&sources, sample, gpus).with_context(|| format!("{} was not measured", sample.name))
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
        print_table(gpu, rows);
    }
    for (gpu, rows) in &by_gpu {
        let mean = geometric_mean(rows.iter().map(Comparison::ratio));
        let count = rows.len();
        println!(
            "{gpu}: geometric mean of the modelled cost ratio over {count} kernels: {mean:.3}"
        );
        if mean > TARGET {
            failures.push(format!("on {gpu} the mean is above the target of {TARGET}"));
        }
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

fn compare<'a>(
    sources: &Sources,
    sample: &Sample,
    gpus: &[&'a str],
) -> Result<Vec<(&'a str, Comparison)>> {
    let (cuda, hip) = (sources.build(sample)?, native::build(sources, sample, gpus)?);
    let arguments = &sample.runs(true)[0];
    let mut rows = Vec::new();
    for &gpu in gpus {
        let mut natives = measure::run(sources, sample, &hip, arguments, gpu)?;
        for (name, ours) in measure::run(sources, sample, &cuda, arguments, gpu)? {
            let native =
                natives.remove(&name).with_context(|| format!("native HIP did not run {name}"))?;
            let [our_work, native_work] = [&ours, &native].map(|side| (side.launches, side.waves));
            ensure!(
                our_work == native_work,
                "{name} on {gpu} had {our_work:?} launches and waves, but {native_work:?} as native HIP"
            );
            rows.push((gpu, Comparison { name: format!("{}: {name}", sample.name), ours, native }));
        }
        ensure!(natives.is_empty(), "only native HIP ran {:?}", natives.keys());
    }
    Ok(rows)
}

fn geometric_mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}

fn print_table(gpu: &str, rows: &[Comparison]) {
    println!("{gpu}: executed instructions and modelled cost, per wave");
    let headings: String = COLUMNS.iter().map(|(heading, _)| format!("{heading:>8}")).collect();
    println!("{:8}{headings}{:>9}{:>7}{:>7}{:>7}", "", "cost", "vgprs", "spills", "ratio");
    for row in rows {
        println!("{}", row.name);
        println!("  ours  {}{:>7.2}", figures(&row.ours), row.ratio());
        println!("  native{}", figures(&row.native));
    }
    println!();
}

fn figures(kernel: &Kernel) -> String {
    let per_wave = |count: u64| match count as f64 / kernel.waves as f64 {
        0.0 => "-".into(),
        mean @ ..100.0 => format!("{mean:.1}"),
        mean => format!("{mean:.0}"),
    };
    let column = |(_, classes): &(_, &[&str])| {
        let count = classes.iter().filter_map(|&class| kernel.instructions.get(class)).sum();
        format!("{:>8}", per_wave(count))
    };
    let columns: String = COLUMNS.iter().map(column).collect();
    let spills = kernel.vgpr_spills + kernel.sgpr_spills;
    format!("{columns}{:>9}{:>7}{spills:>7}", per_wave(kernel.cost), kernel.vgprs)
}
