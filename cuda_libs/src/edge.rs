//! What every library's C edge needs: the caller's pointers, and handles.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};

use guest::sanitizers::NoLeakCheck;
use once_cell::sync::Lazy;
use parking_lot::RwLock;
use slotmap::{DefaultKey, Key, KeyData, SlotMap};

/// The address of an `extern "C"` function.
pub type Function = *const c_void;

/// Runs a call's body; a panic becomes `on_panic`.
pub fn guarded<R>(on_panic: R, body: impl FnOnce() -> R) -> R {
    let _ours = NoLeakCheck::begin();
    catch_unwind(AssertUnwindSafe(body)).unwrap_or(on_panic)
}

/// A pointer argument. Only a C caller can make one, and the library's contract is that it is
/// null or points to what the function's documentation says.
#[repr(transparent)]
pub struct Pointer<T>(*mut T);

impl<T> Clone for Pointer<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Pointer<T> {}

impl<T: Copy> Pointer<T> {
    pub fn address(self) -> u64 {
        self.0 as u64
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// `None` if the pointer is null.
    pub fn write(self, value: T) -> Option<()> {
        self.write_all(&[value])
    }

    pub fn write_all(self, values: &[T]) -> Option<()> {
        // SAFETY: the type's contract; bytes are copied, so no alignment is assumed.
        (!self.is_null()).then(|| unsafe {
            self.0.cast::<u8>().copy_from(values.as_ptr().cast(), size_of_val(values));
        })
    }

    pub fn read_all(self, count: usize) -> Option<impl Iterator<Item = T>> {
        // SAFETY: the type's contract.
        (!self.is_null()).then(|| (0..count).map(move |at| unsafe { self.0.add(at).read_unaligned() }))
    }
}

/// Objects behind opaque handles. A handle is an index and a generation, so a stale one is refused.
pub struct Handles<T>(Lazy<RwLock<SlotMap<DefaultKey, T>>>);

impl<T: Clone> Handles<T> {
    pub const fn new() -> Self {
        Self(Lazy::new(RwLock::default))
    }

    fn key(handle: u64) -> Option<DefaultKey> {
        // `from_ffi` makes every generation odd, which would let two handles name one object.
        let key = KeyData::from_ffi(handle);
        (key.as_ffi() == handle).then(|| key.into())
    }

    /// Stores an object and writes its handle; `None` if there is nowhere to write it.
    pub fn create(&self, handle: Pointer<u64>, object: T) -> Option<()> {
        (!handle.is_null()).then(|| handle.write(self.0.write().insert(object).data().as_ffi()))?
    }

    pub fn get(&self, handle: u64) -> Option<T> {
        self.0.read().get(Self::key(handle)?).cloned()
    }

    pub fn update<R>(&self, handle: u64, change: impl FnOnce(&mut T) -> R) -> Option<R> {
        self.0.write().get_mut(Self::key(handle)?).map(change)
    }

    pub fn destroy(&self, handle: u64) -> Option<T> {
        self.0.write().remove(Self::key(handle)?)
    }
}

/// Returns from the enclosing `find` with the function that `$name` names, if any.
macro_rules! return_named {
    ($name:expr; $($export:pat => $function:expr),* $(,)?) => {
        match $name {
            $($export => return Some($function as $crate::edge::Function),)*
            _ => {}
        }
    };
}
pub(crate) use return_named;
