//! Turns kernel requests into cached AMDGPU code objects.
