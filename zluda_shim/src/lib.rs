//! The CUDA driver API, on top of HIP.
