//! Scalar loads, LDS, and the flat, global, scratch and buffer instructions.

use super::Action::{
    self, Append, Crossbar, Invalidate, InvalidateScope, Memory, Nothing, Scalar, ScalarLoad,
};
use super::Atomic::*;
use super::{Access, Atomic, Cache, Operation, Table, flag};
use crate::isa::exec::control::{real_time, shader_time};
use crate::isa::exec::cross_lane::*;
use crate::isa::inst::{Part, Ty};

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
    operations! { table;
        "s_load_b32" B32(B64) => ScalarLoad;
        "s_load_b64" B64(B64) => ScalarLoad;
        "s_load_b96" R3(B64) => ScalarLoad;
        "s_load_u8" B8(B64) => ScalarLoad;
        "s_load_i8" B8(B64) SIGNS => ScalarLoad;
        "s_load_u16" U16(B64) => ScalarLoad;
        "s_load_i16" U16(B64) SIGNS => ScalarLoad;
        "s_load_b128" R4(B64) => ScalarLoad;
        "s_load_b256" R8(B64) => ScalarLoad;
        "s_load_b512" R16(B64) => ScalarLoad;
        "s_buffer_load_b32" B32(R4) => ScalarLoad;
        "s_buffer_load_b64" B64(R4) => ScalarLoad;
        "s_buffer_load_b96" R3(R4) => ScalarLoad;
        "s_buffer_load_u8" B8(R4) => ScalarLoad;
        "s_buffer_load_i8" B8(R4) SIGNS => ScalarLoad;
        "s_buffer_load_u16" U16(R4) => ScalarLoad;
        "s_buffer_load_i16" U16(R4) SIGNS => ScalarLoad;
        "s_buffer_load_b128" R4(R4) => ScalarLoad;
        "s_buffer_load_b256" R8(R4) => ScalarLoad;
        "s_buffer_load_b512" R16(R4) => ScalarLoad;
        "s_gl1_inv" N() => Invalidate(Cache::Level1);
        "s_dcache_inv" N() => Invalidate(Cache::Scalar);
        "s_memtime" B64() => Scalar(shader_time);
        "s_memrealtime" B64() => Scalar(real_time);

        "gl0_inv" N() => Invalidate(Cache::Level0);
        "gl1_inv" N() => Invalidate(Cache::Level1);
        "inv" N() => InvalidateScope;

        // L2 is taken to be coherent, and no scalar store is modelled, so nothing is dirty.
        "wb" N() => Nothing;
        "s_dcache_wb" N() => Nothing;
    }
    lds(table);
    lds_atomics(table);
    vector(table);
}

fn lds(table: &mut Table) {
    operations! { table;
        "ds_store_b32" N(B32, B32) => store(4, ALL);
        "ds_store_2addr_b32" N(B32, B32, B32) => pair(4, 1);
        "ds_store_2addr_stride64_b32" N(B32, B32, B32) => pair(4, 64);
        "ds_nop" N() => Nothing;
        "ds_store_b8" N(B32, B32) => store(1, LOW);
        "ds_store_b16" N(B32, B32) => store(2, LOW);
        "ds_swizzle_b32" B32(B32) => Crossbar(SWIZZLE);
        "ds_load_b32" B32(B32) => load(4, ALL);
        "ds_load_2addr_b32" B64(B32) => pair(4, 1);
        "ds_load_2addr_stride64_b32" B64(B32) => pair(4, 64);
        "ds_load_i8" B32(B32) => load_signed(1, ALL);
        "ds_load_u8" B32(B32) => load(1, ALL);
        "ds_load_i16" B32(B32) => load_signed(2, ALL);
        "ds_load_u16" B32(B32) => load(2, ALL);
        "ds_consume" B32() => Append(-1);
        "ds_append" B32() => Append(1);
        "ds_store_b64" N(B32, B64) => store(8, ALL);
        "ds_store_2addr_b64" N(B32, B64, B64) => pair(8, 1);
        "ds_store_2addr_stride64_b64" N(B32, B64, B64) => pair(8, 64);
        "ds_load_b64" B64(B32) => load(8, ALL);
        "ds_load_2addr_b64" R4(B32) => pair(8, 1);
        "ds_load_2addr_stride64_b64" R4(B32) => pair(8, 64);
        "ds_store_b8_d16_hi" N(B32, B32) => store(1, HIGH);
        "ds_store_b16_d16_hi" N(B32, B32) => store(2, HIGH);
        "ds_load_u8_d16" B32(B32) => load(1, LOW);
        "ds_load_u8_d16_hi" B32(B32) => load(1, HIGH);
        "ds_load_i8_d16" B32(B32) => load_signed(1, LOW);
        "ds_load_i8_d16_hi" B32(B32) => load_signed(1, HIGH);
        "ds_load_u16_d16" B32(B32) => load(2, LOW);
        "ds_load_u16_d16_hi" B32(B32) => load(2, HIGH);
        "ds_permute_b32" B32(B32, B32) => Crossbar(forward_permute::<false>);
        "ds_whole_permute_b32" B32(B32, B32) WHOLE_WAVE => Crossbar(forward_permute::<true>);
        "ds_whole_bpermute_b32" B32(B32, B32) WHOLE_WAVE => Crossbar(WHOLE_BACKWARD_PERMUTE);
        "ds_bpermute_fi_b32" B32(B32, B32) WHOLE_WAVE => Crossbar(FETCHING_BACKWARD_PERMUTE);
        "ds_bpermute_b32" B32(B32, B32) => Crossbar(BACKWARD_PERMUTE);
        "ds_store_b96" N(B32, R3) => store(12, ALL);
        "ds_store_b128" N(B32, R4) => store(16, ALL);
        "ds_load_b96" R3(B32) => load(12, ALL);
        "ds_load_b128" R4(B32) => load(16, ALL);
    }
}

