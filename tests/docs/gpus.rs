//! The table of GPUs in the guide is made from the product's rows. With `CUPRITE_BLESS=1`, this writes it.

use std::fs;

use ptx_translate::target::{Dots, Target, WARP_SIZE};
use test_support::{MODELS, root};

const PAGE: &str = "docs/guide/compatibility.md";
const HEAD: &str = "| Targets | Warps in a wave | `mma` runs on | Textures are sampled by | Run on the emulator |\n\
    |---|---|---|---|---|\n";

fn features(chip: &Target) -> String {
    let products = match chip.dots {
        _ if chip.matrices.take_float8() => "Matrix instructions, FP8 too",
        _ if chip.matrices.exist() => "Matrix instructions",
        Dots::None => "Plain arithmetic",
        Dots::OnlyIntegers | Dots::SameSigns | Dots::AnySigns => "Dot products",
    };
    let sampler = if chip.textures.has_images() { "The texture unit" } else { "Software" };
    format!("{} | {products} | {sampler}", chip.wave.lanes() / WARP_SIZE)
}

fn table() -> String {
    let chips: Vec<_> = Target::all().collect();
    let kind = |chip: &Target| (format!("{:?}", chip.family), features(chip), chip.is_tested());
    let row = |chips: &[Target]| {
        let names: Vec<_> = chips.iter().map(Target::name).collect();
        let models: Vec<_> = names.iter().copied().filter(|name| MODELS.contains(name)).collect();
        let run = match (chips[0].is_tested(), &models[..]) {
            (false, _) => "Untested".into(),
            (true, []) => "Other chips with this instruction set".into(),
            (true, _) if models == names => "All".into(),
            (true, _) => models.join(", "),
        };
        format!("| {} | {} | {run} |\n", names.join(", "), features(&chips[0]))
    };
    HEAD.to_owned() + &chips.chunk_by(|a, b| kind(a) == kind(b)).map(row).collect::<String>()
}

#[test]
fn the_table_of_gpus_is_current() {
    let page = fs::read_to_string(root().join(PAGE)).unwrap();
    let (before, rest) = page.split_once(HEAD).expect("the page has lost its table");
    let current = [before, &table(), "\n", rest.split_once("\n\n").unwrap().1].concat();
    if std::env::var_os("CUPRITE_BLESS").is_some() {
        fs::write(root().join(PAGE), &current).unwrap();
    } else {
        assert!(page == current, "{PAGE} is out of date: run this test with CUPRITE_BLESS=1");
    }
}
