//! Builds the static libraries for C programs.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use xshell::{Shell, cmd};

use crate::cross::{CORTEX_M0, CORTEX_M4, QNX, RISCV32};
use crate::places;
use crate::sysroot::{self, Target};

const PROFILE: &str = "c-library";

/// Which build of the libraries to make.
#[derive(Clone, Debug, Default, Args)]
pub(crate) struct Options {
    /// Build for this Rust target instead of the host
    #[arg(long, value_name = "TRIPLE", value_parser = target_named)]
    target: Option<Target>,
    /// Make FreeRTOS the built-in port
    #[arg(long, requires = "target")]
    freertos: bool,
    /// Put libmadstack-driver.a on the QNX backend and a model kernel, to try it on the host
    #[arg(long, conflicts_with = "target")]
    qnx_model: bool,
    /// Build one library, and not all that the target can have
    #[arg(long, value_name = "LIBRARY")]
    only: Option<Kind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Kind {
    /// libmadstack.a
    Stack,
    /// libmadstack-driver.a
    Driver,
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
    files: &["targets/libmadstack/include/madstack.h"],
};

const STACK_ON_FREERTOS: Library = Library {
    features: "standalone,freertos",
    files: &[STACK.files[0], "backends/os-freertos/c/mad_freertos.c"],
    ..STACK
};

const DRIVER: Library = Library {
    package: "mad-c-driver",
    features: "",
    archive: "libmadstack-driver.a",
    files: &[
        STACK.files[0],
        "targets/libmadstack/driver/include/madstack_driver.h",
        "targets/umad/libibumad/c/exports.c",
        "targets/umad/libibumad/c/exports.map",
    ],
};

const DRIVER_ON_QNX_MODEL: Library = Library {
    features: "qnx-model",
    ..DRIVER
};

fn target_named(triple: &str) -> Result<Target> {
    let mut known = [CORTEX_M0, CORTEX_M4, RISCV32].into_iter().chain(QNX);
    Ok(known
        .find(|target| target.triple == triple)
        .unwrap_or_else(|| Target {
            triple: triple.to_owned().leak(),
            crates: if triple.contains("-none") {
                "core"
            } else {
                "std,panic_abort"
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

/// Puts the archives, and the headers and sources that go with them, in `out`.
pub(crate) fn build(sh: &Shell, options: &Options, out: &Path) -> Result<()> {
    let Options {
        target,
        freertos,
        qnx_model,
        only,
    } = *options;
    let is_posix = target.is_none_or(|t| t.triple.contains("-linux") || t.triple.contains("-qnx"));
    ensure!(
        !(freertos && is_posix),
        "--freertos needs a target with no OS of its own"
    );
    ensure!(
        is_posix || only != Some(Kind::Driver),
        "libmadstack-driver.a needs Linux or QNX"
    );
    if only != Some(Kind::Driver) {
        let stack = if freertos { STACK_ON_FREERTOS } else { STACK };
        stack.build(sh, target, out)?;
    }
    if is_posix && only != Some(Kind::Stack) {
        let driver = if qnx_model {
            DRIVER_ON_QNX_MODEL
        } else {
            DRIVER
        };
        driver.build(sh, target, out)?;
    }
    Ok(())
}

impl Library {
    fn build(&self, sh: &Shell, target: Option<Target>, out: &Path) -> Result<()> {
        let cargo = sysroot::cargo(sh, "rustc", target.as_slice())?;
        // Another run, with other features, would replace the archive before it was copied.
        sh.create_dir(places::target_dir())?;
        let lock = File::create(places::target_dir().join("c-libraries.lock"))?;
        lock.lock()?;
        cargo
            .args(without_linker(sh, target)?)
            .args(["--package", self.package, "--features", self.features])
            .args(["--profile", PROFILE, "--crate-type", "staticlib"])
            .args(["--", "--print=native-static-libs"])
            .run()?;
        let triple = target.map_or("", |target| target.triple);
        let name = format!("lib{}.a", self.package.replace('-', "_"));
        let built = places::target_dir().join(triple).join(PROFILE).join(name);
        sh.copy_file(built, sh.create_dir(out)?.join(self.archive))?;
        for file in self.files {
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
