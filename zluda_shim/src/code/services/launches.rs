//! The buffers in which kernels write down the launches that they make: see [`layout`].

use std::sync::Arc;
use std::sync::atomic::Ordering;

use guest::log;
use kernel_compiler::abi::launches as layout;

use crate::base::error::{Error, Result};
use crate::base::lock::{Mutex, Once, rank};
use crate::code::image::{Loadable, reported};
use crate::code::{Environment, Function, Module};
use crate::device::queue::Queue;
use crate::device::{Device, Limit, Tenant, gpu};
use crate::memory::{Memory, room, staging};

/// On NVIDIA's GPUs children finish while their parent runs, so a program may make many more
/// launches than its limit of pending ones. Here they all wait.
const LEAST_CAPACITY: usize = 16 << 20;
/// Reading this much costs no more than reading the header alone.
const FIRST_READ: usize = 4096;

/// What a context keeps for its kernels' launches.
#[derive(Default)]
pub struct Launches {
    idle: Mutex<rank::LaunchBuffers, Vec<Buffer>>,
    transfer: Once<rank::TransferKernel, Arc<Function>>,
}

/// Serves one family of grids at a time.
pub struct Buffer {
    /// Where the family runs.
    pub queue: Arc<Queue>,
    memory: &'static Memory,
    /// The header and the records, and after them the devices' attributes.
    backing: gpu::Memory,
    capacity: usize,
}

/// A launch as a kernel wrote it down.
pub struct Record {
    order: u64,
    function: u64,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared: u32,
    pub parameters: Vec<u8>,
}

impl Launches {
    /// A buffer with room for as many launches of a module's kernels as may be pending.
    pub fn take_buffer(&self, module: &Module) -> Result<Buffer> {
        let sizes =
            module.library.index()?.kernels.iter().map(|kernel| kernel.params.size as usize);
        let record = layout::LAUNCH_PARAMETERS + sizes.max().unwrap_or(0);
        let pending = module.tenant.limits.get(Limit::DeviceRuntimePendingLaunches);
        let capacity = pending * record.next_multiple_of(layout::LAUNCH_ALIGNMENT);
        let mut idle = self.idle.lock();
        if let Some(found) = idle.iter().position(|buffer| buffer.capacity >= capacity) {
            return Ok(idle.swap_remove(found));
        }
        drop(idle);
        Buffer::new(module.library.code.memory, module.tenant.device, capacity.max(LEAST_CAPACITY))
    }

    /// Its queue must be idle.
    pub fn give_back(&self, buffer: Buffer) {
        self.idle.lock().push(buffer);
    }

    /// The function that one of a module's kernels has launched.
    pub fn function(&self, module: &Arc<Module>, record: &Record) -> Result<Arc<Function>> {
        if record.function == layout::FUNCTION_TRANSFER as u64 {
            self.transfer.get_or_try_init(|| load_transfer(&module.environment)).cloned()
        } else if let Some(kernel) = module.library.index()?.kernel_at(record.function) {
            module.function(&module.library.kernel(&kernel.name)?)
        } else {
            log::once("a kernel launched a function pointer that is no kernel of its module");
            Err(Error::LaunchFailed)
        }
    }
}

fn load_transfer(environment: &Arc<Environment>) -> Result<Arc<Function>> {
    let image = environment.code.compiler.load(include_bytes!("transfer.ptx").into());
    let module = Module::load(environment, Loadable::Own(image.map_err(reported)?))?;
    module.function(&module.library.kernel("cuprite_transfer")?)
}

impl Buffer {
    fn new(memory: &'static Memory, device: &'static Device, capacity: usize) -> Result<Self> {
        let ids = 0..layout::ATTRIBUTE_COUNT as u32;
        let values =
            memory.devices.all().iter().flat_map(|it| ids.clone().map(|id| it.attribute(id)));
        let attributes: Vec<_> = values
            .flat_map(|value| value.unwrap_or(layout::ATTRIBUTE_UNKNOWN as i32).to_le_bytes())
            .collect();
        let size = layout::QUEUE_RECORDS + capacity + attributes.len();
        let backing = room::video_memory(memory, device, size)?;
        let buffer = Self { queue: Queue::new(device), memory, backing, capacity };
        staging::upload(memory, &buffer.queue, buffer.attributes(), &attributes)?;
        Ok(buffer)
    }

