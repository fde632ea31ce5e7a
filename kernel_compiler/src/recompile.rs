//! The user's choice of when a kernel that already has code gets better code.

use crate::cache::setting;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recompile {
    /// While the program runs on.
    Background,
    /// At the same points, but the launch waits.
    Wait,
    /// Never. A kernel's first code is fully optimised, and for the launch's own block shape.
    Off,
}

impl Recompile {
    pub(crate) fn from_environment() -> Self {
        let Some(value) = setting("CUPRITE_RECOMPILE") else { return Self::Background };
        match value.to_str() {
            Some("background") => Self::Background,
            Some("wait") => Self::Wait,
            Some("off") => Self::Off,
            _ => {
                let value = value.display();
                guest::log::once(format_args!(
                    "ignoring CUPRITE_RECOMPILE={value}, which is not `background`, `wait` or `off`"
                ));
                Self::Background
            }
        }
    }
}
