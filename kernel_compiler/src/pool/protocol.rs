//! What the pool and a worker say to each other. The worker's crate includes this same file.
//!
//! A message is a tag byte and then its fields, each a 64-bit little-endian length and that many
//! bytes. The two sides take turns, and the pool starts.

use std::io::{self, ErrorKind, Read};
use std::time::Duration;

/// What a worker makes of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    /// A linked code object, ready for HIP to load.
    Object,
    /// AMDGPU assembly text.
    Assembly,
    /// LLVM IR text as it enters code generation.
    OptimisedIr,
    /// Nothing: the module is only parsed and verified.
    Verdict,
}

/// The argument with which a worker serves one request from a file, and outlives its starter.
pub const DETACHED: &str = "--detached";

/// How hard LLVM tries. Both kinds of code compute the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effort {
    /// Slower code, in a time that grows about as the module does.
    Quick,
    /// The fastest code that LLVM can make.
    Full,
}

/// One module to compile.
#[derive(Debug, PartialEq, Eq)]
pub struct Request {
    pub output: Output,
    pub effort: Effort,
    /// Whether the worker takes the lowest priority, which it then cannot raise again.
    pub in_background: bool,
    /// LLVM's name for the GPU, such as `gfx1100`.
    pub gpu: String,
    pub ir: String,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Reply {
    /// The requested output, or LLVM's reason for refusing the module.
    pub result: Result<Vec<u8>, String>,
    /// The CPU time that the worker has used since its last reply, or since it started.
    pub worker_time: Duration,
    /// The part of it in which LLVM parsed, optimised and compiled the module.
    pub llvm_time: Duration,
}

/// Something that one side sends and the other receives.
pub trait Message: Sized {
    fn encode(&self) -> Vec<u8>;
    fn decode(stream: &mut impl Read) -> io::Result<Self>;
}

impl Message for Request {
    fn encode(&self) -> Vec<u8> {
        let manner = [self.effort == Effort::Quick, self.in_background].map(u8::from);
        frame(self.output as u8, &[&manner, self.gpu.as_bytes(), self.ir.as_bytes()])
    }

    fn decode(stream: &mut impl Read) -> io::Result<Self> {
        let tag = read_tag(stream)?;
        let output = [Output::Object, Output::Assembly, Output::OptimisedIr, Output::Verdict]
            .into_iter()
            .find(|output| *output as u8 == tag)
            .ok_or(ErrorKind::InvalidData)?;
        let manner: [u8; 2] = read_field(stream)?.try_into().map_err(|_| ErrorKind::InvalidData)?;
        let [is_quick, in_background] = manner.map(|byte| byte != 0);
        let effort = if is_quick { Effort::Quick } else { Effort::Full };
        Ok(Self { output, effort, in_background, gpu: read_text(stream)?, ir: read_text(stream)? })
    }
}

const COMPILED: u8 = 0x80;
const REFUSED: u8 = 0x81;

impl Message for Reply {
    fn encode(&self) -> Vec<u8> {
        let [worker, llvm] =
            [self.worker_time, self.llvm_time].map(|time| (time.as_nanos() as u64).to_le_bytes());
        match &self.result {
            Ok(bytes) => frame(COMPILED, &[bytes, &worker, &llvm]),
            Err(reason) => frame(REFUSED, &[reason.as_bytes(), &worker, &llvm]),
        }
    }

    fn decode(stream: &mut impl Read) -> io::Result<Self> {
        let result = match read_tag(stream)? {
            COMPILED => Ok(read_field(stream)?),
            REFUSED => Err(read_text(stream)?),
            _ => return Err(ErrorKind::InvalidData.into()),
        };
        Ok(Self { result, worker_time: read_time(stream)?, llvm_time: read_time(stream)? })
    }
}

fn frame(tag: u8, fields: &[&[u8]]) -> Vec<u8> {
    let mut message = vec![tag];
    for field in fields {
        message.extend_from_slice(&(field.len() as u64).to_le_bytes());
        message.extend_from_slice(field);
    }
    message
}

fn read_tag(stream: &mut impl Read) -> io::Result<u8> {
    let mut tag = [0];
    stream.read_exact(&mut tag)?;
    Ok(tag[0])
}

fn read_field(stream: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; 8];
    stream.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    // The buffer grows with what arrives, so a garbled length allocates nothing.
    let mut field = Vec::new();
    if stream.take(length).read_to_end(&mut field)? as u64 != length {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    Ok(field)
}

fn read_text(stream: &mut impl Read) -> io::Result<String> {
    String::from_utf8(read_field(stream)?).map_err(|_| ErrorKind::InvalidData.into())
}

fn read_time(stream: &mut impl Read) -> io::Result<Duration> {
    let nanoseconds = read_field(stream)?.try_into().map_err(|_| ErrorKind::InvalidData)?;
    Ok(Duration::from_nanos(u64::from_le_bytes(nanoseconds)))
}
