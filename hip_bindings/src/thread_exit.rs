//! Lets a new thread call HIP while another holds the dynamic loader's lock.
//!
//! A thread's first call registers the destructor of HIP's thread-local state, and the C library
//! takes the loader's lock for that, in case HIP is being unloaded. The lock is held throughout the
//! constructors and destructors that `dlopen` and `dlclose` run, and those may wait for the thread.
//! HIP is never unloaded, so we bind that one import of its libraries to a function without a lock.

use std::cell::RefCell;
use std::ffi::{CStr, c_int, c_void};
use std::slice;

use libc::{Elf64_Phdr, Elf64_Rela, Elf64_Sym};

const LIBRARIES: [&str; 3] = ["libamdhip64.so", "libhsa-runtime64.so", "libamd_comgr.so"];
/// The second is what a library with its own copy of libstdc++ imports.
const IMPORTS: [&CStr; 2] = [c"__cxa_thread_atexit", c"__cxa_thread_atexit_impl"];

const PAGE: usize = 4096;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
/// The tags of the address and the size of each table of relocations.
const RELOCATIONS: [(usize, usize); 2] = [(23, 2), (7, 8)];
/// `R_X86_64_GLOB_DAT` and `R_X86_64_JUMP_SLOT`, which fill a word with a symbol's address.
const BINDINGS: [u32; 2] = [6, 7];

type Destructor = unsafe extern "C" fn(*mut c_void);

struct Registered(Vec<(Destructor, *mut c_void)>);

impl Drop for Registered {
    fn drop(&mut self) {
        while let Some((destroy, object)) = self.0.pop() {
            // SAFETY: the pair was registered to be called once, now that its thread ends.
            unsafe { destroy(object) }
        }
    }
}

extern "C" fn register(destroy: Destructor, object: *mut c_void, _library: *mut c_void) -> c_int {
    thread_local!(static ALL: RefCell<Registered> = const { RefCell::new(Registered(Vec::new())) });
    // What is registered while the thread ends is left as it is.
    let _ = ALL.try_with(|all| all.borrow_mut().0.push((destroy, object)));
    0
}

/// Rebinds the import in those of HIP's libraries that are loaded.
pub(crate) fn avoid_the_loader() {
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
        // SAFETY: the loader passes the name and the headers of an object that it has loaded.
        unsafe {
            let (info, path) = (&*info, CStr::from_ptr((*info).dlpi_name).to_string_lossy());
            let name = path.rsplit('/').next().unwrap_or_default();
            if LIBRARIES.iter().any(|library| name.starts_with(library)) {
                let headers = slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
                rebind(info.dlpi_addr as usize, headers);
            }
        }
        0
    }
    // SAFETY: `visit` has no use for the last argument.
    unsafe { libc::dl_iterate_phdr(Some(visit), std::ptr::null_mut()) };
}

/// # Safety
/// The headers are those of an object that is loaded at `base`.
unsafe fn rebind(base: usize, headers: &[Elf64_Phdr]) -> Option<()> {
    let segment = |kind| {
        let header = headers.iter().find(|header| header.p_type == kind)?;
        Some(base + header.p_vaddr as usize..base + (header.p_vaddr + header.p_memsz) as usize)
    };
    let dynamic = segment(libc::PT_DYNAMIC)?;
    // SAFETY: the segment is an array of tags and values.
    let entries =
        unsafe { slice::from_raw_parts(dynamic.start as *const [usize; 2], dynamic.len() / 16) };
    let value = |tag| entries.iter().find(|entry| entry[0] == tag).map(|entry| entry[1]);
    // The loader has added the base, unless the segment is read-only.
    let address = |tag| value(tag).map(|value| if value < base { base + value } else { value });
    let (names, symbols) = (address(DT_STRTAB)?, address(DT_SYMTAB)? as *const Elf64_Sym);
    let sealed = segment(libc::PT_GNU_RELRO).unwrap_or_default();

    let tables = RELOCATIONS.iter().filter_map(|&(start, size)| address(start).zip(value(size)));
    for (table, size) in tables {
        // SAFETY: the loader has used the same tables, whose indices and offsets are thus sound.
        // A binding's word is writable unless the loader has sealed its page.
        unsafe {
            let count = size / size_of::<Elf64_Rela>();
            let all = slice::from_raw_parts(table as *const Elf64_Rela, count).iter();
            for binding in all.filter(|it| BINDINGS.contains(&(it.r_info as u32))) {
                let name = names + (*symbols.add((binding.r_info >> 32) as usize)).st_name as usize;
                if IMPORTS.contains(&CStr::from_ptr(name as _)) {
                    let word = base + binding.r_offset as usize;
                    let page = (word - word % PAGE) as *mut c_void;
                    let is_sealed =
                        (sealed.start / PAGE..sealed.end / PAGE).contains(&(word / PAGE));
                    if libc::mprotect(page, PAGE, libc::PROT_READ | libc::PROT_WRITE) == 0 {
                        (word as *mut *const ()).write_volatile(register as *const ());
                    }
                    if is_sealed {
                        libc::mprotect(page, PAGE, libc::PROT_READ);
                    }
                }
            }
        }
    }
    Some(())
}
