//! `CUDA_DEVICE_ORDER` and `CUDA_VISIBLE_DEVICES`: which GPUs a program sees, and in what order.

use std::cmp::Reverse;

use guest::{log, visible};
use hip_bindings::Properties;

use super::Uuid;
use crate::base::error::{Error, Result};

pub struct Selection {
    by_bus: bool,
    visible: Option<String>,
}

impl Selection {
    pub fn from_environment() -> Result<Self> {
        let order = std::env::var_os("CUDA_DEVICE_ORDER");
        let by_bus = match order.as_ref().map(|text| text.to_string_lossy()).as_deref() {
            None | Some("" | "FASTEST_FIRST") => false,
            Some("PCI_BUS_ID") => true,
            Some(other) => {
                log::once(format_args!(
                    "CUDA_DEVICE_ORDER={other} is not FASTEST_FIRST or PCI_BUS_ID"
                ));
                return Err(Error::InvalidDevice);
            }
        };
        Ok(Self { by_bus, visible: visible::setting() })
    }

    /// Whether the user has asked, in one of the customary ways, for no GPU at all.
    pub fn hides_everything(&self) -> bool {
        matches!(self.visible.as_deref().map(str::trim), Some("" | "-1"))
    }

    /// For each ordinal, the index of its GPU in `gpus`.
    pub fn apply(&self, gpus: &[&Properties]) -> Result<Vec<usize>> {
        let mut order: Vec<_> = (0..gpus.len()).collect();
        // In either order a card's number is the same whether or not an integrated GPU is named.
        order.sort_by_key(|&index| {
            let gpu = gpus[index];
            (gpu.integrated, Reverse(if self.by_bus { 0 } else { gpu.multiprocessors }), gpu.pci)
        });
        let Some(list) = &self.visible else {
            let integrated: Vec<_> = gpus.iter().map(|gpu| gpu.integrated).collect();
            for &index in &order.split_off(visible::by_default(&integrated)) {
                let name = &gpus[index].name;
                tracing::info!("{name} is integrated, and CUDA_VISIBLE_DEVICES does not name it");
            }
            return Ok(order);
        };

        let uuids: Vec<_> = order.iter().map(|&index| Uuid::of(gpus[index]).to_string()).collect();
        let chosen: Vec<_> = visible::named(list, &uuids).iter().map(|&at| order[at]).collect();
        let (problem, error) = if chosen.is_empty() {
            ("names no GPU", Error::NoDevice)
        } else if (1..chosen.len()).any(|end| chosen[..end].contains(&chosen[end])) {
            ("names a GPU twice", Error::InvalidDevice)
        } else {
            return Ok(chosen);
        };
        let known = order.iter().enumerate();
        let known = known.map(|(number, &index)| {
            format!("{number} or {} ({})", uuids[number], gpus[index].name)
        });
        let known = known.collect::<Vec<_>>().join(", ");
        log::once(format_args!("CUDA_VISIBLE_DEVICES={list} {problem}; choose from {known}"));
        Err(error)
    }
}

#[cfg(test)]
mod tests {
    use hip_bindings::PciAddress;

    use super::*;

    /// An integrated GPU, a small card and a large one, in the order of the bus.
    fn select(by_bus: bool, visible: Option<&str>) -> Result<Vec<usize>> {
        let gpu = |bus, multiprocessors, integrated, uuid: &[u8; 16]| Properties {
            pci: PciAddress { domain: 0, bus, device: 0 },
            multiprocessors,
            integrated,
            uuid: *uuid,
            ..Properties::default()
        };
        let gpus = [
            gpu(1, 20, true, &[0; 16]),
            gpu(2, 8, false, b"ab12000000000001"),
            gpu(3, 48, false, b"ab34000000000002"),
        ];
        Selection { by_bus, visible: visible.map(String::from) }.apply(&gpus.each_ref())
    }

    #[test]
    fn an_integrated_gpu_must_be_named_and_is_last_in_either_order() {
        assert_eq!(select(false, None), Ok(vec![2, 1]));
        assert_eq!(select(true, None), Ok(vec![1, 2]));
        assert_eq!(select(false, Some("0,1,2")), Ok(vec![2, 1, 0]));
        assert_eq!(select(true, Some("0,1,2")), Ok(vec![1, 2, 0]));
    }

    #[test]
    fn indices_count_in_the_chosen_order_and_end_at_a_bad_one() {
        assert_eq!(select(false, Some("2, 0")), Ok(vec![0, 2]));
        assert_eq!(select(true, Some("2,0")), Ok(vec![0, 1]));
        assert_eq!(select(false, Some("0,-1,1")), Ok(vec![2]));
        assert_eq!(select(false, Some("3,0")), Err(Error::NoDevice));
        assert_eq!(select(false, Some("1,1")), Err(Error::InvalidDevice));
    }

    #[test]
    fn a_uuid_may_be_shortened_while_it_names_one_gpu() {
        assert_eq!(select(false, Some("GPU-AB12,GPU-01")), Ok(vec![1, 0]));
        assert_eq!(select(false, Some("GPU-ab340000-0000-0002-0061-6d6467707500")), Ok(vec![2]));
        assert_eq!(select(false, Some("GPU-ab")), Err(Error::NoDevice));
    }
}
