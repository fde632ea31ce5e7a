//! A loaded image: the PTX that it offers, still compressed, and its index.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use ptx_translate::error::demangle;
use ptx_translate::fatbin::{self, Entry};
use ptx_translate::link::Index;

use crate::cache::{Cache, Key, Kind};
use crate::error::{Error, Result};
use crate::image::{self, ImageKind};

/// An image, borrowed if it outlives every use.
pub type Bytes = Cow<'static, [u8]>;

/// How much decompressed PTX to keep for the next kernel of the same module.
const RECENT_TEXT_BYTES: usize = 128 << 20;

/// What all modules of one compiler share.
pub(crate) struct Store {
    pub cache: Cache,
    recent_texts: Mutex<VecDeque<Arc<Texts>>>,
}

impl Store {
    pub fn new(cache: Cache) -> Self {
        Self { cache, recent_texts: Mutex::default() }
    }

    fn keep(&self, texts: Arc<Texts>) {
        let mut recent = self.recent_texts.lock();
        recent.push_back(texts);
        let size = |texts: &Arc<Texts>| texts.iter().flatten().map(Vec::len).sum::<usize>();
        while recent.len() > 1 && recent.iter().map(size).sum::<usize>() > RECENT_TEXT_BYTES {
            recent.pop_front();
        }
    }
}

/// For each unit, its text if that had to be decompressed.
type Texts = Vec<Option<Vec<u8>>>;

/// One PTX text: an entry of one of the images, or all of it.
struct Unit {
    image: usize,
    entry: Option<Entry>,
}

/// The code of one load call.
pub struct Module {
    store: Arc<Store>,
    images: Vec<Bytes>,
    units: Vec<Unit>,
    digest: OnceLock<Key>,
    index: OnceLock<Result<Index>>,
    texts: Mutex<Weak<Texts>>,
    copy: Mutex<Weak<Module>>,
    /// Whether the translator leaves out its optional passes.
    pub unoptimised: bool,
}

impl Module {
    fn new(store: Arc<Store>, images: Vec<Bytes>, units: Vec<Unit>) -> Self {
        let (digest, index, texts, copy) = Default::default();
        Self { store, images, units, digest, index, texts, copy, unoptimised: false }
    }

    pub(crate) fn from_image(store: Arc<Store>, image: Bytes) -> Result<Self> {
        match ImageKind::of(&image) {
            ImageKind::Container => Self::from_containers(store, vec![image]),
            ImageKind::Elf => Self::from_containers(store, vec![image::from_cubin(&image)?.into()]),
            ImageKind::Wrapper => Err(Error::InvalidImage(
                "the image is a fat binary's wrapper, whose pointers mean nothing here".into(),
            )),
            ImageKind::Text => {
                image::check_version(fatbin::until_nul(&image))?;
                let module = Self::new(store, vec![image], vec![Unit { image: 0, entry: None }]);
                module.index()?;
                Ok(module)
            }
        }
    }

    pub(crate) fn from_containers(store: Arc<Store>, containers: Vec<Bytes>) -> Result<Self> {
        let (mut images, mut units, mut no_ptx) = (Vec::new(), Vec::new(), None);
        for container in containers {
            match image::with_ptx(container) {
                Ok((container, entries)) => {
                    let image = images.len();
                    units.extend(entries.into_iter().map(|it| Unit { image, entry: Some(it) }));
                    images.push(container);
                }
                // Kernels that need nothing from this object can still run.
                Err(error @ Error::NoPtx(_)) => no_ptx = Some(error),
                Err(error) => return Err(error),
            }
        }
        if units.is_empty() {
            return Err(no_ptx.unwrap_or(Error::InvalidImage("there is nothing to load".into())));
        }
        Ok(Self::new(store, images, units))
    }

