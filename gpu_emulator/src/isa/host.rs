//! What the instruction set needs from the rest of the GPU: memory, a clock and interrupts.

/// A range of GPU addresses that is contiguous in this process too.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    /// The first GPU address.
    pub base: u64,
    /// The length in bytes.
    pub len: u64,
    /// Where the first byte lies in this process.
    pub host: *mut u8,
    /// Whether the GPU may store to it.
    pub writable: bool,
    /// Whether it is system memory, reached over PCIe, rather than VRAM.
    pub system: bool,
}

/// Where a work-group runs: a work-group processor (on GCN a CU), in a shader array, in a shader
/// engine.
#[derive(Clone, Copy, Debug, Default)]
pub struct Position {
    pub engine: u32,
    pub array: u32,
    pub processor: u32,
}

/// The GPU around a work-group.
///
/// # Safety
///
/// The memory of every region returned must stay readable, and writable if it says so, until the
/// [`WorkGroup::run`](super::WorkGroup::run) call that asked for it returns.
pub unsafe trait Host {
    /// The mapped region that holds a GPU address. Answers are cached for one `run` call.
    fn region(&self, address: u64) -> Option<Region>;

    /// A constant 100 MHz counter.
    fn clock(&self) -> u64;

    /// It stays the same until the group ends.
    fn position(&self) -> Position;

    /// `s_sendmsg sendmsg(MSG_INTERRUPT)`, with the value of M0.
    fn interrupt(&self, m0: u32);
}
