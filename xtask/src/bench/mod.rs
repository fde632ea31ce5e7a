//! Benchmarks, each beside its baseline.

pub fn run(names: &[String], _gpus: &[String]) -> anyhow::Result<()> {
    anyhow::bail!("no such benchmark: {names:?}")
}
