//! The release archive. It is laid out like a prefix, and works wherever it is unpacked.

use std::env::consts::{ARCH, OS};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::Args;
use xshell::{Shell, cmd};

use crate::c_libraries::{self, Options, package};
use crate::cross::CORTEX_M4;
use crate::places;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const DOC: &str = "share/doc/madstack";

/// From the top of the checkout, and the name that each takes in [`DOC`].
const DOCUMENTS: [(&str, &str); 7] = [
    ("LICENSE-APACHE", "LICENSE-APACHE"),
    ("LICENSE-MIT", "LICENSE-MIT"),
    ("README.md", "README.md"),
    ("docs", "docs"),
    ("targets/libmadstack/examples/box", "examples/box"),
    ("targets/libmadstack/examples/port", "examples/port"),
    (
        "targets/libmadstack/driver/examples/ibsim",
        "examples/ibsim",
    ),
];

/// What `cargo xtask c-libraries` makes, and the folder that each goes in.
const C_FILES: [(&str, &str); 9] = [
    ("libmadstack-sim.a", "lib"),
    ("madstack_fields.h", "include"),
    ("madstack_sim.h", "include"),
    ("libmadstack.a", "lib"),
    ("libmadstack-driver.a", "lib"),
    ("madstack.h", "include"),
    ("madstack_driver.h", "include"),
    ("exports.c", "share/madstack"),
    ("exports.map", "share/madstack"),
];

#[derive(Debug, Args)]
pub(crate) struct Dist {
    /// Take what runs on the host from a debug build, which is quicker to make
    #[arg(long)]
    debug: bool,
}

impl Dist {
    pub(crate) fn run(&self, sh: &Shell) -> Result<()> {
        ensure!(OS == "linux", "the archive can only be made on Linux");
        let suffix = if self.debug { "-debug" } else { "" };
        let name = format!("madstack-{VERSION}-{ARCH}-{OS}{suffix}");
        let dist = places::target_dir().join("dist");
        let prefix = places::fresh_dir(sh, dist.join(&name))?;

        self.add_command(sh, &prefix)?;
        add_static_libraries(sh, &prefix, self.debug)?;
        add_manual(sh, &prefix)?;
        add_documents(sh, &prefix.join(DOC))?;

        let archive = dist.join(format!("{name}.tar.gz"));
        cmd!(sh, "tar --create --gzip --sort=name --owner=0 --group=0 --file {archive} --directory {dist} {name}").run()?;
        println!("{}", archive.display());
        Ok(())
    }

    fn add_command(&self, sh: &Shell, prefix: &Path) -> Result<()> {
        let release = (!self.debug).then_some("--release");
        cmd!(sh, "cargo build --locked --package=madstack {release...}").run()?;
        let built = places::target_dir().join(if self.debug { "debug" } else { "release" });
        sh.copy_file(built.join("madstack"), sh.create_dir(prefix.join("bin"))?)?;
        // Not in `lib` itself, where `ldconfig` would make it the machine's libibumad.so.3.
        let folder = sh.create_dir(prefix.join("lib/madstack"))?;
        Ok(sh.copy_file(built.join("deps/libmadstack_umad.so"), folder)?)
    }
}

fn add_static_libraries(sh: &Shell, prefix: &Path, debug: bool) -> Result<()> {
    let built = places::fresh_dir(sh, prefix.with_file_name("c-libraries"))?;
    c_libraries::build(
        sh,
        &Options {
            debug,
            ..Options::default()
        },
        &built,
    )?;
    for (file, folder) in C_FILES {
        sh.copy_file(built.join(file), sh.create_dir(prefix.join(folder))?)?;
    }
    package::describe(sh, prefix, "-linux", package::PREFIX)?;
    let firmware = Options {
        target: Some(CORTEX_M4),
        freertos: true,
        ..Options::default()
    };
    c_libraries::build(
        sh,
        &firmware,
        &prefix.join("lib/madstack/cortex-m4f-freertos"),
    )
}

/// One of the command's tests writes the man pages and completions.
fn add_manual(sh: &Shell, prefix: &Path) -> Result<()> {
    // With `--workspace`, this is the program that `cargo test --workspace` has already built.
    let report = cmd!(
        sh,
        "cargo test --locked --workspace --bin=madstack manual::"
    )
    .env("MADSTACK_SHARE", prefix.join("share"))
    .read()
    .context("cannot write the man pages")?;
    let page = prefix.join("share/man/man1/madstack.1");
    ensure!(page.is_file(), "no test wrote the man pages:\n{report}");
    Ok(())
}

fn add_documents(sh: &Shell, doc: &Path) -> Result<()> {
    sh.create_dir(doc.join("examples"))?;
    for (source, name) in DOCUMENTS {
        cmd!(
            sh,
            "cp --recursive --dereference --no-target-directory {source} {doc}/{name}"
        )
        .quiet()
        .run()?;
    }
    add_licences(sh, &sh.create_dir(doc.join("third-party"))?)
}

/// The licences of other people's code. The driver's library and the command hold all that the rest do.
fn add_licences(sh: &Shell, out: &Path) -> Result<()> {
    let host = cmd!(sh, "rustc --print host-tuple").read()?;
    for (package, notice) in [
        ("madstack", "madstack.txt"),
        ("libmadstack/driver", "c-libraries.txt"),
    ] {
        cmd!(
            sh,
            "cargo about generate --locked --fail --target {host} --config tests/xtask/about.toml"
        )
        .arg(format!("--manifest-path=targets/{package}/Cargo.toml"))
        .args(["tests/xtask/about.hbs", "--output-file"])
        .arg(out.join(notice))
        .run()
        .context("gathering licences needs `cargo install cargo-about --features cli`")?;
    }
    let toolchain = cmd!(sh, "rustc --print sysroot").read()?;
    let notices = Path::new(&toolchain).join("share/doc/rust/COPYRIGHT-library.html");
    sh.copy_file(notices, out.join("rust-std.html"))
        .context("use a toolchain from rustup")
}
