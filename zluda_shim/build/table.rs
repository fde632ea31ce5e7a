//! Reads `symbols.txt`, and finds out from `src/api` which of its symbols are implemented.
//!
//! The build script and the chore that writes `docs/reference/driver-api.md` share this file.

use std::error::Error;
use std::path::Path;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A function of the API, with one symbol for each of its ABIs.
pub struct Function {
    pub name: String,
    #[allow(dead_code, reason = "only the coverage page needs it")]
    pub subject: String,
    reason: String,
    /// Whether its own row gives a reason. If it is implemented even so, it can only refuse.
    refuses: bool,
    /// Whether it is work, so that to miss it is a sticky error.
    #[allow(dead_code, reason = "only the build script needs it")]
    pub is_work: bool,
    /// Oldest first, and those for the per-thread default stream last.
    pub symbols: Vec<Symbol>,
}

pub struct Symbol {
    pub name: String,
    /// The CUDA version that introduced it, if `cuGetProcAddress` knows it.
    pub since: Option<u32>,
    #[allow(dead_code, reason = "only the build script needs it")]
    pub per_thread: bool,
    pub implemented: bool,
}

impl Function {
    #[allow(dead_code, reason = "only the coverage page needs it")]
    pub fn works(&self) -> bool {
        !self.refuses && self.symbols.iter().any(|symbol| symbol.implemented)
    }

    pub fn why_missing(&self, symbol: &str) -> &str {
        // CUDA 3.2 widened sizes and pointers, and gave each function concerned a new symbol.
        if symbol == self.name && self.symbols.get(1).is_some_and(|next| next.since == Some(3020)) {
            "it is the 32-bit form from before CUDA 3.2; call the symbol that ends in _v2"
        } else if self.reason.is_empty() {
            "it is not written yet"
        } else {
            &self.reason
        }
    }
}

/// The functions in the table's order. `package` is the folder of `zluda_shim`.
pub fn read(package: &Path) -> Result<Vec<Function>> {
    let mut exported = c_edge_exports::in_folder(&package.join("src/api"))?;

    let (mut subject, mut subject_reason) = ("", "");
    let mut functions = Vec::new();
    let table = std::fs::read_to_string(package.join("symbols.txt"))?;
    for line in table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(heading) = line.strip_prefix('[') {
            (subject, subject_reason) = heading.split_once(']').ok_or("a heading lacks its ]")?;
            continue;
        }
        let (row, reason) = line.split_once('|').unwrap_or((line, subject_reason));
        let mut columns = row.split_whitespace().peekable();
        let name = columns.next().ok_or("a row lacks its name")?;
        let is_work = columns.next_if_eq(&"!").is_some();
        let mut symbol = |suffix: &str, since| {
            let name = format!("{name}{suffix}");
            let implemented = exported.remove(&name);
            Symbol { name, since, per_thread: suffix.contains("_pt"), implemented }
        };
        let mut symbols = Vec::new();
        for column in columns {
            let (suffix, since) = column.split_once(':').unwrap_or(("", column));
            symbols.push(symbol(suffix, Some(since.parse()?)));
        }
        if symbols.is_empty() {
            symbols.push(symbol("", None));
        }
        let (name, subject, reason) = (name.into(), subject.into(), reason.trim().into());
        let refuses = line.contains('|');
        functions.push(Function { name, subject, reason, refuses, is_work, symbols });
    }
    if !exported.is_empty() {
        return Err(format!("src/api exports {exported:?}, which symbols.txt does not list").into());
    }
    Ok(functions)
}
