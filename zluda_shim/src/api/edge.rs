//! What surrounds every entry point, and the types of its pointer arguments.
//!
//! [`Out`], [`In`] and [`Text`] have no safe constructor: a value comes from the C caller, who
//! promises that it is null or valid, for the length of the call, for as many elements as the
//! function documents. That promise is what makes their methods safe.

use std::ffi::{CStr, c_char};
use std::fmt::{self, Debug, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

use guest::descriptors::{SPARE_COUNT, Shortage};
use guest::sanitizers::NoLeakCheck;

use crate::error::{Error, Result, valid};
use crate::{log, process};

/// Runs an entry point's body and gives its `CUresult`. No panic gets past it.
#[inline(always)]
pub fn call(symbol: &'static str, needs_init: bool, body: impl FnOnce() -> Result) -> u32 {
    if needs_init && let Err(error) = process::check() {
        return error as u32;
    }
    let _ours = NoLeakCheck::begin();
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => 0,
        Ok(Err(error @ (Error::OperatingSystem | Error::FileNotFound))) => explained(symbol, error),
        Ok(Err(error)) => error as u32,
        Err(_) => panicked(symbol),
    }
}

/// Any call that opens something fails in one of these ways when no descriptor is free.
#[cold]
fn explained(symbol: &str, error: Error) -> u32 {
    let wanted = if error == Error::FileNotFound { 1 } else { SPARE_COUNT };
    if let Some(shortage) = Shortage::now(wanted) {
        log::once(format_args!("{symbol} failed: {shortage}"));
    }
    error as u32
}

#[cold]
fn panicked(symbol: &str) -> u32 {
    log::once(format_args!(
        "{symbol} failed because of a bug in Cuprite; please report it, with the lines above"
    ));
    Error::Unknown as u32
}

/// Makes a call and logs it.
#[cold]
pub fn traced(
    symbol: &'static str,
    arguments: &[(&str, &dyn Debug)],
    call: &dyn Fn() -> u32,
) -> u32 {
    let start = log::cpu_time();
    let status = call();
    let cpu_us = log::cpu_time().saturating_sub(start).as_micros();
    if status == 0 {
        log::note_success(symbol);
    }
    if !log::logs_calls() {
        return status;
    }
    let mut list = String::new();
    for (name, value) in arguments {
        let separator = if list.is_empty() { "" } else { ", " };
        let _ = write!(list, "{separator}{name}: {value:?}");
    }
    match Error::from_code(status) {
        Some(error) => tracing::debug!(cpu_us, "{symbol}({list}) -> {error:?}"),
        None => tracing::trace!(cpu_us, "{symbol}({list}) -> Success"),
    }
    status
}

/// Where the caller wants a result.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub const NULL: Self = Self(std::ptr::null_mut());

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// Refuses a null pointer. Call it before work that would have to be undone.
    pub fn required(self) -> Result<Self> {
        valid(!self.is_null()).map(|()| self)
    }

    pub fn write(self, value: T) -> Result {
        self.required().map(|out| out.write_optional(value))
    }

    /// Writes a result that the caller may decline with a null pointer.
    pub fn write_optional(self, value: T) {
        if !self.is_null() {
            // SAFETY: the caller's promise; see the module's header.
            unsafe { self.0.write_unaligned(value) }
        }
    }

    /// Fills the start of an array, whose capacity the caller has stated elsewhere.
    pub fn write_all(self, values: impl IntoIterator<Item = T>) -> Result {
        values.into_iter().enumerate().try_for_each(|(index, value)| self.at(index).write(value))
    }

    /// An element of an array. Null stays null.
    pub fn at(self, index: usize) -> Self {
        if self.is_null() { self } else { Self(self.0.wrapping_add(index)) }
    }

    /// Gives a `void *` the type that another argument selects.
    pub fn cast<U>(self) -> Out<U> {
        Out(self.0.cast())
    }

    /// The value that an in-and-out argument starts with.
    pub fn read(self) -> Result<T>
    where
        T: Copy,
    {
        In(self.0.cast_const()).read()
    }
}

impl Out<c_char> {
    /// Writes as much of `text` as fits in `capacity` bytes with its NUL; gives the length kept.
    pub fn write_text(self, text: &str, capacity: usize) -> Result<usize> {
        let Some(room) = capacity.checked_sub(1) else { return Ok(0) };
        let kept = &text.as_bytes()[..text.len().min(room)];
        self.cast().write_all(kept.iter().copied().chain([0])).map(|()| kept.len())
    }
}

/// A value or an array that the caller passes by address.
#[repr(transparent)]
pub struct In<T>(*const T);

impl<T> In<T> {
    pub const NULL: Self = Self(std::ptr::null());

    /// A pointer into the driver's own memory, for a structure that the caller gets back.
    ///
    /// # Safety
    /// It must be valid as the module's header says, whenever it is followed.
    pub unsafe fn lent(address: usize) -> Self {
        Self(address as *const T)
    }

    /// An element of an array. Null stays null.
    pub fn at(self, index: usize) -> Self {
        if self.is_null() { self } else { Self(self.0.wrapping_add(index)) }
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn as_ptr(self) -> *const T {
        self.0
    }

    pub fn read(self) -> Result<T>
    where
        T: Copy,
    {
        valid(!self.is_null())?;
        // SAFETY: the caller's promise; see the module's header.
        Ok(unsafe { self.0.read_unaligned() })
    }

    /// The array, which may be null only if it is empty.
    pub fn slice(&self, count: usize) -> Result<&[T]> {
        if count == 0 {
            return Ok(&[]);
        }
        valid(!self.is_null() && self.0.is_aligned())?;
        valid(count.checked_mul(size_of::<T>()).is_some_and(|size| size <= isize::MAX as usize))?;
        // SAFETY: the caller's promise, and the checks above.
        Ok(unsafe { std::slice::from_raw_parts(self.0, count) })
    }

    /// Gives a `void *` the type that another argument selects.
    pub fn cast<U>(self) -> In<U> {
        In(self.0.cast())
    }
}

/// A NUL-terminated string.
pub type Text = In<c_char>;

impl Text {
    pub fn c_str(&self) -> Result<&CStr> {
        valid(!self.is_null())?;
        // SAFETY: the caller's promise; see the module's header.
        Ok(unsafe { CStr::from_ptr(self.0) })
    }

    pub fn str(&self) -> Result<&str> {
        self.c_str()?.to_str().map_err(|_| Error::InvalidValue)
    }
}

macro_rules! pointer_traits {
    ($($pointer:ident),*) => {$(
        impl<T> Clone for $pointer<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $pointer<T> {}

        impl<T> Debug for $pointer<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}
pointer_traits!(Out, In);
