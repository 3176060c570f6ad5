//! Compiles the exported functions, and gives them libibumad's name and symbol versions.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=c");
    // Beneath a driver, they are compiled with that driver, by the target's own compiler.
    if env::var_os("CARGO_FEATURE_HOSTED").is_none() {
        return;
    }
    cc::Build::new()
        .file("c/exports.c")
        .link_lib_modifier("+whole-archive")
        .compile("umad_exports");
    if variable("CARGO_CFG_TARGET_OS") != "linux" {
        return;
    }
    link_with("-Wl,-soname,libibumad.so.3");
    // The timer thread may outlive the last call.
    link_with("-Wl,-z,nodelete");
    // rustc passes a version script with no names, and GNU ld refuses a second beside that.
    link_with("-fuse-ld=lld");
    if let Some(directory) = bundled_lld() {
        link_with(&format!("-B{}", directory.display()));
    }
    let script = PathBuf::from(variable("CARGO_MANIFEST_DIR")).join("c/exports.map");
    link_with("-Xlinker");
    link_with(&format!("--version-script={}", script.display()));
}

/// Where rustup's toolchains keep `ld.lld`. Other toolchains need it on the `PATH`.
fn bundled_lld() -> Option<PathBuf> {
    let output = Command::new(variable("RUSTC"))
        .args(["--print", "sysroot"])
        .output();
    let sysroot = PathBuf::from(String::from_utf8(output.ok()?.stdout).ok()?.trim_end());
    let directory = sysroot.join(format!("lib/rustlib/{}/bin/gcc-ld", variable("HOST")));
    directory.is_dir().then_some(directory)
}

fn link_with(argument: &str) {
    println!("cargo::rustc-link-arg-cdylib={argument}");
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}
