//! The table of results: on the terminal, and in the manual with its chart.
//!
//! The manual's table is the only record. A run replaces the rows that it measured, and the chart
//! is drawn from the result.

use std::fmt::Write;
use std::fs;

use anyhow::{Context, Result};
use test_support::root;

use super::BENCHMARKS;
use super::row::{Cells, HEADINGS};

pub fn print(rows: &[Cells]) {
    let plain = |cells: &Cells| cells.each_ref().map(|cell| cell.replace(['`', '*'], ""));
    let lines: Vec<_> =
        [HEADINGS.map(String::from)].into_iter().chain(rows.iter().map(plain)).collect();
    let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max();
    for line in &lines {
        let padded = |(at, cell)| format!("{cell:0$}  ", width(at).unwrap_or(0));
        println!("{}", line.iter().enumerate().map(padded).collect::<String>().trim_end());
    }
}

pub fn record(measured: &[Cells]) -> Result<()> {
    let page = root().join("docs/reference/benchmarks.md");
    let (text, rows) = merged(&fs::read_to_string(&page)?, measured)
        .with_context(|| format!("{} has lost its table of results", page.display()))?;
    fs::write(page.with_extension("svg"), chart(&rows)?)?;
    Ok(fs::write(page, text)?)
}

fn markdown(cells: &[impl AsRef<str>]) -> String {
    cells.iter().map(|cell| format!("| {} ", cell.as_ref())).collect::<String>() + "|\n"
}

/// The page and all of its rows, with `measured` in place of those of the same benchmark and GPU.
fn merged(page: &str, measured: &[Cells]) -> Option<(String, Vec<Cells>)> {
    let head = markdown(&HEADINGS) + &"|---".repeat(HEADINGS.len()) + "|\n";
    let (before, rest) = page.split_once(&head)?;
    let lines: Vec<_> = rest.split_inclusive('\n').take_while(|it| it.starts_with('|')).collect();
    let after = &rest[lines.concat().len()..];
    let parse = |line: &&str| {
        let cells = line.trim().trim_matches('|').split('|').map(|cell| cell.trim().to_owned());
        Cells::try_from(cells.collect::<Vec<_>>()).ok()
    };
    let mut rows = lines.iter().map(parse).collect::<Option<Vec<_>>>()?;
    rows.retain(|old| !measured.iter().any(|new| (&new[0], &new[2]) == (&old[0], &old[2])));
    rows.extend_from_slice(measured);
    rows.sort_by_key(|[benchmark, _, gpu, ..]| {
        (BENCHMARKS.iter().position(|it| it.name == benchmark.trim_matches('`')), gpu.clone())
    });
    let table: String = rows.iter().map(|row| markdown(row)).collect();
    Some(([before, &head, &table, after].concat(), rows))
}

/// A bar from 1 to each ratio on a logarithmic axis, with a tick at its target.
fn chart(rows: &[Cells]) -> Result<String> {
    const LINE: usize = 18;
    const TOP: usize = 44;
    const AXIS: [f64; 6] = [0.01, 0.1, 0.5, 1.0, 2.0, 16.0];
    let x = |ratio: f64| (760.0 + 52.0 * ratio.clamp(AXIS[0], AXIS[5]).ln()).round();
    let ratios: Vec<_> = rows
        .iter()
        .filter_map(|[_, what, gpu, _, _, figure, target, verdict]| {
            let [ratio, most] = [figure, target].map(|it| it.trim_start_matches("≤ ").parse());
            let label = format!("{what}, {gpu}").replace('`', "");
            let label = label.replace('&', "&amp;").replace('<', "&lt;");
            Some((label, ratio.ok()?, most.ok()?, verdict == "met"))
        })
        .collect();

    let bottom = TOP + LINE * ratios.len();
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 960 {}' font-family='sans-serif' \
         font-size='11'>\n<rect width='100%' height='100%' fill='white'/>\n\
         <text x='480' y='16' text-anchor='middle' font-size='13'>Cuprite divided by its baseline: \
         lower is better, and the tick is the target. Kernel costs are a model.</text>\n",
        bottom + 8
    );
    for ratio in AXIS {
        let (x, y) = (x(ratio), TOP - 6);
        writeln!(svg, "<path d='M{x} {TOP}V{bottom}' stroke='#ccc'/>")?;
        writeln!(svg, "<text x='{x}' y='{y}' text-anchor='middle'>{ratio}</text>")?;
    }
    for ((label, ratio, most, is_met), y) in ratios.into_iter().zip((TOP + 9..).step_by(LINE)) {
        let colour = if is_met { "#2a7ab9" } else { "#d1495b" };
        let (one, end, tick, text) = (x(1.0), x(ratio), x(most), y + 4);
        writeln!(svg, "<text x='510' y='{text}' text-anchor='end'>{label}</text>")?;
        writeln!(svg, "<path d='M{one} {y}H{end}' stroke='{colour}' stroke-width='10'/>")?;
        writeln!(svg, "<path d='M{tick} {}v14' stroke='black' stroke-width='2'/>", y - 7)?;
        writeln!(svg, "<text x='950' y='{text}' text-anchor='end'>{ratio:.3}</text>")?;
    }
    Ok(svg + "</svg>\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_replaces_only_the_rows_of_its_benchmarks_and_gpus() {
        let row = |benchmark, gpu, figure| {
            [benchmark, "x", gpu, "1", "1", figure, "≤ 1.00", "met"].map(String::from)
        };
        let page = |rows: &[Cells]| {
            let table: String = rows.iter().map(|row| markdown(row)).collect();
            format!("above\n{}{}|\n{table}\n| below |\n", markdown(&HEADINGS), "|---".repeat(8))
        };
        let [kept, other] = [row("`kernels`", "gfx1100", "0.9"), row("`calls`", "gfx1030", "0.8")];
        let [old, new] = ["0.7", "0.6"].map(|figure| row("`kernels`", "gfx1030", figure));
        let before = page(&[old, kept.clone(), other.clone()]);
        let (after, _) = merged(&before, std::slice::from_ref(&new)).unwrap();
        assert_eq!(after, page(&[new, kept, other]));
    }
}
