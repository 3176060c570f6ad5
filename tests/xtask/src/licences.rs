//! The licences of other people's code in the release archive.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::shell::{self, Run, copy};

const PREFACE: &str = "\
The programs and libraries in this archive contain parts of Rust's standard library, whose notices
are in rust-std.html, and of the crates below. Each crate's folder has its licence texts. Where a
crate offers a choice, madstack uses it under MIT or Apache-2.0.

No crate was modified. The Source Code Form of each, including those under the Mozilla Public
License 2.0, is the package of that name and version on crates.io.

";

/// How the names of licence files begin, in upper case.
const STEMS: [&str; 5] = ["COPYING", "COPYRIGHT", "LICEN", "NOTICE", "UNLICENSE"];

/// Fills `out` with a notice, and the licence texts of all that is linked into `packages`.
pub(crate) fn collect(packages: &[&str], out: &Path) -> Result<()> {
    let (linked, mut notice) = (linked_into(packages)?, String::from(PREFACE));
    let metadata = shell::cargo("metadata")
        .args(["--locked", "--format-version=1"])
        .arg(format!(
            "--filter-platform={}",
            shell::ask_rustc("host-tuple")?
        ))
        .read()?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    for package in metadata["packages"].as_array().into_iter().flatten() {
        let field = |name| package[name].as_str().unwrap_or_default();
        let (name, version) = (field("name"), field("version"));
        let is_ours = package["source"].is_null();
        if is_ours || !linked.contains(&format!("{name} v{version}")) {
            continue;
        }
        let sources = Path::new(field("manifest_path")).with_file_name("");
        copy_texts(&sources, &out.join(format!("{name}-{version}")))?;
        let (licence, home) = (field("license"), field("repository"));
        writeln!(notice, "{name} {version}\t{licence}\t{home}")?;
    }
    let toolchain = PathBuf::from(shell::ask_rustc("sysroot")?);
    let notices = toolchain.join("share/doc/rust/COPYRIGHT-library.html");
    copy(&notices, &out.join("rust-std.html")).context("use a toolchain from rustup")?;
    Ok(fs::write(out.join("NOTICE"), notice)?)
}

/// Each crate as `NAME vVERSION`. Unlike `cargo metadata`, this knows which features are on.
fn linked_into(packages: &[&str]) -> Result<BTreeSet<String>> {
    let tree = shell::cargo("tree")
        .args(["--locked", "--edges=normal,no-proc-macro"])
        .args(packages.iter().map(|name| format!("--package={name}")))
        .args(["--prefix=none", "--no-dedupe"])
        .read()?;
    Ok(tree.lines().map(String::from).collect())
}

fn copy_texts(sources: &Path, out: &Path) -> Result<()> {
    for entry in fs::read_dir(sources)? {
        let name = entry?.file_name();
        let upper = name.to_string_lossy().to_uppercase();
        if STEMS.iter().any(|stem| upper.starts_with(stem)) {
            copy(&sources.join(&name), &out.join(name))?;
        }
    }
    ensure!(out.is_dir(), "{} has no licence text", sources.display());
    Ok(())
}
