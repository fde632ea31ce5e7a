//! The disk cache: one file for each module index and each compiled kernel.
//!
//! A file is a magic number, a checksum, the size of a MessagePack record, the record, and for a
//! kernel its code object as it is. It appears by rename, so readers never see half of one. What we
//! read will run on the GPU with the program's memory in reach, so only files that nobody else could
//! have written are used. No failure here is an error: it costs a compilation.

use std::fs::{DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use etcetera::BaseStrategy;
use serde::Serialize;
use serde::de::DeserializeOwned;

const MAGIC: &[u8; 8] = b"cuprite1";

pub(crate) type Key = [u8; 32];

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Index,
    Kernel,
}

/// Where the environment puts the cache; `None` if it turns the cache off.
pub fn default_directory() -> Option<PathBuf> {
    let setting = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    if setting("CUDA_CACHE_DISABLE").is_some_and(|value| value != "0") {
        return None;
    }
    match setting("CUPRITE_CACHE_DIR") {
        // The program may change its directory later.
        Some(directory) => std::path::absolute(directory).ok(),
        None => Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("cuprite")),
    }
}

pub(crate) struct Cache {
    directory: Option<PathBuf>,
    worker: PathBuf,
    worker_build: OnceLock<Vec<u8>>,
}

impl Cache {
    pub fn new(directory: Option<PathBuf>, worker: PathBuf) -> Self {
        Self { directory, worker, worker_build: OnceLock::new() }
    }

    /// The key of whatever this build makes from `request`.
    pub fn key(&self, request: &impl Serialize) -> Key {
        let worker_build = self.worker_build.get_or_init(|| crate::elf::build_id(&self.worker));
        let whole = (env!("TRANSLATOR_BUILD_ID"), worker_build, request);
        let encoded = rmp_serde::to_vec(&whole).expect("plain data always encodes");
        *blake3::hash(&encoded).as_bytes()
    }

    fn path(&self, kind: Kind, key: Key) -> Option<PathBuf> {
        let extension = match kind {
            Kind::Index => "index",
            Kind::Kernel => "kernel",
        };
        let name = blake3::Hash::from_bytes(key).to_hex();
        Some(self.directory.as_ref()?.join(&name[..]).with_extension(extension))
    }

    /// An entry's record and code.
    pub fn read<T: DeserializeOwned>(&self, kind: Kind, key: Key) -> Option<(T, Vec<u8>)> {
        let path = self.path(kind, key)?;
        let entry = read_private(&path).and_then(|file| {
            decode(&file, key).ok_or_else(|| io::Error::other("the entry is damaged"))
        });
        match entry {
            Ok(entry) => return Some(entry),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => tracing::info!("ignoring {}: {error}", path.display()),
        }
        None
    }

    /// Returns whether the entry is now on disk.
    pub fn write(&self, kind: Kind, key: Key, record: &impl Serialize, code: &[u8]) -> bool {
        let Some(path) = self.path(kind, key) else { return false };
        let written = encode(key, record, code).and_then(|file| write_atomically(&path, &file));
        written
            .inspect_err(|error| tracing::info!("cannot write {}: {error}", path.display()))
            .is_ok()
    }
}

fn encode(key: Key, record: &impl Serialize, code: &[u8]) -> io::Result<Vec<u8>> {
    let record = rmp_serde::to_vec(record).map_err(io::Error::other)?;
    let body = [&(record.len() as u64).to_le_bytes(), &record[..], code].concat();
    // Keyed, so that a sound file under the wrong name fails too.
    Ok([&MAGIC[..], blake3::keyed_hash(&key, &body).as_bytes(), &body].concat())
}

fn decode<T: DeserializeOwned>(file: &[u8], key: Key) -> Option<(T, Vec<u8>)> {
    let (checksum, body) = file.strip_prefix(MAGIC)?.split_first_chunk::<32>()?;
    if blake3::keyed_hash(&key, body) != *checksum {
        return None;
    }
    let (size, rest) = body.split_first_chunk()?;
    let (record, code) = rest.split_at_checked(u64::from_le_bytes(*size) as usize)?;
    Some((rmp_serde::from_slice(record).ok()?, code.to_vec()))
}

fn read_private(path: &Path) -> io::Result<Vec<u8>> {
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    let mut file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    let metadata = file.metadata()?;
    // SAFETY: geteuid has no preconditions.
    let user = unsafe { libc::geteuid() };
    if !metadata.is_file() || ![user, 0].contains(&metadata.uid()) || metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other("another user could have written it"));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let directory = path.parent().unwrap_or(path);
    DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}
