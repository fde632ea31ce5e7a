//! Launches a kernel as the libraries do theirs.

mod kernels;

use std::{array, fs};

use cuda_client::{Buffer, Shape, Stream};
use library_kernels::Type;
use serde_json::Value;
use test_support::{RDNA2_AND_RDNA3, emulated, output_of};

use self::kernels::{Numbering, Order, THREADS, numbering};

#[test]
fn a_launch_has_three_dimensions_dynamic_shared_memory_and_folded_constants() {
    for gpu in RDNA2_AND_RDNA3 {
        let (mut cuprite, folder) = (emulated(gpu), tempfile::tempdir().unwrap());
        let stats = folder.path().join("stats.json");
        cuprite.arg("--stats").arg(&stats);
        cuprite.arg("--").arg(std::env::current_exe().unwrap()).args(["--ignored", "--exact", "on_a_gpu"]);
        assert!(output_of(&mut cuprite).unwrap().contains("1 passed"));

        // With its constants folded, the kernel has no loop: a wave's only branch is the one that ends it.
        let mut kernels: Vec<Value> = serde_json::from_slice(&fs::read(stats).unwrap()).unwrap();
        kernels.retain(|kernel| kernel["runtime"] != true);
        assert_eq!(kernels.len(), 2);
        kernels.iter().for_each(|kernel| assert_eq!(kernel["instructions"]["branch"], kernel["waves"], "{kernel}"));
    }
}

#[test]
#[ignore = "the test above runs it on the emulator"]
fn on_a_gpu() {
    const SHAPE: Shape = Shape { grid: [2, 3, 2], block: [8, 4, 2], shared: 4 * THREADS };
    /// The places in a box, in the order of their numbers.
    fn places([x, y, z]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
        (0..x * y * z).map(move |number| [number % x, number / x % y, number / x / y])
    }

    cuda_client::ensure_context().unwrap();
    // The last comes from the cache.
    let forwards = (Type::I32, Order::Forwards, 0);
    for (element, order, rounds) in
        [forwards, (Type::I32, Order::Backwards, 2), (Type::F32, Order::Forwards, 2), forwards]
    {
        let out = Buffer::holding(&[0xff; 12 * 4 * THREADS as usize]).unwrap();
        let parameters = Numbering { first: 5, out: out.address, steps: [1, 16, 200] };
        numbering::number([element], order, rounds).unwrap().launch(Stream::DEFAULT, SHAPE, &parameters).unwrap();

        let of_block = |block: [u32; 3]| {
            let number = |thread: [u32; 3]| {
                let terms: [u32; 3] =
                    array::from_fn(|at| parameters.steps[at] * (block[at] * SHAPE.block[at] + thread[at]));
                (0..rounds).fold(5 + terms.iter().sum::<u32>(), |value, _| (value * value + 1) % 65521)
            };
            let mut numbers: Vec<_> = places(SHAPE.block).map(number).collect();
            if matches!(order, Order::Backwards) {
                numbers.reverse();
            }
            numbers
        };
        let bytes =
            |number: u32| if element == Type::F32 { (number as f32).to_le_bytes() } else { number.to_le_bytes() };
        assert_eq!(out.read().unwrap(), places(SHAPE.grid).flat_map(of_block).flat_map(bytes).collect::<Vec<_>>());
    }
}
