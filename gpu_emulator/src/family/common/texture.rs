//! The encodings of the texture unit: images, and the buffer instructions that convert a format.

use super::memory::TextureRegisters;
use crate::isa::FaultKind;
use crate::isa::decode::{Decoded, Decoder, field, gathered};
use crate::isa::image::descriptor::Shape;
use crate::isa::image::{self, Instruction, Kind};
use crate::isa::inst::{Inst, Operand, Place, Ty};
use crate::isa::operations::Action;

const UNMODELLED: FaultKind = FaultKind::NotModelled(image::UNMODELLED);

pub(super) fn refuse_unless(modelled: bool) -> Decoded<()> {
    if modelled { Ok(()) } else { Err(UNMODELLED) }
}

/// Where the fields of an image instruction lie. Bits are counted through all dwords.
pub struct MimgBits {
    pub dwords: u32,
    /// The first bit and the width of the count of further dwords.
    pub extra_dwords: (u32, u32),
    pub registers: TextureRegisters,
    /// The first bit of each address register after the first. Those in a missing dword do not count.
    pub more_addresses: &'static [u32],
    /// Whether addresses past the last of several that are named may follow it.
    pub addresses_run_on: bool,
    pub shape: ShapeBits,
    pub mask: u32,
    /// It counts in fours.
    pub sampler: u32,
    pub unnormalized: u32,
    pub a16: u32,
    pub d16: u32,
    pub cache: &'static [u32],
    /// Such as R128, TFE and LWE.
    pub unmodelled: &'static [u32],
}

pub enum ShapeBits {
    /// The first of three.
    Dimension(u32),
    /// The image's descriptor gives the shape, and this bit says whether there is a layer.
    Layered(u32),
}

pub fn mimg(d: &mut Decoder, word: u32, layout: &MimgBits) -> Decoded<Inst> {
    let mut inst = d.begin().or(Err(UNMODELLED))?;
    let count = layout.dwords + field(&[word], layout.extra_dwords.0, layout.extra_dwords.1);
    let words = &d.words(count).or(Err(UNMODELLED))?[..count as usize];
    inst.mods.cache = gathered(words, layout.cache);
    let image = image_fields(&inst, words, layout).ok_or(UNMODELLED)?;
    with_operands(d, inst, image)
}

fn image_fields(inst: &Inst, words: &[u32], layout: &MimgBits) -> Option<Instruction> {
    let Action::Image(kind) = inst.operation.action else { return None };
    let flag = |at| field(words, at, 1) != 0;
    let [address, data, resource] = layout.registers.read(words);
    let (shape, declares_layers) = match layout.shape {
        ShapeBits::Dimension(first) => (Shape::from_code(field(words, first, 3))?, None),
        ShapeBits::Layered(bit) => (Shape::Line, Some(flag(bit))),
    };
    let mut image = Instruction {
        shape,
        declares_layers,
        mask: field(words, layout.mask, 4),
        scalar: 4 * field(words, layout.sampler, 5),
        unnormalized: flag(layout.unnormalized),
        a16: flag(layout.a16),
        d16: flag(layout.d16),
        ..Instruction::new(kind, data, address, resource)
    };
    image.address_count = image.count_addresses();
    let present =
        layout.more_addresses.iter().filter(|&&first| (first as usize) < 32 * words.len());
    if let named @ 2.. = image.address_count.min(1 + present.count()) {
        if named < image.address_count && !layout.addresses_run_on {
            return None;
        }
        for index in 1..image.address_count {
            image.addresses[index] = match index < named {
                true => field(words, layout.more_addresses[index - 1], 8) as u8,
                false => image.addresses[index - 1].checked_add(1)?,
            };
        }
        image.named_addresses = Some(named);
    }
    let channels = image.mask.count_ones();
    let valid = if image.gathers() { channels == 1 } else { channels > 0 };
    (valid && !layout.unmodelled.iter().copied().any(flag)).then_some(image)
}

/// The rest of a buffer instruction that converts a format.
pub(super) fn formatted(
    d: &mut Decoder,
    inst: Inst,
    kind: Kind,
    [address, data, resource]: [u32; 3],
    scalar_offset: u32,
) -> Decoded<Inst> {
    let Kind::Buffer { channels, d16, .. } = kind else { return Err(UNMODELLED) };
    let mut image = Instruction {
        mask: (1 << channels) - 1,
        scalar: scalar_offset,
        offset: inst.mods.imm as u32,
        idxen: inst.mods.idxen,
        offen: inst.mods.offen,
        d16,
        ..Instruction::new(kind, data, address, resource)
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
