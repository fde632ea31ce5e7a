//! C's printf conversions, as glibc performs them. A kernel's format is never given to libc, where
//! `%n` or a missing argument would touch the host's memory.

use super::record::Item;

/// Greater widths and precisions are cut to this.
const MAX_FIELD: usize = 1 << 15;

/// One conversion, without its letter.
#[derive(Default)]
struct Spec {
    left: bool,
    plus: bool,
    space: bool,
    alternate: bool,
    zero: bool,
    width: usize,
    precision: Option<usize>,
    /// An integer argument's.
    bits: u32,
}

/// Appends the output of a printf record: the format, then the arguments.
pub(super) fn render<'a>(mut items: impl Iterator<Item = Item<'a>>, out: &mut Vec<u8>) {
    let Some(Item::String(Some(mut format))) = items.next() else { return };
    while let Some(percent) = format.iter().position(|&byte| byte == b'%') {
        out.extend(&format[..percent]);
        let mut rest = &format[percent + 1..];
        if convert(&mut rest, &mut items, out).is_none() {
            out.extend(&format[percent..format.len() - rest.len()]);
        }
        format = rest;
    }
    out.extend(format);
}

/// Reads one conversion from `format`. `None` if it is not one, or has no argument.
fn convert<'a>(
    format: &mut &[u8],
    items: &mut impl Iterator<Item = Item<'a>>,
    out: &mut Vec<u8>,
) -> Option<()> {
    let (mut spec, letter) = read_spec(format, items)?;
    if letter == b'%' {
        out.push(b'%');
        return Some(());
    }
    if !b"diouxXcspnaAeEfFgG".contains(&letter) {
        return None;
    }
    match (letter, items.next()?) {
        (b's', Item::String(text)) => {
            let fits = spec.precision.is_none_or(|precision| precision >= "(null)".len());
            spec.pad("", text.unwrap_or(if fits { b"(null)" } else { b"" }), false, out);
        }
        (_, Item::String(_)) | (b's', _) => return None,
        (b'n', _) => {}
        (b'c', Item::Value(value)) => spec.pad("", &[value as u8], false, out),
        (b'p', Item::Value(0)) => spec.pad("", b"(nil)", false, out),
        (b'p', Item::Value(value)) => {
            (spec.alternate, spec.bits) = (true, 64);
            spec.integer(b'x', value, out);
        }
        (b'd' | b'i' | b'o' | b'u' | b'x' | b'X', Item::Value(value)) => {
            spec.integer(letter, value, out);
        }
        (_, Item::Value(bits)) => spec.float(letter, f64::from_bits(bits), out),
    }
    Some(())
}

/// Takes the parts of a conversion in any order, as the device does when it collects arguments.
fn read_spec<'a>(
    format: &mut &[u8],
    items: &mut impl Iterator<Item = Item<'a>>,
) -> Option<(Spec, u8)> {
    let mut spec = Spec { bits: 32, ..Spec::default() };
    loop {
        match *format.split_off_first()? {
            b'-' => spec.left = true,
            b'+' => spec.plus = true,
            b' ' => spec.space = true,
            b'#' => spec.alternate = true,
            b'.' => spec.precision = Some(0),
            b'0' if spec.width == 0 && spec.precision.is_none() => spec.zero = true,
            digit @ b'0'..=b'9' => {
                let number = spec.precision.as_mut().unwrap_or(&mut spec.width);
                *number = MAX_FIELD.min(*number * 10 + usize::from(digit - b'0'));
            }
            b'*' => {
                let Item::Value(value) = items.next()? else { return None };
                let negative = (value as i32) < 0;
                let size = MAX_FIELD.min((value as i32).unsigned_abs() as usize);
                if spec.precision.is_some() {
                    spec.precision = (!negative).then_some(size);
                } else {
                    (spec.width, spec.left) = (size, spec.left || negative);
                }
            }
            b'h' => spec.bits = (spec.bits / 2).max(8),
            b'l' | b'j' | b'z' | b't' | b'L' => spec.bits = 64,
            letter => return Some((spec, letter)),
        }
    }
}

