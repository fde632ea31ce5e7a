//! `docs/reference/driver-api.md`: written from the driver's source, and held to what the tests were seen to do.
//!
//! The suites that run the driver set `CUPRITE_CALLS`, so that it notes each symbol that succeeds.

#[path = "../../zluda_shim/build/table.rs"]
mod table;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use test_support::{CUDA_VERSION, cuda_prefix, root};

use self::table::Function;

const PAGE: &str = "docs/reference/driver-api.md";
/// The page is written by hand above this line.
const GENERATED: &str = "<!-- `cargo xtask driver-api` writes the rest of this page. -->\n";
/// How many of the functions in `cuda.h` must work.
const GOAL: usize = 330;

/// The file that `CUPRITE_CALLS` names.
pub fn calls_file() -> PathBuf {
    root().join("target/driver-calls.txt")
}

struct Api {
    functions: Vec<Function>,
    /// The functions that `cuda.h` declares, under the names that `symbols.txt` gives them.
    declared: BTreeSet<String>,
}

impl Api {
    fn read() -> Result<Self> {
        let functions =
            table::read(&root().join("zluda_shim")).map_err(|error| anyhow!("{error}"))?;
        let header = cuda_prefix(CUDA_VERSION).join("targets/x86_64-linux/include/cuda.h");
        let header = fs::read_to_string(&header).with_context(|| header.display().to_string())?;
        let name_in = |line: &str| {
            let rest = line
                .strip_prefix("__CUDA_DEPRECATED ")
                .unwrap_or(line)
                .strip_prefix("CUresult ")?;
            let name = rest.split_once('(')?.0.split_whitespace().last()?;
            // The header gives this name to the newer of two functions.
            Some(match name.split('_').next()? {
                "cuGraphInstantiate" => "cuGraphInstantiateWithFlags".to_owned(),
                name => name.to_owned(),
            })
        };
        let declared: BTreeSet<_> =
            header.replace("CUDAAPI\n", "").lines().filter_map(name_in).collect();
        let unknown: Vec<_> = declared
            .iter()
            .filter(|name| !functions.iter().any(|known| known.name == **name))
            .collect();
        ensure!(unknown.is_empty(), "zluda_shim/symbols.txt lacks {unknown:?}");
        Ok(Self { functions, declared })
    }

    /// How many of these functions work, and how many there are: in `cuda.h`, and outside it.
    fn tally<'a>(&self, functions: impl Iterator<Item = &'a Function>) -> [[usize; 2]; 2] {
        let mut counts = [[0; 2]; 2];
        for function in functions {
            let [working, all] = &mut counts[usize::from(!self.declared.contains(&function.name))];
            (*working, *all) = (*working + usize::from(function.works()), *all + 1);
        }
        counts
    }

    fn tables(&self) -> Result<String> {
        let subjects: Vec<_> = self.functions.chunk_by(|a, b| a.subject == b.subject).collect();
        let mut page = format!(
            "\n## Totals\n\n| Subject | Of CUDA {CUDA_VERSION}'s `cuda.h` | Others\\* |\n|---|---|---|\n"
        );
        let cell = |[working, all]: [usize; 2]| {
            if all == 0 { String::new() } else { format!("{working} of {all}") }
        };
        for functions in &subjects {
            let [declared, others] = self.tally(functions.iter()).map(cell);
            writeln!(page, "| {} | {declared} | {others} |", functions[0].subject)?;
        }
        let [declared, others] = self.tally(self.functions.iter()).map(cell);
        writeln!(page, "| **All** | **{declared}** | {others} |")?;
        writeln!(page, "\n\\* Newer than CUDA {CUDA_VERSION}, or declared in another header.")?;

        for functions in subjects {
            writeln!(page, "\n## {}\n\n| State | Functions |\n|---|---|", functions[0].subject)?;
            let mut rows = BTreeMap::<_, Vec<_>>::new();
            for function in functions {
                let star = if self.declared.contains(&function.name) { "" } else { "\\*" };
                let reason = (!function.works()).then(|| function.why_missing(""));
                rows.entry(reason).or_default().push(format!("`{}`{star}", function.name));
            }
            for (reason, names) in rows {
                let state = reason.map_or("Works".into(), |reason| format!("Missing: {reason}"));
                writeln!(page, "| {state} | {} |", names.join(" "))?;
            }
        }
        Ok(page)
    }

    /// The page as it is, and as it should be.
    fn pages(&self) -> Result<(String, String)> {
        let old = fs::read_to_string(root().join(PAGE))?;
        let (head, _) =
            old.split_once(GENERATED).with_context(|| format!("{PAGE} lacks {GENERATED}"))?;
        let new = format!("{head}{GENERATED}{}", self.tables()?);
        Ok((old, new))
    }
}

pub fn write() -> Result<()> {
    Ok(fs::write(root().join(PAGE), Api::read()?.pages()?.1)?)
}

/// Checks that the page is current, and that the functions it calls working are those that did.
pub fn check() -> Result<()> {
    let api = Api::read()?;
    let calls = fs::read_to_string(calls_file()).context("no suite has run the driver")?;
    let calls: BTreeSet<_> = calls.lines().collect();
    let succeeded =
        |function: &Function| function.symbols.iter().any(|symbol| calls.contains(&*symbol.name));
    let measured = api
        .functions
        .iter()
        .filter(|function| succeeded(function) && api.declared.contains(&function.name))
        .count();
    println!(
        "{measured} of the {} functions of CUDA {CUDA_VERSION} succeeded in a test",
        api.declared.len()
    );

    let names = |wanted: &dyn Fn(&Function) -> bool| -> Vec<_> {
        api.functions
            .iter()
            .filter(|function| wanted(function))
            .map(|function| &function.name)
            .collect()
    };
    let untested = names(&|function| function.works() && !succeeded(function));
    ensure!(untested.is_empty(), "no test calls these with success: {untested:?}");
    let understated = names(&|function| !function.works() && succeeded(function));
    ensure!(
        understated.is_empty(),
        "symbols.txt calls these missing, but they work: {understated:?}"
    );
    ensure!(measured >= GOAL, "fewer than {GOAL} functions work");
    let (old, new) = api.pages()?;
    ensure!(old == new, "{PAGE} is out of date: run `cargo xtask driver-api`");
    Ok(())
}
