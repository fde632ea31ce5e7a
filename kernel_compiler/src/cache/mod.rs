//! The disk cache: one file for each module index and each compiled kernel.
//!
//! An entry appears by rename, so readers never see half of one, and processes share the cache
//! without locks. What we read will run on the GPU with the program's memory in reach, so only
//! files that nobody else could have written are used. No failure here is an error: it costs a
//! compilation.

mod entry;
mod folder;
mod object;

use std::fs::{DirBuilder, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use etcetera::BaseStrategy;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use self::folder::FAILED_IR;
pub use self::folder::{CachedFile, Kind, files};

const DEFAULT_SIZE_LIMIT: u64 = 1 << 30;
/// A hit renews an entry's time, by which it is evicted, only if that is older than this.
const RENEWAL_INTERVAL: Duration = Duration::from_secs(600);

pub(crate) type Key = [u8; 32];

pub(crate) fn setting(name: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// Where the environment puts the cache; `None` if it turns the cache off, or the user has no home.
pub fn default_directory() -> Option<PathBuf> {
    if setting("CUDA_CACHE_DISABLE").is_some_and(|value| value != "0") {
        return None;
    }
    match setting("CUPRITE_CACHE_DIR") {
        // The program may change its directory later.
        Some(directory) => std::path::absolute(directory).ok(),
        None => Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("cuprite")),
    }
}

/// The most bytes that the cache may hold.
pub fn size_limit() -> u64 {
    let given = setting("CUDA_CACHE_MAXSIZE").and_then(|value| value.to_str()?.parse().ok());
    given.unwrap_or(DEFAULT_SIZE_LIMIT)
}

pub(crate) struct Cache {
    directory: Option<PathBuf>,
    limit: u64,
    /// How much more may be written before the folder is trimmed again.
    room: AtomicU64,
    worker: PathBuf,
    /// Unset while the worker cannot be read, as when descriptors are short. Every build would then
    /// make the same keys, so nothing is written.
    worker_build: OnceLock<Vec<u8>>,
}

impl Cache {
    pub fn new(directory: Option<PathBuf>, worker: PathBuf) -> Self {
        let (room, worker_build) = Default::default();
        Self { directory, limit: size_limit(), room, worker, worker_build }
    }

    /// The key of whatever this build makes from `request`.
    pub fn key(&self, request: &impl Serialize) -> Key {
        let worker_build = self.worker_build.get().or_else(|| {
            let id = crate::elf::build_id(&self.worker);
            (!id.is_empty()).then(|| self.worker_build.get_or_init(|| id))
        });
        let whole = (env!("TRANSLATOR_BUILD_ID"), worker_build, request);
        let encoded = rmp_serde::to_vec(&whole).expect("plain data always encodes");
        *blake3::hash(&encoded).as_bytes()
    }

    /// An entry's record and code.
    pub fn read<T: DeserializeOwned>(&self, kind: Kind, key: Key) -> Option<(T, Vec<u8>)> {
        let path = self.directory.as_ref()?.join(kind.file_name(key));
        let entry = read_private(&path).and_then(|file| {
            entry::decode(&file, key).ok_or_else(|| io::Error::other("the entry is damaged"))
        });
        match entry {
            Ok(entry) => return Some(entry),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => tracing::info!("ignoring {}: {error}", path.display()),
        }
        None
    }

    /// Whether an entry is on disk, sound or not.
    pub fn holds(&self, kind: Kind, key: Key) -> bool {
        self.directory.as_ref().is_some_and(|it| it.join(kind.file_name(key)).is_file())
    }

    /// Writes an entry. `label` tells people what it is.
    pub fn write(&self, kind: Kind, key: Key, label: &str, record: &impl Serialize, code: &[u8]) {
        let (Some(directory), Some(_)) = (&self.directory, self.worker_build.get()) else { return };
        let name = kind.file_name(key);
        let written = entry::encode(key, label, record, code).and_then(|file| {
            self.make_room(directory, file.len() as u64)?;
            write_atomically(directory, &name, &file)
        });
        if let Err(error) = written {
            tracing::info!("cannot write {name} in {}: {error}", directory.display());
        }
    }

    /// Frees an eighth of the cache at a time, so that few writes have to list it.
    fn make_room(&self, directory: &Path, size: u64) -> io::Result<()> {
        let take = |room: u64| room.checked_sub(size);
        if self.room.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take).is_err() {
            let room = size.max(self.limit / 8);
            let kept = self.limit.checked_sub(room).ok_or(io::ErrorKind::QuotaExceeded)?;
            folder::trim(directory, kept);
            self.room.store(room - size, Ordering::Relaxed);
        }
        Ok(())
    }
}

fn open(path: &Path) -> io::Result<File> {
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)
}

fn check_private(file: &File) -> io::Result<Metadata> {
    let metadata = file.metadata()?;
    // SAFETY: geteuid has no preconditions.
    let user = unsafe { libc::geteuid() };
    if !metadata.is_file() || ![user, 0].contains(&metadata.uid()) || metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other("another user could have written it"));
    }
    Ok(metadata)
}

fn read_private(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = open(path)?;
    let metadata = check_private(&file)?;
    if metadata.modified()?.elapsed().is_ok_and(|age| age > RENEWAL_INTERVAL) {
        // This fails in a read-only cache, from which nothing is evicted either.
        let _ = file.set_modified(SystemTime::now());
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Writes a file that only the user can read, and that never follows a link of its name.
pub(crate) fn write_atomically(directory: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    let mut file = tempfile::NamedTempFile::with_prefix_in(folder::UNFINISHED, directory)?;
    file.write_all(bytes)?;
    file.persist(directory.join(name))?;
    Ok(())
}
