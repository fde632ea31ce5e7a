//! RDNA4's WMMA and CDNA's MFMA, with the layouts of AMD's matrix instruction calculator.

use half::f16;

use crate::harness::{CDNA1, CDNA2, Chip, Gpu, RDNA4};

/// Where an element lies: its lane, and its place among those of that lane.
type Spot = (u32, u32);

/// A type of element: its bits, and those of a small integer.
type Element = (u32, fn(i32) -> u64);

const F64: Element = (64, |n| f64::from(n).to_bits());
const F32: Element = (32, |n| (n as f32).to_bits().into());
const F16: Element = (16, |n| f16::from_f32(n as f32).to_bits().into());
const BF16: Element = (16, |n| ((n as f32).to_bits() >> 16).into());
const BF8: Element = (8, |n| F16.1(n) >> 8);
const FP8: Element =
    (8, |n| F16.1(n) >> 8 & 0x80 | [0, 0x38, 0x40, 0x44][n.unsigned_abs() as usize]);
const I32: Element = (32, |n| (n as u32).into());
const I8: Element = (8, |n| n as u64 & 255);
const I4: Element = (4, |n| n as u64 & 15);

/// Registers, each of 64 lanes.
#[derive(Default, PartialEq, Debug)]
struct Registers(Vec<[u32; 64]>);

impl Registers {
    fn set(&mut self, (lane, place): Spot, bits: u32, value: u64) {
        for dword in 0..bits.div_ceil(32) {
            let register = (place * bits / 32 + dword) as usize;
            self.0.resize(self.0.len().max(register + 1), [0; 64]);
            self.0[register][lane as usize] |=
                ((value >> (32 * dword)) as u32) << (place * bits % 32);
        }
    }
}

/// Runs an instruction on A, B and C, and gives D. Its sums go through accumulation registers, if
/// the chip has them.
fn run(chip: Chip, wave_size: u32, instruction: &str, operands: [&Registers; 3]) -> Registers {
    let (name, options) = instruction.split_once(' ').unwrap_or((instruction, ""));
    let counts = operands.map(|operand| operand.0.len());
    let range = |file, first: usize, count: usize| format!("{file}[{first}:{}]", first + count - 1);
    let each = |count, text: &dyn Fn(usize) -> String| (0..count).map(text).collect::<String>();
    let address = |register| format!("v_lshl_add_u32 v2, {register}, 8, v1");
    let loads = each(40, &|r| format!("{}; global_load_dword v{}, v2, s[0:1];", address(r), 8 + r));
    let (file, into, out) = match chip {
        RDNA4 => ('v', String::new(), String::new()),
        _ => (
            'a',
            each(32, &|r| format!("v_accvgpr_write_b32 a{0}, v{0};", 16 + r)) + "s_nop 1",
            "s_nop 15; s_nop 3;".to_owned()
                + &each(32, &|r| format!("v_accvgpr_read_b32 v{0}, a{0};", 16 + r)),
        ),
    };
    let (a, b, c) =
        (range('v', 8, counts[0]), range('v', 12, counts[1]), range(file, 16, counts[2]));
    let stores = each(counts[2], &|r| {
        format!("{}; global_store_dword v2, v{}, s[0:1];", address(r), 16 + r)
    });
    let source =
        format!("{loads} s_waitcnt 0; {into}; {name} {c}, {a}, {b}, {c} {options}; {out} {stores}");
    let gpu = Gpu::with_wave_size(chip, wave_size, &source);
    for (first, operand) in [0, 4, 8].into_iter().zip(operands) {
        gpu.write(64 * first, operand.0.concat());
    }
    gpu.run().unwrap_or_else(|fault| panic!("{instruction}: {fault}"));
    let register = |r: usize| {
        std::array::from_fn(|lane| {
            if lane < wave_size as usize { gpu.read(64 * r + lane, 1)[0] } else { 0 }
        })
    };
    Registers((0..counts[2]).map(register).collect())
}

/// Multiplies matrices of small integers, whose sums are exact.
struct Product<'a> {
    size: u32,
    depth: u32,
    blocks: u32,
    elements: [Element; 3],
    /// From the block, the row of A or the column of B, and `k`.
    factor: &'a dyn Fn(u32, u32, u32) -> Spot,
    /// From the block, the row and the column.
    sum: &'a dyn Fn(u32, u32, u32) -> Spot,
}