fn lds_atomics(table: &mut Table) {
    operations! { table;
        "ds_cond_sub_u32" N(B32, B32) => atomic(ConditionalSubtract, 4);
        "ds_cond_sub_rtn_u32" B32(B32, B32) => atomic(ConditionalSubtract, 4);
        "ds_sub_clamp_u32" N(B32, B32) => atomic(ClampedSubtract, 4);
        "ds_sub_clamp_rtn_u32" B32(B32, B32) => atomic(ClampedSubtract, 4);
        "ds_pk_add_f16" N(B32, B32) => atomic(HalvesAdd, 4);
        "ds_pk_add_rtn_f16" B32(B32, B32) => atomic(HalvesAdd, 4);
        "ds_pk_add_bf16" N(B32, B32) => atomic(BrainsAdd, 4);
        "ds_pk_add_rtn_bf16" B32(B32, B32) => atomic(BrainsAdd, 4);
        "ds_storexchg_rtn_b32" B32(B32, B32) => atomic(Swap, 4);
        "ds_storexchg_rtn_b64" B64(B32, B64) => atomic(Swap, 8);
    }
    let updates = [
        ("add", 'u', Add, 0),
        ("sub", 'u', Subtract, 0),
        ("rsub", 'u', ReverseSubtract, 0),
        ("inc", 'u', Increment, 0),
        ("dec", 'u', Decrement, 0),
        ("min", 'i', SignedMin, 0),
        ("max", 'i', SignedMax, 0),
        ("min", 'u', Min, 0),
        ("max", 'u', Max, 0),
        ("add", 'f', FloatAdd, 0),
        ("min_num", 'f', NumberMin, 0),
        ("max_num", 'f', NumberMax, 0),
        ("min", 'f', FloatMin, 0),
        ("max", 'f', FloatMax, 0),
        ("and", 'b', And, 0),
        ("or", 'b', Or, 0),
        ("xor", 'b', Xor, 0),
        ("mskor", 'b', MaskOr, 0),
        ("cmpstore", 'b', CompareSwap, 0),
        ("cmpstore", 'f', FloatCompareSwap, 0),
        ("cmpst", 'b', CompareSwap, flag::COMPARAND_FIRST),
        ("cmpst", 'f', FloatCompareSwap, flag::COMPARAND_FIRST),
    ];
    for (stem, kind, update, flags) in updates {
        for (bits, ty) in [(32, Ty::B32), (64, Ty::B64)] {
            for (infix, dst) in [("", Ty::N), ("_rtn", ty)] {
                let name = format!("ds_{stem}{infix}_{kind}{bits}");
                let binary = matches!(update, MaskOr | CompareSwap | FloatCompareSwap);
                let sources = [Ty::B32, ty, if binary { ty } else { Ty::N }];
                table
                    .add(Operation::new(name, dst, &sources, atomic(update, bits / 8)).with(flags));
            }
        }
    }
}

