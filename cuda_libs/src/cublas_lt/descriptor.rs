//! Descriptors: sets of attributes, which a program makes, changes and reads in one way for all kinds.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, Ordering};

use c_edge::{Handle, Object};
use parking_lot::Mutex;

use super::attributes::{self as id, Attribute, Id, Kind};
use super::types::*;
use crate::cublas::status::{Result, check, lacking, only_asked};

pub struct Descriptor<K> {
    handle: Handle<Self>,
    values: Mutex<Values<K>>,
}

impl<K: Kind> Object for Descriptor<K> {
    type Error = Error;
    const KIND: u8 = K::HANDLE_KIND as u8;
    const INVALID: Error = Error::InvalidValue;
}

/// Each attribute's value, by its id.
#[derive(Clone, Copy)]
pub struct Values<K>([i64; 38], PhantomData<K>);

/// Whether the program has asked for a descriptor in its own memory, which it may then pass on.
static HAS_OWN: AtomicBool = AtomicBool::new(false);
const IN_OWN_MEMORY: &str = "a cuBLASLt descriptor in the program's own memory (the `Init` functions)";

impl<K: Kind> Values<K> {
    pub fn of(handle: Handle<Descriptor<K>>) -> Result<Self> {
        Ok(*K::descriptors().get(handle)?.values.lock())
    }

    /// As `of`, for a descriptor that a product is to follow.
    pub fn usable(handle: Handle<Descriptor<K>>) -> Result<Self> {
        let unknown = |error| if HAS_OWN.load(Ordering::Relaxed) { lacking(IN_OWN_MEMORY) } else { error };
        let values = Self::of(handle).map_err(unknown)?;
        let mut changed = K::ATTRIBUTES.iter().filter(|row| values.0[row.id as usize] != row.default);
        let refusal = changed.find_map(|row| Some(row.refusal?(format!("cuBLASLt's attribute {}", row.name))));
        refusal.map_or(Ok(values), Err)
    }

    pub fn value(&self, id: Id<K>) -> i64 {
        self.0[id.0 as usize]
    }

    /// The value of an attribute that is an enumeration.
    pub fn choice<T: Enumeration>(&self, id: Id<K>) -> Enum<T> {
        Enum::new(self.value(id) as u32)
    }
}

fn attribute<K: Kind>(id: Id<K>) -> Result<&'static Attribute> {
    K::ATTRIBUTES.iter().find(|row| row.id == id.0).ok_or(Error::InvalidValue)
}

fn create<K: Kind>(out: Out<Handle<Descriptor<K>>>, given: &[(Id<K>, i64)]) -> Result {
    let mut values = Values([0; _], PhantomData);
    K::ATTRIBUTES.iter().for_each(|row| values.0[row.id as usize] = row.default);
    given.iter().for_each(|&(id, value)| values.0[id.0 as usize] = value);
    out.required()?.write(K::descriptors().create(|handle| Descriptor { handle, values: values.into() })?.handle)
}

pub fn create_operation(out: Out<cublasLtMatmulDesc_t>, compute: cublasComputeType_t, scale: cudaDataType) -> Result {
    create(out, &[(id::COMPUTE_TYPE, compute.code.into()), (id::SCALE_TYPE, scale.code.into())])
}

pub fn create_layout(
    out: Out<cublasLtMatrixLayout_t>, element: cudaDataType, rows: u64, columns: u64, leading: i64,
) -> Result {
    let (element, rows, columns) = (element.code.into(), rows as i64, columns as i64);
    create(out, &[(id::TYPE, element), (id::ROWS, rows), (id::COLUMNS, columns), (id::LEADING, leading)])
}

pub fn create_preference(out: Out<cublasLtMatmulPreference_t>) -> Result {
    create(out, &[])
}

pub fn refuse_own_memory() -> Result {
    HAS_OWN.store(true, Ordering::Relaxed);
    only_asked(Err(lacking(IN_OWN_MEMORY)))
}

/// Destroying a null descriptor does nothing, as with `free`.
pub fn destroy<K: Kind>(handle: Handle<Descriptor<K>>) -> Result {
    if handle.is_null() { Ok(()) } else { K::descriptors().remove(handle).map(drop) }
}

pub fn set<K: Kind>(handle: Handle<Descriptor<K>>, id: Id<K>, value: In<c_void>, bytes: usize) -> Result {
    let (descriptor, mut widened) = (K::descriptors().get(handle)?, [0; 8]);
    check(bytes == attribute(id)?.bytes)?;
    widened[..bytes].copy_from_slice(value.cast().slice(bytes)?);
    descriptor.values.lock().0[id.0 as usize] = i64::from_le_bytes(widened);
    Ok(())
}

/// With no room given, this only reports the size.
pub fn get<K: Kind>(
    handle: Handle<Descriptor<K>>, id: Id<K>, value: Out<c_void>, room: usize, written: Out<usize>,
) -> Result {
    let (values, bytes) = (Values::of(handle)?, attribute(id)?.bytes);
    if room == 0 {
        return written.write(bytes);
    }
    written.write_optional(bytes);
    check(room == bytes)?;
    value.cast().write_all(values.value(id).to_le_bytes().into_iter().take(bytes))
}
