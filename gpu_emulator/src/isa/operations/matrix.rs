//! Matrix instructions: RDNA3's WMMA, RDNA4's, and CDNA's MFMA.

use super::Action::Matrix;
use super::{Operation, Table};
use crate::isa::exec::mfma::{Brain, Byte, Double, Half, Single, multiply};
use crate::isa::exec::{matrix, tiles};
use crate::isa::inst::Ty;

pub fn add(table: &mut Table) {
    repeated_operands(table);
    packed_operands(table);
    blocks(table);
}

/// Every group of 16 lanes repeats A and B.
fn repeated_operands(table: &mut Table) {
    operations! { table;
        "v_wmma_f32_16x16x16_f16" Tile(R8, R8, Tile) => Matrix(matrix::F16, 1);
        "v_wmma_f32_16x16x16_bf16" Tile(R8, R8, Tile) => Matrix(matrix::BF16, 1);
        "v_wmma_f16_16x16x16_f16" Tile(R8, R8, Tile) SHORT_RESULT => Matrix(matrix::SHORT_F16, 1);
        "v_wmma_bf16_16x16x16_bf16" Tile(R8, R8, Tile) SHORT_RESULT =>
            Matrix(matrix::SHORT_BF16, 1);
        "v_wmma_i32_16x16x16_iu8" Tile(R4, R4, Tile) => Matrix(matrix::INT8, 1);
        "v_wmma_i32_16x16x16_iu4" Tile(B64, B64, Tile) => Matrix(matrix::INT4, 1);
    }
}

/// Each element is in one lane only.
fn packed_operands(table: &mut Table) {
    operations! { table;
        "v_tile_f32_f16" Tile(Tile16, Tile16, Tile) => Matrix(tiles::F16, 2);
        "v_tile_f32_bf16" Tile(Tile16, Tile16, Tile) => Matrix(tiles::BF16, 2);
        "v_tile_f16_f16" Tile16(Tile16, Tile16, Tile16) SHORT_RESULT => Matrix(tiles::SHORT_F16, 2);
        "v_tile_bf16_bf16" Tile16(Tile16, Tile16, Tile16) SHORT_RESULT =>
            Matrix(tiles::SHORT_BF16, 2);
        "v_tile_i32_iu8" Tile(Tile8, Tile8, Tile) => Matrix(tiles::INT8, 1);
        "v_tile_i32_iu4" Tile(B32, B32, Tile) => Matrix(tiles::INT4, 1);
        "v_wmma_i32_16x16x32_iu4" Tile(Tile8, Tile8, Tile) => Matrix(tiles::LONG_INT4, 1);
        "v_wmma_f32_16x16x16_fp8_fp8" Tile(Tile8, Tile8, Tile) => Matrix(tiles::FP8_FP8, 1);
        "v_wmma_f32_16x16x16_fp8_bf8" Tile(Tile8, Tile8, Tile) => Matrix(tiles::FP8_BF8, 1);
        "v_wmma_f32_16x16x16_bf8_fp8" Tile(Tile8, Tile8, Tile) => Matrix(tiles::BF8_FP8, 1);
        "v_wmma_f32_16x16x16_bf8_bf8" Tile(Tile8, Tile8, Tile) => Matrix(tiles::BF8_BF8, 1);
    }
}

/// The parameters are the factors' type, how many of them a lane holds, the size, and the blocks.
fn blocks(table: &mut Table) {
    /// The five shapes, for factors of which a lane holds `$each`.
    macro_rules! shapes {
        ($sum:literal, $name:literal, $factor:ty, $each:literal, $ty:ident) => {
            let shapes = [
                (32, 1, Ty::R32, multiply!($factor, $each, 32, 2)),
                (16, 1, Ty::R16, multiply!($factor, $each, 16, 4)),
                (4, 1, Ty::R4, multiply!($factor, $each, 4, 16)),
                (32, 2, Ty::R16, multiply!($factor, $each, 32, 1)),
                (16, 4, Ty::R4, multiply!($factor, $each, 16, 1)),
            ];
            for (size, groups, sums, handler) in shapes {
                let name = format!("v_mfma_{}_{size}x{size}x{}{}", $sum, groups * $each, $name);
                let action = Matrix(handler, size / 2);
                table.add(Operation::new(name, sums, &[Ty::$ty, Ty::$ty, sums], action));
            }
        };
    }
    shapes!("f32", "f32", Single, 1, B32);
    shapes!("f32", "f16", Half, 4, B64);
    shapes!("f32", "bf16", Brain, 2, B32);
    shapes!("f32", "bf16_1k", Brain, 4, B64);
    shapes!("i32", "i8", Byte, 4, B32);
    operations! { table;
        "v_mfma_f64_16x16x4f64" F64x4(F64, F64, F64x4) => Matrix(multiply!(Double, 1, 16, 1), 8);
        "v_mfma_f64_4x4x4f64" F64(F64, F64, F64) => Matrix(multiply!(Double, 1, 4, 4), 4);
    }
}
