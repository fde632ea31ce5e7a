//! Workers that the program's exit does not end.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::AsFd;

use guest::descriptors;

use super::protocol::{DETACHED, Message, Request};
use super::{Effort, Output, Pool, memory_file};

impl Pool {
    /// Starts a worker of the lowest priority that writes a code object to `file`, with
    /// [`Effort::Full`], and then ends. It has the file open until then, and so holds any lock on it.
    /// If it fails, it writes nothing.
    pub fn start_detached(&self, gpu: &str, ir: &str, file: &File) -> io::Result<()> {
        let (output, effort) = (Output::Object, Effort::Full);
        let request =
            Request { output, effort, in_background: true, gpu: gpu.into(), ir: ir.into() };
        let worker = descriptors::without_spare(|| {
            let (mut input, log) = (memory_file()?, memory_file()?);
            input.write_all(&request.encode()).and_then(|()| input.rewind())?;
            self.spawn(&[DETACHED], [input.as_fd(), file.as_fd(), log.as_fd()])
        });
        worker?.wait()
    }
}
