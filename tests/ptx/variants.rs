//! When the driver compiles a kernel again. `variants.py` checks the results, and these tests the log.

use kernel_compiler::cache::{self, Kind};

use super::*;

const COMPILED: &str = "k: compiled for";
const SPECIALISED: &str = "changed to specialised code";
const FULL: &str = "changed to full code";

/// A kernel, and a cache that starts empty.
struct Program(Scratch);

struct Run {
    printed: Vec<String>,
    log: String,
}

impl Run {
    fn count<const N: usize>(&self, texts: [&str; N]) -> [usize; N] {
        texts.map(|text| self.log.matches(text).count())
    }
}

impl Program {
    fn small() -> Self {
        Self::with("")
    }

    /// Its further instructions leave the result as it is.
    fn large() -> Self {
        Self::with(&"st.volatile.global.u32 [d0+96], r6;\n".repeat(LARGE_LINES))
    }

    fn with(more: &str) -> Self {
        let (scratch, text) = (Scratch::new(), fs::read_to_string(fixture("programs/values.ptx")));
        scratch.write("k.ptx", text.unwrap().replace("// MORE", more));
        Self(scratch)
    }

    fn run(&self, recompile: &str, scenarios: &[&str]) -> Run {
        let (mut run, log) = (emulated(GPU), self.0.path("log"));
        run.env("CUPRITE_CACHE_DIR", self.0.path("cache")).env("CUPRITE_LOG", "debug");
        run.env("CUPRITE_RECOMPILE", recompile).stderr(fs::File::create(&log).unwrap());
        run.args(["--", "python3", "-B"]).args([
            &fixture("variants.py"),
            &self.0.path("k.ptx"),
            &log,
        ]);
        let printed = output_of(run.args(scenarios));
        let log = fs::read_to_string(log).unwrap();
        let printed = printed.unwrap_or_else(|error| panic!("{error}\n{log}"));
        Run { printed: printed.lines().map(String::from).collect(), log }
    }
}

const LARGE_LINES: usize = 6000;

#[test]
fn asking_about_a_kernel_does_not_compile_it_twice() {
    let program = Program::small();
    let first = program.run("", &["ask", "launch", "differ", "ask"]);
    assert_eq!(first.count([COMPILED]), [1]);
    assert_eq!(first.printed[0], first.printed[1]);

    // Once it is hot it gets code of its own, which keeps the promise and changes no answer.
    let later = program.run("wait", &["ask", "heat", "ask"]);
    assert_eq!(later.count([COMPILED, "Exact([1024, 1, 1])", "Some(", SPECIALISED]), [1; 4]);
    assert_eq!(later.printed, first.printed);
}

#[test]
fn a_grid_that_must_fit_waits_for_its_own_code_if_that_takes_fewer_registers() {
    let loads = (0..120).map(|at| format!("ld.volatile.global.u32 v{at}, [d0];"));
    let stores = (0..120).map(|at| format!("st.volatile.global.u32 [d0], v{at};"));
    let program = Program::with(&format!(
        "{{ .reg .b32 v<120>; mov.u32 v0, %ntid.x; setp.ne.u32 p, v0, 999; @p bra usual; {} usual: }}",
        String::from_iter(loads.chain(stores))
    ));
    let promised = program.run("", &["ask", "one-each"]);
    assert!(promised.printed[0].ends_with(" 1"), "{:?}", promised.printed);
    assert_eq!(promised.count([COMPILED]), [1]);
    assert_eq!(program.run("", &["ask", "two-each"]).count([COMPILED, "Exact("]), [1, 1]);
}

#[test]
fn steady_values_get_code_that_the_next_run_finds_at_once() {
    let program = Program::small();
    let first = program.run("wait", &["heat", "differ", "launch"]);
    assert_eq!(first.count([COMPILED, SPECIALISED]), [2, 1]);
    // Neither the counter, nor the float, nor a half of a pointer.
    let facts = "specialised on [(Parameter { offset: 0, bytes: 8 }, Large), \
        (Parameter { offset: 8, bytes: 8 }, Is(0)), (Parameter { offset: 24, bytes: 2 }, Is(300)), \
        (Parameter { offset: 32, bytes: 4 }, Is(1)), (Blocks { axis: 1 }, Is(1))]";
    assert!(first.log.contains(facts), "{}", first.log);

    assert_eq!(program.run("", &["launch"]).count([COMPILED, SPECIALISED]), [0, 1]);
    assert_eq!(program.run("", &["differ"]).count([COMPILED, SPECIALISED]), [0, 0]);
    assert_eq!(program.run("off", &["heat"]).count([COMPILED, SPECIALISED]), [0, 0]);
}

#[test]
fn a_value_that_drifts_is_given_up() {
    // The first code, that for four values, and that for any.
    assert_eq!(Program::small().run("wait", &["drift"]).count([COMPILED, SPECIALISED]), [6, 5]);
}

#[test]
fn a_graph_gains_too() {
    assert_eq!(Program::small().run("wait", &["replay", "differ"]).count([SPECIALISED]), [1]);
}

#[test]
fn a_program_runs_on_and_may_end_while_its_kernel_is_specialised() {
    let program = Program::small();
    program.run("", &["heat", "destroy"]);
    let run = program.run("", &["heat", "await-change", "launch", "differ"]);
    assert_eq!(run.count([SPECIALISED]), [1]);
}

#[test]
fn a_large_kernel_starts_with_quick_code_and_goes_on_with_full_code() {
    let program = Program::large();
    let first = program.run("", &["await-change", "launch"]);
    assert_eq!(first.count([COMPILED, "quickly in", FULL]), [1; 3]);
    assert_eq!(program.run("", &["launch"]).count([COMPILED, "quickly", FULL]), [0; 3]);
}

#[test]
fn short_runs_come_to_full_code_with_the_same_answers() {
    let program = Program::large();
    let asked = program.run("", &["ask"]);
    assert_eq!(asked.count(["quickly in"]), [1]);
    program.run("", &["ask", "await-detached"]);

    // The worker holds the lock until it has done.
    let files = cache::files(&program.0.path("cache")).unwrap();
    for file in files.iter().filter(|file| file.kind == Kind::Object) {
        fs::File::open(&file.path).unwrap().lock().unwrap();
    }
    let last = program.run("", &["ask", "launch"]);
    assert_eq!(last.count([COMPILED, FULL]), [0, 1]);
    assert_eq!(last.printed, asked.printed);
}
