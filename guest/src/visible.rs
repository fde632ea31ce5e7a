//! Which GPUs a program sees. The driver and NVML share the rule, because frameworks count devices
//! through one and use them through the other.

/// The variable in which users name GPUs.
pub const VARIABLE: &str = "CUDA_VISIBLE_DEVICES";

/// The variable's value.
pub fn setting() -> Option<String> {
    std::env::var_os(VARIABLE).map(|text| text.to_string_lossy().into_owned())
}

/// A value that names every GPU, since a list ends at the first entry that names none.
pub fn everything() -> String {
    (0..64).map(|number| number.to_string()).collect::<Vec<_>>().join(",")
}

/// The numbers of the GPUs that `list` names, by number or by the start of a UUID.
pub fn named(list: &str, uuids: &[impl AsRef<str>]) -> Vec<usize> {
    let find = |entry: &str| {
        let Some(digits) = entry.strip_prefix("GPU-") else {
            return entry.parse().ok().filter(|&number| number < uuids.len());
        };
        let start = format!("GPU-{}", digits.to_ascii_lowercase());
        let mut matches = (0..uuids.len()).filter(|&at| uuids[at].as_ref().starts_with(&start));
        matches.next().filter(|_| matches.next().is_none())
    };
    list.split(',').map(str::trim).map_while(find).collect()
}

/// How many GPUs a program sees unless it names others, given which are integrated. Those are
/// numbered last, and left out beside a card: frameworks split their work evenly over all devices.
pub fn by_default(integrated: &[bool]) -> usize {
    match integrated.iter().filter(|&&integrated| !integrated).count() {
        0 => integrated.len(),
        cards => cards,
    }
}