impl Spec {
    fn pad(&self, prefix: &str, body: &[u8], may_zero: bool, out: &mut Vec<u8>) {
        let room = self.width.saturating_sub(prefix.len() + body.len());
        let (before, zeros, after) = match (self.left, self.zero && may_zero) {
            (true, _) => (0, 0, room),
            (false, true) => (0, room, 0),
            (false, false) => (room, 0, 0),
        };
        out.resize(out.len() + before, b' ');
        out.extend(prefix.bytes());
        out.resize(out.len() + zeros, b'0');
        out.extend(body);
        out.resize(out.len() + after, b' ');
    }

    fn sign(&self, negative: bool) -> &'static str {
        match (negative, self.plus, self.space) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (_, _, true) => " ",
            _ => "",
        }
    }

    fn integer(&self, letter: u8, value: u64, out: &mut Vec<u8>) {
        let unused = 64 - self.bits;
        let (signed, value) = ((value << unused) as i64 >> unused, value << unused >> unused);
        let marked = |prefix| if self.alternate && value != 0 { prefix } else { "" };
        let (prefix, digits) = match letter {
            b'd' | b'i' => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
            b'o' => ("", format!("{value:o}")),
            b'x' => (marked("0x"), format!("{value:x}")),
            b'X' => (marked("0X"), format!("{value:X}")),
            _ => ("", value.to_string()),
        };
        let digits = digits.trim_start_matches('0');
        let least = if letter == b'o' && self.alternate { digits.len() + 1 } else { 0 };
        let length = self.precision.unwrap_or(1).max(least);
        self.pad(prefix, format!("{digits:0>length$}").as_bytes(), self.precision.is_none(), out);
    }

    fn float(&self, letter: u8, value: f64, out: &mut Vec<u8>) {
        let mut prefix = self.sign(value.is_sign_negative()).to_owned();
        let (size, precision) = (value.abs(), self.precision.unwrap_or(6));
        let (mut digits, exponent) = match letter.to_ascii_lowercase() {
            _ if value.is_nan() => ("nan".into(), String::new()),
            _ if value.is_infinite() => ("inf".into(), String::new()),
            b'f' => (format!("{size:.precision$}"), String::new()),
            b'e' => scientific(size, precision).0,
            b'g' => self.general(size, precision.max(1)),
            _ => {
                prefix += "0x";
                hexadecimal(size, self.precision)
            }
        };
        if self.alternate && value.is_finite() && !digits.contains('.') {
            digits.push('.');
        }
        digits += &exponent;
        if letter.is_ascii_uppercase() {
            prefix.make_ascii_uppercase();
            digits.make_ascii_uppercase();
        }
        self.pad(&prefix, digits.as_bytes(), value.is_finite(), out);
    }

    fn general(&self, size: f64, significant: usize) -> (String, String) {
        let ((mut digits, mut suffix), exponent) = scientific(size, significant - 1);
        if (-4..significant as isize).contains(&exponent) {
            let decimals = (significant as isize - 1 - exponent) as usize;
            (digits, suffix) = (format!("{size:.decimals$}"), String::new());
        }
        if !self.alternate && digits.contains('.') {
            digits = digits.trim_end_matches('0').trim_end_matches('.').into();
        }
        (digits, suffix)
    }
}

