//! A dispatch packet, checked and decoded, and the state in which its work-groups begin.

use std::sync::Arc;

use super::address_space::Memory;
use super::queue::{Rejection, Stop};
use super::residency::resident_groups;
use super::{Engine, Gpu, PRIVATE_APERTURE, SHARED_APERTURE, code_object};
use crate::family::launch::{Descriptor, ItemIds, LaunchRules, NewWave, Resources, UserSgpr};
use crate::isa::{CodeCache, Config, WorkGroup};
use crate::stats::{Grid, KernelStats};

const MAX_GROUP_ITEMS: u64 = 1024;

/// Where a packet came from, in GPU addresses.
#[derive(Clone, Copy)]
pub struct Origin {
    pub packet: u64,
    pub index: u64,
    pub queue: u64,
    pub errors: u64,
}

pub struct Launch {
    pub gpu: &'static Gpu,
    pub origin: Origin,
    /// The address of the descriptor.
    pub kernel: u64,
    pub stats: Option<Arc<KernelStats>>,
    /// How many groups the GPU holds when it runs nothing else.
    pub resident_groups: u32,
    /// How many groups its queue has scratch for.
    pub scratch_groups: u32,
    descriptor: Descriptor,
    code: Arc<CodeCache>,
    user_sgprs: Vec<u32>,
    /// In work-items. It need not be a whole number of groups.
    grid: [u32; 3],
    groups: [u64; 3],
    whole_group: Shape,
}

/// What depends on the size of a group.
struct Shape {
    size: [u32; 3],
    config: Config,
    /// The first VGPRs: each has a work-item id for every lane of every wave.
    item_ids: Vec<Vec<u32>>,
}

impl Shape {
    fn new(size: [u32; 3], config: Config, descriptor: &Descriptor, layout: ItemIds) -> Shape {
        let items = size.iter().product::<u32>();
        let axes = descriptor.item_id_axes();
        let registers = match layout {
            ItemIds::Separate => axes,
            ItemIds::Packed => 1,
        };
        let mut item_ids = vec![Vec::new(); registers];
        item_ids.iter_mut().for_each(|register| register.reserve(items as usize));
        for z in 0..size[2] {
            for y in 0..size[1] {
                if let [packed] = &mut item_ids[..] {
                    let high = (y << 10 | z << 20) & ((1 << (10 * axes)) - 1);
                    packed.extend((0..size[0]).map(|x| x | high));
                } else {
                    item_ids[0].extend(0..size[0]);
                    for (register, id) in item_ids[1..].iter_mut().zip([y, z]) {
                        register.extend(std::iter::repeat_n(id, size[0] as usize));
                    }
                }
            }
        }
        Shape {
            size,
            config: Config { waves: items.div_ceil(config.wave_size), ..config },
            item_ids,
        }
    }
}

impl Launch {
    pub fn new(
        engine: &Engine,
        gpu: &'static Gpu,
        memory: &Memory,
        packet: &[u64; 8],
        origin: Origin,
    ) -> Result<Launch, Stop> {
        let &[first, second, third, segments, kernel, arguments, ..] = packet;
        let size = [first >> 32, first >> 48, second].map(|size| u32::from(size as u16));
        let grid = [second >> 32, third, third >> 32].map(|items| items as u32);
        let (scratch_bytes, lds_bytes) = (segments as u32, (segments >> 32) as u32);
        let (descriptor, family) = (Descriptor(memory.read(kernel)?), gpu.model.family);

        let reject = |rejection, why: String| {
            let name = code_object::identify(memory, kernel).name;
            Err(Stop::Packet(rejection, format!("cannot dispatch {name}: {why}")))
        };
        let items = size.map(u64::from).iter().product::<u64>();
        if items == 0 {
            return reject(Rejection::Dimensions, format!("its work-group, {size:?}, is empty"));
        } else if items > MAX_GROUP_ITEMS {
            return reject(Rejection::GroupSize, format!("a work-group of {items} is too large"));
        } else if lds_bytes > family.geometry.lds_bytes_per_cu {
            return reject(Rejection::Lds, format!("{lds_bytes} bytes of LDS are too many"));
        }
        let Resources { wave_size, wgp_mode, vgprs, agprs, sgprs, mode } =
            (family.launch.resources)(&descriptor);
        let config = Config {
            isa: &family.isa,
            wave_size,
            waves: 0,
            wgp_mode,
            vgprs,
            agprs,
            sgprs,
            lds_bytes,
            scratch_bytes,
            mode,
            entry: kernel.wrapping_add(descriptor.entry_offset()),
            shared_aperture: SHARED_APERTURE,
            private_aperture: PRIVATE_APERTURE,
            options: engine.options,
        };
        let whole_group = Shape::new(size, config, &descriptor, family.launch.item_ids);
        let waves = whole_group.config.waves;
        let resident_groups = resident_groups(gpu.model, &whole_group.config);
        if resident_groups == 0 {
            return reject(
                Rejection::Registers,
                format!("{waves} waves of {vgprs} VGPRs do not fit"),
            );
        }

        let mut code = gpu.code.lock();
        let stats = engine.stats.as_ref().map(|stats| {
            let kernel = code.stats.entry(kernel).or_insert_with(|| {
                stats.kernel(code_object::describe(memory, kernel, &descriptor, family))
            });
            let simds = gpu.model.simds();
            kernel.count_launch(items as u32, (resident_groups * waves) as f32 / simds as f32);
            kernel.clone()
        });
        Ok(Launch {
            gpu,
            origin,
            kernel,
            stats,
            resident_groups,
            scratch_groups: u32::MAX,
            descriptor,
            code: code.decoded.clone(),
            user_sgprs: user_sgprs(&family.launch, &descriptor, &config, origin, arguments),
            grid,
            groups: [0, 1, 2].map(|axis| grid[axis].div_ceil(size[axis]).into()),
            whole_group,
        })
    }

