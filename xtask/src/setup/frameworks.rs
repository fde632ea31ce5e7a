//! The unchanged builds that `cargo xtask frameworks` runs. Together they take about 35 GB.
//!
//! NumPy is pinned beside each, since they accept releases of it that are newer than themselves.

use super::{Dependency, Step};

pub const TORCH: Dependency = Dependency {
    folder: "pytorch-2.10",
    steps: &[
        Step::Conda(&["pytorch=2.10.0=cuda129_mkl_py313_h623d66f_303", "numpy=2.5.4", "pip"]),
        Step::OwnPip(&[
            "transformers==4.57.6",
            "accelerate==1.16.0",
            "expecttest==0.3.0",
            "gguf==0.19.0",
            "sentencepiece==0.2.3",
            "nvidia-ml-py==13.620.70",
            "diffusers==0.36.0",
            "onnxruntime-gpu==1.23.2",
            "onnx==1.19.1",
        ]),
    ],
};

/// With the releases that a user's report of a failing training script named.
pub const OLD_TORCH: Dependency = Dependency {
    folder: "pytorch-2.5",
    steps: &[
        Step::Conda(&["pytorch=2.5.1=cuda126_generic_py311_hd78962e_213", "numpy=1.26.4", "pip"]),
        Step::OwnPip(&["transformers==4.38.1", "accelerate==0.27.0", "numpy==1.26.4"]),
    ],
};

/// PyTorch as most people have it: PyPI's wheel, which carries no PTX, in a virtual environment.
pub const TORCH_WHEEL: Dependency = Dependency {
    folder: "venv-torch-2.10",
    steps: &[
        Step::Venv("3.13"),
        Step::OwnPip(&[
            "torch==2.10.0",
            "torchvision==0.25.0",
            "transformers==5.27.1",
            "accelerate==1.16.0",
            "bitsandbytes==0.51.0",
            "numpy==2.5.5",
        ]),
    ],
};

/// A release of which conda-forge has a CUDA build of torchvision too.
pub const OLD_TORCH_WHEEL: Dependency = Dependency {
    folder: "venv-torch-2.5",
    steps: &[
        Step::Venv("3.10"),
        Step::OwnPip(&[
            "torch==2.5.1",
            "torchvision==0.20.1",
            "transformers==4.57.6",
            "accelerate==1.10.1",
            "bitsandbytes==0.48.2",
            "nvidia-ml-py==13.620.70",
            "numpy==2.2.6",
        ]),
    ],
};

pub const LLAMA: Dependency =
    Dependency { folder: "llama", steps: &[Step::Conda(&["llama.cpp=7880=cuda129_heccb243_0"])] };

/// The other packages from PyPI, each with the extra that its makers name for CUDA 12. They share
/// one environment, because NVIDIA's wheels take 5 GB.
pub const PACKAGES: Dependency = Dependency {
    folder: "venv-packages",
    steps: &[
        Step::Venv("3.13"),
        Step::OwnPip(&[
            "ctranslate2==4.9.5",
            "cupy-cuda12x[ctk]==14.3.0",
            "gpustat==1.1.1",
            "jax[cuda12]==0.10.2",
            "numba-cuda[cu12]==0.30.4",
            "taichi==1.7.4",
            "tensorflow[and-cuda]==2.22.0",
            "warp-lang==1.20.1",
            "xgboost==3.2.0",
            // numba-cuda uses a function that NumPy 2.5 has removed.
            "numpy==2.4.6",
        ]),
    ],
};

/// PyPI has only PyCUDA's source, and no nvcc for CUDA 12.
pub const PYCUDA: Dependency = Dependency {
    folder: "pycuda",
    steps: &[Step::Conda(&[
        "pycuda=2025.1.2=py313h8d20903_1",
        "numpy=2.5.4",
        "cuda-version=12.9",
        "cuda-nvcc-impl",
        "cuda-cudart-dev",
    ])],
};

/// CUDA 13's cuFFT and cuSOLVER. CUDA 12's come with PyTorch.
pub const LIBRARIES_13: Dependency = Dependency {
    folder: "libraries-13",
    steps: &[Step::Pip(&[
        "--no-deps",
        "nvidia-cufft==12.5.0.65",
        "nvidia-cusolver==12.4.2.4",
        "nvidia-cusparse==12.9.8.2",
        "nvidia-nvjitlink==13.5.79",
    ])],
};

/// The runtime and NVRTC of the CUDA version that the driver reports.
pub const NEWEST_TOOLKIT: Dependency = Dependency {
    folder: "newest-toolkit",
    steps: &[Step::Pip(&["nvidia-cuda-runtime==13.5.76", "nvidia-cuda-nvrtc==13.5.79"])],
};

/// Recordings of English speech.
pub const SPEECH: Dependency = Dependency {
    folder: "speech",
    steps: &[Step::Debian("bookworm/main", &["pocketsphinx-testdata"])],
};

/// Debian's rocBLAS, with the HIP that it is built on.
pub const ROCBLAS: Dependency = Dependency {
    folder: "hip-rocblas",
    steps: &[Step::DebianRuntime(&["sid/main"], "librocblas4")],
};

/// Debian's RCCL, with the HIP that it is built on.
pub const RCCL: Dependency = Dependency {
    folder: "hip-rccl",
    steps: &[Step::DebianRuntime(&["experimental/main", "sid/main"], "librccl1")],
};

/// Debian's HIP build of llama.cpp, for `cargo xtask bench llama`. It runs on [`ROCBLAS`], which has
/// the rest of its libraries.
pub const LLAMA_HIP: Dependency = Dependency {
    folder: "llama-hip",
    steps: &[Step::Debian(
        "sid/main",
        &[
            "llama.cpp-tools",
            "libllama0",
            "libggml0",
            "libggml0-backend-hip",
            "libhipblas2",
            "libgomp1",
            "libssl3t64",
        ],
    )],
};

/// Debian's MIOpen, for `cargo xtask bench convolution`. It runs on [`ROCBLAS`] too.
pub const MIOPEN: Dependency = Dependency {
    folder: "miopen",
    steps: &[Step::Debian(
        "sid/main",
        &[
            "libmiopen1",
            "libmiopen-dev",
            "libboost-atomic1.90.0",
            "libboost-filesystem1.90.0",
            "libbz2-1.0",
            "libsqlite3-0",
        ],
    )],
};

/// Writes llama.cpp's files of weights.
pub const GGUF: Dependency = Dependency { folder: "gguf", steps: &[Step::Pip(&["gguf==0.19.0"])] };

/// The release that PyTorch 2.10 uses, with both its back ends, for `cargo xtask bench triton`.
pub const TRITON: Dependency =
    Dependency { folder: "triton", steps: &[Step::Pip(&["triton==3.6.0", "numpy==2.4.6"])] };

pub const ALL: &[&Dependency] = &[
    &TORCH,
    &LIBRARIES_13,
    &NEWEST_TOOLKIT,
    &SPEECH,
    &LLAMA,
    &ROCBLAS,
    &RCCL,
    &OLD_TORCH,
    &TORCH_WHEEL,
    &OLD_TORCH_WHEEL,
    &PACKAGES,
    &PYCUDA,
];
