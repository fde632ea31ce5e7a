//! cuBLASLt's three kinds of descriptor, each a set of attributes that a table defines.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::blas::status::{Required, Result, Status, call, check, lacking, only_asked, unsupported};
use crate::edge::{Handles, Pointer};

pub struct Attribute {
    id: u32,
    name: &'static str,
    bytes: usize,
    default: i64,
    /// How a product is refused, if it cannot be made with a value other than the default.
    refusal: Option<fn(String) -> Status>,
}

/// Defines a kind's table, and a constant for each attribute that the product reads. A `hint`
/// changes no result, and the others must keep their defaults: one that is `refused` on NVIDIA's
/// GPUs of our compute capability too, and one that is `lacking` only here.
macro_rules! attributes {
    ($table:ident: $($name:ident = $id:literal, $type:ty, $default:expr, $use:ident;)*) => {
        $(attributes!(@constant $use $name $id);)*
        const $table: &[Attribute] = &[$(Attribute {
            id: $id,
            name: stringify!($name),
            bytes: size_of::<$type>(),
            default: $default,
            refusal: attributes!(@refusal $use),
        }),*];
    };
    (@constant read $name:ident $id:literal) => { pub const $name: u32 = $id; };
    (@constant $use:ident $name:ident $id:literal) => {};
    (@refusal refused) => { Some(unsupported) };
    (@refusal lacking) => { Some(lacking) };
    (@refusal $use:ident) => { None };
}

attributes! { OPERATION_ATTRIBUTES:
    COMPUTE_TYPE = 0, u32, 0, read;
    SCALE_TYPE = 1, u32, 0, read;
    POINTER_MODE = 2, u32, 0, read;
    TRANSA = 3, u32, 0, read;
    TRANSB = 4, u32, 0, read;
    TRANSC = 5, u32, 0, refused;
    FILL_MODE = 6, u32, 2, refused;
    EPILOGUE = 7, u32, 1, read;
    BIAS_POINTER = 8, u64, 0, read;
    BIAS_BATCH_STRIDE = 10, u64, 0, read;
    EPILOGUE_AUX_POINTER = 11, u64, 0, hint;
    EPILOGUE_AUX_LD = 12, u64, 0, hint;
    EPILOGUE_AUX_BATCH_STRIDE = 13, u64, 0, hint;
    ALPHA_VECTOR_BATCH_STRIDE = 14, u64, 0, hint;
    SM_COUNT_TARGET = 15, u32, 0, hint;
    A_SCALE_POINTER = 17, u64, 0, refused;
    B_SCALE_POINTER = 18, u64, 0, refused;
    C_SCALE_POINTER = 19, u64, 0, refused;
    D_SCALE_POINTER = 20, u64, 0, refused;
    AMAX_D_POINTER = 21, u64, 0, refused;
    EPILOGUE_AUX_DATA_TYPE = 22, u32, 0xffff_ffff, hint;
    EPILOGUE_AUX_SCALE_POINTER = 23, u64, 0, refused;
    EPILOGUE_AUX_AMAX_POINTER = 24, u64, 0, refused;
    FAST_ACCUM = 25, u8, 0, hint;
    BIAS_DATA_TYPE = 26, u32, 0xffff_ffff, read;
    A_SCALE_MODE = 31, u32, 0, refused;
    B_SCALE_MODE = 32, u32, 0, refused;
    C_SCALE_MODE = 33, u32, 0, refused;
    D_SCALE_MODE = 34, u32, 0, refused;
    EPILOGUE_AUX_SCALE_MODE = 35, u32, 0, refused;
    D_OUT_SCALE_POINTER = 36, u64, 0, refused;
    D_OUT_SCALE_MODE = 37, u32, 0, refused;
}

attributes! { LAYOUT_ATTRIBUTES:
    TYPE = 0, u32, 0, read;
    ORDER = 1, u32, 0, read;
    ROWS = 2, u64, 0, read;
    COLUMNS = 3, u64, 0, read;
    LEADING = 4, u64, 0, read;
    BATCH_COUNT = 5, u32, 1, read;
    BATCH_STRIDE = 6, u64, 0, read;
    PLANE_OFFSET = 7, u64, 0, lacking;
    BATCH_MODE = 8, u32, 0, read;
}

attributes! { PREFERENCE_ATTRIBUTES:
    SEARCH_MODE = 0, u32, 0, hint;
    MAX_WORKSPACE_BYTES = 1, u64, 0, hint;
    REDUCTION_SCHEME_MASK = 3, u32, 7, hint;
    MIN_ALIGNMENT_A_BYTES = 5, u32, 256, hint;
    MIN_ALIGNMENT_B_BYTES = 6, u32, 256, hint;
    MIN_ALIGNMENT_C_BYTES = 7, u32, 256, hint;
    MIN_ALIGNMENT_D_BYTES = 8, u32, 256, hint;
    MAX_WAVES_COUNT = 9, f32, 0, hint;
    IMPL_MASK = 12, u64, -1, hint;
}

