//! The release archive. It is laid out like a prefix, and works wherever it is unpacked.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::c_libraries::{self, Options};
use crate::licences;
use crate::shell::{self, Run, copy};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const DOC: &str = "share/doc/madstack";

/// From the top of the checkout, and the name that each takes in [`DOC`].
const DOCUMENTS: [(&str, &str); 6] = [
    ("LICENSE-APACHE", "LICENSE-APACHE"),
    ("LICENSE-MIT", "LICENSE-MIT"),
    ("README.md", "README.md"),
    ("docs", "docs"),
    ("targets/libmadstack/examples/port", "examples/port"),
    (
        "targets/libmadstack/driver/examples/ibsim",
        "examples/ibsim",
    ),
];

/// What `cargo xtask c-libraries` makes, and the folder that each goes in.
const C_FILES: [(&str, &str); 6] = [
    ("libmadstack.a", "lib"),
    ("libmadstack-driver.a", "lib"),
    ("madstack.h", "include"),
    ("madstack_driver.h", "include"),
    ("exports.c", "share/madstack"),
    ("exports.map", "share/madstack"),
];

/// The packages whose programs and libraries are in the archive.
const PACKAGES: [&str; 3] = ["madstack", "mad-c", "mad-c-driver"];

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
        add_static_libraries(&prefix)?;
        add_manual(&prefix)?;
        add_documents(&prefix.join(DOC))?;

        let archive = dist.join(format!("{name}.tar.gz"));
        Command::new("tar")
            .current_dir(&dist)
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
        shell::cargo("build")
            .args(["--locked", "--package=madstack"])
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

fn add_static_libraries(prefix: &Path) -> Result<()> {
    let built = shell::fresh_dir(prefix.with_file_name("c-libraries"))?;
    c_libraries::build(&Options::default(), &built)?;
    for (file, folder) in C_FILES {
        copy(&built.join(file), &prefix.join(folder).join(file))?;
    }
    let folder = shell::fresh_dir(prefix.join("lib/pkgconfig"))?;
    Ok(fs::write(folder.join("madstack.pc"), PKG_CONFIG)?)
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
    licences::collect(&PACKAGES, &doc.join("third-party"))
}
