//! Tells the user of a program that seems to hang that it is waiting for the compiler.
//!
//! The terminal is the program's. So the status goes on the line below the cursor, which stays
//! where it is, and is wiped before the program gets control back.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{LazyLock, Once};
use std::thread;
use std::time::{Duration, Instant};

use ptx_translate::error::demangle;

/// How long a program may compile before that shows.
const PATIENCE: Duration = Duration::from_secs(2);
const TICK: Duration = Duration::from_millis(100);

/// Compilations with less than [`PATIENCE`] between them: to the user, many short ones are one wait.
/// There is no lock for a forked child to inherit.
#[derive(Default)]
struct Burst {
    /// In milliseconds since `epoch`.
    last_end: AtomicU64,
    milliseconds_spent: AtomicU64,
    kernels: AtomicU64,
}

/// Runs `compile`, with a status line if standard error is a terminal and the wait is long.
pub(crate) fn shown<T>(kernel: &str, compile: impl FnOnce() -> T) -> T {
    static BURST: LazyLock<(Instant, Burst)> = LazyLock::new(|| (Instant::now(), Burst::default()));
    if !io::stderr().is_terminal() {
        return compile();
    }
    let (epoch, burst) = &*BURST;
    burst.watch(*epoch, PATIENCE, kernel, draw, compile)
}

impl Burst {
    fn watch<T>(
        &self,
        epoch: Instant,
        patience: Duration,
        kernel: &str,
        draw: impl Fn(&str) + Sync,
        compile: impl FnOnce() -> T,
    ) -> T {
        let (start, now) = (Instant::now(), || epoch.elapsed().as_millis() as u64);
        if Duration::from_millis(now().saturating_sub(self.last_end.load(Relaxed))) > patience {
            self.milliseconds_spent.store(0, Relaxed);
            self.kernels.store(0, Relaxed);
        }
        let earlier = Duration::from_millis(self.milliseconds_spent.load(Relaxed));
        let number = self.kernels.fetch_add(1, Relaxed) + 1;
        let tick_until = |finished: mpsc::Receiver<()>| {
            if finished.recv_timeout(patience.saturating_sub(earlier))
                != Err(RecvTimeoutError::Timeout)
            {
                return;
            }
            let name: String =
                demangle(kernel).chars().filter(|it| !it.is_control()).take(200).collect();
            loop {
                let seconds = (earlier + start.elapsed()).as_secs();
                draw(&format!("cuprite: {seconds} s, compiling kernel {number}: {name}"));
                if finished.recv_timeout(TICK) != Err(RecvTimeoutError::Timeout) {
                    return draw("");
                }
            }
        };
        let result = thread::scope(|scope| {
            let (_running, finished) = mpsc::channel();
            // Without the thread there is only no status.
            let _ = thread::Builder::new().spawn_scoped(scope, || tick_until(finished));
            compile()
        });
        self.milliseconds_spent.fetch_add(start.elapsed().as_millis() as u64, Relaxed);
        self.last_end.fetch_max(now(), Relaxed);
        result
    }
}

fn draw(status: &str) {
    /// Makes sure of a line below, saves the cursor, goes there, and turns wrapping off.
    const GO_BELOW: &str = "\x1bD\x1bM\x1b7\x1b[E\x1b[K\x1b[?7l";
    const COME_BACK: &str = "\x1b[?7h\x1b8";
    static SAID: Once = Once::new();

    // SAFETY: neither call has preconditions.
    let (foreground, own) = unsafe { (libc::tcgetpgrp(libc::STDERR_FILENO), libc::getpgrp()) };
    // One write keeps the sequence whole, and a closed terminal must not panic.
    let write = |text: String| _ = io::stderr().write_all(text.as_bytes());
    if foreground > 0 && foreground != own {
        // A background job leaves the terminal alone.
    } else if std::env::var_os("TERM").is_none_or(|name| name == "dumb") {
        SAID.call_once(|| {
            write("cuprite: compiling kernels, which later runs find cached\n".into())
        });
    } else {
        write(format!("{GO_BELOW}{status}{COME_BACK}"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is drawn during a compilation that lasts until it is `shown`, or ends at once.
    fn drawn(burst: &Burst, patience: Duration, shown: bool) -> Vec<String> {
        let (sender, lines) = mpsc::channel();
        let draw = |line: &str| sender.send(line.to_owned()).unwrap();
        let first = burst.watch(Instant::now(), patience, "_Z4tilePf", draw, || {
            shown.then(|| lines.recv().unwrap())
        });
        first.into_iter().chain(lines.try_iter()).collect()
    }

    #[test]
    fn only_a_long_wait_shows_and_it_is_wiped() {
        const HOUR: Duration = Duration::from_secs(3600);
        assert_eq!(drawn(&Burst::default(), HOUR, false), [""; 0]);

        let long = drawn(&Burst::default(), Duration::from_millis(20), true);
        assert!(long[0].ends_with(" s, compiling kernel 1: tile(float*)"), "{long:?}");
        assert_eq!(long.last().unwrap(), "");

        let many_short =
            Burst { milliseconds_spent: 3_600_000.into(), kernels: 58.into(), ..Burst::default() };
        assert!(drawn(&many_short, HOUR, true)[0].contains("compiling kernel 59"));
    }
}
