//! The cache as a folder. The user may have named one that holds other things, so a file is ours
//! only if its name is of a form that we make.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use super::{Key, entry};

/// Starts the name of an entry that is being written.
pub(super) const UNFINISHED: &str = ".cuprite-";
/// The folder for the LLVM text of kernels that failed to compile.
pub(crate) const FAILED_IR: &str = "failed";
/// An unfinished entry of this age has lost its writer.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Index,
    Kernel,
    /// A code object that a detached worker is making, or has left.
    Object,
    FailedIr,
    Unfinished,
}

impl Kind {
    /// For an entry, also the extension of its file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Index => "index",
            Self::Kernel => "kernel",
            Self::Object => "object",
            Self::FailedIr => "failed",
            Self::Unfinished => "unfinished",
        }
    }

    pub(super) fn file_name(self, key: Key) -> String {
        format!("{}.{}", blake3::Hash::from_bytes(key).to_hex(), self.name())
    }
}

/// A file that the cache has made.
pub struct CachedFile {
    pub path: PathBuf,
    pub kind: Kind,
    pub size: u64,
    pub last_used: SystemTime,
}

impl CachedFile {
    /// What an entry says that it holds.
    pub fn label(&self) -> Option<String> {
        entry::label(super::open(&self.path).ok()?)
    }

    /// Another process may have been quicker, which is no failure.
    pub fn remove(&self) -> io::Result<()> {
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            result => result,
        }
    }
}

/// The cache's files, most recently used first.
pub fn files(directory: &Path) -> io::Result<Vec<CachedFile>> {
    let hashed = |name: &str, digits: usize| {
        let (hash, extension) = name.split_once('.')?;
        let is_hash = hash.len() == digits && hash.bytes().all(|it| it.is_ascii_hexdigit());
        is_hash.then(|| extension.to_owned())
    };
    let mut files = list(directory, |name| match hashed(name, 64) {
        Some(extension) => {
            [Kind::Index, Kind::Kernel, Kind::Object].into_iter().find(|it| it.name() == extension)
        }
        None => name.starts_with(UNFINISHED).then_some(Kind::Unfinished),
    })?;
    let failed = list(&directory.join(FAILED_IR), |name| {
        hashed(name, 16)?.ends_with(".ll").then_some(Kind::FailedIr)
    });
    files.extend(failed.unwrap_or_default());
    files.sort_by_key(|file| std::cmp::Reverse(file.last_used));
    Ok(files)
}

fn list(directory: &Path, kind_of: impl Fn(&str) -> Option<Kind>) -> io::Result<Vec<CachedFile>> {
    let describe = |found: fs::DirEntry| {
        let kind = kind_of(found.file_name().to_str()?)?;
        let metadata = found.metadata().ok().filter(fs::Metadata::is_file)?;
        let last_used = metadata.modified().ok()?;
        Some(CachedFile { path: found.path(), kind, size: metadata.len(), last_used })
    };
    match fs::read_dir(directory) {
        Ok(found) => Ok(found.flatten().filter_map(describe).collect()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}

/// Removes what killed writers left, and all but the `kept` most recently used bytes.
pub(super) fn trim(directory: &Path, kept: u64) {
    let mut total = 0;
    for file in files(directory).unwrap_or_default() {
        let unwanted = if file.kind == Kind::Unfinished {
            file.last_used.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)
        } else {
            total += file.size;
            total > kept
        };
        if unwanted && let Err(error) = file.remove() {
            tracing::info!("cannot evict {}: {error}", file.path.display());
        }
    }
}
