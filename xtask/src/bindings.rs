//! Regenerates the HIP bindings.

pub fn run() -> anyhow::Result<()> {
    anyhow::bail!("there are no bindings to generate")
}
