//! The one table that Cuprite's libraries share with its driver beyond CUDA's API: what rocBLAS
//! needs to work in a CUDA stream, and the sticky error.

use core::ffi::{c_char, c_void};

/// Names [`HipTable`] to `cuGetExportTable`. The last byte is the version, and changes with the layout.
pub const HIP_TABLE: u128 = u128::from_be_bytes(*b"cuprite.hip.tbl\x02");

/// Puts work on a `hipStream_t`, whose device is current, and returns whether it could. A failure
/// is sticky.
///
/// Work with the same `slot` never overlaps, so it can share a workspace. A destroyed stream's slot
/// goes to a later one.
pub type HipTask =
    unsafe extern "C" fn(hip_stream: *mut c_void, slot: usize, data: *mut c_void) -> bool;

/// What a stream runs on. Each text is cut to fit, and ends with a NUL.
#[repr(C)]
pub struct HipTarget {
    /// Such as `gfx1100`.
    pub architecture: [c_char; 32],
    /// The file that HIP was loaded from.
    pub hip_library: [c_char; 4096],
}

/// Streams are `CUstream`s, and results are `CUresult`s.
#[repr(C)]
pub struct HipTable {
    pub describe: unsafe extern "C" fn(stream: usize, target: *mut HipTarget) -> u32,
    /// Calls `task` when its turn comes, perhaps on another thread, and then `release`; or, after a
    /// failure, `release` alone. The stream must not be capturing.
    pub enqueue: unsafe extern "C" fn(
        stream: usize,
        task: HipTask,
        release: unsafe extern "C" fn(data: *mut c_void),
        data: *mut c_void,
    ) -> u32,
    /// Makes `CUDA_ERROR_NOT_SUPPORTED` sticky. It works before `cuInit` too.
    pub refuse: extern "C" fn(),
}
