//! Choices that no result shows: what a pass leaves alone, and what it achieves.

use ptx_translate::abi::{BlockShape, SharedMemory, Variant};
use ptx_translate::link;
use ptx_translate::pipeline::{Emit, Switches, translate_with};
use ptx_translate::target::Target;

const ASSERT: &str = "{ .param .b64 a; .param .b32 b; st.param.b64 [a], d; st.param.b32 [b], r;
    @p call __assertfail, (a, a, b, a, a); }";
const PRINTF: &str = "{ .param .b64 a; .param .b32 b; st.param.b64 [a], d;
    call (b), vprintf, (a, a); }";
const LOCK: &str = "spin: atom.global.cas.b32 r, [d], 0, 1; setp.ne.u32 q, r, 0; @q bra spin;
    st.volatile.global.b32 [d], 0;";

/// Translates a body in which `t` is the thread, `d` a pointer, and `p` differs between lanes.
fn translated(body: &str, emit: Emit) -> String {
    translated_for("gfx1030", body, emit)
}

fn translated_for(gpu: &str, body: &str, emit: Emit) -> String {
    translated_with(gpu, SharedMemory::InLds, body, emit)
}

/// `dynamic` is the launch's shared memory.
fn translated_with(gpu: &str, shared: SharedMemory, body: &str, emit: Emit) -> String {
    let text = format!(
        ".version 7.8\n.target sm_80\n.address_size 64
        .extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);
        .extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c, .param .b64 d,
            .param .b64 e);
        .extern .shared .align 16 .b8 dynamic[];
        .entry k(.param .b64 data) {{
            .reg .pred p, q; .reg .b32 r, t; .reg .b64 d, e;
            ld.param.b64 d, [data]; mov.u32 t, %tid.x; and.b32 r, t, 1; setp.eq.u32 p, r, 0;
            {body}
            end: ret;
        }}"
    );
    let (input, target) = (link::kernel_of(&text, "k").unwrap(), Target::from_name(gpu).unwrap());
    let variant = Variant { shared, ..Variant::new(BlockShape::Exact([128, 1, 1])) };
    let switches = Switches { every_pass: true, ..Switches::default() };
    translate_with(&input, &target, &variant, emit, switches).unwrap().text
}

fn changes(pass: &str, body: &str) -> bool {
    let listing = translated(body, Emit::Ir);
    let stages: Vec<_> = listing.split("; after ").filter_map(|it| it.split_once('\n')).collect();
    let at = stages.iter().position(|(name, _)| *name == pass).unwrap();
    stages[at].1 != stages[at - 1].1
}

fn either(first: &str, second: &str) -> String {
    format!("@p bra other; {first} bra end; other: {second}")
}

fn shuffle(mask: &str) -> String {
    format!("shfl.sync.idx.b32 r, t, 0, 31, {mask}; st.global.b32 [d], r;")
}

fn scheduled_regions(body: &str) -> u32 {
    let listing = translated(body, Emit::Ir);
    let count = listing.rsplit_once("; regions in which lanes are scheduled: ");
    count.map_or(0, |(_, rest)| rest.lines().next().unwrap().parse().unwrap())
}

#[test]
fn a_block_of_a_whole_grid_loads_no_offset() {
    let text = translated("mov.u32 r, %ctaid.y; st.global.b32 [d], r;", Emit::Llvm);
    assert_eq!(text.matches(" = load ").count(), 1, "{text}");
}

