//! Finds HIP's library, opens it, and rebinds its imports.

use std::collections::{BTreeSet, HashSet};
use std::env::split_paths;
use std::ffi::{CStr, OsStr, OsString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use guest::objects::Object;

use crate::{OpenError, sys};

/// How the names of the files of HIP, and of the runtime beneath it, begin.
pub(crate) const HIP: &str = "libamdhip64.so";
pub(crate) const ROCR: &str = "libhsa-runtime64.so";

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
    fn from_environment() -> Self {
        // A virtual environment's Python is a link, so the file does not say where it was started.
        let programs = [std::env::current_exe().unwrap_or_default(), started_as()];
        Self::new(|name| std::env::var_os(name), Path::new("/opt"), &programs)
    }

    fn new(variable: impl Fn(&str) -> Option<OsString>, opt: &Path, programs: &[PathBuf]) -> Self {
        let prefix = |name| variable(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        if let Some(chosen) = prefix("CUPRITE_HIP") {
            return Self { prefixes: vec![chosen], system: false };
        }
        let rocms = (prefix("ROCM_PATH").into_iter().chain([opt.join("rocm")]))
            .flat_map(|rocm| [vec![rocm.clone()], releases(&rocm, "core")].concat())
            .chain(releases(opt, "rocm"));

        // An environment's programs can be started without activating it.
        let own = programs.iter().filter_map(|program| program.parent()).map(PathBuf::from);
        let path = variable("PATH").unwrap_or_default();
        let virtual_environments =
            environments(own.clone().chain(split_paths(&path)), "pyvenv.cfg");
        let condas = prefix("CONDA_PREFIX").into_iter().chain(environments(own, "conda-meta"));
        let pythons = (virtual_environments.flat_map(|it| wheels(&it)))
            .chain(condas.flat_map(|conda| [vec![conda.clone()], wheels(&conda)].concat()));

        let mut seen = HashSet::new();
        let prefixes = rocms.chain(pythons).filter(|it| seen.insert(it.clone())).collect();
        Self { prefixes, system: true }
    }

    fn describe(&self) -> String {
        let places: Vec<_> = self.prefixes.iter().map(|p| p.display().to_string()).collect();
        let rest = if self.system { " or the system's library path" } else { " (CUPRITE_HIP)" };
        places.join(", ") + rest
    }
}

fn libraries_in(prefix: &Path) -> impl Iterator<Item = PathBuf> {
    let folders = LIBRARY_FOLDERS.map(|folder| prefix.join(folder)).into_iter();
    folders.flat_map(|folder| SONAMES.map(|name| folder.join(name))).filter(|file| file.exists())
}

/// The prefix whose HIP will be tried first, unless only the system's library path can have one.
pub fn installed_prefix() -> Option<PathBuf> {
    let mut prefixes = Search::from_environment().prefixes.into_iter();
    prefixes.find(|prefix| libraries_in(prefix).next().is_some())
}

/// The program's file as it was named to the kernel, links and all.
fn started_as() -> PathBuf {
    // SAFETY: no pointers.
    let name = unsafe { libc::getauxval(libc::AT_EXECFN) } as *const c_char;
    // SAFETY: if there is a name, it is a C string that lasts as long as the process.
    let name = if name.is_null() { c"" } else { unsafe { CStr::from_ptr(name) } };
    std::path::absolute(OsStr::from_bytes(name.to_bytes())).unwrap_or_default()
}

/// The environments whose `bin` is among `folders`, and which hold `mark`.
fn environments(
    folders: impl Iterator<Item = PathBuf>,
    mark: &str,
) -> impl Iterator<Item = PathBuf> {
    let bins = folders.filter(|folder| folder.is_absolute() && folder.ends_with("bin"));
    bins.filter_map(|bin| bin.parent().map(PathBuf::from)).filter(move |it| it.join(mark).exists())
}

/// The prefixes of AMD's wheels with HIP in a Python environment. A build may add to their name.
fn wheels(environment: &Path) -> Vec<PathBuf> {
    let pythons = releases(&environment.join("lib"), "python");
    pythons.iter().flat_map(|it| releases(&it.join("site-packages"), "_rocm_sdk_core")).collect()
}

/// What is in `folder` with a name such as `stem-6.4.1`, newest first.
fn releases(folder: &Path, stem: &str) -> Vec<PathBuf> {
    let mut found: Vec<(Vec<u32>, PathBuf)> = (folder.read_dir().into_iter().flatten().flatten())
        .filter_map(|entry| {
            let name = entry.file_name();
            let version = name.to_str()?.strip_prefix(stem)?.trim_start_matches(['-', '_']);
            Some((version.split('.').map_while(|part| part.parse().ok()).collect(), entry.path()))
        })
        .collect();
    found.sort();
    found.into_iter().rev().map(|(_, path)| path).collect()
}

/// Opens the first HIP that loads. If none does, the error is that of the first one present.
pub(crate) fn load() -> Result<(sys::Api, PathBuf), OpenError> {
    let search = Search::from_environment();
    let system = SONAMES.into_iter().filter(|_| search.system).map(PathBuf::from);
    let mut broken = None;
    for path in search.prefixes.iter().flat_map(|prefix| libraries_in(prefix)).chain(system) {
        // SAFETY: the file is HIP, whose initialisers are sound and whose functions `sys` describes.
        match unsafe { sys::Api::new(&path) } {
            Ok(api) => {
                let file = file_of(&api).filter(|_| path.is_relative()).unwrap_or(path);
                return Ok((api, file));
            }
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

/// Where the dynamic linker found HIP. rocBLAS and RCCL are looked for beside it.
fn file_of(api: &sys::Api) -> Option<PathBuf> {
    let function = *api.hipInit.as_ref().ok()? as *const c_void;
    // SAFETY: all-zero bytes are a valid record, and a success leaves a C string in it.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let name =
            (libc::dladdr(function, &mut info) != 0).then(|| CStr::from_ptr(info.dli_fname))?;
        Some(OsStr::from_bytes(name.to_bytes()).into())
    }
}

/// Where the libraries that were installed with a HIP are: in its own folder, or, among AMD's Python
/// wheels, in one for each family of GPUs.
pub(crate) fn library_folders(hip: &Path) -> impl Iterator<Item = PathBuf> {
    let is_named = |folder: &Path, start: &str| {
        folder.file_name().is_some_and(|name| name.as_bytes().starts_with(start.as_bytes()))
    };
    let wheel = hip.ancestors().nth(2).filter(|wheel| is_named(wheel, "_rocm_sdk_"));
    let packages = wheel.and_then(Path::parent).into_iter().flat_map(children);
    let wheels: BTreeSet<_> = packages.filter(|it| is_named(it, "_rocm_sdk_libraries")).collect();
    let own = hip.parent().map(PathBuf::from);
    own.into_iter().chain(wheels.into_iter().map(|wheel| wheel.join("lib")))
}

pub(crate) fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Makes those of `libraries` that are loaded call `function` in place of each of `imports`.
///
/// # Safety
/// As for [`guest::imports::rebind`].
pub(crate) unsafe fn rebind(libraries: &[&str], imports: &[&CStr], function: *const ()) {
    let is_chosen = |object: &Object| {
        let name = object.path.file_name().unwrap_or_default().to_string_lossy();
        libraries.iter().any(|library| name.starts_with(library))
    };
    // SAFETY: the same contract.
    unsafe { guest::imports::rebind(is_chosen, imports, function) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn search(variables: &[(&str, &str)], opt: &Path) -> Search {
        let lookup = |name: &str| variables.iter().find(|v| v.0 == name).map(|v| v.1.into());
        Search::new(lookup, opt, &[opt.join("env/bin/python")])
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
        for name in ["rocm-6.4.1", "rocm-10.0.0", "rocm6.10.0", "rocm", "env/conda-meta"] {
            std::fs::create_dir_all(opt.join(name)).unwrap();
        }
        let variables = [("CUPRITE_HIP", ""), ("ROCM_PATH", "/r"), ("CONDA_PREFIX", "/c")];
        let expected = ["/r", "rocm", "rocm-10.0.0", "rocm6.10.0", "rocm-6.4.1", "/c", "env"];
        assert_eq!(search(&variables, opt).prefixes, expected.map(|name| opt.join(name)));
    }

    #[test]
    fn the_programs_own_environment_comes_before_those_on_the_path() {
        let opt = tempfile::tempdir().unwrap();
        let opt = opt.path();
        let wheel = |name: &str| opt.join(name).join("lib/python3.13/site-packages/_rocm_sdk_core");
        for name in ["env", "active", "conda", "plain"] {
            std::fs::create_dir_all(wheel(name)).unwrap();
        }
        for name in ["env", "active"] {
            std::fs::write(opt.join(name).join("pyvenv.cfg"), "").unwrap();
        }
        let (path, conda) =
            (format!("{0}/plain/bin:{0}/active/bin", opt.display()), opt.join("conda"));
        let search = search(&[("PATH", &path), ("CONDA_PREFIX", conda.to_str().unwrap())], opt);
        let expected = [opt.join("rocm"), wheel("env"), wheel("active"), conda, wheel("conda")];
        assert_eq!(search.prefixes, expected);
    }
}
