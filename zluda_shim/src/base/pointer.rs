//! The types of the caller's pointers, with our error.

use super::error::Error;

pub type In<T> = c_edge::In<T, Error>;
pub type Out<T> = c_edge::Out<T, Error>;
pub type Text = c_edge::Text<Error>;
