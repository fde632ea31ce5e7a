//! The NVIDIA libraries that a program or library links to.

use object::LittleEndian;
use object::elf::{DT_NEEDED, FileHeader64};
use object::read::elf::{Dyn, FileHeader};
use serde::Serialize;

use crate::tree::Tree;

#[derive(Serialize)]
pub struct Library {
    pub name: String,
    pub status: Status,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// Cuprite has a library of this name.
    Replaced,
    /// NVIDIA's own runs on Cuprite.
    Works,
    NotReplaced,
}

const DRIVER: &str = "libcuda.so";
/// Ours only lets programs start: it computes nothing.
const STAND_IN: &str = "libcudnn";
/// These have no kernels of their own.
const WORKING: [&str; 3] = ["libcudart", "libnvrtc", "libnvToolsExt"];
/// These cannot run, and Cuprite replaces some releases of them.
const SOMETIMES_OURS: [&str; 3] = ["libcublas", "libcudnn", "libnvidia-"];

impl Library {
    pub fn is_available(&self) -> bool {
        self.status != Status::NotReplaced
    }
}

pub fn needed(file: &[u8]) -> Vec<Library> {
    let tree = Tree::locate().ok();
    let judge = |name: String| {
        let among = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        let is_ours = || tree.as_ref().is_some_and(|it| it.driver().with_file_name(&name).exists());
        let cannot_run = among(&SOMETIMES_OURS) || guest::nvidia::not_replaced(&name).is_some();
        let status = match (among(&WORKING), cannot_run) {
            _ if name.starts_with(DRIVER) => Status::Replaced,
            (false, false) => return None,
            _ if is_ours() && !name.starts_with(STAND_IN) => Status::Replaced,
            (true, _) => Status::Works,
            (false, true) => Status::NotReplaced,
        };
        Some(Library { name, status })
    };
    dependencies(file).into_iter().flatten().filter_map(judge).collect()
}

fn dependencies(file: &[u8]) -> Option<Vec<String>> {
    let header = FileHeader64::<LittleEndian>::parse(file).ok()?;
    let sections = header.sections(LittleEndian, file).ok()?;
    let (entries, strings) = sections.dynamic(LittleEndian, file).ok()??;
    let strings = sections.strings(LittleEndian, file, strings).ok()?;
    let needed = entries.iter().filter(|entry| entry.d_tag(LittleEndian) == DT_NEEDED);
    let names = needed.filter_map(|entry| entry.string(LittleEndian, strings).ok());
    Some(names.map(|name| name.escape_ascii().to_string()).collect())
}
