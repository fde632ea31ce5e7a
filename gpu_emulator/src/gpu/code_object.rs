//! Finds a kernel's name and metadata in the loaded code object around its descriptor.
//!
//! These only label statistics and faults. Nothing about execution depends on them.

use object::LittleEndian as LE;
use object::elf::{self, Dyn64, FileHeader64, ProgramHeader64, Sym64};
use object::read::elf::NoteIterator;
use serde::Deserialize;

use super::address_space::Memory;
use crate::family::Family;
use crate::family::launch::{Descriptor, Resources};
use crate::stats::KernelInfo;

const PAGE: u64 = 4096;
const NAME_LIMIT: u64 = 1 << 16;
const METADATA_NOTE: u32 = 32;
/// ROCr's own copy and fill kernels are bare machine code.
const UNNAMED: &str = "(ROCr copy or fill)";
const HIP_PREFIX: &str = "__amd_rocclr_";

pub struct Identity {
    pub name: String,
    image: Option<Image>,
}

/// A code object as the loader laid it out.
struct Image {
    base: u64,
    segments: Vec<ProgramHeader64<LE>>,
}

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "amdhsa.kernels")]
    kernels: Vec<KernelMetadata>,
}

#[derive(Deserialize)]
struct KernelMetadata {
    #[serde(rename = ".name")]
    name: String,
    #[serde(rename = ".vgpr_count")]
    vgprs: u32,
    #[serde(rename = ".vgpr_spill_count", default)]
    vgpr_spills: u32,
    #[serde(rename = ".sgpr_spill_count", default)]
    sgpr_spills: u32,
    #[serde(rename = ".max_flat_workgroup_size")]
    block_limit: u32,
}

pub fn identify(memory: &Memory, descriptor: u64) -> Identity {
    let image = Image::around(memory, descriptor);
    match image.as_ref().and_then(|image| image.symbol_at(memory, descriptor)) {
        Some(symbol) => Identity { name: symbol.trim_end_matches(".kd").into(), image },
        None => Identity { name: UNNAMED.into(), image: None },
    }
}

pub fn describe(
    memory: &Memory,
    address: u64,
    descriptor: &Descriptor,
    family: &'static Family,
) -> KernelInfo {
    let Identity { name, image } = identify(memory, address);
    let metadata = image.and_then(|image| image.metadata(memory, &name));
    let Resources { wave_size, vgprs, .. } = (family.launch.resources)(descriptor);
    KernelInfo {
        runtime: name == UNNAMED || name.starts_with(HIP_PREFIX),
        name,
        family,
        wave_size,
        vgprs: metadata.as_ref().map_or(vgprs, |kernel| kernel.vgprs),
        scratch_bytes: descriptor.scratch_bytes(),
        vgpr_spills: metadata.as_ref().map_or(0, |kernel| kernel.vgpr_spills),
        sgpr_spills: metadata.as_ref().map_or(0, |kernel| kernel.sgpr_spills),
        block_limit: metadata.as_ref().map_or(0, |kernel| kernel.block_limit),
    }
}

/// The elements of an array in GPU memory, for as long as it is mapped.
fn elements<T: object::Pod>(memory: &Memory, address: u64) -> impl Iterator<Item = T> {
    (address..).step_by(size_of::<T>()).map_while(|address| memory.read(address).ok())
}

impl Image {
    /// The nearest image that begins at or before an address.
    fn around(memory: &Memory, address: u64) -> Option<Image> {
        let pages = memory.region(address)?.base / PAGE..=address / PAGE;
        let (base, header) = pages.rev().find_map(|page| {
            let header: FileHeader64<LE> = memory.read(page * PAGE).ok()?;
            (header.e_ident.magic == elf::ELFMAG).then_some((page * PAGE, header))
        })?;
        let segments = elements(memory, base.checked_add(header.e_phoff.get(LE))?);
        Some(Image { base, segments: segments.take(header.e_phnum.get(LE).into()).collect() })
    }

    fn symbol_at(&self, memory: &Memory, address: u64) -> Option<String> {
        let dynamic =
            self.segments.iter().find(|segment| segment.p_type.get(LE) == elf::PT_DYNAMIC)?;
        let table = |tag| {
            elements::<Dyn64<LE>>(memory, self.base + dynamic.p_vaddr.get(LE))
                .take(dynamic.p_memsz.get(LE) as usize / size_of::<Dyn64<LE>>())
                .find(|entry| entry.d_tag.get(LE) == tag)
                .map(|entry| self.base + entry.d_val.get(LE))
        };
        let (symbols, names) = (table(elf::DT_SYMTAB)?, table(elf::DT_STRTAB)?);
        // The dynamic section gives no count, but the names come after the symbols.
        let symbol = elements::<Sym64<LE>>(memory, symbols)
            .take(names.checked_sub(symbols)? as usize / size_of::<Sym64<LE>>())
            .find(|symbol| symbol.st_value.get(LE) == address - self.base)?;
        let name = elements::<u8>(memory, names + u64::from(symbol.st_name.get(LE)));
        let name: Vec<u8> = name.take(NAME_LIMIT as usize).take_while(|&byte| byte != 0).collect();
        String::from_utf8(name).ok()
    }

    fn metadata(&self, memory: &Memory, name: &str) -> Option<KernelMetadata> {
        let segment =
            self.segments.iter().find(|segment| segment.p_type.get(LE) == elf::PT_NOTE)?;
        let mut bytes = vec![0; segment.p_filesz.get(LE) as usize];
        memory.read_bytes(self.base + segment.p_vaddr.get(LE), &mut bytes).ok()?;
        NoteIterator::<FileHeader64<LE>>::new(LE, segment.p_align.get(LE), &bytes)
            .ok()?
            .map_while(Result::ok)
            .filter(|note| note.n_type(LE).0 == METADATA_NOTE)
            .filter_map(|note| rmp_serde::from_slice::<Metadata>(note.desc()).ok())
            .flat_map(|metadata| metadata.kernels)
            .find(|kernel| kernel.name == name)
    }
}
