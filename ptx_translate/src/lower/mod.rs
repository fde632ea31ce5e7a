//! Lowers the PTX syntax tree to the IR.