impl Product<'_> {
    /// `sources` gives the blocks from which a block takes A and B.
    fn check(&self, chip: Chip, wave_size: u32, instruction: &str, sources: fn(u32) -> [u32; 2]) {
        let a =
            |block: u32, row: u32, k: u32| ((block + row * 3 + k * 5 + row * k / 3) % 7) as i32 - 3;
        let b = |block: u32, column: u32, k: u32| {
            ((block * 3 + k * k + column * 2 + column * k / 5) % 5) as i32 - 2
        };
        let mut all: [Registers; 4] = Default::default();
        let mut set = |which: usize, spot, value| {
            let (bits, encode) = self.elements[which.min(2)];
            all[which].set(spot, bits, encode(value));
        };
        for (block, i) in (0..self.blocks).flat_map(|block| (0..self.size).map(move |i| (block, i)))
        {
            for k in 0..self.depth {
                set(0, (self.factor)(block, i, k), a(block, i, k));
                set(1, (self.factor)(block, i, k), b(block, i, k));
            }
            for j in 0..self.size {
                let (c, [of_a, of_b]) = ((block + i) as i32 - 2 * j as i32, sources(block));
                set(2, (self.sum)(block, i, j), c);
                set(
                    3,
                    (self.sum)(block, i, j),
                    c + (0..self.depth).map(|k| a(of_a, i, k) * b(of_b, j, k)).sum::<i32>(),
                );
            }
        }
        let [a, b, c, d] = &all;
        assert_eq!(
            run(chip, wave_size, instruction, [a, b, c]),
            *d,
            "{instruction}, wave{wave_size}"
        );
    }
}

#[test]
fn wmma() {
    let forms = [
        ("f32_16x16x16_f16", [F16, F16, F32]),
        ("f32_16x16x16_bf16", [BF16, BF16, F32]),
        ("f16_16x16x16_f16", [F16; 3]),
        ("bf16_16x16x16_bf16", [BF16; 3]),
        ("f32_16x16x16_fp8_fp8", [FP8, FP8, F32]),
        ("f32_16x16x16_fp8_bf8", [FP8, BF8, F32]),
        ("f32_16x16x16_bf8_fp8", [BF8, FP8, F32]),
        ("f32_16x16x16_bf8_bf8", [BF8, BF8, F32]),
        ("i32_16x16x16_iu8 neg_lo:[1,1,0]", [I8, I8, I32]),
        ("i32_16x16x16_iu4 neg_lo:[1,1,0]", [I4, I4, I32]),
        ("i32_16x16x32_iu4 neg_lo:[1,1,0]", [I4, I4, I32]),
    ];
    for (wave_size, (name, elements)) in
        [32, 64].into_iter().flat_map(|size| forms.map(|form| (size, form)))
    {
        let depth = if name.contains("x32") { 32 } else { 16 };
        let factor = |_, i, k| match (wave_size, elements[0].0, depth) {
            (32, 16, _) => (16 * (k / 4 % 2) + i, k / 8 * 4 + k % 4),
            (64, 16, _) => (16 * (k / 4) + i, k % 4),
            (64, 8, _) => (32 * (k / 4 % 2) + 16 * (k / 8) + i, k % 4),
            (64, _, 32) => (32 * (k / 8 % 2) + 16 * (k / 16) + i, k % 8),
            (_, _, 32) => (16 * (k / 16) + i, k % 16),
            _ => (16 * (k / 8) + i, k % 8),
        };
        let sum = |_, i, j| match wave_size {
            32 => (16 * (i / 8) + j, i % 8),
            _ => (32 * (i / 4 % 2) + 16 * (i / 8) + j, i % 4),
        };
        let product = Product { size: 16, depth, blocks: 1, elements, factor: &factor, sum: &sum };
        product.check(RDNA4, wave_size, &format!("v_wmma_{name}"), |_| [0; 2]);
    }
}

