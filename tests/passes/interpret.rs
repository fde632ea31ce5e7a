//! What a program computes, worked out with no help from the translator.

use std::collections::HashMap;

use crate::program::*;

/// Each thread's registers and its row of global memory, after the launch.
pub fn results(program: &Program) -> Vec<[Row; 2]> {
    let blocks = program.input.chunks(program.threads()).zip(0..).map(|(input, block)| {
        let thread = |(&[registers, global], index): (&[Row; 2], u32)| {
            let rows = [
                (Memory::Global, global),
                (Memory::Shared, registers),
                (Memory::Local(0), registers),
                (Memory::Local(1), global),
                (Memory::Parameter, program.parameter),
                (Memory::Copy, program.parameter),
            ];
            let (rows, passed) = (rows.into(), Memory::Passed);
            Thread { program, block, index, registers, rows, passed, returned: false }
        };
        let mut threads: Vec<_> = input.iter().zip(0..).map(thread).collect();
        run(&program.kernel, threads.iter_mut().collect());
        threads.into_iter().map(|thread| [thread.registers, thread.rows[&Memory::Global]])
    });
    blocks.flatten().collect()
}

struct Thread<'a> {
    program: &'a Program,
    block: u32,
    index: u32,
    registers: Row,
    rows: HashMap<Memory, Row>,
    passed: Memory,
    returned: bool,
}

impl Thread<'_> {
    fn lane(&self) -> u32 {
        self.index % WARP as u32
    }

    fn read(&self, source: Source) -> u32 {
        let [width, height, _] = self.program.block;
        match source {
            Source::Register(register) => self.registers[register],
            Source::Number(number) => number,
            Source::Lane => self.lane(),
            Source::ThreadX => self.index % width,
            Source::ThreadY => self.index / width % height,
            Source::BlockWidth => width,
            Source::Block => self.block,
        }
    }

    fn holds(&self, condition: &Condition) -> bool {
        condition.compare.1(self.read(condition.source) & condition.mask, condition.number)
    }

    fn mix(&mut self, register: Register, value: u32) {
        self.registers[register] = self.registers[register].wrapping_mul(33).wrapping_add(value);
    }

    fn resolve(&self, memory: Memory) -> Memory {
        if memory == Memory::Passed { self.passed } else { memory }
    }

    /// The memory and the byte offset of a place.
    fn locate(&self, place: &Place) -> (Memory, usize) {
        let memory = match &place.route {
            Route::Or(other, condition) if self.holds(condition) => *other,
            _ => self.resolve(place.memory),
        };
        (memory, self.read(place.index).wrapping_mul(place.bytes) as usize % size_of::<Row>())
    }

    fn load(&self, place: &Place) -> u32 {
        let (memory, offset) = self.locate(place);
        let words = &self.rows[&memory][offset / 4..];
        match place.bytes {
            8 => words[0].wrapping_sub(words[1]),
            bytes => (words[0] >> (offset % 4 * 8)) & (u32::MAX >> (32 - 8 * bytes)),
        }
    }

    fn store(&mut self, place: &Place, value: u32) {
        let (memory, offset) = self.locate(place);
        let words = &mut self.rows.get_mut(&memory).unwrap()[offset / 4..];
        let shift = offset % 4 * 8;
        let mask = (u32::MAX >> (32 - 8 * place.bytes.min(4))) << shift;
        words[0] = (words[0] & !mask) | ((value << shift) & mask);
        if place.bytes == 8 {
            words[1] = !value;
        }
    }

    fn call(&mut self, function: usize, argument: u32, memory: Memory) -> u32 {
        let caller = (self.registers, self.passed, false);
        self.registers = std::array::from_fn(|at| argument.wrapping_add(at as u32));
        self.passed = self.resolve(memory);
        let program = self.program;
        run(&program.functions[function], vec![&mut *self]);
        let result = self.registers.into_iter().fold(0, |result, word| result ^ word);
        (self.registers, self.passed, self.returned) = caller;
        result
    }

    fn sum_of(&self, crowd: Crowd) -> u32 {
        let sources = |index| Crowd::sources(index).map(|register| self.registers[register]);
        let word = |index| {
            let [a, b] = sources(index);
            (a ^ index as u32).wrapping_mul(b | 1)
        };
        let predicate = |index| {
            let [a, b] = sources(index);
            if a.wrapping_mul(2 * index as u32 + 3) < b { index as u32 } else { 1000 }
        };
        let terms = (0..crowd.words).map(word).chain((0..crowd.predicates).map(predicate));
        terms.fold(0, |sum: u32, term| sum.rotate_left(5) ^ term)
    }

    /// The lane that a shuffle reads.
    fn partner(&self, mode: Shuffle, by: Source, width: u32) -> u32 {
        let (lane, by) = (self.lane(), self.read(by) % WARP as u32);
        let first = lane / width * width;
        let wanted = match mode {
            Shuffle::Up => lane.checked_sub(by).filter(|&wanted| wanted >= first),
            Shuffle::Down => Some(lane + by),
            Shuffle::Butterfly => Some(lane ^ by),
            Shuffle::Index => Some(first + by % width),
        };
        wanted.filter(|&wanted| wanted < first + width).unwrap_or(lane)
    }
}

