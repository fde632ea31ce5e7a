//! Vector comparisons: each condition for each type, writing a mask or EXEC.

use super::{Action, Opcode, Table, flag};
use crate::isa::exec::float::{class, class_f16};
use crate::isa::exec::lanes::lanes;
use crate::isa::inst::{Encoding, Ty};
use crate::isa::wave::Handler;

const NEVER: Handler = lanes!(|_a: u32| false);
const ALWAYS: Handler = lanes!(|_a: u32| true);

macro_rules! floats {
    ($ty:ty) => {
        [
            ("f", NEVER),
            ("lt", lanes!(|a: $ty, b: $ty| a < b)),
            ("eq", lanes!(|a: $ty, b: $ty| a == b)),
            ("le", lanes!(|a: $ty, b: $ty| a <= b)),
            ("gt", lanes!(|a: $ty, b: $ty| a > b)),
            ("lg", lanes!(|a: $ty, b: $ty| a.lt(&b) | a.gt(&b))),
            ("ge", lanes!(|a: $ty, b: $ty| a >= b)),
            ("o", lanes!(|a: $ty, b: $ty| !(a.is_nan() | b.is_nan()))),
            ("u", lanes!(|a: $ty, b: $ty| a.is_nan() | b.is_nan())),
            ("nge", lanes!(|a: $ty, b: $ty| !a.ge(&b))),
            ("nlg", lanes!(|a: $ty, b: $ty| !(a.lt(&b) | a.gt(&b)))),
            ("ngt", lanes!(|a: $ty, b: $ty| !a.gt(&b))),
            ("nle", lanes!(|a: $ty, b: $ty| !a.le(&b))),
            ("neq", lanes!(|a: $ty, b: $ty| a != b)),
            ("nlt", lanes!(|a: $ty, b: $ty| !a.lt(&b))),
            ("t", ALWAYS),
        ]
    };
}

macro_rules! integers {
    ($ty:ty) => {
        [
            ("f", NEVER),
            ("lt", lanes!(|a: $ty, b: $ty| a < b)),
            ("eq", lanes!(|a: $ty, b: $ty| a == b)),
            ("le", lanes!(|a: $ty, b: $ty| a <= b)),
            ("gt", lanes!(|a: $ty, b: $ty| a > b)),
            ("ne", lanes!(|a: $ty, b: $ty| a != b)),
            ("ge", lanes!(|a: $ty, b: $ty| a >= b)),
            ("t", ALWAYS),
        ]
    };
}

pub fn add(table: &mut Table) {
    let (single, double) = (floats!(f32), floats!(f64));
    let (signed, unsigned) = (integers!(i32), integers!(u32));
    let (long, unsigned_long) = (integers!(i64), integers!(u64));
    // The numbers are those of the first condition, on RDNA2 and on RDNA3.
    let runs = [
        ([200, 0], "f16", [Ty::F16; 2], &single[..8]),
        ([232, 8], "f16", [Ty::F16; 2], &single[8..]),
        ([0, 16], "f32", [Ty::F32; 2], &single[..]),
        ([32, 32], "f64", [Ty::F64; 2], &double[..]),
        ([137, 49], "i16", [Ty::I16; 2], &signed[1..7]),
        ([169, 57], "u16", [Ty::U16; 2], &signed[1..7]),
        ([128, 64], "i32", [Ty::B32; 2], &signed[..]),
        ([192, 72], "u32", [Ty::B32; 2], &unsigned[..]),
        ([160, 80], "i64", [Ty::I64; 2], &long[..]),
        ([224, 88], "u64", [Ty::B64; 2], &unsigned_long[..]),
        ([143, 125], "f16", [Ty::B16; 2], &[("class", lanes!(|a: u32, b: u32| class_f16(a, b)))]),
        ([136, 126], "f32", [Ty::F32, Ty::B32], &[("class", lanes!(|a: f32, b: u32| class(a, b)))]),
        ([168, 127], "f64", [Ty::F64, Ty::B32], &[("class", lanes!(|a: f64, b: u32| class(a, b)))]),
    ];
    for ([old, new], suffix, types, conditions) in runs {
        for (&(condition, kernel), index) in conditions.iter().zip(0..) {
            for (x, [to_old, to_new], flags) in
                [("", [0, 0], 0), ("x", [16, 128], flag::WRITES_EXEC)]
            {
                let name = |condition| format!("v_cmp{x}_{condition}_{suffix}");
                let renamed = condition == "t" && types[0].is_float();
                let names = if renamed { name("tru") + "/" + &name("t") } else { name(condition) };
                let opcode =
                    Opcode::new(Encoding::Vopc, &names, Ty::N, &types, Action::Compare { kernel });
                let numbers = [old + to_old + index, new + to_new + index];
                table.add(numbers.map(Some), opcode.with(flag::WRITES_MASK | flags));
            }
        }
    }
}
