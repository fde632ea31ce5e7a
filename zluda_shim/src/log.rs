//! What we print: the log that `CUPRITE_LOG` asks for, and one line for each kind of problem.

use std::collections::BTreeSet;
use std::fmt::{Debug, Display};
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing::{Event, Metadata, Subscriber, span};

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
    // This copy of `tracing` is private to the library, so no other subscriber can be in the way.
    let _ = tracing::subscriber::set_global_default(Log(level));
    level
});

/// Writes each event as a line. `tracing-subscriber` would panic in exit handlers and static
/// destructors, which call us after its thread-local buffer is gone.
struct Log(LevelFilter);

impl Subscriber for Log {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.is_event() && *metadata.level() <= self.0
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(self.0)
    }

    fn event(&self, event: &Event) {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        // SAFETY: it has no preconditions.
        let (seconds, thread) = (START.elapsed().as_secs_f64(), unsafe { libc::gettid() });
        let mut text = format!("cuprite {seconds:.6} [{thread}] {}:", event.metadata().level());
        event.record(&mut |field: &Field, value: &dyn Debug| match field.name() {
            "message" => text += &format!(" {value:?}"),
            name => text += &format!(" {name}={value:?}"),
        });
        print(text);
    }

    // No span is ever enabled.
    fn new_span(&self, _: &span::Attributes) -> span::Id {
        span::Id::from_u64(1)
    }
    fn record(&self, _: &span::Id, _: &span::Record) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

/// The file that gets the name of each symbol that has succeeded.
static CALLS: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| std::path::absolute(std::env::var_os("CUPRITE_CALLS")?).ok());

/// Whether calls are logged or noted. The first use starts the log.
#[inline]
pub fn traces_calls() -> bool {
    static WANTED: LazyLock<bool> = LazyLock::new(|| logs_calls() || CALLS.is_some());
    *WANTED
}

pub fn logs_calls() -> bool {
    *LEVEL >= LevelFilter::DEBUG
}

/// Adds a symbol to the file that `CUPRITE_CALLS` names, unless this process has done so.
pub fn note_success(symbol: &'static str) {
    static NOTED: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    // In a forked child, a thread that no longer exists may hold the lock.
    let is_new =
        || NOTED.try_lock_for(Duration::from_secs(1)).is_some_and(|mut noted| noted.insert(symbol));
    let Some(path) = CALLS.as_ref().filter(|_| is_new()) else { return };
    let file = File::options().append(true).create(true).open(path);
    if let Err(error) = file.and_then(|mut file| file.write_all(format!("{symbol}\n").as_bytes())) {
        once(format_args!("cannot write to CUPRITE_CALLS={}: {error}", path.display()));
    }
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
    print(format!("cuprite: {message}"));
}

fn print(line: String) {
    // One write keeps the line whole, and a closed standard error must not panic.
    let _ = std::io::stderr().write_all((line + "\n").as_bytes());
}
