//! `docs/reference/sample-results.md`. A run replaces the results that it has and keeps the others, so the
//! page itself is the record.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Result;
use test_support::{RDNA2_AND_RDNA3, root};

use super::build::Architectures;
use super::table::{SAMPLES, Sample, Tier};

const PATH: &str = "docs/reference/sample-results.md";
const COLUMNS: [&str; 3] = [RDNA2_AND_RDNA3[0], RDNA2_AND_RDNA3[1], "Radeon"];
const NOT_RUN: &str = "-";
pub const PASS: &str = "pass";

const INTRODUCTION: &str = "\
# The result of each sample

`cargo xtask samples` writes this page. Each cell is the latest run, and `-` means that there has been none. The `gfx` columns are
emulated GPUs, and the last is a physical one. [Samples](../internals/samples.md) has the commands and the rules.
";

/// The title of each table, and the tier that it lists; `None` is the default builds.
const SECTIONS: [(&str, Option<Tier>); 5] = [
    ("Core tier", Some(Tier::Core)),
    ("Extended tier", Some(Tier::Extended)),
    ("Default architecture list", None),
    ("Extra tier", Some(Tier::Extra)),
    ("Library tier", Some(Tier::Library)),
];

/// Results by section, sample and column.
#[derive(Debug, Default, PartialEq)]
pub struct Page(BTreeMap<[String; 3], String>);

impl Page {
    /// Records one result, if the page has a place for it.
    pub fn record(sample: &Sample, built: Architectures, gpu: &str, result: &str) -> Result<()> {
        let tier = (built == Architectures::Reported).then_some(sample.tier);
        let Some((title, _)) = SECTIONS.iter().find(|section| section.1 == tier) else {
            return Ok(());
        };
        let path = root().join(PATH);
        let lock = fs::OpenOptions::new().create(true).append(true).open(&path)?;
        lock.lock()?;
        let mut page = Self::parse(&fs::read_to_string(&path)?);
        page.0
            .insert([title, sample.name, gpu].map(String::from), result.replace(['|', '\n'], " "));
        Ok(fs::write(path, page.render())?)
    }

    fn parse(text: &str) -> Self {
        let (mut page, mut title) = (Self::default(), "");
        for line in text.lines() {
            title = line.strip_prefix("## ").unwrap_or(title);
            let Some((name, cells)) = line.strip_prefix("| `").and_then(|it| it.split_once("` |"))
            else {
                continue;
            };
            for (column, cell) in COLUMNS.into_iter().zip(cells.split('|').map(str::trim)) {
                if cell != NOT_RUN {
                    page.0.insert([title, name, column].map(String::from), cell.into());
                }
            }
        }
        page
    }

    fn render(&self) -> String {
        let row = |name: &str, cells: [&str; 3]| format!("| {name} | {} |\n", cells.join(" | "));
        let mut text = INTRODUCTION.to_owned();
        for (title, tier) in SECTIONS {
            let listed =
                |sample: &&Sample| tier.map_or(sample.default_build, |it| it == sample.tier);
            let cell = |name, column| {
                self.0.get(&[title, name, column].map(String::from)).map_or(NOT_RUN, String::as_str)
            };
            let names: Vec<_> = SAMPLES.iter().filter(listed).map(|sample| sample.name).collect();
            let totals = COLUMNS.map(|column| {
                let count = |result| {
                    names.iter().filter(|&&it| cell(it, column).starts_with(result)).count()
                };
                match count(NOT_RUN) == names.len() {
                    true => NOT_RUN.into(),
                    false => format!("{} of {}", count(PASS), names.len()),
                }
            });
            text += &format!("\n## {title}\n\n{}|---|---|---|---|\n", row("Sample", COLUMNS));
            text += &row("**Passed**", totals.each_ref().map(String::as_str));
            for name in names {
                text += &row(&format!("`{name}`"), COLUMNS.map(|column| cell(name, column)));
            }
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_survive_a_rewrite() {
        let mut page = Page::default();
        let key = |title, gpu| [title, "vectorAdd", gpu].map(String::from);
        page.0.insert(key("Core tier", "gfx1100"), PASS.into());
        page.0.insert(key("Default architecture list", "Radeon"), "FAIL: timed out".into());
        let text = page.render();
        assert!(text.contains("| **Passed** | - | 1 of 51 | - |"), "{text}");
        assert_eq!(Page::parse(&text), page);
    }
}