/// The digits and the `e+00` of `%e`, and the exponent as a number.
fn scientific(size: f64, precision: usize) -> ((String, String), isize) {
    let text = format!("{size:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    let exponent = exponent.parse().unwrap_or(0);
    ((digits.into(), format!("e{exponent:+03}")), exponent)
}

/// The digits and the `p+0` of `%a`.
fn hexadecimal(size: f64, precision: Option<usize>) -> (String, String) {
    const DIGITS: usize = 13;
    let biased = (size.to_bits() >> 52) as i32;
    let exponent = if size == 0.0 { 0 } else { biased.max(1) - 1023 };
    let mut mantissa = size.to_bits() & ((1 << 52) - 1) | u64::from(biased != 0) << 52;
    let needed = DIGITS.saturating_sub(mantissa.trailing_zeros() as usize / 4);
    let precision = precision.unwrap_or(needed);
    if precision < DIGITS {
        let dropped = 4 * (DIGITS - precision);
        // To nearest, ties to even.
        mantissa += (1 << (dropped - 1)) - 1 + (mantissa >> dropped & 1);
    }
    let all = format!("{mantissa:014x}");
    let point = if precision == 0 { "" } else { "." };
    let digits = format!("{}{point}{:0<precision$.precision$}", &all[..1], &all[1..]);
    (digits, format!("p{exponent:+}"))
}

#[cfg(test)]
mod tests {
    use std::ffi::CString;

    use super::*;

    fn ours(format: &str, arguments: &[Item]) -> String {
        let mut out = Vec::new();
        let format = [Item::String(Some(format.as_bytes()))];
        render(format.iter().chain(arguments).copied(), &mut out);
        String::from_utf8(out).unwrap()
    }

    fn glibc(format: &str, value: u64, is_float: bool) -> String {
        let (format, mut buffer) = (CString::new(format).unwrap(), [0u8; 512]);
        let (text, size) = (buffer.as_mut_ptr().cast(), buffer.len());
        // SAFETY: the format has one conversion, which takes the type that is passed.
        let length = unsafe {
            match is_float {
                true => libc::snprintf(text, size, format.as_ptr(), f64::from_bits(value)),
                false => libc::snprintf(text, size, format.as_ptr(), value),
            }
        };
        String::from_utf8(buffer[..length as usize].to_vec()).unwrap()
    }

    fn compare(conversions: &str, values: &[u64], is_float: bool) {
        for flags in ["", "-", "+", " ", "#", "0", "+0", "-#0"] {
            for size in ["", "12", ".0", ".1", ".3", "25.17"] {
                for conversion in conversions.split(' ') {
                    let format = format!("<%{flags}{size}{conversion}>");
                    for &value in values {
                        let expected = glibc(&format, value, is_float);
                        assert_eq!(ours(&format, &[Item::Value(value)]), expected, "{format}");
                    }
                }
            }
        }
    }

    #[test]
    fn integers_match_glibc() {
        let values = [0, 1, 8, 200, 40000, 0x8000_0000, 0xffff_ffff, 1 << 63, u64::MAX - 5];
        compare("d i u o x X hd hhd hu hhx ld lld llu lx zu", &values, false);
    }

    #[test]
    fn floats_match_glibc() {
        let values = [
            0.0,
            -0.0,
            0.5,
            1.5,
            2.5,
            0.125,
            1.03125,
            -1.0 / 3.0,
            9.9996,
            1e-4,
            9.99e-5,
            100000.0,
            1e6,
            123456789.0,
            1e100,
            5e-324,
            f64::MAX,
            f64::INFINITY,
            f64::NAN,
            -f64::NAN,
        ];
        compare("f F e E g G a A", &values.map(f64::to_bits), true);
    }

    #[test]
    fn stars_strings_and_pointers() {
        let (text, minus_four) = (Item::String(Some(b"ab")), Item::Value(-4i32 as u32 as u64));
        assert_eq!(
            ours("%*s|%4s|%s", &[minus_four, text, text, Item::String(None)]),
            "ab  |  ab|(null)"
        );
        assert_eq!(ours("%p %p %c 100%%", &[0, 255, 65].map(Item::Value)), "(nil) 0xff A 100%");
    }

    #[test]
    fn what_is_no_conversion_is_printed_as_written() {
        assert_eq!(ours("%y %n%d %s %", &[Item::Value(8)]), "%y %d %s %");
    }
}
