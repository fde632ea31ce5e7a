//! The libraries that a program or library links to.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use library_registry::Support;
use object::LittleEndian;
use object::elf::{DT_NEEDED, DT_RPATH, DT_RUNPATH, FileHeader64};
use object::read::elf::{Dyn, FileHeader};
use serde::Serialize;

use crate::library_path;

#[derive(Serialize)]
pub struct Library {
    pub name: String,
    #[serde(with = "SupportInJson")]
    pub status: Support,
}

#[derive(Serialize)]
#[serde(remote = "Support", rename_all = "kebab-case")]
enum SupportInJson {
    Replaced,
    Works,
    NotReplaced,
}

impl Library {
    pub fn is_available(&self) -> bool {
        self.status != Support::NotReplaced
    }
}

/// Those that are NVIDIA's.
pub fn needed(file: &[u8]) -> Vec<Library> {
    let judge = |name: String| Some(Library { status: library_registry::support(&name)?, name });
    Dynamic::read(file).unwrap_or_default().needed.into_iter().filter_map(judge).collect()
}

/// Follows the other libraries that a program links to, where its kernels may be.
#[derive(Default)]
pub struct Linked {
    /// The run paths of the files so far, which their dependencies may inherit.
    folders: Vec<PathBuf>,
    seen: BTreeSet<String>,
}

impl Linked {
    /// The installed libraries that a file needs, but for NVIDIA's and those given before.
    pub fn libraries_of(&mut self, path: &Path, file: &[u8]) -> Vec<PathBuf> {
        let Dynamic { needed: names, run_paths } = Dynamic::read(file).unwrap_or_default();
        let origin = path.canonicalize().unwrap_or_default().with_file_name("");
        let origin = origin.to_string_lossy();
        let expand = |it: &str| it.replace("$ORIGIN", &origin).replace("${ORIGIN}", &origin).into();
        self.folders.splice(..0, run_paths.iter().flat_map(|list| list.split(':')).map(expand));
        self.seen.extend(needed(file).into_iter().map(|library| library.name));
        let find = |name: String| {
            let beside = self.folders.iter().map(|folder| folder.join(&name));
            beside.filter(|file| file.is_file()).chain(library_path::find(&name)).next()
        };
        names.into_iter().filter(|name| self.seen.insert(name.clone())).filter_map(find).collect()
    }
}

#[derive(Default)]
struct Dynamic {
    needed: Vec<String>,
    run_paths: Vec<String>,
}

impl Dynamic {
    fn read(file: &[u8]) -> Option<Self> {
        let header = FileHeader64::<LittleEndian>::parse(file).ok()?;
        let sections = header.sections(LittleEndian, file).ok()?;
        let (entries, strings) = sections.dynamic(LittleEndian, file).ok()??;
        let strings = sections.strings(LittleEndian, file, strings).ok()?;
        let texts = |tags: &[_]| {
            let chosen = entries.iter().filter(|entry| tags.contains(&entry.d_tag(LittleEndian)));
            let texts = chosen.filter_map(|entry| entry.string(LittleEndian, strings).ok());
            texts.map(|text| String::from_utf8_lossy(text).replace(char::is_control, " ")).collect()
        };
        Some(Self { needed: texts(&[DT_NEEDED]), run_paths: texts(&[DT_RPATH, DT_RUNPATH]) })
    }
}
