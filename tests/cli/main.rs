//! The `cuprite` command, as a user meets it.

mod adopt;
mod bench;
mod doctor;
mod guest;
mod install;
mod nvidia_smi;
mod sanitizers;
mod selftest;
mod wheel;

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output};

use test_support::{cuprite, dist, emulated, output_of};

fn run(args: &[&str]) -> Output {
    cuprite().arg("run").args(args).output().unwrap()
}

fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// The exit status, and all that was printed.
fn outcome(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    let printed = stderr(&output) + &String::from_utf8_lossy(&output.stdout);
    (output.status.code().unwrap(), printed)
}

#[track_caller]
fn assert_says(command: &mut Command, status: i32, parts: &[&str]) -> String {
    let (found, printed) = outcome(command);
    let missing: Vec<_> = parts.iter().filter(|part| !printed.contains(**part)).collect();
    assert!(found == status && missing.is_empty(), "status {found}, lacks {missing:?}:\n{printed}");
    printed
}

#[test]
fn help_has_examples_and_a_bad_command_line_has_status_2() {
    for command in [&[][..], &["run"], &["selftest"], &["bench"], &["completions"]] {
        assert_says(cuprite().args(command).arg("--help"), 0, &["Example"]);
    }
    assert_says(cuprite().arg("--version"), 0, &["cuprite ", env!("CARGO_PKG_VERSION")]);
    assert_says(&mut cuprite(), 2, &["Usage:"]);
    assert_says(cuprite().arg("docter"), 2, &["'doctor'"]);
    assert_says(cuprite().args(["selftest", "--timeout", "0"]), 2, &["must be positive"]);
}

#[test]
fn bash_completes_commands_and_options() {
    let complete = |words: &str| {
        let script = format!(
            r#"source <("$0" completions bash); COMP_WORDS=(cuprite {words})
            COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _cuprite cuprite "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}""#
        );
        output_of(Command::new("bash").args(["-c", &script]).arg(dist("bin/cuprite"))).unwrap()
    };
    assert_eq!([complete("doc"), complete("selftest --sa")], ["doctor\n", "--sample\n"]);
    for shell in ["zsh", "fish"] {
        assert_says(cuprite().args(["completions", shell]), 0, &["selftest", "emulate"]);
    }
}

#[test]
fn the_programs_status_and_signal_pass_through() {
    let exited = run(&["--", "sh", "-c", "exit 42"]);
    assert_eq!((exited.status.code(), stderr(&exited)), (Some(42), String::new()));
    assert_eq!(run(&["--", "sh", "-c", "kill -TERM $$"]).status.signal(), Some(15));
    // Rust's runtime ignores this one, which the program must not inherit.
    assert_eq!(run(&["--", "sh", "-c", "kill -PIPE $$"]).status.signal(), Some(13));
}

#[test]
fn a_program_that_cannot_start_gets_the_shells_status() {
    let missing = run(&["--", "./no-such-program"]);
    assert_eq!(missing.status.code(), Some(127));
    assert!(stderr(&missing).contains("cannot run ./no-such-program"));
    assert_eq!(run(&["--", "./Cargo.toml"]).status.code(), Some(126));
}

#[test]
fn bad_options_are_named() {
    let cases: [(&[&str], i32, &str); 3] = [
        (&["--stats", "counts.json"], 2, "--emulate"),
        (&["--hip", "/no/such/rocm"], 1, "--hip /no/such/rocm: no such folder"),
        (&["--emulate", "gfx1100", "--stats", "/no/such/file"], 1, "--stats /no/such/file"),
    ];
    for (options, status, message) in cases {
        let output = run(&[options, &["--", "true"]].concat());
        assert_eq!(output.status.code(), Some(status), "{options:?}");
        assert!(stderr(&output).contains(message), "{}", stderr(&output));
    }
}

#[test]
fn the_emulator_is_never_implied() {
    let maps = |options: &[&str]| {
        output_of(cuprite().arg("run").args(options).args(["--", "cat", "/proc/self/maps"]))
            .unwrap()
    };
    let plain = maps(&[]);
    assert!(plain.contains("libcuda.so") && !plain.contains("libcuprite_emulator"));
    assert!(maps(&["--emulate", "gfx1100"]).contains("libcuprite_emulator"));
}

/// The emulator models neither kind, so one of its GPUs poses as them.
#[test]
fn an_untested_gpu_gets_one_line_and_an_unknown_gpu_is_refused_by_name() {
    let list = |version: u32| {
        let mut run = emulated("gfx1100");
        run.env("CUPRITE_EMULATOR_OPTIONS", format!("target-version={version}"));
        run.arg("--").arg(dist("bin/cuprite")).arg("gpus");
        run
    };
    for (version, name) in [(90002, "gfx902"), (90012, "gfx90c")] {
        let printed = assert_says(&mut list(version), 0, &[name, "is untested", "GPU-"]);
        assert_eq!(printed.matches("cuprite: ").count(), 1, "{printed}");
    }
    assert_says(&mut list(90402), 1, &["cannot use AMD Radeon RX 7900 XTX (gfx942"]);
}

#[test]
fn the_users_own_preloads_stay() {
    let mut run = cuprite();
    run.env("LD_PRELOAD", "libm.so.6").args(["run", "--", "printenv", "LD_PRELOAD"]);
    assert!(output_of(&mut run).unwrap().ends_with("/libcuda.so.1:libm.so.6\n"));
}

#[test]
fn the_tree_works_from_a_path_with_spaces() {
    let scratch = tempfile::tempdir().unwrap();
    let tree = scratch.path().join("my tools");
    for file in ["bin/cuprite", "lib/libcuda.so.1"] {
        fs::create_dir_all(tree.join(file).parent().unwrap()).unwrap();
        output_of(Command::new("cp").arg(dist(file)).arg(tree.join(file))).unwrap();
    }
    let mut run = Command::new(tree.join("bin/cuprite"));
    let maps = output_of(run.args(["run", "--", "cat", "/proc/self/maps"])).unwrap();
    assert!(maps.contains("my tools/lib/libcuda.so.1"));
}
