//! Says where Cargo will leave the drop-in libibumad, so that the command can carry a copy.
//!
//! `cargo install` installs only programs, and stable Cargo cannot name a dependency's shared library.
//! Where its place is not certain, the command is built without it.

use std::env;
use std::path::PathBuf;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(carries_libibumad)");
    let folder = |name| PathBuf::from(env::var_os(name).unwrap_or_default());
    // From a registry, the file's name has a hash in it.
    let is_in_checkout = folder("CARGO_MANIFEST_DIR")
        .join("../umad/libibumad")
        .is_dir();
    let dependencies = folder("OUT_DIR").join("../../../deps");
    // With a static C library, as on musl, rustc builds no shared library.
    let is_static =
        env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|all| all.contains("crt-static"));
    if is_in_checkout && !is_static && dependencies.is_dir() {
        let library = dependencies.join("libmadstack_umad.so");
        println!("cargo::rustc-cfg=carries_libibumad");
        let quoted = library
            .display()
            .to_string()
            .replace('\\', "\\\\")
            .replace('"', "\\\"");
        println!(
            "cargo::rustc-env=LIBIBUMAD={}",
            quoted.replace('{', "{{").replace('}', "}}")
        );
    }
}
