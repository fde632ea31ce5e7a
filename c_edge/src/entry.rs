//! What surrounds the body of every entry point. No panic gets past it.

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

use guest::log;
use guest::sanitizers::NoLeakCheck;

/// The ways in which the functions of one C API fail. In every API, the status of success is zero.
pub trait Failure: Copy + Debug {
    /// For a bad argument, such as a null pointer.
    const INVALID_VALUE: Self;
    /// For a table of handles that is full.
    const OUT_OF_MEMORY: Self;
    /// For a panic.
    const BUG: Self;

    /// The status that C sees.
    fn code(self) -> u32;

    /// Fails unless the functions that need the API to be initialised may be called now.
    #[inline(always)]
    fn check_initialised() -> Result<(), Self> {
        Ok(())
    }

    /// Sees each failure of a function's body on its way out, and gives the one to return. This is
    /// the place to explain it to the user, or to make it sticky.
    #[inline(always)]
    fn reported(self, _symbol: &str) -> Self {
        self
    }

    /// Refuses an argument unless the rule `holds`.
    #[inline(always)]
    fn require(holds: bool) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::INVALID_VALUE) }
    }
}

/// Defines `extern "C" fn entry`, which evaluates a `Result` through [`call`], and traces it.
///
/// ```ignore
/// entry_point!("cuCtxPop", needs_init: true, #[attributes] (context: Out<CUcontext>) => pop(context));
/// ```
#[macro_export]
macro_rules! entry_point {
    (
        $symbol:literal, needs_init: $needs_init:literal,
        $(#[$attribute:meta])* ($($name:ident: $type:ty),* $(,)?) => $body:expr
    ) => {
        $(#[$attribute])*
        #[allow(non_snake_case, clippy::too_many_arguments, reason = "the API's own signature")]
        unsafe extern "C" fn entry($($name: $type),*) -> u32 {
            // Tracing takes the arguments' addresses, which would keep them out of registers.
            #[cold]
            #[inline(never)]
            extern "C" fn traced($($name: $type),*) -> u32 {
                $crate::traced($symbol, $needs_init, &[$((stringify!($name), &$name)),*], &|| $body)
            }

            if $crate::may_trace() {
                return traced($($name),*);
            }
            $crate::call($symbol, $needs_init, || $body)
        }
    };
}

/// Runs an entry point's body, and gives the status for C.
#[inline(always)]
pub fn call<E: Failure>(
    symbol: &'static str,
    needs_init: bool,
    body: impl FnOnce() -> Result<(), E>,
) -> u32 {
    status(attempt(symbol, needs_init, body))
}

#[inline(always)]
pub(crate) fn attempt<E: Failure>(
    symbol: &'static str,
    needs_init: bool,
    body: impl FnOnce() -> Result<(), E>,
) -> Result<(), E> {
    if needs_init {
        E::check_initialised()?;
    }
    guarded(symbol, Err(E::BUG), body).map_err(|error| error.reported(symbol))
}

#[inline(always)]
pub(crate) fn status<E: Failure>(outcome: Result<(), E>) -> u32 {
    outcome.map_or_else(E::code, |()| 0)
}

/// Runs any code that C has called. A panic is reported, and gives `on_panic`.
#[inline(always)]
pub fn guarded<R>(symbol: &str, on_panic: R, body: impl FnOnce() -> R) -> R {
    let _ours = NoLeakCheck::begin();
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|_| {
        report_panic(symbol);
        on_panic
    })
}

#[cold]
fn report_panic(symbol: &str) {
    log::once(format_args!(
        "{symbol} failed because of a bug in Cuprite; please report it, with the lines above"
    ));
}
