//! NVIDIA's libraries, and what becomes of each under Cuprite.
//!
//! A row of [`REPLACEMENTS`] heads a library's declaration, and [`functions`] reads the rest from the
//! library's folder. The rows are kept apart from the functions so that the driver, which needs only
//! the rows, is not rebuilt for every new function.

pub mod functions;

/// A library that Cuprite has its own of.
pub struct Replacement {
    /// What NVIDIA calls it.
    pub name: &'static str,
    /// Its module in `cuda_libs/src`.
    pub folder: &'static str,
    /// Its SONAMEs are `STEM.so.MAJOR`.
    pub stem: &'static str,
    pub majors: &'static [u32],
    /// Whether its symbols have its SONAME as their version.
    pub versioned: bool,
    pub role: Role,
    /// The status of a call that finds no file descriptor to load our code with.
    pub status_without_descriptors: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Replaces,
    /// It calls NVIDIA's, whose other releases work without it.
    Wraps,
}

pub const REPLACEMENTS: &[Replacement] = &[
    Replacement {
        name: "cuBLAS",
        folder: "cublas",
        stem: "libcublas",
        majors: &[11, 12, 13],
        versioned: true,
        role: Role::Replaces,
        status_without_descriptors: 1, // CUBLAS_STATUS_NOT_INITIALIZED
    },
    Replacement {
        name: "cuBLASLt",
        folder: "cublas_lt",
        stem: "libcublasLt",
        majors: &[11, 12, 13],
        versioned: true,
        role: Role::Replaces,
        status_without_descriptors: 1, // CUBLAS_STATUS_NOT_INITIALIZED
    },
    Replacement {
        name: "cuDNN",
        folder: "cudnn",
        stem: "libcudnn",
        majors: &[9],
        versioned: true,
        role: Role::Replaces,
        status_without_descriptors: 1001, // CUDNN_STATUS_NOT_INITIALIZED
    },
    Replacement {
        name: "NCCL",
        folder: "nccl",
        stem: "libnccl",
        majors: &[2],
        versioned: false,
        role: Role::Replaces,
        status_without_descriptors: 2, // ncclSystemError
    },
    Replacement {
        name: "NVML",
        folder: "nvml",
        stem: "libnvidia-ml",
        majors: &[1],
        versioned: false,
        role: Role::Replaces,
        status_without_descriptors: 17, // NVML_ERROR_OPERATING_SYSTEM
    },
    Replacement {
        name: "NVRTC",
        folder: "nvrtc",
        stem: "libnvrtc",
        majors: &[11, 12, 13],
        versioned: true,
        role: Role::Wraps,
        status_without_descriptors: 1, // NVRTC_ERROR_OUT_OF_MEMORY
    },
    Replacement {
        name: "nvJitLink",
        folder: "nvjitlink",
        stem: "libnvJitLink",
        majors: &[12, 13],
        versioned: true,
        role: Role::Wraps,
        status_without_descriptors: 6, // NVJITLINK_ERROR_INTERNAL
    },
];

/// How the file's name begins, and what NVIDIA calls the library. Each holds or makes NVIDIA's
/// machine code, or talks to its kernel driver, so at most some of its functions work.
const NOT_REPLACED: &[(&str, &str)] = &[
    ("libcudss", "cuDSS"),
    ("libcufile", "cuFile"),
    ("libcupti", "CUPTI"),
    ("libcurand", "cuRAND"),
    ("libcusparse", "cuSPARSE"),
    ("libcutensor", "cuTENSOR"),
    ("libnpp", "NPP"),
    ("libnvcuvid", "NVDEC"),
    ("libnvinfer", "TensorRT"),
    ("libnvjpeg", "nvJPEG"),
    ("libnvoptix", "OptiX"),
    ("libnvshmem", "NVSHMEM"),
];

/// As above, for those that carry PTX for all that they do.
const TRANSLATED: &[(&str, &str)] = &[("libcufft", "cuFFT"), ("libcusolver", "cuSOLVER"), ("libmagma", "MAGMA")];

/// These have no kernels of their own, so NVIDIA's run on Cuprite.
const WORKING: &[&str] = &["libcudart", "libnvToolsExt"];
const DRIVER: &str = "libcuda.so";
/// The other parts of NVIDIA's driver.
const DRIVER_PARTS: &str = "libnvidia-";

impl Replacement {
    pub fn soname(&self, major: u32) -> String {
        // NVRTC kept the name that it had in 11.2 for the rest of CUDA 11.
        let minor = if (self.stem, major) == ("libnvrtc", 11) { ".2" } else { "" };
        format!("{}.so.{major}{minor}", self.stem)
    }

    /// A function's other names. nvJitLink's header puts its own release into each name that a
    /// program links to, so the releases to come are provided for. NCCL has a second name for
    /// profilers to call.
    pub fn aliases(&self, function: &str, major: u32) -> impl Iterator<Item = String> {
        let minors = if function.starts_with("nvJitLink") { 0..20 } else { 0..0 };
        let for_profilers = function.starts_with("nccl").then(|| format!("p{function}"));
        minors.map(move |minor| format!("__{function}_{major}_{minor}")).chain(for_profilers)
    }

    pub fn sonames(&self) -> impl Iterator<Item = String> {
        self.majors.iter().map(|&major| self.soname(major))
    }
}

/// What a program that links to a library can expect.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Support {
    /// Cuprite has a library of this name.
    Replaced,
    /// NVIDIA's own runs on Cuprite.
    Works,
    NotReplaced,
}

/// `None` if the library is not one of NVIDIA's.
pub fn support(soname: &str) -> Option<Support> {
    if soname.starts_with(DRIVER) || REPLACEMENTS.iter().flat_map(Replacement::sonames).any(|name| name == soname) {
        return Some(Support::Replaced);
    }
    // Another release of a library that we have, or one of its parts.
    if let Some(library) = REPLACEMENTS.iter().find(|library| soname.starts_with(library.stem)) {
        return Some(if library.role == Role::Wraps { Support::Works } else { Support::NotReplaced });
    }
    if WORKING.iter().any(|start| soname.starts_with(start)) || name_among(TRANSLATED, soname).is_some() {
        return Some(Support::Works);
    }
    (soname.starts_with(DRIVER_PARTS) || not_replaced(soname).is_some()).then_some(Support::NotReplaced)
}

/// The name of a library that runs as it came, from that of its file.
pub fn not_replaced(file: &str) -> Option<&'static str> {
    name_among(TRANSLATED, file).or_else(|| name_among(NOT_REPLACED, file))
}

fn name_among(libraries: &[(&str, &'static str)], file: &str) -> Option<&'static str> {
    libraries.iter().find(|(start, _)| file.starts_with(start)).map(|&(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn support_depends_on_the_library_and_its_release() {
        for (sonames, expected) in [
            (
                "libcuda.so.1 libcudnn.so.9 libcublasLt.so.13 libnccl.so.2 libnvidia-ml.so.1 libnvrtc.so.11.2",
                Some(Support::Replaced),
            ),
            ("libcudart.so.12 libnvrtc.so.11.1 libnvrtc-builtins.so.12.9", Some(Support::Works)),
            ("libcublas.so.10 libcudnn.so.8 libcudnn_ops.so.9 libnvidia-encode.so.1", Some(Support::NotReplaced)),
            ("libcufft.so.11 libcusolver.so.12", Some(Support::Works)),
            ("libcudss.so.0", Some(Support::NotReplaced)),
            ("libc.so.6 libcurl.so.4", None),
        ] {
            sonames.split(' ').for_each(|soname| assert_eq!(support(soname), expected, "{soname}"));
        }
    }
}
