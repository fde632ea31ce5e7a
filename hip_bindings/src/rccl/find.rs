//! Finds the RCCL that goes with a HIP, and learns from its file what it can run on.

use std::ffi::CString;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol, ReadCache};

use super::{SONAME, bundle};
use crate::loader::{HIP, library_folders};

/// What a user who has no RCCL for the GPU can do.
pub const ADVICE: &str = "install an RCCL of this HIP's release that covers this GPU (AMD's package \
    is rccl, Debian's is librccl1), or use the gloo back end, or one GPU (CUDA_VISIBLE_DEVICES=0)";

pub struct Installed {
    pub file: PathBuf,
    /// `None` if its code is packed in a way that we cannot read.
    targets: Option<Vec<String>>,
    /// Its functions that have NCCL's names.
    pub(super) exports: Vec<CString>,
}

impl Installed {
    /// The RCCL that was installed with the library `hip`, or why there is none to use.
    pub fn beside(hip: &Path) -> Result<Self, String> {
        let files = library_folders(hip).map(|folder| folder.join(SONAME));
        let mut all = files.filter(|file| file.exists()).map(|file| Self::read(file, hip));
        let first =
            all.next().ok_or_else(|| format!("there is no RCCL beside {}", hip.display()))?;
        first.or_else(|reason| all.find_map(Result::ok).ok_or(reason))
    }

    fn read(file: PathBuf, hip: &Path) -> Result<Self, String> {
        let broken = |error: &dyn std::error::Error| format!("{}: {error}", file.display());
        let contents = File::open(&file).map_err(|error| broken(&error))?;
        let cache = ReadCache::new(&contents);
        let elf = ElfFile64::<Endianness, _>::parse(&cache).map_err(|error| broken(&error))?;

        // Every release has the same SONAME, and one for another HIP would load that as well.
        let names =
            elf.section_by_name(".dynstr").and_then(|it| it.data().ok()).unwrap_or_default();
        let needed = names.split(|&byte| byte == 0).find(|name| name.starts_with(HIP.as_bytes()));
        let needed = String::from_utf8_lossy(needed.unwrap_or_default());
        if !hip.file_name().unwrap_or_default().as_encoded_bytes().starts_with(needed.as_bytes()) {
            return Err(format!("{} is built for {needed}, not {}", file.display(), hip.display()));
        }

        let code = elf.section_by_name(".hip_fatbin").and_then(|section| section.file_range());
        let targets = code.and_then(|(offset, size)| {
            let mut start = vec![0; bundle::ENOUGH.min(size as usize)];
            contents.read_exact_at(&mut start, offset).ok()?;
            bundle::targets(&start)
        });
        let defined = elf.dynamic_symbols().filter(|symbol| !symbol.is_undefined());
        let names = defined.filter_map(|symbol| symbol.name().ok());
        let names = names.filter(|name| name.trim_start_matches('p').starts_with("nccl"));
        let exports = names.filter_map(|name| CString::new(name).ok()).collect();
        Ok(Self { file, targets, exports })
    }

    /// Says why not, if it cannot run on a GPU that [`needs`](crate::Device::needs_code_for) these
    /// architectures. RCCL would find that out only after it has unpacked a gigabyte, or HIP would crash.
    pub fn serves(&self, needs: &[String]) -> Result<(), String> {
        let Some(all) = &self.targets else { return Ok(()) };
        let lacks = |needed: &String| !all.iter().any(|target| bundle::runs_on(target, needed));
        let Some(lacking) = needs.iter().position(lacks) else { return Ok(()) };
        let (file, gpu) = (self.file.display(), &needs[lacking]);
        Err(match lacking {
            0 => format!("{file} has no code for {gpu}, only for {}", all.join(", ")),
            _ => format!(
                "{file} has no code for this machine's {gpu}, and HIP then loads none for the {} \
                 unless ROCR_VISIBLE_DEVICES hides the {gpu}",
                needs[0]
            ),
        })
    }
}
