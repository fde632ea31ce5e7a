//! cuDNN, as far as loading it and asking for its version. Frameworks need that much to start.

use std::ffi::{c_char, c_int};

use crate::edge::{Function, Pointer, return_named};

const BAD_PARAM: u32 = 2000;
pub const NOT_SUPPORTED: u32 = 3000;
/// The release whose names the front exports.
const VERSION: [c_int; 3] = [9, 10, 2];

pub fn find(name: &str, _major: u32) -> Option<Function> {
    return_named! { name;
        "cudnnGetVersion" => version,
        "cudnnGetCudartVersion" => runtime_version,
        "cudnnGetProperty" => property,
        "cudnnGetErrorString" => error_string,
        "cudnnGetLastErrorString" => last_error_string,
    }
    None
}

extern "C" fn version() -> usize {
    VERSION.iter().fold(0, |number, &part| number * 100 + part as usize)
}

extern "C" fn runtime_version() -> usize {
    12090
}

extern "C" fn property(which: u32, value: Pointer<c_int>) -> u32 {
    VERSION.get(which as usize).and_then(|&part| value.write(part)).map_or(BAD_PARAM, |()| 0)
}

extern "C" fn error_string(status: u32) -> *const c_char {
    let text = match status {
        0 => c"CUDNN_STATUS_SUCCESS",
        BAD_PARAM => c"CUDNN_STATUS_BAD_PARAM",
        NOT_SUPPORTED => c"CUDNN_STATUS_NOT_SUPPORTED",
        _ => c"CUDNN_UNKNOWN_STATUS",
    };
    text.as_ptr()
}

extern "C" fn last_error_string(message: Pointer<u8>, capacity: usize) {
    if let Some(room) = capacity.checked_sub(1) {
        let text = b"Cuprite's cuDNN only reports its version";
        message.write_all(&[&text[..room.min(text.len())], &[0]].concat());
    }
}
