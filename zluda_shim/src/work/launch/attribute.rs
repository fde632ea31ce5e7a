//! Launch attributes, which streams and graph nodes carry too.

use guest::log;

use crate::base::cuda::laid_out_as;
use crate::base::cuda::*;
use crate::base::error::{Error, Result, ensure};
use crate::base::fault;
use crate::code::Kernel;

const FIRST_WITH_CLUSTERS: u32 = 90;

/// `CUlaunchAttributeValue`
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(8))]
pub struct Value(pub [u32; 16]);
laid_out_as!(Value, CUlaunchAttributeValue);

/// `CUlaunchAttribute`
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Attribute {
    pub id: u32,
    pub value: Value,
}
laid_out_as!(Attribute, CUlaunchAttribute);

/// Checks a launch's attributes, and says whether they make it cooperative.
pub fn is_cooperative(attributes: &[Attribute]) -> Result<bool> {
    let mut cooperative = false;
    for &Attribute { id, value: Value(words) } in attributes {
        match id {
            CU_LAUNCH_ATTRIBUTE_COOPERATIVE => cooperative = words[0] != 0,
            // A device of compute capability 8.6 has no clusters.
            CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION => {
                ensure(words[..3].iter().all(|&blocks| blocks <= 1), Error::InvalidClusterSize)?;
            }
            // Hints, and leave to overlap kernels: running in plain stream order honours them all.
            CU_LAUNCH_ATTRIBUTE_IGNORE
            | CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW
            | CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY
            | CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE
            | CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION
            | CU_LAUNCH_ATTRIBUTE_PRIORITY
            | CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP
            | CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN
            | CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION
            | CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT
            | CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING => {}
            _ if id <= CU_LAUNCH_ATTRIBUTE_SHARED_MEMORY_MODE => {
                log::once(format_args!(
                    "launch attribute {id} is not supported; launch without it"
                ));
                return Err(Error::NotSupported);
            }
            _ => return Err(Error::InvalidValue),
        }
    }
    Ok(cooperative)
}

/// Makes the failure of [`is_cooperative`] sticky, if NVIDIA's driver would have launched the kernel.
#[cold]
pub fn refused(error: Error, kernel: &Kernel) -> Error {
    match error {
        Error::NotSupported => fault::raise(error),
        Error::InvalidClusterSize if kernel.info.header.target >= FIRST_WITH_CLUSTERS => {
            fault::refuse(error, "a launch asks for thread-block clusters, which AMD GPUs lack");
        }
        _ => {}
    }
    error
}
