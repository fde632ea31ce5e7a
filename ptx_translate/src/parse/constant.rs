//! Constant expressions, folded by C's rules in 64 bits.

use super::Parser;
use super::lexer::Token;
use crate::ast::Operand;
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Constant {
    Signed(i64),
    Unsigned(u64),
    /// A `0f…` literal, whose bits must survive exactly.
    Single(u32),
    Double(f64),
}

use Constant::{Double, Signed, Single, Unsigned};

impl Constant {
    pub(super) fn integer(self) -> Option<i64> {
        match self {
            Signed(value) => Some(value),
            Unsigned(value) => Some(value as i64),
            Single(_) | Double(_) => None,
        }
    }

    pub(super) fn float(self) -> f64 {
        match self {
            Signed(value) => value as f64,
            Unsigned(value) => value as f64,
            Single(bits) => f32::from_bits(bits).into(),
            Double(value) => value,
        }
    }
}

impl From<Constant> for Operand {
    fn from(constant: Constant) -> Self {
        match constant {
            Signed(value) => Self::Int(value),
            Unsigned(value) => Self::Int(value as i64),
            Single(bits) => Self::F32(bits),
            Double(value) => Self::F64(value.to_bits()),
        }
    }
}

/// Binary operators, loosest first.
const PRECEDENCE: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

impl Parser<'_> {
    pub(super) fn constant(&mut self) -> Result<Constant> {
        let first = self.unary()?;
        self.constant_from(first)
    }

    /// The rest of an expression whose first term has been read.
    pub(super) fn constant_from(&mut self, first: Constant) -> Result<Constant> {
        let value = self.binary(first, 0)?;
        if !self.eat("?") {
            return Ok(value);
        }
        let when_true = self.nested(Self::constant)?;
        self.expect(":")?;
        let when_false = self.nested(Self::constant)?;
        Ok(if value.float() != 0.0 { when_true } else { when_false })
    }

    pub(super) fn integer(&mut self) -> Result<i64> {
        let span = self.span();
        self.constant()?.integer().ok_or_else(|| Error::invalid("expected an integer").at(span))
    }

    /// A literal that counts something. Not an expression: `>` may follow it.
    pub(super) fn count(&mut self) -> Result<u32> {
        let count = integer_literal(self.text()).filter(|_| self.token == Token::Integer);
        let count = count.and_then(Constant::integer).and_then(|count| count.try_into().ok());
        let count = count.ok_or_else(|| self.expected("a number below 2^32"))?;
        self.advance();
        Ok(count)
    }

    /// The `+ 8` or `- 8` that may follow a name.
    pub(super) fn displacement(&mut self) -> Result<Option<i64>> {
        (self.at("+") || self.at("-")).then(|| self.integer()).transpose()
    }

    fn binary(&mut self, mut left: Constant, loosest: usize) -> Result<Constant> {
        while !self.at(",") && !self.at(";") {
            let operator = self.text();
            let level = PRECEDENCE.iter().position(|level| level.contains(&operator));
            let Some(level) = level.filter(|&level| level >= loosest) else { break };
            let span = self.span();
            self.advance();
            let right = self.unary()?;
            let right = self.nested(|parser| parser.binary(right, level + 1))?;
            left = fold(operator, left, right).ok_or_else(|| {
                Error::invalid(format!("`{operator}` is not defined on these constants")).at(span)
            })?;
        }
        Ok(left)
    }

    pub(super) fn unary(&mut self) -> Result<Constant> {
        let text = self.text();
        let literal = match self.token {
            Token::Integer => integer_literal(text),
            Token::HexF32 => u32::from_str_radix(&text[2..], 16).ok().map(Single),
            Token::HexF64 => {
                u64::from_str_radix(&text[2..], 16).ok().map(|bits| Double(f64::from_bits(bits)))
            }
            Token::Decimal => text.parse().ok().map(Double),
            Token::Name if text == "WARP_SZ" => Some(Signed(32)),
            Token::Punctuation if matches!(text, "+" | "-" | "!" | "~") => {
                self.advance();
                return self.prefixed(text);
            }
            Token::Punctuation if text == "(" => return self.nested(Self::parenthesised),
            _ => None,
        };
        let literal = literal.ok_or_else(|| self.expected("a constant of at most 64 bits"))?;
        self.advance();
        Ok(literal)
    }

    /// Applies a prefix operator, which has been read, to the term that follows.
    pub(super) fn prefixed(&mut self, operator: &str) -> Result<Constant> {
        let span = self.span();
        let value = self.nested(Self::unary)?;
        Ok(match (operator, value, value.integer()) {
            ("+", ..) => value,
            ("-", Single(bits), _) => Single(bits ^ (1 << 31)),
            ("-", Double(value), _) => Double(-value),
            ("-", Unsigned(value), _) => Unsigned(value.wrapping_neg()),
            ("-", _, Some(value)) => Signed(value.wrapping_neg()),
            ("!", _, Some(value)) => Signed((value == 0).into()),
            ("~", _, Some(value)) => Unsigned(!value as u64),
            (".s64", _, Some(value)) => Signed(value),
            (".u64", _, Some(value)) => Unsigned(value as u64),
            _ => return Err(Error::invalid(format!("`{operator}` needs an integer")).at(span)),
        })
    }

    fn parenthesised(&mut self) -> Result<Constant> {
        self.expect("(")?;
        let cast = self.text();
        if self.eat(".s64") || self.eat(".u64") {
            self.expect(")")?;
            return self.prefixed(cast);
        }
        let value = self.constant()?;
        self.expect(")")?;
        Ok(value)
    }
}

