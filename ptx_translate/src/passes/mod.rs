//! Transformations of the IR.
