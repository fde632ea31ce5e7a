//! Directed programs in which matrix products and `ldmatrix` meet loops, branches and stores. They
//! multiply bytes or small powers of two, so every sum is exact.

use std::array::from_fn;

use crate::directed::Directed;

/// Fills eight matrices, loads the first four as `%a` and the others as `%b`, and starts two tiles
/// of sums. Afterwards it folds the sums into `%out`.
macro_rules! program {
    ($($body:expr),*) => {
        concat!(
            ".shared .align 16 .b32 tile[256]; .reg .b32 %a<4>, %b<4>, %c<8>, %row, %mine;
            mov.u32 %r0, tile; mad.lo.u32 %mine, %t, 16, %r0;
            and.b32 %row, %t, 31; mad.lo.u32 %row, %row, 16, %r0;
            mad.lo.u32 %r0, %t, 4, 1; mul.lo.u32 %r0, %r0, 0x9e3779b1; add.u32 %r1, %r0, 0x9e3779b1;
            add.u32 %r2, %r1, 0x9e3779b1; add.u32 %r3, %r2, 0x9e3779b1;
            st.shared.v4.b32 [%mine], {%r0, %r1, %r2, %r3}; bar.sync 0;
            ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%a0, %a1, %a2, %a3}, [%row];
            ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%b0, %b1, %b2, %b3}, [%row + 512];
            mul.lo.u32 %c0, %t, 0; mul.lo.u32 %c1, %t, 1; mul.lo.u32 %c2, %t, 2; mul.lo.u32 %c3, %t, 3;
            mul.lo.u32 %c4, %t, 4; mul.lo.u32 %c5, %t, 5; mul.lo.u32 %c6, %t, 6; mul.lo.u32 %c7, %t, 7;",
            $($body,)*
            "mad.lo.u32 %out, %c0, 7, %c1; mad.lo.u32 %out, %out, 7, %c2; mad.lo.u32 %out, %out, 7, %c3;
            mad.lo.u32 %out, %out, 7, %c4; mad.lo.u32 %out, %out, 7, %c5; mad.lo.u32 %out, %out, 7, %c6;
            mad.lo.u32 %out, %out, 7, %c7;"
        )
    };
}

/// Adds the product with tile 0 or 1 of B to its sums.
macro_rules! mma {
    (0) => {
        mma!("{%b0, %b1}", "{%c0, %c1, %c2, %c3}")
    };
    (1) => {
        mma!("{%b2, %b3}", "{%c4, %c5, %c6, %c7}")
    };
    ($b:literal, $c:literal) => {
        concat!(
            "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 ",
            $c,
            ", {%a0, %a1, %a2, %a3}, ",
            $b,
            ", ",
            $c,
            ";"
        )
    };
}

/// Adds a product of halves, of depth 8, to the first tile of sums.
macro_rules! shallow {
    ($operands:literal) => {
        concat!(
            "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%c0, %c1, %c2, %c3}, ",
            $operands,
            ", {%c0, %c1, %c2, %c3};"
        )
    };
}

/// A register in each lane.
type Register = [u32; 32];

/// The registers of a warp, as the PTX ISA defines them.
struct Warp {
    a: [Register; 4],
    b: [Register; 4],
    c: [Register; 8],
}

/// A word of the eight matrices.
fn word(index: usize) -> u32 {
    (index as u32 + 1).wrapping_mul(0x9e37_79b1)
}

fn loaded(matrix: usize) -> Register {
    from_fn(|lane| word(32 * matrix + lane))
}

fn transposed(words: Register) -> Register {
    let element = |row: usize, column: usize| words[4 * row + column / 2] >> (column % 2 * 16);
    from_fn(|lane| {
        element(lane % 4 * 2, lane / 4) & 0xffff | element(lane % 4 * 2 + 1, lane / 4) << 16
    })
}

impl Warp {
    fn run(thread: u32, body: impl FnOnce(&mut Warp)) -> u32 {
        let c = from_fn(|at| from_fn(|lane| (thread / 32 * 32 + lane as u32) * at as u32));
        let mut warp = Warp { a: from_fn(loaded), b: from_fn(|at| loaded(4 + at)), c };
        body(&mut warp);
        let fold =
            |out: u32, c: &Register| out.wrapping_mul(7).wrapping_add(c[thread as usize % 32]);
        warp.c.iter().fold(0, fold)
    }

