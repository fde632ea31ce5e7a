//! The disk cache, through the compiler's own interface.

use std::os::unix::fs::{MetadataExt, PermissionsExt};

use kernel_compiler::abi::{Atomics, BlockShape, Variant};
use kernel_compiler::{CompiledKernel, Compiler, Error, Result, worker_beside};
use test_support::dist;

use super::*;

const FULL: [u32; 3] = [64, 1, 1];

fn worker() -> PathBuf {
    worker_beside(&dist("lib/libcuda.so.1"))
}

fn exact(block: [u32; 3]) -> Variant {
    Variant::new(BlockShape::Exact(block))
}

/// A cache, and a link to the worker that tests can swap.
struct Setup(Scratch);

impl Setup {
    fn new() -> Self {
        let scratch = Scratch::new();
        std::os::unix::fs::symlink(worker(), scratch.path("worker")).unwrap();
        Self(scratch)
    }

    /// Leaves a worker that has the same build id and cannot run, so that only hits succeed.
    fn break_worker(&self) {
        let start = &fs::read(worker()).unwrap()[..1 << 16];
        fs::remove_file(self.0.path("worker")).unwrap();
        self.0.write("worker", start);
    }

    fn compiler(&self) -> Compiler {
        Compiler::with_cache(self.0.path("worker"), Some(self.0.path("cache")))
    }

    /// Compiles `k` as a new process would.
    fn compile(&self, image: &[u8], variant: Variant, gpu: &str) -> Result<CompiledKernel> {
        let compiler = self.compiler();
        compiler.compile(&compiler.load(image.to_vec().into())?, "k", &variant, gpu)
    }

    fn seven(&self) -> Result<CompiledKernel> {
        self.compile(SEVEN.as_bytes(), exact(FULL), GPU)
    }

    fn entries(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.0.path("cache")).unwrap().map(|it| it.unwrap().path());
        entries.filter(|path| path.is_file()).collect()
    }
}

fn is_miss(result: Result<CompiledKernel>) -> bool {
    matches!(result, Err(Error::Backend(_)))
}

#[test]
fn only_the_same_request_to_the_same_build_hits() {
    let setup = Setup::new();
    let cold = setup.seven().unwrap();
    setup.break_worker();
    assert_eq!(setup.seven().unwrap(), cold);

    let (text, on_host) = (SEVEN.as_bytes(), Variant { atomics: Atomics::Host, ..exact(FULL) });
    assert!(is_miss(setup.compile(SEVEN.replace(", 7", ", 8").as_bytes(), exact(FULL), GPU)));
    assert!(is_miss(setup.compile(text, exact([32, 2, 1]), GPU)));
    assert!(is_miss(setup.compile(text, on_host, GPU)));
    assert!(is_miss(setup.compile(text, exact(FULL), "gfx1101")));
    setup.0.write("worker", "another build");
    assert!(is_miss(setup.seven()));
}

#[test]
fn a_warm_start_does_not_decompress() {
    const TEXT_SIZE_FIELD: usize = 16 + 56;
    let setup = Setup::new();
    let options = ["-fatbin", "-arch=compute_80", "-Xfatbin=-compress-all"];
    let mut image = fs::read(setup.0.nvcc(CUDA_VERSION, &options, &["portable.cu"])).unwrap();
    let cold = setup.compile(&image, exact(FULL), GPU).unwrap();

    // With the wrong size in its header, the same payload no longer decompresses.
    image[TEXT_SIZE_FIELD] ^= 1;
    assert!(matches!(Setup::new().compile(&image, exact(FULL), GPU), Err(Error::InvalidImage(_))));
    assert_eq!(setup.compile(&image, exact(FULL), GPU).unwrap(), cold);
    assert_eq!(setup.compiler().load(image.into()).unwrap().index().unwrap().kernels.len(), 1);
}

#[test]
fn entries_are_private_and_hold_the_code_object_as_it_is() {
    let setup = Setup::new();
    let code = setup.seven().unwrap().code;
    let mode = |path: &Path| fs::metadata(path).unwrap().mode() & 0o777;
    assert_eq!(mode(&setup.0.path("cache")), 0o700);
    assert_eq!(Vec::from_iter(setup.entries().iter().map(|it| mode(it))), [0o600; 2]);
    assert!(code.starts_with(b"\x7fELF"));
    assert!(setup.entries().iter().any(|entry| fs::read(entry).unwrap().ends_with(&code)));

    setup.break_worker();
    for entry in setup.entries() {
        fs::set_permissions(entry, fs::Permissions::from_mode(0o666)).unwrap();
    }
    assert!(is_miss(setup.seven()), "an entry that anyone could have written was used");
}

#[test]
fn a_damaged_entry_costs_a_compilation_and_is_replaced() {
    let setup = Setup::new();
    let good = setup.seven().unwrap();
    let damages: [fn(&mut Vec<u8>); 3] = [
        Vec::clear,
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| *bytes.last_mut().unwrap() ^= 1,
    ];
    for damage in damages {
        for entry in setup.entries() {
            let mut bytes = fs::read(&entry).unwrap();
            damage(&mut bytes);
            fs::write(entry, bytes).unwrap();
        }
        assert_eq!(setup.seven().unwrap(), good);
    }
    setup.break_worker();
    assert_eq!(setup.seven().unwrap(), good);
}

#[test]
fn a_cache_that_cannot_be_written_is_no_error() {
    let setup = Setup::new();
    setup.0.write("cache", "a file where the folder should be");
    assert_eq!(setup.seven().unwrap(), Setup::new().seven().unwrap());
}

#[test]
fn racing_compilers_leave_whole_entries() {
    let setup = Setup::new();
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| setup.seven().unwrap()))));
    assert_eq!(setup.entries().len(), 2);
    setup.break_worker();
    setup.seven().unwrap();
}

#[test]
fn precompiled_code_serves_only_the_launches_that_it_is_right_for() {
    let (setup, text) = (Setup::new(), SEVEN.replace("out)", "out) .maxntid 128"));
    let compiler = setup.compiler();
    let module = compiler.load(text.clone().into_bytes().into()).unwrap();
    let target = kernel_compiler::target_named(GPU).unwrap();
    compiler.precompile(&module, &module.index().unwrap().kernels[0], None, &target).unwrap();
    setup.break_worker();

    let compile = |variant| setup.compile(text.as_bytes(), variant, GPU);
    assert_eq!(compile(exact([8, 4, 2])).unwrap().variant.block, BlockShape::AtMost(128));
    assert!(is_miss(compile(exact([129, 1, 1]))));
    assert!(is_miss(compile(Variant { atomics: Atomics::Host, ..exact(FULL) })));
    assert!(is_miss(compile(Variant { min_waves_per_simd: Some(16), ..exact(FULL) })));
}

#[test]
fn the_environment_places_or_disables_the_cache() {
    let scratch = Scratch::new();
    let launch = |settings: &[(&str, &Path)]| {
        let mut run = launcher(&[request("data", &scratch.write("k.ptx", SEVEN), "k")]);
        run.env_remove("CUPRITE_CACHE_DIR").envs(settings.iter().copied());
        assert_eq!(printed_quietly(&mut run), [seven()]);
    };
    let (named, xdg) = (scratch.path("named"), scratch.path("xdg"));
    launch(&[("CUPRITE_CACHE_DIR", &named), ("CUDA_CACHE_DISABLE", Path::new("1"))]);
    assert!(!named.exists());
    launch(&[("XDG_CACHE_HOME", &xdg)]);
    assert_eq!(fs::read_dir(xdg.join("cuprite")).unwrap().count(), 2);
}
