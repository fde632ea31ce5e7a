//! `ncclConfig_t`, which has grown with NCCL's releases, and the release that we report.
//!
//! The program's structure is read as its own release laid it out, and RCCL gets one of [`RELEASE`].
//! An older RCCL reads as much of that as it knows, and a newer one supplies the rest.

use std::ffi::{CString, c_char, c_void};

use super::status::{Result, require};
use super::types::{In, Out};

/// The NCCL whose functions we have, and the one that ROCm 7.2's RCCL follows.
const RELEASE: u32 = 22707;
const MAGIC: u32 = 0xcafe_beef;
const UNSET: i32 = i32::MIN;

/// How the structure begins in every release.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Header {
    size: usize,
    magic: u32,
    version: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Number,
    Text,
}

/// Each field's offset, and the release that added it. An older structure may have padding there.
const FIELDS: [(usize, Field, u32); 12] = [
    (BLOCKING, Field::Number, 21400),
    (20, Field::Number, 21700), // cgaClusterSize
    (24, Field::Number, 21700), // minCTAs
    (28, Field::Number, 21700), // maxCTAs
    (32, Field::Text, 21700),   // netName
    (40, Field::Number, 21800), // splitShare
    (44, Field::Number, 22500), // trafficClass
    (48, Field::Text, 22700),   // commName
    (56, Field::Number, 22700), // collnetEnable
    (60, Field::Number, 22700), // CTAPolicy
    (64, Field::Number, 22700), // shrinkShare
    (68, Field::Number, 22700), // nvlsCTAs
];
const BLOCKING: usize = 16;
const SIZE: usize = 72;

/// Later releases have added only hints for NVIDIA's hardware and for functions that we lack.
#[repr(C, align(8))]
pub struct Config {
    bytes: [u8; SIZE],
    /// What it points to.
    texts: Vec<CString>,
}

impl Config {
    /// `None` if the program gives none.
    pub fn read(given: In<Header>) -> Result<Option<Self>> {
        if given.is_null() {
            return Ok(None);
        }
        let Header { size, magic, version } = given.read()?;
        let is_initialised = magic == MAGIC && size >= size_of::<Header>() && version / 10000 == RELEASE / 10000;
        require(is_initialised, "the ncclConfig_t was not made by NCCL_CONFIG_INITIALIZER of an NCCL 2")?;

        let mut config = Self { bytes: [0; SIZE], texts: Vec::new() };
        config.put(0, &[&SIZE.to_ne_bytes()[..], &MAGIC.to_ne_bytes(), &RELEASE.to_ne_bytes()].concat());
        for (offset, field, since) in FIELDS {
            let place = given.cast::<u8>().at(offset);
            let has = |width: usize| version >= since && size >= offset + width;
            match field {
                Field::Number => config.put(offset, &if has(4) { place.cast().read()? } else { UNSET }.to_ne_bytes()),
                Field::Text if has(8) => config.put_text(offset, place.cast().read()?)?,
                Field::Text => {}
            }
        }
        require([UNSET, 0, 1].contains(&config.blocking()), "the ncclConfig_t's `blocking` is neither 0 nor 1")?;
        Ok(Some(config))
    }

    fn put(&mut self, offset: usize, value: &[u8]) {
        self.bytes[offset..][..value.len()].copy_from_slice(value);
    }

    fn put_text(&mut self, offset: usize, text: In<c_char>) -> Result {
        if !text.is_null() {
            let text = text.c_str()?.to_owned();
            self.put(offset, &text.as_ptr().expose_provenance().to_ne_bytes());
            self.texts.push(text);
        }
        Ok(())
    }

    fn blocking(&self) -> i32 {
        i32::from_ne_bytes(std::array::from_fn(|at| self.bytes[BLOCKING + at]))
    }
}

/// What RCCL is given.
pub fn address(config: &Option<Config>) -> *const c_void {
    config.as_ref().map_or(std::ptr::null(), |config| config.bytes.as_ptr().cast())
}

/// Whether RCCL will make calls block. `inherited` holds if there is no structure.
pub fn is_blocking(config: &Option<Config>, inherited: bool) -> bool {
    match std::env::var("NCCL_COMM_BLOCKING").as_deref() {
        Ok("0") => false,
        Ok("1") => true,
        _ => config.as_ref().map_or(inherited, |config| config.blocking() != 0),
    }
}

pub fn version(version: Out<i32>) -> Result {
    version.write(RELEASE as i32)
}
