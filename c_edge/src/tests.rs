//! A small API, called as C would call it.

use std::ptr::null_mut;

use crate::{Failure, Out};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Error {
    BadValue = 1,
    BadHandle,
    Full,
    Bug,
    NotStarted,
}

impl Failure for Error {
    const INVALID_VALUE: Self = Self::BadValue;
    const OUT_OF_MEMORY: Self = Self::Full;
    const BUG: Self = Self::Bug;

    fn code(self) -> u32 {
        self as u32
    }

    fn check_initialised() -> Result<(), Self> {
        Err(Self::NotStarted)
    }
}

const _: () = {
    crate::entry_point!("divide", needs_init: false,
        #[unsafe(export_name = "divide")] (a: u32, b: u32, out: Out<u32, Error>) => out.write(a / b));
};
const _: () = {
    crate::entry_point!("later", needs_init: true,
        #[unsafe(export_name = "later")] () => Ok::<(), Error>(()));
};

unsafe extern "C" {
    fn divide(a: u32, b: u32, out: *mut u32) -> u32;
    safe fn later() -> u32;
}

#[test]
fn every_outcome_becomes_a_status() {
    let mut quotient = 0;
    // SAFETY: the pointer is null or to `quotient`.
    let statuses = unsafe {
        [divide(6, 2, &mut quotient), divide(6, 2, null_mut()), divide(6, 0, &mut quotient)]
    };
    assert_eq!((statuses, quotient), ([0, Error::BadValue as u32, Error::Bug as u32], 3));
    assert_eq!(later(), Error::NotStarted as u32);
}
