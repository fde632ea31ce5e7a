//! Wraps NVIDIA's NVRTC, so that a program that asks for machine code gets PTX, which we can run.

use std::ffi::{CStr, CString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::{env, fs};

use guest::descriptors::Shortage;
use guest::log;
use libloading::Library;
use once_cell::sync::OnceCell;

use crate::edge::{Function, Pointer, guarded, return_named};

pub const INTERNAL_ERROR: u32 = 11;

pub fn find(name: &str, major: u32) -> Option<Function> {
    let Some(real) = real(major) else {
        log::once(match Shortage::now(1) {
            Some(shortage) => format!("cannot load NVIDIA's libnvrtc.so.{major}: {shortage}"),
            None => format!(
                "NVIDIA's libnvrtc.so.{major} was not found: add its folder to LD_LIBRARY_PATH, or set CUDA_HOME"
            ),
        });
        return_named! { name; "nvrtcGetErrorString" => not_found_string }
        return Some(crate::constant::<INTERNAL_ERROR> as Function);
    };
    return_named! { (name, major);
        ("nvrtcCompileProgram", 12) => compile::<12>,
        ("nvrtcCompileProgram", 13) => compile::<13>,
    }
    // SAFETY: the address is only handed on, to a caller that knows the signature.
    unsafe { real.get::<Function>(name.replace("CUBIN", "PTX")) }.ok().map(|symbol| *symbol)
}

extern "C" fn not_found_string() -> *const c_char {
    c"NVIDIA's NVRTC library was not found".as_ptr()
}

extern "C" fn compile<const MAJOR: u32>(program: u64, count: c_int, options: Pointer<*const c_char>) -> u32 {
    type Compile = unsafe extern "C" fn(u64, c_int, *const *const c_char) -> u32;
    let call = || {
        // SAFETY: this is the function's documented signature.
        let real = unsafe { real(MAJOR)?.get::<Compile>("nvrtcCompileProgram") }.ok()?;
        let given: Vec<_> = options.read_all(count.max(0) as usize).into_iter().flatten().collect();
        if given.is_empty() || given.iter().any(|option| option.is_null()) {
            // SAFETY: the caller's own arguments, for NVRTC to judge.
            return Some(unsafe { real(program, count, options.address() as _) });
        }
        // SAFETY: each option is a C string.
        let owned = virtual_targets(given.iter().map(|&option| unsafe { CStr::from_ptr(option) }));
        let options: Vec<_> = owned.iter().map(|option| option.as_ptr()).collect();
        // SAFETY: `count` strings, which outlive the call.
        Some(unsafe { real(program, count, options.as_ptr()) })
    };
    guarded(None, call).unwrap_or(INTERNAL_ERROR)
}

/// Turns `sm_XY` into `compute_XY`, which saves assembling machine code that nobody can use.
fn virtual_targets<'a>(options: impl Iterator<Item = &'a CStr>) -> Vec<CString> {
    let rewrite = |option: &CStr| {
        let text = option.to_str().ok()?;
        let (flag, target) = text.split_once("sm_")?;
        let names_target = ["", "-arch", "--gpu-architecture"].contains(&flag.trim_end_matches(['=', ' ']));
        CString::new(format!("{flag}compute_{target}")).ok().filter(|_| names_target)
    };
    options.map(|option| rewrite(option).unwrap_or_else(|| option.into())).collect()
}

/// NVIDIA's library. Our front has its SONAME, so it can only be opened by its path.
fn real(major: u32) -> Option<&'static Library> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_target_option_is_rewritten() {
        let given = [c"-arch=sm_86", c"--gpu-architecture", c"sm_90a", c"-DNAME=sm_86", c"-I/x/sm_86"];
        let wanted = [c"-arch=compute_86", c"--gpu-architecture", c"compute_90a", c"-DNAME=sm_86", c"-I/x/sm_86"];
        assert_eq!(virtual_targets(given.into_iter()), wanted.map(CString::from));
    }
}
