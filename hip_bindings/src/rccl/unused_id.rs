//! Frees what RCCL keeps for a unique id that it will never be given.

use super::UniqueId;

impl UniqueId {
    /// RCCL has a thread listen at the address in each id that it makes, until all its ranks have come,
    /// and has no call to stop that. Shutting the socket makes the thread close it and end.
    pub fn withdraw(&self) {
        let names = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
        for descriptor in names.filter_map(|it| it.file_name().to_str()?.parse().ok()) {
            let is_in_id = |address: Vec<u8>| self.0.windows(address.len()).any(|it| it == address);
            if listens_at(descriptor).is_some_and(is_in_id) {
                // SAFETY: no pointers.
                unsafe { libc::shutdown(descriptor, libc::SHUT_RD) };
            }
        }
    }
}

/// The bytes of the address, if it is an internet socket that listens.
fn listens_at(descriptor: i32) -> Option<Vec<u8>> {
    let (mut address, mut listens) = ([0; size_of::<libc::sockaddr_in6>()], 0);
    let (mut length, mut size) = (address.len() as u32, size_of::<i32>() as u32);
    let (level, option) = (libc::SOL_SOCKET, libc::SO_ACCEPTCONN);
    // SAFETY: each buffer has the size that goes with it. A failure leaves zeros.
    unsafe {
        libc::getsockopt(descriptor, level, option, (&raw mut listens).cast(), &mut size);
        libc::getsockname(descriptor, address.as_mut_ptr().cast(), &mut length);
    }
    let family = i32::from(u16::from_ne_bytes([address[0], address[1]]));
    let is_internet = [libc::AF_INET, libc::AF_INET6].contains(&family);
    address.get(..length as usize).filter(|_| listens == 1_i32 && is_internet).map(Vec::from)
}
