//! Gives each input to both readers. A panic or an internal error is a finding.
#![no_main]

#[path = "../tests/fuzz/readers.rs"]
mod readers;

use ptx_translate::ErrorKind;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for result in [readers::unpack(input), readers::translate(input)] {
        if let Err(error) = result {
            assert!(error.kind() != ErrorKind::Internal, "{error}");
        }
    }
});
