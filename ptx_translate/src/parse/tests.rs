use super::*;
use crate::ErrorKind;
use crate::ast::{Initializer, Instruction, Operand, Statement};

const HEADER: &str = ".version 8.0\n.target sm_80\n.address_size 64\n";

fn first_function(text: &[u8]) -> Result<Function> {
    let outline = outline(text, 0)?;
    let (_, location) = outline.functions.first().ok_or(Error::invalid("no function"))?;
    function(text, *location, &Renames::new())
}

fn body(statements: &str) -> Result<Vec<Statement>> {
    let text = format!("{HEADER}.entry k() {{\n{statements}\n}}");
    Ok(first_function(text.as_bytes())?.body.unwrap())
}

fn instruction(text: &str) -> Instruction {
    match body(text).unwrap().pop() {
        Some(Statement::Instruction(instruction)) => instruction,
        other => panic!("{other:?}"),
    }
}

fn operand(text: &str) -> Operand {
    instruction(&format!("mov {text};")).operands.remove(0)
}

fn variable(text: &str) -> Result<Variable> {
    Ok(outline(format!("{HEADER}{text}").as_bytes(), 0)?.variables.remove(0))
}

fn name(text: &str) -> Operand {
    Operand::Name(text.into())
}

#[test]
fn an_instruction_has_a_guard_modifiers_and_a_position() {
    let parsed = instruction("  @!%p1 ld.shared::cta.L2::128B .v2.f32 {%f1, _}, [%r1+-8];");
    assert_eq!(parsed.mnemonic(), "ld.shared::cta.L2::128B.v2.f32");
    assert!(parsed.guard.is_some_and(|guard| guard.negated && guard.predicate == "%p1"));
    assert_eq!(parsed.span, Span { unit: 0, line: 5, column: 3 });
    let address = Operand::Address { base: Some("%r1".into()), offset: -8 };
    assert_eq!(parsed.operands, [Operand::Vector(vec![name("%f1"), Operand::Sink]), address]);
    assert_eq!(instruction("tex.2d.v4 a, b;").modifiers, ["2d", "v4"]);
}

#[test]
fn operands() {
    let cases = [
        ("%tid.x", Operand::Component("%tid".into(), "x".into())),
        ("table + 2*4", Operand::Offset("table".into(), 8)),
        ("table[3]", Operand::Element("table".into(), Operand::Int(3).into())),
        ("a|p", Operand::Pair(name("a").into(), name("p").into())),
        ("!p", Operand::Not(name("p").into())),
        ("-a", Operand::Negate(name("a").into())),
        ("[64]", Operand::Address { base: None, offset: 64 }),
        ("[t, {x}]", Operand::Tuple(vec![name("t"), Operand::Vector(vec![name("x")])])),
        ("0f7FA00001", Operand::F32(0x7fa0_0001)),
        ("-0F3f800000", Operand::F32(0xbf80_0000)),
        ("0d3FF0000000000000", Operand::F64(1f64.to_bits())),
        ("1.5e1 / 2", Operand::F64(7.5f64.to_bits())),
        (".5", Operand::F64(0.5f64.to_bits())),
    ];
    for (text, expected) in cases {
        assert_eq!(operand(text), expected, "{text}");
    }
}

#[test]
fn integer_expressions_fold_as_in_c() {
    let cases = [
        ("010 + 0x10 + 0b10 + 10U", 36),
        ("1 + 2 * 3 << 1 | 1", 15),
        ("10 - 3 - 2", 5),
        ("-8 >> 1", -4),
        ("(.u64) -8 >> 61", 7),
        ("-1 < 0", 1),
        ("-1 < 0U", 0),
        ("!0 ? WARP_SZ : 1", 32),
        ("18446744073709551615", -1),
        ("-9223372036854775808", i64::MIN),
    ];
    for (text, expected) in cases {
        assert_eq!(operand(text), Operand::Int(expected), "{text}");
    }
}

#[test]
fn calls_and_their_prototypes() {
    let statements = body(
        "p : .callprototype (.param .b32 _) _ (.param .align 8 .b8 _[16]);
         q: .callprototype ()_ () .noreturn;
         t: .branchtargets L<2>, M;
         call (r), f, (), p;",
    );
    let [
        Statement::CallPrototype(_, p),
        Statement::CallPrototype(_, q),
        Statement::BranchTargets(_, labels),
        Statement::Instruction(call),
    ] = &statements.unwrap()[..]
    else {
        panic!("wrong statements");
    };
    assert_eq!((p.returns.len(), p.params[0].size(), q.no_return), (1, 16, true));
    assert_eq!(labels, &["L0", "L1", "M"]);
    let lists = [Operand::List(vec![name("r")]), name("f"), Operand::List(vec![]), name("p")];
    assert_eq!(call.operands, lists);
}

#[test]
fn debugging_directives_are_dropped() {
    let text = format!(
        "{HEADER}.file 1 \"C:\\\\a {{.cu\", 1700000000, 12\n.entry k() {{
         .loc 1 2 3\n.loc 1 4 5, function_name $L__info_string0+2, inlined_at 1 2 3\nret; }}
         .section .debug_info {{ .b32 .debug_abbrev\n$L__info_string0: .b8 95,0 }}"
    );
    assert_eq!(first_function(text.as_bytes()).unwrap().body.unwrap().len(), 1);
}

