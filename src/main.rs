//! The `cuprite` command.
fn main() {}
