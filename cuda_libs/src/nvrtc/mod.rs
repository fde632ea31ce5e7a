//! Wraps NVIDIA's NVRTC, so that a program that asks for machine code gets PTX, which we can run.

mod find;
pub mod types;

use std::ffi::{CStr, CString};

use self::types::{Error, In, Text, nvrtcProgram};
use crate::edge::original::Original;

type Compile = unsafe extern "C" fn(nvrtcProgram, i32, In<Text>) -> u32;

pub fn compile(original: Original<Compile>, program: nvrtcProgram, count: i32, options: In<Text>) -> Result<(), Error> {
    let original = original.get::<Error>()?;
    let given = options.slice(count.max(0) as usize).and_then(|given| given.iter().map(Text::c_str).collect());
    // Options that we cannot read are for NVRTC to judge.
    let rewritten = given.map(|given: Vec<_>| virtual_targets(given.into_iter())).unwrap_or_default();
    let addresses: Vec<_> = rewritten.iter().map(|option| option.as_ptr()).collect();
    // SAFETY: the caller's own arguments, or `count` strings that outlive the call.
    let status = unsafe {
        original(program, count, if addresses.is_empty() { options } else { In::lent(addresses.as_ptr() as usize) })
    };
    if status == 0 { Ok(()) } else { Err(Error(status)) }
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
