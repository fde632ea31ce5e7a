//! What each thread has to itself: a stack of contexts, and a default stream in each context.

use std::cell::RefCell;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::{Arc, LazyLock, Weak};

use super::{CUcontext, Context, Contexts};
use crate::base::error::{Error, Result};
use crate::base::process;
use crate::device::Tenant;
use crate::work::{Role, Stream};

#[derive(Default)]
struct Thread {
    stack: Vec<Arc<Context>>,
    streams: Vec<(&'static Contexts, Weak<Stream>)>,
}

thread_local! {
    // Rust would drop this before the main thread's exit handlers and static destructors, which
    // still make CUDA calls. A pthread key's destructor runs only when a thread ends by itself.
    static THREAD: RefCell<ManuallyDrop<Thread>> =
        const { RefCell::new(ManuallyDrop::new(Thread { stack: Vec::new(), streams: Vec::new() })) };
}

fn clean_up_when_thread_ends() {
    extern "C" fn clean_up(_: *mut c_void) {
        let thread = THREAD.with_borrow_mut(|thread| std::mem::take(&mut **thread));
        if process::check().is_ok() {
            for (contexts, stream) in thread.streams {
                let destroy = || stream.upgrade().map(|it| contexts.captures.destroy_stream(&it));
                let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(destroy));
            }
        }
    }
    static KEY: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
        let mut key = 0;
        // SAFETY: `key` is writable, and this library is never unloaded.
        (unsafe { libc::pthread_key_create(&mut key, Some(clean_up)) } == 0).then_some(key)
    });
    if let Some(key) = *KEY {
        // SAFETY: the key exists. Its value is never read; it only has to be non-null.
        unsafe { libc::pthread_setspecific(key, std::ptr::dangling()) };
    }
}

/// The current context, which may be inactive.
pub fn top() -> Result<Arc<Context>> {
    THREAD.with_borrow(|thread| thread.stack.last().cloned()).ok_or(Error::InvalidContext)
}

/// What the lower layers know of [`top`].
pub fn top_tenant() -> Result<Arc<Tenant>> {
    THREAD
        .with_borrow(|thread| thread.stack.last().map(|top| top.tenant.clone()))
        .ok_or(Error::InvalidContext)
}

/// The current context, if it can do work.
pub fn current() -> Result<Arc<Context>> {
    with_current(|context| Ok(context.clone()))
}

/// Lends the current context, which spares two atomic operations. `body` must leave the thread's
/// contexts and streams alone.
#[inline(always)]
pub fn with_current<T>(body: impl FnOnce(&Arc<Context>) -> Result<T>) -> Result<T> {
    THREAD.with_borrow(|thread| {
        let context = thread.stack.last().ok_or(Error::InvalidContext)?;
        context.tenant.check().and_then(|()| body(context))
    })
}

pub fn push(context: Arc<Context>) {
    clean_up_when_thread_ends();
    THREAD.with_borrow_mut(|thread| thread.stack.push(context));
}

pub fn pop() -> Result<CUcontext> {
    let popped = THREAD.with_borrow_mut(|thread| thread.stack.pop());
    popped.map(|context| context.handle).ok_or(Error::InvalidContext)
}

/// Replaces the top of the stack, or with `None` removes it.
pub fn set_current(context: Option<Arc<Context>>) {
    let _ = pop();
    context.into_iter().for_each(push);
}

/// This thread's default stream in a context.
pub fn per_thread_stream(context: &Arc<Context>) -> Result<Arc<Stream>> {
    let live = |stream: &Weak<Stream>| stream.upgrade().filter(|stream| !stream.is_destroyed());
    let known = THREAD.with_borrow(|thread| {
        let mut streams = thread.streams.iter().filter_map(|(_, stream)| live(stream));
        streams.find(|stream| Arc::ptr_eq(&stream.set, &context.streams))
    });
    if let Some(stream) = known {
        return Ok(stream);
    }
    let stream = Stream::create(&context.streams, Role::PerThread, 0)?;
    clean_up_when_thread_ends();
    THREAD.with_borrow_mut(|thread| {
        thread.streams.retain(|(_, stream)| live(stream).is_some());
        thread.streams.push((context.contexts, Arc::downgrade(&stream)));
    });
    Ok(stream)
}