#[test]
fn lanes_are_scheduled_only_if_they_can_wait_for_each_other() {
    let both = either(&shuffle("-1"), &shuffle("-1"));
    let transpose = "movmatrix.sync.aligned.m8n8.trans.b16 r, t; st.global.b32 [d], r;";
    let retry = "ld.global.b32 r, [d]; again: mov.b32 t, r; atom.global.cas.b32 r, [d], t, 5;
        setp.ne.u32 q, r, t; @q bra again; st.global.b32 [d + 4], r;";
    let done_flag = "again: atom.global.cas.b32 r, [d], 0, 1; setp.ne.u32 q, r, 0;
        @!q st.volatile.global.b32 [d], 0; @q bra again; bar.sync 0;";
    let counted = "again: atom.global.add.u32 r, [d], 1; setp.eq.u32 q, r, 9;
        @q st.global.b32 [d + 4], t; add.u32 t, t, 7; setp.lt.u32 q, t, 500; @q bra again;
        st.global.b32 [d + 8], t;";
    let masked = |mask: &str| format!("{{ .reg .b32 m; {mask} {} }}", shuffle("m"));
    let active = masked("activemask.b32 m;");
    let voted = |vote: &str| {
        let shuffle = shuffle("m");
        format!(".reg .b32 m; vote.sync.ballot.b32 m, {vote}, -1; @!p bra after; {shuffle} after:")
    };
    let cases = [
        (1, LOCK.into()),
        (1, LOCK.replace("st.volatile", "st")),
        (1, LOCK.replace("st.volatile.global.b32 [d], 0;", "st.global.b32 [d], 0; bar.sync 0;")),
        (0, LOCK.replace("st.volatile", "bar.sync 0; st.volatile")),
        (2, format!("{{ {LOCK} }} bar.sync 0; {{ {LOCK} }}")),
        (0, format!("setp.ne.u32 p, t, 0; @p bra end; {LOCK}")),
        (1, done_flag.into()),
        (0, retry.into()),
        (1, retry.replace("setp.ne.u32 q, r, t", "setp.ne.u32 q, r, 0")),
        (0, counted.into()),
        (1, counted.replace("add.u32 t, t, 7", "@!q add.u32 t, t, 7")),
        (1, both.clone()),
        (0, format!("setp.lt.u32 p, t, 64; {both}")),
        (0, either(&shuffle("0xaaaaaaaa"), &shuffle("0x55555555"))),
        (0, either(&active, &active)),
        (1, format!(".reg .b32 m; activemask.b32 m; {}", either(&shuffle("m"), &shuffle("m")))),
        (0, voted("p") + &shuffle("-1")),
        (1, voted("!p") + &shuffle("-1")),
        (0, format!("@p bra after; {} after: bar.sync 0; {}", shuffle("-1"), shuffle("-1"))),
        (0, either(transpose, transpose)),
        (0, format!("{PRINTF} {PRINTF}")),
        (0, format!("{ASSERT} setp.lt.u32 p, t, 64; {both}")),
    ];
    for (regions, body) in cases {
        assert_eq!(scheduled_regions(&body), regions, "{body}");
    }
}

#[test]
fn a_lock_leaves_the_code_round_it_alone() {
    let work = |label: &str| {
        format!(
            "mov.b32 r, 0; {label}: {} add.u32 r, r, 1; setp.lt.u32 q, r, 99; @q bra {label};",
            shuffle("-1").replace(" r", " t")
        )
    };
    // The scheduler takes a ballot for each of its loops, and for each collective that it holds.
    let ballots = |body: &str| translated(body, Emit::Llvm).matches("amdgcn.ballot").count();
    let (before, after) = (work("first"), work("second"));
    assert!(ballots(LOCK) > 0);
    assert_eq!(ballots(&format!("{before} {LOCK} {after}")), ballots(LOCK));
}

#[test]
fn only_acquiring_gives_up_the_scalar_cache() {
    assert!(changes("scalar-cache", "membar.gl;"));
    assert!(changes("scalar-cache", &either("bar.sync 0;", "bar.sync 0;")));
    assert!(!changes("scalar-cache", "bar.sync 0; @p bar.sync 0; bar.sync 0;"));
    assert!(!changes("scalar-cache", "red.release.gpu.global.add.u32 [d], 1;"));
}

#[test]
fn asserts_share_their_code() {
    let assert = |number| format!("setp.eq.u32 p, t, {number}; {ASSERT}");
    let [one, many] =
        [1, 30].map(|count| translated(&(0..count).map(assert).collect::<String>(), Emit::Llvm));
    assert_eq!(many.matches("atomicrmw").count(), one.matches("atomicrmw").count());
    assert!(!many.contains("call i1 @f") && !many.contains("alloca"), "{many}");
}

#[test]
fn a_generic_access_to_shared_memory_is_direct() {
    let body = ".shared .b32 words[128]; cvta.shared.u64 e, words; mad.wide.u32 e, t, 4, e;
        st.volatile.b32 [e], t;";
    let text = translated(body, Emit::Llvm);
    let store = text.lines().find(|line| line.contains("store")).unwrap();
    assert!(store.contains("addrspace(3)"), "{text}");
}

