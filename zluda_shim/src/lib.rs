//! The CUDA driver API, on top of HIP.
//!
//! [`api`] is the C edge: it checks, converts and calls. The modules beside it own the objects.

mod adjustments;
mod api;
mod capture;
mod context;
mod cuda;
mod device;
mod driver;
mod error;
mod fault;
mod gpu;
mod graph;
mod handle;
mod ipc;
mod launch;
mod log;
mod memory;
mod module;
mod pool;
mod process;
mod retire;
mod services;
mod stream;
mod symbols;
mod texture;
mod virtual_memory;
mod wait;

// The C library's way of registering a thread-local's destructor takes the dynamic loader's lock,
// so a call from a library's constructor or destructor would wait for our threads for ever.
// With the symbol hidden, the standard library uses a pthread key instead.
std::arch::global_asm!(".weak __cxa_thread_atexit_impl", ".hidden __cxa_thread_atexit_impl");
