//! Dynamic parallelism: launches that kernels make.
//!
//! A grid writes its launches into a queue (see [`layout`]), and when it has ended we run them:
//! one by one in the order in which they were made, tail launches last, each with all that it
//! launches before the next. CUDA promises no overlap between a parent and its children, and this
//! order keeps every promise that it does make about streams and events. To the program's stream
//! the whole family is one host task.

use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock};

use kernel_compiler::abi::launches as layout;
use once_cell::sync::OnceCell;
use parking_lot::Mutex;
use ptx_translate::error::demangle;

use super::{Arguments, Launch, Shape};
use crate::context::{Context, Limit};
use crate::error::{Error, Result};
use crate::memory::staging;
use crate::module::image::{COMPILER, Loadable, reported};
use crate::module::{Function, Module};
use crate::stream::Queue;
use crate::{device, gpu, log};

/// On NVIDIA's GPUs children finish while their parent runs, so a program may make many more
/// launches than its limit of pending ones. Here they all wait.
const LEAST_CAPACITY: usize = 16 << 20;
/// Reading this much costs no more than reading the header alone.
const FIRST_READ: usize = 4096;

/// What a context keeps for its kernels' launches.
#[derive(Default)]
pub struct Resources {
    idle: Mutex<Vec<Runner>>,
    transfer: OnceCell<Arc<Function>>,
}

/// Runs one family at a time.
struct Runner {
    queue: Arc<Queue>,
    /// The launch queue, and after it the devices' attributes.
    memory: gpu::Memory,
    capacity: usize,
}

/// A launch as a kernel wrote it down.
struct Record {
    order: u64,
    function: u64,
    shape: Shape,
    parameters: Vec<u8>,
}

/// Queues a launch of a kernel that may launch others.
pub(super) fn submit(launch: Launch, queue: &Arc<Queue>) -> Result {
    let function = launch.function.handle;
    queue.on_host(move |status| status.and_then(|()| run_family(launch)))?;
    // Keeps the kernel among those in flight, for the report of a fault.
    queue.launch(function, 0, false, |_| Ok(()), || |_| Ok(()))
}

fn run_family(root: Launch) -> Result {
    let module = root.function.module.clone();
    let services = module.context.services()?;
    let sizes = module.library.index()?.kernels.iter().map(|kernel| kernel.params.size as usize);
    let runner = services.launches.runner(&module.context, sizes.max().unwrap_or(0))?;
    let header = runner.header(&module.context);

    let mut waiting = runner.run(root, &header)?;
    while let Some(record) = waiting.pop() {
        let child = services.launches.prepare(&module, record)?;
        waiting.append(&mut runner.run(child, &header)?);
    }
    runner.queue.finish()?;
    services.launches.idle.lock().push(runner);
    Ok(())
}

impl Resources {
    fn runner(&self, context: &Context, parameter_bytes: usize) -> Result<Runner> {
        let record = layout::LAUNCH_PARAMETERS + parameter_bytes;
        let pending = context.limits.get(Limit::DeviceRuntimePendingLaunches);
        let capacity = pending * record.next_multiple_of(layout::LAUNCH_ALIGNMENT);
        let mut idle = self.idle.lock();
        if let Some(found) = idle.iter().position(|runner| runner.capacity >= capacity) {
            return Ok(idle.swap_remove(found));
        }
        drop(idle);
        Runner::new(context, capacity.max(LEAST_CAPACITY))
    }

    /// The kernel that made the record was told that it succeeded, so a failure here is fatal.
    fn prepare(&self, module: &Arc<Module>, record: Record) -> Result<Launch> {
        let function = if record.function == layout::FUNCTION_TRANSFER as u64 {
            self.transfer.get_or_try_init(|| load_transfer(&module.context))?.clone()
        } else if let Some(kernel) = module.library.index()?.kernel_at(record.function) {
            module.function(&module.library.kernel(&kernel.name)?)?
        } else {
            log::once("a kernel launched a function pointer that is no kernel of its module");
            return Err(Error::LaunchFailed);
        };
        let Shape { block: [x, y, z], dynamic_shared, .. } = record.shape;
        let (name, size) = (function.kernel.info.name.clone(), function.kernel.info.params.size);
        let arguments = record.parameters.get(..size as usize).unwrap_or_default();
        Launch::new(function, record.shape, Arguments::new(arguments)).map_err(|error| {
            if error != Error::InvalidValue {
                return error;
            }
            log::once(format_args!(
                "a kernel launched {} with blocks of {x}x{y}x{z} threads, {dynamic_shared} bytes \
                 of dynamic shared memory and {} bytes of parameters, which it does not allow",
                demangle(&name),
                record.parameters.len().min(size as usize),
            ));
            Error::LaunchFailed
        })
    }
}

