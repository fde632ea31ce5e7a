//! Start-up, device queries and symbol look-up.

use super::prelude::*;

#[export(before_init)]
fn cuDriverGetVersion(version: Out<i32>) -> Result {
    version.write(13020)
}
