//! What code may know of a launch's values: its integer parameters, and its grid.
//!
//! The translator lists the [`Probe`]s that a kernel reads. The driver watches them, and asks for code
//! that takes the steady ones as [`Facts`].

use serde::{Deserialize, Serialize};

/// Something that a kernel reads from its launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Probe {
    /// An integer or a pointer of at most 8 bytes. It may be a part of a parameter.
    Parameter { offset: u32, bytes: u32 },
    /// The number of blocks along an axis.
    Blocks { axis: u8 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reading {
    Is(u64),
    /// More blocks than one, or a parameter that does not fit in 32 bits, such as an address.
    Large,
}

impl Probe {
    #[inline]
    pub fn read(self, parameters: &[u8], grid: [u32; 3]) -> Reading {
        let small = match self {
            Self::Blocks { axis } => (grid[usize::from(axis)] == 1).then_some(1),
            Self::Parameter { offset, bytes } => {
                let field = &parameters[offset as usize..][..bytes as usize];
                let bits = match *field {
                    [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
                    [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
                    _ => field.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)),
                };
                (i32::MIN.into()..=u32::MAX.into()).contains(&(bits as i64)).then_some(bits)
            }
        };
        small.map_or(Reading::Large, Reading::Is)
    }
}

/// What is true of every launch that one compilation serves.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Facts(pub Vec<(Probe, Reading)>);

impl Facts {
    #[inline]
    pub fn hold(&self, parameters: &[u8], grid: [u32; 3]) -> bool {
        self.0.iter().all(|&(probe, reading)| probe.read(parameters, grid) == reading)
    }

    /// Whether any gives a number. Code gains next to nothing from the others alone.
    pub fn has_numbers(&self) -> bool {
        self.0.iter().any(|(_, reading)| *reading != Reading::Large)
    }

    pub(crate) fn about(&self, probe: Probe) -> Option<Reading> {
        self.0.iter().find(|(known, _)| *known == probe).map(|&(_, reading)| reading)
    }
}
