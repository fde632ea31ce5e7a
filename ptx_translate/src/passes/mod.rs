//! Passes over the IR.

pub mod contract;
pub mod subnormals;
