//! One line of the doctor's report.

use std::fmt;

pub struct Finding {
    subject: &'static str,
    text: String,
    level: Level,
}

/// All but the first come with their fix.
enum Level {
    Ok,
    /// Programs run, but perhaps not all of them, or not as well as they could.
    Note(String),
    Problem(String),
}

/// What a finding is about.
#[derive(Clone, Copy)]
pub struct Subject(pub &'static str);

impl Subject {
    pub fn ok(self, text: impl Into<String>) -> Finding {
        Finding { subject: self.0, text: text.into(), level: Level::Ok }
    }

    pub fn note(self, text: impl Into<String>, fix: impl Into<String>) -> Finding {
        Finding { level: Level::Note(fix.into()), ..self.ok(text) }
    }

    pub fn problem(self, text: impl Into<String>, fix: impl Into<String>) -> Finding {
        Finding { level: Level::Problem(fix.into()), ..self.ok(text) }
    }
}

impl Finding {
    pub fn is_problem(&self) -> bool {
        matches!(self.level, Level::Problem(_))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (level, fix) = match &self.level {
            Level::Ok => ("ok", None),
            Level::Note(fix) => ("note", Some(fix)),
            Level::Problem(fix) => ("problem", Some(fix)),
        };
        let text = fix.map_or(self.text.clone(), |fix| format!("{}\nfix: {fix}", self.text));
        let text = text.replace('\n', &format!("\n{:24}", ""));
        writeln!(f, "{level:<9}{:<15}{text}", self.subject)
    }
}
