//! Our cuDNN's convolutions beside MIOpen's, and one of PyTorch's beside the least that its WMMA could cost.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use test_support::{deps, emulated, emulated_on, output_of, root};

use super::gemm::{host_compiler, library_client};
use super::measure::{self, Kernel};
use super::row::geometric_mean;
use super::{Row, Target};
use crate::process::parallel_map;
use crate::setup::frameworks::{MIOPEN, ROCBLAS, TORCH};
use crate::setup::{self, HIP_SDK, LLVM};

/// A name, the types that it is run in, and the batch, inputs, side, outputs, taps and stride.
type Shape = (&'static str, &'static [&'static str], [u32; 6]);

/// Chosen before tuning. Stable Diffusion 1.5's are those of an image of 256 and of 512 pixels.
const SHAPES: [Shape; 6] = [
    ("ResNet-50, stem", &["f32", "f16"], [4, 3, 224, 64, 7, 2]),
    ("ResNet-50, 3 x 3", &["f32", "f16"], [4, 64, 56, 64, 3, 1]),
    ("ResNet-50, 1 x 1", &["f32", "f16"], [4, 256, 14, 1024, 1, 1]),
    ("ResNet-50, strided", &["f32", "f16"], [4, 256, 28, 256, 3, 2]),
    ("Stable Diffusion, outer", &["f16"], [1, 320, 32, 320, 3, 1]),
    ("Stable Diffusion, middle", &["f16"], [1, 1280, 8, 1280, 3, 1]),
];
const DIRECTIONS: [&str; 3] = ["forward", "data gradient", "filter gradient"];

/// The cost and the modelled time of all of a call's kernels.
type Figures = [f64; 2];

fn figures<'a>(kernels: impl Iterator<Item = &'a Kernel>) -> Figures {
    kernels
        .fold([0.0; 2], |[cost, time], it| [cost + it.cost as f64 / 1e6, time + it.microseconds()])
}

pub fn run(gpus: &[&str]) -> Result<Vec<Row>> {
    setup::ensure(&[&ROCBLAS, &MIOPEN])?;
    let folder = tempfile::tempdir()?;
    let [cudnn, miopen] = ["cudnn", "miopen"].map(|name| folder.path().join(name));
    output_of(library_client("convolution/cudnn.cpp", "libcudnn.so.9").arg("-o").arg(&cudnn))?;
    build_miopen_client(&miopen)?;

    let mut cases = Vec::new();
    for (name, types, sizes) in SHAPES {
        for (element, direction) in types.iter().flat_map(|it| (0..3).map(move |at| (it, at))) {
            let arguments =
                format!("{element} {direction} {}", sizes.map(|it| it.to_string()).join(" "));
            cases.push((format!("{name}, {element}, {}", DIRECTIONS[direction]), arguments));
        }
    }
    let mut rows = Vec::new();
    for gpu in gpus {
        let both = |(name, arguments): &(String, String)| {
            let arguments: Vec<_> = arguments.split(' ').collect();
            let ours = measure::observe(emulated(gpu), &cudnn, &arguments);
            let (_, ours) = ours.with_context(|| format!("cuDNN on {gpu}: {name}"))?;
            let theirs = fastest_solver(&miopen, gpu, &arguments);
            Ok([
                figures(ours.values()),
                theirs.with_context(|| format!("MIOpen on {gpu}: {name}"))?,
            ])
        };
        let sides = parallel_map(&cases, both).into_iter().collect::<Result<Vec<_>>>()?;
        println!("\n{gpu:50}cost/1e6  MIOpen's   ratio  model µs  MIOpen's   ratio");
        for ((name, _), [ours, theirs]) in cases.iter().zip(&sides) {
            let pair = |at: usize| {
                format!("{:10.1}{:10.1}{:8.2}", ours[at], theirs[at], ours[at] / theirs[at])
            };
            println!("{name:48}{}{}", pair(0), pair(1));
        }
        for (at, (name, unit)) in
            [("cost", measure::MILLIONS_UNIT), ("time", measure::TIME_UNIT)].into_iter().enumerate()
        {
            let [ours, baseline] =
                [0, 1].map(|side| geometric_mean(sides.iter().map(|it| it[side][at])));
            let what =
                format!("Geometric mean of {} convolutions, {name} / Debian's MIOpen", cases.len());
            rows.push(Row {
                what,
                gpu: gpu.to_string(),
                unit,
                ours,
                baseline,
                target: Target::Ratio(1.1),
            });
        }
        if let Some(floor) = measure::wmma_floor(gpu) {
            rows.push(against_floor(gpu, floor)?);
        }
    }
    Ok(rows)
}

fn libraries(folder: &str) -> PathBuf {
    deps(folder).join("usr/lib/x86_64-linux-gnu")
}

fn build_miopen_client(program: &Path) -> Result<String> {
    let mut compiler = host_compiler("convolution/miopen.cpp");
    for folder in [MIOPEN.folder, HIP_SDK.folder] {
        compiler.arg("-isystem").arg(deps(folder).join("usr/include"));
    }
    compiler.arg(libraries(MIOPEN.folder).join("libMIOpen.so.1"));
    compiler.arg(libraries(ROCBLAS.folder).join("libamdhip64.so.6"));
    // Those two need a newer C library than the linker sees.
    compiler.args(["-D__HIP_PLATFORM_AMD__", "-Wl,--allow-shlib-undefined"]);
    output_of(compiler.arg("-o").arg(program))
}

/// Of those that MIOpen's immediate mode offers, by modelled time. Its reference kernels are left out.
fn fastest_solver(program: &Path, gpu: &str, arguments: &[&str]) -> Result<Figures> {
    let run = |place: usize| {
        let (mut cuprite, cache) =
            (emulated_on("rocblas", gpu), root().join("target/miopen-cache"));
        cuprite.env("LD_LIBRARY_PATH", libraries(MIOPEN.folder));
        cuprite.env("MIOPEN_CUSTOM_CACHE_DIR", &cache).env("MIOPEN_USER_DB_PATH", &cache);
        cuprite
            .env("CLANG", deps(LLVM.folder).join("bin/clang"))
            .env("HIP_SDK", deps(HIP_SDK.folder));
        for direction in ["FWD", "BWD", "WRW"] {
            cuprite.env(format!("MIOPEN_DEBUG_CONV_DIRECT_NAIVE_CONV_{direction}"), "0");
        }
        let place = place.to_string();
        let (offered, kernels) =
            measure::observe(cuprite, program, &[arguments, &[&place]].concat())?;
        ensure!(
            !kernels.keys().any(|name| name.contains("naive")),
            "MIOpen ran a reference kernel"
        );
        Ok((offered.lines().count(), figures(kernels.values())))
    };
    let (offered, first) = run(0)?;
    (1..offered).try_fold(first, |best, place| {
        run(place).map(|(_, other)| if other[1] < best[1] { other } else { best })
    })
}

fn against_floor(gpu: &str, floor: f64) -> Result<Row> {
    const CHANNELS: u32 = 128;
    const SIDE: u32 = 48;
    /// Enough for the kernel that adds the bias to become hot.
    const EARLIER_CALLS: u32 = 120;
    setup::ensure(&[&TORCH])?;
    let script = root().join("xtask/src/bench/convolution/layer.py");
    let python = deps(TORCH.folder).join("bin/python");
    let cost_of = |calls: u32| -> Result<f64> {
        let (cache, mut cuprite) = (tempfile::tempdir()?, emulated(gpu));
        cuprite.env("CUPRITE_CACHE_DIR", cache.path()).env(measure::RECOMPILE, "wait");
        let [channels, side, calls] = [CHANNELS, SIDE, calls].map(|it| it.to_string());
        let arguments = [&*script.to_string_lossy(), &channels, &side, &calls];
        let (_, kernels) = measure::observe(cuprite, &python, &arguments)?;
        measure::print_profile(&format!("{gpu}, {calls} calls of PyTorch's Conv2d"), &kernels);
        Ok(figures(kernels.values())[0])
    };
    Ok(Row {
        what: "PyTorch's 3 x 3 f16 `Conv2d` once it is hot, cost / the floor of its WMMA".into(),
        gpu: gpu.into(),
        unit: measure::MILLIONS_UNIT,
        ours: cost_of(EARLIER_CALLS + 1)? - cost_of(EARLIER_CALLS)?,
        baseline: floor * f64::from((CHANNELS * SIDE * 3).pow(2)) / 1e6,
        target: Target::Ratio(2.2),
    })
}
