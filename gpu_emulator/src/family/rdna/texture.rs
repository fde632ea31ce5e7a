//! The encodings of the texture unit: MIMG, and the MUBUF instructions that convert a format.

use super::memory::MubufBits;
use crate::isa::FaultKind;
use crate::isa::decode::{Decoded, Decoder, field};
use crate::isa::image::descriptor::Shape;
use crate::isa::image::{self, Instruction, Kind};
use crate::isa::inst::{Inst, Operand, Place, Ty};
use crate::isa::operations::Action;

const UNMODELLED: FaultKind = FaultKind::NotModelled(image::UNMODELLED);

/// What differs between families in MIMG. Bits are counted through all dwords.
pub struct MimgBits {
    /// The first bit and the width of the count of further dwords, which name address registers.
    pub extra_dwords: (u32, u32),
    /// Whether addresses past the last that is named may follow it in consecutive registers.
    pub addresses_run_on: bool,
    pub shape: u32,
    pub sampler: u32,
    pub unnormalized: u32,
    pub a16: u32,
    pub d16: u32,
    /// GLC, SLC and DLC.
    pub cache: [u32; 3],
    /// R128, TFE and LWE.
    pub unmodelled: [u32; 3],
}

pub fn mimg(d: &mut Decoder, word: u32, layout: &MimgBits) -> Decoded<Inst> {
    let inst = d.begin().or(Err(UNMODELLED))?;
    let mut words = vec![word];
    for _ in 0..=field(&words, layout.extra_dwords.0, layout.extra_dwords.1) {
        words.push(d.next_word().or(Err(UNMODELLED))?);
    }
    let image = image_fields(&inst, &words, layout).ok_or(UNMODELLED)?;
    with_operands(d, inst, image)
}

/// What MIMG and MUBUF keep in the same bits.
fn common_fields(inst: &Inst, words: &[u32]) -> Option<Instruction> {
    let Action::Image(kind) = inst.operation.action else { return None };
    Some(Instruction::new(kind, field(words, 40, 8), field(words, 32, 8), 4 * field(words, 48, 5)))
}

fn image_fields(inst: &Inst, words: &[u32], layout: &MimgBits) -> Option<Instruction> {
    let flag = |at| field(words, at, 1) != 0;
    let mut image = Instruction {
        shape: Shape::from_code(field(words, layout.shape, 3))?,
        mask: field(words, 8, 4),
        scalar: 4 * field(words, layout.sampler, 5),
        unnormalized: flag(layout.unnormalized),
        a16: flag(layout.a16),
        d16: flag(layout.d16),
        cache: layout.cache.map(flag),
        ..common_fields(inst, words)?
    };
    image.address_count = image.count_addresses();
    if let extra @ 1.. = words.len() - 2 {
        let named = image.address_count.min(1 + 4 * extra);
        if named < image.address_count && !layout.addresses_run_on {
            return None;
        }
        for index in 1..image.address_count {
            image.addresses[index] = match index < named {
                true => field(words, 56 + 8 * index as u32, 8) as u8,
                false => image.addresses[index - 1].checked_add(1)?,
            };
        }
        image.named_addresses = Some(named);
    }
    let channels = image.mask.count_ones();
    let valid = if image.gathers() { channels == 1 } else { channels > 0 };
    (valid && !layout.unmodelled.into_iter().any(flag)).then_some(image)
}

/// The rest of a MUBUF instruction that converts a format.
pub fn formatted(
    d: &mut Decoder,
    inst: Inst,
    words: [u32; 2],
    layout: &MubufBits,
) -> Decoded<Inst> {
    let flag = |at| field(&words, at, 1) != 0;
    let common = common_fields(&inst, &words).ok_or(UNMODELLED)?;
    let Kind::Buffer { channels, d16, .. } = common.kind else { return Err(UNMODELLED) };
    if layout.unmodelled.iter().copied().any(flag) {
        return Err(UNMODELLED);
    }
    let mut image = Instruction {
        mask: (1 << channels) - 1,
        scalar: field(&words, 56, 8),
        offset: field(&words, 0, 12),
        idxen: flag(layout.idxen),
        offen: flag(layout.offen),
        d16,
        cache: layout.cache.map(flag),
        ..common
    };
    image.address_count = image.count_addresses();
    with_operands(d, inst, image)
}

/// Lists the registers that the unit reads and writes, which the judge checks.
fn with_operands(d: &mut Decoder, mut inst: Inst, mut image: Instruction) -> Decoded<Inst> {
    let data = image.data_registers();
    if data.end > 256 {
        return Err(UNMODELLED);
    }
    let mut sources: Vec<_> = image.address_registers().map(|n| d.vgpr(n, Ty::B32)).collect();
    for code in image.scalar_operands().into_iter().flatten() {
        sources.push(d.operand(code, Ty::B32)?);
    }
    // A buffer's offset may be M0 or NULL, which the unit knows by the emulator's own numbers.
    if let (Kind::Buffer { .. }, Some(&Operand { place: Place::Scalar(offset), .. })) =
        (image.kind, sources.last())
    {
        image.scalar = offset.into();
    }
    let data = Operand { dwords: data.len() as u8, ..d.vgpr(data.start, Ty::B32) };
    if image.is_store() {
        sources.push(data);
    } else {
        inst.dst = data;
    }
    inst.image = Some(Box::new((image, sources)));
    Ok(inst)
}
