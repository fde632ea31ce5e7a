//! The one table that Cuprite's libraries share with its driver beyond CUDA's API: what rocBLAS
//! and RCCL need to work in a CUDA stream, and the sticky error.

use core::ffi::{c_char, c_void};

/// Names [`HipTable`] to `cuGetExportTable`. The last byte is the version, and changes with the layout.
pub const HIP_TABLE: u128 = u128::from_be_bytes(*b"cuprite.hip.tbl\x03");

/// Puts work on a `hipStream_t`, whose device is current, and returns whether it could. A failure
/// is sticky.
///
/// Work with the same `slot` never overlaps, so it can share a workspace. A destroyed stream's slot
/// goes to a later one.
pub type HipTask =
    unsafe extern "C" fn(hip_stream: *mut c_void, slot: usize, data: *mut c_void) -> bool;

/// Work whose kernels poll, and which may block while it is put on a `hipStream_t`. It is queued once,
/// or at each launch of a graph that holds it.
#[repr(C)]
pub struct HipJob {
    pub data: *mut c_void,
    /// Is called as it is queued, and gives the `turn` of that run. It must not call the driver.
    pub queued: unsafe extern "C" fn(data: *mut c_void) -> u64,
    /// Is called once for each turn, on a thread that serves only this stream. If the turn will never
    /// come, the stream is null, and it must neither block nor call the driver. A failure is sticky.
    pub run: unsafe extern "C" fn(data: *mut c_void, turn: u64, hip_stream: *mut c_void) -> bool,
    /// Is called last. It must not call the driver.
    pub release: unsafe extern "C" fn(data: *mut c_void),
}

/// A `hipStream_t` on which the borrower may put such work itself.
#[repr(C)]
pub struct HipLoan {
    pub hip_stream: *mut c_void,
    /// The driver's.
    pub lender: *const c_void,
}

/// What a device is. Each text is cut to fit, and ends with a NUL.
#[repr(C)]
pub struct HipTarget {
    /// Its own, such as `gfx1100`, and then those of the other GPUs for which HIP makes a library
    /// have code too. They have spaces between them.
    pub architectures: [c_char; 1024],
    /// The file that HIP was loaded from.
    pub hip_library: [c_char; 4096],
}

/// Streams are `CUstream`s, and results are `CUresult`s.
#[repr(C)]
pub struct HipTable {
    pub describe: unsafe extern "C" fn(device: i32, target: *mut HipTarget) -> u32,
    pub device_of: unsafe extern "C" fn(stream: usize, device: *mut i32) -> u32,
    /// Makes a device HIP's current one in this thread. It fails if HIP may no longer be called.
    pub select: extern "C" fn(device: i32) -> u32,
    /// Calls `task` when its turn comes, perhaps on another thread, and then `release`; or, after a
    /// failure, `release` alone. The stream must not be capturing.
    pub enqueue: unsafe extern "C" fn(
        stream: usize,
        task: HipTask,
        release: unsafe extern "C" fn(data: *mut c_void),
        data: *mut c_void,
    ) -> u32,
    /// Lends a stream of `device` until `end_loan`. `NOT_READY` means that its work must be a job.
    pub lend: unsafe extern "C" fn(stream: usize, device: i32, loan: *mut HipLoan) -> u32,
    pub end_loan: unsafe extern "C" fn(loan: HipLoan) -> u32,
    /// Queues or captures a job in a stream of `device`. It is released even after a failure.
    pub submit: unsafe extern "C" fn(stream: usize, device: i32, job: HipJob) -> u32,
    /// Makes `CUDA_ERROR_NOT_SUPPORTED` sticky. It works before `cuInit` too.
    pub refuse: extern "C" fn(),
}
