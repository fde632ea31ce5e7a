//! NCCL, on AMD's RCCL.
//!
//! Calls are checked and noted as values, and a [`group`] hands them on when it ends. A
//! communicator of one rank has nobody to talk to, and [`alone`] does its work. That of any other
//! goes through [`forward`] to RCCL.

mod alone;
pub mod communicator;
pub mod config;
pub mod creation;
pub mod engine;
mod forward;
pub mod group;
mod kernels;
pub mod memory;
pub mod operation;
mod peers;
pub mod reduction;
pub mod status;
mod turns;
pub mod types;
