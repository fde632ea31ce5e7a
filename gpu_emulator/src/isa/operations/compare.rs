//! Vector comparisons: each condition for each type, writing a mask or EXEC.

use super::{Action, Operation, Table, flag};
use crate::isa::exec::float::{class, class_f16};
use crate::isa::exec::lanes::lanes;
use crate::isa::inst::Ty;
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
    let kinds = [
        ("f16", [Ty::F16; 2], &single[..]),
        ("f32", [Ty::F32; 2], &single[..]),
        ("f64", [Ty::F64; 2], &double[..]),
        ("i16", [Ty::I16; 2], &signed[..]),
        ("u16", [Ty::U16; 2], &signed[..]),
        ("i32", [Ty::B32; 2], &signed[..]),
        ("u32", [Ty::B32; 2], &unsigned[..]),
        ("i64", [Ty::I64; 2], &long[..]),
        ("u64", [Ty::B64; 2], &unsigned_long[..]),
        ("f16", [Ty::B16; 2], &[("class", lanes!(|a: u32, b: u32| class_f16(a, b)))]),
        ("f32", [Ty::F32, Ty::B32], &[("class", lanes!(|a: f32, b: u32| class(a, b)))]),
        ("f64", [Ty::F64, Ty::B32], &[("class", lanes!(|a: f64, b: u32| class(a, b)))]),
    ];
    for (suffix, types, conditions) in kinds {
        for &(condition, kernel) in conditions {
            for (x, flags) in [("", 0), ("x", flag::WRITES_EXEC)] {
                let name = format!("v_cmp{x}_{condition}_{suffix}");
                let operation = Operation::new(name, Ty::N, &types, Action::Compare { kernel });
                table.add(operation.with(flag::WRITES_MASK | flags));
            }
        }
    }
}
