//! How the time to compile a kernel grows with its size, and the translator's own time and memory.

use std::fs;
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use test_support::cuprite;

use super::compile::seconds;
use super::{Row, Target};

const FACTOR: usize = 10;
/// Of the smaller kernel.
const INSTRUCTIONS: usize = 5_000;
const TARGET: f64 = 12.0;
const RUNS: usize = 5;
/// The same with LLVM. Ten times this is as large as the largest kernels of most families in PyTorch.
const COMPILED_INSTRUCTIONS: usize = 2_000;
const COMPILED_TARGET: f64 = 15.0;

/// A kernel that repeats some text. In it `#` is the number of the repeat and `^` that of the next,
/// so that most registers are set once, as in nvcc's output.
struct Shape {
    name: &'static str,
    functions: &'static str,
    body: &'static str,
}

const SHAPES: [Shape; 5] = [
    Shape {
        name: "straight-line code",
        functions: "",
        body: "ld.global.f32 %x#, [%p#];
            mul.f32 %y#, %x#, %x#;
            add.f32 %sum^, %y#, %sum#;
            st.global.f32 [%p#+4], %sum^;
            add.s64 %p^, %p#, 128;",
    },
    Shape {
        name: "branches",
        functions: "",
        body: "ld.global.f32 %x#, [%p#];
            setp.lt.f32 %c#, %x#, %sum#;
            @%c# bra ELSE#;
            mul.f32 %y#, %x#, %sum#;
            bra.uni JOIN#;
            ELSE#: add.f32 %y#, %x#, %sum#;
            JOIN#: setp.gt.f32 %d#, %y#, 0f42000000;
            mov.f32 %result, %y#;
            @%d# bra END;
            shfl.sync.bfly.b32 %sum^, %y#, 1, 31, -1;
            add.s64 %p^, %p#, 128;",
    },
    Shape {
        name: "loops",
        functions: "",
        body: "mov.u32 %i#, %thread;
            mov.f32 %y#, %sum#;
            mov.u64 %p^, %p#;
            LOOP#: ld.global.f32 %x#, [%p^];
            fma.rn.f32 %y#, %x#, %x#, %y#;
            add.s64 %p^, %p^, 128;
            add.s32 %i#, %i#, 32;
            setp.lt.s32 %c#, %i#, %count;
            @%c# bra LOOP#;
            bar.sync 0;
            shfl.sync.down.b32 %sum^, %y#, 4, 31, -1;",
    },
    Shape {
        name: "calls",
        functions: ".func (.param .b32 out) f#(.param .b64 in) {
            .reg .b64 %a; .reg .f32 %v<2>;
            ld.param.u64 %a, [in];
            ld.f32 %v0, [%a+#0];
            mul.f32 %v1, %v0, %v0;
            st.param.f32 [out], %v1;
            ret; }",
        body: "{ .param .b64 in; .param .b32 out;
            st.param.b64 [in], %p0;
            call.uni (out), f#, (in);
            ld.param.f32 %x#, [out]; }
            add.f32 %sum^, %sum#, %x#;",
    },
    Shape {
        name: "local arrays",
        functions: "",
        body: "{ .local .align 16 .b8 array[16];
            mov.u64 %q#, array;
            st.local.v4.f32 [%q#], {%sum#, %sum0, %sum#, %sum0};
            ld.global.u64 %r#, [%p#];
            and.b64 %s#, %r#, 12;
            add.s64 %t#, %q#, %s#;
            ld.local.f32 %x#, [%t#]; }
            add.f32 %sum^, %sum#, %x#;
            add.s64 %p^, %p#, 128;",
    },
];

impl Shape {
    fn repeats(&self, instructions: usize) -> usize {
        instructions / [self.functions, self.body].concat().matches(";\n").count()
    }

    fn ptx(&self, repeats: usize) -> String {
        let repeated = |text: &str| -> String {
            let one = |at: usize| {
                text.replace('#', &at.to_string()).replace('^', &(at + 1).to_string()) + "\n"
            };
            (0..repeats).map(one).collect()
        };
        let (functions, body, n) = (repeated(self.functions), repeated(self.body), repeats + 1);
        format!(
            ".version 8.0\n.target sm_80\n.address_size 64\n{functions}
            .visible .entry kernel(.param .u64 data, .param .u32 count) {{
            .reg .pred %c<{n}>, %d<{n}>;
            .reg .b32 %i<{n}>, %thread, %count;
            .reg .f32 %x<{n}>, %y<{n}>, %sum<{n}>, %result;
            .reg .b64 %p<{n}>, %q<{n}>, %r<{n}>, %s<{n}>, %t<{n}>, %data;
            ld.param.u64 %data, [data];
            ld.param.u32 %count, [count];
            mov.u32 %thread, %tid.x;
            mad.wide.u32 %p0, %thread, 8, %data;
            ld.global.f32 %sum0, [%p0];
            {body}
            mov.f32 %result, %sum{repeats};
            END: st.global.f32 [%p0], %result;
            ret; }}"
        )
    }
}

/// Milliseconds of CPU time, and megabytes of peak resident memory.
type Cost = [f64; 2];

pub fn run(gpus: &[&str]) -> Result<Vec<Row>> {
    let (folder, mut rows) = (tempfile::tempdir()?, Vec::new());
    for gpu in gpus {
        for shape in &SHAPES {
            rows.push(to_code_object(shape, folder.path(), gpu)?);
        }
        for shape in &SHAPES {
            // The first is there to take away what the process costs with any kernel.
            const FEW: usize = 20;
            let repeats = shape.repeats(INSTRUCTIONS);
            let sizes = [0, repeats, FACTOR * repeats].map(|more| FEW + more);
            let files = sizes.map(|size| folder.path().join(format!("{size}.ptx")));
            let mut least = [[f64::MAX; 2]; 3];
            for (file, size) in files.iter().zip(sizes) {
                fs::write(file, shape.ptx(size))?;
            }
            for _ in 0..RUNS {
                for (file, least) in files.iter().zip(&mut least) {
                    let cost = translate(file, gpu)?;
                    *least = [0, 1].map(|at| least[at].min(cost[at]));
                }
            }
            let [fixed, small, large] = least;
            for (at, (figure, unit)) in
                [("Time", "CPU ms"), ("Memory", "MB")].into_iter().enumerate()
            {
                rows.push(Row {
                    what: format!(
                        "{figure} to translate {}, ten times the size / once",
                        shape.name
                    ),
                    gpu: gpu.to_string(),
                    unit,
                    ours: large[at] - fixed[at],
                    baseline: small[at] - fixed[at],
                    target: Target::Ratio(TARGET),
                });
            }
        }
    }
    Ok(rows)
}

/// The whole of `cuprite compile`, which makes full code.
fn to_code_object(shape: &Shape, folder: &Path, gpu: &str) -> Result<Row> {
    let file = folder.join("kernel.ptx");
    let least_of_two = |instructions| -> Result<f64> {
        fs::write(&file, shape.ptx(shape.repeats(instructions)))?;
        let mut compile = cuprite();
        compile.env("CUDA_CACHE_DISABLE", "1").arg("compile").arg(&file);
        compile.args(["--block", "256", "--gpu", gpu, "-o", "/dev/null"]);
        Ok(seconds(&mut compile)?.min(seconds(&mut compile)?))
    };
    Ok(Row {
        what: format!("From PTX to code object, {}, ten times the size / once", shape.name),
        gpu: gpu.into(),
        unit: "CPU s",
        ours: least_of_two(FACTOR * COMPILED_INSTRUCTIONS)?,
        baseline: least_of_two(COMPILED_INSTRUCTIONS)?,
        target: Target::Ratio(COMPILED_TARGET),
    })
}

fn translate(file: &Path, gpu: &str) -> Result<Cost> {
    // A process's peak memory can be read only while it lives, and a full pipe keeps it alive.
    let (mut output, writer) = io::pipe()?;
    // SAFETY: the descriptor is an open pipe.
    ensure!(unsafe { libc::fcntl(output.as_raw_fd(), libc::F_SETPIPE_SZ, 4096) } > 0, "no pipe");
    let before = milliseconds_of_children();
    let mut child = cuprite()
        .env("CUDA_CACHE_DISABLE", "1")
        .args(["compile", "--emit", "llvm", "--block", "256", "--gpu", gpu])
        .arg(file)
        .stdout(writer)
        .spawn()?;
    output.read_exact(&mut [0]).context("the kernel did not translate")?;
    let peak = peak_megabytes(child.id()).context("the process shows no peak of memory")?;
    io::copy(&mut output, &mut io::sink())?;
    ensure!(child.wait()?.success(), "the kernel did not translate");
    Ok([milliseconds_of_children() - before, peak])
}

fn peak_megabytes(process: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(kibibytes.parse::<f64>().ok()? * 1024.0 / 1e6)
}

pub fn milliseconds_of_children() -> f64 {
    // SAFETY: `rusage` is plain data, which the call fills in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime]
        .map(|it| it.tv_sec as f64 * 1e3 + it.tv_usec as f64 / 1e3)
        .iter()
        .sum()
}
