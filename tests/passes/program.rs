//! Random programs, shaped to meet what the passes look for: stack arrays, pointers that are chosen,
//! advanced or spilled, copies of arguments, constant shuffles, calls and divergence.

use fastrand::Rng;

/// A thread's registers, and the words that it has in each memory.
pub const WORDS: usize = 8;
pub const BLOCKS: u32 = 2;
pub const WARP: usize = 32;

pub type Register = usize;
pub type Row = [u32; WORDS];

/// A PTX mnemonic and its meaning.
pub type Operation<T> = (&'static str, fn(u32, u32) -> T);

const ARITHMETIC: &[Operation<u32>] = &[
    ("add.u32", u32::wrapping_add),
    ("sub.u32", u32::wrapping_sub),
    ("mul.lo.u32", u32::wrapping_mul),
    ("mul.hi.s32", |a, b| ((i64::from(a as i32) * i64::from(b as i32)) >> 32) as u32),
    ("and.b32", |a, b| a & b),
    ("or.b32", |a, b| a | b),
    ("xor.b32", |a, b| a ^ b),
    ("shl.b32", u32::unbounded_shl),
    ("shr.u32", u32::unbounded_shr),
    ("shr.s32", |a, b| (a as i32).unbounded_shr(b) as u32),
    ("min.u32", u32::min),
    ("max.s32", |a, b| (a as i32).max(b as i32) as u32),
];

const COMPARISONS: &[Operation<bool>] = &[
    ("eq.u32", |a, b| a == b),
    ("ne.u32", |a, b| a != b),
    ("lt.u32", |a, b| a < b),
    ("ge.u32", |a, b| a >= b),
    ("gt.s32", |a, b| a as i32 > b as i32),
    ("le.s32", |a, b| a as i32 <= b as i32),
];

#[derive(Clone, Copy)]
pub enum Source {
    Register(Register),
    Number(u32),
    Lane,
    ThreadX,
    ThreadY,
    BlockWidth,
    Block,
}

/// Compares the low bits of a source with a number.
pub struct Condition {
    pub source: Source,
    pub mask: u32,
    pub compare: Operation<bool>,
    pub number: u32,
}

/// Where a row of words lives. No two threads share one that can be written.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Memory {
    Global,
    Shared,
    /// One of two arrays in the same depot.
    Local(usize),
    /// The kernel's struct parameter.
    Parameter,
    /// A copy of that in the depot.
    Copy,
    /// In a function, the row that the caller passed.
    Passed,
}

pub const WRITABLE: [Memory; 4] =
    [Memory::Global, Memory::Shared, Memory::Local(0), Memory::Local(1)];

/// How an access comes by its address.
pub enum Route {
    Direct,
    Generic,
    /// A generic pointer that has been to the stack and back.
    Spilled,
    /// A generic pointer to this other memory, if the condition holds.
    Or(Memory, Condition),
}

/// An element of a row, whose index wraps round.
pub struct Place {
    pub memory: Memory,
    pub route: Route,
    pub index: Source,
    /// 1, 2, 4, or 8 for a vector of two words.
    pub bytes: u32,
}

#[derive(Clone, Copy)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

/// A statement with a result mixes it into its register, so that little is ever lost.
pub enum Statement {
    Compute(Register, Operation<u32>, [Source; 2]),
    Load(Register, Place),
    Store(Place, Source),
    /// Sums the first few words of a row through an advancing pointer.
    Walk(Register, Memory, Source),
    If(Condition, [Vec<Statement>; 2]),
    /// Runs one to four times, or until the condition holds after a trip.
    Loop(Source, Vec<Statement>, Condition),
    Call(Register, usize, Source, Memory),
    /// Skips the rest of the function.
    Return(Condition),
    /// Among the lanes that have come this way.
    Ballot(Register, Condition),
    Sum(Register, Source),
    /// Reads a register of the lowest of those lanes.
    Broadcast(Register, Register),
    /// Sums four ballots. Each lane casts up to three of its votes in one loop, and the rest in another.
    Stagger(Register, Source),
    /// Runs the statements [`Crowd::TRIPS`] times.
    Crowded(Register, Crowd, Vec<Statement>),
    /// The whole warp takes part; with a condition, from both sides of a branch.
    Shuffle {
        register: Register,
        mode: Shuffle,
        by: Source,
        width: u32,
        split: Option<Condition>,
    },
    /// Reads the register of the thread this much further on in the block.
    Exchange(Register, u32),
}

/// More words and predicates than there are registers. They are made at the start of each trip of a
/// loop and read at the start of the next, so they have no value before the loop and no use after it.
#[derive(Clone, Copy)]
pub struct Crowd {
    pub words: usize,
    pub predicates: usize,
}

impl Crowd {
    pub const TRIPS: u32 = 3;

    /// The two registers from which a word or a predicate is made.
    pub fn sources(index: usize) -> [Register; 2] {
        [index % WORDS, index / WORDS % WORDS]
    }
}

pub struct Program {
    pub block: [u32; 3],
    pub parameter: Row,
    /// Each thread's registers, and its row of global memory.
    pub input: Vec<[Row; 2]>,
    /// Whether threads work together. Only if not do they return early.
    pub cooperates: bool,
    /// Each may call those before it.
    pub functions: Vec<Vec<Statement>>,
    pub kernel: Vec<Statement>,
}

impl Program {
    pub fn random(seed: u64) -> Self {
        Self::generate(seed, false)
    }

