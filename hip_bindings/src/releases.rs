//! How ROCm's releases treat each GPU, as found by running them on the emulator.

use std::ops::RangeInclusive;

use crate::Version;

const OLDEST: Version = Version::new(5, 7);
const NEWEST: Version = Version::new(7, 2);

/// The releases that are known to take a GPU. It is `None` for a chip that the emulator lacks.
pub fn accepting(architecture: &str) -> Option<RangeInclusive<Version>> {
    match architecture {
        // HIP 7 has dropped its kind of doorbell.
        "gfx803" => Some(OLDEST..=Version::new(6, 4)),
        "gfx900" | "gfx906" | "gfx908" | "gfx90a" | "gfx1010" | "gfx1012" | "gfx1030"
        | "gfx1031" | "gfx1032" | "gfx1034" | "gfx1036" | "gfx1100" | "gfx1101" | "gfx1102"
        | "gfx1103" => Some(OLDEST..=NEWEST),
        "gfx1150" | "gfx1151" | "gfx1200" | "gfx1201" => Some(Version::new(6, 3)..=NEWEST),
        _ => None,
    }
}

/// A release whose ROCr pads this GPU's copy packets wrongly, so that a copy never ends.
pub(crate) const HANGS_IN_COPIES: (Version, &str) = (Version::new(6, 0), "gfx900");

/// Where rocBLAS's assembly stands in for an instruction that this chip lacks, it overwrites two live
/// registers.
pub(crate) fn has_wrong_rocblas(architecture: &str) -> bool {
    architecture == "gfx803"
}
