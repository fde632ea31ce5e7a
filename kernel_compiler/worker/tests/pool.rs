//! The pool and the real worker together, and the pool against workers that misbehave.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use kernel_compiler::pool::{Effort, Failure, Output, Pool, WorkerError};
use tempfile::TempDir;

const WORKER: &str = env!("CARGO_BIN_EXE_cuprite-worker");

fn kernel(body: &str) -> String {
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %p, float %x) {{\n{body}\nret void\n}}\n\
         !llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"amdhsa_code_object_version\", i32 500}}\n"
    )
}

fn good_kernel() -> String {
    kernel("%y = fmul float %x, %x\nstore float %y, ptr addrspace(1) %p")
}

fn pool(worker: impl AsRef<Path>) -> (Pool, TempDir) {
    let folder = TempDir::new().unwrap();
    (Pool::new(worker.as_ref().into(), folder.path().join("failed")), folder)
}

/// Compiles a module that must fail, and checks that it was saved.
fn failure(pool: &Pool, ir: &str) -> Failure {
    match pool.compile("gfx1100", ir, Output::Object, Effort::Full) {
        Err(WorkerError::Failed { failure, saved_ir }) => {
            let saved = saved_ir.unwrap();
            assert_eq!(fs::read_to_string(&saved).unwrap(), ir);
            assert_eq!(saved.metadata().unwrap().permissions().mode() & 0o777, 0o600);
            failure
        }
        other => panic!("{other:?}"),
    }
}

#[test]
fn makes_each_output_for_the_named_gpu() {
    let (pool, _folder) = pool(WORKER);
    let text = |gpu, output| {
        String::from_utf8(pool.compile(gpu, &good_kernel(), output, Effort::Full).unwrap()).unwrap()
    };
    for (gpu, elf_machine) in [("gfx1030", 0x36), ("gfx1100", 0x41)] {
        let object = pool.compile(gpu, &good_kernel(), Output::Object, Effort::Full).unwrap();
        assert_eq!((&object[..4], object[16], object[48]), (&b"\x7fELF"[..], 3, elf_machine));
        assert_eq!(
            object,
            pool.compile(gpu, &good_kernel(), Output::Object, Effort::Full).unwrap()
        );
        let assembly = text(gpu, Output::Assembly);
        assert!(assembly.contains("v_mul_f32") && assembly.contains(gpu), "{assembly}");
        assert!(text(gpu, Output::OptimisedIr).contains("fmul float"));
    }
}

#[test]
fn the_background_makes_the_same_code_as_the_foreground() {
    let (pool, _folder) = pool(WORKER);
    let code = pool.compile_in_background("gfx1100", &good_kernel()).unwrap();
    assert_eq!(
        code,
        pool.compile("gfx1100", &good_kernel(), Output::Object, Effort::Full).unwrap()
    );
    let error = pool.compile_in_background("gfx1100", &kernel("%y = nonsense")).unwrap_err();
    assert!(matches!(error, WorkerError::Failed { failure: Failure::Refused(_), saved_ir: None }));
}

#[test]
fn calls_that_do_not_recurse_need_no_dynamic_stack_at_either_effort() {
    let (pool, _folder) = pool(WORKER);
    let function =
        |name, body| format!("define internal void @{name}() noinline {{\n{body}\nret void }}\n");
    let ir = function("inner", "call void asm sideeffect \"\", \"\"()")
        + &function("outer", "call void @inner()")
        + &kernel("call void @outer()").replacen('{', "norecurse {", 1);
    for effort in [Effort::Quick, Effort::Full] {
        let assembly = pool.compile("gfx1100", &ir, Output::Assembly, effort).unwrap();
        let assembly = String::from_utf8(assembly).unwrap();
        assert!(assembly.contains(".uses_dynamic_stack: false"), "{effort:?}: {assembly}");
    }
}

/// LLVM would count one as the instruction that a hazard needs. Its assembly shows it as a comment.
#[test]
fn no_scheduling_barrier_is_left_when_hazards_are_looked_for() {
    let (pool, _folder) = pool(WORKER);
    let barriers =
        "call void @llvm.amdgcn.sched.barrier(i32 0)\ncall void @llvm.amdgcn.wave.barrier()";
    let ir = kernel(&format!("{barriers}\nstore float %x, ptr addrspace(1) %p"));
    let assembly = pool.compile("gfx1010", &ir, Output::Assembly, Effort::Full).unwrap();
    let assembly = String::from_utf8(assembly).unwrap();
    let has_barrier = assembly.contains("sched_barrier") || assembly.contains("wave barrier");
    assert!(assembly.contains("global_store") && !has_barrier, "{assembly}");
}

