//! Builds the static libraries for C programs.

pub(crate) mod package;

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use xshell::{Shell, cmd};

use crate::cross::{CORTEX_M0, CORTEX_M4, POSIX, QNX, RISCV32};
use crate::places;
use crate::sysroot::{self, Target};

/// Which build of the libraries to make.
#[derive(Clone, Debug, Default, Args)]
pub(crate) struct Options {
    /// Build for this Rust target instead of the host
    #[arg(long, value_name = "TRIPLE", value_parser = target_named)]
    pub(crate) target: Option<Target>,
    /// Make FreeRTOS the built-in port
    #[arg(long, requires = "target")]
    pub(crate) freertos: bool,
    /// Make the POSIX port the built-in one, as it is on systems that have no other
    #[arg(long, conflicts_with = "freertos")]
    pub(crate) posix: bool,
    /// Do not optimise, which is much quicker
    #[arg(long)]
    pub(crate) debug: bool,
    /// Put libmadstack-driver.a on the QNX backend and a model kernel, to try it on the host
    #[arg(long, conflicts_with = "target")]
    pub(crate) qnx_model: bool,
    /// Build one library, and not all that the target can have
    #[arg(long, value_name = "LIBRARY")]
    pub(crate) only: Option<Kind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Kind {
    /// libmadstack.a
    Stack,
    /// libmadstack-driver.a
    Driver,
    /// libmadstack-sim.a
    Sim,
}

struct Library {
    package: &'static str,
    features: &'static str,
    archive: &'static str,
    /// What goes with it, from the top of the checkout.
    files: &'static [&'static str],
}

const STACK: Library = Library {
    package: "mad-c",
    features: "standalone",
    archive: "libmadstack.a",
    files: &[],
};

const HEADERS: [&str; 2] = [
    "targets/libmadstack/include/madstack.h",
    "targets/libmadstack/include/madstack_fields.h",
];

const STACK_ON_POSIX: Library = Library {
    features: "standalone,posix",
    ..STACK
};

const SIM: Library = Library {
    package: "mad-c-sim",
    features: "",
    archive: "libmadstack-sim.a",
    files: &["targets/libmadstack/sim/include/madstack_sim.h"],
};

const STACK_ON_FREERTOS: Library = Library {
    features: "standalone,freertos",
    files: &["backends/os-freertos/c/mad_freertos.c"],
    ..STACK
};

const DRIVER: Library = Library {
    package: "mad-c-driver",
    features: "",
    archive: "libmadstack-driver.a",
    files: &[
        "targets/libmadstack/driver/include/madstack_driver.h",
        "targets/umad/libibumad/c/exports.c",
        "targets/umad/libibumad/c/exports.map",
    ],
};

const DRIVER_ON_QNX_MODEL: Library = Library {
    features: "qnx-model",
    ..DRIVER
};

fn has_driver_library(triple: &str) -> bool {
    triple.contains("-linux") || triple.contains("-qnx")
}

fn target_named(triple: &str) -> Result<Target> {
    let mut known = [CORTEX_M0, CORTEX_M4, RISCV32]
        .into_iter()
        .chain(QNX)
        .chain(POSIX);
    Ok(known
        .find(|target| target.triple == triple)
        .unwrap_or_else(|| Target {
            triple: triple.to_owned().leak(),
            crates: if has_driver_library(triple) {
                "std,panic_abort"
            } else {
                "core"
            },
            runs: true,
        }))
}

/// Builds under the target directory, and prints where.
pub(crate) fn run(sh: &Shell, options: &Options, out: Option<PathBuf>) -> Result<()> {
    let triple = options.target.map_or("host", |target| target.triple);
    let out = out.unwrap_or_else(|| places::target_dir().join("c-libraries").join(triple));
    // The shell is at the top of the checkout, and the user may not be.
    build(sh, options, &std::path::absolute(&out)?)?;
    println!("{}", out.display());
    Ok(())
}

/// Puts the archives in `out`, with their headers, their sources and the files for CMake and pkg-config.
pub(crate) fn build(sh: &Shell, options: &Options, out: &Path) -> Result<()> {
    let triple = options.target.map_or("-linux", |target| target.triple);
    let (is_bare, has_driver) = (triple.contains("-none"), has_driver_library(triple));
    ensure!(
        is_bare || !options.freertos,
        "--freertos needs a target with no OS of its own"
    );
    ensure!(
        !is_bare || !options.posix,
        "--posix needs a target with an OS"
    );
    let stack = if options.freertos {
        STACK_ON_FREERTOS
    } else if options.posix || !is_bare && !has_driver {
        STACK_ON_POSIX
    } else {
        STACK
    };
    let driver = if options.qnx_model {
        DRIVER_ON_QNX_MODEL
    } else {
        DRIVER
    };
    let profile = if options.debug {
        "c-library-debug"
    } else if is_bare {
        "c-library-small"
    } else {
        "c-library"
    };
    for (kind, library, is_possible) in [
        (Kind::Stack, stack, true),
        (Kind::Driver, driver, has_driver),
        (Kind::Sim, SIM, triple.contains("-linux")),
    ] {
        ensure!(
            is_possible || options.only != Some(kind),
            "{triple} cannot have {}",
            library.archive
        );
        if is_possible && options.only.is_none_or(|only| only == kind) {
            // QNX's one sysroot serves both libraries. Elsewhere, the first needs no `std`.
            let is_lean = kind == Kind::Stack && triple.contains("-linux");
            let target = options.target.map(|target| {
                if is_lean {
                    Target {
                        crates: "core",
                        ..target
                    }
                } else {
                    target
                }
            });
            library.build(sh, (target, profile), out)?;
        }
    }
    package::describe(sh, out, triple, package::FLAT)
}

impl Library {
    fn build(
        &self,
        sh: &Shell,
        (target, profile): (Option<Target>, &str),
        out: &Path,
    ) -> Result<()> {
        let cargo = sysroot::cargo(sh, "rustc", target.as_slice())?;
        let triple = target.map_or("", |target| target.triple);
        let folder = sh.create_dir(places::target_dir().join(triple).join(profile))?;
        // Another run, with other features, would replace the archive before it was copied.
        let lock = File::create(folder.join("c-libraries.lock"))?;
        lock.lock()?;
        cargo
            .args(without_linker(sh, target)?)
            .args(["--package", self.package, "--features", self.features])
            .args(["--profile", profile, "--crate-type", "staticlib"])
            .args(["--", "--print=native-static-libs"])
            .run()?;
        let name = format!("lib{}.a", self.package.replace('-', "_"));
        sh.copy_file(folder.join(name), sh.create_dir(out)?.join(self.archive))?;
        for file in HEADERS.iter().chain(self.files) {
            sh.copy_file(file, out)?;
        }
        Ok(())
    }
}

/// Makes the program `true` the linker of a foreign target, so that none has to be installed.
///
/// An archive needs no linker. But `madstack-umad`, beneath the driver's, is also a shared library,
/// and Cargo builds every kind of a dependency. The host keeps its linker, for build scripts.
fn without_linker(sh: &Shell, target: Option<Target>) -> Result<Option<String>> {
    let host = cmd!(sh, "rustc --print host-tuple").read()?;
    let foreign = target.filter(|target| target.triple != host);
    Ok(foreign.map(|target| format!("--config=target.{}.linker='true'", target.triple)))
}