/// AMD captured this on a Radeon AI PRO R9700, for the tests of its emulator rocjitsu. The same
/// numbers give two results, since the wave sizes add them in different orders.
#[test]
fn wmma_gives_what_hardware_gave() {
    let factors: [[u16; 16]; 2] = [
        [
            0xc6e1, 0xb1ea, 0xd31d, 0x2d4f, 0x4a45, 0xd1f1, 0x3362, 0xc244, 0x4a75, 0x443e, 0x5623,
            0x4ec3, 0x57c7, 0xb82e, 0xcf34, 0x3660,
        ],
        [
            0xd36c, 0xc886, 0x2f3d, 0x30a3, 0xd070, 0xb2cb, 0x4759, 0xcf27, 0x4ed4, 0x3c97, 0xae37,
            0xb63f, 0x35f0, 0x3a25, 0xb0d8, 0x405a,
        ],
    ];
    for (wave_size, result) in [(32, 0x43df_c44b), (64, 0x43df_c44a)] {
        let each = 256 / wave_size;
        let [a, b] = factors.map(|line| {
            let mut registers = Registers::default();
            for (i, k) in (0..16).flat_map(|i| (0..16).map(move |k| (i, k))) {
                registers.set((i + 16 * (k / each), k % each), 16, line[k as usize].into());
            }
            registers
        });
        let c = Registers(vec![[0xbf6b_a3b9; 64]; each as usize]);
        let d = run(RDNA4, wave_size, "v_wmma_f32_16x16x16_f16", [&a, &b, &c]);
        assert!(
            d.0.iter()
                .all(|register| register[..wave_size as usize].iter().all(|&sum| sum == result))
        );
    }
}

fn check_mfma(
    chip: Chip,
    instruction: &str,
    shape: [u32; 3],
    [factors, sums]: [Element; 2],
    sources: fn(u32) -> [u32; 2],
) {
    let [size, depth, blocks] = shape;
    let each = depth * size * blocks / 64;
    let factor = |block, i, k| (block * size + k / each * size * blocks + i, k % each);
    let (height, stacked) = (if sums.0 == 64 { 1 } else { 4 }, 64 / size);
    let beside = 64u32.div_ceil(size * size / height);
    let sum = |block, i, j| {
        let place = block * (size * size / 64) + i / (height * stacked) * height + i % height;
        (block % beside * size + i / height % stacked * beside * size + j, place)
    };
    let product = Product {
        size,
        depth,
        blocks,
        elements: [factors, factors, sums],
        factor: &factor,
        sum: &sum,
    };
    product.check(chip, 64, instruction, sources);
}

#[test]
fn mfma() {
    let own = |block| [block; 2];
    let types = [
        (CDNA1, "f32", "f32", 1, [F32, F32]),
        (CDNA1, "f32", "f16", 4, [F16, F32]),
        (CDNA1, "f32", "bf16", 2, [BF16, F32]),
        (CDNA1, "i32", "i8", 4, [I8, I32]),
        (CDNA2, "f32", "bf16_1k", 4, [BF16, F32]),
    ];
    for (chip, sum, factor, each, elements) in types {
        for (size, blocks) in [(32, 2), (32, 1), (16, 4), (16, 1), (4, 16)] {
            let depth = each * 64 / size / blocks;
            let name = format!("v_mfma_{sum}_{size}x{size}x{depth}{factor}");
            check_mfma(chip, &name, [size, depth, blocks], elements, own);
        }
    }
    check_mfma(CDNA2, "v_mfma_f64_16x16x4f64", [16, 4, 1], [F64; 2], own);
    check_mfma(CDNA2, "v_mfma_f64_4x4x4f64", [4, 4, 4], [F64; 2], own);
    let broadcast = "v_mfma_f32_16x16x1f32 cbsz:1 abid:1 blgp:3";
    check_mfma(CDNA1, broadcast, [16, 1, 4], [F32; 2], |block| [block | 1, (block + 1) % 4]);
}

#[test]
fn only_cdna2_flushes_subnormal_halves() {
    let [a, b, c] =
        [(2, 1), (2, 0x3c00), (4, 0)].map(|(count, word)| Registers(vec![[word; 64]; count]));
    let first = |chip| f32::from_bits(run(chip, 64, "v_mfma_f32_4x4x4f16", [&a, &b, &c]).0[0][0]);
    assert_eq!([CDNA1, CDNA2].map(first), [2f32.powi(-23), 0.0]);
}
