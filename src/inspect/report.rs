//! The findings, for people.

use std::path::Path;

use library_registry::Support;

use super::{Findings, Kernel};

/// How many kernels with a problem are named for each file.
const MAX_LISTED: usize = 10;

pub fn text(root: &Path, all: &[Findings], gpu: &str) -> String {
    if all.is_empty() {
        return format!("{} holds no CUDA code, and links to none\n", root.display());
    }
    let mut lines = Vec::new();
    for findings in all {
        lines.push(findings.path.clone());
        lines.extend(details(findings).iter().map(|line| format!("  {line}")));
    }
    let kernels = || all.iter().flat_map(|findings| &findings.kernels);
    let good = kernels().filter(|kernel| kernel.problem.is_none()).count();
    let verdict = match all.iter().all(Findings::runs) {
        true => "nothing stands in the way",
        false => "it runs only if it uses none of what is missing above",
    };
    lines.push(format!("{good} of {} kernels translate for {gpu}; {verdict}\n", kernels().count()));
    lines.join("\n")
}

fn details(findings: &Findings) -> Vec<String> {
    let (with_ptx, without): (Vec<_>, Vec<_>) =
        findings.kernels.iter().partition(|kernel| kernel.ptx.is_some());
    let problems: Vec<_> = with_ptx.iter().filter_map(|kernel| kernel.problem.clone()).collect();
    let mut lines = Vec::new();
    if !with_ptx.is_empty() {
        let (total, good) = (with_ptx.len(), with_ptx.len() - problems.len());
        lines.push(format!("kernels with PTX: {total}, of which {good} translate"));
        lines.extend(some_of(problems));
    }
    if let Some(Kernel { problem: Some(advice), .. }) = without.first() {
        lines.push(format!("kernels without PTX: {}; {advice}", without.len()));
        lines.extend(some_of(without.iter().map(|kernel| kernel.demangled.clone()).collect()));
    }
    lines.extend(findings.errors.iter().map(|error| format!("cannot be loaded: {error}")));
    for (status, heading) in [
        (Support::Replaced, "libraries that Cuprite replaces"),
        (Support::Works, "libraries that work as they are"),
        (Support::NotReplaced, "libraries that Cuprite does not replace"),
    ] {
        let matching = findings.libraries.iter().filter(|library| library.status == status);
        let names: Vec<_> = matching.map(|library| library.name.as_str()).collect();
        lines.extend((!names.is_empty()).then(|| format!("{heading}: {}", names.join(", "))));
    }
    lines
}

fn some_of(mut items: Vec<String>) -> impl Iterator<Item = String> {
    if items.len() > MAX_LISTED {
        let more = items.split_off(MAX_LISTED).len();
        items.push(format!("and {more} more, which --json lists"));
    }
    items.into_iter().map(|item| format!("  {item}"))
}
