//! The one table that the libraries share with our driver beyond CUDA's API.

use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use cuda_client::{Error, Result, Stream, checked};
use cuda_types::CUDA_ERROR_NOT_READY;
use cuda_types::private::{HIP_TABLE, HipJob, HipLoan, HipTable, HipTarget};
use once_cell::sync::OnceCell;

fn table() -> Result<&'static HipTable> {
    static TABLE: OnceCell<&HipTable> = OnceCell::new();
    // SAFETY: a driver that knows this id answers with a static table of that layout.
    TABLE.get_or_try_init(|| cuda_client::export_table(HIP_TABLE).map(|table| unsafe { &*table.cast() })).copied()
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
    let mut device = 0;
    // SAFETY: the only pointer is a reference.
    checked("HipTable::device_of", unsafe { (table()?.device_of)(stream.0, &mut device) })?;
    device_target(device).map(|(mut architectures, hip)| (architectures.swap_remove(0), hip))
}

/// As [`hip_target`], with all of [`HipTarget::architectures`].
pub fn device_target(device: i32) -> Result<(Vec<String>, PathBuf)> {
    let mut target = HipTarget { architectures: [0; _], hip_library: [0; _] };
    // SAFETY: the table's contract; it ends each text with a NUL.
    let [architectures, hip] = unsafe {
        checked("HipTable::describe", (table()?.describe)(device, &mut target))?;
        [target.architectures.as_ptr(), target.hip_library.as_ptr()].map(|text| CStr::from_ptr(text))
    };
    Ok((
        architectures.to_string_lossy().split(' ').map(String::from).collect(),
        OsStr::from_bytes(hip.to_bytes()).into(),
    ))
}

/// Makes a device HIP's current one in this thread. It fails after a fault, and at exit.
pub fn select_for_hip(device: i32) -> Result {
    checked("HipTable::select", (table()?.select)(device))
}

unsafe extern "C" fn release<T>(data: *mut c_void) {
    // SAFETY: the driver releases a box once.
    drop(unsafe { Box::from_raw(data.cast::<T>()) });
}

/// Calls `task` with the HIP stream and its slot when its turn comes. It returns whether it succeeded.
pub fn on_hip<F: Fn(*mut c_void, usize) -> bool + Send + 'static>(stream: Stream, task: F) -> Result {
    unsafe extern "C" fn run<F: Fn(*mut c_void, usize) -> bool>(
        stream: *mut c_void, slot: usize, task: *mut c_void,
    ) -> bool {
        // SAFETY: `task` is the box made below, and not yet released.
        c_edge::guarded("a library's work on HIP", false, || unsafe { (*task.cast::<F>())(stream, slot) })
    }
    let enqueue = table()?.enqueue;
    // SAFETY: the table's contract.
    let status = unsafe { enqueue(stream.0, run::<F>, release::<F>, Box::into_raw(Box::new(task)).cast()) };
    checked("HipTable::enqueue", status)
}

/// The HIP stream behind a CUDA stream, for kernels that poll. It is `Some` until it ends.
pub struct Loan(Option<HipLoan>);

/// `None` if work for this stream of `device` must be a [`Job`] now.
pub fn borrow(stream: Stream, device: i32) -> Result<Option<Loan>> {
    let mut loan = HipLoan { hip_stream: std::ptr::null_mut(), lender: std::ptr::null() };
    // SAFETY: the only pointer is a reference.
    match checked("HipTable::lend", unsafe { (table()?.lend)(stream.0, device, &mut loan) }) {
        Err(Error::Call { code: CUDA_ERROR_NOT_READY, .. }) => Ok(None),
        lent => lent.map(|()| Some(Loan(Some(loan)))),
    }
}

impl Loan {
    pub fn hip_stream(&self) -> *mut c_void {
        self.0.as_ref().map_or(std::ptr::null_mut(), |loan| loan.hip_stream)
    }

    pub fn end(&mut self) -> Result {
        // SAFETY: the driver made the loan, and gets it back once.
        self.0.take().map_or(Ok(()), |loan| checked("HipTable::end_loan", unsafe { (table()?.end_loan)(loan) }))
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        // It fails only after a fault, which other calls report.
        let _ = self.end();
    }
}

/// Work that the driver runs later, or at each launch of a graph. [`HipJob`] has the rules.
pub trait Job: Send + Sync + 'static {
    fn queued(&self) -> u64;

    fn run(&self, turn: u64, hip_stream: Option<*mut c_void>) -> bool;
}

/// Queues or captures a job in a stream of `device`.
pub fn submit<J: Job>(stream: Stream, device: i32, job: J) -> Result {
    const NAME: &str = "a library's job";
    unsafe extern "C" fn queued<J: Job>(job: *mut c_void) -> u64 {
        // SAFETY: `job` is the box made below, and not yet released.
        c_edge::guarded(NAME, 0, || unsafe { &*job.cast::<J>() }.queued())
    }
    unsafe extern "C" fn run<J: Job>(job: *mut c_void, turn: u64, stream: *mut c_void) -> bool {
        let stream = Some(stream).filter(|stream| !stream.is_null());
        // SAFETY: as above.
        c_edge::guarded(NAME, false, || unsafe { &*job.cast::<J>() }.run(turn, stream))
    }
    let (submit, data) = (table()?.submit, Box::into_raw(Box::new(job)).cast());
    let job = HipJob { data, queued: queued::<J>, run: run::<J>, release: release::<J> };
    // SAFETY: the table's contract.
    checked("HipTable::submit", unsafe { submit(stream.0, device, job) })
}
