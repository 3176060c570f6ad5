//! Compiles FreeRTOS, the backend's glue and the tasks. `FREERTOS_KERNEL` names a kernel of your own.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

fn main() {
    let kernel = env::var_os("FREERTOS_KERNEL").map_or_else(packaged_kernel, PathBuf::from);
    assert!(
        kernel.join("tasks.c").is_file(),
        "{} has no tasks.c: set FREERTOS_KERNEL to the absolute path of FreeRTOS-Kernel",
        kernel.display()
    );
    let port = kernel.join("portable/GCC/ARM_CM4F");
    let glue = env::var("DEP_MAD_FREERTOS_GLUE").expect("mad-os-freertos names its C file");
    cc::Build::new()
        .includes([Path::new("c"), &kernel.join("include"), &port])
        .files(["tasks.c", "list.c", "queue.c"].map(|file| kernel.join(file)))
        .file(port.join("port.c"))
        .files([&glue, "c/start.c"])
        .compile("freertos");

    println!("cargo::rustc-link-arg=-Tlink.x");
    println!("cargo::rustc-link-arg=-Tdefmt.x");
    println!("cargo::rerun-if-env-changed=FREERTOS_KERNEL");
    for source in [Path::new("c"), Path::new(&glue), &kernel] {
        println!("cargo::rerun-if-changed={}", source.display());
    }
}

/// FreeRTOS 11.2.0, from the `freertos-next` crate.
fn packaged_kernel() -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    let output = cargo.args(["metadata", "--format-version=1"]).output();
    let output = output.expect("cargo starts");
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    let manifest = metadata["packages"]
        .as_array()
        .into_iter()
        .flatten()
        .find(|package| package["name"] == "freertos-next")
        .and_then(|package| package["manifest_path"].as_str());
    Path::new(manifest.expect("freertos-next is a dependency")).with_file_name("FreeRTOS-Kernel")
}
