use super::*;
use crate::abi::{Block, Param, Services};

const HEADER: &str = ".version 8.0\n.target sm_90a\n.address_size 64\n";

/// Texts, each given a header, with their index.
struct Linked(Vec<String>, Index);

fn link(units: &[&str]) -> Result<Linked> {
    let texts: Vec<_> = units.iter().map(|unit| format!("{HEADER}{unit}")).collect();
    let index = Index::build(&texts.iter().map(String::as_bytes).collect::<Vec<_>>())?;
    Ok(Linked(texts, index))
}

impl Linked {
    fn texts(&self) -> Vec<&[u8]> {
        self.0.iter().map(String::as_bytes).collect()
    }

    fn extract(&self, kernel: &str) -> Result<KernelInput> {
        self.1.extract(&self.texts(), kernel)
    }

    fn check(&self) -> Result<()> {
        self.1.check_bodies(&self.texts()).and_then(|()| self.1.check_resolved(&self.texts()))
    }

    /// The data block, were it at 0x1000 and the managed block at 0x2000.
    fn data(&self) -> Vec<u8> {
        let mut block = vec![0; self.1.data.size as usize];
        for (offset, bytes) in self.1.data.contents(0x1000, 0x2000) {
            block[offset as usize..][..bytes.len()].copy_from_slice(&bytes);
        }
        block
    }
}

/// The functions that come with a body, each with the text that it came from.
fn bodies(input: &KernelInput) -> Vec<(&str, u32)> {
    let defined = input.functions.iter().filter(|(_, it)| it.function.body.is_some());
    defined.map(|(name, it)| (name.as_str(), it.function.span.unit)).collect()
}

