//! Programs for what neither the recorded suite nor the generator reaches. Each runs in one block,
//! and leaves a word in `%out` that follows from the PTX ISA's definitions.

pub const THREADS: u32 = 64;

pub struct Directed<'a> {
    pub name: &'static str,
    pub body: &'a str,
    pub expected: fn(u32) -> u32,
}

impl Directed<'_> {
    /// `%data` points to a word for each thread, and `%own` to 32 zeroed bytes of this thread's.
    pub fn ptx(&self) -> String {
        format!(
            ".version 8.8\n.target sm_120\n.address_size 64
            .global .align 32 .b8 rows[32 * {THREADS}];
            .func put(.param .b64 place, .param .b64 number) {{
                .reg .b64 %d<2>;
                ld.param.b64 %d0, [place]; ld.param.b64 %d1, [number]; st.global.b64 [%d0], %d1;
            }}
            .entry k(.param .b64 data) {{
                .reg .b32 %t, %out, %r<8>; .reg .b64 %data, %own, %d<4>; .reg .pred %p, %q;
                .shared .align 8 .b32 words[{THREADS}];
                mov.u32 %t, %tid.x; mov.b32 %out, 0;
                mov.u64 %own, rows; mad.wide.u32 %own, %t, 32, %own;
                {}
                ld.param.b64 %data, [data]; mad.wide.u32 %data, %t, 4, %data;
                st.global.b32 [%data], %out;
            }}",
            self.body
        )
    }
}

