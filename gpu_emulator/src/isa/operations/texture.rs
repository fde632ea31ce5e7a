//! What the texture unit runs: image instructions, and buffer instructions that convert a format.
//!
//! Their operands depend on the instruction's other fields, so the rows name none.

use super::Action::{self, Image, NotModelled};
use super::{Operation, Table};
use crate::isa::image::Kind::*;
use crate::isa::image::Lod::{self, *};
use crate::isa::image::UNMODELLED;
use crate::isa::inst::Ty;

fn sample(lod: Lod, offset: bool) -> Action {
    Image(Sample { lod, offset, gather: false })
}

fn gather(lod: Lod, offset: bool) -> Action {
    Image(Sample { lod, offset, gather: true })
}

pub fn add(table: &mut Table) {
    operations! { table;
        "image_load" N() => Image(Load { mip: false });
        "image_load_mip" N() => Image(Load { mip: true });
        "image_store" N() => Image(Store { mip: false });
        "image_store_mip" N() => Image(Store { mip: true });
        "image_get_resinfo" N() => Image(Describe);
        "image_sample" N() => sample(Neighbours, false);
        "image_sample_d" N() => sample(Gradients, false);
        "image_sample_l" N() => sample(Given, false);
        "image_sample_lz" N() => sample(Zero, false);
        "image_sample_o" N() => sample(Neighbours, true);
        "image_sample_d_o" N() => sample(Gradients, true);
        "image_sample_l_o" N() => sample(Given, true);
        "image_sample_lz_o" N() => sample(Zero, true);
        "image_sample_d_g16" N() => sample(HalfGradients, false);
        "image_sample_d_o_g16" N() => sample(HalfGradients, true);
        "image_gather4" N() => gather(Neighbours, false);
        "image_gather4_l" N() => gather(Given, false);
        "image_gather4_lz" N() => gather(Zero, false);
        "image_gather4_lz_o" N() => gather(Zero, true);

        "load_d16_hi_format_x" N() => NotModelled(UNMODELLED);
        "store_d16_hi_format_x" N() => NotModelled(UNMODELLED);
    }
    for (verb, store) in [("load", false), ("store", true)] {
        for (width, d16) in [("", false), ("_d16", true)] {
            for channels in 1..=4 {
                let name = format!("{verb}{width}_format_{}", &"xyzw"[..channels.into()]);
                table.add(Operation::new(name, Ty::N, &[], Image(Buffer { store, channels, d16 })));
            }
        }
    }
}