#[test]
fn a_body_that_does_not_parse_fails_only_its_kernel() {
    let linked = link(&[".entry _Z3badi() { mov a b; }
         .entry good(.param .u8 a, .param .u64 b, .param .align 16 .b8 c[3]) .maxntid 8, 8 { ret; }"])
    .unwrap();
    let good = linked.1.kernel("good").unwrap();
    let expected = [(0, 1), (8, 8), (16, 3)].map(|(offset, size)| Param { offset, size });
    assert_eq!((&good.params.params[..], good.params.size), (&expected[..], 19));
    assert_eq!((good.max_threads(), good.header.target), (64, 90));
    assert!(linked.extract("good").is_ok());
    assert_eq!(
        linked.extract("_Z3badi").unwrap_err().to_string(),
        "kernel bad(int), line 4, column 26: error: expected `;`, found `b`, \
         in `.entry _Z3badi() { mov a b; }`"
    );
}

#[test]
fn a_kernel_takes_only_what_it_reaches() {
    let linked = link(&[".global .u32 used, unused, shadowed;
         .func inner() { ld.u32 %r, [used]; } .func outer() { call inner; } .func other() {}
         .entry k() { .reg .u32 shadowed; mov.u32 shadowed, 0; call outer; }"]);
    let input = linked.unwrap().extract("k").unwrap();
    assert_eq!(bodies(&input), [("inner", 0), ("outer", 0)]);
    assert_eq!(Vec::from_iter(input.variables.keys()), ["used"]);
}

#[test]
fn an_indirect_call_reaches_every_function_whose_address_is_taken() {
    let linked = link(&[".func a() {} .func b() {} .func c() {} .global .u64 table[] = {a};
         .entry points() { .reg .u64 p; mov.u64 p, b; call c; }
         .entry calls() { .reg .u64 p; t: .callprototype _ (); call p, t; }"])
    .unwrap();
    let (points, calls) = (linked.extract("points").unwrap(), linked.extract("calls").unwrap());
    assert_eq!(bodies(&points), [("c", 0)]);
    assert_eq!(bodies(&calls), [("a", 0), ("b", 0)]);
    assert!(calls.functions.values().all(|function| function.address_taken));
    assert_eq!(points.functions["b"].address, calls.functions["b"].address);
    assert_eq!(linked.data(), calls.functions["a"].address.to_le_bytes());
}

#[test]
fn names_resolve_across_texts() {
    let linked = link(&[
        ".extern .func strong(); .weak .func chosen() {} .func own() {} .global .u8 v = 1;
         .entry k() { call strong; call chosen; call own; call aka; }
         .extern .func aka();",
        ".func own() { ld.u8 %r, [v]; } .global .u8 v = 2; .visible .func strong() { call own; }
         .visible .func chosen() {} .visible .func aka(); .alias aka, strong;",
    ]);
    let linked = linked.unwrap();
    let input = linked.extract("k").unwrap();
    assert_eq!(bodies(&input), [("chosen", 1), ("own", 0), ("own$1", 1), ("strong", 1)]);
    let offset = input.variables["v$1"].placement.unwrap().offset;
    assert_eq!(linked.data()[offset as usize], 2);

    let twice = link(&[".visible .func f() {}", ".visible .func f() {}"]).err().unwrap();
    assert_eq!(twice.message(), "`f` is defined twice");
}

#[test]
fn variables_of_a_body_move_to_module_scope() {
    let linked = link(&[".entry k() {
         { .const .u8 v = 7; ld.const.u8 %r, [v]; } { .const .u8 v = 9; ld.const.u8 %r, [v]; } }"])
    .unwrap();
    assert_eq!(linked.extract("k").unwrap().variables.len(), 2);
    assert_eq!((linked.data(), linked.1.const_size), (vec![7, 9], 2));
}

#[test]
fn initialisers_hold_addresses_in_both_blocks() {
    let linked = link(&[".global .u8 pad = 5; .global .attribute(.managed) .u32 m;
         .global .u64 p[2] = {generic(pad)+3, m}; .global .u8 high = 0xff00(generic(p));"])
    .unwrap();
    let mut expected = vec![0; 33];
    (expected[0], expected[16], expected[17], expected[25], expected[32]) =
        (5, 3, 0x10, 0x20, 0x10);
    assert_eq!(linked.data(), expected);
    assert_eq!(linked.1.variable("m").unwrap().placement.block, Block::Managed);
}

#[test]
fn the_load_time_check_finds_what_no_compiler_would_accept() {
    let problem = |unit| link(&[unit]).unwrap().check().err().map(|it| it.message().to_owned());
    let cases = [
        (".entry k() { frob.u32 %tid.x; }", "`frob` is not a PTX instruction"),
        (".entry k() { .reg .u32 %r<2>; mov.u32 %r2, 0; }", "`%r2` is not declared"),
        (".entry k() { { inner: ret; } bra inner; }", "`inner` is not declared"),
        (".extern .func f(); .entry k() { call f; }", "`f` is declared, but nothing defines it"),
    ];
    for (unit, message) in cases {
        assert_eq!(problem(unit).as_deref(), Some(message));
    }
    let valid = ".extern .func unused(); .extern .func free(.param .b64 p);
        .entry k() { .reg .u64 a1<3>; mov.u64 a12, %pm7_64; bra on; on: call free, (a10); trap;
        wgmma.fence.sync.aligned; }";
    assert_eq!(problem(valid), None);
}

#[test]
fn a_range_in_a_body_declares_variables_of_that_body() {
    for space in ["global", "const"] {
        let kernel = |name| {
            format!(
                ".entry {name}() {{ .reg .u32 r; .{space} .u32 g<2>; ld.u32 r, [g1]; ld.u32 r, [g]; }}"
            )
        };
        let linked =
            link(&[&format!(".global .u32 g, g1; {} {}", kernel("a"), kernel("b"))]).unwrap();
        linked.check().unwrap();
        let [a, b] =
            ["a", "b"].map(|it| Vec::from_iter(linked.extract(it).unwrap().variables.into_keys()));
        for used in [&a, &b] {
            assert!(
                matches!(&used[..], [g, own] if g == "g" && own.starts_with("g1$")),
                "{used:?}"
            );
        }
        assert_ne!(a, b);
        assert_eq!(linked.1.variables.len(), 6);
    }
}

#[test]
fn services_are_linked_in_and_reported() {
    let linked = link(&[".extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);
         .entry prints() { call (r), vprintf, (a, b); }
         .entry traps() { trap; }"])
    .unwrap();
    let (prints, traps) = (linked.extract("prints").unwrap(), linked.extract("traps").unwrap());
    assert!(prints.functions["vprintf"].function.body.is_some());
    assert_eq!(prints.services, Services { printf: true, ..Services::default() });
    assert_eq!(traps.services, Services { fault: true, ..Services::default() });
}

#[test]
fn damaged_text_never_panics() {
    let text = format!(
        "{HEADER}.global .u64 t[][2] = {{{{f, 0xff(generic(t)+1)}}, {{1.5e3 > 2 ? 1 : 0}}}};
         .func (.param .b32 r) f(.reg .b32 a<2>) {{ .loc 1 2 3 /* c */ @!p ld.v2 {{a0, _}}, [t+-4]; }}
         .entry k(.param .u64 .ptr .align 4 p) .maxntid 1 {{ .const .u8 c = 1; l: call (r), f, (c); }}"
    );
    let mut accepted = 0;
    for at in 0..text.len() {
        for replacement in [&b""[..], b"{", b"}", b"/*", b"\xff", b"0", b"\"", b"[", b"99999999999"]
        {
            let (before, after) = text.as_bytes().split_at(at);
            for damaged in
                [[before, replacement, &after[1..]].concat(), [before, replacement].concat()]
            {
                if let Ok(index) = Index::build(&[&damaged]) {
                    let _ = (index.check_bodies(&[&damaged]), index.data.contents(0, 0).count());
                    accepted += usize::from(index.extract(&[&damaged], "k").is_ok());
                }
            }
        }
    }
    assert!(accepted > 0, "the damage never reached extraction");
}
