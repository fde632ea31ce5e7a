//! NCCL without RCCL, and on a mock of it. `cargo xtask frameworks` runs the real one.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;
use test_support::{HIP_VERSION, cuprite, deps, dist, link_hip, output_of, root};

const TWO_GPUS: &str = "gfx1100,gfx1100";

fn source(name: &str) -> PathBuf {
    root().join("tests/libraries/nccl").join(name)
}

fn on(hip: &Path, command: &str, gpus: &str) -> Command {
    let mut cuprite = cuprite();
    cuprite.args([command, "--emulate", gpus, "--hip"]).arg(hip);
    cuprite
}

/// Runs a function of `checks.py`, and gives what the mock and Cuprite printed.
fn check(hip: &Path, gpus: &str, name: &str) -> [String; 2] {
    let mut python = on(hip, "run", gpus);
    let output =
        python.args(["--", "python3"]).arg(source("checks.py")).arg(name).output().unwrap();
    let printed = [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into());
    assert!(output.status.success(), "{name}: {}\n{}", output.status, printed[1]);
    printed
}

fn plain_hip() -> PathBuf {
    deps(format!("hip-{HIP_VERSION}"))
}

/// A HIP with the mock beside it, which is linked to a library of the name `hip`.
fn with_mock(hip: &str) -> Result<TempDir> {
    let prefix = tempfile::tempdir()?;
    link_hip(prefix.path());
    let gcc = || {
        let mut gcc = Command::new("gcc");
        gcc.current_dir(prefix.path()).args(["-shared", "-fPIC", "-Wl,--no-as-needed"]);
        gcc
    };
    output_of(gcc().args(["-xc", "/dev/null", "-o", "hip", &format!("-Wl,-soname,{hip}")]))?;
    output_of(gcc().arg(source("mock.c")).args(["hip", "-o", "lib/librccl.so.1"]))?;
    Ok(prefix)
}

#[test]
fn one_rank_needs_no_rccl_and_bad_arguments_get_their_errors() {
    assert_eq!(check(&plain_hip(), "gfx1030,gfx1100", "one_rank"), ["", ""]);
}

#[test]
fn more_ranks_are_refused_with_the_reason_that_the_doctor_gives() -> Result<()> {
    let (right, old) = (with_mock("libamdhip64.so.6")?, with_mock("libamdhip64.so.5")?);
    for (hip, gpus, reason) in [
        (&*plain_hip(), TWO_GPUS, "there is no RCCL beside"),
        (old.path(), TWO_GPUS, "is built for libamdhip64.so.5"),
        (right.path(), "gfx1031,gfx1031", "has no code for gfx1031, only for gfx1100"),
        (right.path(), "gfx1031,gfx1100,gfx1100", "ROCR_VISIBLE_DEVICES hides the gfx1031"),
    ] {
        let is_right =
            |said: &str| [reason, "librccl1", "gloo", "one GPU"].iter().all(|it| said.contains(it));
        let [_, said] = check(hip, gpus, "refused");
        assert!(said.lines().count() == 1 && is_right(&said), "{said}");
        let said = output_of(&mut on(hip, "doctor", gpus))?;
        assert!(said.contains("note     RCCL") && is_right(&said), "{said}");
    }
    let said = output_of(&mut on(right.path(), "doctor", "gfx1036,gfx1100,gfx1100"))?;
    assert!(said.contains("librccl.so.1 (NCCL 2.21.5), with code for gfx1100"), "{said}");
    Ok(())
}

#[test]
fn a_configuration_is_read_as_its_own_release_laid_it_out() -> Result<()> {
    let [given, said] = check(with_mock("libamdhip64.so.6")?.path(), TWO_GPUS, "configurations");
    assert_eq!(given, "72 22707 Socket - - 8 1 3; 72 22707 - - - - 1 -; 72 22707 - 1 - - - -; ");
    assert!(said.contains("too old to have ncclCommSplit"), "{said}");
    Ok(())
}

#[test]
fn rccl_gets_work_in_the_programs_order_from_backlogs_and_graphs() -> Result<()> {
    assert_eq!(check(with_mock("libamdhip64.so.6")?.path(), TWO_GPUS, "order"), ["1 2 3 4 4 ", ""]);
    Ok(())
}

#[test]
fn a_failure_is_sticky_only_if_its_call_has_returned() -> Result<()> {
    let [_, said] = check(with_mock("libamdhip64.so.6")?.path(), TWO_GPUS, "failure");
    assert!(said.contains("(unlucky)") && said.contains("all later GPU work fails"), "{said}");
    Ok(())
}

#[test]
fn a_hip_program_keeps_its_own_rccl() -> Result<()> {
    const PROGRAM: &str = "int printf(const char *, ...), ncclGetVersion(int *);
        int main(void) { int version; ncclGetVersion(&version); printf(\"%d\", version); }";
    let prefix = with_mock("libamdhip64.so.6")?;
    fs::write(prefix.path().join("main.c"), PROGRAM)?;
    let mut gcc = Command::new("gcc");
    gcc.current_dir(&prefix).args(["main.c", "lib/librccl.so.1", "-Wl,--allow-shlib-undefined"]);
    output_of(&mut gcc)?;
    let mut program = Command::new("./a.out");
    program.current_dir(&prefix).env("LD_LIBRARY_PATH", "lib");
    assert_eq!(output_of(program.env("LD_PRELOAD", dist("lib/libcuda.so.1")))?, "22105");
    Ok(())
}
