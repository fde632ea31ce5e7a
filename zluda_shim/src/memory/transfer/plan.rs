//! Carries a checked copy out: on the GPU, on the CPU, or through staging buffers.

use std::sync::Arc;

use crate::base::error::Result;
use crate::device::Device;
use crate::device::gpu::{Direction, Rows};
use crate::device::queue::Queue;
use crate::memory::staging::{Buffer, PIECE};
use crate::memory::{Memory, Place, issue};

#[derive(Clone, Copy)]
pub(super) struct End {
    pub address: u64,
    pub place: Place,
    pub pitch: usize,
    pub slice: usize,
}

impl End {
    fn rows(&self, tile: &Tile) -> Rows {
        let offset = tile.z * self.slice + tile.y * self.pitch + tile.x;
        Rows { address: self.address + offset as u64, pitch: self.pitch }
    }
}

/// Rows of one slice.
struct Tile {
    x: usize,
    y: usize,
    z: usize,
    width: usize,
    height: usize,
}

impl Tile {
    fn copy_on_gpu(
        &self,
        memory: &'static Memory,
        queue: &Queue,
        target: Rows,
        source: Rows,
        direction: Direction,
    ) -> Result {
        let shape = [self.width, self.height];
        queue.copy(direction, move |stream| {
            issue::copy_rows(memory, stream, target, source, shape, direction)
        })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub source: End,
    pub target: End,
    pub extent: [usize; 3],
}

/// Whether HIP could run any copy on a GPU that cannot reach both ends.
#[inline]
pub(super) fn may_stray(memory: &Memory) -> bool {
    memory.devices.all().len() > 1
}

/// `None` if the CPU has a part in the copy.
#[inline]
pub(super) fn direction_on_gpu(source: Place, target: Place) -> Option<Direction> {
    match (source, target) {
        (Place::Device, Place::Device) => Some(Direction::DeviceToDevice),
        (Place::Shared, Place::Device) => Some(Direction::HostToDevice),
        (Place::Device, Place::Shared) => Some(Direction::DeviceToHost),
        _ => None,
    }
}

impl Plan {
    pub fn run(self, memory: &'static Memory, queue: &Arc<Queue>) -> Result {
        let places = (self.source.place, self.target.place);
        if let Some(owners) = self.owners_if_hip_would_stray(memory, queue) {
            if places.0 == Place::Pageable || places.1 == Place::Pageable {
                return queue.finish().and_then(|()| self.copy_through_host(memory, owners));
            }
            return queue.on_host(move |status| {
                status.and_then(|()| self.copy_through_host(memory, owners))
            });
        }
        if let Some(direction) = direction_on_gpu(places.0, places.1) {
            return self.copy_on_gpu(memory, queue, direction);
        }
        match places {
            (Place::Pageable, Place::Device) => self.upload(memory, queue),
            (Place::Device, Place::Pageable) => self.download(memory, queue),
            // HIP would block and then use the CPU too.
            (Place::Shared, Place::Shared) => queue.on_host_briefly(move || self.copy_on_host()),
            _ => queue.finish().map(|()| self.copy_on_host()),
        }
    }

    /// Joins slices, and then rows, that follow each other without a gap at both ends.
    pub fn merged(mut self) -> Self {
        let [width, height, depth] = &mut self.extent;
        let ends = [self.source, self.target];
        if ends.iter().all(|end| end.slice == end.pitch.saturating_mul(*height)) {
            (*height, *depth) = (*height * *depth, 1);
        }
        if ends.iter().all(|end| end.pitch == *width) {
            (*width, *height) = (*width * *height, 1);
        }
        self
    }

    /// Cuts the box into tiles of at most `most` bytes.
    fn tiles(&self, most: usize) -> impl Iterator<Item = Tile> + use<> {
        let [width, height, depth] = self.extent;
        let rows = (most / width).max(1);
        let bands = (0..depth).flat_map(move |z| (0..height).step_by(rows).map(move |y| (z, y)));
        bands.flat_map(move |(z, y)| {
            let height = rows.min(height - y);
            (0..width).step_by(most).map(move |x| Tile {
                x,
                y,
                z,
                width: most.min(width - x),
                height,
            })
        })
    }

    fn copy_on_gpu(&self, memory: &'static Memory, queue: &Queue, direction: Direction) -> Result {
        self.tiles(usize::MAX).try_for_each(|tile| {
            tile.copy_on_gpu(
                memory,
                queue,
                self.target.rows(&tile),
                self.source.rows(&tile),
                direction,
            )
        })
    }

