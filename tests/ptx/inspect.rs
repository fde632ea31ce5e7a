//! `cuprite inspect`.

use serde_json::{Value, json};
use test_support::cuprite;

use super::*;

/// The exit status, and what was printed.
fn inspect(file: &Path, options: &[&str]) -> (i32, String) {
    let output = cuprite().arg("inspect").arg(file).args(options).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), text)
}

fn as_json(file: &Path) -> Value {
    let (status, text) = inspect(file, &["--json"]);
    let report: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(report["runs"], status == 0);
    report
}

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
fn each_kernel_of_a_program_is_listed_once_with_or_without_ptx() {
    for (code, ptx) in [("[sm_80,compute_80]", json!(80)), ("sm_80", Value::Null)] {
        let scratch = Scratch::new();
        let options = [&format!("-gencode=arch=compute_80,code={code}"), "-rdc=true"];
        let program = scratch.nvcc(CUDA_VERSION, &options, &["rdc_main.cu", "rdc_shapes.cu"]);
        let report = as_json(&program);
        let mut kernels = report["files"][0]["kernels"].clone();
        kernels.as_array_mut().unwrap().sort_by_key(|kernel| kernel["demangled"].to_string());
        assert_eq!(column(&kernels, "demangled"), json!(["make()", "use()"]));
        assert_eq!(column(&kernels, "ptx"), json!([ptx, ptx]));
        assert_eq!(report["runs"], !ptx.is_null());
        assert_eq!(inspect(&program, &[]).1.contains("code=compute_86"), ptx.is_null());
    }
}

#[test]
fn kernels_are_found_in_the_libraries_that_a_program_links_to() {
    let scratch = Scratch::new();
    let options = ["-arch=compute_80", "-shared", "-Xcompiler=-fPIC"];
    let library = scratch.nvcc(CUDA_VERSION, &options, &["portable.cu"]);
    fs::rename(library, scratch.path("libkernels.so")).unwrap();
    let mut cc = Command::new("cc");
    cc.current_dir(scratch.path("")).arg(scratch.write("main.c", "int main() {}"));
    output_of(cc.args(["-L.", "-Wl,--no-as-needed,-rpath,$ORIGIN", "-lkernels"])).unwrap();
    let files = &as_json(&scratch.path("a.out"))["files"];
    assert!(files[0]["path"].as_str().unwrap().ends_with("/libkernels.so"), "{files}");
    assert_eq!(files[0]["kernels"][0]["ptx"], 80);
}

#[test]
fn a_kernel_that_would_not_translate_is_explained() {
    let scratch = Scratch::new();
    let file =
        scratch.write("k.ptx", format!("{SEVEN}.entry _Z3badv() {{ wgmma.fence.sync.aligned; }}"));
    let (status, text) = inspect(&file, &[]);
    assert_eq!(status, 1);
    assert!(text.contains("kernel bad(), line 11, column 20: unsupported"), "{text}");
    assert!(text.contains("1 of 2 kernels translate"), "{text}");
    assert_eq!(inspect(&scratch.write("k.ptx", SEVEN), &[]).0, 0);
}

#[test]
fn folders_and_wheels_are_searched_and_libraries_judged() {
    let scratch = Scratch::new();
    let mut user = llvm("clang");
    let shared = ["-shared", "-nostdlib", "-fuse-ld=lld", "-xc", "/dev/null"];
    user.args(shared).arg("-xnone");
    for name in [
        "libcuda.so.1",
        "libcudart.so.12",
        "libcufft.so.11",
        "libcudss.so.0",
        "libnccl.so.2",
        "libz.so.1",
    ] {
        let mut library = llvm("clang");
        library.args(shared).arg(format!("-Wl,-soname,{name}")).arg("-o").arg(scratch.path(name));
        output_of(&mut library).unwrap();
        user.arg(scratch.path(name));
    }
    fs::create_dir(scratch.path("package")).unwrap();
    output_of(user.arg("-o").arg(scratch.path("package/user.so"))).unwrap();
    scratch.write("package/k.ptx", SEVEN);
    scratch.write("package/broken.ptx", SEVEN.replace("ret;", "ret"));
    scratch.write("package/notes.txt", "no code");
    let mut zip = Command::new("python3");
    output_of(zip.current_dir(scratch.path("")).args(["-m", "zipfile", "-c", "p.whl", "package"]))
        .unwrap();

    for (root, inside) in [("package", "package"), ("p.whl", "p.whl/package")] {
        let files = &as_json(&scratch.path(root))["files"];
        let paths = ["broken.ptx", "k.ptx", "user.so"].map(|it| scratch.path(inside).join(it));
        assert_eq!(column(files, "path"), json!(paths));
        assert!(files[0]["errors"][0].as_str().unwrap().contains("line 10"));
        assert_eq!(column(&files[1]["kernels"], "problem"), json!([null]));
        let statuses = column(&files[2]["libraries"], "status");
        assert_eq!(statuses, json!(["replaced", "works", "works", "not-replaced", "replaced"]));
    }
}

#[test]
fn what_is_not_cuda_is_said_so() {
    let scratch = Scratch::new();
    let cases: [(&Path, i32, &str); 4] = [
        (Path::new("/bin/sh"), 0, "holds no CUDA code"),
        (&scratch.path("absent"), 1, "absent: No such file"),
        (&scratch.write("source.cu", "int main() {}"), 1, "neither a fat binary nor PTX"),
        (&scratch.write("cut.whl", b"PK\x03\x04 and no more"), 1, "cut.whl: invalid Zip"),
    ];
    for (file, status, message) in cases {
        let found = inspect(file, &[]);
        assert!(found.0 == status && found.1.contains(message), "{found:?}");
    }
}
