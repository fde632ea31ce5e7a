//! amdgpu's compute interface (KFD): whether it is there, its GPUs, and access to its files.

use std::ffi::CStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;

use hip_bindings::topology;
use serde::{Deserialize, Serialize};

use super::finding::{Finding, Subject};

const KFD: &str = "/dev/kfd";
const AMDKFD_IOC_GET_VERSION: libc::Ioctl = 0x8008_4b01;
/// The first interface that reports free memory.
const RECENT: [u32; 2] = [1, 9];

#[derive(Serialize, Deserialize)]
pub struct Survey {
    /// None if the driver is not loaded.
    nodes: Option<Vec<Node>>,
    version: Option<[u32; 2]>,
    kfd: DeviceFile,
}

/// A GPU as the kernel knows it, which no variable changes.
#[derive(Serialize, Deserialize)]
pub struct Node {
    pub target: String,
    pub pci: String,
    render: DeviceFile,
    lacks_atomics: bool,
}

#[derive(Serialize, Deserialize)]
struct DeviceFile {
    path: String,
    /// Why it does not open.
    errno: Option<i32>,
}

impl DeviceFile {
    fn open(path: String) -> (Self, Option<File>) {
        let file = File::options().read(true).write(true).open(&path);
        (Self { path, errno: file.as_ref().err().and_then(io::Error::raw_os_error) }, file.ok())
    }

    fn problem(&self) -> Option<(String, String)> {
        let (path, error) = (&self.path, io::Error::from_raw_os_error(self.errno?));
        let fix = match self.errno? {
            libc::EACCES => format!(
                "sudo usermod -aG {} $USER, then log in again; in a container, add that group",
                group_of(path).unwrap_or("render".into())
            ),
            _ if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {
                "start the container with --device /dev/kfd --device /dev/dri".into()
            }
            _ => "see what `sudo dmesg | grep -E 'amdgpu|kfd'` reports".into(),
        };
        Some((format!("cannot open {path}: {error}"), fix))
    }
}

/// The group that is meant to use a file. Root's is not one to join.
fn group_of(path: &str) -> Option<String> {
    let id = fs::metadata(path).ok().map(|file| file.gid()).filter(|&id| id != 0)?;
    // SAFETY: no other thread reads the groups, and a record's name is a C string.
    unsafe { Some(CStr::from_ptr(libc::getgrgid(id).as_ref()?.gr_name).to_string_lossy().into()) }
}

/// Runs in the probe, which sees the machine as a program does.
pub fn survey() -> Survey {
    let (kfd, file) = DeviceFile::open(KFD.into());
    let version = file.and_then(|file| {
        let mut version = [0u32; 2];
        // SAFETY: this request writes two words.
        let status = unsafe { libc::ioctl(file.as_raw_fd(), AMDKFD_IOC_GET_VERSION, &mut version) };
        (status == 0).then_some(version)
    });
    Survey { nodes: nodes(), version, kfd }
}

/// None if the driver is not loaded.
pub fn nodes() -> Option<Vec<Node>> {
    let node = |gpu: topology::Node| Node {
        target: gpu.architecture(),
        pci: gpu.pci().unwrap_or_default().to_string(),
        render: DeviceFile::open(gpu.render_node()).0,
        lacks_atomics: gpu.lacks_atomics(),
    };
    let mut nodes: Vec<_> = topology::gpus()?.map(node).collect();
    nodes.sort_by(|a, b| a.pci.cmp(&b.pci));
    Some(nodes)
}

impl Survey {
    pub fn nodes(&self) -> &[Node] {
        self.nodes.as_deref().unwrap_or_default()
    }

    pub fn can_open(&self, node: &Node) -> bool {
        self.kfd.errno.or(node.render.errno).is_none()
    }

    pub fn findings(&self) -> Vec<Finding> {
        let (driver, access) = (Subject("kernel driver"), Subject("access"));
        let Some(nodes) = &self.nodes else {
            let fix = "sudo modprobe amdgpu, and take any amdgpu blacklist or nomodeset out of the \
                       boot options; with no Radeon, try --emulate gfx1100";
            return vec![driver.problem("amdgpu's compute interface (KFD) is not loaded", fix)];
        };
        let mut findings = vec![match self.version {
            _ if nodes.is_empty() => driver.problem(
                "amdgpu is loaded, and offers no GPU for computing",
                "`sudo dmesg | grep -E 'amdgpu|kfd'` says why; a new GPU needs a new kernel and \
                 linux-firmware, and a container needs --device /dev/dri",
            ),
            Some(version @ [major, minor]) if version < RECENT => driver.note(
                format!("amdgpu with KFD {major}.{minor}, which is too old to report free memory"),
                "install a newer kernel",
            ),
            Some([major, minor]) => driver.ok(format!("amdgpu with KFD {major}.{minor}")),
            None => driver.ok("amdgpu"),
        }];
        for Node { pci, .. } in nodes.iter().filter(|node| node.lacks_atomics) {
            let what = format!("no PCIe atomics reach {pci}, so those on host memory can go wrong");
            findings.push(driver.note(what, "use a slot that is wired to the CPU"));
        }
        let files = || [&self.kfd].into_iter().chain(nodes.iter().map(|node| &node.render));
        // A container is often given only some of the GPUs.
        let level =
            if nodes.iter().any(|it| self.can_open(it)) { Subject::note } else { Subject::problem };
        findings
            .extend(files().filter_map(DeviceFile::problem).map(|it| level(access, it.0, it.1)));
        if files().all(|file| file.errno.is_none()) {
            findings.push(access.ok(Vec::from_iter(files().map(|it| it.path.as_str())).join(", ")));
        }
        findings
    }
}
