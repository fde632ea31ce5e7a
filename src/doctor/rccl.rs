//! Whether NCCL can join this machine's GPUs.

use std::collections::BTreeSet;

use anyhow::{Error, Result};
use hip_bindings::Hip;
use hip_bindings::rccl::{ADVICE, Installed};

use super::finding::{Finding, Subject};
use crate::probe::{Probe, Request};

/// Describes the RCCL that would serve the GPUs of one architecture. It runs in the probe.
pub fn load(target: &str) -> Result<String> {
    let hip = Hip::open()?;
    let installed = Installed::beside(hip.path()).map_err(Error::msg)?;
    for gpu in hip.devices()? {
        let needs = gpu.needs_code_for()?;
        if needs[0] == target {
            installed.serves(&needs).map_err(Error::msg)?;
        }
    }
    let rccl = installed.load().map_err(Error::msg)?;
    Ok(format!("{} (NCCL {})", installed.file.display(), rccl.version()))
}

/// `targets` has an entry for each CUDA device. With one, few programs have a use for RCCL.
pub fn findings(probe: &mut Probe, targets: Vec<&str>) -> Vec<Finding> {
    let subject = Subject("RCCL");
    let ask = |target: &str| match probe.ask::<String>(&Request::Rccl { target: target.into() }) {
        Ok(found) => subject.ok(format!("{found}, with code for {target}")),
        Err(error) => {
            subject.note(format!("on {target}, NCCL works with one rank only: {error}"), ADVICE)
        }
    };
    let are_several = targets.len() > 1;
    BTreeSet::from_iter(targets).into_iter().filter(|_| are_several).map(ask).collect()
}
