//! SIMD across lanes.
//!
//! A vector handler is written as plain loops over rows, and compiled for x86-64-v3. This module
//! holds the few steps that the compiler does not vectorise well by itself. They are for handlers
//! alone, and no handler runs unless [`supported`] holds.

use std::arch::x86_64::*;
use std::mem::transmute;

use crate::isa::wave::{LANES, Row, lanes_of};

/// Whether this CPU can run a [`kernel!`].
pub fn supported() -> bool {
    use std::arch::is_x86_feature_detected as has;
    let scalar = has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt");
    scalar && has!("avx2") && has!("fma") && has!("f16c")
}

/// Makes a handler whose body may use the CPU's vector instructions.
macro_rules! kernel {
    (|$wave:pat_param, $shared:pat_param, $op:pat_param| $body:expr) => {{
        use $crate::isa::wave::{Handler, Op, Shared, Step, Wave};

        #[inline(always)]
        fn body($wave: &mut Wave, $shared: &mut Shared, $op: &Op) -> Step {
            $body
        }
        #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt")]
        fn handler(wave: &mut Wave, shared: &mut Shared, op: &Op) -> Step {
            body(wave, shared, op)
        }
        handler as Handler
    }};
}
pub(crate) use kernel;

/// The lanes in one of the CPU's vectors.
const CHUNK: usize = 8;

#[inline(always)]
fn chunks(row: &Row) -> &[__m256i; LANES / CHUNK] {
    // SAFETY: the sizes agree, a row is aligned enough, and any bits are valid in both.
    unsafe { transmute(row) }
}

#[inline(always)]
fn chunks_mut(row: &mut Row) -> &mut [__m256i; LANES / CHUNK] {
    // SAFETY: as in `chunks`.
    unsafe { transmute(row) }
}

/// One bit for each lane whose top bit is set.
#[inline(always)]
pub fn signs(row: &Row) -> u32 {
    let mut mask = 0;
    for (index, &chunk) in chunks(row).iter().enumerate() {
        // SAFETY: the CPU has AVX2.
        mask |=
            (unsafe { _mm256_movemask_ps(_mm256_castsi256_ps(chunk)) } as u32) << (CHUNK * index);
    }
    mask
}

/// The lanes for which `test` holds.
#[inline(always)]
pub fn mask(test: impl Fn(usize) -> bool) -> u32 {
    signs(&Row::from_fn(
        #[inline(always)]
        |lane| u32::from(test(lane)).wrapping_neg(),
    ))
}

/// `set` in the lanes of `mask`, and `clear` in the others.
#[inline(always)]
pub fn select(mask: u32, set: &Row, clear: &Row) -> Row {
    let mut row = Row::default();
    for (index, chunk) in chunks_mut(&mut row).iter_mut().enumerate() {
        // SAFETY: the CPU has AVX2.
        unsafe {
            let shifts = _mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24);
            let shifts = _mm256_sub_epi32(shifts, _mm256_set1_epi32((CHUNK * index) as i32));
            let tops = _mm256_sllv_epi32(_mm256_set1_epi32(mask as i32), shifts);
            *chunk = _mm256_castps_si256(_mm256_blendv_ps(
                _mm256_castsi256_ps(chunks(clear)[index]),
                _mm256_castsi256_ps(chunks(set)[index]),
                _mm256_castsi256_ps(tops),
            ));
        }
    }
    row
}

/// Overwrites the lanes of `mask`.
#[inline(always)]
pub fn write(row: &mut Row, value: &Row, mask: u32) {
    *row = if mask == u32::MAX { *value } else { select(mask, value, row) };
}

/// Each lane takes the lane that the low five bits of its index name.
#[inline(always)]
pub fn permute(row: &Row, indices: &Row) -> Row {
    let mut result = Row::default();
    for (chunk, &indices) in chunks_mut(&mut result).iter_mut().zip(chunks(indices)) {
        // SAFETY: the CPU has AVX2.
        unsafe {
            let odd = _mm256_castsi256_ps(_mm256_slli_epi32::<28>(indices));
            let upper = _mm256_castsi256_ps(_mm256_slli_epi32::<27>(indices));
            let [a, b, c, d] = transmute::<Row, [__m256; 4]>(*row);
            let (a, b) =
                (_mm256_permutevar8x32_ps(a, indices), _mm256_permutevar8x32_ps(b, indices));
            let (c, d) =
                (_mm256_permutevar8x32_ps(c, indices), _mm256_permutevar8x32_ps(d, indices));
            let (low, high) = (_mm256_blendv_ps(a, b, odd), _mm256_blendv_ps(c, d, odd));
            *chunk = _mm256_castps_si256(_mm256_blendv_ps(low, high, upper));
        }
    }
    result
}

