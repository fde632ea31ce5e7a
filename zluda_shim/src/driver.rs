//! Start-up: loads HIP and finds the GPUs.
