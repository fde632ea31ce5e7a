//! Each GPU, followed from the kernel driver through HIP to its CUDA number.

use std::env;

use cuda_client::Device;
use guest::visible;
use hip_bindings::{GFX_OVERRIDE, releases};
use indicatif::HumanBytes;
use ptx_translate::target::Target;

use super::finding::{Finding, Subject};
use super::{kernel_driver, rocm};

pub struct Views<'a> {
    pub kernel: &'a kernel_driver::Survey,
    /// None if HIP does not load.
    pub hip: Option<&'a [rocm::Gpu]>,
    pub cuda: &'a [Device],
}

impl Views<'_> {
    fn hip_gpus(&self) -> &[rocm::Gpu] {
        self.hip.unwrap_or_default()
    }

    fn number(&self, gpu: &rocm::Gpu) -> Option<usize> {
        self.cuda.iter().position(|device| device.pci.eq_ignore_ascii_case(&gpu.pci))
    }

    pub fn targets_in_use(&self) -> impl Iterator<Item = &str> {
        let used = self.hip_gpus().iter().filter(|gpu| self.number(gpu).is_some());
        used.map(|gpu| gpu.target.as_str())
    }

    pub fn findings(&self) -> Vec<Finding> {
        let subject = Subject("GPU");
        let level = if self.cuda.is_empty() { Subject::problem } else { Subject::note };
        let listed = self.hip_gpus().iter().map(|gpu| {
            let rocm::Gpu { name, target, pci, memory, .. } = gpu;
            let what = format!("{name}, {target}, {}, at {pci}", HumanBytes(*memory));
            let Some(number) = self.number(gpu) else {
                let (why, fix) = self.why_cuda_lacks(gpu);
                return level(subject, format!("{what}: {why}"), fix);
            };
            let what = format!("CUDA device {number}: {what}");
            match Target::from_name(target).is_some_and(|target| target.is_tested()) {
                true => subject.ok(what),
                false => {
                    subject.note(what + ", untested", "`cuprite selftest` checks Cuprite on it")
                }
            }
        });
        let is_listed = |pci: &str| self.hip_gpus().iter().any(|gpu| gpu.pci == pci);
        let unlisted =
            self.kernel.nodes().iter().filter(|node| !is_listed(&node.pci)).map(|node| {
                let (why, fix) = match self.hip.is_some() && self.kernel.can_open(node) {
                    true => why_hip_lacks(&node.target),
                    false => ("HIP cannot reach it".into(), "see the lines below".into()),
                };
                level(subject, format!("{} at {}: {why}", node.target, node.pci), fix)
            });
        listed.chain(unlisted).collect()
    }

    fn why_cuda_lacks(&self, gpu: &rocm::Gpu) -> (String, String) {
        let hidden = || self.left_out(gpu).or_else(|| hidden_by(&[visible::VARIABLE]));
        (unsupported(&gpu.target).or_else(hidden))
            .unwrap_or(("CUDA does not list it".into(), "see the lines below".into()))
    }

    /// Says how to name an integrated GPU beside a card.
    fn left_out(&self, gpu: &rocm::Gpu) -> Option<(String, String)> {
        let usable = self.hip_gpus().iter().filter(|gpu| unsupported(&gpu.target).is_none());
        let integrated: Vec<_> = usable.map(|gpu| gpu.integrated).collect();
        let (number, variable) = (visible::by_default(&integrated), visible::VARIABLE);
        let all = (0..=number).map(|number| number.to_string()).collect::<Vec<_>>().join(",");
        let why = "an integrated GPU beside a card is no CUDA device unless it is named";
        let fix = format!("to use it, set {variable}={number}; or {variable}={all} for every GPU");
        (gpu.integrated && number < integrated.len()).then(|| (why.into(), fix))
    }
}

/// Whoever set the variable may count on it, to use a GPU that their ROCm does not know.
pub fn override_finding() -> Finding {
    let subject = Subject("override");
    match first_set(|name| name.starts_with(GFX_OVERRIDE)) {
        None => subject.ok(format!("{GFX_OVERRIDE} is not set")),
        Some((_, setting)) => subject.note(
            format!("{setting} is ignored: Cuprite compiles for each GPU as it is"),
            "none is needed; keep it if other programs use it",
        ),
    }
}

/// The name of the first such variable, and `NAME=VALUE`.
fn first_set(is_wanted: impl Fn(&str) -> bool) -> Option<(String, String)> {
    env::vars_os().find_map(|(name, value)| {
        let name = name.into_string().ok().filter(|name| is_wanted(name))?;
        Some((name.clone(), format!("{name}={}", value.display())))
    })
}

fn hidden_by(variables: &[&str]) -> Option<(String, String)> {
    let (name, setting) = first_set(|name| variables.contains(&name))?;
    Some((format!("{setting} hides it"), format!("unset {name}, or add this GPU to it")))
}

fn unsupported(target: &str) -> Option<(String, String)> {
    let advice = || {
        (
            "Cuprite cannot compile for it".into(),
            "use a Radeon from the RX 400 to the RX 9000, or an Instinct up to the MI250".into(),
        )
    };
    Target::from_name(target).is_none().then(advice)
}

fn why_hip_lacks(target: &str) -> (String, String) {
    let hidden = hidden_by(&["ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"]);
    let which = match releases::accepting(target) {
        Some(it) => format!("a HIP from {} to {}, which take {target}", it.start(), it.end()),
        None => format!("a ROCm that knows {target}"),
    };
    let fix = format!("install {which}; AMD_LOG_LEVEL=3 shows HIP's reasons");
    hidden.or_else(|| unsupported(target)).unwrap_or(("HIP does not list it".into(), fix))
}