#[test]
fn a_bad_module_fails_alone() {
    let (pool, _folder) = pool(WORKER);
    let undefined = "declare hidden void @absent()\n".to_owned() + &kernel("call void @absent()");
    let aborts = kernel(
        "%y = call i32 @llvm.amdgcn.ds.ordered.add(ptr addrspace(2) null, i32 1, i32 0, i32 0, \
         i1 false, i32 0, i1 false, i1 true)\nstore i32 %y, ptr addrspace(1) %p",
    );
    for (ir, expected) in [
        (kernel("%y = nonsense"), "kernel:2:6"),
        (kernel("%y = fadd float %y, %x"), "Only PHI nodes may reference their own value"),
        (kernel("call void asm sideeffect \"v_nonsense\", \"\"()"), "invalid instruction"),
        (undefined, "absent"),
        (aborts, "ds_ordered_count"),
    ] {
        let message = failure(&pool, &ir).to_string();
        assert!(message.contains(expected), "{message}");
        pool.compile("gfx1100", &good_kernel(), Output::Object, Effort::Full).unwrap();
    }
}

#[test]
fn more_threads_than_workers_all_get_their_own_answer() {
    let (pool, _folder) = pool(WORKER);
    std::thread::scope(|scope| {
        for value in 1000..1008 {
            let pool = &pool;
            scope.spawn(move || {
                let ir = kernel(&format!("store i32 {value}, ptr addrspace(1) %p"));
                let ir = pool.compile("gfx1030", &ir, Output::OptimisedIr, Effort::Full).unwrap();
                assert!(String::from_utf8(ir).unwrap().contains(&format!("store i32 {value},")));
            });
        }
    });
}

#[test]
fn a_forked_child_and_its_parent_compile_at_once_and_have_no_children_left() {
    let (pool, _folder) = pool(WORKER);
    let compile = |gpu| pool.compile(gpu, &good_kernel(), Output::Object, Effort::Full).ok();
    let (for_parent, for_child) = (compile("gfx1030"), compile("gfx1100"));
    assert!(for_parent.is_some() && for_child.is_some());
    // SAFETY: the child only uses the pool, which is the point, and leaves through `_exit`.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            let right = (0..10).all(|_| compile("gfx1100") == for_child);
            let childless = libc::waitpid(-1, std::ptr::null_mut(), libc::WNOHANG) == -1;
            libc::_exit(i32::from(!(right && childless)));
        }
        assert!((0..10).all(|_| compile("gfx1030") == for_parent));
        let mut status = -1;
        assert_eq!((libc::waitpid(child, &mut status, 0), status), (child, 0));
    }
}

#[test]
fn missing_dead_and_stuck_workers_are_errors() {
    let scripts = TempDir::new().unwrap();
    let error =
        pool(scripts.path().join("absent")).0.compile("gfx1100", "", Output::Object, Effort::Full);
    assert!(matches!(error, Err(WorkerError::Start { .. })), "{error:?}");

    // The worker is gone before the request is written, which must raise no SIGPIPE.
    // SAFETY: restores the default action, which Rust's start-up code replaced.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    let (dead, _folder) = pool("/bin/false");
    assert!(matches!(failure(&dead, &good_kernel()), Failure::Died(_)));

    let silent = scripts.path().join("silent");
    // Written by another process: a descriptor open for writing here could leak into a sibling
    // test's fork, and make the script busy.
    let write = "printf '#!/bin/sh\\nexec 3<&0\\ncat <&3 >/dev/null &\\n' >\"$0\"";
    assert!(std::process::Command::new("sh").args(["-c", write]).arg(&silent).status().is_ok());
    fs::set_permissions(&silent, fs::Permissions::from_mode(0o755)).unwrap();
    let (stuck, _folder) = pool(silent);
    let stuck = stuck.with_time_limit(Duration::from_millis(50));
    assert!(matches!(failure(&stuck, &good_kernel()), Failure::Stuck(_)));
}