    /// The same PTX in memory of its own, for work that may go on after the program has freed the
    /// image. Those who need one at the same time share it.
    pub fn copy(&self) -> Arc<Self> {
        let mut shared = self.copy.lock();
        shared.upgrade().unwrap_or_else(|| {
            let copy_of = |(image, unit): (usize, &Unit)| {
                let (payload, mut entry) = (self.payload(unit).to_vec(), unit.entry.clone());
                entry.iter_mut().for_each(|entry| entry.payload = 0..payload.len());
                (Bytes::from(payload), Unit { image, entry })
            };
            let (images, units) = self.units.iter().enumerate().map(copy_of).unzip();
            let copy = Arc::new(Self {
                digest: self.digest.clone(),
                unoptimised: self.unoptimised,
                ..Self::new(self.store.clone(), images, units)
            });
            *shared = Arc::downgrade(&copy);
            copy
        })
    }

    /// The module's kernels and variables. The first call reads them from the cache, or the PTX.
    pub fn index(&self) -> Result<&Index> {
        self.index.get_or_init(|| self.find_index()).as_ref().map_err(Error::clone)
    }

    fn find_index(&self) -> Result<Index> {
        let key = self.store.cache.key(self.digest());
        if let Some((index, _)) = self.store.cache.read(Kind::Index, key) {
            return Ok(index);
        }
        let index = self.with_texts(|texts| {
            texts.iter().try_for_each(|text| image::check_version(text))?;
            let index = Index::build(texts)?;
            if self.is_plain_text() {
                index.check_bodies(texts)?;
                index.check_resolved(texts)?;
            }
            Ok(index)
        })?;
        let first = index.kernels.first().map(|it| format!(", such as {}", demangle(&it.name)));
        let label = format!("{} kernels{}", index.kernels.len(), first.unwrap_or_default());
        self.store.cache.write(Kind::Index, key, &label, &index, &[]);
        Ok(index)
    }

    /// Such a module is checked whole, so its index being cached means that it passed.
    fn is_plain_text(&self) -> bool {
        self.units.iter().any(|unit| unit.entry.is_none())
    }

    /// A unit's bytes as the image holds them.
    fn payload(&self, unit: &Unit) -> &[u8] {
        let image = &self.images[unit.image];
        match &unit.entry {
            Some(entry) if entry.is_compressed() => &image[entry.payload.clone()],
            Some(entry) => fatbin::until_nul(&image[entry.payload.clone()]),
            None => fatbin::until_nul(image),
        }
    }

    /// Identifies the module's PTX, without decompressing it.
    pub(crate) fn digest(&self) -> &Key {
        self.digest.get_or_init(|| {
            let mut hasher = blake3::Hasher::new();
            hasher.update(&[self.is_plain_text().into()]);
            for payload in self.units.iter().map(|unit| self.payload(unit)) {
                hasher.update(&payload.len().to_le_bytes()).update(payload);
            }
            *hasher.finalize().as_bytes()
        })
    }

    pub(crate) fn with_texts<T>(&self, work: impl FnOnce(&[&[u8]]) -> Result<T>) -> Result<T> {
        tracing::debug!("reading a module's PTX");
        let decompressed = self.decompressed()?;
        let texts = self.units.iter().zip(decompressed.iter());
        let texts = texts.map(|(unit, text)| text.as_deref().unwrap_or_else(|| self.payload(unit)));
        work(&texts.collect::<Vec<_>>())
    }

    fn decompressed(&self) -> Result<Arc<Texts>> {
        let mut kept = self.texts.lock();
        if let Some(texts) = kept.upgrade() {
            return Ok(texts);
        }
        let entries = self.units.iter().filter_map(|unit| unit.entry.as_ref());
        fatbin::check_total_size(entries).map_err(Error::image)?;
        let decompress = |unit: &Unit| {
            let entry = unit.entry.as_ref().filter(|entry| entry.is_compressed());
            let text = entry.map(|entry| entry.text(&self.images[unit.image]));
            Ok(text.transpose().map_err(Error::image)?.map(Cow::into_owned))
        };
        let texts = Arc::new(self.units.iter().map(decompress).collect::<Result<Texts>>()?);
        if texts.iter().any(Option::is_some) {
            *kept = Arc::downgrade(&texts);
            self.store.keep(texts.clone());
        }
        Ok(texts)
    }
}
