//! Checks the figures of samples that succeed whatever they find.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use test_support::output_of;

use super::judge::Evidence;
use super::runner::Machine;
use super::table::Sample;

const NODES: &str = "/sys/devices/virtual/kfd/kfd/topology/nodes";

pub fn check(sample: &Sample, run: &Evidence, machine: &Machine) -> Result<()> {
    if sample.needs("device-figures") {
        device(&run.output, machine)?;
    }
    if sample.needs("bandwidth-figures") {
        bandwidths(&run.output, run.duration)?;
    }
    if sample.needs("residual-figures") {
        residuals(&run.output)?;
    }
    Ok(())
}

/// A solver's relative residuals must be those of double precision.
fn residuals(output: &str) -> Result<()> {
    let lines: Vec<_> = output.lines().filter(|line| line.contains("|b - A*x|/")).collect();
    ensure!(!lines.is_empty(), "printed no residual");
    for line in lines {
        let residual = line.split_whitespace().last().and_then(|word| word.parse().ok());
        ensure!(residual.is_some_and(|residual: f64| residual < 1e-12), "printed {line:?}");
    }
    Ok(())
}

/// The figures must be those that the kernel driver gives for one of its GPUs.
fn device(output: &str, machine: &Machine) -> Result<()> {
    let words = output.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut missing = Vec::new();
    for node in 0.. {
        let Ok(gpu) = Properties::read(machine, &format!("{node}")) else { break };
        if gpu.get("simd_count") > 0 {
            missing.push(expected(machine, node, &gpu)?.into_iter().find(|it| !words.contains(it)));
        }
    }
    // `None`, a GPU with nothing missing, is the least.
    let missing = missing.into_iter().min().context("the kernel driver lists no GPU")?;
    missing.map_or(Ok(()), |figure| anyhow::bail!("did not print {figure:?}"))
}

fn expected(machine: &Machine, node: u32, gpu: &Properties) -> Result<[String; 9]> {
    let memory = Properties::read(machine, &format!("{node}/mem_banks/0"))?;
    let caches = (0..gpu.get("caches_count")).rev();
    let mut caches =
        caches.flat_map(|at| Properties::read(machine, &format!("{node}/caches/{at}")));
    let l2 = caches.find(|cache| cache.get("level") == 2).context("the GPU has no L2 cache")?;
    let (lanes, location) = (gpu.get("wave_front_size"), gpu.get("location_id"));
    // A multiprocessor is a pair of compute units.
    let threads = 2 * gpu.get("simd_per_cu") * gpu.get("max_waves_per_simd") * lanes;
    Ok([
        format!("MBytes ({} bytes)", memory.get("size_in_bytes")),
        format!("Cores/MP: {} CUDA Cores", gpu.get("simd_count") * lanes),
        format!("GPU Max Clock rate: {} MHz", gpu.get("max_engine_clk_fcompute")),
        format!("Memory Clock rate: {} Mhz", memory.get("mem_clk_max")),
        format!("Memory Bus Width: {}-bit", memory.get("width")),
        format!("L2 Cache Size: {} bytes", l2.get("size") << 10),
        format!("Warp size: {lanes} "),
        format!("threads per multiprocessor: {threads} "),
        format!("location ID: {} / {} / {} ", gpu.get("domain"), location >> 8, location >> 3 & 31),
    ])
}

/// A file of the kernel driver's topology.
struct Properties(HashMap<String, u64>);

impl Properties {
    fn read(machine: &Machine, folder: &str) -> Result<Self> {
        let mut cat = machine.command();
        let text = output_of(cat.args(["--", "cat", &format!("{NODES}/{folder}/properties")]))?;
        let pairs = text.lines().filter_map(|line| line.split_once(' '));
        Ok(Self(pairs.filter_map(|(name, it)| Some((name.into(), it.parse().ok()?))).collect()))
    }

    fn get(&self, name: &str) -> u64 {
        self.0.get(name).copied().unwrap_or(0)
    }
}

/// The copies must fit in the run, and none may be faster than any memory. Events that missed the
/// copies would time only their submission. Neither bound depends on the machine's load.
fn bandwidths(output: &str, duration: Duration) -> Result<()> {
    const COPIES: f64 = 100.0;
    let mut total = 0.0;
    // Each direction, how often it counts a byte, and a ceiling in GB/s.
    for (direction, passes, ceiling) in
        [("H2D", 1.0, 200.0), ("D2H", 1.0, 200.0), ("D2D", 2.0, 4e3)]
    {
        let line = output.lines().find(|line| line.contains(direction));
        let line = line.with_context(|| format!("printed no {direction} bandwidth"))?;
        let numbers: Vec<f64> = line.split(' ').filter_map(|word| word.parse().ok()).collect();
        let [rate, seconds, ..] = numbers[..] else { anyhow::bail!("printed {line:?}") };
        ensure!(rate < ceiling, "claims {rate} GB/s for {direction}");
        total += COPIES * passes * seconds;
    }
    ensure!(total < duration.as_secs_f64(), "claims {total} s of copies in a run of {duration:?}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn impossible_bandwidths_fail() {
        let printed = |rate: f64| {
            let line = |way| format!("{way}, Bandwidth = {rate} GB/s, Time = {} s\n", 0.01 / rate);
            ["H2D", "D2H", "D2D"].map(line).concat()
        };
        let passes = |rate| bandwidths(&printed(rate), Duration::from_secs(1)).is_ok();
        assert_eq!([10.0, 1.0, 500.0, f64::NAN].map(passes), [true, false, false, false]);
    }

    #[test]
    fn large_or_missing_residuals_fail() {
        let passes = |figure| residuals(&format!("|b - A*x|/(|A|*|x|) = {figure} ")).is_ok();
        assert_eq!(["2.5E-16", "2.5E-06", "NAN", ""].map(passes), [true, false, false, false]);
        assert!(residuals("").is_err());
    }

    #[test]
    fn another_gpus_figures_fail() {
        let error = device("(17179869184 bytes)", &Machine::Emulated("gfx1100".into()));
        assert_eq!(error.unwrap_err().to_string(), r#"did not print "MBytes (25769803776 bytes)""#);
    }
}
