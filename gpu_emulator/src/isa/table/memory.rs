//! Scalar loads, LDS, and the flat, global, scratch and buffer instructions.

use super::Action::{
    self, Append, Crossbar, Image, Invalidate, Memory, Nothing, Scalar, ScalarLoad,
};
use super::Atomic::*;
use super::{Access, Atomic, Cache, Opcode, Table};
use crate::isa::exec::control::{real_time, shader_time};
use crate::isa::exec::cross_lane::{BACKWARD_PERMUTE, SWIZZLE, forward_permute};
use crate::isa::inst::{Encoding, Part, Ty};

const LOW: Part = Part::Word(0);
const HIGH: Part = Part::Word(1);
const ALL: Part = Part::Dword;

fn load(bytes: u8, part: Part) -> Action {
    Memory(Access::Load { bytes, signed: false, part })
}

fn load_signed(bytes: u8, part: Part) -> Action {
    Memory(Access::Load { bytes, signed: true, part })
}

fn store(bytes: u8, part: Part) -> Action {
    Memory(Access::Store { bytes, part })
}

fn pair(bytes: u8, elements: u16) -> Action {
    Memory(Access::Pair { bytes, stride: u16::from(bytes) * elements })
}

fn atomic(operation: Atomic, bytes: u8) -> Action {
    Memory(Access::Atomic(operation, bytes))
}

pub fn add(table: &mut Table) {
    opcodes! { table, Smem;
        0 0 "s_load_dword/s_load_b32" B32(B64) => ScalarLoad;
        1 1 "s_load_dwordx2/s_load_b64" B64(B64) => ScalarLoad;
        2 2 "s_load_dwordx4/s_load_b128" R4(B64) => ScalarLoad;
        3 3 "s_load_dwordx8/s_load_b256" R8(B64) => ScalarLoad;
        4 4 "s_load_dwordx16/s_load_b512" R16(B64) => ScalarLoad;
        8 8 "s_buffer_load_dword/s_buffer_load_b32" B32(R4) => ScalarLoad;
        9 9 "s_buffer_load_dwordx2/s_buffer_load_b64" B64(R4) => ScalarLoad;
        10 10 "s_buffer_load_dwordx4/s_buffer_load_b128" R4(R4) => ScalarLoad;
        11 11 "s_buffer_load_dwordx8/s_buffer_load_b256" R8(R4) => ScalarLoad;
        12 12 "s_buffer_load_dwordx16/s_buffer_load_b512" R16(R4) => ScalarLoad;
        31 32 "s_gl1_inv" N() => Invalidate(Cache::Level1);
        32 33 "s_dcache_inv" N() => Invalidate(Cache::Scalar);
        36 _ "s_memtime" B64() => Scalar(shader_time);
        37 _ "s_memrealtime" B64() => Scalar(real_time);
    }
    opcodes! { table, Mubuf;
        113 43 "buffer_gl0_inv" N() => Invalidate(Cache::Level0);
        114 44 "buffer_gl1_inv" N() => Invalidate(Cache::Level1);
    }
    opcodes! { table, Image;
        0 0 "image" N() => Image;
    }
    lds(table);
    lds_atomics(table);
    vector(table);
}