/// How often each text is in a loop of two products on gfx1100. `row` is a lane's row address.
fn in_loop_of_products<const N: usize>(ty: &str, before: &str, texts: [&str; N]) -> [usize; N] {
    let words = if ty == "f32" { 4 } else { 2 };
    let sums = |tile| (0..words).map(|at| format!("c{}", tile * words + at)).collect::<Vec<_>>();
    let mma = |tile: usize| {
        let (c, b) = (sums(tile).join(", "), format!("b{}, b{}", 2 * tile, 2 * tile + 1));
        format!(
            "mma.sync.aligned.m16n8k16.row.col.{ty}.f16.f16.{ty}
                {{{c}}}, {{a0, a1, a2, a3}}, {{{b}}}, {{{c}}};"
        )
    };
    let each = |text: &str| {
        [0, 1].map(sums).concat().iter().map(|c| text.replace('C', c)).collect::<String>()
    };
    let body = format!(
        ".reg .b32 a<4>, b<4>, c<8>, row; {} mov.b32 r, 0;
        again: mad.lo.u32 row, t, 16, r; {before} {} {}
        add.u32 r, r, 1024; setp.lt.u32 q, r, 8192; @q bra again; {}",
        each("mov.b32 C, 0;"),
        mma(0),
        mma(1),
        each("st.volatile.global.b32 [d], C;"),
    );
    let text = translated_for("gfx1100", &body, Emit::Llvm);
    let body = text.split(":\n").find(|block| block.contains("wmma")).unwrap();
    texts.map(|it| body.matches(it).count())
}

const LOAD_A: &str = "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {a0, a1, a2, a3}, [row];";
const LOAD_B: &str = "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {b0, b1, b2, b3}, [row + 512];";

#[test]
fn a_loop_of_products_moves_nothing_between_lanes() {
    let loads_of_words = |step: u32| {
        let load = |at: u32| format!("ld.shared.b32 b{at}, [row + {}];", 512 * at);
        format!("mad.lo.u32 row, t, {step}, r; {}", String::from_iter((0..4).map(load)))
    };
    let counts = |ty, load_b: &str| {
        let texts = ["wmma", "load <4 x i32>", "bpermute", "dpp"];
        in_loop_of_products(ty, &format!("{LOAD_A} {load_b}"), texts)
    };
    for (ty, load_b) in [("f32", LOAD_B), ("f16", LOAD_B), ("f32", &loads_of_words(4))] {
        assert_eq!(counts(ty, load_b), [1, 4, 0, 0], "{ty}, {load_b}");
    }
    assert_eq!(counts("f32", &loads_of_words(8)), [1, 2, 8, 0]);
}

#[test]
fn sums_whose_rows_are_scaled_keep_their_layout() {
    let moves = |factors: [&str; 8]| {
        let scale = |(at, factor)| format!("mul.f32 c{at}, c{at}, {factor};");
        let scaling = String::from_iter(factors.into_iter().enumerate().map(scale));
        in_loop_of_products("f32", &format!("{LOAD_A} {LOAD_B} {scaling}"), ["dpp"])
    };
    // One change of layout, of the factors, against one of the sums each way.
    assert_eq!(moves(["t", "t", "r", "r", "t", "t", "r", "r"]), [16]);
    assert_eq!(moves(["t", "r", "t", "r", "t", "r", "t", "r"]), [32]);
}

#[test]
fn two_shallow_products_make_one_wmma_unless_the_sums_between_them_are_used() {
    let mma = "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32
        {c0, c1, c2, c3}, {t, r}, {t}, {c0, c1, c2, c3};";
    let keep = "st.volatile.global.b32 [d], c0;";
    for (between, expected) in [("bar.sync 0; @p st.global.b32 [d], t;", 1), (keep, 2)] {
        let body = format!(".reg .b32 c<4>; {mma} {between} {mma} {keep}");
        let text = translated_for("gfx1100", &body, Emit::Llvm);
        assert_eq!(text.matches("wmma").count(), expected, "{text}");
    }
}

#[test]
fn shared_memory_that_fits_in_lds_is_left_alone() {
    let with = |bytes: u32| format!(".shared .b8 all[{bytes}]; st.shared.b8 [all + 65535], t;");
    assert!(!changes("overflow", &with(65536)) && changes("overflow", &with(65537)));
    assert!(!changes("overflow", "st.shared.b8 [dynamic + 70000], t;"));
}

