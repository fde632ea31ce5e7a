//! The list of checks.

use test_support::RDNA2_AND_RDNA3;

use crate::setup::Dependency;
use crate::setup::frameworks::{
    LIBRARIES_13, LLAMA, NEWEST_TOOLKIT, OLD_TORCH, OLD_TORCH_WHEEL, PACKAGES, PYCUDA, RCCL,
    SPEECH, TORCH, TORCH_WHEEL,
};

pub struct Check {
    pub name: String,
    /// A script runs on the Python of the first.
    pub needs: Needs,
    /// The emulated GPUs, with commas.
    pub gpus: &'static str,
    pub task: Task,
    /// The row of the page of packages that shows its result.
    pub package: Option<&'static Package>,
}

#[derive(Clone, Copy)]
pub enum Task {
    /// A script with its arguments. Kernels must run.
    Script(&'static str),
    /// As `Script`, on a kernel driver that cannot report free memory or export it.
    OnOldDriver(&'static str),
    /// As `Script`, but the work is refused before any kernel runs.
    Refusal(&'static str),
    /// Scripts that run between `cuprite adopt` and its `--undo`: some under `cuprite run`, and
    /// then some under a bare `LD_PRELOAD`.
    Adopted(&'static [&'static str], &'static [&'static str]),
    /// Translates every kernel of a library, of which this percentage must be valid.
    Census(&'static str, &'static str),
}

/// Something that people install, and its check.
pub struct Package {
    pub check: &'static str,
    /// Its name for pip.
    pub distribution: &'static str,
    pub what_runs: &'static str,
    needs: Needs,
    /// Each is a check of its own.
    pub gpus: &'static [&'static str],
    task: Task,
}

type Needs = &'static [&'static Dependency];

/// Scripts that run on an RDNA2 and on an RDNA3 GPU. Each run is a check, named `NAME-GPU`.
const ON_BOTH: &[(&str, Needs, &str)] = &[
    ("operators", &[&TORCH], "operators.py float32"),
    ("other-types", &[&TORCH], "operators.py sample"),
    ("large", &[&TORCH], "large.py"),
    ("products", &[&TORCH], "products.py"),
    ("linalg", &[&TORCH], "linalg.py"),
    ("attention", &[&TORCH], "attention.py"),
    ("llama-attention", &[&TORCH, &LLAMA], "llama.py attention"),
    ("convolutions", &[&TORCH], "convolutions.py"),
    ("layers", &[&TORCH], "layers.py"),
    ("onnx", &[&TORCH], "onnx_net.py"),
    ("onnx-layers", &[&TORCH], "onnx_layers.py"),
    ("diffusion", &[&TORCH], "pipelines.py diffusion"),
    ("whisper", &[&TORCH, &SPEECH], "pipelines.py whisper"),
    ("libraries-12", &[&TORCH], "fft_and_solver.py 12"),
    ("libraries-13", &[&TORCH, &LIBRARIES_13], "fft_and_solver.py 13"),
];

const TWO_GPUS: &str = "gfx1100,gfx1100";

const OTHERS: &[(&str, Needs, &str, Task)] = &[
    ("basics", &[&TORCH], "gfx1036,gfx1100", Task::Script("basics.py")),
    ("memory", &[&TORCH], "gfx1031", Task::Script("memory.py")),
    ("trainer", &[&TORCH], "gfx1031", Task::Script("trainer.py")),
    ("trainer-2.5", &[&OLD_TORCH], "gfx1031", Task::Script("trainer.py")),
    ("integrated", &[&TORCH], "gfx1036,gfx1100", Task::Script("integrated.py")),
    ("resnet", &[&TORCH], "gfx1100", Task::Script("models.py resnet")),
    ("autocast", &[&TORCH], "gfx1100", Task::Script("models.py autocast")),
    ("graph", &[&TORCH], "gfx1100", Task::Script("models.py graph")),
    ("distributed", &[&TORCH], "gfx1100,gfx1031", Task::Script("distributed.py")),
    ("nccl-absent", &[&TORCH], TWO_GPUS, Task::Script("nccl_absent.py")),
    ("nccl-calls", &[&TORCH, &RCCL], "gfx1036,gfx1030,gfx1030", Task::Script("nccl_calls.py")),
    ("nccl-collectives", &[&TORCH, &RCCL], TWO_GPUS, Task::Script("nccl_collectives.py")),
    ("nccl-training", &[&TORCH, &RCCL], TWO_GPUS, Task::Script("nccl_training.py one-machine")),
    ("nccl-sockets", &[&TORCH, &RCCL], TWO_GPUS, Task::Script("nccl_training.py two-machines")),
    ("nccl-killed", &[&TORCH, &RCCL], TWO_GPUS, Task::Script("nccl_killed.py")),
    ("llama", &[&TORCH, &LLAMA], "gfx1103", Task::Script("llama.py")),
    ("trainer-gfx1201", &[&TORCH], "gfx1201", Task::Script("trainer.py")),
    ("attention-gfx1201", &[&TORCH], "gfx1201", Task::Script("attention.py")),
    ("llama-gfx1201", &[&TORCH, &LLAMA], "gfx1201", Task::Script("llama.py")),
    ("pytorch-kernels", &[&TORCH], "", Task::Census("lib/libtorch_cuda.so", "98.5")),
    ("llama-kernels", &[&LLAMA], "", Task::Census("lib/libggml-cuda.so", "100")),
    ("tensorflow", &[&PACKAGES], "gfx1100,gfx1101,gfx1031", Task::Script("eager.py")),
    ("three-gpus", &[&PACKAGES], "gfx908,gfx908,gfx908", Task::OnOldDriver("three_gpus.py")),
    ("keras-gfx1030", &[&PACKAGES], "gfx1030", Task::Script("keras_net.py")),
    ("keras-gfx1100", &[&PACKAGES], "gfx1100", Task::Script("keras_net.py")),
    ("newest-toolkit", &[&PACKAGES, &NEWEST_TOOLKIT], "gfx1100", Task::Script("newest_toolkit.py")),
    ("detector", &[&OLD_TORCH_WHEEL], "gfx803", Task::Adopted(&["detector.py"], &[])),
];