    /// HIP runs a copy between a mapping and another GPU's memory, pinned memory included, on that
    /// other GPU, which cannot reach the mapping. For such a copy, gives the device of each end.
    fn owners_if_hip_would_stray(
        &self,
        memory: &'static Memory,
        queue: &Queue,
    ) -> Option<[&'static Device; 2]> {
        if !may_stray(memory) {
            return None;
        }
        let table = memory.provenance.read();
        let ends = [self.source, self.target].map(|end| table.find(end.address));
        let has_mapping = ends.iter().flatten().any(|end| end.kind.is_mapping());
        // Pageable memory is staged in pinned memory of the queue's device.
        let owner = |end| memory.devices.get(end).ok();
        let owners =
            ends.map(|end| end.and_then(|end| owner(end.device)).unwrap_or(queue.device()));
        (has_mapping && owners[0] != owners[1]).then_some(owners)
    }

    /// Copies at once, with each GPU touching only its own memory.
    fn copy_through_host(&self, memory: &'static Memory, owners: [&'static Device; 2]) -> Result {
        let [reader, writer] = owners.map(Device::setup_queue);
        let mut between = Vec::new();
        for tile in self.tiles(PIECE) {
            between.resize(tile.width * tile.height, 0u8);
            let end = |rows: Rows, place| End {
                address: rows.address,
                place,
                pitch: rows.pitch,
                slice: 0,
            };
            let host = end(
                Rows { address: between.as_mut_ptr() as u64, pitch: tile.width },
                Place::Pageable,
            );
            let [source, target] =
                [self.source, self.target].map(|it| end(it.rows(&tile), it.place));
            let extent = [tile.width, tile.height, 1];
            let (read, write) =
                (Self { source, target: host, extent }, Self { source: host, target, extent });
            match source.place {
                Place::Device => read.download(memory, reader)?,
                _ => read.copy_on_host(),
            }
            match target.place {
                Place::Device => write.upload(memory, writer)?,
                _ => write.copy_on_host(),
            }
        }
        writer.finish()
    }

    fn copy_on_host(&self) {
        for tile in self.tiles(usize::MAX) {
            copy_rows_on_host(self.target.rows(&tile), self.source.rows(&tile), &tile);
        }
    }

    fn upload(&self, memory: &'static Memory, queue: &Queue) -> Result {
        for tile in self.tiles(PIECE) {
            let mut buffer = Buffer::take(memory, queue, tile.width * tile.height)?;
            let (target, packed) = (self.target.rows(&tile), packed(&buffer, &tile));
            copy_rows_on_host(packed, self.source.rows(&tile), &tile);
            tile.copy_on_gpu(memory, queue, target, packed, Direction::HostToDevice)?;
            buffer.used_by(queue)?;
        }
        Ok(())
    }

    fn download(&self, memory: &'static Memory, queue: &Queue) -> Result {
        let unpack = |(mut buffer, tile): (Buffer, Tile)| {
            buffer.bytes()?;
            copy_rows_on_host(self.target.rows(&tile), packed(&buffer, &tile), &tile);
            Ok(())
        };
        queue.finish_polling()?;
        let mut previous = None;
        for tile in self.tiles(PIECE) {
            let mut buffer = Buffer::take(memory, queue, tile.width * tile.height)?;
            let (packed, source) = (packed(&buffer, &tile), self.source.rows(&tile));
            tile.copy_on_gpu(memory, queue, packed, source, Direction::DeviceToHost)?;
            buffer.used_by(queue)?;
            previous.replace((buffer, tile)).map_or(Ok(()), unpack)?;
        }
        previous.map_or(Ok(()), unpack)
    }
}

fn packed(buffer: &Buffer, tile: &Tile) -> Rows {
    Rows { address: buffer.address(), pitch: tile.width }
}

fn copy_rows_on_host(target: Rows, source: Rows, tile: &Tile) {
    for row in 0..tile.height {
        // SAFETY: each end is a staging buffer that holds the tile, host memory that the table
        // showed to cover it, or memory that the caller of `Transfer::new` vouched for.
        unsafe { std::ptr::copy(source.row(row) as *const u8, target.row(row) as _, tile.width) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_cover_a_box_exactly_once() {
        let end = End { address: 0, place: Place::Pageable, pitch: 16, slice: 128 };
        for most in [1, 3, 7, 14, 20, 35, usize::MAX] {
            let mut touched = [0; 256];
            for tile in (Plan { source: end, target: end, extent: [7, 5, 2] }).tiles(most) {
                assert!(tile.width * tile.height <= most);
                for row in (0..tile.height).map(|row| end.rows(&tile).row(row) as usize) {
                    touched[row..row + tile.width].iter_mut().for_each(|count| *count += 1);
                }
            }
            let expected = std::array::from_fn(|at| i32::from(at % 16 < 7 && at % 128 / 16 < 5));
            assert_eq!(touched, expected, "tiles of at most {most} bytes");
        }
    }
}
