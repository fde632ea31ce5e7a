//! What is done with each input. The targets of `cargo xtask fuzz` include this file too.

use ptx_translate::link::Index;
use ptx_translate::pipeline::{self, Emit};
use ptx_translate::target::Target;
use ptx_translate::{Error, Result, fatbin};

pub fn translate(text: &[u8]) -> Result<()> {
    let located = |error: Error| {
        assert!(error.span().is_some(), "{error}");
        error
    };
    let index = Index::build(&[text]).map_err(located)?;
    index.data.contents(0x1000, 0x2000).for_each(drop);
    let checked = index.check_bodies(&[text]).and_then(|()| index.check_resolved(&[text]));
    // The length stands in for a random choice, which a saved input must repeat.
    let target = Target::from_name(["gfx1030", "gfx1100", "gfx1201"][text.len() % 3]).unwrap();
    let block = [None, Some([64, 1, 1]), Some([5, 7, 2]), Some([32, 4, 1])][text.len() % 4];
    // PTX from a fat binary is translated unchecked.
    for kernel in &index.kernels {
        let (input, variant) = (index.extract(&[text], &kernel.name)?, kernel.variant_for(block));
        pipeline::translate(&input, &target, &variant, Emit::Llvm)?;
    }
    checked.map_err(located)
}

pub fn unpack(file: &[u8]) -> Result<()> {
    fatbin::find_containers(file);
    let chosen = fatbin::chosen_ptx(&fatbin::entries(file)?);
    chosen.iter().try_for_each(|entry| entry.text(file).map(drop))
}