fn integer_literal(text: &str) -> Option<Constant> {
    let digits = text.trim_end_matches(['u', 'U']);
    let value = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => u64::from_str_radix(&digits[2..], 16),
        [b'0', b'b' | b'B', ..] => u64::from_str_radix(&digits[2..], 2),
        [b'0', ..] => u64::from_str_radix(digits, 8),
        _ => digits.parse(),
    };
    let value = value.ok()?;
    let signed = i64::try_from(value).ok().filter(|_| digits.len() == text.len());
    Some(signed.map_or(Unsigned(value), Signed))
}

fn fold(operator: &str, left: Constant, right: Constant) -> Option<Constant> {
    let Some((a, b)) = left.integer().zip(right.integer()) else {
        let (a, b) = (left.float(), right.float());
        return Some(match operator {
            "+" => Double(a + b),
            "-" => Double(a - b),
            "*" => Double(a * b),
            "/" => Double(a / b),
            _ => compare(operator, a, b)?,
        });
    };
    let unsigned = matches!(left, Unsigned(_)) || matches!(right, Unsigned(_));
    let typed =
        |unsigned, value: i64| if unsigned { Unsigned(value as u64) } else { Signed(value) };
    Some(match operator {
        "+" => typed(unsigned, a.wrapping_add(b)),
        "-" => typed(unsigned, a.wrapping_sub(b)),
        "*" => typed(unsigned, a.wrapping_mul(b)),
        "/" if unsigned => Unsigned((a as u64).checked_div(b as u64)?),
        "/" => Signed(a.checked_div(b)?),
        // Unlike C, PTX takes a remainder's operands as unsigned.
        "%" => Signed((a as u64).checked_rem(b as u64)? as i64),
        "&" => Unsigned((a & b) as u64),
        "|" => Unsigned((a | b) as u64),
        "^" => Unsigned((a ^ b) as u64),
        "&&" => Signed((a != 0 && b != 0).into()),
        "||" => Signed((a != 0 || b != 0).into()),
        "<<" => typed(matches!(left, Unsigned(_)), a.unbounded_shl(b.try_into().ok()?)),
        ">>" => match left {
            Unsigned(a) => Unsigned(a.unbounded_shr(b.try_into().ok()?)),
            _ => Signed(a.unbounded_shr(b.try_into().ok()?)),
        },
        _ if unsigned => compare(operator, a as u64, b as u64)?,
        _ => compare(operator, a, b)?,
    })
}

fn compare<T: PartialOrd>(operator: &str, a: T, b: T) -> Option<Constant> {
    let holds = match operator {
        "==" => a == b,
        "!=" => a != b,
        "<" => a < b,
        ">" => a > b,
        "<=" => a <= b,
        ">=" => a >= b,
        _ => return None,
    };
    Some(Signed(holds.into()))
}
