//! Puts the address of a fault into words.

use std::fmt;

use kernel_compiler::abi::texture::TextureObject;

use super::{Allocation, Kind, Table};

/// A fault further than this from an allocation says nothing about it.
const NEARBY: u64 = 1 << 30;

impl Table {
    /// Says where an address at which the GPU faulted lies, for a person to read.
    pub fn explain(&self, address: u64) -> String {
        if address == TextureObject::TRAP_ADDRESS {
            return "which is where a surface access out of range goes in trap mode".into();
        }
        if TextureObject::UNSAMPLED.contains(&address) {
            return "which stands for a texture that Cuprite has refused, or that needs sampling in \
                    software and was made after the launch; see docs/reference/textures.md"
                .into();
        }
        if address < 1 << 16 {
            return "which is a null pointer, or near one".into();
        }
        let live = self.all().map(|found| (found, "the"));
        let freed = self.freed.iter().map(|found| (found, "the freed"));
        let reserved = self.reservations.values().map(|found| (found, "the"));
        let candidates = live.chain(freed).chain(reserved).map(|(found, article)| {
            let (start, end) = (found.device_base, found.device_base + found.size);
            let (distance, bytes, relation) = match address {
                _ if address < start => (start - address + 1, start - address, "before"),
                _ if address < end => (0, address - start, "into"),
                _ => (address - end + 1, address - end, "past the end of"),
            };
            (distance, bytes, relation, article, found)
        });
        match candidates.min_by_key(|(distance, ..)| *distance) {
            Some((distance, bytes, relation, article, found)) if distance < NEARBY => {
                format!("{bytes} bytes {relation} {article} {found}")
            }
            _ => "far from any allocation; perhaps a pointer to ordinary host memory".into(),
        }
    }
}

impl fmt::Display for Allocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            Kind::Device => "device allocation",
            Kind::Variable => "module variable",
            Kind::Pinned { .. } => "pinned host allocation",
            Kind::Registered { .. } => "registered host range",
            Kind::Managed => "managed allocation",
            Kind::ManagedVariable => "managed variable",
            Kind::Pool { .. } => "pool allocation",
            Kind::Mapped { .. } => "mapping",
            Kind::Reserved => "address reservation",
            Kind::Imported => "allocation of another process",
        };
        write!(f, "{}-byte {kind} at {:#x} (device {})", self.size, self.device_base, self.device)
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::allocation;
    use super::*;

    #[test]
    fn explains_a_fault_by_the_nearest_allocation() {
        let mut table = Table::new();
        let freed = allocation(Kind::Managed, 0x20_0000, 64);
        table.insert(allocation(Kind::Device, 0x10_0000, 4096)).unwrap();
        table.insert(freed).unwrap();
        table.remove(&freed).unwrap();
        for (address, expected) in [
            (0x10_1080, "128 bytes past the end of the 4096-byte device allocation at 0x100000"),
            (0x0f_fff0, "16 bytes before the 4096-byte device allocation"),
            (0x20_0008, "8 bytes into the freed 64-byte managed allocation"),
            (8, "which is a null pointer"),
            (1 << 40, "far from any allocation"),
        ] {
            assert!(table.explain(address).starts_with(expected), "{}", table.explain(address));
        }
    }
}
