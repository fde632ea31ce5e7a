//! Loads RCCL, AMD's build of NCCL, and calls it.

mod bundle;
mod find;
mod unused_id;

use std::ffi::{CStr, CString, c_char, c_void};
use std::path::Path;
use std::sync::atomic::AtomicUsize;

pub use find::{ADVICE, Installed};
use guest::objects::{self, Object};
use libloading::os::unix::{Library, RTLD_NOW};

const SONAME: &str = "librccl.so.1";

/// `ncclComm_t`.
pub type Comm = usize;
/// `hipStream_t`.
type Stream = *mut c_void;

/// `ncclUniqueId`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct UniqueId(pub [u8; 128]);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Error {
    /// An `ncclResult_t`. RCCL numbers them as NCCL does.
    Status(u32),
    /// This release is older than the function.
    Lacks(&'static str),
}

/// Each row has our name for a function, RCCL's names for it, and its parameters.
macro_rules! functions {
    ($($name:ident = $($symbol:ident)|+ ($($argument:ident: $type:ty),*);)*) => {
        pub struct Rccl {
            $($name: Option<unsafe extern "C" fn($($type),*) -> u32>,)*
            last_error: Option<unsafe extern "C" fn(Comm) -> *const c_char>,
        }

        impl Rccl {
            /// # Safety
            /// The library is RCCL, and is never unloaded.
            unsafe fn of(library: &Library) -> Self {
                // SAFETY: these are its documented signatures.
                unsafe {
                    Self {
                        $($name: None$(.or_else(|| function(library, stringify!($symbol))))+,)*
                        last_error: function(library, "ncclGetLastError"),
                    }
                }
            }

            $(
                /// # Safety
                /// The contract is that of NCCL's function.
                #[inline]
                #[allow(clippy::too_many_arguments, reason = "RCCL's own signature")]
                pub unsafe fn $name(&self, $($argument: $type),*) -> Result<(), Error> {
                    let function = self.$name.ok_or(Error::Lacks([$(stringify!($symbol)),+][0]))?;
                    // SAFETY: the caller's promise.
                    match unsafe { function($($argument),*) } {
                        0 => Ok(()),
                        status => Err(Error::Status(status)),
                    }
                }
            )*
        }
    };
}

