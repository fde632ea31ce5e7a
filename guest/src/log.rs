//! What we print: the log that `CUPRITE_LOG` asks for, and one line for each kind of problem.

use std::collections::BTreeSet;
use std::fmt::{Debug, Display};
use std::io::Write;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Instant;

use parking_lot::Mutex;
use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing::{Event, Metadata, Subscriber, span};

/// The level that `CUPRITE_LOG` asks for. The first use starts the log.
pub fn level() -> LevelFilter {
    *LEVEL
}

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
        let thread = unsafe { libc::syscall(libc::SYS_gettid) };
        let seconds = START.elapsed().as_secs_f64();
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

/// Tells the user what went wrong, why, and what to do, unless the same was said before. If one
/// of NVIDIA's libraries met the problem, that is the name which the user knows.
#[cold]
pub fn once(message: impl Display) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let message = match calling_library() {
        Some(library) => format!("in {library}, which Cuprite does not replace: {message}"),
        None => message.to_string(),
    };
    if SAID.lock().insert(message.clone()) {
        line(message);
    }
}

/// The outermost of NVIDIA's own libraries that this thread is running in: the one that the program
/// called.
fn calling_library() -> Option<&'static str> {
    let name_of = |path: &PathBuf| library_registry::not_replaced(path.file_name()?.to_str()?);
    crate::objects::callers().iter().rev().find_map(name_of)
}

fn line(message: impl Display) {
    print(format!("cuprite: {message}"));
}

fn print(line: String) {
    // One write keeps the line whole, and a closed standard error must not panic.
    let _ = std::io::stderr().write_all((line + "\n").as_bytes());
}