/// The low halves, as single-precision numbers. A signalling NaN becomes quiet.
#[inline(always)]
pub fn widen(halves: &Row) -> Row {
    let mut result = Row::default();
    for (chunk, &halves) in chunks_mut(&mut result).iter_mut().zip(chunks(halves)) {
        // SAFETY: the CPU has AVX2 and F16C.
        unsafe {
            let halves = _mm256_and_si256(halves, _mm256_set1_epi32(0xffff));
            let upper = _mm256_extracti128_si256::<1>(halves);
            let packed = _mm_packus_epi32(_mm256_castsi256_si128(halves), upper);
            *chunk = _mm256_castps_si256(_mm256_cvtph_ps(packed));
        }
    }
    result
}

/// To half precision, in the current rounding mode.
#[inline(always)]
pub fn narrow(singles: &Row) -> Row {
    let mut result = Row::default();
    for (chunk, &singles) in chunks_mut(&mut result).iter_mut().zip(chunks(singles)) {
        // SAFETY: the CPU has AVX2 and F16C.
        unsafe {
            let halves = _mm256_cvtps_ph::<_MM_FROUND_CUR_DIRECTION>(_mm256_castsi256_ps(singles));
            *chunk = _mm256_cvtepu16_epi32(halves);
        }
    }
    result
}

/// Single-precision numbers to integers, towards zero. What does not fit gives the least integer.
#[inline(always)]
pub fn truncate(singles: &Row) -> Row {
    let mut result = Row::default();
    for (chunk, &singles) in chunks_mut(&mut result).iter_mut().zip(chunks(singles)) {
        // SAFETY: the CPU has AVX2.
        *chunk = unsafe { _mm256_cvttps_epi32(_mm256_castsi256_ps(singles)) };
    }
    result
}

/// Whether all four halves of two rows are the same.
#[inline(always)]
pub fn repeats_halves(row: &Row, other: &Row) -> bool {
    let ([a, b, c, d], [e, f, g, h]) = (*chunks(row), *chunks(other));
    // SAFETY: the CPU has AVX2.
    unsafe {
        let mut differences = _mm256_setzero_si256();
        for (x, y) in [(a, c), (a, e), (a, g), (b, d), (b, f), (b, h)] {
            differences = _mm256_or_si256(differences, _mm256_xor_si256(x, y));
        }
        _mm256_testz_si256(differences, differences) != 0
    }
}

/// Whether each lane is `step` more than the one before.
#[inline(always)]
pub fn rises_by(row: &Row, step: u32) -> bool {
    let steps = Row::from_fn(|lane| step * lane as u32);
    // SAFETY: the CPU has AVX2.
    unsafe {
        let (first, mut agree) = (_mm256_set1_epi32(row[0] as i32), _mm256_set1_epi32(-1));
        for (&found, &steps) in chunks(row).iter().zip(chunks(&steps)) {
            let same = _mm256_cmpeq_epi32(_mm256_sub_epi32(found, steps), first);
            agree = _mm256_and_si256(agree, same);
        }
        _mm256_movemask_ps(_mm256_castsi256_ps(agree)) == 0xff
    }
}

/// Other threads share the GPU's memory, so each element moves in one access, which is what keeps
/// an aligned one whole. For 16 bytes that takes a vector: the CPU moves a `u128` in two halves.
#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Whole<T>(T);

#[inline(always)]
unsafe fn get<T: Copy>(from: *const u8) -> T {
    // SAFETY: the caller vouches for the bytes, and `Whole` needs no alignment.
    unsafe { from.cast::<Whole<T>>().read_volatile().0 }
}

