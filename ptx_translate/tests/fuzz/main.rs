//! Seeded mutation of PTX and of fat binaries: every input gives a result or a located error, and
//! none panics. `CUPRITE_FUZZ_ROUNDS` makes a longer run.

mod programs;
mod readers;

use std::path::Path;
use std::{fs, panic};

use fastrand::Rng;
use ptx_translate::{ErrorKind, Result, fatbin};
use readers::{translate, unpack};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

const SEED: &str = include_str!("seed.ptx");
const HEADER: &str = ".version 8.0 .target sm_80 .address_size 64\n";
const EXTREMES: &str = "0 1 -1 3 65536 2147483648 4294967295 4294967296 0x7fffffffffffffff \
    0xffffffffffffffff 99999999999999999999 1e999 { } ( ) [ ] < > /* \" _ .v8 .b128 .pred .texref é";

fn pick<T: Copy>(random: &mut Rng, items: &[T]) -> T {
    items[random.usize(..items.len())]
}

/// Tries mutants, of which some must be accepted and some refused.
fn fuzz(mutant: impl Fn(&mut Rng) -> Vec<u8>, read: fn(&[u8]) -> Result<()>) {
    let rounds = std::env::var("CUPRITE_FUZZ_ROUNDS").map_or(5_000, |it| it.parse().unwrap());
    let mut accepted = 0;
    for round in 0..rounds {
        let input = mutant(&mut Rng::with_seed(round));
        let problem = match panic::catch_unwind(|| read(&input)) {
            Ok(Err(error)) if error.kind() == ErrorKind::Internal => error.to_string(),
            Ok(result) => {
                accepted += u64::from(result.is_ok());
                continue;
            }
            Err(_) => "a panic".into(),
        };
        panic!("round {round}: {problem}, from\n{}", String::from_utf8_lossy(&input));
    }
    assert!((rounds / 50..rounds - rounds / 50).contains(&accepted), "{accepted} accepted");
}

#[test]
fn mutated_ptx() {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_%$".contains(byte);
    let tokens = SEED.as_bytes().chunk_by(|a, b| (is_word(a) || *a == b'.') && is_word(b));
    let tokens: Vec<&[u8]> = tokens.collect();
    let extremes: Vec<_> = EXTREMES.split(' ').map(str::as_bytes).collect();
    let solid = Vec::from_iter((0..tokens.len()).filter(|&at| !tokens[at].trim_ascii().is_empty()));
    let mutant = |random: &mut Rng| {
        let mut mutant: Vec<_> = tokens.iter().map(|token| token.to_vec()).collect();
        for _ in 0..1 + random.usize(..2) {
            let (at, other) = (pick(random, &solid), pick(random, &solid));
            // A token of the same kind gets past the parser.
            let alike = tokens.iter().filter(|token| token[0] == tokens[at][0]);
            mutant[at] = match random.usize(..8) {
                0 => Vec::new(),
                1 => vec![random.u8(..)],
                2 => tokens[other..tokens.len().min(other + random.usize(..30))].concat(),
                3 => tokens[other].to_vec(),
                4 | 5 => pick(random, &extremes).to_vec(),
                _ => pick(random, &alike.collect::<Vec<_>>()).to_vec(),
            };
        }
        mutant.concat()
    };
    fuzz(mutant, translate);
}

#[test]
fn random_programs() {
    fuzz(programs::program, translate);
}

/// One plain, one packed with LZ4 and one with zstd.
fn fat_binaries() -> [Vec<u8>; 3] {
    let packed = |payload: &[u8], flags: u64| {
        let mut container = fatbin::linked_container(&[payload]);
        container[32..36].copy_from_slice(&(payload.len() as u32).to_le_bytes());
        container[56..64].copy_from_slice(&flags.to_le_bytes());
        container[72..80].copy_from_slice(&(SEED.len() as u64).to_le_bytes());
        container
    };
    [
        fatbin::linked_container(&[HEADER.as_bytes(), SEED.as_bytes()]),
        packed(&lz4_flex::block::compress(SEED.as_bytes()), 0x2000),
        packed(&compress_to_vec(SEED.as_bytes(), CompressionLevel::Fastest), 0x8000),
    ]
}

/// `cargo xtask fuzz` starts from the files that this leaves.
#[test]
fn the_seeds_are_accepted() {
    let save = |target: &str, number: usize, seed: &[u8]| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fuzz").join(target);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(format!("seed-{number}")), seed).unwrap();
    };
    translate(SEED.as_bytes()).unwrap();
    save("ptx", 0, SEED.as_bytes());
    for (number, seed) in fat_binaries().iter().enumerate() {
        unpack(seed).unwrap();
        save("fatbin", number, seed);
    }
    for (number, example) in programs::EXAMPLES.iter().enumerate() {
        save("ptx", 1 + 2 * number, programs::module(&format!("{example};"), "").as_bytes());
        save("ptx", 2 + 2 * number, &programs::program(&mut Rng::with_seed(number as u64)));
    }
}

