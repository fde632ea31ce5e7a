//! Random graphs of blocks, in some of which a thread meets the next warp. Each thread goes its own way,
//! its warp's or the block's, so that the warps of a wave meet in every kind of different places.

use std::fmt::Write;

use fastrand::Rng;
use serde_json::Value;

use super::{buffer, case};

const THREADS: u32 = 96;
const MOST_BLOCKS: usize = 6;
/// How often a thread may jump back.
const MOST_RETURNS: u32 = 3;
const MOST_MEETINGS: usize = MOST_BLOCKS * (MOST_RETURNS as usize + 1);
/// What a thread leaves for the meeting that it will not come to.
const FAREWELL: u32 = 77;

#[derive(Clone, Copy, PartialEq)]
enum Meeting {
    /// `barrier.sync` for the whole block.
    Barrier,
    /// The same for two warps only, which must therefore meet equally often.
    NamedBarrier,
    /// Each thread counts its meetings in memory, and polls the other's count.
    Flags,
}

struct Block {
    meets: bool,
    shuffles: bool,
    /// The branch is taken if a bit of this number is set. The thread's number chooses the bit, once
    /// it has been shifted right by `shift`, together with the jumps back so far.
    choices: u32,
    shift: u32,
    /// A block, or one of the two ends after them. Only the first end says farewell.
    target: usize,
}

struct Graph {
    meeting: Meeting,
    blocks: Vec<Block>,
}

impl Graph {
    fn random(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let meeting = [Meeting::Barrier, Meeting::Barrier, Meeting::NamedBarrier, Meeting::Flags];
        let (meeting, count) = (meeting[rng.usize(..4)], rng.usize(2..=MOST_BLOCKS));
        // By lanes, by warps, or all alike. A warp whose lanes part has no shuffles.
        let shifts = [[0, 5, 7], [5, 5, 7], [5, 7, 7]][rng.usize(..3)];
        let block = |_| Block {
            meets: rng.u32(..5) < 2,
            shuffles: shifts[0] > 0 && rng.bool(),
            choices: rng.u32(..),
            shift: shifts[rng.usize(..3)],
            target: rng.usize(..count + 2),
        };
        Graph { meeting, blocks: (0..count).map(block).collect() }
    }

    fn threads(&self) -> u32 {
        if self.meeting == Meeting::NamedBarrier { 64 } else { THREADS }
    }

    /// What a thread leaves for each of its meetings.
    fn messages(&self, thread: u32) -> (Vec<u32>, Option<u32>) {
        let (mut messages, mut at, mut returns) = (Vec::new(), 0, 0);
        while let Some(block) = self.blocks.get(at) {
            messages.extend(block.meets.then_some(at as u32 + 1));
            let is_back = block.target <= at;
            let bit = ((thread >> block.shift) + 5 * returns) % 32;
            let jumps = block.choices >> bit & 1 == 1 && (!is_back || returns < MOST_RETURNS);
            returns += u32::from(jumps && is_back);
            at = if jumps { block.target } else { at + 1 };
        }
        (messages, (at == self.blocks.len()).then_some(FAREWELL))
    }

    fn expected(&self, thread: u32) -> u32 {
        let meetings = if thread < self.threads() { self.messages(thread).0.len() } else { 0 };
        let (messages, farewell) = self.messages((thread + 32) % self.threads());
        let heard = messages.into_iter().chain(farewell).chain(std::iter::repeat(0));
        heard.take(meetings).fold(0, |sum, message| sum.wrapping_mul(31).wrapping_add(message))
    }

    fn ptx(&self) -> String {
        let (threads, row) = (self.threads(), 4 * THREADS);
        let say = |message| {
            format!("mad.wide.u32 %at, %n, {row}, %own; st.u32 [%at + {row}], {message};")
        };
        let wait = |label: usize| {
            match self.meeting {
            Meeting::Barrier => "barrier.sync 0;".into(),
            Meeting::NamedBarrier => "barrier.sync 1, 64;".into(),
            Meeting::Flags => format!(
                "st.release.cta.u32 [%own], %n;
                wait{label}: ld.acquire.cta.u32 %r, [%next]; setp.lt.u32 %p, %r, %n; @%p bra wait{label};"
            ),
        }
        };
        let mut body = String::new();
        for (at, Block { meets, shuffles, choices, shift, target }) in
            self.blocks.iter().enumerate()
        {
            writeln!(body, "block{at}:").unwrap();
            if *shuffles {
                body += "shfl.sync.bfly.b32 %n, %n, 4, 31, -1;\n";
            }
            if *meets {
                body += &format!(
                    "{} add.u32 %n, %n, 1; {}
                    mad.wide.u32 %at, %n, {row}, %next; ld.u32 %r, [%at];
                    mad.lo.u32 %sum, %sum, 31, %r; st.u32 [%data], %sum;\n",
                    say(at as u32 + 1),
                    wait(at)
                );
            }
            let whose = if *shift < 7 {
                format!("shr.u32 %r, %t, {shift}")
            } else {
                "mov.u32 %r, 0".into()
            };
            body += &format!(
                "{whose}; mad.lo.u32 %r, %returns, 5, %r; and.b32 %r, %r, 31;
                bfe.u32 %r, {choices}, %r, 1; setp.ne.u32 %p, %r, 0;\n"
            );
            if *target <= at {
                body += &format!(
                    "setp.lt.and.u32 %p, %returns, {MOST_RETURNS}, %p;
                    selp.u32 %r, 1, 0, %p; add.u32 %returns, %returns, %r;\n"
                );
            }
            writeln!(body, "@%p bra block{target};").unwrap();
        }
        let last_words = match self.meeting {
            Meeting::Barrier => String::new(),
            Meeting::NamedBarrier => format!(
                "more: barrier.sync 1, 64; add.u32 %n, %n, 1; setp.le.u32 %p, %n, {MOST_MEETINGS}; @%p bra more;"
            ),
            Meeting::Flags => "st.release.cta.u32 [%own], -1;".into(),
        };
        // The first row has the counts, and each other one the messages of a meeting.
        format!(
            ".version 8.0\n.target sm_80\n.address_size 64
            .global .align 4 .b8 rows[{row} * ({MOST_MEETINGS} + 2)];
            .entry k(.param .b64 data) {{
                .reg .b32 %t, %n, %returns, %sum, %r; .reg .b64 %data, %own, %next, %at; .reg .pred %p;
                mov.u32 %t, %tid.x; mov.u32 %n, 0; mov.u32 %returns, 0; mov.u32 %sum, 0;
                setp.ge.u32 %p, %t, {threads}; @%p ret;
                ld.param.b64 %data, [data]; mad.wide.u32 %data, %t, 4, %data;
                cvta.global.u64 %at, rows; mad.wide.u32 %own, %t, 4, %at;
                add.u32 %r, %t, 32; rem.u32 %r, %r, {threads}; mad.wide.u32 %next, %r, 4, %at;
                {body}
                block{}: {} membar.cta;
                block{}: {last_words}
                ret;
            }}",
            self.blocks.len(),
            say(FAREWELL),
            self.blocks.len() + 1,
        )
    }
}

pub fn random_case(seed: u64) -> Value {
    let graph = Graph::random(seed);
    let expected: Vec<_> = (0..THREADS).map(|thread| graph.expected(thread)).collect();
    let data = buffer(&[0; THREADS as usize], &expected);
    case(&format!("two warps, seed {seed}"), graph.ptx(), 1, [THREADS, 1, 1], &[data])
}
