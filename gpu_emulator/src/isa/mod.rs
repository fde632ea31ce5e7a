//! The RDNA instruction sets.
