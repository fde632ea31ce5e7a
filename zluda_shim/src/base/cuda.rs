//! CUDA's types and constants.

pub use cuda_types::*;

/// `laid_out_as!(Ours, TheirName)` stops the build unless one of our structures, which a program
/// passes or receives, has the size of CUDA's.
macro_rules! laid_out_as {
    ($ours:ty, $theirs:ident) => {
        const _: () = assert!(size_of::<$ours>() == size_of::<cuda_types::$theirs>());
    };
}
pub(crate) use laid_out_as;
