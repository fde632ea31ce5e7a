//! cuBLAS. An entry point checks its arguments and describes its operands by strides; a few
//! general kernels then serve every function.
#![allow(clippy::too_many_arguments, reason = "the signatures are cuBLAS's")]

pub mod handle;
pub mod kernels;
pub mod operand;
mod products;
mod rocblas;
mod solvers;
pub mod status;
mod transfer;
pub mod types;
mod vectors;
pub mod version;
mod xt;

use self::handle::{ATOMICS_MODE, MATH_MODE, POINTER_MODE, SM_COUNT_TARGET};
use self::types::{C, D, H, Int, S, Z};
use self::vectors::{ABSOLUTE_SUM, FIRST_LARGEST, FIRST_SMALLEST, NORM};
use crate::edge::{Function, return_named};

pub const NOT_SUPPORTED: u32 = status::Status::NotSupported as u32;

pub fn find(name: &str, major: u32) -> Option<Function> {
    let name = name.strip_prefix("cublas")?;
    if let Some(name) = name.strip_suffix("_64") {
        return sized::<i64>(name);
    }
    return_named! { name;
        "Create_v2" => handle::create,
        "Destroy_v2" => handle::destroy,
        "SetStream_v2" => handle::set_stream,
        "GetStream_v2" => handle::get_stream,
        "SetWorkspace_v2" => handle::set_workspace,
        "SetPointerMode_v2" => handle::set::<POINTER_MODE>,
        "GetPointerMode_v2" => handle::get::<POINTER_MODE>,
        "SetMathMode" => handle::set::<MATH_MODE>,
        "GetMathMode" => handle::get::<MATH_MODE>,
        "SetAtomicsMode" => handle::set::<ATOMICS_MODE>,
        "GetAtomicsMode" => handle::get::<ATOMICS_MODE>,
        "SetSmCountTarget" => handle::set::<SM_COUNT_TARGET>,
        "GetSmCountTarget" => handle::get::<SM_COUNT_TARGET>,
        "GetStatusName" => status::status_name,
        "GetStatusString" => status::status_string,
        "XtCreate" => xt::create,
        "XtDestroy" => xt::destroy,
        "XtDeviceSelect" => xt::select_devices,
        "XtSetBlockDim" => xt::set_block_size,
        "XtGetBlockDim" => xt::get_block_size,
        "XtSgemm" => xt::gemm::<S>,
        "XtDgemm" => xt::gemm::<D>,
        "XtCgemm" => xt::gemm::<C>,
        "XtZgemm" => xt::gemm::<Z>,
    }
    if major == 12 { versioned::<12>(name) } else { versioned::<13>(name) }.or_else(|| sized::<i32>(name))
}

fn versioned<const MAJOR: u32>(name: &str) -> Option<Function> {
    return_named! { name;
        "GetVersion_v2" => version::get::<MAJOR>,
        "GetProperty" => version::property::<MAJOR>,
        "GetCudartVersion" => version::runtime::<MAJOR>,
    }
    None
}

/// The functions whose sizes are of type `I`.
fn sized<I: Int>(name: &str) -> Option<Function> {
    return_named! { name;
        "SetVector" | "GetVector" => transfer::vector::<I>,
        "SetMatrix" | "GetMatrix" => transfer::matrix::<I>,
        "SetVectorAsync" | "GetVectorAsync" => transfer::vector_async::<I>,
        "SetMatrixAsync" | "GetMatrixAsync" => transfer::matrix_async::<I>,
        "AxpyEx" => vectors::axpy_ex::<I>,
        "ScalEx" => vectors::scal_ex::<I>,
        "DotEx" => vectors::dot_ex::<false, I>,
        "DotcEx" => vectors::dot_ex::<true, I>,
        "Nrm2Ex" => vectors::norm_ex::<I>,
        "Csscal_v2" => vectors::scal::<C, S, I>,
        "Zdscal_v2" => vectors::scal::<Z, D, I>,
        "GemmEx" => products::gemm_ex::<I>,
        "GemmBatchedEx" => products::gemm_batched_ex::<I>,
        "GemmStridedBatchedEx" => products::gemm_strided_ex::<I>,
        "Hgemm" => products::gemm::<H, I>,
        "HgemmBatched" => products::gemm_batched::<H, I>,
        "HgemmStridedBatched" => products::gemm_strided::<H, I>,
    }
    // The element type is the first letter, except in names such as Scnrm2 and Izamax.
    let (letter, stem) = match name.split_at_checked(2)? {
        ("Sc" | "Dz", stem @ ("nrm2_v2" | "asum_v2")) | ("Is" | "Id" | "Ic" | "Iz", stem) => (&name[1..2], stem),
        _ => name.split_at_checked(1)?,
    };
    match letter {
        "S" | "s" => typed::<S, I>(stem),
        "D" | "d" => typed::<D, I>(stem),
        "C" | "c" => typed::<C, I>(stem),
        "Z" | "z" => typed::<Z, I>(stem),
        _ => None,
    }
}

/// The functions on elements of type `T`. Only names that cuBLAS has are ever asked for.
fn typed<const T: u32, I: Int>(stem: &str) -> Option<Function> {
    return_named! { stem;
        "axpy_v2" => vectors::axpy::<T, I>,
        "scal_v2" => vectors::scal::<T, T, I>,
        "copy_v2" => vectors::copy::<T, false, I>,
        "swap_v2" => vectors::copy::<T, true, I>,
        "dot_v2" | "dotu_v2" => vectors::dot::<T, false, I>,
        "dotc_v2" => vectors::dot::<T, true, I>,
        "nrm2_v2" => vectors::measure::<T, NORM, I>,
        "asum_v2" => vectors::measure::<T, ABSOLUTE_SUM, I>,
        "amax_v2" => vectors::measure::<T, FIRST_LARGEST, I>,
        "amin_v2" => vectors::measure::<T, FIRST_SMALLEST, I>,
        "gemv_v2" => products::gemv::<T, I>,
        "gemvBatched" => products::gemv_batched::<T, I>,
        "gemvStridedBatched" => products::gemv_strided::<T, I>,
        "ger_v2" | "geru_v2" => products::ger::<T, false, I>,
        "gerc_v2" => products::ger::<T, true, I>,
        "gemm_v2" | "gemm3m" => products::gemm::<T, I>,
        "gemmEx" => products::gemm_typed::<T, I>,
        "gemmBatched" | "gemm3mBatched" => products::gemm_batched::<T, I>,
        "gemmStridedBatched" | "gemm3mStridedBatched" => products::gemm_strided::<T, I>,
        "syrk_v2" => products::rank_k::<T, false, I>,
        "herk_v2" => products::rank_k::<T, true, I>,
        "geam" => products::geam::<T, I>,
        "trsm_v2" => solvers::trsm_single::<T, I>,
        "trsmBatched" => solvers::trsm::<T, true, I>,
        "getrfBatched" => solvers::getrf::<T>,
        "getrsBatched" => solvers::getrs::<T>,
        "geqrfBatched" => solvers::geqrf::<T>,
        "gelsBatched" => solvers::gels::<T>,
    }
    None
}
