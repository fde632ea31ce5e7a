//! `cuprite compile`: translates kernels ahead of time.

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<()> {
    anyhow::bail!("this build has no compiler")
}
