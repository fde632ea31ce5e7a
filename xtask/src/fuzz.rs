//! `cargo xtask fuzz`: coverage-guided fuzzing of the fat binary reader and of the translator.

use std::process::Command;

use anyhow::Result;
use test_support::{deps, root};

use crate::process::{cargo, run};
use crate::setup::{self, CARGO_FUZZ};

/// Spends `seconds` on each corpus, which stays in `target/` for the next run.
pub fn fuzz(seconds: u32) -> Result<()> {
    setup::ensure(&[&CARGO_FUZZ])?;
    run(cargo().args(["test", "--release", "--workspace", "--test", "fuzz", "the_seeds"]))?;
    ["fatbin", "ptx"].into_iter().try_for_each(|corpus| {
        let mut fuzzer = Command::new(deps(CARGO_FUZZ.folder).join("bin/cargo-fuzz"));
        // The crate forbids `unsafe`, so overflow checks find more than a sanitizer would.
        fuzzer.args(["run", "--sanitizer=none", "--release", "--debug-assertions"]);
        fuzzer.args(["--codegen-units=16", "--target-dir"]).arg(root().join("target/fuzz"));
        fuzzer.arg("parsers").arg(root().join("target/tmp/fuzz").join(corpus));
        fuzzer.args(["--", "-timeout=20", "-rss_limit_mb=3072", "-print_final_stats=1"]);
        run(fuzzer
            .arg(format!("-max_total_time={seconds}"))
            .current_dir(root().join("ptx_translate")))
    })
}
