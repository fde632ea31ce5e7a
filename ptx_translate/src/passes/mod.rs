//! Passes over the IR.

pub mod contract;