fn load_transfer(context: &Arc<Context>) -> Result<Arc<Function>> {
    let image = COMPILER.load(include_bytes!("transfer.ptx").into()).map_err(reported)?;
    let module = Module::load(context, Loadable::Own(image))?.get()?;
    module.function(&module.library.kernel("cuprite_transfer")?)
}

impl Runner {
    fn new(context: &Context, capacity: usize) -> Result<Self> {
        static ATTRIBUTES: LazyLock<Vec<u8>> = LazyLock::new(|| {
            let ids = 0..layout::ATTRIBUTE_COUNT as u32;
            let all = device::all().iter().flat_map(|it| ids.clone().map(|id| it.attribute(id)));
            all.flat_map(|value| value.unwrap_or(layout::ATTRIBUTE_UNKNOWN as i32).to_le_bytes())
                .collect()
        });
        let size = layout::QUEUE_RECORDS + capacity + ATTRIBUTES.len();
        let memory = gpu::Memory::device(context.device, size)?;
        let runner = Self { queue: Queue::new(context.device), memory, capacity };
        staging::upload(&runner.queue, runner.attributes(), &ATTRIBUTES)?;
        Ok(runner)
    }

    fn attributes(&self) -> u64 {
        self.memory.address() + (layout::QUEUE_RECORDS + self.capacity) as u64
    }

    /// The header of an empty queue.
    fn header(&self, context: &Context) -> [u8; layout::QUEUE_RECORDS] {
        let limits = (0..layout::LIMIT_COUNT).filter_map(|id| {
            let limit = Limit::from_id(id as u32).ok()?;
            Some((layout::QUEUE_LIMITS + 8 * id, context.limits.get(limit)))
        });
        let fields = [
            (layout::QUEUE_CAPACITY, self.capacity),
            (layout::QUEUE_ORDINAL, context.device.ordinal as usize),
            (layout::QUEUE_DEVICES, device::all().len()),
            (layout::QUEUE_CACHE_CONFIG, context.cache_config.load(Ordering::Relaxed) as usize),
            (layout::QUEUE_ATTRIBUTES, self.attributes() as usize),
        ];
        let mut header = [0; _];
        for (offset, value) in limits.chain(fields) {
            header[offset..][..8].copy_from_slice(&value.to_le_bytes());
        }
        header
    }

    /// Starts one grid. If it can launch, waits for it and returns its launches, last first.
    fn run(&self, mut launch: Launch, header: &[u8]) -> Result<Vec<Record>> {
        if !launch.loaded.compiled.services.launches {
            return launch.run(&self.queue).map(|()| Vec::new());
        }
        let address = self.memory.address();
        staging::upload(&self.queue, address, header)?;
        launch.hidden.launches = address;
        launch.run(&self.queue)?;

        let mut bytes = vec![0; FIRST_READ];
        staging::download(&self.queue, address, &mut bytes)?;
        let used = u64::from_le_bytes(field(&bytes, layout::QUEUE_USED)) as usize;
        if used > self.capacity {
            log::once(
                "a kernel made more launches than can be pending, and the rest failed; allow more \
                 with cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, ...)",
            );
        }
        bytes.resize(layout::QUEUE_RECORDS + used.min(self.capacity), 0);
        if let Some(rest) = bytes.get_mut(FIRST_READ..) {
            staging::download(&self.queue, address + FIRST_READ as u64, rest)?;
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
                shape: Shape {
                    grid: extents(layout::LAUNCH_GRID),
                    block: extents(layout::LAUNCH_BLOCK),
                    dynamic_shared: word(layout::LAUNCH_SHARED),
                    cooperative: false,
                },
                parameters: parameters.to_vec(),
            });
        }
        bytes = &bytes[size..];
    }
    launched
}