#[test]
fn mutated_fat_binaries() {
    const FIELDS: [usize; 9] = [6, 8, 16, 20, 24, 32, 44, 56, 72];
    let seeds = fat_binaries();
    let mutant = |random: &mut Rng| {
        let mut mutant = seeds[random.usize(..seeds.len())].clone();
        for _ in 0..1 + random.usize(..3) {
            let at = match random.usize(..3) {
                0 => pick(random, &FIELDS) + random.usize(..8),
                1 => random.usize(..128),
                _ => random.usize(..mutant.len()),
            };
            let bit = 1 << random.usize(..8);
            mutant[at] = pick(random, &[0, 0xff, 0x80, mutant[at] ^ bit]);
        }
        if random.usize(..16) == 0 {
            mutant.truncate(random.usize(..mutant.len()));
        }
        mutant
    };
    fuzz(mutant, unpack);
}

#[test]
fn small_inputs_that_would_cost_much_are_refused() {
    let deep = |open: &str| open.repeat(100_000);
    let in_body = |statements: String| format!(".entry k() {{ {statements} }}");
    let gap = |name| format!(".global .u8 {name}[2][200000000] = {{{{0}}, {{0}}}};");
    let cases = [
        in_body(deep("{") + &deep("}")),
        in_body(format!("mov.u32 a, {}1;", deep("("))),
        in_body(format!("mov.u32 a, {}1;", deep("-"))),
        in_body(format!("mov.u32 a, {}1;", deep("1?1:"))),
        in_body(format!("mov.u32 a, {}1;", deep("a["))),
        in_body(format!("ld.u32 a, {};", deep("["))),
        in_body("t: .branchtargets L<4000000000>;".into()),
        format!(".global .u8 a[] = {}", deep("{")),
        ".global .u64 a[4000000000][4000000000][4000000000];".into(),
        gap("a") + &gap("b"),
        gap("a") + &in_body(gap("b")),
        ".entry k(.param .b8 a[32765]) {}".into(),
    ];
    for case in cases {
        let error = translate(format!("{HEADER}{case}").as_bytes()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit, "{case:.80}: {error}");
    }
    // A gap that no value follows is free, and so is a long run of digits in a name.
    translate(format!("{HEADER}.global .u8 a[9][200000000] = {{{{1}}}};").as_bytes()).unwrap();
    let name = format!("r{}", "1".repeat(1 << 20));
    let text = in_body(format!(".reg .b32 r<2>, {name}; mov.b32 {name}, 0;"));
    translate(format!("{HEADER}{text}").as_bytes()).unwrap();
}

/// The translator runs on the program's threads, and a stack overflow cannot be caught.
#[test]
fn long_chains_of_instructions_need_little_stack() {
    let links = [
        "mov.b64 {r, s}, d; mov.b64 d, {s, r}; mov.b64 {h, h, _, _}, d; mov.b64 d, {h, h, h, h};",
        "add.u32 r, r, s; add.s64 d, d, e;",
        "selp.b32 r, r, s, p; selp.b64 d, d, e, p; setp.lt.and.u32 p, r, s, p;",
        "cvt.u64.u32 d, r; add.s64 d, d, 1; cvt.u32.u64 r, d;",
        "cvta.local.u64 d, d; add.s64 d, d, 4; cvta.to.local.u64 d, d;",
        "neg.f32 r, r; mul.f32 r, r, s; add.f32 r, r, r;",
        "shfl.sync.bfly.b32 r, r, 1, 31, -1;",
        "@p add.u32 r, r, 1;",
    ];
    // What makes a pass look back along a chain: local arrays, lanes, waits and addresses.
    let uses = "st.local.u64 [stack], d; mov.u64 e, stack; mad.wide.u32 e, r, 1, e;
        ld.local.u32 s, [e]; shfl.sync.idx.b32 s, s, r, 31, -1;
        again: atom.cas.b32 s, [d], r, s; setp.ne.or.u32 p, s, r, p; @p bra again;
        ld.param.u64 e, [in];";
    for link in links {
        let kernel = format!("ld.param.u64 d, [in]; {} {uses}", link.repeat(4_000));
        let text = programs::module(&kernel, "");
        let thread = std::thread::Builder::new().stack_size(128 << 10);
        thread.spawn(move || translate(text.as_bytes())).unwrap().join().unwrap().unwrap();
    }
}

#[test]
fn a_name_that_demangles_to_too_much_stays_mangled() {
    // Each parameter is a pair of the one before.
    let name = |levels: u32| {
        let earlier = (0..levels).map(|level| char::from_digit(level, 36).unwrap().to_uppercase());
        let pairs = earlier.map(|number| format!("S_IS{number}_S{number}_E"));
        format!("_Z1f1PIiiE{}", pairs.collect::<String>())
    };
    let demangle = ptx_translate::error::demangle;
    assert_eq!(demangle(&name(1)), "f(P<int, int>, P<P<int, int>, P<int, int> >)");
    assert_eq!(demangle(&name(30)), name(30));
}