#[test]
fn strings_and_comments_do_not_end_a_body() {
    for statement in [
        r#".pragma "}";"#,
        r#".pragma "a", "{ \" {", "b";"#,
        r#".pragma "\\"; {} .pragma "/*"; .pragma "//";"#,
        "// \" }\n",
        "/* \" { */",
        ".pragma \"never closed;\n",
    ] {
        let text = format!("{HEADER}.entry k() {{ {statement} }} .entry next() {{ ret; }}");
        let functions = outline(text.as_bytes(), 0).unwrap().functions;
        let names: Vec<_> = functions.iter().map(|(function, _)| &*function.name).collect();
        assert_eq!(names, ["k", "next"], "{statement}");
    }
}

#[test]
fn a_static_of_a_block_hides_outer_ones_until_its_end() {
    let text = ".global .u32 x;\n{\n.global .u32 x; mov.u64 a, x; }\nmov.u64 a, x;";
    let source = |statements: &[Statement]| match statements.last() {
        Some(Statement::Instruction(instruction)) => instruction.operands[1].clone(),
        other => panic!("{other:?}"),
    };
    let outer = body(text).unwrap();
    let Statement::Block(inner) = &outer[outer.len() - 2] else { panic!("{outer:?}") };
    assert_eq!([source(&outer), source(inner)], [name("x$0$5$14"), name("x$0$7$14")]);
    assert_eq!(instruction("{ .global .u32 x; } mov.u64 a, x;").operands[1], name("x"));
}

#[test]
fn kernel_heads() {
    let text = format!(
        "{HEADER}.visible .entry k(.param .u64 .ptr .global .align 1 p, .param .align 16 .b8 s[32])
         .maxntid 8, 4 .minnctapersm 2 .pragma \"nounroll\"; {{ /* }} */ // }}\n }}"
    );
    let kernel = first_function(text.as_bytes()).unwrap();
    let [pointer, structure] = &kernel.signature.params[..] else { panic!("wrong parameters") };
    assert_eq!((pointer.alignment(), pointer.pointer.unwrap().align), (8, Some(1)));
    assert_eq!((structure.alignment(), structure.size()), (16, 32));
    assert_eq!(kernel.tuning.max_threads, Some([8, 4, 1]));
    assert_eq!(kernel.tuning.min_blocks_per_sm, Some(2));
}

#[test]
fn initialisers_are_laid_out_as_in_memory() {
    let cases: [(&str, u64, &[u8]); 6] = [
        (".const .s16 a[] = {1, -2};", 4, &[1, 0, 254, 255]),
        (".global .u8 a[][3] = {{1}, {2, 3}};", 6, &[1, 0, 0, 2, 3]),
        (".global .v2 .u8 a[3] = {{1, 2}, {3, 4}};", 6, &[1, 2, 3, 4]),
        (".global .f32 a[2] = {1, 0.5};", 8, &[0, 0, 0x80, 0x3f, 0, 0, 0, 0x3f]),
        (".global .u8 a[2] = {0xff00(0x1234), 0xff(0x1234)};", 2, &[0x12, 0x34]),
        (".global .b8 a[1000000000] = {0};", 1_000_000_000, &[]),
    ];
    for (text, size, bytes) in cases {
        let parsed = variable(text).unwrap();
        assert_eq!(parsed.size(), size, "{text}");
        assert_eq!(
            parsed.initializer,
            Some(Initializer { bytes: bytes.into(), addresses: vec![] })
        );
    }
}

#[test]
fn errors_say_what_and_where() {
    let cases = [
        ("add.u32 a, b c;", "line 5, column 14: error: expected `;`, found `c`"),
        ("add.u32 a, , c;", "line 5, column 12: error: expected an operand, found `,`"),
        ("\t.reg .u33 a;", "line 5, column 7: error: expected a type, found `.u33`"),
        ("mov a, 1/0;", "line 5, column 9: error: `/` is not defined on these constants"),
        ("é", "line 5, column 1: error: expected an instruction, found `\\xc3`"),
        ("{", "line 4, column 12: error: this `{` is never closed"),
    ];
    for (text, message) in cases {
        assert_eq!(body(text).unwrap_err().to_string(), message);
    }
    let too_many = variable(".global .u8 a[2] = {1, 2, 3};").unwrap_err();
    assert_eq!(too_many.message(), "more initial values than elements");
}

#[test]
fn nesting_and_sizes_are_bounded() {
    let deep =
        |open: &str, close: &str| format!("{}{}", open.repeat(100_000), close.repeat(100_000));
    let operands = [deep("(", ")"), deep("[", "]"), deep("{", "}"), deep("-", ""), deep("1?", "")];
    for text in operands.map(|operand| format!("mov {operand};")).iter().chain([&deep("{", "}")]) {
        assert_eq!(body(text).unwrap_err().kind(), ErrorKind::Limit);
    }
    for text in [
        format!(".global .u8 a[1] = {};", deep("{", "}")),
        ".global .u64 a[4294967296][4294967296];".into(),
        ".global .u8 a[-1];".into(),
        ".global .u8 a[][1<<38] = {{1}, {1}};".into(),
    ] {
        assert_eq!(variable(&text).unwrap_err().kind(), ErrorKind::Limit);
    }
}