fn lds(table: &mut Table) {
    opcodes! { table, Ds;
        13 13 "ds_write_b32/ds_store_b32" N(B32, B32) => store(4, ALL);
        14 14 "ds_write2_b32/ds_store_2addr_b32" N(B32, B32, B32) => pair(4, 1);
        15 15 "ds_write2st64_b32/ds_store_2addr_stride64_b32" N(B32, B32, B32) => pair(4, 64);
        20 20 "ds_nop" N() => Nothing;
        30 30 "ds_write_b8/ds_store_b8" N(B32, B32) => store(1, LOW);
        31 31 "ds_write_b16/ds_store_b16" N(B32, B32) => store(2, LOW);
        53 53 "ds_swizzle_b32" B32(B32) => Crossbar(SWIZZLE);
        54 54 "ds_read_b32/ds_load_b32" B32(B32) => load(4, ALL);
        55 55 "ds_read2_b32/ds_load_2addr_b32" B64(B32) => pair(4, 1);
        56 56 "ds_read2st64_b32/ds_load_2addr_stride64_b32" B64(B32) => pair(4, 64);
        57 57 "ds_read_i8/ds_load_i8" B32(B32) => load_signed(1, ALL);
        58 58 "ds_read_u8/ds_load_u8" B32(B32) => load(1, ALL);
        59 59 "ds_read_i16/ds_load_i16" B32(B32) => load_signed(2, ALL);
        60 60 "ds_read_u16/ds_load_u16" B32(B32) => load(2, ALL);
        61 61 "ds_consume" B32() => Append(-1);
        62 62 "ds_append" B32() => Append(1);
        77 77 "ds_write_b64/ds_store_b64" N(B32, B64) => store(8, ALL);
        78 78 "ds_write2_b64/ds_store_2addr_b64" N(B32, B64, B64) => pair(8, 1);
        79 79 "ds_write2st64_b64/ds_store_2addr_stride64_b64" N(B32, B64, B64) => pair(8, 64);
        118 118 "ds_read_b64/ds_load_b64" B64(B32) => load(8, ALL);
        119 119 "ds_read2_b64/ds_load_2addr_b64" R4(B32) => pair(8, 1);
        120 120 "ds_read2st64_b64/ds_load_2addr_stride64_b64" R4(B32) => pair(8, 64);
        160 160 "ds_write_b8_d16_hi/ds_store_b8_d16_hi" N(B32, B32) => store(1, HIGH);
        161 161 "ds_write_b16_d16_hi/ds_store_b16_d16_hi" N(B32, B32) => store(2, HIGH);
        162 162 "ds_read_u8_d16/ds_load_u8_d16" B32(B32) => load(1, LOW);
        163 163 "ds_read_u8_d16_hi/ds_load_u8_d16_hi" B32(B32) => load(1, HIGH);
        164 164 "ds_read_i8_d16/ds_load_i8_d16" B32(B32) => load_signed(1, LOW);
        165 165 "ds_read_i8_d16_hi/ds_load_i8_d16_hi" B32(B32) => load_signed(1, HIGH);
        166 166 "ds_read_u16_d16/ds_load_u16_d16" B32(B32) => load(2, LOW);
        167 167 "ds_read_u16_d16_hi/ds_load_u16_d16_hi" B32(B32) => load(2, HIGH);
        178 178 "ds_permute_b32" B32(B32, B32) => Crossbar(forward_permute);
        179 179 "ds_bpermute_b32" B32(B32, B32) => Crossbar(BACKWARD_PERMUTE);
        222 222 "ds_write_b96/ds_store_b96" N(B32, R3) => store(12, ALL);
        223 223 "ds_write_b128/ds_store_b128" N(B32, R4) => store(16, ALL);
        254 254 "ds_read_b96/ds_load_b96" R3(B32) => load(12, ALL);
        255 255 "ds_read_b128/ds_load_b128" R4(B32) => load(16, ALL);
    }
}

fn lds_atomics(table: &mut Table) {
    opcodes! { table, Ds;
        21 21 "ds_add_f32" N(B32, B32) => atomic(FloatAdd, 4);
        85 121 "ds_add_rtn_f32" B32(B32, B32) => atomic(FloatAdd, 4);
        45 45 "ds_wrxchg_rtn_b32/ds_storexchg_rtn_b32" B32(B32, B32) => atomic(Swap, 4);
        109 109 "ds_wrxchg_rtn_b64/ds_storexchg_rtn_b64" B64(B32, B64) => atomic(Swap, 8);
    }
    // The form that returns a value is 32 further on, and the 64-bit form 64.
    let families = [
        (0, "add", 'u', Add),
        (1, "sub", 'u', Subtract),
        (2, "rsub", 'u', ReverseSubtract),
        (3, "inc", 'u', Increment),
        (4, "dec", 'u', Decrement),
        (5, "min", 'i', SignedMin),
        (6, "max", 'i', SignedMax),
        (7, "min", 'u', Min),
        (8, "max", 'u', Max),
        (9, "and", 'b', And),
        (10, "or", 'b', Or),
        (11, "xor", 'b', Xor),
        (12, "mskor", 'b', MaskOr),
        (16, "cmpst/cmpstore", 'b', CompareSwap),
        (17, "cmpst/cmpstore", 'f', FloatCompareSwap),
        (18, "min", 'f', FloatMin),
        (19, "max", 'f', FloatMax),
    ];
    for (first, stems, kind, operation) in families {
        for (wide, bits, ty) in [(0, 32, Ty::B32), (64, 64, Ty::B64)] {
            for (returning, infix, dst) in [(0, "", Ty::N), (32, "_rtn", ty)] {
                let names = decorated(stems, "ds_", &format!("{infix}_{kind}{bits}"));
                let binary = matches!(operation, MaskOr | CompareSwap | FloatCompareSwap);
                let sources = [Ty::B32, ty, if binary { ty } else { Ty::N }];
                let opcode =
                    Opcode::new(Encoding::Ds, &names, dst, &sources, atomic(operation, bits / 8));
                table.add([Some(first + wide + returning); 2], opcode);
            }
        }
    }
}

