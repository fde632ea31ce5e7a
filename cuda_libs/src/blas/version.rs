//! The versions that cuBLAS and cuBLASLt report: those of the releases whose names we export.

use super::status::{Required, Status, call};
use crate::edge::Pointer;

const fn parts(major: u32) -> [u32; 3] {
    if major == 12 { [12, 9, 2] } else { [13, 3, 0] }
}

pub extern "C" fn number<const MAJOR: u32>() -> usize {
    parts(MAJOR).iter().fold(0, |number, &part| number * 100 + part as usize)
}

pub extern "C" fn runtime<const MAJOR: u32>() -> usize {
    if MAJOR == 12 { 12090 } else { 13020 }
}

pub extern "C" fn get<const MAJOR: u32>(_handle: u64, version: Pointer<u32>) -> Status {
    call(|| version.write(number::<MAJOR>() as u32).required())
}

pub extern "C" fn property<const MAJOR: u32>(which: u32, value: Pointer<u32>) -> Status {
    call(|| value.write(*parts(MAJOR).get(which as usize).required()?).required())
}
