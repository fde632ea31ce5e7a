//! Stands in for cuBLAS, cuBLASLt, cuDNN, NCCL and NVML, and wraps NVRTC and nvJitLink.
//!
//! Each library is a module, whose `functions.txt` declares all that it exports, and whose `types`
//! gives the C types of that file their meaning. `edge` is what they share. Only the driver API and
//! one private table lie beneath them. `docs/internals/libraries.md` has the whole picture.
#![allow(clippy::too_many_arguments, reason = "the signatures are NVIDIA's")]

mod cublas;
mod cublas_lt;
mod cudnn;
mod edge;
mod nccl;
mod nvjitlink;
mod nvml;
mod nvrtc;
