//! What the driver and the other libraries share as guests in someone else's program: how they
//! speak to its user, and how they find out what else is loaded.

pub mod log;
pub mod nvidia;
pub mod objects;
pub mod visible;
