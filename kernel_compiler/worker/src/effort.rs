//! What LLVM is asked to do for each [`Effort`].

use std::ffi::{CStr, CString, c_int};

use crate::protocol::Effort;

impl Effort {
    /// The passes over the IR. Quick code has only those that clear away what the translator repeats,
    /// and those that find that it needs neither a stack for recursion nor HIP's hidden arguments.
    pub fn pipeline(self) -> &'static CStr {
        match self {
            Self::Quick => {
                c"function(early-cse,simplifycfg,adce),globaldce,\
                  cgscc(function-attrs),rpo-function-attrs,amdgpu-attributor"
            }
            Self::Full => c"default<O3>",
        }
    }

    /// The code generator's level. Level 0 has another register allocator, which `mends.cpp` does not
    /// cover, and which spills every value that leaves its block.
    pub fn level(self) -> c_int {
        match self {
            Self::Quick => 1,
            Self::Full => 3,
        }
    }

    /// LLVM's options for a module.
    pub fn options(self, ir: &str) -> Vec<CString> {
        // When the greedy allocator splits a register that holds spilled scalars, it can delete writes
        // that are still needed. The basic one never splits, and ten such registers nearly always do.
        let mut options = vec![c"-wwm-regalloc=basic".to_owned()];
        match self {
            Self::Quick => options.extend(QUICK_OPTIONS.map(CStr::to_owned)),
            Self::Full => options.extend(CString::new(search_limit(ir))),
        }
        options
    }
}

/// These leave out the code generator's dearest work that correct code does not need.
const QUICK_OPTIONS: [&CStr; 9] = [
    c"-enable-misched=false",
    c"-enable-post-misched=false",
    c"-disable-lsr",
    c"-disable-machine-licm",
    c"-disable-postra-machine-licm",
    c"-amdgpu-enable-uniform-intrinsic-combine=false",
    // Each copy that is merged into a long-lived register costs a walk over the whole function.
    c"-large-interval-size-threshold=1",
    c"-large-interval-freq-threshold=32",
    // After a change, `codegenprepare` goes over only the blocks that it touched.
    c"-cgpp-huge-func=0",
];

/// For each load, GVN searches back through up to 200 blocks for an equal one. With the thousand
/// loads of parameters in a reduction of PyTorch's, that is most of the compilation and finds next
/// to nothing. So the more loads a module has, the shorter the search.
fn search_limit(ir: &str) -> String {
    const BLOCKS_IN_ALL: usize = 16_000;
    let blocks = (BLOCKS_IN_ALL / ir.matches(" = load ").count().max(1)).clamp(12, 200);
    format!("-memdep-block-number-limit={blocks}")
}
