//! Which of the functions that we lack would have computed results.
//!
//! Programs ignore the status of a routine that cannot fail on NVIDIA's GPUs, and then read its
//! results. So refusing one must stop the GPU. But they probe with the other functions, and fall
//! back. NVIDIA's names tell the two kinds apart.

/// A function whose name holds one of these manages an object, sets an option or answers a question.
const NOT_A_ROUTINE: [&str; 24] = [
    "Algo",
    "Alloc",
    "Boards",
    "Build",
    "Cache",
    "Check",
    "Create",
    "Derive",
    "Descriptor",
    "Destroy",
    "Finalize",
    "Free",
    "Get",
    "Heuristic",
    "Init",
    "Logger",
    "Make",
    "Query",
    "Select",
    "Set",
    "Shutdown",
    "Utilization",
    "Version",
    "Xerbla",
];

/// Routines whose names hold one all the same: they fill or copy device memory.
const ROUTINES: [&str; 5] =
    ["cudnnSetTensor", "cublasSetVector", "cublasSetMatrix", "cublasGetVector", "cublasGetMatrix"];

/// For a function of cuBLAS, cuBLASLt or cuDNN.
pub fn is_routine(name: &str) -> bool {
    let stem = name.trim_end_matches("_64").trim_end_matches("Async");
    ROUTINES.contains(&stem) || !NOT_A_ROUTINE.iter().any(|word| name.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_tell_routines_from_what_programs_probe() {
        let routines = "cublasStrsv_v2 cublasSgetriBatched cublasSgemm cublasGetVectorAsync_64 cublasXtZtrsm \
            cublasLtMatrixTransform cublasLtHSHMatmul cudnnConvolutionForward cudnnBackendExecute cudnnSetTensor";
        let others = "cublasInit cublasSetEmulationStrategy cublasLoggerConfigure cublasXtMaxBoards \
            cublasLtMatmulAlgoCheck cublasLtMatrixTransformDescCreate cublasLtHSHMatmulAlgoGetHeuristic cudnnCreate \
            cudnnSetTensor4dDescriptor cudnnFindConvolutionForwardAlgorithmEx cudnnBackendFinalize cudnnOpsVersionCheck";
        routines.split(' ').for_each(|name| assert!(is_routine(name), "{name}"));
        others.split(' ').for_each(|name| assert!(!is_routine(name), "{name}"));
    }
}