#[test]
fn only_accesses_that_may_fall_on_either_side_of_lds_are_tested() {
    // The stores of 16 bits to LDS, to the slot and to either, and the warp's tests.
    let count = |address: &str, offsets: &[u32]| {
        let stores = offsets.iter().map(|at| format!("st.shared.b16 [r + {at}], t;"));
        let body = format!(
            ".reg .b32 s; {address} mov.b32 s, dynamic; add.u32 r, r, s; {}",
            String::from_iter(stores)
        );
        let text = translated_with("gfx1030", SharedMemory::Overflowing, &body, Emit::Llvm);
        let stores = |pointer: &str| {
            text.lines().filter(|it| it.contains("store i16") && it.contains(pointer)).count()
        };
        let tests = text.lines().filter(|it| it.contains("= call") && it.contains("ballot"));
        [stores("addrspace(3)"), stores("addrspace(1)"), stores(", ptr %"), tests.count()]
    };
    let swizzled = "div.s32 r, t, 8; xor.b32 r, r, t; shl.b32 r, r, 1;";
    assert_eq!(count(swizzled, &[0, 65280, 65536]), [2, 1, 0, 0]);
    assert_eq!(count(swizzled, &[65282]), [1, 0, 1, 1]);
    assert_eq!(count("ld.global.b32 r, [d]; and.b32 r, r, 0x7ffe;", &[32768, 65536]), [1, 1, 0, 0]);
    assert_eq!(count("ld.global.b32 r, [d];", &[0, 256, 512]), [3, 0, 3, 1]);
}

#[test]
fn a_read_only_load_may_start_early_only_if_the_next_store_needs_it() {
    let (load, store) = ("ld.global.nc.b32 r, [d];", "st.global.b32 [d + 8], r;");
    assert!(changes("early-loads", &format!("{load} add.u32 r, r, t; {store}")));
    for between in ["bar.sync 0;", "st.global.b32 [d], t;", "red.global.add.u32 [d], 1;"] {
        assert!(!changes("early-loads", &format!("{load} {between} {store}")), "{between}");
    }
}

/// The loads, the barriers and the stores to shared memory of a body, as `L`, `|` and `S`.
fn copies_and_barriers(body: &str) -> String {
    let body = body
        .replace("COPY", "cp.async.cg.shared.global [t], [d], 16")
        .replace("COMMIT", "cp.async.commit_group")
        .replace("WAIT", "cp.async.wait_group");
    let marks = [("load <4", 'L'), ("s.barrier", '|'), ("store <4", 'S')];
    let mark = |line: &str| Some(marks.iter().find(|(text, _)| line.contains(text))?.1);
    translated(&body, Emit::Llvm).lines().filter_map(mark).collect()
}

#[test]
fn a_copy_lands_as_late_as_it_may() {
    for (body, expected) in [
        ("COPY; COPY; COMMIT; bar.sync 0; WAIT 0;", "LL|SS"),
        ("COPY; COMMIT; COPY; COMMIT; WAIT 1; bar.sync 0; WAIT 0;", "LLS|S"),
        ("COPY; COMMIT; @p COMMIT; WAIT 1; bar.sync 0;", "LS|"),
        ("COPY; cp.async.wait_all; bar.sync 0;", "LS|"),
        ("COPY; cp.async.mbarrier.arrive.shared.b64 [t]; bar.sync 0;", "LS|"),
        ("COPY; bar.sync 0; bar.sync 0;", "L|S|"),
        ("@p COPY; @p COPY; bar.sync 0;", "LL|SS"),
    ] {
        assert_eq!(copies_and_barriers(body), expected, "{body}");
    }
    let ring = "again: WAIT 1; bar.sync 0; bar.sync 0; COPY; COMMIT; bra again;";
    assert_eq!(copies_and_barriers(ring), "|S|L");
    assert!(copies_and_barriers(&"COPY;".repeat(17)).starts_with(&("L".repeat(16) + "SL")));
}

#[test]
fn a_copy_of_any_length_needs_no_branch() {
    let copy = |length: &str| {
        let body = format!("{length} cp.async.cg.shared.global [t], [d], 16, r;");
        translated(&body, Emit::Llvm)
    };
    let (all_or_none, any) = (copy("selp.b32 r, 16, 0, p;"), copy("selp.b32 r, 16, 5, p;"));
    assert!(!all_or_none.contains("br i1") && !any.contains("br i1"));
    assert!(!all_or_none.contains("extractelement") && any.contains("extractelement"));
}

