//! Counts the locks that each thread holds, and ends the process at one that is out of order.
//!
//! The counts need no allocation and no destructor, so they serve in a launch, in an exit handler,
//! and while a thread ends.

use std::cell::Cell;
use std::io::Write;

use super::rank::Place;

thread_local! {
    static HELD: [Cell<u32>; Place::ALL.len()] = const { [const { Cell::new(0) }; _] };
}

/// The thread is about to wait for a lock.
pub fn check(wanted: Place) {
    let later = &Place::ALL[wanted as usize + usize::from(wanted.nests())..];
    let held = HELD.with(|counts| later.iter().rfind(|&&place| counts[place as usize].get() > 0));
    if let Some(held) = held {
        let _ = writeln!(
            std::io::stderr(),
            "cuprite: lock out of order: {wanted:?} is taken while {held:?} is held; see \
             zluda_shim/src/base/lock/rank.rs"
        );
        // An entry point would turn a panic into an error code, which a test might not look at.
        std::process::abort();
    }
}

pub fn enter(place: Place) {
    HELD.with(|counts| counts[place as usize].update(|count| count + 1));
}

pub fn leave(place: Place) {
    HELD.with(|counts| counts[place as usize].update(|count| count - 1));
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::Command;

    use crate::base::lock::{Mutex, MutexGuard, Once, ReentrantMutex, RwLock, rank};

    fn mutex<R: rank::Rank>() -> Mutex<R, ()> {
        Mutex::new(())
    }

    /// Runs the calling test again in a process of its own, where `body` must end it.
    fn assert_ends_the_process(names: &str, body: fn()) {
        const IN_CHILD: &str = "CUPRITE_TEST_LOCK_ORDER";
        if std::env::var_os(IN_CHILD).is_some() {
            // As at the C edge.
            let _ = std::panic::catch_unwind(body);
            return;
        }
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(["--exact", std::thread::current().name().unwrap()]).env(IN_CHILD, "1");
        let output = child.output().unwrap();
        assert_eq!(output.status.signal(), Some(libc::SIGABRT), "{output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(names), "{output:?}");
    }

    #[test]
    fn a_lock_out_of_order_ends_the_process() {
        assert_ends_the_process("Pool is taken while Queue is held", || {
            drop((mutex::<rank::Queue>().lock(), mutex::<rank::Pool>().lock()));
        });
    }

    #[test]
    fn so_does_reading_twice() {
        assert_ends_the_process("Provenance is taken while Provenance is held", || {
            let table = RwLock::<rank::Provenance, ()>::new(());
            drop((table.read(), table.read()));
        });
    }

    #[test]
    fn so_does_a_first_use_under_a_lock_that_was_only_tried() {
        assert_ends_the_process("ModuleData is taken while Queue is held", || {
            let (queue, data) = (mutex::<rank::Queue>(), Once::<rank::ModuleData, ()>::new());
            let _held = queue.try_lock();
            data.get_or_init(|| ());
        });
    }

    #[test]
    fn what_cannot_deadlock_is_allowed() {
        let (pool, queue) = (mutex::<rank::Pool>(), mutex::<rank::Queue>());
        drop((pool.lock(), queue.lock()));
        drop((mutex::<rank::Graph>().lock(), mutex::<rank::Graph>().lock()));
        let turn = ReentrantMutex::<rank::WindowTurn, ()>::new(());
        drop((turn.lock(), queue.lock(), turn.lock()));

        let mut held = queue.lock();
        assert!(pool.try_lock().is_some());
        MutexGuard::unlocked(&mut held, || drop(pool.lock()));
    }
}
