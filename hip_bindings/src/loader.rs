//! Finds HIP's library and opens it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::{OpenError, sys};

/// Newest first.
const SONAMES: [&str; 3] = ["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"];
const LIBRARY_FOLDERS: [&str; 4] =
    ["lib", "lib64", "lib/x86_64-linux-gnu", "usr/lib/x86_64-linux-gnu"];

/// The places to look in, in order.
#[derive(Debug, PartialEq)]
struct Search {
    prefixes: Vec<PathBuf>,
    /// Whether the dynamic linker's own path is tried last.
    system: bool,
}

impl Search {
    fn new(variable: impl Fn(&str) -> Option<OsString>, opt: &Path) -> Self {
        let prefix = |name| variable(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        if let Some(chosen) = prefix("CUPRITE_HIP") {
            return Self { prefixes: vec![chosen], system: false };
        }
        let prefixes = (prefix("ROCM_PATH").into_iter())
            .chain([opt.join("rocm")])
            .chain(versioned_installations(opt))
            .chain(prefix("CONDA_PREFIX"))
            .collect();
        Self { prefixes, system: true }
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> {
        (self.prefixes.iter())
            .flat_map(|prefix| LIBRARY_FOLDERS.map(|folder| prefix.join(folder)))
            .flat_map(|folder| SONAMES.map(|name| folder.join(name)))
            .filter(|file| file.exists())
    }

    fn describe(&self) -> String {
        let places: Vec<_> = self.prefixes.iter().map(|p| p.display().to_string()).collect();
        let rest = if self.system { " or the system's library path" } else { " (CUPRITE_HIP)" };
        places.join(", ") + rest
    }
}

/// The `rocm-6.4.1` folders, newest first.
fn versioned_installations(opt: &Path) -> Vec<PathBuf> {
    let mut found: Vec<(Vec<u32>, PathBuf)> = (opt.read_dir().into_iter().flatten().flatten())
        .filter_map(|entry| {
            let name = entry.file_name();
            let version = name.to_str()?.strip_prefix("rocm-")?.split('.');
            Some((version.map_while(|part| part.parse().ok()).collect(), entry.path()))
        })
        .collect();
    found.sort();
    found.into_iter().rev().map(|(_, path)| path).collect()
}

/// Opens the first HIP that loads. If none does, the error is that of the first one present.
pub(crate) fn load() -> Result<(sys::Api, PathBuf), OpenError> {
    let search = Search::new(|name| std::env::var_os(name), Path::new("/opt"));
    let system = SONAMES.into_iter().filter(|_| search.system).map(PathBuf::from);
    let mut broken = None;
    for path in search.files().chain(system) {
        // SAFETY: the file is HIP, whose initialisers are sound and whose functions `sys` describes.
        match unsafe { sys::Api::new(&path) } {
            Ok(api) => return Ok((api, path)),
            Err(error) => {
                let reason = std::error::Error::source(&error)
                    .map_or_else(|| error.to_string(), ToString::to_string);
                tracing::debug!("{}: {reason}", path.display());
                let absent = reason.starts_with(&format!("{}: cannot open", path.display()));
                if !absent {
                    broken.get_or_insert(OpenError::Unloadable { path, reason });
                }
            }
        }
    }
    Err(broken.unwrap_or_else(|| OpenError::NotFound { searched: search.describe() }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn search(variables: &[(&str, &str)], opt: &Path) -> Search {
        let lookup = |name: &str| variables.iter().find(|v| v.0 == name).map(|v| v.1.into());
        Search::new(lookup, opt)
    }

    #[test]
    fn a_chosen_prefix_is_the_only_place() {
        let search = search(&[("CUPRITE_HIP", "/a"), ("ROCM_PATH", "/b")], Path::new("/opt"));
        assert_eq!(search, Search { prefixes: vec!["/a".into()], system: false });
    }

    #[test]
    fn installations_are_tried_newest_first() {
        let opt = tempfile::tempdir().unwrap();
        let opt = opt.path();
        for name in ["rocm-6.4.1", "rocm-10.0.0", "rocm-6.10.0", "other"] {
            std::fs::create_dir(opt.join(name)).unwrap();
        }
        let variables = [("CUPRITE_HIP", ""), ("ROCM_PATH", "/r"), ("CONDA_PREFIX", "/c")];
        let expected = ["/r", "rocm", "rocm-10.0.0", "rocm-6.10.0", "rocm-6.4.1", "/c"];
        assert_eq!(search(&variables, opt).prefixes, expected.map(|name| opt.join(name)));
    }
}
