//! Gives comgr 2 the disk cache that comgr 3 has, under the same environment variables.
//!
//! HIP compiles its built-in kernels in every process, which is four fifths of a small test's CPU
//! time. The real comgr still makes every result; a later process that asks the same library for
//! the same step on the same bytes is handed that result again.

use std::ffi::{CStr, c_char, c_void};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::{env, fs};

use etcetera::BaseStrategy;

type Status = u32;
type Handle = u64;
type DoAction = unsafe extern "C" fn(u32, Handle, Handle, Handle) -> Status;
type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void;
type GetBytes = unsafe extern "C" fn(Handle, *mut usize, *mut u8) -> Status;

const DO_ACTION: &CStr = c"amd_comgr_do_action";
const FAILURE: Status = 1;
/// Compiling to bitcode, with and without the device libraries; linking it; generating code;
/// linking that.
const CACHED_ACTIONS: [u32; 5] = [0x2, 0xf, 0x4, 0x6, 0x9];
const LAST_OPENCL: u32 = 2;
const SOURCE: u32 = 1;
const LAST_DATA_KIND: u32 = 0x14;

fn real_dlsym() -> Dlsym {
    static ADDRESS: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
    // SAFETY: the names are C strings, and every glibc for x86-64 has `dlsym` at this version.
    unsafe {
        if ADDRESS.load(Relaxed).is_null() {
            let (name, version) = (c"dlsym".as_ptr(), c"GLIBC_2.2.5".as_ptr());
            ADDRESS.store(libc::dlvsym(libc::RTLD_NEXT, name, version), Relaxed);
        }
        std::mem::transmute::<*mut c_void, Dlsym>(ADDRESS.load(Relaxed))
    }
}

/// HIP 6.3 finds comgr's functions by name. This ends in a jump, because the real function looks at
/// its return address to learn who is asking.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void {
    std::arch::naked_asm!(
        "push rdi", "push rsi", "sub rsp, 8",
        "call {choose}",
        "add rsp, 8", "pop rsi", "pop rdi",
        "jmp rax",
        choose = sym choose_dlsym,
    )
}

