//! cuBLASLt: matrix products with a bias and an activation.
#![allow(clippy::too_many_arguments, reason = "the signatures are cuBLASLt's")]

mod descriptor;
mod matmul;

use self::descriptor::{LAYOUT, OPERATION, PREFERENCE};
use crate::blas::status;
use crate::blas::{handle, version};
use crate::edge::{Function, return_named};

pub fn find(name: &str, major: u32) -> Option<Function> {
    let name = name.strip_prefix("cublasLt")?;
    return_named! { name;
        // A cuBLAS handle is documented to serve as a cuBLASLt handle, so the two are one kind.
        "Create" => handle::create,
        "Destroy" => handle::destroy,
        "GetStatusName" => status::status_name,
        "GetStatusString" => status::status_string,
        "MatmulDescCreate" => descriptor::create_operation,
        "MatrixLayoutCreate" => descriptor::create_layout,
        "MatmulPreferenceCreate" => descriptor::create_preference,
        "MatmulDescInit_internal" | "MatrixLayoutInit_internal" => descriptor::refuse_own_memory,
        "MatmulDescDestroy" | "MatrixLayoutDestroy" | "MatmulPreferenceDestroy" => descriptor::destroy,
        "MatmulDescSetAttribute" => descriptor::set::<OPERATION>,
        "MatmulDescGetAttribute" => descriptor::get::<OPERATION>,
        "MatrixLayoutSetAttribute" => descriptor::set::<LAYOUT>,
        "MatrixLayoutGetAttribute" => descriptor::get::<LAYOUT>,
        "MatmulPreferenceSetAttribute" => descriptor::set::<PREFERENCE>,
        "MatmulPreferenceGetAttribute" => descriptor::get::<PREFERENCE>,
        "MatmulAlgoGetHeuristic" => matmul::heuristic,
        "Matmul" => matmul::matmul,
    }
    if major == 12 { versioned::<12>(name) } else { versioned::<13>(name) }
}

fn versioned<const MAJOR: u32>(name: &str) -> Option<Function> {
    return_named! { name;
        "GetVersion" => version::number::<MAJOR>,
        "GetProperty" => version::property::<MAJOR>,
        "GetCudartVersion" => version::runtime::<MAJOR>,
    }
    None
}
