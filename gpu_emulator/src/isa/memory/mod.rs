//! Memory: the handlers of loads, stores and atomics, and the caches behind them.
//!
//! Every access takes effect at once. That a wave waits for it is the judge's concern, and what
//! other waves may see of it is `ordering`'s.

pub mod atomic;
mod buffer;
mod caches;
pub mod lds_rules;
mod lingering;
pub mod ordering;
mod reach;
pub mod scalar;
mod spaces;
mod target;
pub mod texture;
pub mod transfer;

pub use caches::Caches;
pub use lingering::{Destination, Lingering};
pub use reach::Reach;

use super::exec::simd::{read_element, write_element};
use super::wave::Step;
use super::{FaultKind, Host, Region};

type Checked<T> = Result<T, Box<FaultKind>>;

const NO_REGION: Region =
    Region { base: 0, len: 0, host: std::ptr::null_mut(), writable: false, system: false };

/// Global memory, through the regions that were used last.
pub struct Regions<'a> {
    host: &'a dyn Host,
    recent: [Region; 8],
    oldest: usize,
}

impl Region {
    fn holds(&self, address: u64) -> bool {
        address.wrapping_sub(self.base) < self.len
    }

    /// Where an address that it holds lies in this process, and how many bytes follow.
    fn rest(&self, address: u64) -> (*mut u8, u64) {
        let offset = address - self.base;
        (self.host.wrapping_add(offset as usize), self.len - offset)
    }
}

impl<'a> Regions<'a> {
    pub fn new(host: &'a dyn Host) -> Regions<'a> {
        Regions { host, recent: [NO_REGION; 8], oldest: 0 }
    }

    #[inline]
    fn find(&mut self, address: u64, write: bool) -> Checked<Region> {
        match self.recent.iter().find(|region| region.holds(address)) {
            Some(region) if region.writable || !write => Ok(*region),
            _ => self.look_up(address, write),
        }
    }

    #[cold]
    fn look_up(&mut self, address: u64, write: bool) -> Checked<Region> {
        let region = self.host.region(address).ok_or(FaultKind::Unmapped { address, write })?;
        if write && !region.writable {
            return Err(FaultKind::ReadOnly { address }.into());
        }
        self.recent[self.oldest] = region;
        self.oldest = (self.oldest + 1) % self.recent.len();
        Ok(region)
    }

    /// Reads up to 16 bytes.
    #[inline]
    pub fn read(&mut self, address: u64, bytes: usize) -> Checked<u128> {
        let (from, rest) = self.find(address, false)?.rest(address);
        let here = rest.min(bytes as u64) as usize;
        // SAFETY: the region holds those bytes, and the host keeps it readable.
        let value = unsafe { read_element(from, here) };
        if here == bytes {
            return Ok(value);
        }
        Ok(value | self.read(address + rest, bytes - here)? << (8 * here))
    }

    #[inline]
    fn write(&mut self, address: u64, bytes: usize, value: u128) -> Step {
        let (to, rest) = self.find(address, true)?.rest(address);
        let here = rest.min(bytes as u64) as usize;
        // SAFETY: the region holds those bytes, and the host keeps it writable.
        unsafe { write_element(to, here, value) };
        if here == bytes {
            Ok(())
        } else {
            self.write(address + rest, bytes - here, value >> (8 * here))
        }
    }
}
