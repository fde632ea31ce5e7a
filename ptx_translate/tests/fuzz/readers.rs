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
    // PTX from a fat binary is translated unchecked.
    for kernel in &index.kernels {
        let (input, target) = (index.extract(&[text], &kernel.name)?, Target::from_name("gfx1100"));
        pipeline::translate(&input, &target.unwrap(), &kernel.variant_for(None), Emit::Llvm)?;
    }
    checked.map_err(located)
}

pub fn unpack(file: &[u8]) -> Result<()> {
    fatbin::find_containers(file);
    let chosen = fatbin::chosen_ptx(&fatbin::entries(file)?);
    chosen.iter().try_for_each(|entry| entry.text(file).map(drop))
}