#[test]
fn a_barrier_orders_global_memory_only_between_accesses_that_may_conflict() {
    // A letter for each fence: `G` if it orders global memory, and otherwise `s`.
    let fences = |shared, body: &str| {
        let body = body
            .replace("READ", "ld.global.b32 r, [d]; st.shared.b32 [t], r")
            .replace("WRITE", "st.global.b32 [d], t")
            .replace("BAR", "bar.sync 0");
        let text = translated_with("gfx1030", shared, &body, Emit::Llvm);
        let fences = text.lines().filter(|line| line.contains("  fence"));
        String::from_iter(fences.map(|line| if line.contains("!mmra") { 's' } else { 'G' }))
    };
    let repeated = |limit: &str| {
        format!(
            ".reg .b32 n, m; mov.u32 m, {limit}; mov.u32 n, 0; again: READ; BAR; BAR;
            add.u32 n, n, 1; setp.lt.u32 q, n, m; @q bra again; WRITE;"
        )
    };
    for (body, expected) in [
        ("READ; BAR; READ; BAR;", "ssss"),
        ("WRITE; BAR; BAR; READ;", "GGss"),
        ("WRITE; BAR; WRITE;", "GG"),
        ("WRITE; BAR;", "ss"),
        ("READ; BAR; BAR; WRITE;", "ssGs"),
        ("READ; BAR; @p WRITE;", "Gs"),
        ("ld.global.nc.b32 r, [d]; BAR; st.global.b32 [d], r;", "Gs"),
        ("cp.async.ca.shared.global [t], [d], 4; BAR; WRITE;", "ss"),
        ("ld.volatile.global.b32 r, [d]; BAR; READ;", "GG"),
        ("membar.gl; BAR; READ;", "GGG"),
        ("READ; BAR; red.global.add.u32 [d], 1;", "Gs"),
        ("again: BAR; READ; BAR; WRITE; bra again;", "GGGs"),
        (&repeated("%ctaid.x"), "ssGs"),
        (&repeated("%tid.x"), "GGGG"),
        (&format!("setp.lt.u32 p, t, 64; {}", either("WRITE; BAR;", "BAR; READ;")), "GGGG"),
    ] {
        assert_eq!(fences(SharedMemory::InLds, body), expected, "{body}");
    }
    let in_slot = "st.shared.b32 [dynamic + 70000], t; BAR; ld.volatile.shared.b32 r, [t];";
    assert!(fences(SharedMemory::Overflowing, in_slot).ends_with("GG"));
}

/// `p` is then the same throughout a warp, and differs between the two of a wave.
const BY_WARP: &str = "shr.u32 r, t, 5; and.b32 r, r, 1; setp.eq.u32 p, r, 0;";
const WRITE: &str = "st.global.b32 [d], t;";

#[test]
fn warps_that_share_a_wave_are_scheduled_only_where_one_could_hold_up_the_other() {
    let poll = "spin: ld.volatile.global.b32 r, [d]; setp.eq.u32 q, r, 0; @q bra spin;";
    let first_wave = "setp.lt.u32 p, t, 64;";
    let first_thread = "setp.ne.u32 p, t, 0;";
    for (body, is_scheduled) in [
        (format!("{BY_WARP} {}", either("bar.sync 0;", "bar.sync 0;")), true),
        (format!("{BY_WARP} {}", either("bar.sync 0;", WRITE)), true),
        (format!("{BY_WARP} {}", either(poll, WRITE)), true),
        (format!("bar.sync 1, 64; {WRITE}"), true),
        (format!("{first_wave} {}", either("bar.sync 0;", "bar.sync 0;")), false),
        (format!("{BY_WARP} {}", either(&shuffle("-1"), &shuffle("-1"))), false),
        (format!("{BY_WARP} @p bra end; bar.sync 0; {WRITE}"), false),
        (format!("{BY_WARP} @p {WRITE} bar.sync 0; {WRITE}"), false),
        (format!("{first_thread} @p bra after; {poll} after: bar.sync 0; {WRITE}"), false),
        (format!("again: bar.red.or.pred q, 0, p; {WRITE} @q bra again; {WRITE}"), false),
    ] {
        let listing = translated_for("gfx906", &body, Emit::Ir);
        assert_eq!(listing.contains("lanes are scheduled"), is_scheduled, "{body}");
    }
}

#[test]
fn mfma_is_used_only_where_both_warps_of_a_wave_come_to_it() {
    let product = "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {r, t}, {t, t}, {t}, {t, t};
        st.global.v2.b32 [d], {r, t};";
    for (body, uses_mfma) in [
        (product.to_owned(), true),
        (format!("{BY_WARP} @p bra end; {product}"), true),
        (format!("{product} {LOCK}"), true),
        (format!("{BY_WARP} {}", either(product, WRITE)), false),
        (format!("{LOCK} {product}"), false),
        (format!("bar.sync 1, 64; {product}"), false),
        // That holds for this block, but the choice must be the same for all.
        (format!("mov.u32 r, %tid.y; setp.eq.u32 p, r, 0; {}", either(WRITE, product)), false),
    ] {
        assert_eq!(translated_for("gfx908", &body, Emit::Ir).contains("Mfma"), uses_mfma, "{body}");
    }
}