unsafe extern "C" fn choose_dlsym(library: *mut c_void, name: *const c_char) -> Dlsym {
    unsafe extern "C" fn ours(_: *mut c_void, _: *const c_char) -> *mut c_void {
        amd_comgr_do_action as *mut c_void
    }
    // SAFETY: `dlsym` takes a C string.
    let wanted = unsafe { CStr::from_ptr(name) } == DO_ACTION;
    if wanted && Comgr::loaded().is_some_and(|comgr| comgr.library == library as usize) {
        ours
    } else {
        real_dlsym()
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn amd_comgr_do_action(
    kind: u32,
    info: Handle,
    input: Handle,
    result: Handle,
) -> Status {
    // SAFETY: the arguments are comgr's, and the types are its declarations.
    unsafe {
        let Some(comgr) = Comgr::loaded() else {
            let library = loaded_library(c"libamd_comgr.so.3").unwrap_or(libc::RTLD_NEXT);
            let real = real_dlsym()(library, DO_ACTION.as_ptr());
            let real = std::mem::transmute::<*mut c_void, Option<DoAction>>(real);
            return real.map_or(FAILURE, |real| real(kind, info, input, result));
        };
        let entry = folder().and_then(|folder| Some(folder.join(comgr.key(kind, info, input)?)));
        let saved = entry.as_ref().and_then(|entry| fs::read(entry).ok());
        if let Some(items) = saved.as_deref().and_then(Item::decode) {
            return items
                .iter()
                .try_for_each(|item| comgr.add(result, item))
                .map_or(FAILURE, |()| 0);
        }
        let status = (comgr.do_action)(kind, info, input, result);
        if let (0, Some(entry)) = (status, entry) {
            // A cache that cannot be written costs only time.
            comgr.items(result).and_then(|items| save(&entry, &Item::encode(&items)));
        }
        status
    }
}

fn folder() -> Option<PathBuf> {
    env::var_os(crate::config::GPUS_VARIABLE)?;
    if env::var_os("AMD_COMGR_CACHE").is_some_and(|setting| setting == "0") {
        return None;
    }
    let usual = || Some(etcetera::choose_base_strategy().ok()?.cache_dir());
    let parent = env::var_os("AMD_COMGR_CACHE_DIR").map(PathBuf::from).or_else(usual)?;
    Some(parent.join("cuprite-emulator"))
}

fn save(entry: &Path, bytes: &[u8]) -> Option<()> {
    fs::create_dir_all(entry.parent()?).ok()?;
    let mut file = tempfile::NamedTempFile::new_in(entry.parent()?).ok()?;
    file.write_all(bytes).ok()?;
    file.persist(entry).ok().map(drop)
}

/// One element of a comgr data set.
struct Item {
    kind: u32,
    /// With its terminator.
    name: Vec<u8>,
    bytes: Vec<u8>,
}

impl Item {
    /// Each item's kind and lengths, name and bytes; then the hash of all that.
    fn encode(items: &[Item]) -> Vec<u8> {
        let mut encoded = Vec::new();
        for Item { kind, name, bytes } in items {
            let header = [u64::from(*kind), name.len() as u64, bytes.len() as u64];
            for part in [header.map(u64::to_le_bytes).as_flattened(), name, bytes] {
                encoded.extend_from_slice(part);
            }
        }
        let hash = blake3::hash(&encoded);
        encoded.extend_from_slice(hash.as_bytes());
        encoded
    }

    fn decode(encoded: &[u8]) -> Option<Vec<Item>> {
        let (mut rest, hash) = encoded.split_last_chunk()?;
        (blake3::hash(rest).as_bytes() == hash).then_some(())?;
        let mut items = Vec::new();
        while !rest.is_empty() {
            let mut number = || Some(u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?));
            let (kind, name, bytes) = (number()? as u32, number()? as usize, number()? as usize);
            let (name, bytes) = (rest.split_off(..name)?.into(), rest.split_off(..bytes)?.into());
            items.push(Item { kind, name, bytes });
        }
        Some(items)
    }
}

fn loaded_library(name: &CStr) -> Option<*mut c_void> {
    // SAFETY: the name is a C string, and nothing gets loaded.
    let library = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    (!library.is_null()).then_some(library)
}

macro_rules! comgr_functions {
    ($($name:ident: $type:ty,)*) => {
        struct Comgr { library: usize, $($name: $type),* }

        impl Comgr {
            fn resolve(library: *mut c_void) -> Option<Comgr> {
                // SAFETY: the names are C strings, and each type is the function's declaration.
                unsafe {
                    Some(Comgr { library: library as usize, $($name: {
                        let name = concat!("amd_comgr_", stringify!($name), "\0").as_ptr().cast();
                        let address = real_dlsym()(library, name);
                        std::mem::transmute::<*mut c_void, Option<$type>>(address)?
                    }),* })
                }
            }
        }
    };
}

comgr_functions! {
    do_action: DoAction,
    action_data_count: unsafe extern "C" fn(Handle, u32, *mut usize) -> Status,
    action_data_get_data: unsafe extern "C" fn(Handle, u32, usize, *mut Handle) -> Status,
    action_info_get_isa_name: GetBytes,
    action_info_get_language: unsafe extern "C" fn(Handle, *mut u32) -> Status,
    action_info_get_option_list_count: unsafe extern "C" fn(Handle, *mut usize) -> Status,
    action_info_get_option_list_item: unsafe extern "C" fn(Handle, usize, *mut usize, *mut u8) -> Status,
    create_data: unsafe extern "C" fn(u32, *mut Handle) -> Status,
    data_set_add: unsafe extern "C" fn(Handle, Handle) -> Status,
    get_data: GetBytes,
    get_data_name: GetBytes,
    release_data: unsafe extern "C" fn(Handle) -> Status,
    set_data: unsafe extern "C" fn(Handle, usize, *const u8) -> Status,
    set_data_name: unsafe extern "C" fn(Handle, *const u8) -> Status,
}

fn ok(status: Status) -> Option<()> {
    (status == 0).then_some(())
}

/// The answer of a function that writes one value.
fn value<T: Default>(get: impl FnOnce(*mut T) -> Status) -> Option<T> {
    let mut value = T::default();
    ok(get(&mut value)).map(|()| value)
}

/// The answer of a function that gives the size when it has no buffer.
fn bytes(get: impl Fn(*mut usize, *mut u8) -> Status) -> Option<Vec<u8>> {
    let mut size = value(|size| get(size, null_mut()))?;
    let mut bytes = vec![0; size];
    (size == 0 || get(&mut size, bytes.as_mut_ptr()) == 0).then_some(bytes)
}

/// The handles that these methods take must be live, and of the type that their names say.
impl Comgr {
    fn loaded() -> Option<&'static Comgr> {
        static COMGR: OnceLock<Comgr> = OnceLock::new();
        COMGR.get().or_else(|| {
            let comgr = Comgr::resolve(loaded_library(c"libamd_comgr.so.2")?)?;
            Some(COMGR.get_or_init(|| comgr))
        })
    }

    /// A name for all that an action's result depends on; none if it may read files.
    unsafe fn key(&self, action: u32, info: Handle, input_set: Handle) -> Option<String> {
        CACHED_ACTIONS.contains(&action).then_some(())?;
        let mut hasher = blake3::Hasher::new();
        // SAFETY: the caller's promise; `Dl_info` is plain data, and holds a C string on success.
        unsafe {
            let language = value(|out| (self.action_info_get_language)(info, out))?;
            let items = self.items(input_set)?;
            let includes = |item: &Item| {
                item.kind == SOURCE && item.bytes.windows(7).any(|word| word == b"include")
            };
            if language > LAST_OPENCL || items.iter().any(includes) {
                return None;
            }
            let mut found: libc::Dl_info = std::mem::zeroed();
            (libc::dladdr(self.do_action as *const c_void, &mut found) != 0).then_some(())?;
            let file = fs::metadata(CStr::from_ptr(found.dli_fname).to_str().ok()?).ok()?;
            let build = (file.ino(), file.len(), file.mtime(), file.ctime());
            write!(hasher, "{:?}", (build, action, language)).ok()?;
            // Each string has its terminator.
            hasher.update(&bytes(|size, out| (self.action_info_get_isa_name)(info, size, out))?);
            for index in 0..value(|out| (self.action_info_get_option_list_count)(info, out))? {
                let option = self.action_info_get_option_list_item;
                hasher.update(&bytes(|size, out| option(info, index, size, out))?);
            }
            for Item { kind, name, bytes } in &items {
                write!(hasher, "{:?}", (kind, name, bytes.len())).ok()?;
                hasher.update(bytes);
            }
        }
        Some(hasher.finalize().to_hex().to_string())
    }

    unsafe fn items(&self, set: Handle) -> Option<Vec<Item>> {
        let mut items = Vec::new();
        for kind in SOURCE..=LAST_DATA_KIND {
            // SAFETY: the caller's promise; each item is released once, after its last use.
            unsafe {
                // A release refuses the kinds that it does not know.
                let count = value(|out| (self.action_data_count)(set, kind, out)).unwrap_or(0);
                for index in 0..count {
                    let data = value(|out| (self.action_data_get_data)(set, kind, index, out))?;
                    let [name, bytes] = [self.get_data_name, self.get_data]
                        .map(|get| bytes(|size, out| get(data, size, out)));
                    (self.release_data)(data);
                    items.push(Item { kind, name: name?, bytes: bytes? });
                }
            }
        }
        // An empty item, which a log usually is, cannot be made again through comgr's interface.
        items.retain(|item| !item.bytes.is_empty());
        Some(items)
    }

    unsafe fn add(&self, set: Handle, Item { kind, name, bytes }: &Item) -> Option<()> {
        CStr::from_bytes_with_nul(name).ok()?;
        // SAFETY: the caller's promise; the name is a C string, and the set keeps its own reference.
        unsafe {
            let data = value(|out| (self.create_data)(*kind, out))?;
            ok((self.set_data)(data, bytes.len(), bytes.as_ptr()))?;
            ok((self.set_data_name)(data, name.as_ptr()))?;
            ok((self.data_set_add)(set, data))?;
            ok((self.release_data)(data))
        }
    }
}
