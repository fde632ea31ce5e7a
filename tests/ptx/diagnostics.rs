//! What a user is told about PTX that is malformed, or that no Radeon can run.

use super::*;

#[test]
fn an_instruction_without_an_equivalent_fails_only_its_kernel() {
    let kernels = [
        ("wgmma", "wgmma.fence.sync.aligned;"),
        ("tma", "prefetch.tensormap [%rd0];"),
        ("tensor", "cp.async.bulk.prefetch.tensor.1d.L2.global.tile [%rd0, {%r0}];"),
        ("cluster", "barrier.cluster.arrive;"),
        ("remote", "mapa.shared::cluster.u32 %r0, %r0, 1;"),
        ("multimem", "multimem.ld_reduce.and.b32 %r0, [%rd0];"),
        ("tcgen05", "tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;"),
    ];
    let mangled = |name: &str| format!("_Z{}{name}Pm", name.len());
    let mut text = SEVEN.replace("7.0", "8.7").replace("sm_75", "sm_100a");
    let mut places = Vec::new();
    for (name, instruction) in kernels {
        text += &format!(
            ".entry {}(.param .u64 out) {{\n.reg .u64 %rd0; .reg .u32 %r0;\n",
            mangled(name)
        );
        let line = text.lines().count() + 1;
        places.push(format!("kernel {name}(unsigned long*), line {line}, column 1: unsupported"));
        text += &format!("{instruction}\n}}\n");
    }
    let scratch = Scratch::new();
    let file = scratch.write("k.ptx", text);
    let names = kernels.iter().map(|(name, _)| mangled(name)).chain(["k".into()]);
    let requests: Vec<_> = names.map(|name| request("data", &file, &name)).collect();

    let (mut lines, stderr) = printed(&mut launcher(&requests));
    assert_eq!(lines.pop(), Some(seven()));
    assert_eq!(lines, vec!["cuLaunchKernel 801"; kernels.len()]);
    assert_eq!(stderr.lines().count(), kernels.len(), "{stderr}");
    for (message, (place, (_, instruction))) in stderr.lines().zip(places.iter().zip(kernels)) {
        assert!(message.contains(place) && message.contains(instruction), "{message}");
    }
}

#[test]
fn malformed_ptx_is_located_in_the_jit_log() {
    let cases = [
        (
            "], 7;",
            "] 7;",
            "kernel k, line 8, column 19: error: expected `;`, found `7`, in `st.u64 [%rd0] 7;`",
        ),
        (
            "ret;",
            "return;",
            "kernel k, line 9, column 5: error: `return` is not a PTX instruction, in `return;`",
        ),
        (
            "[out]",
            "[in]",
            "kernel k, line 7, column 5: error: `in` is not declared, in `ld.param.u64 %rd0, [in];`",
        ),
        (
            ".target sm_75",
            "",
            "line 3, column 1: error: expected `.target`, found `.address_size`, in `.address_size 64`",
        ),
        ("}", "", "line 5, column 1: error: this `{` is never closed, in `{`"),
    ];
    let (scratch, mut requests, mut expected) = (Scratch::new(), Vec::new(), Vec::new());
    for (number, (right, wrong, message)) in cases.into_iter().enumerate() {
        let file = scratch.write(&format!("{number}.ptx"), SEVEN.replace(right, wrong));
        for (door, call) in [("data", "cuModuleLoadDataEx"), ("link", "cuLinkAddData_v2")] {
            requests.push(request(door, &file, "k"));
            expected.push(format!("{call} 218 {message}"));
        }
    }
    assert_eq!(printed(&mut launcher(&requests)).0, expected);
}

#[test]
fn machine_code_alone_is_refused_with_advice() {
    for packaging in ["-fatbin", "-cubin"] {
        let scratch = Scratch::new();
        let options = [packaging, "-gencode=arch=compute_80,code=sm_80"];
        let image = scratch.nvcc(CUDA_VERSION, &options, &["portable.cu"]);
        let (lines, stderr) = printed(&mut launcher(&[request("data", &image, "k")]));
        assert!(lines[0].starts_with("cuModuleLoadDataEx 209"), "{lines:?}");
        assert!(stderr.contains("no PTX") && stderr.contains("code=compute_86"), "{stderr}");
    }
}
