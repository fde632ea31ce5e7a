//! Links the library as `libcuda.so.1`.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Our own references to `cu*` must not bind to another copy of the driver in the process.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libcuda.so.1,-Bsymbolic");
    // Exit handlers and threads run our code for as long as the process lives.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
