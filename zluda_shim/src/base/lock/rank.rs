//! The order of the driver's locks: a thread that holds one may wait only for those further down.
//!
//! The order follows the layers, since a layer calls downwards while it holds its locks. Those that
//! are out of their layer's place say why. The handle tables' locks and the log's have no rank:
//! nothing is called under them.

/// A lock's rank, as a type.
pub trait Rank {
    const PLACE: Place;
}

macro_rules! ranks {
    ($($(#[$reason:meta])* $name:ident,)*) => {
        /// A row of the table.
        #[derive(Clone, Copy, Debug)]
        pub enum Place {
            $($name,)*
        }

        #[cfg(any(test, feature = "checked"))]
        impl Place {
            pub const ALL: &[Self] = &[$(Self::$name,)*];
        }

        $(
            $(#[$reason])*
            pub enum $name {}

            impl Rank for $name {
                const PLACE: Place = Place::$name;
            }
        )*
    };
}

#[cfg(any(test, feature = "checked"))]
impl Place {
    /// Whether a thread may hold several locks of this rank. The table says in what order.
    pub fn nests(self) -> bool {
        matches!(self, Self::Primary | Self::Graph)
    }
}

ranks! {
    // The driver and its contexts.
    /// A primary context's count. Held during a tear-down, which runs the runtime's destructors.
    /// They may make any call, also on another primary context.
    Primary,
    /// Held while the first `cuInit` starts HIP.
    Start,
    /// Held while the primary contexts are made.
    Primaries,
    /// What the runtime keeps in a context.
    Storage,

    // Graphs.
    /// All captures. Held while work is added to a capture's graph.
    Captures,
    /// An executable graph. Held for a whole launch, and while an update reads a graph.
    Executable,
    /// A graph's nodes. A parent is taken before its children, and an original before its copy.
    Graph,
    /// The memory layer's turn to change graphs' windows. A graph's launch keeps it while it queues
    /// all of its work. An allocation that is short of memory may hold later locks, so it only
    /// tries.
    WindowTurn,

    // Work.
    /// A context's legacy stream. Held while that is made and listed.
    LegacyStream,
    /// A context's streams.
    Streams,
    /// What all of a context's streams wait for.
    Barriers,
    /// A stream's hints.
    StreamAttributes,
    /// Held while an event is opened to other processes, which reads its marker.
    EventSharing,
    /// Held while the file of shared events is made.
    EventFile,
    /// What capture knows of an event.
    EventRecord,
    /// An event's marker, in this process or in another.
    EventMarker,
    /// The code layer's record of a module's texture references. Held for a whole launch, which may
    /// be cooperative.
    BoundReferences,
    /// A device's turn for cooperative launches. Held while it allocates and launches.
    CooperativeTurn,
    /// A device's turn for a launch that is short of scratch. Held until that has run.
    ScratchTurn,
    /// The numbers by which libraries know queues.
    ForeignSlots,

    // Code.
    /// A linker. Held while it links.
    Linker,
    /// Held while a context loads the kernel that copies for kernels.
    TransferKernel,
    /// A library's instances.
    LibraryModules,
    /// A library's kernels.
    LibraryKernels,
    /// A kernel's instances.
    KernelFunctions,
    /// A module's functions.
    ModuleFunctions,
    /// The arguments of a launch that is set up one call at a time.
    StagedLaunch,
    /// What a variant's launches have had in common. It is only tried.
    Profile,
    /// Held while a function's variant is compiled and loaded.
    Loading,
    /// A kernel's compilations. Held while it compiles.
    Compiled,
    /// The compilations that wait for their turn in the background.
    Background,
    /// Held while a module's variables are allocated, which may need the managed ones.
    ModuleData,
    /// Held while a library's managed variables are allocated.
    ManagedData,
    /// A module's texture references, by name.
    ReferenceNames,
    /// A texture reference. Held while its binding is changed.
    Reference,
    /// What a module's next launch will bind.
    Bindings,
    /// A context's services.
    Services,
    /// Held while one service gets its memory.
    ServiceSetup,
    /// A context's spare buffers for the launches that kernels make.
    LaunchBuffers,

    // Memory. Up to `HostMap` they are held while memory is allocated, which may take memory back
    // from graphs' windows and from pools.
    /// A context's texture objects.
    TextureSlots,
    /// Other processes' allocations that are open here.
    Opened,
    /// Held from the check that a host range is free until it has been entered.
    Registering,
    /// The reservations and the mappings.
    AddressSpace,
    /// The map of host memory. Held while its copies on the GPUs are written.
    HostMap,
    /// Who holds a piece of physical memory.
    Holders,
    /// Graphs' allocations, by address.
    GraphAllocations,
    /// Who frees a graph's allocation, and when.
    GraphAllocation,
    /// The list of windows.
    Windows,
    /// A window. Dropping its memory changes a pool's counts.
    Window,
    /// The last launch that uses a window's memory.
    Backing,
    /// Held while the devices' own pools are made.
    DevicePools,
    /// A device's current pool.
    CurrentPool,
    /// The list of pools. Held while each is read.
    Pools,
    /// The blocks of all pools. Held while a block is exported from its pool.
    Blocks,
    /// A pool. Held while it asks whether the queues are idle.
    Pool,
    /// What a pool has exported or imported.
    PoolSharing,
    /// The blocks that were imported.
    ImportedBlocks,
    /// What keeps allocations alive.
    Allocations,
    /// Advice about managed memory.
    Advice,
    /// A device's staging buffers of one size.
    Staging,

    // Devices.
    /// The scratch that a device's queues have claimed. Held while it asks whether they are idle.
    ScratchClaims,
    /// A context's peers.
    Peers,
    /// The list of the program's queues.
    Workload,
    /// A queue. Held while HIP is given an operation, but never during a wait or a host function.
    /// Another queue's is only tried.
    Queue,
    /// The memory layer's provenance table. A copy reads it while its queue gives it to HIP.
    Provenance,
    /// A device's channels.
    Channels,
    /// A queue's spare events, which a marker gives back wherever it is dropped.
    SpareEvents,
    /// The list of mailboxes. Every wait reads them, and any call to HIP may wait to explain a
    /// fault.
    Mailboxes,
    /// Held while a mailbox is read.
    Mailbox,
    /// The messages of traps.
    Traps,

    // The base.
    /// The terms of the captures in progress.
    CaptureModes,
    /// The memory layer's spare words. One is given back wherever its graph or launch is dropped.
    PinnedWords,
    /// A device's claim among processes. A share in it ends wherever it is dropped.
    Claims,
}