pub const DIRECTED: &[Directed] = &[
    Directed {
        name: "256-bit accesses with sinks",
        body: "griddepcontrol.wait;
            st.global.v4.b64 [%own], {1, 2, 3, 4};
            st.global.v8.b32 [%own], {_, %t, _, _, %t, _, _, 9};
            ld.global.v8.b32 {%r0, %r1, %r2, _, %r4, _, %r6, %r7}, [%own];
            griddepcontrol.launch_dependents;
            mad.lo.u32 %out, %r0, 1000, %r1; mad.lo.u32 %out, %r2, 100, %out;
            mad.lo.u32 %out, %r4, 3, %out; mad.lo.u32 %out, %r6, %r7, %out;",
        expected: |thread| 1236 + 4 * thread,
    },
    Directed {
        name: "a value that all threads share, narrowed to f16",
        body: ".reg .b16 %h;
            cvt.rn.f32.u32 %r0, %t; shl.b32 %r1, %t, 2; mov.u32 %r2, words; add.u32 %r1, %r1, %r2;
            st.shared.b32 [%r1], %r0; bar.sync 0;
            ld.shared.b32 %r3, [words + 36]; sqrt.rn.f32 %r3, %r3; mul.rn.f32 %r3, %r3, %r3;
            cvt.rn.f16.f32 %h, %r3; cvt.u32.u16 %out, %h;",
        expected: |_| 0x4880,
    },
    Directed {
        name: "64-bit rotations, and shifts that only resemble one",
        body: "mad.lo.u32 %r0, %t, 0x9e3779b9, 5; not.b32 %r1, %r0; add.u32 %r1, %r1, %t; mov.b64 %d0, {%r0, %r1};
            shl.b64 %d1, %d0, 7; shr.u64 %d2, %d0, 57; add.u64 %d0, %d1, %d2;
            shr.u64 %d1, %d0, 32; shl.b64 %d2, %d0, 32; xor.b64 %d0, %d1, %d2;
            shl.b64 %d1, %d0, 45; shr.u64 %d2, %d0, 19; or.b64 %d0, %d1, %d2;
            shl.b64 %d1, %d0, 9; shr.u64 %d2, %d0, 54; add.u64 %d0, %d1, %d2;
            shl.b64 %d1, %d0, 3; shr.s64 %d2, %d0, 61; xor.b64 %d0, %d1, %d2;
            mov.b64 {%r0, %r1}, %d0; mad.lo.u32 %out, %r0, 3, %r1;",
        expected: |thread| {
            let low = thread.wrapping_mul(0x9e37_79b9).wrapping_add(5);
            let word = u64::from((!low).wrapping_add(thread)) << 32 | u64::from(low);
            let word = word.rotate_left(7 + 32 + 45);
            let word = (word << 9).wrapping_add(word >> 54);
            let word = word << 3 ^ (word as i64 >> 61) as u64;
            (word as u32).wrapping_mul(3).wrapping_add((word >> 32) as u32)
        },
    },
    Directed {
        name: "an index keeps its sign and its high bits when it is scaled",
        body: "mul.lo.u32 %r0, %t, 0x9e3779b9; mul.wide.s32 %d0, %r0, 16; mul.wide.u32 %d1, %r0, 4;
            st.volatile.global.v2.b64 [%own], {%d0, %d1}; ld.volatile.global.v4.b32 {%r0, %r1, %r2, %r3}, [%own];
            xor.b32 %r0, %r0, %r2; mad.lo.u32 %r1, %r3, 100, %r1; add.u32 %out, %r0, %r1;",
        expected: |thread| {
            let index = thread.wrapping_mul(0x9e37_79b9);
            let high = (index as i32 >> 28) + 100 * (index >> 30) as i32;
            (index << 4 ^ index << 2).wrapping_add_signed(high)
        },
    },
    Directed {
        name: "an address outlives the loop that moves its base",
        body: "mov.u64 %d0, rows; mul.wide.u32 %d1, %t, 32; and.b32 %r0, %t, 3; mov.b32 %r1, 0;
            again: .pragma \"nounroll\"; add.u64 %d2, %d0, %d1; ld.volatile.global.b32 %r2, [%d2];
            add.u32 %r1, %r1, 1; st.volatile.global.b32 [%d2], %r1;
            and.b32 %r3, %r1, 1; mad.wide.u32 %d0, %r3, 4, %d0; add.u64 %d0, %d0, 4;
            add.u32 %r2, %r2, %r1; setp.le.u32 %p, %r2, %r0; @%p bra again;
            ld.volatile.global.b32 %out, [%d2]; ld.volatile.global.b32 %r2, [%own + 12]; mad.lo.u32 %out, %r2, 10, %out;",
        expected: |thread| [1, 2, 33, 34][thread as usize % 4],
    },
    Directed {
        name: "dot products are scaled, whether they are small or not",
        body: "sub.u32 %r0, -1, %t; sub.s32 %r1, %t, 40; cvt.s32.s8 %r1, %r1;
            dp4a.u32.u32 %r2, %r0, -1, 0; dp4a.u32.s32 %r2, %r0, 0x80808080, %r2; mul.lo.s32 %out, %r2, %r1;
            dp4a.u32.u32 %r2, %r0, 1, 0x1000000; mad.lo.s32 %out, %r2, %r1, %out;",
        expected: |thread| {
            let (small, large) = ((1020 - thread) * 127, 0x100_00ff - thread);
            (small + large).wrapping_mul(thread.wrapping_sub(40))
        },
    },
    Directed {
        // The first sum is 2^-128, and the second is 16.
        name: "a sum with a tiny constant may be subnormal",
        body: "ld.global.b32 %r0, [%own]; add.u32 %r0, %r0, 0x00a00000;
            add.rn.f32 %r1, %r0, 0f80800000; sqrt.approx.f32 %r1, %r1;
            add.rn.f32 %r2, %r0, 0f41800000; rsqrt.approx.f32 %r2, %r2;
            fma.rn.f32 %r1, %r1, 0f60800000, %r2; mul.rn.f32 %r1, %r1, 0f42c80000; cvt.rni.u32.f32 %out, %r1;",
        expected: |_| 425,
    },
    Directed {
        name: "a maximum skips a signalling NaN from another lane",
        body: "cvt.rn.f32.u32 %r0, %t; and.b32 %r1, %t, 3; setp.eq.u32 %p, %r1, 3; selp.b32 %r0, 0x7f800001, %r0, %p;
            shfl.sync.bfly.b32 %r1, %r0, 1, 31, -1; max.f32 %r0, %r0, %r1;
            shfl.sync.bfly.b32 %r1, %r0, 2, 31, -1; max.f32 %r0, %r0, %r1;
            shfl.sync.bfly.b32 %r1, %r0, 16, 31, -1; max.f32 %r0, %r0, %r1; cvt.rzi.u32.f32 %out, %r0;",
        expected: |thread| thread & !3 | 18,
    },
    Directed {
        name: "reductions over tiles, and over masks that are none",
        body: "and.b32 %r0, %t, 24; shl.b32 %r0, 0xff, %r0; redux.sync.add.u32 %out, %t, %r0;
            and.b32 %r1, %t, 31; setp.lt.u32 %p, %r1, 16; selp.b32 %r0, 0xffff, %r0, %p;
            redux.sync.min.u32 %r2, %t, %r0; mad.lo.u32 %out, %out, 64, %r2;
            setp.lt.u32 %p, %r1, 12; selp.b32 %r0, 0xfff, 0xfffff000, %p;
            redux.sync.max.u32 %r2, %t, %r0; mad.lo.u32 %out, %out, 64, %r2;
            add.u32 %r1, %t, 2; and.b32 %r1, %r1, 28; add.u32 %r1, %r1, 30; shf.l.wrap.b32 %r0, 15, 15, %r1;
            redux.sync.add.u32 %r2, 1, %r0; mad.lo.u32 %out, %out, 64, %r2;",
        expected: |thread| {
            let (lane, warp) = (thread % 32, thread & 32);
            let least = if lane < 16 { warp } else { thread & !7 };
            let most = warp + if lane < 12 { 11 } else { 31 };
            (((8 * (thread & !7) + 28) * 64 + least) * 64 + most) * 64 + 4
        },
    },
    Directed {
        name: "a quotient by zero that is not used",
        body: "and.b32 %r0, %t, 3; div.u32 %r1, 600, %r0; rem.s32 %r2, 7, %r0;
            add.u32 %r1, %r1, %r2; st.global.b32 [%own], %r1;
            setp.eq.u32 %p, %r0, 0; selp.b32 %out, 5, %r1, %p;",
        expected: |thread| [5, 600, 301, 201][thread as usize % 4],
    },
    Directed {
        name: "one lane of each mask is elected",
        body: "and.b32 %r0, %t, 16; shl.b32 %r0, 0xffff, %r0;
            elect.sync %r1|%p, %r0; vote.sync.ballot.b32 %r2, %p, %r0;
            shr.u32 %r1, %r2, %r1; popc.b32 %r2, %r2; add.u32 %out, %r1, %r2;",
        expected: |_| 2,
    },
    Directed {
        name: "an mbarrier's phase waits for its bytes",
        body: "setp.eq.u32 %q, %t, 0; @%q mbarrier.init.shared.b64 [words], 64; bar.sync 0;
            @%q mbarrier.complete_tx.relaxed.cta.shared.b64 [words], 100; bar.sync 0;
            mbarrier.arrive.expect_tx.shared.b64 %d0, [words], 2; bar.sync 0;
            mbarrier.test_wait.shared.b64 %p, [words], %d0; @%p add.u32 %out, %out, 10; bar.sync 0;
            @%q mbarrier.complete_tx.relaxed.cta.shared.b64 [words], 28;
            wait: mbarrier.try_wait.parity.shared.b64 %p, [words], 0; @!%p bra wait;
            add.u32 %out, %out, 1;",
        expected: |_| 1,
    },
    Directed {
        // A slot holds 0 while free, 1 while its key is being written, and then its key plus 2.
        name: "a hash table's probe waits for a busy slot",
        body: "mov.u32 %r0, words; mad.lo.u32 %r1, %t, 4, %r0; st.shared.b32 [%r1], 0; bar.sync 0;
            and.b32 %r2, %t, 7; add.u32 %r2, %r2, 2;
            probe: atom.shared.cas.b32 %r3, [%r0], 0, 1;
            setp.eq.u32 %p, %r3, 0; @%p bra claimed;
            setp.eq.u32 %p, %r3, 1; @%p bra probe;
            setp.eq.u32 %p, %r3, %r2; @%p bra found;
            add.u32 %r0, %r0, 4; bra probe;
            claimed: st.volatile.shared.b32 [%r0], %r2;
            found: bar.sync 0; ld.shared.b32 %out, [%r0]; ld.shared.b32 %r3, [words+32];
            add.u32 %out, %out, %r3;",
        expected: |thread| thread % 8 + 2,
    },
    Directed {
        name: "a range of parameters",
        body: "{ .param .u64 %P<2>; st.param.u64 [%P0], %own; st.param.u64 [%P1], 42;
            call.uni put, (%P0, %P1); } ld.global.b32 %out, [%own];",
        expected: |_| 42,
    },
    Directed {
        // PTX leaves this undefined, and programs do it all the same.
        name: "members that never come are not waited for",
        body: "and.b32 %r0, %t, 16; setp.eq.u32 %p, %r0, 0; @%p bra after;
            vote.sync.ballot.b32 %out, !%p, -1; bra both;
            after: setp.eq.u32 %q, %t, 99; @%q vote.sync.ballot.b32 %out, %p, -1;
            both: bar.warp.sync -1; shfl.sync.idx.b32 %out, %out, 20, 31, -1;",
        expected: |_| 0xffff_0000,
    },
    Directed { name: "ranges of shared and of local variables",
        body: ".shared .b32 cell<3>; .local .b32 kept<2>; 
            st.shared.b32 [cell0], 100; st.shared.b32 [cell2], 2000; bar.sync 0;
            st.local.b32 [kept0], 7; st.local.b32 [kept1], %t;
            ld.shared.b32 %r0, [cell0]; ld.shared.b32 %r1, [cell2]; ld.local.b32 %r2, [kept0];
            ld.local.b32 %r3, [kept1]; add.u32 %r0, %r0, %r1; mad.lo.u32 %out, %r2, %r3, %r0;",
        expected: |thread| 2100 + 7 * thread,
    },
    Directed {
        name: "lanes come to an aligned barrier in different trips of its loop",
        body: "mov.b32 %r0, 0; mov.b32 %r1, 0; and.b32 %r2, %t, 3;
            mov.u32 %r4, words; mad.lo.u32 %r5, %t, 4, %r4; xor.b32 %r6, %t, 35; mad.lo.u32 %r6, %r6, 4, %r4;
            again: add.u32 %r0, %r0, 1; ld.volatile.global.b32 %r3, [%own]; add.u32 %r3, %r3, %r0;
            setp.le.u32 %p, %r3, %r2; @%p bra again;
            add.u32 %r3, %t, %r1; st.shared.b32 [%r5], %r3; bar.sync 0;
            ld.shared.b32 %r3, [%r6]; add.u32 %out, %out, %r3; bar.sync 0;
            mov.b32 %r0, 0; add.u32 %r1, %r1, 1; setp.lt.u32 %p, %r1, 3; @%p bra again;",
        expected: |thread| 3 * (thread ^ 35) + 3,
    },
    Directed {
        name: "the mask of running lanes goes round a loop",
        body: "and.b32 %r0, %t, 1; setp.eq.u32 %p, %r0, 0; vote.sync.ballot.b32 %r1, %p, -1;
            mov.b32 %r2, 0; ld.global.b32 %r3, [rows];
            again: .pragma \"nounroll\"; activemask.b32 %r4; setp.eq.u32 %q, %r4, %r1; mov.b32 %r1, %r4;
            @%q add.u32 %r2, %r2, 1; add.u32 %r3, %r3, 1;
            mul.lo.u32 %r5, %r2, %r2; setp.lt.u32 %p, %r5, 25; @%p bra again;
            mov.b32 %out, %r3;",
        expected: |_| 6,
    },
    Directed {
        name: "stack space is given back",
        body: "mov.b32 %r0, 0;
            again: stacksave.u64 %d0; alloca.u64 %d1, 256;
            and.b32 %r1, %t, 63; mad.wide.u32 %d1, %r1, 4, %d1;
            st.local.b32 [%d1], %r0; ld.local.b32 %r1, [%d1]; add.u32 %out, %out, %r1;
            stackrestore.u64 %d0;
            add.u32 %r0, %r0, 1; setp.lt.u32 %p, %r0, 100; @%p bra again;",
        expected: |_| 4950,
    },
    Directed {
        name: "a product flushes a subnormal, though its other factor is a 1 that was just stored",
        body: "st.global.b32 [%own], 0x3f800000; ld.global.b32 %r0, [%own];
            shl.b32 %r1, %t, 18; mul.ftz.f32 %out, %r1, %r0;",
        expected: |thread| if thread < 32 { 0 } else { thread << 18 },
    },
];
