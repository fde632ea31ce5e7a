//! LLVM's word for each operation that the IR shares with it.

use crate::ir::{Binary, Cast, FloatCompare, IntCompare, Ordering, Rmw, Scope};

pub trait Keyword {
    fn keyword(self) -> &'static str;
}

macro_rules! keywords {
    ($($name:ident { $($variant:ident $text:literal,)* })*) => {$(
        impl Keyword for $name {
            fn keyword(self) -> &'static str {
                match self { $(Self::$variant => $text),* }
            }
        }
    )*};
}

// A wave holds whole warps, so its scope covers a warp's.
keywords! {
    Binary {
        Add "add", Sub "sub", Mul "mul", UDiv "udiv", SDiv "sdiv", URem "urem", SRem "srem",
        And "and", Or "or", Xor "xor", Shl "shl", LShr "lshr", AShr "ashr", FDiv "fdiv",
    }
    IntCompare {
        Eq "eq", Ne "ne", Ult "ult", Ule "ule", Ugt "ugt", Uge "uge", Slt "slt", Sle "sle",
        Sgt "sgt", Sge "sge",
    }
    FloatCompare {
        Oeq "oeq", One "one", Olt "olt", Ole "ole", Ogt "ogt", Oge "oge", Ord "ord", Ueq "ueq",
        Une "une", Ult "ult", Ule "ule", Ugt "ugt", Uge "uge", Uno "uno",
    }
    Cast {
        Trunc "trunc", ZExt "zext", SExt "sext", FpTrunc "fptrunc", FpExt "fpext", FpToUi "fptoui",
        FpToSi "fptosi", UiToFp "uitofp", SiToFp "sitofp", Bitcast "bitcast", PtrToInt "ptrtoint",
        IntToPtr "inttoptr", AddrSpace "addrspacecast",
    }
    Rmw {
        Exchange "xchg", Add "add", And "and", Or "or", Xor "xor", SMin "min", SMax "max",
        UMin "umin", UMax "umax", Inc "uinc_wrap", Dec "udec_wrap", FAdd "fadd", FMin "fmin",
        FMax "fmax",
    }
    Ordering {
        Relaxed "monotonic", Acquire "acquire", Release "release", AcqRel "acq_rel",
        SeqCst "seq_cst",
    }
    Scope {
        Warp "wavefront", Block "workgroup", Device "agent", System "",
    }
}
