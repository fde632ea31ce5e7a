//! Builds the programs in `programs/` and runs their scenarios.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Arc, Mutex, OnceLock};

use cuprite_emulator::family::Model;
use test_support::{deps, emulated, hip_clang, hip_version_for, llvm, output_of, root};

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/hip/programs").join(name)
}

/// Whether a file is newer than these tests, their programs and the compiler.
fn is_fresh(output: &Path) -> bool {
    let time = |file: &Path| fs::metadata(file).and_then(|file| file.modified()).ok();
    let files = ["..", "."].into_iter().flat_map(|folder| fs::read_dir(source(folder)).unwrap());
    let tools = ["llvm", "hip-sdk"].map(|tool| deps(tool).join(".installed"));
    let inputs = files.map(|file| file.unwrap().path()).chain(tools);
    inputs.map(|file| time(&file)).all(|input| input < time(output))
}

/// Runs a compiler once for all the tests that want its output.
fn build(output: PathBuf, compiler: &mut Command) -> PathBuf {
    static BUILT: Mutex<BTreeMap<PathBuf, Arc<OnceLock<()>>>> = Mutex::new(BTreeMap::new());
    let once = BUILT.lock().unwrap().entry(output.clone()).or_default().clone();
    once.get_or_init(|| {
        if is_fresh(&output) {
            return;
        }
        fs::create_dir_all(output.parent().unwrap()).unwrap();
        // A fused operation would round differently on one side.
        output_of(compiler.args(["-std=c++20", "-ffp-contract=off", "-o"]).arg(&output)).unwrap();
    });
    output
}

/// Compiles `NAME.hip` into the folder whose code objects the decoder's test reads.
pub fn code_object(name: &str, gpu: &str, flags: &[&str]) -> PathBuf {
    let file = format!("hip-{name}-{gpu}{}.co", flags.first().unwrap_or(&""));
    let mut clang = hip_clang(gpu);
    clang.args(["--offload-device-only", "--no-gpu-bundle-output"]).args(flags);
    build(root().join("target/code-objects").join(file), clang.arg(source(&format!("{name}.hip"))))
}

/// Compiles `NAME.cpp` against a release of HIP.
fn host_program(name: &str, version: &str) -> PathBuf {
    let soname = format!("libamdhip64.so.{}", version.split('.').next().unwrap());
    let folders =
        ["lib", "lib/x86_64-linux-gnu"].map(|folder| deps(format!("hip-{version}/{folder}")));
    let folder = folders.iter().find(|folder| folder.join(&soname).exists()).unwrap();
    let mut clang = llvm("clang++");
    clang
        .args(["-D__HIP_PLATFORM_AMD__", "-fno-strict-aliasing", "-isystem"])
        .arg(deps("hip-sdk/include"));
    clang.arg(source(&format!("{name}.cpp"))).arg(folder.join(soname));
    clang
        .args(["-ldl", "-Wl,--allow-shlib-undefined"])
        .arg(format!("-Wl,-rpath,{}", folder.display()));
    build(Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("hip-{version}/{name}")), &mut clang)
}

/// One scenario of a host program.
pub struct Run<'a> {
    pub program: &'a str,
    pub scenario: &'a str,
    pub gpus: &'a str,
    pub code_objects: Vec<PathBuf>,
    pub options: &'a str,
    pub stats: Option<&'a Path>,
}

impl<'a> Run<'a> {
    /// A scenario that launches the kernels of `system.hip`.
    pub fn with_plain_kernels(program: &'a str, scenario: &'a str, gpus: &'a str) -> Run<'a> {
        let compile = |gpu| code_object("system", gpu, &["-nogpuinc", "-nogpulib"]);
        let known = gpus.split(',').filter(|gpu| Model::named(gpu).is_some());
        let code_objects = known.map(compile).collect();
        Run { program, scenario, gpus, code_objects, options: "", stats: None }
    }

    pub fn command(&self) -> Command {
        let mut command = emulated(self.gpus);
        if let Some(stats) = self.stats {
            command.arg("--stats").arg(stats);
        }
        command.env("CUPRITE_EMULATOR_OPTIONS", self.options).arg("--");
        command
            .arg(host_program(self.program, &hip_version_for(self.gpus)))
            .arg(self.scenario)
            .args(&self.code_objects);
        command
    }

    pub fn output(&self) -> Output {
        self.command().output().unwrap()
    }

    /// The standard output of a run that has to succeed.
    pub fn printed(&self) -> String {
        output_of(&mut self.command()).unwrap()
    }

    /// The standard output and standard error of a run that has to fail.
    pub fn failure(&self) -> (String, String) {
        let Output { status, stdout, stderr } = self.output();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!status.success(), "{stdout}{stderr}");
        (stdout, stderr)
    }
}
