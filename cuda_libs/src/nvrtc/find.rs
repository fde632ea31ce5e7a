//! Finds NVIDIA's NVRTC. Our front has its SONAME, so it can only be opened by its path.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::{env, fs};

use guest::descriptors::Shortage;
use guest::log;
use libloading::Library;
use once_cell::sync::OnceCell;

/// Loads it, or tells the user why it cannot.
pub fn nvrtc(major: u32) -> Option<&'static Library> {
    let library = load(major);
    if library.is_none() {
        log::once(match Shortage::now(1) {
            Some(shortage) => format!("cannot load NVIDIA's libnvrtc.so.{major}: {shortage}"),
            None => format!(
                "NVIDIA's libnvrtc.so.{major} was not found: add its folder to LD_LIBRARY_PATH, or set CUDA_HOME"
            ),
        });
    }
    library
}

fn load(major: u32) -> Option<&'static Library> {
    static LOADED: [OnceCell<Library>; 2] = [const { OnceCell::new() }; 2];
    let file = format!("libnvrtc.so.{major}");
    let is_real = |folder: &PathBuf| !folder.join("cuprite/libcuprite_libs.so").exists();
    let load = || {
        // SAFETY: NVRTC's initialisers ask nothing of the thread that loads it.
        let open = |folder: PathBuf| unsafe { Library::new(folder.join(&file)) }.ok();
        folders().into_iter().filter(is_real).find_map(open).ok_or(())
    };
    LOADED.get(major.checked_sub(12)? as usize)?.get_or_try_init(load).ok()
}

/// Where the program would have found NVRTC, the likeliest places first.
fn folders() -> Vec<PathBuf> {
    let variable = |name| env::split_paths(&env::var_os(name).unwrap_or_default()).collect::<Vec<_>>();
    let mut objects = guest::objects::loaded();
    objects.sort_by_key(|object| !object.as_os_str().as_bytes().windows(8).any(|part| part == b"libnvrtc"));
    objects.extend(env::current_exe());
    // Beside a loaded library, or where conda and NVIDIA's wheels put it relative to one.
    let near = |object: &PathBuf| ["", "../lib", "../../cuda_nvrtc/lib"].map(|way| object.with_file_name(way));
    let mut folders: Vec<_> = objects.iter().flat_map(near).chain(variable("LD_LIBRARY_PATH")).collect();

    let toolkits = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"].into_iter().flat_map(variable);
    let toolkits = toolkits.chain(["/usr/local/cuda".into(), "/opt/cuda".into()]);
    folders.extend(toolkits.flat_map(|prefix| [prefix.join("lib64"), prefix.join("lib")]));
    for configuration in fs::read_dir("/etc/ld.so.conf.d").into_iter().flatten().flatten() {
        let listed = fs::read_to_string(configuration.path()).unwrap_or_default();
        folders.extend(listed.lines().map(PathBuf::from));
    }
    // An empty or relative entry would load code from wherever the program happens to run.
    folders.retain(|folder| folder.is_absolute());
    folders
}
