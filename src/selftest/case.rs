//! One recorded case, and running it. `tests/conformance/ptx/README.md` describes the format.

use anyhow::Result;
use cuda_client::{Buffer, Module, Shape};
use serde::{Deserialize, Serialize};

const POISON: u8 = 0xcd;
/// Follows every buffer, and must survive the run.
pub const GUARD: [u8; 64] = [POISON; 64];

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Bytes(#[serde(with = "hex")] pub Vec<u8>);

#[derive(Clone, Serialize, Deserialize)]
pub struct Case {
    pub name: String,
    pub ptx: String,
    entry: String,
    #[serde(flatten)]
    shape: Shape,
    /// A buffer's row *i* is thread *i*'s.
    pub rows: usize,
    pub args: Vec<Argument>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Argument {
    Value { data: Bytes },
    In { r#type: Type, data: Bytes },
    Out { r#type: Type, size: u32, rule: Rule, expect: Option<Bytes> },
    Inout { r#type: Type, data: Bytes, rule: Rule, expect: Option<Bytes> },
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Type {
    U8,
    U16,
    U32,
    U64,
    F16,
    Bf16,
    F32,
    F64,
    E4m3,
    E5m2,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(tag = "cmp", rename_all = "lowercase")]
pub enum Rule {
    Bits,
    Float,
    Approx { ulp: u64, rel: f64, abs: f64 },
}

impl Argument {
    /// Its bytes before the launch.
    pub fn initial(&self) -> Vec<u8> {
        match self {
            Self::Value { data } | Self::In { data, .. } | Self::Inout { data, .. } => {
                data.0.clone()
            }
            Self::Out { size, .. } => vec![POISON; *size as usize],
        }
    }
}

impl Case {
    /// For each argument, its buffer and guard after the launch; nothing for a value.
    pub fn run(&self, jit_level: Option<u8>) -> Result<Vec<Bytes>> {
        let module = Module::load(&self.ptx, jit_level)?;
        let kernel = module.kernel(&self.entry)?;
        let upload = |argument: &Argument| match argument {
            Argument::Value { .. } => Ok(None),
            _ => Buffer::holding(&[&argument.initial()[..], &GUARD].concat()).map(Some),
        };
        let buffers = self.args.iter().map(upload).collect::<cuda_client::Result<Vec<_>>>()?;
        let parameters = self.args.iter().zip(&buffers).map(|(argument, buffer)| match buffer {
            Some(buffer) => buffer.address.to_le_bytes().into(),
            None => argument.initial(),
        });
        // SAFETY: a case lists its kernel's parameters. One that does not can crash only a probe.
        unsafe { kernel.launch_with_bytes(self.shape, false, &parameters.collect::<Vec<_>>()) }?;
        cuda_client::synchronize()?;
        let read = |buffer: &Option<Buffer>| buffer.as_ref().map_or(Ok(Vec::new()), Buffer::read);
        buffers.iter().map(|buffer| Ok(Bytes(read(buffer)?))).collect()
    }
}
