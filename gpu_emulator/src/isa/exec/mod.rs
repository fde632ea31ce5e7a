//! The handlers of micro-operations, and the arithmetic behind them.

pub mod approximate;
pub mod control;
pub mod cross_lane;
pub mod division;
pub mod dot;
pub mod dot4;
pub mod float;
pub mod fp8;
pub mod integer;
pub mod lanes;
pub mod matrix;
pub mod mfma;
pub mod modifiers;
pub mod simd;
pub mod tiles;
