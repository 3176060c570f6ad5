//! Reads the sources of `mad-osal` and `mad-core`, and writes a call to each public function. So a
//! new operation comes under the proof without anyone having to list it.

mod calls;
mod sources;

use std::path::Path;
use std::{env, fs};

use quote::quote;

/// The modules that Cargo features add.
const OPTIONAL: [&str; 8] = [
    "cm",
    "connection",
    "health",
    "perf",
    "rc",
    "rmpp",
    "sa",
    "sm",
];

fn main() {
    let (mut all, mut optional) = (Vec::new(), Vec::new());
    for (name, directory) in [
        ("mad_osal", "../../../osal/src"),
        ("mad_core", "../../../mad-core/src"),
    ] {
        println!("cargo::rerun-if-changed={directory}");
        for module in sources::read(name, Path::new(directory)) {
            let calls = calls::operations(&module);
            if module.name().is_some_and(|name| OPTIONAL.contains(&name)) {
                optional.extend(calls.clone());
            }
            all.extend(calls);
            all.extend(calls::accessors(&module));
        }
    }
    let out = env::var("OUT_DIR").expect("cargo sets it");
    for (file, calls) in [("all.rs", all), ("optional.rs", optional)] {
        let calls: Vec<_> = calls
            .iter()
            .map(|call| quote!(#call,).to_string())
            .collect();
        let list = format!("[\n{}\n]", calls.join("\n"));
        fs::write(Path::new(&out).join(file), list).expect("OUT_DIR is writable");
    }

    println!("cargo::rustc-link-search={}", env!("CARGO_MANIFEST_DIR"));
    println!("cargo::rustc-link-arg=-Tlink.x");
    // If the link fails, this shows a chain of calls that ends in a panic.
    println!("cargo::rustc-link-arg-bin=no-panic=--why-live=*rust_begin_unwind*");
}