fn decorated(stems: &str, prefix: &str, suffix: &str) -> String {
    stems.split('/').map(|stem| format!("{prefix}{stem}{suffix}")).collect::<Vec<_>>().join("/")
}

/// Adds an opcode to each of the vector memory encodings, which share their numbers.
struct EverySpace<'a>(&'a mut Table);

impl EverySpace<'_> {
    fn add(&mut self, numbers: [Option<u32>; 2], opcode: Opcode) {
        let spaces = [
            (Encoding::Flat, "flat_"),
            (Encoding::Global, "global_"),
            (Encoding::Mubuf, "buffer_"),
            (Encoding::Scratch, "scratch_"),
        ];
        let spaces = match opcode.action {
            Memory(Access::Atomic(ClampedSubtract, _)) => &spaces[1..3],
            Memory(Access::Atomic(..)) => &spaces[..3],
            _ => &spaces,
        };
        for &(encoding, prefix) in spaces {
            let names = decorated(&opcode.names, prefix, "").into();
            self.0.add(numbers, Opcode { names, encoding, ..opcode });
        }
    }
}

fn vector(table: &mut Table) {
    let mut table = EverySpace(table);
    opcodes! { table, Flat;
        8 16 "load_ubyte/load_u8" B32() => load(1, ALL);
        9 17 "load_sbyte/load_i8" B32() => load_signed(1, ALL);
        10 18 "load_ushort/load_u16" B32() => load(2, ALL);
        11 19 "load_sshort/load_i16" B32() => load_signed(2, ALL);
        12 20 "load_dword/load_b32" B32() => load(4, ALL);
        13 21 "load_dwordx2/load_b64" B64() => load(8, ALL);
        15 22 "load_dwordx3/load_b96" R3() => load(12, ALL);
        14 23 "load_dwordx4/load_b128" R4() => load(16, ALL);
        24 24 "store_byte/store_b8" N(N, B32) => store(1, LOW);
        25 36 "store_byte_d16_hi/store_d16_hi_b8" N(N, B32) => store(1, HIGH);
        26 25 "store_short/store_b16" N(N, B32) => store(2, LOW);
        27 37 "store_short_d16_hi/store_d16_hi_b16" N(N, B32) => store(2, HIGH);
        28 26 "store_dword/store_b32" N(N, B32) => store(4, ALL);
        29 27 "store_dwordx2/store_b64" N(N, B64) => store(8, ALL);
        31 28 "store_dwordx3/store_b96" N(N, R3) => store(12, ALL);
        30 29 "store_dwordx4/store_b128" N(N, R4) => store(16, ALL);
        32 30 "load_ubyte_d16/load_d16_u8" B32() => load(1, LOW);
        33 33 "load_ubyte_d16_hi/load_d16_hi_u8" B32() => load(1, HIGH);
        34 31 "load_sbyte_d16/load_d16_i8" B32() => load_signed(1, LOW);
        35 34 "load_sbyte_d16_hi/load_d16_hi_i8" B32() => load_signed(1, HIGH);
        36 32 "load_short_d16/load_d16_b16" B32() => load(2, LOW);
        37 35 "load_short_d16_hi/load_d16_hi_b16" B32() => load(2, HIGH);
        48 51 "atomic_swap/atomic_swap_b32" B32(N, B32) => atomic(Swap, 4);
        49 52 "atomic_cmpswap/atomic_cmpswap_b32" B32(N, B64) => atomic(CompareSwap, 4);
        50 53 "atomic_add/atomic_add_u32" B32(N, B32) => atomic(Add, 4);
        51 54 "atomic_sub/atomic_sub_u32" B32(N, B32) => atomic(Subtract, 4);
        52 55 "atomic_csub/atomic_csub_u32" B32(N, B32) => atomic(ClampedSubtract, 4);
        53 56 "atomic_smin/atomic_min_i32" B32(N, B32) => atomic(SignedMin, 4);
        54 57 "atomic_umin/atomic_min_u32" B32(N, B32) => atomic(Min, 4);
        55 58 "atomic_smax/atomic_max_i32" B32(N, B32) => atomic(SignedMax, 4);
        56 59 "atomic_umax/atomic_max_u32" B32(N, B32) => atomic(Max, 4);
        57 60 "atomic_and/atomic_and_b32" B32(N, B32) => atomic(And, 4);
        58 61 "atomic_or/atomic_or_b32" B32(N, B32) => atomic(Or, 4);
        59 62 "atomic_xor/atomic_xor_b32" B32(N, B32) => atomic(Xor, 4);
        60 63 "atomic_inc/atomic_inc_u32" B32(N, B32) => atomic(Increment, 4);
        61 64 "atomic_dec/atomic_dec_u32" B32(N, B32) => atomic(Decrement, 4);
        62 80 "atomic_fcmpswap/atomic_cmpswap_f32" B32(N, B64) => atomic(FloatCompareSwap, 4);
        63 81 "atomic_fmin/atomic_min_f32" B32(N, B32) => atomic(FloatMin, 4);
        64 82 "atomic_fmax/atomic_max_f32" B32(N, B32) => atomic(FloatMax, 4);
        _ 86 "atomic_add_f32" B32(N, B32) => atomic(FloatAdd, 4);
        80 65 "atomic_swap_x2/atomic_swap_b64" B64(N, B64) => atomic(Swap, 8);
        81 66 "atomic_cmpswap_x2/atomic_cmpswap_b64" B64(N, R4) => atomic(CompareSwap, 8);
        82 67 "atomic_add_x2/atomic_add_u64" B64(N, B64) => atomic(Add, 8);
        83 68 "atomic_sub_x2/atomic_sub_u64" B64(N, B64) => atomic(Subtract, 8);
        85 69 "atomic_smin_x2/atomic_min_i64" B64(N, B64) => atomic(SignedMin, 8);
        86 70 "atomic_umin_x2/atomic_min_u64" B64(N, B64) => atomic(Min, 8);
        87 71 "atomic_smax_x2/atomic_max_i64" B64(N, B64) => atomic(SignedMax, 8);
        88 72 "atomic_umax_x2/atomic_max_u64" B64(N, B64) => atomic(Max, 8);
        89 73 "atomic_and_x2/atomic_and_b64" B64(N, B64) => atomic(And, 8);
        90 74 "atomic_or_x2/atomic_or_b64" B64(N, B64) => atomic(Or, 8);
        91 75 "atomic_xor_x2/atomic_xor_b64" B64(N, B64) => atomic(Xor, 8);
        92 76 "atomic_inc_x2/atomic_inc_u64" B64(N, B64) => atomic(Increment, 8);
        93 77 "atomic_dec_x2/atomic_dec_u64" B64(N, B64) => atomic(Decrement, 8);
        94 _ "atomic_fcmpswap_x2" B64(N, R4) => atomic(FloatCompareSwap, 8);
        95 _ "atomic_fmin_x2" B64(N, B64) => atomic(FloatMin, 8);
        96 _ "atomic_fmax_x2" B64(N, B64) => atomic(FloatMax, 8);
    }
}
