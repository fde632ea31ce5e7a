//! The types that `functions.txt` names, beyond cuBLAS's.
#![allow(non_camel_case_types, reason = "cuBLASLt's names")]

use c_edge::Handle;

use super::attributes::{Id, Layout, Operation, Preference};
use super::descriptor::Descriptor;
pub use crate::cublas::types::*;

/// A cuBLAS handle is documented to serve as a cuBLASLt handle, so the two are one kind.
pub type cublasLtHandle_t = cublasHandle_t;
pub type cublasLtMatmulDesc_t = Handle<Descriptor<Operation>>;
pub type cublasLtMatrixLayout_t = Handle<Descriptor<Layout>>;
pub type cublasLtMatmulPreference_t = Handle<Descriptor<Preference>>;
pub type cublasLtMatmulDescAttributes_t = Id<Operation>;
pub type cublasLtMatrixLayoutAttribute_t = Id<Layout>;
pub type cublasLtMatmulPreferenceAttributes_t = Id<Preference>;

#[derive(Default)]
#[repr(C)]
pub struct cublasLtMatmulAlgo_t([u64; 8]);

#[derive(Default)]
#[repr(C)]
pub struct cublasLtMatmulHeuristicResult_t {
    pub algorithm: cublasLtMatmulAlgo_t,
    pub workspace_bytes: usize,
    pub status: u32,
    pub waves: f32,
    pub reserved: [u32; 4],
}
