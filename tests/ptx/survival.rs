//! A disk that fails, processes that are killed, and names that look like more than names.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use super::*;

impl Scratch {
    fn launcher(&self, text: &str, kernel: &str) -> Command {
        let mut run = launcher(&[request("data", &self.write("k.ptx", text), kernel)]);
        run.env("CUPRITE_CACHE_DIR", self.path("cache")).current_dir(self.path(""));
        run
    }

    fn on_bad_disk(&self, mode: &str) -> Command {
        let (mut cc, library) = (Command::new("cc"), self.path("bad_disk.so"));
        cc.args(["-shared", "-fPIC", "-o"]).arg(&library).arg(fixture("programs/bad_disk.c"));
        output_of(&mut cc).unwrap();
        let mut run = self.launcher(SEVEN, "k");
        run.env("LD_PRELOAD", library).env("BAD_DISK", mode);
        run
    }

    fn names_in(&self, folder: &str) -> Vec<String> {
        let files = fs::read_dir(self.path(folder)).unwrap();
        files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect()
    }
}

#[test]
fn a_full_or_read_only_disk_costs_only_the_cache() {
    for mode in ["full", "read-only"] {
        let scratch = Scratch::new();
        assert_eq!(printed_quietly(&mut scratch.on_bad_disk(mode)), [seven()]);
        assert_eq!(scratch.names_in("cache"), [""; 0], "{mode}");
    }
}

#[test]
fn a_kill_in_mid_write_costs_a_compilation() {
    let scratch = Scratch::new();
    assert_eq!(scratch.on_bad_disk("kill").output().unwrap().status.signal(), Some(9));
    assert!(matches!(&scratch.names_in("cache")[..], [half] if half.starts_with(".cuprite-")));
    assert_eq!(printed_quietly(&mut scratch.launcher(SEVEN, "k")), [seven()]);
    assert_eq!(scratch.names_in("cache").len(), 3);
}

#[test]
fn a_kernel_s_name_is_only_a_name() {
    for name in ["%n", "$HOME$PATH", &"n".repeat(5000)] {
        let (scratch, text) = (Scratch::new(), SEVEN.replace(" k(", &format!(" {name}(")));
        let (lines, log) = printed(scratch.launcher(&text, name).env("CUPRITE_LOG", "trace"));
        assert!(lines == [seven()] && log.contains(name), "{log}");
        let is_hash = |file: &String| file[..64].bytes().all(|byte| byte.is_ascii_hexdigit());
        assert!(scratch.names_in("cache").iter().all(is_hash));

        let (lines, _) = printed(&mut scratch.launcher(&text, "../$(touch x)%s%n"));
        assert_eq!(
            (lines, scratch.names_in("").len()),
            (vec!["cuModuleGetFunction 500".into()], 2)
        );
    }
}

/// A program that launches a kernel for each line of its input, and forks a child that only waits.
struct Program {
    scratch: Scratch,
    process: Child,
}

impl Program {
    fn start() -> Self {
        const SCRIPT: &str = "
import launch, os, sys
for line in sys.stdin:
    sys.argv[1:] = line.split()
    launch.main()
    if os.fork() == 0:
        os.read(os.open('wait', os.O_RDONLY), 1)
        os._exit(0)
    sys.stdout.flush()";
        let (scratch, mut run) = (Scratch::new(), emulated(GPU));
        output_of(Command::new("mkfifo").arg(scratch.path("wait"))).unwrap();
        run.args(["--", "python3", "-c", SCRIPT]).env("PYTHONPATH", fixture(""));
        run.env("CUDA_CACHE_DISABLE", "1").current_dir(scratch.path(""));
        let process = run.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { scratch, process }
    }

    fn launch(&mut self) -> String {
        let request = request("data", &self.scratch.write("k.ptx", SEVEN), "k");
        writeln!(self.process.stdin.as_mut().unwrap(), "{request}").unwrap();
        BufReader::new(self.process.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap()
    }

    /// Its workers are known by the folder that they inherit.
    fn workers(&self) -> Vec<String> {
        let link = |process: &Path, name| fs::read_link(process.join(name)).unwrap_or_default();
        let processes = fs::read_dir("/proc").unwrap().flatten().filter(|process| {
            link(&process.path(), "cwd") == self.scratch.0.path().canonicalize().unwrap()
                && link(&process.path(), "exe").ends_with("cuprite-worker")
        });
        processes.map(|process| process.file_name().into_string().unwrap()).collect()
    }
}

impl Drop for Program {
    /// The forked children end once the pipe has had a writer.
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
        let _ = fs::File::options().read(true).write(true).open(self.scratch.path("wait"));
    }
}

#[test]
fn a_killed_worker_is_replaced_and_none_outlives_its_program() {
    let mut program = Program::start();
    assert_eq!(program.launch(), seven());
    let first = program.workers();
    assert_eq!(first.len(), 1);
    output_of(Command::new("sh").args(["-c", "kill -9 $0", &first[0]])).unwrap();
    assert_eq!(program.launch(), seven());
    assert!(matches!(&program.workers()[..], [second] if *second != first[0]));

    program.process.kill().unwrap();
    // Well short of the time after which an idle worker leaves anyway.
    let deadline = Instant::now() + Duration::from_secs(15);
    while !program.workers().is_empty() {
        assert!(Instant::now() < deadline, "the worker is still there");
        std::thread::sleep(Duration::from_millis(20));
    }
}
