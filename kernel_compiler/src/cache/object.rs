//! Bare code objects, which a detached worker leaves for whichever process comes next.
//!
//! The file is locked for as long as someone is making it, so that no two do.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Seek};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;

use super::{Cache, Key, Kind, check_private};

/// A locked file for a code object.
pub(crate) struct ObjectFile {
    pub file: File,
    path: PathBuf,
}

impl Cache {
    /// Opens or makes the file for an entry's code. If another has it, this `waits` or fails.
    pub fn object_file(&self, key: Key, waits: bool) -> io::Result<ObjectFile> {
        let directory = self.directory.as_ref().ok_or(io::ErrorKind::NotFound)?;
        DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
        let (path, mut options) = (directory.join(Kind::Object.file_name(key)), File::options());
        options.read(true).write(true).create(true).truncate(false).mode(0o600);
        let file = options.custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(&path)?;
        check_private(&file)?;
        if waits {
            file.lock()?
        } else {
            file.try_lock()?
        }
        Ok(ObjectFile { file, path })
    }

    /// Whether a worker has written that file.
    pub fn has_object(&self, key: Key) -> bool {
        let path = self.directory.as_ref().map(|it| it.join(Kind::Object.file_name(key)));
        path.and_then(|path| fs::metadata(path).ok()).is_some_and(|file| file.len() > 0)
    }
}

impl ObjectFile {
    pub fn read(&self) -> io::Result<Vec<u8>> {
        let (mut file, mut code) = (&self.file, Vec::new());
        file.rewind().and_then(|()| file.read_to_end(&mut code)).map(|_| code)
    }

    pub fn remove(self) {
        _ = fs::remove_file(&self.path);
        // Closing would not do if the program has forked.
        _ = self.file.unlock();
    }
}