#[inline(always)]
unsafe fn put<T: Copy>(to: *mut u8, value: T) {
    // SAFETY: as in `get`.
    unsafe { to.cast::<Whole<T>>().write_volatile(Whole(value)) }
}

/// Fills a row with one dword, or with consecutive ones.
///
/// # Safety
///
/// Those dwords are readable.
#[inline(always)]
pub unsafe fn read_row(row: &mut Row, from: *const u8, uniform: bool) {
    // SAFETY: the CPU has AVX2, and the caller vouches for the dwords.
    unsafe {
        if uniform {
            *chunks_mut(row) = [_mm256_set1_epi32(get(from)); LANES / CHUNK];
        } else {
            for (index, chunk) in chunks_mut(row).iter_mut().enumerate() {
                *chunk = get(from.add(index * size_of::<__m256i>()));
            }
        }
    }
}

/// An element of up to 16 bytes, extended with zeros.
///
/// # Safety
///
/// The bytes are readable.
#[inline(always)]
pub unsafe fn read_element(from: *const u8, bytes: usize) -> u128 {
    // SAFETY: each arm reads just those bytes.
    unsafe {
        match bytes {
            1 => get::<u8>(from).into(),
            2 => get::<u16>(from).into(),
            4 => get::<u32>(from).into(),
            8 => get::<u64>(from).into(),
            12 => u128::from(get::<u64>(from)) | u128::from(get::<u32>(from.add(8))) << 64,
            16 => transmute::<__m128i, u128>(get(from)),
            _ => (0..bytes).map(|at| u128::from(get::<u8>(from.add(at))) << (8 * at)).sum(),
        }
    }
}

/// Stores the low bytes of a value.
///
/// # Safety
///
/// The bytes are writable.
#[inline(always)]
pub unsafe fn write_element(to: *mut u8, bytes: usize, value: u128) {
    // SAFETY: each arm writes just those bytes.
    unsafe {
        match bytes {
            1 => put(to, value as u8),
            2 => put(to, value as u16),
            4 => put(to, value as u32),
            8 => put(to, value as u64),
            12 => {
                put(to, value as u64);
                put(to.add(8), (value >> 64) as u32);
            }
            16 => put(to, transmute::<u128, __m128i>(value)),
            _ => (0..bytes).for_each(|at| put(to.add(at), (value >> (8 * at)) as u8)),
        }
    }
}

/// [`read_element`], into a vector.
#[inline(always)]
unsafe fn read_vector<const BYTES: usize>(from: *const u8) -> __m128i {
    // SAFETY: the caller vouches for the bytes; the sizes agree.
    unsafe {
        match BYTES {
            8 => _mm_castpd_si128(_mm_set_sd(get(from))),
            16 => get(from),
            _ => transmute::<u128, __m128i>(read_element(from, BYTES)),
        }
    }
}

/// The elements of eight lanes, as one vector for each dword.
#[inline(always)]
unsafe fn gather_chunk<const BYTES: usize>(base: *const u8, offsets: &[u32]) -> [__m256i; 4] {
    // SAFETY: the CPU has AVX2, and the caller vouches for the elements.
    unsafe {
        if BYTES <= 4 {
            let mut values = [0; CHUNK];
            for (value, &offset) in values.iter_mut().zip(offsets) {
                *value = read_element(base.add(offset as usize), BYTES) as u32;
            }
            return [transmute::<[u32; CHUNK], __m256i>(values); 4];
        }
        let mut pairs = [_mm256_setzero_si256(); 4];
        for (lane, pair) in pairs.iter_mut().enumerate() {
            let low = read_vector::<BYTES>(base.add(offsets[lane] as usize));
            *pair =
                _mm256_set_m128i(read_vector::<BYTES>(base.add(offsets[lane + 4] as usize)), low);
        }
        let [a, b, c, d] = pairs;
        let (low_ab, low_cd) = (_mm256_unpacklo_epi32(a, b), _mm256_unpacklo_epi32(c, d));
        let (high_ab, high_cd) = (_mm256_unpackhi_epi32(a, b), _mm256_unpackhi_epi32(c, d));
        [
            _mm256_unpacklo_epi64(low_ab, low_cd),
            _mm256_unpackhi_epi64(low_ab, low_cd),
            _mm256_unpacklo_epi64(high_ab, high_cd),
            _mm256_unpackhi_epi64(high_ab, high_cd),
        ]
    }
}

