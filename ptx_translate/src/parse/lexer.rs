//! Tokens. The source is bytes, because comments and strings come in any encoding.

use logos::{FilterResult, Lexer, Logos};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(utf8 = false)]
#[logos(skip br"[ \t\r\n\x0b\x0c]+")]
#[logos(skip b"\xEF\xBB\xBF")]
pub enum Token {
    #[regex(br"[a-zA-Z][a-zA-Z0-9_$]*|[_$%][a-zA-Z0-9_$]+")]
    Name,
    /// A directive, a modifier or a component: `.reg`, `.shared::cta`, `.2d`, `.x`.
    #[regex(br"\.[a-zA-Z0-9_$]+(::[a-zA-Z0-9_]+)*", priority = 1)]
    Dotted,
    #[regex(br"(0[xX][0-9a-fA-F]+|0[bB][01]+|[0-9]+)[uU]?")]
    Integer,
    #[regex(br"0[fF][0-9a-fA-F]{8}")]
    HexF32,
    #[regex(br"0[dD][0-9a-fA-F]{16}")]
    HexF64,
    #[regex(br"([0-9]+\.[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?|[0-9]+[eE][+-]?[0-9]+", priority = 3)]
    Decimal,
    #[regex(br#""([^"\\\n]|\\[^\n])*""#)]
    String,
    #[regex(br"[-+*/%&|^~!<>=?:;,@_(){}\[\]]|<<|>>|<=|>=|==|!=|&&|\|\|")]
    Punctuation,
    /// Never produced. The `#` forms are the line markers that a C preprocessor leaves.
    #[regex(br"//|#[ \t]*line|#[ \t]*[0-9]|@@DWARF", skip_line)]
    #[token(b"/*", skip_block_comment)]
    Comment,
    /// Text that is no token.
    Invalid,
    End,
}

fn skip_line(lexer: &mut Lexer<Token>) -> logos::Skip {
    let rest = lexer.remainder();
    lexer.bump(memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()));
    logos::Skip
}

fn skip_block_comment(lexer: &mut Lexer<Token>) -> FilterResult<(), ()> {
    let Some(end) = memchr::memmem::find(lexer.remainder(), b"*/") else {
        return FilterResult::Error(());
    };
    lexer.bump(end + 2);
    FilterResult::Skip
}

/// How many bytes of `text`, which follows a `{`, reach to just past the matching `}`. This is what
/// makes indexing fast: it looks at braces, comments and strings only.
pub fn rest_of_block(text: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (0, 1usize);
    while depth > 0 {
        let mark = at + memchr::memchr3(b'{', b'}', b'/', &text[at..])?;
        while let Some(quote) = text.get(at..mark).and_then(|before| memchr::memchr(b'"', before)) {
            at += quote + 1;
            at += rest_of_string(&text[at..])?;
        }
        if at > mark {
            continue;
        }
        at = mark + 1;
        match (text[mark], text.get(at)) {
            (b'{', _) => depth += 1,
            (b'}', _) => depth -= 1,
            (_, Some(b'/')) => at += memchr::memchr2(b'\n', b'\r', &text[at..])?,
            (_, Some(b'*')) => at += memchr::memmem::find(&text[at + 1..], b"*/")? + 3,
            _ => {}
        }
    }
    Some(at)
}

/// The same for a `"`. One that is never closed ends with its line, and spoils only its function.
fn rest_of_string(text: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += memchr::memchr3(b'"', b'\n', b'\\', text.get(at..)?)? + 1;
        if text[at - 1] != b'\\' {
            return Some(at);
        }
        at += 1;
    }
}