    fn attributes(&self) -> u64 {
        self.backing.address() + (layout::QUEUE_RECORDS + self.capacity) as u64
    }

    /// The header of an empty buffer.
    pub fn header(&self, tenant: &Tenant) -> [u8; layout::QUEUE_RECORDS] {
        let limits = (0..layout::LIMIT_COUNT).filter_map(|id| {
            let limit = Limit::from_id(id as u32).ok()?;
            Some((layout::QUEUE_LIMITS + 8 * id, tenant.limits.get(limit)))
        });
        let fields = [
            (layout::QUEUE_CAPACITY, self.capacity),
            (layout::QUEUE_ORDINAL, tenant.device.ordinal as usize),
            (layout::QUEUE_DEVICES, self.memory.devices.all().len()),
            (layout::QUEUE_CACHE_CONFIG, tenant.cache_config.load(Ordering::Relaxed) as usize),
            (layout::QUEUE_ATTRIBUTES, self.attributes() as usize),
        ];
        let mut header = [0; _];
        for (offset, value) in limits.chain(fields) {
            header[offset..][..8].copy_from_slice(&value.to_le_bytes());
        }
        header
    }

    /// Empties the buffer for the next grid in its queue, and gives its address.
    pub fn start(&self, header: &[u8]) -> Result<u64> {
        let address = self.backing.address();
        staging::upload(self.memory, &self.queue, address, header).map(|()| address)
    }

    /// Waits for that grid, and gives its launches, last first.
    pub fn read(&self) -> Result<Vec<Record>> {
        let address = self.backing.address();
        let mut bytes = vec![0; FIRST_READ];
        staging::download(self.memory, &self.queue, address, &mut bytes)?;
        let used = u64::from_le_bytes(field(&bytes, layout::QUEUE_USED)) as usize;
        if used > self.capacity {
            log::once(
                "a kernel made more launches than can be pending, and the rest failed; allow more \
                 with cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, ...)",
            );
        }
        bytes.resize(layout::QUEUE_RECORDS + used.min(self.capacity), 0);
        if let Some(rest) = bytes.get_mut(FIRST_READ..) {
            staging::download(self.memory, &self.queue, address + FIRST_READ as u64, rest)?;
        }
        let mut launched = records(&bytes[layout::QUEUE_RECORDS..]);
        launched.sort_by_key(|record| std::cmp::Reverse(record.order));
        Ok(launched)
    }
}

fn field<const N: usize>(bytes: &[u8], offset: usize) -> [u8; N] {
    std::array::from_fn(|index| bytes[offset + index])
}

/// The records that were launched. A kernel with a stray pointer could have written anything.
fn records(mut bytes: &[u8]) -> Vec<Record> {
    let mut launched = Vec::new();
    while bytes.len() >= layout::LAUNCH_PARAMETERS {
        let size = u64::from_le_bytes(field(bytes, layout::LAUNCH_SIZE)) as usize;
        let Some(parameters) = bytes.get(layout::LAUNCH_PARAMETERS..size) else { break };
        let word = |offset| u32::from_le_bytes(field(bytes, offset));
        let extents = |offset| [0, 4, 8].map(|axis| word(offset + axis));
        let order = u64::from_le_bytes(field(bytes, layout::LAUNCH_ORDER));
        if order != 0 {
            launched.push(Record {
                order,
                function: u64::from_le_bytes(field(bytes, layout::LAUNCH_FUNCTION)),

                grid: extents(layout::LAUNCH_GRID),
                block: extents(layout::LAUNCH_BLOCK),
                dynamic_shared: word(layout::LAUNCH_SHARED),

                parameters: parameters.to_vec(),
            });
        }
        bytes = &bytes[size..];
    }
    launched
}
