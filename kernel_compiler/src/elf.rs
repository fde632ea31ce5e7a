//! Reads ELF files: a code object's resource usage, the worker's build id, a program's sections.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, Sym};
use object::{LittleEndian, ReadCache, ReadRef};
use serde::Deserialize;

const NT_AMDGPU_METADATA: u32 = 32;

/// What LLVM reports about a kernel.
#[derive(Deserialize)]
pub(crate) struct KernelMetadata {
    #[serde(rename = ".name")]
    pub name: String,
    #[serde(rename = ".vgpr_count")]
    pub vgprs: u32,
    #[serde(rename = ".sgpr_count")]
    pub sgprs: u32,
    #[serde(rename = ".group_segment_fixed_size")]
    pub lds_bytes: u32,
    #[serde(rename = ".private_segment_fixed_size")]
    pub scratch_bytes: u32,
    #[serde(rename = ".uses_dynamic_stack", default)]
    pub dynamic_stack: bool,
    #[serde(rename = ".vgpr_spill_count", default)]
    pub vgpr_spills: u32,
    #[serde(rename = ".sgpr_spill_count", default)]
    pub sgpr_spills: u32,
    #[serde(rename = ".wavefront_size")]
    pub wave_size: u32,
}

/// The metadata of a code object's only kernel.
pub(crate) fn kernel_metadata(code: &[u8]) -> Option<KernelMetadata> {
    #[derive(Deserialize)]
    struct Metadata {
        #[serde(rename = "amdhsa.kernels")]
        kernels: Vec<KernelMetadata>,
    }
    rmp_serde::from_slice::<Metadata>(&code[metadata_note(code)?]).ok()?.kernels.pop()
}

/// Where a code object has its metadata, which is MessagePack.
pub(crate) fn metadata_note(code: &[u8]) -> Option<Range<usize>> {
    let note = note(code, b"AMDGPU", NT_AMDGPU_METADATA)?;
    let start = note.as_ptr().addr() - code.as_ptr().addr();
    Some(start..start + note.len())
}

/// The values of the symbols whose names are `wanted`.
pub(crate) fn symbols(file: &[u8], wanted: impl Fn(&[u8]) -> bool) -> Option<Vec<u64>> {
    let sections = FileHeader64::<LittleEndian>::parse(file).ok()?.sections(LittleEndian, file);
    let table = sections.ok()?.symbols(LittleEndian, file, elf::SHT_SYMTAB).ok()?;
    let named =
        table.iter().filter(|symbol| table.symbol_name(LittleEndian, symbol).is_ok_and(&wanted));
    Some(named.map(|symbol| symbol.st_value(LittleEndian)).collect())
}

/// Where in a file the byte at an address lies.
pub(crate) fn offset_of(file: &[u8], address: u64) -> Option<usize> {
    let header = FileHeader64::<LittleEndian>::parse(file).ok()?;
    header.program_headers(LittleEndian, file).ok()?.iter().find_map(|segment| {
        let (start, size) = segment.file_range(LittleEndian);
        let within = address.checked_sub(segment.p_vaddr(LittleEndian))?;
        (within < size).then_some((start + within) as usize)
    })
}

/// Identifies an executable: by the linker's hash of it, which covers the LLVM inside it, or
/// failing that by its size and age.
pub(crate) fn build_id(executable: &Path) -> Vec<u8> {
    let Ok(file) = File::open(executable) else { return Vec::new() };
    let stamp =
        file.metadata().map(|it| format!("{} {} {}", it.len(), it.mtime(), it.mtime_nsec()));
    match note(&ReadCache::new(file), elf::ELF_NOTE_GNU, elf::NT_GNU_BUILD_ID.0) {
        Some(id) => id.to_vec(),
        None => stamp.unwrap_or_default().into_bytes(),
    }
}

/// Whether a code object was written to its end, where the linker puts the table of sections.
pub(crate) fn is_whole(code: &[u8]) -> bool {
    section(code, ".text").is_some()
}

/// Where in a file a section lies.
pub(crate) fn section(file: &[u8], name: &str) -> Option<Range<usize>> {
    let sections = FileHeader64::<LittleEndian>::parse(file).ok()?.sections(LittleEndian, file);
    let (_, section) = sections.ok()?.section_by_name(LittleEndian, name.as_bytes())?;
    let (start, size) = section.file_range(LittleEndian)?;
    Some(start as usize..start.checked_add(size)? as usize)
}

fn note<'a>(file: impl ReadRef<'a>, owner: &[u8], kind: u32) -> Option<&'a [u8]> {
    let header = FileHeader64::<LittleEndian>::parse(file).ok()?;
    let segments = header.program_headers(LittleEndian, file).ok()?.iter();
    let lists = segments.filter_map(|segment| segment.notes(LittleEndian, file).ok()?);
    let mut notes = lists.flat_map(|notes| notes.map_while(Result::ok));
    Some(notes.find(|note| note.name() == owner && note.n_type(LittleEndian).0 == kind)?.desc())
}