const fn package(
    check: &'static str,
    distribution: &'static str,
    script: &'static str,
    what_runs: &'static str,
) -> Package {
    let task = Task::Script(script);
    Package { check, distribution, what_runs, needs: &[&PACKAGES], gpus: &RDNA2_AND_RDNA3, task }
}

#[rustfmt::skip]
pub const PACKAGE_CHECKS: &[Package] = &[
    package("ctranslate2", "ctranslate2", "ctranslate2_model.py",
        "Translation, generation and Whisper with seeded weights, in float32, float16 and int8"),
    package("cupy", "cupy-cuda12x", "cupy_arrays.py",
        "Scans, sorts, reductions, FFT, linear algebra, random numbers and raw kernels"),
    package("gpustat", "gpustat", "gpustat_query.py",
        "Its report and that of `nvidia-smi`, while a process holds memory"),
    package("jax", "jax", "jax_programs.py",
        "`jit`, `grad`, loops, products, convolutions, sorts, FFT, linear algebra and training"),
    package("numba", "numba-cuda", "numba_kernels.py",
        "Kernels, shared memory, atomics, ufuncs, linked CUDA C++ and cooperative groups"),
    package("taichi", "taichi", "taichi_kernels.py",
        "Fields, reductions, gradients and sparse structures"),
    package("xla", "tensorflow", "tensorflow_xla.py",
        "`jit_compile=True` with a convolution and gradients, and Keras's `fit`"),
    package("warp", "warp-lang", "warp_kernels.py",
        "Kernels, fills, sorts, scans, gradients and `tile_matmul`"),
    package("xgboost", "xgboost", "xgboost_trees.py",
        "Training with `hist`, prediction and SHAP values"),
    Package {
        needs: &[&PYCUDA],
        ..package("pycuda", "pycuda", "pycuda_kernels.py",
            "`SourceModule`, elementwise kernels, a reduction and a scan, in conda-forge's build")
    },
    Package {
        check: "adopt-2.5",
        distribution: "torch",
        what_runs: "As for 2.10 below, and torchvision's `nms` and `roi_align`",
        needs: &[&OLD_TORCH_WHEEL],
        gpus: &["gfx1030"],
        task: Task::Adopted(
            &["compiled_step.py", "trainer.py", "four_bits.py", "vision_operators.py partnered"],
            &["compiled_step.py"],
        ),
    },
    Package {
        check: "adopt-2.10",
        distribution: "torch",
        what_runs: "`cuprite adopt`; `torch.compile`, Trainer's three steps and a 4-bit bitsandbytes \
            model; torchvision's kernels or their advice; `--undo`",
        needs: &[&TORCH_WHEEL],
        gpus: &["gfx1100"],
        task: Task::Adopted(
            &["compiled_step.py", "trainer.py", "four_bits.py", "vision_operators.py"],
            &["compiled_step.py"],
        ),
    },
    Package {
        check: "compile",
        distribution: "torch",
        what_runs: "`torch.compile`: training, dynamic shapes, `reduce-overhead` and FlexAttention",
        needs: &[&TORCH_WHEEL],
        gpus: &RDNA2_AND_RDNA3,
        task: Task::Adopted(&["compiled.py"], &[]),
    },
    Package {
        check: "triton",
        distribution: "triton",
        what_runs: "Softmax, layer norm, an autotuned matmul, and fused attention with gradients",
        needs: &[&TORCH_WHEEL],
        gpus: &RDNA2_AND_RDNA3,
        task: Task::Adopted(&["triton_kernels.py"], &[]),
    },
];

/// Checks that need the same environment are neighbours, so that few are installed at a time.
pub fn all() -> Vec<Check> {
    let check = |name, needs, gpus, task, package| Check { name, needs, gpus, task, package };
    let on_both = ON_BOTH.iter().flat_map(|&(name, needs, script)| {
        RDNA2_AND_RDNA3
            .map(|gpu| check(format!("{name}-{gpu}"), needs, gpu, Task::Script(script), None))
    });
    let others =
        OTHERS.iter().map(|&(name, needs, gpus, task)| check(name.into(), needs, gpus, task, None));
    let packages = PACKAGE_CHECKS.iter().flat_map(|it| {
        let on = move |gpu| check(format!("{}-{gpu}", it.check), it.needs, gpu, it.task, Some(it));
        it.gpus.iter().copied().map(on)
    });
    let wheel = check("wheel".into(), &[&TORCH_WHEEL], "gfx1100", Task::Refusal("wheel.py"), None);
    on_both.chain(others).chain(packages).chain([wheel]).collect()
}

impl Check {
    /// A name without its GPU stands for the runs on each.
    pub fn is_called(&self, name: &str) -> bool {
        self.name.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with("-gfx"))
    }
}
