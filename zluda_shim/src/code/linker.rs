//! The linker, which joins pieces of PTX into one image.

use super::Code;
use super::jit::Options;
use crate::base::error::{Error, Result};
use crate::base::handle::{Handle, object};
use crate::base::lock::{Mutex, rank};

pub type CUlinkState = Handle<Linker>;
object!(Linker, Linker, InvalidHandle);

pub struct Linker {
    handle: CUlinkState,
    state: Mutex<rank::Linker, State>,
}

struct State {
    options: Options,
    inputs: kernel_compiler::Linker,
    outputs: Vec<Vec<u8>>,
}

impl Linker {
    pub fn create(code: &Code, options: Options) -> Result<CUlinkState> {
        let state = Mutex::new(State { options, inputs: Default::default(), outputs: Vec::new() });
        Ok(code.linkers.create(|handle| Self { handle, state })?.handle)
    }

    /// The input's `own` options replace the linker's if they have an error log.
    pub fn add(&self, input: &[u8], own: Options) -> Result {
        let State { options, inputs, .. } = &mut *self.state.lock();
        let options = if own.errors.buffer.is_some() { &own } else { options };
        options.run(|| inputs.add(input))
    }

    /// The linked image, which stays in place for as long as the linker lives.
    pub fn complete(&self) -> Result<*const [u8]> {
        let State { options, inputs, outputs } = &mut *self.state.lock();
        // What would be invalid PTX in a module is, to the linker, a symbol without a definition.
        let linked = options.run(|| inputs.finish());
        let linked = linked.map_err(|error| {
            if error == Error::InvalidPtx { Error::InvalidSource } else { error }
        })?;
        let image = &raw const *linked.as_slice();
        outputs.push(linked);
        Ok(image)
    }
}
