//! Finds, in a folder or a wheel, the files that could hold CUDA code.

use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use kernel_compiler::ImageKind;
use walkdir::WalkDir;

const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
/// Four times PyTorch's largest library.
const MAX_FILE_BYTES: u64 = 8 << 30;

/// Is given a file's name, and its contents or why they cannot be read.
type Visitor<'a> = dyn FnMut(String, Result<&[u8]>) + 'a;

pub fn visit(root: &Path, visitor: &mut Visitor) -> Result<()> {
    let name = |path: &Path| path.display().to_string();
    if !root.is_dir() {
        return visit_file(root, true, visitor).with_context(|| name(root));
    }
    for found in WalkDir::new(root).sort_by_file_name() {
        let (path, visited) = match found {
            Ok(found) if !found.file_type().is_file() => continue,
            Ok(found) => (name(found.path()), visit_file(found.path(), false, visitor)),
            Err(error) => (name(error.path().unwrap_or(root)), Err(error.into())),
        };
        visited.unwrap_or_else(|error| visitor(path, Err(error)));
    }
    Ok(())
}

/// A file that the user `named` is examined whatever it looks like.
fn visit_file(path: &Path, named: bool, visitor: &mut Visitor) -> Result<()> {
    let (name, mut file) = (path.display().to_string(), File::open(path)?);
    let start = start_of(&mut file)?;
    if start.starts_with(ZIP_MAGIC) && (named || name.ends_with(".whl")) {
        file.rewind()?;
        return visit_wheel(&name, file, visitor);
    }
    if named || may_hold_code(&name, &start) {
        visitor(name, Ok(&rest_of(file, start)?));
    }
    Ok(())
}

fn visit_wheel(wheel: &str, file: File, visitor: &mut Visitor) -> Result<()> {
    let mut archive = zip::ZipArchive::new(BufReader::new(file))?;
    for index in 0..archive.len() {
        let mut member = archive.by_index(index)?;
        let inner = String::from_utf8_lossy(member.name_raw()).replace(char::is_control, " ");
        let (name, start) = (format!("{wheel}/{inner}"), start_of(&mut member)?);
        if may_hold_code(&name, &start) {
            match rest_of(member, start) {
                Ok(bytes) => visitor(name, Ok(&bytes)),
                Err(error) => visitor(name, Err(error)),
            }
        }
    }
    Ok(())
}

fn may_hold_code(name: &str, start: &[u8]) -> bool {
    ImageKind::of(start) != ImageKind::Text || name.ends_with(".ptx") || name.ends_with(".a")
}

fn start_of(file: impl Read) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    file.take(4).read_to_end(&mut start)?;
    Ok(start)
}

fn rest_of(file: impl Read, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "the file has more than 8 GiB");
    Ok(bytes)
}
