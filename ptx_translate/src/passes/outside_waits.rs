//! Tells the kernels that may wait for another kernel, or for the host, from those that end by
//! themselves.
//!
//! To wait, a thread must look at global memory again and again, in a way that sees others' writes.
//! Those ways are the lane scheduler's. But a false alarm here costs only a hardware queue, so it is
//! enough to find such a look in a loop, whether or not it can decide when the loop ends.

use std::cell::LazyCell;

use super::call_graph::recurses;
use super::lanes::polling::spinning_loads;
use crate::ir::cfg::Cfg;
use crate::ir::{Block, Flags, Function, Instruction, Intrinsic, Module, Op, Scope, Space, Value};

pub fn run(module: &mut Module) {
    let has_look = |function| {
        let looks = looks_in(function);
        function.placed().any(looks)
    };
    let a_callee_looks = module.functions.values().skip(1).any(has_look);
    module.polls = a_callee_looks && recurses(module)
        || module.functions.values().any(|function| repeats_a_look(function, a_callee_looks));
}

fn repeats_a_look(function: &Function, calls_look: bool) -> bool {
    let looks = looks_in(function);
    let waits = |blocks: &Vec<Block>| {
        let mut values = blocks.iter().flat_map(|&at| &function.blocks[at].values);
        values.any(|&it| looks(it) || calls_look && matches!(function[it].op, Op::Call(_)))
            || spinning_loads(function, blocks).into_iter().any(|it| may_be_global(function, it))
    };
    Cfg::new(function).loops().iter().any(waits)
}

/// Whether a value can see what others write to global memory, or lets a plain load see that.
fn looks_in(function: &Function) -> impl Fn(Value) -> bool {
    let users = LazyCell::new(|| function.users());
    move |value| {
        let instruction @ Instruction { op, flags, .. } = &function[value];
        match op {
            _ if flags.contains(Flags::WAIT_FREE) => false,
            Op::Fence(_, scope) => *scope != Scope::Warp,
            Op::Intrinsic(Intrinsic::Sleep) => true,
            // nvcc writes `atom` even where nothing reads the result.
            _ => {
                instruction.is_poll() && may_be_global(function, value) && !users[value].is_empty()
            }
        }
    }
}

fn may_be_global(function: &Function, access: Value) -> bool {
    !matches!(function.space_behind(function[access].args[0]), Some(Space::Shared | Space::Private))
}

#[cfg(test)]
mod tests {
    use crate::abi::{BlockShape, Variant};
    use crate::link::kernel_of;
    use crate::pipeline::{Emit, translate};
    use crate::target::Target;

    /// In the bodies, `AGAIN` goes back to `L` until `v` is set, and `COUNTED` a number of times.
    fn polls(callee: &str, kernel: &str) -> bool {
        let text = format!(
            ".version 8.0\n.target sm_80\n.address_size 64
            .extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);
            .func (.reg .b32 v) f(.reg .b64 a) {{ .reg .pred p; {callee} }}
            .entry k(.param .b64 data) {{
                .reg .pred p; .reg .b32 v, n; .reg .b64 a; ld.param.b64 a, [data]; mov.u32 n, 0;
                {kernel}
            }}"
        )
        .replace("AGAIN", "setp.eq.u32 p, v, 0; @p bra L")
        .replace("COUNTED", "add.u32 n, n, 1; setp.lt.u32 p, n, 99; @p bra L");
        let (input, variant) =
            (kernel_of(&text, "k").unwrap(), Variant::new(BlockShape::AtMost(64)));
        translate(&input, &Target::from_name("gfx1030").unwrap(), &variant, Emit::Ir).unwrap().polls
    }

    #[test]
    fn a_fresh_look_at_global_memory_in_a_loop_is_polling() {
        let recurses = "ld.volatile.u32 v, [a]; setp.eq.u32 p, v, 0; @p call (v), f, (a);";
        for (callee, kernel) in [
            ("", "L: ld.volatile.u32 v, [a]; AGAIN;"),
            ("", "L: { ld.acquire.gpu.global.u32 v, [a]; AGAIN; }"),
            ("", "L: atom.cas.b32 v, [a], 0, 1; AGAIN;"),
            ("", "L: membar.gl; ld.u32 v, [a]; st.u32 [a + 4], v; AGAIN;"),
            ("", "L: nanosleep.u32 9; ld.u32 v, [a]; st.u32 [a + 4], v; AGAIN;"),
            ("", "bra B; L: ld.cv.u32 v, [a]; B: setp.eq.u32 p, v, 7; @p ret; AGAIN; bra B;"),
            ("ld.volatile.u32 v, [a];", "L: call (v), f, (a); AGAIN;"),
            ("L: ld.volatile.u32 v, [a]; AGAIN;", "call (v), f, (a);"),
            (recurses, "call (v), f, (a);"),
            // Unoptimised builds wait with a plain load, and no fence.
            ("", "L: ld.u32 v, [a]; AGAIN;"),
            ("ld.u32 v, [a];", "L: call (v), f, (a); AGAIN;"),
        ] {
            assert!(polls(callee, kernel), "{callee} / {kernel}");
        }
        let prints = "L: { .param .b64 s; .param .b32 r; st.param.b64 [s], a;
            call (r), vprintf, (s, s); } COUNTED;";
        for (callee, kernel) in [
            (
                "",
                "ld.volatile.u32 v, [a]; L: ld.global.u64 a, [a]; cvt.u32.u64 v, a; AGAIN; membar.gl;",
            ),
            ("", "L: ld.volatile.shared.u32 v, [a]; AGAIN;"),
            ("", "L: ld.shared.u32 v, [a]; AGAIN;"),
            ("", "L: atom.add.u32 v, [a], 1; COUNTED;"),
            ("", "ld.u32 v, [a]; nanosleep.u32 v;"),
            ("", prints),
            ("ld.volatile.u32 v, [a];", "call (v), f, (a); L: st.u32 [a], v; COUNTED;"),
        ] {
            assert!(!polls(callee, kernel), "{callee} / {kernel}");
        }
    }
}
