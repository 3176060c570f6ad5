//! Builds the firmware images, and runs them under QEMU.

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use xshell::{Cmd, Shell, cmd};

use crate::cross::{CORTEX_M4, RISCV32};
use crate::places;
use crate::sysroot::{self, Target};

/// A firmware image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Image {
    /// Cortex-M4 with no OS
    CortexM4,
    /// Cortex-M4 under Embassy
    Embassy,
    /// Cortex-M4 under FreeRTOS
    Freertos,
    /// Cortex-M4 as the subnet manager
    Manager,
    /// 32-bit RISC-V with no OS
    Riscv32,
    /// Cortex-M4 under RTIC
    Rtic,
}

impl Image {
    /// Its package, its target and its QEMU board.
    fn parts(self) -> (&'static str, Target, &'static str) {
        match self {
            Self::CortexM4 => ("cortex-m4", CORTEX_M4, "mps2"),
            Self::Embassy => ("embassy", CORTEX_M4, "mps2"),
            Self::Rtic => ("on-rtic", CORTEX_M4, "mps2"),
            Self::Freertos => ("freertos", CORTEX_M4, "mps2"),
            Self::Manager => ("manager", CORTEX_M4, "mps2"),
            Self::Riscv32 => ("riscv32", RISCV32, "virt"),
        }
    }
}

/// `cargo SUBCOMMAND --release` for one package of the firmware's workspace.
pub(crate) fn cargo<'s>(
    sh: &'s Shell,
    subcommand: &str,
    package: &str,
    target: Target,
) -> Result<Cmd<'s>> {
    let log = sh.var_os("DEFMT_LOG").unwrap_or_else(|| "info".into());
    Ok(sysroot::cargo(sh, subcommand, &[target])?
        .args(["--release", "--package", package])
        .args(["--manifest-path", "targets/firmware/Cargo.toml"])
        .arg("--target-dir")
        .arg(places::target_dir().join("firmware"))
        .env("DEFMT_LOG", log))
}

/// Where [`cargo`] leaves a program.
pub(crate) fn program(name: &str, target: Target) -> PathBuf {
    places::target_dir()
        .join("firmware")
        .join(target.triple)
        .join("release")
        .join(name)
}

pub(crate) fn lint(sh: &Shell) -> Result<()> {
    for image in Image::value_variants() {
        let (package, target, _) = image.parts();
        cargo(sh, "clippy", package, target)?
            .args(["--", "-Dwarnings"])
            .run()?;
    }
    let proof = cargo(sh, "clippy", "proof", CORTEX_M4)?;
    proof.args(["--all-features", "--", "-Dwarnings"]).run()?;
    Ok(())
}

pub(crate) fn run(sh: &Shell, image: Image, serve: bool) -> Result<()> {
    let (package, target, board) = image.parts();
    cargo(sh, "build", package, target)?.run()?;
    cmd!(
        sh,
        "cargo build --package=mad-interop --features=qemu --package=madstack"
    )
    .run()?;
    let host = places::target_dir().join("debug");
    sh.cmd(host.join("mad-qemu"))
        .arg(board)
        .arg(program(package, target))
        .arg(format!("madstack on {}", package.trim_start_matches("on-")))
        .arg(host.join("madstack"))
        .args((image == Image::Freertos).then_some("--wraps"))
        .arg(match image {
            // Its tick is both its counter and its timer.
            Image::Freertos => "--skips=4",
            Image::Embassy | Image::Rtic => "--skips=10",
            _ => "--skips=0",
        })
        .args((image == Image::Manager).then_some("--manages"))
        .args(serve.then_some("--serve"))
        .run()?;
    Ok(())
}
