//! The CUDA driver API, on top of HIP.
//!
//! The driver is a stack of layers, one folder each. A layer uses only those below it.
//!
//! | Layer | What lives there | Its state |
//! |---|---|---|
//! | [`api`] | The C entry points, which check, convert and call | |
//! | [`driver`] | The owner of all state; start, faults, exit, fork | [`driver::Driver`] |
//! | [`context`] | Contexts, and which one is current in a thread | [`context::Contexts`] |
//! | [`graph`] | Graphs, and the capture of streams into them | [`graph::Graphs`] |
//! | [`work`] | Streams, events and launches | [`work::Scheduler`] |
//! | [`code`] | Libraries, modules and kernels, and their compiled variants | [`code::Code`] |
//! | [`memory`] | Allocations, pools, mappings, textures and copies | [`memory::Memory`] |
//! | [`device`] | GPUs, their queues, and waiting for those | [`device::Devices`] |
//! | [`base`] | Errors, handles, locks and the fault flag | |
//!
//! Each layer's state refers to the state below it. A context is made of one part from each of
//! three layers, and a layer sees only its own part and those below: see [`context::Context`].
//!
//! `tests/structure` holds the source to this table. [`base::lock::rank`] orders the locks.
#![allow(rustdoc::private_intra_doc_links, reason = "a C library has no public Rust items")]

mod api;
mod base;
mod code;
mod context;
mod device;
mod driver;
mod graph;
mod memory;
mod work;

// The C library's way of registering a thread-local's destructor takes the dynamic loader's lock,
// so a call from a library's constructor or destructor would wait for our threads for ever.
// With the symbol hidden, the standard library uses a pthread key instead.
std::arch::global_asm!(".weak __cxa_thread_atexit_impl", ".hidden __cxa_thread_atexit_impl");
