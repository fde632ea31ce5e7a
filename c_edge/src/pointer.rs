//! The types of an entry point's pointer arguments.
//!
//! [`Out`], [`In`] and [`Text`] have no safe constructor: a value comes from the C caller, who
//! promises that it is null or valid, for the length of the call, for as many elements as the
//! function documents. That promise is what makes their methods safe.
//!
//! `E` is the API's error. A null pointer gives its [`Failure::INVALID_VALUE`].

use std::ffi::{CStr, c_char};
use std::fmt::{self, Debug};
use std::marker::PhantomData;

use crate::Failure;

/// Where the caller wants a result.
#[repr(transparent)]
pub struct Out<T, E>(*mut T, PhantomData<E>);

impl<T, E: Failure> Out<T, E> {
    pub const NULL: Self = Self(std::ptr::null_mut(), PhantomData);

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// Refuses a null pointer. Call it before work that would have to be undone.
    pub fn required(self) -> Result<Self, E> {
        E::require(!self.is_null()).map(|()| self)
    }

    pub fn write(self, value: T) -> Result<(), E> {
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
    pub fn write_all(self, values: impl IntoIterator<Item = T>) -> Result<(), E> {
        values.into_iter().enumerate().try_for_each(|(index, value)| self.at(index).write(value))
    }

    /// An element of an array. Null stays null.
    pub fn at(self, index: usize) -> Self {
        if self.is_null() { self } else { Self(self.0.wrapping_add(index), PhantomData) }
    }

    /// Gives a `void *` the type that another argument selects.
    pub fn cast<U>(self) -> Out<U, E> {
        Out(self.0.cast(), PhantomData)
    }

    /// The value that an in-and-out argument starts with.
    pub fn read(self) -> Result<T, E>
    where
        T: Copy,
    {
        In(self.0.cast_const(), PhantomData).read()
    }
}

impl<E: Failure> Out<c_char, E> {
    /// Writes as much of `text` as fits in `capacity` bytes with its NUL; gives the length kept.
    pub fn write_text(self, text: &str, capacity: usize) -> Result<usize, E> {
        let Some(room) = capacity.checked_sub(1) else { return Ok(0) };
        let kept = &text.as_bytes()[..text.len().min(room)];
        self.cast().write_all(kept.iter().copied().chain([0])).map(|()| kept.len())
    }
}

/// A value or an array that the caller passes by address.
#[repr(transparent)]
pub struct In<T, E>(*const T, PhantomData<E>);

impl<T, E: Failure> In<T, E> {
    pub const NULL: Self = Self(std::ptr::null(), PhantomData);

    /// A pointer into our own memory, for a structure that the caller gets back.
    ///
    /// # Safety
    /// It must be valid as the module's header says, whenever it is followed.
    pub unsafe fn lent(address: usize) -> Self {
        Self(address as *const T, PhantomData)
    }

    /// An element of an array. Null stays null.
    pub fn at(self, index: usize) -> Self {
        if self.is_null() { self } else { Self(self.0.wrapping_add(index), PhantomData) }
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn as_ptr(self) -> *const T {
        self.0
    }

    pub fn read(self) -> Result<T, E>
    where
        T: Copy,
    {
        E::require(!self.is_null())?;
        // SAFETY: the caller's promise; see the module's header.
        Ok(unsafe { self.0.read_unaligned() })
    }

    /// The array, which may be null only if it is empty.
    pub fn slice(&self, count: usize) -> Result<&[T], E> {
        if count == 0 {
            return Ok(&[]);
        }
        E::require(!self.is_null() && self.0.is_aligned())?;
        E::require(
            count.checked_mul(size_of::<T>()).is_some_and(|size| size <= isize::MAX as usize),
        )?;
        // SAFETY: the caller's promise, and the checks above.
        Ok(unsafe { std::slice::from_raw_parts(self.0, count) })
    }

    /// Gives a `void *` the type that another argument selects.
    pub fn cast<U>(self) -> In<U, E> {
        In(self.0.cast(), PhantomData)
    }
}

/// A NUL-terminated string.
pub type Text<E> = In<c_char, E>;

impl<E: Failure> Text<E> {
    pub fn c_str(&self) -> Result<&CStr, E> {
        E::require(!self.is_null())?;
        // SAFETY: the caller's promise; see the module's header.
        Ok(unsafe { CStr::from_ptr(self.0) })
    }

    pub fn str(&self) -> Result<&str, E> {
        self.c_str()?.to_str().map_err(|_| E::INVALID_VALUE)
    }
}

macro_rules! pointer_traits {
    ($($pointer:ident),*) => {$(
        impl<T, E> Clone for $pointer<T, E> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T, E> Copy for $pointer<T, E> {}

        impl<T, E> Debug for $pointer<T, E> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}
pointer_traits!(Out, In);