// The kinds, as the const parameter of an entry point.
pub const OPERATION: usize = 0;
pub const LAYOUT: usize = 1;
pub const PREFERENCE: usize = 2;
const TABLES: [&[Attribute]; 3] = [OPERATION_ATTRIBUTES, LAYOUT_ATTRIBUTES, PREFERENCE_ATTRIBUTES];

/// Each attribute's value, by its id.
#[derive(Clone)]
pub struct Descriptor {
    kind: usize,
    values: [i64; 38],
}

static DESCRIPTORS: Handles<Descriptor> = Handles::new();
/// Whether the program has asked for a descriptor in its own memory, which it may then pass on.
static HAS_OWN: AtomicBool = AtomicBool::new(false);
const IN_OWN_MEMORY: &str = "a cuBLASLt descriptor in the program's own memory (the `Init` functions)";

impl Descriptor {
    pub fn get(kind: usize, handle: u64) -> Result<Self> {
        DESCRIPTORS.get(handle).filter(|found| found.kind == kind).required()
    }

    /// As `get`, for a descriptor that a product is to follow.
    pub fn usable(kind: usize, handle: u64) -> Result<Self> {
        let unknown = |status| if HAS_OWN.load(Ordering::Relaxed) { lacking(IN_OWN_MEMORY) } else { status };
        let descriptor = Self::get(kind, handle).map_err(unknown)?;
        let mut changed = TABLES[kind].iter().filter(|row| descriptor.value(row.id) != row.default);
        let refusal = changed.find_map(|row| Some(row.refusal?(format!("cuBLASLt's attribute {}", row.name))));
        refusal.map_or(Ok(descriptor), Err)
    }

    pub fn value(&self, id: u32) -> i64 {
        self.values[id as usize]
    }

    /// The value of an attribute that is an enumeration.
    pub fn code(&self, id: u32) -> u32 {
        self.value(id) as u32
    }
}

fn attribute(kind: usize, id: u32) -> Result<&'static Attribute> {
    TABLES[kind].iter().find(|row| row.id == id).required()
}

fn create(kind: usize, handle: Pointer<u64>, given: &[(u32, i64)]) -> Status {
    let mut descriptor = Descriptor { kind, values: [0; _] };
    for (id, value) in TABLES[kind].iter().map(|row| (row.id, row.default)).chain(given.iter().copied()) {
        descriptor.values[id as usize] = value;
    }
    call(|| DESCRIPTORS.create(handle, descriptor).required())
}

pub extern "C" fn create_operation(handle: Pointer<u64>, compute: u32, scale: u32) -> Status {
    create(OPERATION, handle, &[(COMPUTE_TYPE, compute.into()), (SCALE_TYPE, scale.into())])
}

pub extern "C" fn create_layout(handle: Pointer<u64>, element: u32, rows: i64, columns: i64, leading: i64) -> Status {
    create(LAYOUT, handle, &[(TYPE, element.into()), (ROWS, rows), (COLUMNS, columns), (LEADING, leading)])
}

pub extern "C" fn create_preference(handle: Pointer<u64>) -> Status {
    create(PREFERENCE, handle, &[])
}

pub extern "C" fn refuse_own_memory() -> Status {
    HAS_OWN.store(true, Ordering::Relaxed);
    call(|| only_asked(Err(lacking(IN_OWN_MEMORY))))
}

/// Destroying a null descriptor does nothing, as with `free`.
pub extern "C" fn destroy(handle: u64) -> Status {
    call(|| check(handle == 0 || DESCRIPTORS.destroy(handle).is_some()))
}

pub extern "C" fn set<const KIND: usize>(handle: u64, id: u32, value: Pointer<u8>, bytes: usize) -> Status {
    call(|| {
        Descriptor::get(KIND, handle)?;
        check(bytes == attribute(KIND, id)?.bytes)?;
        let value = value.read_all(bytes).required()?.enumerate().map(|(at, byte)| i64::from(byte) << (8 * at));
        DESCRIPTORS.update(handle, |descriptor| descriptor.values[id as usize] = value.sum()).required()
    })
}

/// With no room given, this only reports the size.
pub extern "C" fn get<const KIND: usize>(
    handle: u64, id: u32, value: Pointer<u8>, room: usize, written: Pointer<usize>,
) -> Status {
    call(|| {
        let (descriptor, bytes) = (Descriptor::get(KIND, handle)?, attribute(KIND, id)?.bytes);
        let reported = written.write(bytes);
        if room == 0 {
            return reported.required();
        }
        check(room == bytes)?;
        value.write_all(&descriptor.value(id).to_le_bytes()[..bytes]).required()
    })
}
