//! Tells the build script that compiles the kernel where the glue is, as `DEP_MAD_FREERTOS_GLUE`.

fn main() {
    let package = std::env::var("CARGO_MANIFEST_DIR").unwrap_or_default();
    println!("cargo::metadata=glue={package}/c/mad_freertos.c");
    println!("cargo::rerun-if-changed=build.rs");
}
