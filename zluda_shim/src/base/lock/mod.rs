//! The only locks that the driver may use. Each has a [`rank`] in its type, and a thread may wait
//! for a lock only if that ranks after all that it holds. So no two threads can wait for each
//! other.
//!
//! With the feature `checked`, and in unit tests, breaking that rule ends the process. Without it a
//! rank costs nothing: these are `parking_lot`'s locks.

#[cfg(any(test, feature = "checked"))]
mod held;
pub mod rank;

/// Without the checks, nothing is noted.
#[cfg(not(any(test, feature = "checked")))]
mod held {
    use super::rank::Place;

    pub fn check(_: Place) {}
    pub fn enter(_: Place) {}
    pub fn leave(_: Place) {}
}

use std::convert::Infallible;
use std::marker::PhantomData;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use parking_lot::RawThreadId;
use parking_lot::lock_api::{self, GuardNoSend, RawMutex, RawMutexTimed, RawRwLock};

use self::rank::Rank;

pub type Mutex<R, T> = lock_api::Mutex<Ranked<R, parking_lot::RawMutex>, T>;
pub type MutexGuard<'a, R, T> = lock_api::MutexGuard<'a, Ranked<R, parking_lot::RawMutex>, T>;

pub type RwLock<R, T> = lock_api::RwLock<Ranked<R, parking_lot::RawRwLock>, T>;
pub type RwLockReadGuard<'a, R, T> =
    lock_api::RwLockReadGuard<'a, Ranked<R, parking_lot::RawRwLock>, T>;

/// The thread that holds it may take it again, whatever it has taken since.
pub type ReentrantMutex<R, T> =
    lock_api::ReentrantMutex<Ranked<R, parking_lot::RawMutex>, RawThreadId, T>;
pub type ReentrantMutexGuard<'a, R, T> =
    lock_api::ReentrantMutexGuard<'a, Ranked<R, parking_lot::RawMutex>, RawThreadId, T>;

/// A raw lock of rank `R`. Trying one waits for no one for long, and so is allowed in any order.
pub struct Ranked<R, Raw>(Raw, PhantomData<R>);

impl<R: Rank, Raw> Ranked<R, Raw> {
    #[inline(always)]
    fn waited(&self, take: impl FnOnce(&Raw)) {
        held::check(R::PLACE);
        take(&self.0);
        held::enter(R::PLACE);
    }

    #[inline(always)]
    fn tried(&self, is_taken: bool) -> bool {
        if is_taken {
            held::enter(R::PLACE);
        }
        is_taken
    }
}

// SAFETY: each method is that of the inner lock.
unsafe impl<R: Rank, Raw: RawMutex> RawMutex for Ranked<R, Raw> {
    const INIT: Self = Self(Raw::INIT, PhantomData);
    type GuardMarker = GuardNoSend;

    #[inline(always)]
    fn lock(&self) {
        self.waited(Raw::lock);
    }

    fn try_lock(&self) -> bool {
        self.tried(self.0.try_lock())
    }

    #[inline(always)]
    unsafe fn unlock(&self) {
        held::leave(R::PLACE);
        // SAFETY: the same contract.
        unsafe { self.0.unlock() }
    }
}

// SAFETY: as above.
unsafe impl<R: Rank> RawMutexTimed for Ranked<R, parking_lot::RawMutex> {
    type Duration = Duration;
    type Instant = Instant;

    fn try_lock_for(&self, timeout: Duration) -> bool {
        self.tried(self.0.try_lock_for(timeout))
    }

    fn try_lock_until(&self, deadline: Instant) -> bool {
        self.tried(self.0.try_lock_until(deadline))
    }
}

// SAFETY: as above.
unsafe impl<R: Rank, Raw: RawRwLock> RawRwLock for Ranked<R, Raw> {
    const INIT: Self = Self(Raw::INIT, PhantomData);
    type GuardMarker = GuardNoSend;

    /// Readers keep the order too, since each waits behind any writer that is waiting.
    #[inline(always)]
    fn lock_shared(&self) {
        self.waited(Raw::lock_shared);
    }

    fn try_lock_shared(&self) -> bool {
        self.tried(self.0.try_lock_shared())
    }

    #[inline(always)]
    unsafe fn unlock_shared(&self) {
        held::leave(R::PLACE);
        // SAFETY: the same contract.
        unsafe { self.0.unlock_shared() }
    }

    #[inline(always)]
    fn lock_exclusive(&self) {
        self.waited(Raw::lock_exclusive);
    }

    fn try_lock_exclusive(&self) -> bool {
        self.tried(self.0.try_lock_exclusive())
    }

    #[inline(always)]
    unsafe fn unlock_exclusive(&self) {
        held::leave(R::PLACE);
        // SAFETY: the same contract.
        unsafe { self.0.unlock_exclusive() }
    }
}

/// A value that is made at its first use. Other threads wait meanwhile, so making it holds a lock.
pub struct Once<R, T> {
    value: OnceLock<T>,
    making: Mutex<R, ()>,
}

impl<R: Rank, T> Once<R, T> {
    pub const fn new() -> Self {
        Self { value: OnceLock::new(), making: Mutex::new(()) }
    }

    #[inline(always)]
    pub fn get(&self) -> Option<&T> {
        self.value.get()
    }

    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        let Ok(value) = self.get_or_try_init(|| Ok::<_, Infallible>(make()));
        value
    }

    /// After a failure, the next caller tries again.
    #[inline(always)]
    pub fn get_or_try_init<E>(&self, make: impl FnOnce() -> Result<T, E>) -> Result<&T, E> {
        self.get().map_or_else(|| self.make(make), Ok)
    }

    #[cold]
    fn make<E>(&self, make: impl FnOnce() -> Result<T, E>) -> Result<&T, E> {
        let _alone = self.making.lock();
        if let Some(value) = self.get() {
            return Ok(value);
        }
        make().map(|made| self.value.get_or_init(|| made))
    }
}

impl<R: Rank, T> Default for Once<R, T> {
    fn default() -> Self {
        Self::new()
    }
}
