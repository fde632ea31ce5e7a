//! The UUID by which programs and users name a device.

use std::fmt;

use hip_bindings::Properties;

/// A device's lasting name. It prints as `CUDA_VISIBLE_DEVICES` spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Uuid(pub [u8; 16]);

impl Uuid {
    /// The board's serial number or, as many Radeons have none, its place on the bus. The bytes
    /// that differ come first, since users shorten a UUID to its beginning.
    pub(super) fn of(gpu: &Properties) -> Self {
        let serial =
            str::from_utf8(&gpu.uuid).ok().and_then(|text| u64::from_str_radix(text, 16).ok());
        let pci = gpu.pci;
        let place = u64::from(pci.bus << 24 | pci.device << 16 | pci.domain & 0xffff) << 32;
        let identity = serial.filter(|&serial| serial != 0).unwrap_or(place);
        Self(
            (u128::from(identity) << 64 | u128::from(u64::from_be_bytes(*b"\0amdgpu\0")))
                .to_be_bytes(),
        )
    }
}

impl fmt::Display for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("GPU")?;
        self.0.iter().enumerate().try_for_each(|(index, byte)| {
            write!(f, "{}{byte:02x}", if matches!(index, 0 | 4 | 6 | 8 | 10) { "-" } else { "" })
        })
    }
}