    pub fn group_count(&self) -> u64 {
        self.groups.into_iter().fold(1, u64::saturating_mul)
    }

    /// That of a whole group.
    pub fn config(&self) -> &Config {
        &self.whole_group.config
    }

    pub fn modelled(&self) -> Grid<'_> {
        Grid {
            model: self.gpu.model,
            config: self.config(),
            groups: self.group_count(),
            resident_groups: self.resident_groups,
        }
    }

    pub fn waves_per_group(&self) -> u32 {
        self.whole_group.config.waves
    }

    /// The ids of the group that is dispatched `index`th.
    pub fn group_id(&self, index: u64) -> [u32; 3] {
        let [width, height, _] = self.groups;
        [index % width, index / width % height, index / width / height].map(|id| id as u32)
    }

    /// Sets up the `index`th group, as the hardware's dispatcher would, and returns its waves.
    pub fn start(&self, index: u64, group: &mut WorkGroup) -> u32 {
        let id = self.group_id(index);
        let (whole, descriptor) = (&self.whole_group, &self.descriptor);
        let rules = &self.gpu.model.family.launch;
        let size = [0, 1, 2].map(|a| whole.size[a].min(self.grid[a] - id[a] * whole.size[a]));
        let partial = (size != whole.size)
            .then(|| Shape::new(size, whole.config, descriptor, rules.item_ids));
        let Shape { config, item_ids, .. } = partial.as_ref().unwrap_or(whole);

        group.start(config, &self.code);
        if self.stats.is_some() {
            let grid = self.modelled();
            group.watch(grid.round_of(index), grid.observes(index).then(|| grid.processor()));
        }
        for wave in 0..config.waves {
            group.set_sgprs(wave, 0, &self.user_sgprs);
            (rules.start_wave)(&NewWave { descriptor, config, group_id: id, index: wave }, group);

            let first = (wave * config.wave_size) as usize;
            let lanes = first..item_ids[0].len().min(first + config.wave_size as usize);
            for (register, ids) in (0..).zip(item_ids) {
                group.set_vgpr(wave, register, &ids[lanes.clone()]);
            }
            if lanes.len() < config.wave_size as usize {
                group.set_exec(wave, (1 << lanes.len()) - 1);
            }
        }
        config.waves
    }
}

fn user_sgprs(
    rules: &LaunchRules,
    descriptor: &Descriptor,
    config: &Config,
    origin: Origin,
    arguments: u64,
) -> Vec<u32> {
    let pair = |value: u64| [value as u32, (value >> 32) as u32];
    let mut values = Vec::with_capacity(16);
    for sgpr in descriptor.user_sgprs() {
        match sgpr {
            UserSgpr::ScratchDescriptor => values.extend((rules.scratch_descriptor)(config)),
            UserSgpr::Packet => values.extend(pair(origin.packet)),
            UserSgpr::Queue => values.extend(pair(origin.queue)),
            UserSgpr::Arguments => values.extend(pair(arguments)),
            UserSgpr::DispatchId => values.extend(pair(origin.index)),
            UserSgpr::FlatScratch => values.extend(pair((rules.flat_scratch)(config))),
            UserSgpr::ScratchSize => values.push(config.scratch_bytes.next_multiple_of(4)),
        }
    }
    values
}
