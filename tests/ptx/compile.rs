//! `cuprite compile`.

use std::collections::BTreeSet;

use test_support::cuprite;

use super::*;

fn compile(file: &Path, options: &[&str]) -> Command {
    let mut compile = cuprite();
    compile.arg("compile").arg(file).args(["--gpu", GPU]).args(options);
    compile
}

/// Standard error of a command that must fail.
fn complaint(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(!output.status.success(), "{command:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_program_compiled_ahead_compiles_nothing_when_it_runs() {
    let builds: [(&[&str], &[&str]); 2] = [
        (&["-arch=sm_80"], &["printf.cu"]),
        (&["-arch=sm_80", "-rdc=true"], &["rdc_main.cu", "rdc_shapes.cu"]),
    ];
    for (options, sources) in builds {
        let scratch = Scratch::new();
        let (program, cache) =
            (scratch.nvcc(CUDA_VERSION, options, sources), scratch.path("cache"));
        let lines = printed_quietly(compile(&program, &[]).env("CUPRITE_CACHE_DIR", &cache));
        assert!(lines[0].starts_with("2 of 2 kernels compiled for gfx1100"), "{lines:?}");

        let entries =
            || BTreeSet::from_iter(fs::read_dir(&cache).unwrap().map(|it| it.unwrap().path()));
        let before = entries();
        printed_quietly(on_gpu(GPU, &program).env("CUPRITE_CACHE_DIR", &cache));
        assert_eq!(entries(), before, "{sources:?}");
    }
}

/// Releases of HIP fill in different ones, and all refuse a launch that wants a buffer for calls to
/// the host on a machine without PCIe's atomics.
#[test]
fn kernels_ask_hip_for_no_hidden_argument() {
    for source in ["stack.cu", "printf.cu", "heap.cu", "faults.cu"] {
        let scratch = Scratch::new();
        let program = scratch.nvcc(CUDA_VERSION, &["-arch=compute_80", "-ptx"], &[source]);
        let assembly = printed_quietly(&mut compile(&program, &["--emit", "asm"]));
        let kinds = assembly.iter().filter_map(|line| line.split_once(".value_kind:"));
        assert_eq!(
            BTreeSet::from_iter(kinds.map(|(_, kind)| kind.trim())),
            ["by_value"].into(),
            "{source}"
        );
    }
}

#[test]
fn each_form_is_written() {
    let scratch = Scratch::new();
    let (file, object) = (scratch.write("k.ptx", SEVEN), scratch.path("k.co"));
    let emit = |form| output_of(&mut compile(&file, &["--emit", form, "--block", "8,4"])).unwrap();
    assert!(emit("ir").contains("Store"));
    assert!(emit("llvm").contains("amdgpu_kernel"));
    assert!(
        emit("asm").contains("s_endpgm") && emit("asm").contains(".max_flat_workgroup_size: 32")
    );
    output_of(compile(&file, &["-o"]).arg(&object)).unwrap();
    assert!(fs::read(object).unwrap().starts_with(b"\x7fELF"));
}

/// LLVM would make a dot product of these if it were allowed to contract them, and RDNA3's is inexact.
#[test]
fn multiply_adds_of_widened_halves_do_not_become_a_dot_product() {
    let scratch = Scratch::new();
    for fma in ["fma.rn.f32", "fma.rn.ftz.f32"] {
        let ptx = format!(
            ".version 7.0\n.target sm_80\n.address_size 64
            .entry k(.param .u64 data) {{
                .reg .b64 %at; .reg .b32 %a, %b; .reg .f16 %h<4>; .reg .f32 %f<4>, %sum;
                ld.param.u64 %at, [data]; ld.v2.b32 {{%a, %b}}, [%at]; ld.f32 %sum, [%at + 8];
                mov.b32 {{%h0, %h1}}, %a; mov.b32 {{%h2, %h3}}, %b;
                cvt.f32.f16 %f0, %h0; cvt.f32.f16 %f1, %h1; cvt.f32.f16 %f2, %h2; cvt.f32.f16 %f3, %h3;
                {fma} %sum, %f0, %f2, %sum; {fma} %sum, %f1, %f3, %sum; st.f32 [%at], %sum;
            }}"
        );
        let file = scratch.write("k.ptx", ptx);
        let assembly = output_of(&mut compile(&file, &["--emit", "asm"])).unwrap();
        assert!(assembly.contains("v_fma") && !assembly.contains("dot2"), "{assembly}");
    }
}

#[test]
fn common_idioms_take_no_needless_instruction() {
    let reduction =
        "max.f32 r, r, 0f00000000; shfl.sync.bfly.b32 s, r, 1, 31, -1; max.f32 r, r, s;";
    let walk = "mov.u32 s, %tid.x; mul.wide.u32 y, s, 4; ld.param.u64 x, [out];
        again: add.u64 z, x, y; st.volatile.global.b32 [z], r; ld.global.nc.b64 x, [x];
        setp.ne.u64 p, x, 0; @p bra again;";
    // The code, a part of an instruction, and how many have it.
    let cases = [
        ("cvt.rzi.s32.f32 r, r;", "s_waitcnt_depctr", 0),
        ("ex2.approx.ftz.f32 r, r; cvt.rzi.s32.f32 r, r;", "s_waitcnt_depctr", 1),
        ("mad.wide.s32 %rd0, r, 4, %rd0;", "v_lshlrev_b64", 0),
        (
            "ld.b64 x, [%rd0]; shl.b64 y, x, 9; shr.u64 x, x, 55; add.u64 %rd0, x, y;",
            "v_alignbit",
            2,
        ),
        ("rsqrt.approx.f32 r, r;", "v_cmp_class", 1),
        ("add.f32 r, r, 0f3727c5ac; rsqrt.approx.f32 r, r;", "v_cmp_class", 0),
        ("ld.s8 s, [%rd0 + 4]; dp4a.s32.s32 r, r, r, 0; mul.lo.s32 r, r, s;", "v_mul_lo", 0),
        ("ld.s8 s, [%rd0 + 4]; dp4a.s32.s32 r, r, r, r; mul.lo.s32 r, r, s;", "v_mul_lo", 1),
        (walk, "v_add_co_u32", 0),
        (reduction, "v_max_f32_dpp", 1),
    ];
    let scratch = Scratch::new();
    for (code, instruction, count) in cases {
        let body = format!(
            ".reg .pred p; .reg .b32 r, s; .reg .b64 x, y, z; mov.u32 r, %tid.x; mad.wide.u32 %rd0, r, 8, %rd0;
            ld.b32 r, [%rd0]; {code} st.b32 [%rd0], r;"
        );
        let file = scratch.write("k.ptx", SEVEN.replace("st.u64 [%rd0], 7;", &body));
        let assembly = output_of(&mut compile(&file, &["--emit", "asm", "--block", "64"])).unwrap();
        assert_eq!(assembly.matches(instruction).count(), count, "{code}\n{assembly}");
    }
}

#[test]
fn an_instruction_without_an_equivalent_compiles_with_a_note() {
    let scratch = Scratch::new();
    let file = scratch.write("k.ptx", SEVEN.replace("ret;", "wgmma.fence.sync.aligned;"));
    let (lines, stderr) = printed(&mut compile(&file, &[]));
    assert!(lines[0].starts_with("1 of 1 kernels"), "{lines:?}");
    assert!(stderr.contains("kernel k, line 9, column 5: unsupported: `wgmma"), "{stderr}");
}

#[test]
fn kernels_are_chosen_by_either_name_and_fail_alone() {
    const TOO_MUCH_SHARED: &str = ".shared .b8 bytes[101377];";
    let scratch = Scratch::new();
    let file =
        scratch.write("k.ptx", format!("{SEVEN}.entry _Z3badIiEvT_() {{ {TOO_MUCH_SHARED} }}"));
    for name in ["_Z3badIiEvT_", "bad", "bad<int>", "void bad<int>(int)"] {
        assert!(
            complaint(&mut compile(&file, &["--kernel", name])).contains("shared memory"),
            "{name}"
        );
    }
    assert!(
        complaint(&mut compile(&file, &["--kernel", "ba"])).contains("\n  void bad<int>(int)\n  k")
    );
    assert!(complaint(&mut compile(&file, &["--emit", "obj"])).contains("--kernel"));
    let all = compile(&file, &[]).output().unwrap();
    assert!(!all.status.success() && all.stdout.starts_with(b"1 of 2 kernels"));
}

/// CUB's scans publish a flag and a 64-bit sum in one store.
#[test]
fn an_ordered_access_of_16_bytes_is_one_instruction() {
    let scratch = Scratch::new();
    for order in ["relaxed.gpu", "volatile", "relaxed.cta.shared"] {
        for (ty, operand, change) in [
            ("b128", "w", "mov.b128 {x, y}, w; mov.b128 w, {1, y}"),
            ("v2.b64", "{x, y}", "mov.b64 x, 1"),
        ] {
            let body = format!(
                ".reg .b64 x, y; .reg .b128 w;
                ld.{order}.{ty} {operand}, [%rd0]; {change}; st.{order}.{ty} [%rd0+16], {operand};"
            );
            let file = scratch.write("k.ptx", SEVEN.replace("st.u64 [%rd0], 7;", &body));
            let assembly = printed_quietly(&mut compile(&file, &["--emit", "asm"]));
            let wide = assembly.iter().filter(|it| it.contains("_b128 v"));
            assert_eq!(wide.count(), 2, "{order}.{ty}: {assembly:#?}");
        }
    }
}

/// LLVM by itself would see no store before the barrier, and leave its waits out.
#[test]
fn a_barrier_in_a_loop_waits_for_the_stores_of_the_trip_before() {
    let body = ".reg .pred p; .reg .b32 r; .shared .b32 word; mov.b32 r, 0;
        again: bar.sync 0; add.s32 r, r, 1; st.global.b32 [%rd0], r; st.volatile.shared.b32 [word], r;
        setp.lt.u32 p, r, 1000003; @p bra again;";
    let scratch = Scratch::new();
    let file = scratch.write("k.ptx", SEVEN.replace("st.u64 [%rd0], 7;", body));
    let waits = ["s_waitcnt_vscnt null, 0x0", "lgkmcnt(0)"];
    for (gpu, waits) in [("gfx1030", waits), ("gfx1100", waits), ("gfx1201", ["storecnt", "dscnt"])]
    {
        let mut compile = cuprite();
        compile.args(["compile", "--emit", "asm", "--gpu", gpu]).arg(&file);
        let assembly = printed_quietly(&mut compile).join("\n");
        let (before, _) = assembly.split_once("s_barrier").unwrap();
        let (_, in_loop) = before.rsplit_once(".LBB").unwrap();
        assert!(waits.iter().all(|wait| in_loop.contains(wait)), "{gpu}: {assembly}");
    }
}

#[test]
fn a_copy_stays_in_flight_across_a_barrier_that_waits_for_lds() {
    let body = ".reg .b32 r, t; .reg .b64 a; .shared .align 16 .b8 tile[4096];
        mov.u32 t, %tid.x; mad.wide.u32 a, t, 16, %rd0; mov.u32 r, tile; mad.lo.u32 r, t, 16, r;
        cp.async.cg.shared.global [r], [a], 16; cp.async.commit_group; st.shared.b32 [r + 2048], t;
        bar.sync 0; cp.async.wait_group 0; ld.shared.b32 t, [tile + 2048]; ld.shared.b32 r, [r];
        add.u32 t, t, r; st.global.b32 [a], t;";
    let scratch = Scratch::new();
    let file = scratch.write("k.ptx", SEVEN.replace("st.u64 [%rd0], 7;", body));
    for (gpu, lds, global) in [
        ("gfx1030", "lgkmcnt(0)", "vmcnt"),
        ("gfx1100", "lgkmcnt(0)", "vmcnt"),
        ("gfx1201", "dscnt", "loadcnt"),
    ] {
        let mut compile = cuprite();
        compile.args(["compile", "--emit", "asm", "--gpu", gpu]).arg(&file);
        let assembly = printed_quietly(&mut compile).join("\n");
        let (code, _) = assembly.split_once("s_endpgm").unwrap();
        let (_, in_flight) = code.split_once("global_load").unwrap();
        let (before, after) = in_flight.split_once("s_barrier").unwrap();
        let (_, after_store) = before.split_once("ds_").unwrap();
        assert!(after_store.contains(lds) && !before.contains(global), "{gpu}: {assembly}");
        assert!(after.contains(global) && !after.contains("_inv"), "{gpu}: {assembly}");
    }
}

/// Older releases of CUB poll a flag and a 64-bit sum with one such load.
#[test]
fn wide_loads_that_pass_the_cache_by_overlap_unless_the_kernel_polls() {
    let scratch = Scratch::new();
    let assembly = |between: &str| {
        let body = format!(
            ".reg .b64 a, w, x, y, z; .reg .b32 t; .reg .pred p;
            mov.u32 t, %tid.x; mad.wide.u32 a, t, 16, %rd0;
            again: ld.global.cg.v2.b64 {{w, x}}, [a]; ld.global.cg.v2.b64 {{y, z}}, [a + 512]; {between}
            st.global.cg.v2.b64 [a + 1024], {{x, y}}; st.global.cg.v2.b64 [a + 2048], {{z, w}};"
        );
        let file = scratch.write("k.ptx", SEVEN.replace("st.u64 [%rd0], 7;", &body));
        printed_quietly(&mut compile(&file, &["--emit", "asm"]))
    };
    let count = |lines: &[String], parts: &[&str]| {
        lines.iter().filter(|line| parts.iter().all(|part| line.contains(part))).count()
    };
    let straight = assembly("");
    let first_wait = straight.iter().position(|line| line.contains("vmcnt")).unwrap();
    assert_eq!(count(&straight[..first_wait], &["global_load_b64", "glc"]), 4, "{straight:#?}");
    assert_eq!([&["global_store_b128"], &["vscnt"]].map(|it| count(&straight, it)), [2, 0]);
    let polling = assembly("setp.eq.u64 p, w, 0; @p bra again;");
    assert_eq!(count(&polling, &["global_load_b128", "glc"]), count(&polling, &["global_load"]));
}

#[test]
fn bad_input_is_named() {
    let scratch = Scratch::new();
    let seven = scratch.write("k.ptx", SEVEN);
    let cases: [(&Path, &[&str], &str); 8] = [
        (&scratch.path("absent"), &[], "absent: No such file"),
        (&scratch.write("source.cu", "int main() {}"), &[], "neither a fat binary nor PTX"),
        (&scratch.write("empty.ptx", ""), &[], "is empty"),
        (&scratch.write("wide.ptx", b"\xff\xfe.\0v\0"), &[], "UTF-16"),
        (Path::new("/bin/sh"), &[], "no fat binary"),
        (&scratch.write("new.ptx", SEVEN.replace("7.0", "99.1") + ".future;"), &[], "version 99.1"),
        (&seven, &["--block", "64,64"], "at most 1024 threads"),
        (&seven, &["--block", "0"], "--block"),
    ];
    for (file, options, message) in cases {
        let complaint = complaint(&mut compile(file, options));
        assert!(complaint.contains(message), "{complaint}");
    }
    assert!(
        complaint(cuprite().args(["compile", "--gpu", "sm_80"]).arg(&seven)).contains("gfx1030")
    );
    assert!(complaint(compile(&seven, &[]).env("CUDA_CACHE_DISABLE", "1")).contains("turned off"));
}

#[test]
fn gpus_that_are_not_emulated_get_code() {
    let scratch = Scratch::new();
    for source in ["portable.cu", "printf.cu", "heap.cu"] {
        let file = scratch.nvcc(CUDA_VERSION, &["-ptx", "-arch=compute_80"], &[source]);
        for gpu in ["gfx1010", "gfx1151", "gfx1201"] {
            printed_quietly(cuprite().args(["compile", "--gpu", gpu]).arg(&file));
        }
    }
}
