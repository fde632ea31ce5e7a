//! Finds each kernel once, and remembers it.
//!
//! No lock is held while the driver is called, since a library's constructor may call us with the
//! dynamic loader's lock held. Two threads may thus load the same PTX, which only wastes a handle.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use cuda_client::{Library, Shape, Stream};
use parking_lot::RwLock;

use crate::Type;

/// What `constant` of `kernels.h` leaves in the PTX, before the constant's number and a semicolon.
const PLACEHOLDER: &str = "SPECIALISATION_CONSTANT_";

#[derive(Debug)]
pub enum Error {
    /// This build was made without clang. The user has been told.
    NotBuilt,
    Driver(cuda_client::Error),
}

impl From<cuda_client::Error> for Error {
    fn from(error: cuda_client::Error) -> Self {
        Self::Driver(error)
    }
}

/// The PTX of one C++ file. It is loaded once for each set of constants.
pub struct Module {
    ptx: &'static str,
    loaded: RwLock<BTreeMap<Vec<u32>, Library>>,
}

impl Module {
    pub const fn new(ptx: &'static str) -> Self {
        Self { ptx, loaded: RwLock::new(BTreeMap::new()) }
    }

    fn with(&self, constants: &[u32]) -> Result<Library, Error> {
        if self.ptx.is_empty() {
            guest::log::once("this build's libraries have no kernels, as clang was missing; run `cargo xtask dist`");
            return Err(Error::NotBuilt);
        }
        if let Some(&library) = self.loaded.read().get(constants) {
            return Ok(library);
        }
        let library = Library::load(&specialised(self.ptx, constants))?;
        Ok(*self.loaded.write().entry(constants.into()).or_insert(library))
    }
}

/// Gives the constants their values. Another kernel of the module may have more, which get zero.
fn specialised(ptx: &str, constants: &[u32]) -> String {
    let mut pieces = ptx.split(PLACEHOLDER);
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for (number, rest) in pieces.filter_map(|piece| piece.split_once(';')) {
        let value = number.parse().ok().and_then(|number: usize| constants.get(number)).unwrap_or(&0);
        text.extend([&value.to_string(), ";", rest]);
    }
    text
}

/// The kernels that one template makes: one for each list of types and of constants.
pub struct Family<P, const TYPES: usize, const CONSTANTS: usize> {
    module: &'static Module,
    name: &'static str,
    found: RwLock<BTreeMap<Key<TYPES, CONSTANTS>, cuda_client::Kernel>>,
    parameters: PhantomData<fn(&P)>,
}

type Key<const TYPES: usize, const CONSTANTS: usize> = ([Type; TYPES], [u32; CONSTANTS]);

impl<P, const TYPES: usize, const CONSTANTS: usize> Family<P, TYPES, CONSTANTS> {
    /// # Safety
    /// Each kernel `NAME_TYPE...` of the module has one parameter, which is laid out as `P`.
    pub const unsafe fn new(module: &'static Module, name: &'static str) -> Self {
        Self { module, name, found: RwLock::new(BTreeMap::new()), parameters: PhantomData }
    }

    pub fn get(&self, types: [Type; TYPES], constants: [u32; CONSTANTS]) -> Result<Kernel<P>, Error> {
        if let Some(&kernel) = self.found.read().get(&(types, constants)) {
            return Ok(Kernel(kernel, PhantomData));
        }
        let name = format!("{}_{}", self.name, types.map(Type::name).join("_"));
        let kernel = self.module.with(&constants)?.kernel(&name)?;
        self.found.write().insert((types, constants), kernel);
        Ok(Kernel(kernel, PhantomData))
    }
}

/// A kernel that takes a `P`. It serves every context.
pub struct Kernel<P>(cuda_client::Kernel, PhantomData<fn(&P)>);

impl<P> Kernel<P> {
    pub fn launch(&self, stream: Stream, shape: Shape, parameters: &P) -> Result<(), Error> {
        // SAFETY: the contract of `Family::new`.
        Ok(unsafe { self.0.launch(stream, shape, false, &[std::ptr::from_ref(parameters).cast()]) }?)
    }
}