/// Runs statements in step, in the threads of one block that have come this way.
fn run(statements: &[Statement], mut threads: Vec<&mut Thread>) {
    for statement in statements {
        threads.retain(|thread| !thread.returned);
        step(statement, threads.iter_mut().map(|thread| &mut **thread).collect());
    }
}

fn step(statement: &Statement, mut threads: Vec<&mut Thread>) {
    let mut mix = |register, value: &dyn Fn(&Thread, &[&mut Thread]) -> u32| {
        let values: Vec<_> = threads.iter().map(|thread| value(thread, &threads)).collect();
        threads.iter_mut().zip(values).for_each(|(thread, value)| thread.mix(register, value));
    };
    let over_warp = |thread: &Thread, all: &[&mut Thread], term: &dyn Fn(&Thread) -> u32| {
        let warp = all.iter().filter(|it| it.index - it.lane() == thread.index - thread.lane());
        warp.map(|it| term(it)).fold(0, u32::wrapping_add)
    };
    match *statement {
        Statement::Compute(register, (_, apply), [a, b]) => {
            mix(register, &|thread, _| apply(thread.read(a), thread.read(b)))
        }
        Statement::Load(register, ref place) => mix(register, &|thread, _| thread.load(place)),
        Statement::Store(ref place, source) => {
            threads.into_iter().for_each(|thread| thread.store(place, thread.read(source)))
        }
        Statement::Walk(register, memory, last) => mix(register, &|thread, _| {
            let words =
                &thread.rows[&thread.resolve(memory)][..=thread.read(last) as usize % WORDS];
            words.iter().copied().fold(0, u32::wrapping_add)
        }),
        Statement::If(ref condition, [ref then, ref otherwise]) => {
            let (yes, no) = threads.into_iter().partition(|thread| thread.holds(condition));
            run(then, yes);
            run(otherwise, no);
        }
        Statement::Loop(repeats, ref body, ref leaves) => {
            let mut looping: Vec<_> =
                threads.into_iter().map(|thread| (thread.read(repeats) % 4, thread)).collect();
            for trip in 0..4 {
                run(body, looping.iter_mut().map(|(_, thread)| &mut **thread).collect());
                looping.retain(|(repeats, thread)| trip < *repeats && !thread.holds(leaves));
            }
        }
        Statement::Call(register, function, argument, memory) => {
            for thread in threads {
                let result = thread.call(function, thread.read(argument), memory);
                thread.mix(register, result);
            }
        }
        Statement::Return(ref condition) => {
            threads.into_iter().for_each(|thread| thread.returned = thread.holds(condition))
        }
        Statement::Ballot(register, ref vote) => mix(register, &|thread, all| {
            over_warp(thread, all, &|it| u32::from(it.holds(vote)) << it.lane())
        }),
        Statement::Sum(register, term) => {
            mix(register, &|thread, all| over_warp(thread, all, &|it| it.read(term)))
        }
        Statement::Broadcast(register, source) => mix(register, &|thread, all| {
            let in_warp = |it: &&&mut Thread| it.index - it.lane() == thread.index - thread.lane();
            all.iter().find(in_warp).unwrap().registers[source]
        }),
        Statement::Stagger(register, early) => mix(register, &|thread, all| {
            over_warp(thread, all, &|it| (it.read(early) % 4) << it.lane())
        }),
        Statement::Crowded(register, crowd, ref body) => {
            let mut sums = vec![None; threads.len()];
            for _ in 0..Crowd::TRIPS {
                for (thread, sum) in threads.iter_mut().zip(&mut sums) {
                    sum.inspect(|&sum| thread.mix(register, sum));
                    *sum = Some(thread.sum_of(crowd));
                }
                run(body, threads.iter_mut().map(|thread| &mut **thread).collect());
            }
        }
        Statement::Shuffle { register, mode, by, width, .. } => mix(register, &|thread, all| {
            let partner = thread.index - thread.lane() + thread.partner(mode, by, width);
            all[partner as usize].registers[register]
        }),
        Statement::Exchange(register, distance) => mix(register, &|thread, all| {
            all[(thread.index + distance) as usize % all.len()].registers[register]
        }),
    }
}