// RCCL may write a new communicator after the call has returned, from another thread.
functions! {
    get_version = ncclGetVersion(version: &mut i32);
    get_unique_id = ncclGetUniqueId(id: &mut UniqueId);
    init = ncclCommInitRank(made: &'static AtomicUsize, ranks: i32, id: UniqueId, rank: i32);
    init_with = ncclCommInitRankConfig(made: &'static AtomicUsize, ranks: i32, id: UniqueId, rank: i32,
        config: *const c_void);
    init_scalable = ncclCommInitRankScalable(made: &'static AtomicUsize, ranks: i32, rank: i32, count: i32,
        ids: *const UniqueId, config: *const c_void);
    split = ncclCommSplit(comm: Comm, colour: i32, key: i32, made: &'static AtomicUsize,
        config: *const c_void);
    shrink = ncclCommShrink(comm: Comm, excluded: *mut i32, count: i32, made: &'static AtomicUsize,
        config: *const c_void, flags: i32);
    finalize = ncclCommFinalize(comm: Comm);
    destroy = ncclCommDestroy(comm: Comm);
    abort = ncclCommAbort(comm: Comm);
    async_error = ncclCommGetAsyncError(comm: Comm, status: &mut u32);
    count = ncclCommCount(comm: Comm, count: &mut i32);
    rank = ncclCommUserRank(comm: Comm, rank: &mut i32);
    register = ncclCommRegister(comm: Comm, buffer: u64, size: usize, handle: &mut usize);
    deregister = ncclCommDeregister(comm: Comm, handle: usize);
    create_scaled_sum = ncclRedOpCreatePreMulSum(op: &mut u32, scalar: u64, element: u32, residence: u32,
        comm: Comm);
    destroy_reduction = ncclRedOpDestroy(op: u32, comm: Comm);
    group_start = ncclGroupStart();
    group_end = ncclGroupEnd();
    all_reduce = ncclAllReduce(from: u64, to: u64, count: usize, element: u32, op: u32, comm: Comm,
        stream: Stream);
    reduce = ncclReduce(from: u64, to: u64, count: usize, element: u32, op: u32, root: i32, comm: Comm,
        stream: Stream);
    reduce_scatter = ncclReduceScatter(from: u64, to: u64, count: usize, element: u32, op: u32, comm: Comm,
        stream: Stream);
    broadcast = ncclBroadcast(from: u64, to: u64, count: usize, element: u32, root: i32, comm: Comm,
        stream: Stream);
    all_gather = ncclAllGather(from: u64, to: u64, count: usize, element: u32, comm: Comm, stream: Stream);
    all_to_all = ncclAlltoAll | ncclAllToAll(from: u64, to: u64, count: usize, element: u32, comm: Comm,
        stream: Stream);
    gather = ncclGather(from: u64, to: u64, count: usize, element: u32, root: i32, comm: Comm,
        stream: Stream);
    scatter = ncclScatter(from: u64, to: u64, count: usize, element: u32, root: i32, comm: Comm,
        stream: Stream);
    send = ncclSend(from: u64, count: usize, element: u32, peer: i32, comm: Comm, stream: Stream);
    receive = ncclRecv(to: u64, count: usize, element: u32, peer: i32, comm: Comm, stream: Stream);
}

/// # Safety
/// `F` is the type of the library's function of that name.
unsafe fn function<F: Copy>(library: &Library, name: &str) -> Option<F> {
    // SAFETY: the caller's promise.
    unsafe { library.get::<F>(name) }.ok().map(|function| *function)
}

impl Installed {
    /// It stays loaded. An error says why it cannot be used.
    pub fn load(&self) -> Result<Rccl, String> {
        // SAFETY: the file is RCCL, whose initialisers are sound.
        let library = unsafe { Library::open(Some(&self.file), RTLD_NOW) }.map_err(|error| {
            let reason = std::error::Error::source(&error).unwrap_or(&error);
            format!("{} does not load: {reason}", self.file.display())
        })?;
        let library = Box::leak(Box::new(library));
        self.exports.iter().for_each(|name| keep_within(library, name));
        // SAFETY: it is RCCL, and has been leaked.
        Ok(unsafe { Rccl::of(library) })
    }
}

/// RCCL calls some of its own exports. A library that was loaded earlier and has NCCL's names, as
/// our caller does, would get those calls.
fn keep_within(library: &'static Library, name: &CString) {
    // SAFETY: the address is only handed on.
    let Some(own) = name.to_str().ok().and_then(|it| unsafe { function::<*const ()>(library, it) })
    else {
        return;
    };
    let is_rccl = |object: &Object| object.span().contains(&own.addr());
    // SAFETY: it is the very function that the import stands for.
    unsafe { guest::imports::rebind(is_rccl, &[name], own) };
}

impl Rccl {
    /// The release of NCCL that it follows, such as `2.27.7`.
    pub fn version(&self) -> String {
        let mut code = 0;
        // SAFETY: the only pointer is a reference. A failure leaves 0.
        let _ = unsafe { self.get_version(&mut code) };
        format!("{}.{}.{}", code / 10_000, code / 100 % 100, code % 100)
    }

    /// RCCL's latest warning.
    pub fn last_error(&self) -> Option<&'static CStr> {
        // SAFETY: it ignores its argument, and gives a static buffer that always has a NUL.
        self.last_error.map(|get| unsafe { CStr::from_ptr(get(0)) })
    }
}

/// A function of the RCCL that is in the process already, if one is.
pub fn function_of_loaded(name: &str) -> Option<*const c_void> {
    let is_rccl = |file: &Path| {
        file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"librccl.so"))
    };
    let file = objects::loaded().into_iter().find(|file| is_rccl(file))?;
    // SAFETY: nothing is loaded, and the address is only handed on. The library is kept.
    unsafe {
        let library = Library::open(Some(&file), RTLD_NOW | libc::RTLD_NOLOAD).ok()?;
        function(Box::leak(Box::new(library)), name)
    }
}
