//! NVIDIA's libraries that Cuprite does not replace. Each holds or makes NVIDIA's machine code, or
//! talks to its kernel driver, so at most some of its functions work.

use crate::objects;

/// How the file's name begins, and what NVIDIA calls the library.
const NOT_REPLACED: [(&str, &str); 17] = [
    ("libcudss", "cuDSS"),
    ("libcufft", "cuFFT"),
    ("libcufile", "cuFile"),
    ("libcupti", "CUPTI"),
    ("libcurand", "cuRAND"),
    ("libcusolver", "cuSOLVER"),
    ("libcusparse", "cuSPARSE"),
    ("libcutensor", "cuTENSOR"),
    ("libmagma", "MAGMA"),
    ("libnccl", "NCCL"),
    ("libnpp", "NPP"),
    ("libnvJitLink", "nvJitLink"),
    ("libnvcuvid", "NVDEC"),
    ("libnvinfer", "TensorRT"),
    ("libnvjpeg", "nvJPEG"),
    ("libnvoptix", "OptiX"),
    ("libnvshmem", "NVSHMEM"),
];

/// The name of such a library, from that of its file.
pub fn not_replaced(file: &str) -> Option<&'static str> {
    NOT_REPLACED.iter().find(|(start, _)| file.starts_with(start)).map(|&(_, name)| name)
}

/// The outermost such library that this thread is running in: the one that the program called.
pub fn caller() -> Option<&'static str> {
    objects::callers().iter().rev().find_map(|path| not_replaced(path.file_name()?.to_str()?))
}