    /// One whose threads work together in two nested loops, each of which has to spill.
    pub fn large(seed: u64) -> Self {
        let (mut program, mut rng) = (Self::generate(seed, true), Rng::with_seed(seed));
        for words in [rng.usize(260..300), 0] {
            let crowd = Crowd { words, predicates: rng.usize(110..160) };
            program.kernel = vec![Statement::Crowded(rng.usize(..WORDS), crowd, program.kernel)];
        }
        program
    }

    fn generate(seed: u64, must_cooperate: bool) -> Self {
        const SHAPES: [[u32; 3]; 5] = [[32, 1, 1], [96, 1, 1], [32, 2, 1], [8, 4, 2], [16, 6, 1]];
        let mut rng = Rng::with_seed(seed);
        let (block, cooperates) = (SHAPES[rng.usize(..SHAPES.len())], rng.bool() || must_cooperate);
        let mut row = || std::array::from_fn(|_| rng.u32(..));
        let input = (0..BLOCKS * block.iter().product::<u32>()).map(|_| [row(), row()]).collect();
        let parameter = row();
        // A generic pointer to a row keeps the passes from most of what they do to its memory.
        let indirection = [0, 5, 30][rng.usize(..3)];
        let mut generator =
            Generator { rng, cooperates: false, indirection, callable: 0, in_kernel: false };
        let mut functions = Vec::new();
        for _ in 0..generator.rng.usize(..3) {
            functions.push(generator.body(4, 1));
            generator.callable += 1;
        }
        let kernel = Generator { cooperates, in_kernel: true, ..generator }.body(16, 0);
        Program { block, parameter, input, cooperates, functions, kernel }
    }

    pub fn threads(&self) -> usize {
        self.block.iter().product::<u32>() as usize
    }
}

struct Generator {
    rng: Rng,
    cooperates: bool,
    /// The percentage of accesses that are not direct.
    indirection: u32,
    callable: usize,
    in_kernel: bool,
}

impl Generator {
    const DEEPEST: usize = 3;

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    fn source(&mut self) -> Source {
        use Source::*;
        match self.rng.u32(..10) {
            0..5 => Register(self.rng.usize(..WORDS)),
            5..7 => Number(self.rng.u32(..34)),
            7 => Number(self.rng.u32(..)),
            _ => self.pick(&[Lane, ThreadX, ThreadY, BlockWidth, Block]),
        }
    }

    fn condition(&mut self) -> Condition {
        let (source, mask) = (self.source(), self.pick(&[1, 3, 31, 127]));
        Condition { source, mask, compare: self.pick(COMPARISONS), number: self.rng.u32(..=mask) }
    }

    fn memory(&mut self, is_written: bool) -> Memory {
        match self.in_kernel {
            false => Memory::Passed,
            true if is_written || self.rng.u32(..4) > 0 => self.pick(&WRITABLE),
            true => self.pick(&[Memory::Parameter, Memory::Copy]),
        }
    }

    fn place(&mut self, is_written: bool) -> Place {
        let memory = self.memory(is_written);
        let route = match self.rng.u32(..3) {
            _ if !WRITABLE.contains(&memory) || self.rng.u32(..100) >= self.indirection => {
                Route::Direct
            }
            0 => Route::Generic,
            1 => Route::Spilled,
            _ => Route::Or(self.pick(&WRITABLE), self.condition()),
        };
        Place { memory, route, index: self.source(), bytes: self.pick(&[1, 2, 4, 4, 4, 8]) }
    }

    fn body(&mut self, length: usize, depth: usize) -> Vec<Statement> {
        (0..self.rng.usize(length / 2..=length)).map(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: usize) -> Statement {
        let register = self.rng.usize(..WORDS);
        let (nests, converged) = (depth < Self::DEEPEST, self.cooperates && depth == 0);
        match self.rng.u32(..22) {
            0..4 => Statement::Load(register, self.place(false)),
            4..7 => Statement::Store(self.place(true), self.source()),
            7 => Statement::Walk(register, self.memory(false), self.source()),
            8..10 if nests => {
                Statement::If(self.condition(), [3, 2].map(|length| self.body(length, depth + 1)))
            }
            10 if nests => {
                Statement::Loop(self.source(), self.body(4, depth + 1), self.condition())
            }
            11 if self.callable > 0 => {
                let function = self.rng.usize(..self.callable);
                Statement::Call(register, function, self.source(), self.memory(true))
            }
            12 if self.cooperates => Statement::Ballot(register, self.condition()),
            12 if depth > 0 => Statement::Return(self.condition()),
            13 if self.cooperates => Statement::Sum(register, self.source()),
            14 if converged => Statement::Exchange(register, self.rng.u32(1..64)),
            20 if self.cooperates => Statement::Broadcast(register, self.rng.usize(..WORDS)),
            21 if self.cooperates && self.rng.bool() => Statement::Stagger(register, self.source()),
            15..18 if converged => {
                use Shuffle::*;
                let constant = Source::Number(self.rng.u32(..32));
                Statement::Shuffle {
                    register,
                    mode: self.pick(&[Up, Down, Butterfly, Index]),
                    by: if self.rng.bool() { constant } else { self.source() },
                    width: self.pick(&[2, 4, 8, 16, 32, 32]),
                    split: (self.rng.u32(..6) == 0).then(|| self.condition()),
                }
            }
            _ => {
                Statement::Compute(register, self.pick(ARITHMETIC), [(); 2].map(|_| self.source()))
            }
        }
    }
}
