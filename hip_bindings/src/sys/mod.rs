//! HIP's C interface, as bindgen sees it. `cargo xtask bindings` writes `generated.rs`.

#[allow(clippy::all, clippy::undocumented_unsafe_blocks, reason = "generated")]
#[allow(dead_code, non_camel_case_types, non_snake_case, non_upper_case_globals)]
#[allow(unsafe_op_in_unsafe_fn)]
mod generated;

pub use generated::*;
