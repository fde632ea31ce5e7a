//! The memory through which a kernel launches others.
//!
//! A *launch queue* is device memory that one grid has to itself: a header of 64-bit fields, then a
//! record for each parameter buffer that the grid asked for. The driver reads it when the grid has
//! ended.

layout! {
    /// The bytes of records asked for. More than the capacity means that some were refused.
    QUEUE_USED = 0;
    /// How many records were launched.
    QUEUE_LAUNCHED = 8;
    QUEUE_CAPACITY = 16;
    QUEUE_ORDINAL = 24;
    /// How many devices there are.
    QUEUE_DEVICES = 32;
    QUEUE_CACHE_CONFIG = 40;
    /// The address of [`ATTRIBUTE_COUNT`] 32-bit values for each device.
    QUEUE_ATTRIBUTES = 48;
    /// The context's [`LIMIT_COUNT`] limits.
    QUEUE_LIMITS = 56;
    QUEUE_RECORDS = 128;

    LIMIT_COUNT = 7;
    ATTRIBUTE_COUNT = 256;
    /// The value of an attribute that CUDA does not have.
    ATTRIBUTE_UNKNOWN = 1 << 31;

    /// The bytes of the whole record, in 64 bits. 0 ends the list.
    LAUNCH_SIZE = 0;
    /// Records run in rising order of these 64 bits. 0 is a buffer that was never launched.
    LAUNCH_ORDER = 8;
    /// The kernel's address: see [`super::kernel_address`].
    LAUNCH_FUNCTION = 16;
    /// Three 32-bit extents each.
    LAUNCH_GRID = 24;
    LAUNCH_BLOCK = 36;
    /// The dynamic shared memory, in 32 bits.
    LAUNCH_SHARED = 48;
    LAUNCH_PARAMETERS = 64;
    /// That of records, and so of parameter buffers.
    LAUNCH_ALIGNMENT = 64;

    /// Added to the order of a tail launch, which follows all others.
    ORDER_TAIL = 1 << 62;

    /// The bits at which a kernel's address has two 16-bit fields: the most threads of a block, and
    /// the bytes of its parameters.
    ADDRESS_THREADS = 32;
    ADDRESS_PARAMETER_BYTES = 48;
    /// The address of the driver's own kernel for copies and fills. No function has it.
    FUNCTION_TRANSFER = 8 | 256 << ADDRESS_THREADS;
}
