//! Handles: what a program holds in place of our objects.
//!
//! A handle packs a kind, a generation and an index, so one that is stale, foreign or made up is
//! refused without following it. A look-up locks only the slot that it reads. No object is made or
//! dropped while a table's lock is held, so a table may be used under any other lock.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};

use crate::Failure;

/// A type that programs refer to by handle.
pub trait Object: Sized {
    type Error: Failure;
    /// Tells its handles from those of other types. It is not zero, so no handle is null. The
    /// driver's kinds are below 64, and the libraries' start there.
    const KIND: u8;
    /// What the API returns for a bad handle of this type.
    const INVALID: Self::Error;
}

// The low bits stay clear, since programs take handles for aligned pointers and keep flags there.
const INDEX_SHIFT: u32 = 4;
const INDEX_BITS: u32 = 24;
const GENERATION_SHIFT: u32 = INDEX_SHIFT + INDEX_BITS;
const KIND_SHIFT: u32 = 56;
const GENERATIONS: usize = 1 << (KIND_SHIFT - GENERATION_SHIFT);

/// `CUcontext`, `cublasHandle_t` and so on.
#[repr(transparent)]
pub struct Handle<T>(usize, PhantomData<fn() -> T>);

impl<T> Handle<T> {
    pub const NULL: Self = Self::from_bits(0);

    pub const fn from_bits(bits: usize) -> Self {
        Self(bits, PhantomData)
    }

    pub const fn bits(self) -> usize {
        self.0
    }

    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    fn index(self) -> usize {
        (self.0 >> INDEX_SHIFT) & ((1 << INDEX_BITS) - 1)
    }
}

type Slot<T> = RwLock<Option<(Handle<T>, Arc<T>)>>;

/// All live objects of one type. Segment `n` holds 2^`n` slots, which never move.
pub struct Table<T> {
    segments: [OnceLock<Box<[Slot<T>]>>; INDEX_BITS as usize + 1],
    vacant: Mutex<Vacant<T>>,
}

struct Vacant<T> {
    reusable: Vec<Handle<T>>,
    first_unused: usize,
}

impl<T: Object> Table<T> {
    pub const fn new() -> Self {
        Self {
            segments: [const { OnceLock::new() }; _],
            vacant: Mutex::new(Vacant { reusable: Vec::new(), first_unused: 0 }),
        }
    }

    /// Registers the object that `make` builds, which is told its own handle.
    pub fn create(&self, make: impl FnOnce(Handle<T>) -> T) -> Result<Arc<T>, T::Error> {
        let handle = self.reserve()?;
        let object = Arc::new(make(handle));
        *self.slot(handle.index()).write() = Some((handle, object.clone()));
        Ok(object)
    }

    #[inline(always)]
    pub fn get(&self, handle: Handle<T>) -> Result<Arc<T>, T::Error> {
        match &*self.existing_slot(handle.index()).ok_or(T::INVALID)?.read() {
            Some((live, object)) if *live == handle => Ok(object.clone()),
            _ => Err(T::INVALID),
        }
    }

    /// Makes the handle stale. The object lives on while others hold it.
    pub fn remove(&self, handle: Handle<T>) -> Result<Arc<T>, T::Error> {
        let slot = self.existing_slot(handle.index()).ok_or(T::INVALID)?;
        let (_, object) = slot.write().take_if(|(live, _)| *live == handle).ok_or(T::INVALID)?;
        // A slot that has used all its generations is retired.
        if (handle.0 >> GENERATION_SHIFT) % GENERATIONS < GENERATIONS - 1 {
            let next = Handle::from_bits(handle.0 + (1 << GENERATION_SHIFT));
            self.vacant.lock().reusable.push(next);
        }
        Ok(object)
    }

    /// The live objects. No lock is held between one and the next.
    pub fn all(&self) -> impl Iterator<Item = Arc<T>> {
        let slots = self.segments.iter().filter_map(OnceLock::get).flatten();
        slots.filter_map(|slot| slot.read().as_ref().map(|(_, object)| object.clone()))
    }

    fn reserve(&self) -> Result<Handle<T>, T::Error> {
        let mut vacant = self.vacant.lock();
        if let Some(handle) = vacant.reusable.pop() {
            return Ok(handle);
        }
        let index = vacant.first_unused;
        if index == 1 << INDEX_BITS {
            return Err(T::Error::OUT_OF_MEMORY);
        }
        vacant.first_unused += 1;
        Ok(Handle::from_bits((T::KIND as usize) << KIND_SHIFT | index << INDEX_SHIFT))
    }

    fn slot(&self, index: usize) -> &Slot<T> {
        let (segment, offset) = locate(index);
        let empty = || (0..1 << segment).map(|_| RwLock::new(None)).collect();
        &self.segments[segment].get_or_init(empty)[offset]
    }

    #[inline(always)]
    fn existing_slot(&self, index: usize) -> Option<&Slot<T>> {
        let (segment, offset) = locate(index);
        self.segments[segment].get().map(|slots| &slots[offset])
    }
}

impl<T: Object> Default for Table<T> {
    fn default() -> Self {
        Self::new()
    }
}

#[inline(always)]
fn locate(index: usize) -> (usize, usize) {
    let segment = (index + 1).ilog2() as usize;
    (segment, index + 1 - (1 << segment))
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> Default for Handle<T> {
    fn default() -> Self {
        Self::NULL
    }
}

impl<T> PartialEq for Handle<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Handle<T> {}

impl<T> Hash for Handle<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T> fmt::Debug for Handle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::Error;

    struct Fruit<const KIND: u8>(Handle<Self>);

    impl<const KIND: u8> Object for Fruit<KIND> {
        type Error = Error;
        const KIND: u8 = KIND;
        const INVALID: Error = Error::BadHandle;
    }

    #[test]
    fn only_live_handles_of_the_right_kind_resolve() {
        let (apples, pears) = (Table::<Fruit<1>>::new(), Table::<Fruit<2>>::new());
        let first = apples.create(Fruit).unwrap().0;
        let pear = pears.create(Fruit).unwrap().0;
        assert_eq!(apples.get(first).unwrap().0, first);
        for bits in [0, 1, pear.bits(), first.bits() + 1, 0x7f12_3456_7890, usize::MAX] {
            assert_eq!(apples.get(Handle::from_bits(bits)).err(), Some(Error::BadHandle));
        }

        apples.remove(first).unwrap();
        let second = apples.create(Fruit).unwrap().0;
        assert_eq!(second.index(), first.index());
        assert!(apples.get(first).is_err() && apples.remove(first).is_err());
        assert!(apples.get(second).is_ok());

        let many: Vec<_> = (0..1000).map(|_| apples.create(Fruit).unwrap().0).collect();
        assert!(many.iter().all(|&handle| apples.get(handle).unwrap().0 == handle));
        assert_eq!(apples.all().count(), 1001);
    }
}
