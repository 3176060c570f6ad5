//! The release archive. It is laid out like a prefix, and works wherever it is unpacked.

use std::collections::BTreeSet;
use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::c_libraries::{self, Kind, Options};
use crate::shell::{self, Run};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const DOC: &str = "share/doc/madstack";

/// From the top of the checkout, and the name that each takes in [`DOC`].
const DOCUMENTS: [(&str, &str); 5] = [
    ("LICENSE-APACHE", "LICENSE-APACHE"),
    ("LICENSE-MIT", "LICENSE-MIT"),
    ("README.md", "README.md"),
    ("docs", "docs"),
    ("targets/libmadstack/examples/port", "example"),
];

const PKG_CONFIG: &str = concat!(
    "prefix=${pcfiledir}/../..

Name: madstack
Description: A portable InfiniBand management datagram (MAD) stack
Version: ",
    env!("CARGO_PKG_VERSION"),
    "
Cflags: -I${prefix}/include
Libs: -L${prefix}/lib -lmadstack -pthread
"
);

#[derive(Debug, Args)]
pub(crate) struct Dist {
    /// Take the command and libibumad from a debug build, which is quicker to make
    #[arg(long)]
    debug: bool,
}

impl Dist {
    pub(crate) fn run(&self) -> Result<()> {
        ensure!(OS == "linux", "the archive can only be made on Linux");
        let suffix = if self.debug { "-debug" } else { "" };
        let name = format!("madstack-{VERSION}-{ARCH}-{OS}{suffix}");
        let dist = shell::target_dir().join("dist");
        let prefix = shell::fresh_dir(dist.join(&name))?;

        self.add_command(&prefix)?;
        add_static_library(&prefix)?;
        add_manual(&prefix)?;
        add_documents(&prefix.join(DOC))?;

        let archive = dist.join(format!("{name}.tar.gz"));
        (Command::new("tar").current_dir(&dist))
            .args([
                "--create",
                "--gzip",
                "--sort=name",
                "--owner=0",
                "--group=0",
            ])
            .args(["--file".as_ref(), archive.as_os_str(), name.as_ref()])
            .run()?;
        println!("{}", archive.display());
        Ok(())
    }

    fn add_command(&self, prefix: &Path) -> Result<()> {
        (shell::cargo("build").args(["--locked", "--package=madstack"]))
            .args((!self.debug).then_some("--release"))
            .run()?;
        let built = shell::target_dir().join(if self.debug { "debug" } else { "release" });
        copy(&built.join("madstack"), &prefix.join("bin/madstack"))?;
        // Not in `lib` itself, where `ldconfig` would make it the machine's libibumad.so.3.
        copy(
            &built.join("deps/libmadstack_umad.so"),
            &prefix.join("lib/madstack/libmadstack_umad.so"),
        )
    }
}

fn add_static_library(prefix: &Path) -> Result<()> {
    let options = Options {
        only: Some(Kind::Stack),
        ..Options::default()
    };
    let lib = prefix.join("lib");
    c_libraries::build(&options, &lib)?;
    copy(&lib.join("madstack.h"), &prefix.join("include/madstack.h"))?;
    fs::remove_file(lib.join("madstack.h"))?;
    fs::create_dir(lib.join("pkgconfig"))?;
    Ok(fs::write(lib.join("pkgconfig/madstack.pc"), PKG_CONFIG)?)
}

/// One of the command's tests writes the man pages and completions.
fn add_manual(prefix: &Path) -> Result<()> {
    // With `--workspace`, this is the program that `cargo test --workspace` has already built.
    let report = shell::cargo("test")
        .args(["--locked", "--workspace", "--bin=madstack", "manual::"])
        .env("MADSTACK_SHARE", prefix.join("share"))
        .read()
        .context("cannot write the man pages")?;
    let page = prefix.join("share/man/man1/madstack.1");
    ensure!(page.is_file(), "no test wrote the man pages:\n{report}");
    Ok(())
}

fn add_documents(doc: &Path) -> Result<()> {
    for (source, name) in DOCUMENTS {
        copy(&shell::root().join(source), &doc.join(name))?;
    }
    Ok(fs::write(
        doc.join("DEPENDENCIES"),
        other_peoples_crates()?,
    )?)
}

/// A line for each crate from a registry that is linked in, with its licence and its home.
fn other_peoples_crates() -> Result<String> {
    let tree = shell::cargo("tree")
        .args(["--locked", "--package=madstack", "--package=mad-c"])
        .args(["--edges=normal,no-proc-macro", "--no-dedupe"])
        .args(["--prefix=none", "--format={p}\t{l}\t{r}"])
        .read()?;
    let is_foreign = |line: &&str| !line.trim().is_empty() && !line.contains(" (/");
    let lines: BTreeSet<_> = tree.split_inclusive('\n').filter(is_foreign).collect();
    Ok(lines.into_iter().collect())
}

/// Copies a file or a folder, and makes the folders above its new place.
fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    Command::new("cp").arg("-RL").args([from, to]).run()
}
