//! Typed handles to the kernels of the replacement libraries.
//!
//! Kernels are templates in CUDA C++, on top of `kernels.h`. A library lists them with [`kernels!`]
//! in its `kernels/mod.rs`, beside the structures that they take. The build script of `cuda_libs`
//! reads that file, declares the same structures in C++, and instantiates the templates.

mod element;
mod family;

pub use element::Type;
pub use family::{Error, Family, Kernel, Module};

/// Of device memory. It is `void *` in C++.
pub type Address = u64;

/// Declares the kernels of one C++ file, and makes a module with a function for each template.
///
/// ```ignore
/// kernels! {
///     mod filters;                       // in filters.cu
///     types = [[F32, F32], [F16, F32]];  // each template is instantiated for each of these
///     most_threads = THREADS;            // a constant of the same file
///     fn smooth(Image, taps: u32);       // template <class In, class Out> DEVICE void smooth(const Image &, u32)
/// }
/// filters::smooth([Type::F16, Type::F32], 5)?.launch(stream, shape, &image)?;
/// ```
///
/// The first parameter is passed at each launch. Any others are specialisation constants, of type
/// `u32`, `bool` or an enumeration: each set of their values gets its own machine code, with the
/// values folded in, at its first launch.
#[macro_export]
macro_rules! kernels {
    (
        $(#[$module_doc:meta])*
        mod $module:ident;
        types = $types:expr;
        most_threads = $most_threads:ident;
        $($(#[$doc:meta])* fn $kernel:ident($parameters:ident $(, $constant:ident: $type:ident)*);)*
    ) => {
        $(#[$module_doc])*
        pub mod $module {
            use super::*;

            include!(concat!(env!("OUT_DIR"), "/", stringify!($module), ".rs"));
            static MODULE: $crate::Module =
                $crate::Module::new(include_str!(concat!(env!("OUT_DIR"), "/", stringify!($module), ".ptx")));
            const TYPES: usize = {
                use $crate::Type::*;
                $types[0].len()
            };

            $(
                $(#[$doc])*
                pub fn $kernel(
                    types: [$crate::Type; TYPES] $(, $constant: $type)*
                ) -> Result<$crate::Kernel<$parameters>, $crate::Error> {
                    const CONSTANTS: usize = <[&str]>::len(&[$(stringify!($constant)),*]);
                    // SAFETY: the build script makes the kernels' C++ signatures from these same tokens.
                    static FAMILY: $crate::Family<$parameters, TYPES, CONSTANTS> =
                        unsafe { $crate::Family::new(&MODULE, stringify!($kernel)) };
                    FAMILY.get(types, [$($constant as u32),*])
                }
            )*
        }
    };
}