    /// Adds the product with one tile of B to one tile of sums.
    fn multiply(&mut self, tile: usize, sums: usize) {
        for (element, lane) in (0..4).flat_map(|element| (0..32).map(move |lane| (element, lane))) {
            let (row, column) = (lane / 4, lane % 4 * 2 + element % 2);
            for k in 0..32 {
                let byte = |words: Register, line: usize| {
                    i32::from((words[4 * line + k % 16 / 4] >> (k % 4 * 8)) as i8)
                };
                let (a, b) = (self.a[element / 2 + k / 16 * 2], self.b[2 * tile + k / 16]);
                let sum = &mut self.c[4 * sums + element][lane];
                *sum = sum.wrapping_add_signed(byte(a, row) * byte(b, column));
            }
        }
    }

    fn multiply_both(&mut self) {
        (0..2).for_each(|tile| self.multiply(tile, tile));
    }
}

pub const MATRIX: &[Directed] = &[
    Directed {
        name: "sums and a transposed operand go round a loop that one warp leaves first",
        body: program!(
            "shr.u32 %r4, %t, 5; add.u32 %r4, %r4, 2; again:", mma!(1), mma!(0),
            "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%b0, %b1, %b2, %b3}, [%row];
            sub.u32 %r4, %r4, 1; setp.ne.u32 %p, %r4, 0; @%p bra again;"
        ),
        expected: |thread| {
            Warp::run(thread, |warp| {
                for _ in 0..2 + thread / 32 {
                    warp.multiply_both();
                    warp.b = from_fn(|at| transposed(loaded(at)));
                }
            })
        },
    },
    Directed {
        name: "one warp skips a product",
        body: program!(mma!(0), "setp.lt.u32 %p, %t, 32; @%p bra past;", mma!(0), "past:", mma!(0)),
        expected: |thread| {
            Warp::run(thread, |warp| (0..2 + thread / 32).for_each(|_| warp.multiply(0, 0)))
        },
    },
    Directed {
        name: "some lanes exchange their sums and operands between products",
        body: program!(
            mma!(0), mma!(1),
            "and.b32 %r4, %t, 4; setp.eq.u32 %p, %r4, 0; @%p bra past; st.global.b32 [%own], %c2;
            mov.b32 %r0, %c0; mov.b32 %r1, %c1; mov.b32 %r2, %c2; mov.b32 %r3, %c3;
            mov.b32 %c0, %c4; mov.b32 %c1, %c5; mov.b32 %c2, %c6; mov.b32 %c3, %c7;
            mov.b32 %c4, %r0; mov.b32 %c5, %r1; mov.b32 %c6, %r2; mov.b32 %c7, %r3;
            mov.b32 %a0, %b0; mov.b32 %a1, %b1; past:",
            mma!(0), mma!(1)
        ),
        expected: |thread| {
            Warp::run(thread, |warp| {
                warp.multiply_both();
                for lane in (0..32).filter(|lane| lane & 4 != 0) {
                    let old = warp.c;
                    (0..8).for_each(|at| warp.c[at][lane] = old[at ^ 4][lane]);
                    (0..2).for_each(|at| warp.a[at][lane] = warp.b[at][lane]);
                }
                warp.multiply_both();
            })
        },
    },
    Directed {
        name: "a store comes between the loads of two tiles",
        body: program!(
            "bar.sync 0; st.shared.v4.b32 [%mine], {0x01020304, 0x01020304, 0x01020304, 0x01020304};
            bar.sync 0; ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%b2, %b3}, [%row];",
            mma!(0), mma!(1)
        ),
        expected: |thread| {
            Warp::run(thread, |warp| {
                warp.b[2..].fill([0x0102_0304; 32]);
                warp.multiply_both();
            })
        },
    },
    Directed {
        name: "two tiles come from addresses that differ by more than a constant",
        body: program!(
            "xor.b32 %r4, %t, 16; and.b32 %r4, %r4, 31; mov.u32 %r5, tile; mad.lo.u32 %r4, %r4, 16, %r5;
            ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%b2, %b3}, [%r4];",
            mma!(0), mma!(1)
        ),
        expected: |thread| {
            Warp::run(thread, |warp| {
                warp.b[2..].copy_from_slice(&[2, 3].map(loaded));
                warp.multiply_both();
            })
        },
    },
    Directed {
        name: "products that share A depend on each other, and on arithmetic",
        body: program!(
            mma!(0), mma!("{%b2, %b3}", "{%c0, %c1, %c2, %c3}"), "mul.lo.u32 %c1, %c1, 3;", mma!(1),
            "add.u32 %c5, %c5, %c1;", mma!(1)
        ),
        expected: |thread| {
            Warp::run(thread, |warp| {
                (0..2).for_each(|tile| warp.multiply(tile, 0));
                warp.c[1] = warp.c[1].map(|sum| sum.wrapping_mul(3));
                warp.c[5] = from_fn(|lane| warp.c[5][lane].wrapping_add(warp.c[1][lane]));
                (0..2).for_each(|_| warp.multiply(1, 1));
            })
        },
    },
    Directed {
        name: "ordinary loads give B, from rows that are aligned and from rows that are not",
        body: program!(
            "and.b32 %r4, %t, 31; mov.u32 %r5, tile; mad.lo.u32 %r4, %r4, 4, %r5;
            ld.shared.b32 %b0, [%r4 + 128]; ld.shared.b32 %b1, [%r4 + 260];
            ld.shared.b32 %b2, [%r4 + 640]; ld.shared.b32 %b3, [%r4 + 776];",
            mma!(0), mma!(1)
        ),
        expected: |thread| {
            Warp::run(thread, |warp| {
                warp.b = [32, 65, 160, 194].map(|first| from_fn(|lane| word(first + lane)));
                warp.multiply_both();
            })
        },
    },
    Directed {
        name: "ordinary loads give B, from words that do not follow each other",
        body: program!(
            "and.b32 %r4, %t, 31; mov.u32 %r5, tile; mad.lo.u32 %r0, %r4, 8, %r5;
            xor.b32 %r4, %r4, 1; mad.lo.u32 %r1, %r4, 4, %r5;
            ld.shared.b32 %b0, [%r0]; ld.shared.b32 %b1, [%r1];
            ld.shared.b32 %b2, [%r0 + 4]; ld.shared.b32 %b3, [%r1 + 128];",
            mma!(0), mma!(1)
        ),
        expected: |thread| {
            Warp::run(thread, |warp| {
                let places: [fn(usize) -> usize; 4] =
                    [|it| 2 * it, |it| it ^ 1, |it| 2 * it + 1, |it| 32 + (it ^ 1)];
                warp.b = places.map(|place| from_fn(|lane| word(place(lane))));
                warp.multiply_both();
            })
        },
    },
    Directed {
        name: "each lane loads for B what it has just stored, and then overwrites it",
        body: program!(
            "bar.sync 0; mov.u32 %r5, tile; mad.lo.u32 %r4, %t, 4, %r5;
            st.shared.b32 [%r4], %a1; st.shared.b32 [%r4 + 256], %a2;
            ld.shared.b32 %b0, [%r4]; ld.shared.b32 %b2, [%r4 + 256]; st.shared.b32 [%r4], %t;",
            mma!(0), mma!(1)
        ),
        expected: |thread| {
            Warp::run(thread, |warp| {
                (warp.b[0], warp.b[2]) = (warp.a[1], warp.a[2]);
                warp.multiply_both();
            })
        },
    },
    Directed {
        name: "a row's address comes from a loop that lanes leave at different times",
        body: program!(
            "and.b32 %r4, %t, 31; mov.u32 %r5, 0;
            again: add.u32 %r5, %r5, 1; setp.le.u32 %p, %r5, %r4; @%p bra again;
            mov.u32 %r4, tile; mad.lo.u32 %r4, %r5, 16, %r4;
            ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%b0, %b1, %b2, %b3}, [%r4];",
            mma!(0), mma!(1)
        ),
        expected: |thread| {
            Warp::run(thread, |warp| {
                warp.b = from_fn(|at| from_fn(|lane| word(4 + 32 * at + lane)));
                warp.multiply_both();
            })
        },
    },
    Directed {
        name: "both operands are transposed, from rows that are swizzled",
        body: program!(
            "and.b32 %r4, %t, 31; shr.u32 %r5, %r4, 4; xor.b32 %r4, %r4, %r5;
            mov.u32 %r5, tile; mad.lo.u32 %r4, %r4, 16, %r5;
            ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%a0, %a1, %a2, %a3}, [%r4];
            ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%b0, %b1, %b2, %b3}, [%r4 + 512];",
            mma!(0), mma!(1)
        ),
        expected: |thread| {
            Warp::run(thread, |warp| {
                let swizzled =
                    |at: usize| transposed(from_fn(|lane| loaded(at)[lane ^ (at & 2) << 1]));
                (warp.a, warp.b) = (from_fn(swizzled), from_fn(|at| swizzled(4 + at)));
                warp.multiply_both();
            })
        },
    },
    Directed {
        name: "the rows of sums are scaled in a loop, each lane's by factors of its own",
        body: program!(
            "mov.u32 %r4, 3; again: mad.lo.u32 %r0, %t, %r4, 1; add.u32 %r1, %t, %r4;
            mul.lo.u32 %c0, %c0, %r0; mul.lo.u32 %c1, %c1, %r0; mul.lo.u32 %c2, %c2, %r1;
            mul.lo.u32 %c3, %c3, %r1; mul.lo.u32 %c4, %c4, %r0; mul.lo.u32 %c5, %c5, %r0;
            mul.lo.u32 %c6, %c6, %r1; mul.lo.u32 %c7, %c7, %r1;",
            mma!(0), mma!(1),
            "sub.u32 %r4, %r4, 1; setp.ne.u32 %p, %r4, 0; @%p bra again;"
        ),
        expected: |thread| {
            Warp::run(thread, |warp| {
                for trip in [3, 2, 1] {
                    for (at, sums) in warp.c.iter_mut().enumerate() {
                        for (sum, t) in sums.iter_mut().zip(thread / 32 * 32..) {
                            *sum = sum.wrapping_mul([t * trip + 1, t + trip][at / 2 % 2]);
                        }
                    }
                    warp.multiply_both();
                }
            })
        },
    },
    Directed {
        name: "small and large sums are multiplied by small and large scales",
        body: program!(
            "mov.b32 %c0, 0; mov.b32 %c1, 0; mov.b32 %c2, 0; mov.b32 %c3, 0; shl.b32 %c4, %c4, 22;",
            mma!(0), mma!(1),
            "shr.s32 %r0, %a0, 8; shr.s32 %r1, %a0, 7;
            mul.lo.s32 %c0, %c0, %r0; mul.lo.s32 %c1, %r1, %c1; mul.lo.s32 %c4, %c4, %r0;"
        ),
        expected: |thread| {
            Warp::run(thread, |warp| {
                warp.c[..4].fill([0; 32]);
                warp.c[4] = warp.c[4].map(|sum| sum << 22);
                warp.multiply_both();
                for (at, shift) in [(0, 8), (1, 7), (4, 8)] {
                    let scale = |lane: usize| (warp.a[0][lane] as i32 >> shift) as u32;
                    warp.c[at] = from_fn(|lane| warp.c[at][lane].wrapping_mul(scale(lane)));
                }
            })
        },
    },
    Directed {
        name: "three products of depth 8 add to each other, across a branch",
        body: program!(
            // Each half becomes 0 or 2.
            "and.b32 %a0, %a0, 0x40004000; and.b32 %a1, %a1, 0x40004000; and.b32 %a2, %a2, 0x40004000;
            and.b32 %a3, %a3, 0x40004000; and.b32 %b0, %b0, 0x40004000; and.b32 %b1, %b1, 0x40004000;
            mov.b32 %c0, 0; mov.b32 %c1, 0; mov.b32 %c2, 0; mov.b32 %c3, 0;",
            shallow!("{%a0, %a1}, {%b0}"),
            "and.b32 %r4, %t, 4; setp.eq.u32 %p, %r4, 0; @%p st.global.b32 [%own], %t;",
            shallow!("{%a2, %a3}, {%b1}"), shallow!("{%a0, %a3}, {%b1}")
        ),
        expected: |thread| {
            Warp::run(thread, |warp| {
                let (a, b) = (warp.a, warp.b);
                let half = |words: Register, line: usize, k: usize| {
                    (words[4 * line + k / 2] >> (k % 2 * 16 + 13) & 2) as f32
                };
                let sum = |element: usize, lane: usize| {
                    let (row, column) = (lane / 4, lane % 4 * 2 + element % 2);
                    let product = |(rows, columns): ([usize; 2], usize)| {
                        let rows = a[rows[element / 2]];
                        (0..8).map(move |k| half(rows, row, k) * half(b[columns], column, k))
                    };
                    [([0, 1], 0), ([2, 3], 1), ([0, 3], 1)].into_iter().flat_map(product).sum::<f32>()
                };
                (0..4).for_each(|at| warp.c[at] = from_fn(|lane| sum(at, lane).to_bits()));
            })
        },
    },
];