/// Loads each lane's element at `base + offset`, for each base in turn, into one row for each dword.
///
/// # Safety
///
/// All those elements are readable.
#[inline(always)]
pub unsafe fn gather<const BYTES: usize>(bases: &[*mut u8], offsets: &Row, rows: &mut [Row]) {
    let dwords = BYTES.div_ceil(4);
    let rows = &mut rows[..bases.len() * dwords];
    for index in 0..LANES / CHUNK {
        let lanes = &offsets[CHUNK * index..][..CHUNK];
        // SAFETY: the CPU has AVX2, and every branch reads the lanes' elements and no more.
        unsafe {
            let distances =
                _mm256_sub_epi32(chunks(offsets)[index], _mm256_set1_epi32(lanes[0] as i32));
            let strays =
                _mm256_xor_si256(distances, _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28));
            if _mm256_testz_si256(distances, distances) != 0 {
                for (base, rows) in bases.iter().zip(rows.chunks_exact_mut(dwords)) {
                    let element = read_vector::<BYTES>(base.add(lanes[0] as usize));
                    for (row, dword) in rows.iter_mut().zip(transmute::<__m128i, [i32; 4]>(element))
                    {
                        chunks_mut(row)[index] = _mm256_set1_epi32(dword);
                    }
                }
            } else if BYTES == 4 && _mm256_testz_si256(strays, strays) != 0 {
                for (base, row) in bases.iter().zip(&mut *rows) {
                    chunks_mut(row)[index] = _mm256_loadu_si256(base.add(lanes[0] as usize).cast());
                }
            } else {
                for (&base, rows) in bases.iter().zip(rows.chunks_exact_mut(dwords)) {
                    for (row, dword) in rows.iter_mut().zip(gather_chunk::<BYTES>(base, lanes)) {
                        chunks_mut(row)[index] = dword;
                    }
                }
            }
        }
    }
}

/// One lane of consecutive rows.
#[inline(always)]
pub fn element(rows: &[Row], lane: usize) -> u128 {
    rows.iter().rev().fold(0, |value, row| value << 32 | u128::from(row[lane % LANES]))
}

/// Stores the lanes of `mask`, each at `base + offset`. Of two at one place, the higher wins.
///
/// # Safety
///
/// Those elements are writable, and all offsets are below 2 GiB.
#[inline(always)]
pub unsafe fn scatter<const BYTES: usize>(base: *mut u8, offsets: &Row, rows: &[Row], lanes: u32) {
    let (rows, first) = (&rows[..BYTES.div_ceil(4)], offsets[0]);
    // SAFETY: the caller vouches for each element, and a whole row is the same elements.
    unsafe {
        if BYTES == 4 && lanes == u32::MAX && rises_by(offsets, 4) {
            return base.add(first as usize).cast::<Row>().write_unaligned(rows[0]);
        }
        let store = |lane| {
            write_element(base.add(offsets[lane % LANES] as usize), BYTES, element(rows, lane))
        };
        if lanes == u32::MAX { (0..LANES).for_each(store) } else { lanes_of(lanes).for_each(store) }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

    use super::*;

    /// A scan's look-back keeps a flag beside its value in one element, with no fence between them.
    #[test]
    fn another_thread_never_sees_half_of_an_element() {
        #[repr(align(16))]
        struct Element([AtomicU32; 4]);
        let (element, stop) = (Element(Default::default()), AtomicBool::new(false));
        let place = || element.0.as_ptr().cast_mut().cast::<u8>();
        let torn = std::thread::scope(|scope| {
            scope.spawn(|| {
                for value in [0, u128::MAX].into_iter().cycle().take_while(|_| !stop.load(Relaxed))
                {
                    // SAFETY: the element has 16 bytes.
                    unsafe { write_element(place(), 16, value) };
                }
            });
            // SAFETY: as above.
            let reads = (0..50_000_000).map(|_| unsafe { read_element(place(), 16) });
            let torn = reads.filter(|value| ![0, u128::MAX].contains(value)).count();
            stop.store(true, Relaxed);
            torn
        });
        assert_eq!(torn, 0);
    }
}
