//! The one table that the libraries share with our driver beyond CUDA's API.

use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use cuda_client::{Result, Stream, checked};
use cuda_types::private::{HIP_TABLE, HipTable, HipTarget};

fn table() -> Result<&'static HipTable> {
    // SAFETY: a driver that knows this id answers with a static table of that layout.
    cuda_client::export_table(HIP_TABLE).map(|table| unsafe { &*table.cast() })
}

/// What a message adds when [`refuse`] follows.
pub const STICKY: &str = ", so its results are unwritten and all later GPU work fails";

/// Stops the GPU, because results that NVIDIA's library would have written are missing. The
/// program's next copy or wait then fails, even if it ignores our status.
pub fn refuse() {
    if let Ok(table) = table() {
        (table.refuse)();
    }
}

/// The architecture of a stream's GPU, and the file that HIP was loaded from.
pub fn hip_target(stream: Stream) -> Result<(String, PathBuf)> {
    let mut target = HipTarget { architecture: [0; _], hip_library: [0; _] };
    // SAFETY: the table's contract; it ends each text with a NUL.
    let [architecture, hip] = unsafe {
        checked("HipTable::describe", (table()?.describe)(stream.0, &mut target))?;
        [target.architecture.as_ptr(), target.hip_library.as_ptr()].map(|text| CStr::from_ptr(text))
    };
    Ok((architecture.to_string_lossy().into(), OsStr::from_bytes(hip.to_bytes()).into()))
}

/// Calls `task` with the HIP stream and its slot when its turn comes. It returns whether it succeeded.
pub fn on_hip<F: Fn(*mut c_void, usize) -> bool + Send + 'static>(stream: Stream, task: F) -> Result {
    unsafe extern "C" fn run<F: Fn(*mut c_void, usize) -> bool>(
        stream: *mut c_void, slot: usize, task: *mut c_void,
    ) -> bool {
        // SAFETY: `task` is the box made below, and not yet released.
        c_edge::guarded("a library's work on HIP", false, || unsafe { (*task.cast::<F>())(stream, slot) })
    }
    unsafe extern "C" fn release<F>(task: *mut c_void) {
        // SAFETY: the driver releases the box once.
        drop(unsafe { Box::from_raw(task.cast::<F>()) });
    }
    let enqueue = table()?.enqueue;
    // SAFETY: the table's contract.
    let status = unsafe { enqueue(stream.0, run::<F>, release::<F>, Box::into_raw(Box::new(task)).cast()) };
    checked("HipTable::enqueue", status)
}