/// These serve the flat, global, scratch and buffer instructions alike, so their names have no
/// prefix. The instruction's encoding says how the address is formed.
fn vector(table: &mut Table) {
    operations! { table;
        "load_u8" B32() => load(1, ALL);
        "load_i8" B32() => load_signed(1, ALL);
        "load_u16" B32() => load(2, ALL);
        "load_i16" B32() => load_signed(2, ALL);
        "load_b32" B32() => load(4, ALL);
        "load_b64" B64() => load(8, ALL);
        "load_b96" R3() => load(12, ALL);
        "load_b128" R4() => load(16, ALL);
        "store_b8" N(N, B32) => store(1, LOW);
        "store_d16_hi_b8" N(N, B32) => store(1, HIGH);
        "store_b16" N(N, B32) => store(2, LOW);
        "store_d16_hi_b16" N(N, B32) => store(2, HIGH);
        "store_b32" N(N, B32) => store(4, ALL);
        "store_b64" N(N, B64) => store(8, ALL);
        "store_b96" N(N, R3) => store(12, ALL);
        "store_b128" N(N, R4) => store(16, ALL);
        "load_d16_u8" B32() => load(1, LOW);
        "load_d16_hi_u8" B32() => load(1, HIGH);
        "load_d16_i8" B32() => load_signed(1, LOW);
        "load_d16_hi_i8" B32() => load_signed(1, HIGH);
        "load_d16_b16" B32() => load(2, LOW);
        "load_d16_hi_b16" B32() => load(2, HIGH);
        "atomic_swap_b32" B32(N, B32) => atomic(Swap, 4);
        "atomic_cmpswap_b32" B32(N, B64) => atomic(CompareSwap, 4);
        "atomic_add_u32" B32(N, B32) => atomic(Add, 4);
        "atomic_sub_u32" B32(N, B32) => atomic(Subtract, 4);
        "atomic_csub_u32" B32(N, B32) => atomic(ClampedSubtract, 4);
        "atomic_min_i32" B32(N, B32) => atomic(SignedMin, 4);
        "atomic_min_u32" B32(N, B32) => atomic(Min, 4);
        "atomic_max_i32" B32(N, B32) => atomic(SignedMax, 4);
        "atomic_max_u32" B32(N, B32) => atomic(Max, 4);
        "atomic_and_b32" B32(N, B32) => atomic(And, 4);
        "atomic_or_b32" B32(N, B32) => atomic(Or, 4);
        "atomic_xor_b32" B32(N, B32) => atomic(Xor, 4);
        "atomic_inc_u32" B32(N, B32) => atomic(Increment, 4);
        "atomic_dec_u32" B32(N, B32) => atomic(Decrement, 4);
        "atomic_cmpswap_f32" B32(N, B64) => atomic(FloatCompareSwap, 4);
        "atomic_min_f32" B32(N, B32) => atomic(FloatMin, 4);
        "atomic_max_f32" B32(N, B32) => atomic(FloatMax, 4);
        "atomic_add_f32" B32(N, B32) => atomic(FloatAdd, 4);
        "atomic_cond_sub_u32" B32(N, B32) => atomic(ConditionalSubtract, 4);
        "atomic_min_num_f32" B32(N, B32) => atomic(NumberMin, 4);
        "atomic_max_num_f32" B32(N, B32) => atomic(NumberMax, 4);
        "atomic_pk_add_f16" B32(N, B32) => atomic(HalvesAdd, 4);
        "atomic_pk_add_bf16" B32(N, B32) => atomic(BrainsAdd, 4);
        "atomic_add_f64" B64(N, B64) => atomic(FloatAdd, 8);
        "atomic_swap_b64" B64(N, B64) => atomic(Swap, 8);
        "atomic_cmpswap_b64" B64(N, R4) => atomic(CompareSwap, 8);
        "atomic_add_u64" B64(N, B64) => atomic(Add, 8);
        "atomic_sub_u64" B64(N, B64) => atomic(Subtract, 8);
        "atomic_min_i64" B64(N, B64) => atomic(SignedMin, 8);
        "atomic_min_u64" B64(N, B64) => atomic(Min, 8);
        "atomic_max_i64" B64(N, B64) => atomic(SignedMax, 8);
        "atomic_max_u64" B64(N, B64) => atomic(Max, 8);
        "atomic_and_b64" B64(N, B64) => atomic(And, 8);
        "atomic_or_b64" B64(N, B64) => atomic(Or, 8);
        "atomic_xor_b64" B64(N, B64) => atomic(Xor, 8);
        "atomic_inc_u64" B64(N, B64) => atomic(Increment, 8);
        "atomic_dec_u64" B64(N, B64) => atomic(Decrement, 8);
        "atomic_cmpswap_f64" B64(N, R4) => atomic(FloatCompareSwap, 8);
        "atomic_min_f64" B64(N, B64) => atomic(FloatMin, 8);
        "atomic_max_f64" B64(N, B64) => atomic(FloatMax, 8);
    }
}
