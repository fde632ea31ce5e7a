//! The readers and rules that families of any generation share.
//!
//! This is no family itself. A family takes from it what fits, and passes in what differs, such as
//! the position of a bit. Nothing here may ask which family is calling.

pub mod descriptors;
pub mod launch;
pub mod memory;
pub mod scalar;
pub mod sdwa;
pub mod texture;
pub mod vector;
