//! What we print: the log that `CUPRITE_LOG` asks for, and one line for each kind of problem.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::Write;
use std::sync::LazyLock;

use parking_lot::Mutex;
use tracing::level_filters::LevelFilter;

/// `debug` logs the calls that fail, and `trace` all of them.
static LEVEL: LazyLock<LevelFilter> = LazyLock::new(|| {
    let setting = std::env::var("CUPRITE_LOG").unwrap_or_default();
    if setting.is_empty() {
        return LevelFilter::OFF;
    }
    let level = setting.parse().unwrap_or_else(|_| {
        line(format_args!("CUPRITE_LOG={setting} is not off, error, warn, info, debug or trace"));
        LevelFilter::OFF
    });
    let log = tracing_subscriber::fmt().with_max_level(level).with_writer(std::io::stderr);
    // This copy of `tracing` is private to the library, so no other subscriber can be in the way.
    let _ = log.with_thread_ids(true).try_init();
    level
});

/// Whether calls are logged. The first use starts the log.
#[inline]
pub fn traces_calls() -> bool {
    *LEVEL >= LevelFilter::DEBUG
}

/// Tells the user what went wrong, why, and what to do, unless the same was said before.
#[cold]
pub fn once(message: impl Display) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let message = message.to_string();
    if SAID.lock().insert(message.clone()) {
        line(message);
    }
}

fn line(message: impl Display) {
    // One write keeps the line whole, and a closed standard error must not panic.
    let _ = std::io::stderr().write_all(format!("cuprite: {message}\n").as_bytes());
}
