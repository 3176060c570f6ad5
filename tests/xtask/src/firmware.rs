//! Builds the firmware images, and runs them under QEMU.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use clap::ValueEnum;

use crate::cross::{CORTEX_M4, RISCV32};
use crate::shell::{self, Run};
use crate::sysroot::{self, Target};

/// A firmware image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Image {
    /// Cortex-M4 with no OS
    CortexM4,
    /// Cortex-M4 under FreeRTOS
    Freertos,
    /// 32-bit RISC-V with no OS
    Riscv32,
}

impl Image {
    /// Its package, its target and its QEMU board.
    fn parts(self) -> (&'static str, Target, &'static str) {
        match self {
            Self::CortexM4 => ("cortex-m4", CORTEX_M4, "mps2"),
            Self::Freertos => ("freertos", CORTEX_M4, "mps2"),
            Self::Riscv32 => ("riscv32", RISCV32, "virt"),
        }
    }
}

/// `cargo SUBCOMMAND --release` for one package of the firmware's workspace.
pub(crate) fn cargo(subcommand: &str, package: &str, target: Target) -> Result<Command> {
    let mut cargo = sysroot::cargo(subcommand, &[target])?;
    cargo
        .args(["--release", "--package", package])
        .args(["--manifest-path", "targets/firmware/Cargo.toml"])
        .arg("--target-dir")
        .arg(shell::target_dir().join("firmware"))
        .env(
            "DEFMT_LOG",
            env::var_os("DEFMT_LOG").unwrap_or_else(|| "info".into()),
        );
    Ok(cargo)
}

/// Where [`cargo`] leaves a program.
pub(crate) fn program(name: &str, target: Target) -> PathBuf {
    shell::target_dir()
        .join("firmware")
        .join(target.triple)
        .join("release")
        .join(name)
}

pub(crate) fn build_and_lint() -> Result<()> {
    Image::value_variants().iter().try_for_each(|image| {
        let (package, target, _) = image.parts();
        cargo("build", package, target)?.run()?;
        cargo("clippy", package, target)?
            .args(["--", "-Dwarnings"])
            .run()
    })?;
    let mut proof = cargo("clippy", "proof", CORTEX_M4)?;
    proof.args(["--all-features", "--", "-Dwarnings"]).run()
}

pub(crate) fn run(image: Image, serve: bool) -> Result<()> {
    let (package, target, board) = image.parts();
    cargo("build", package, target)?.run()?;
    shell::cargo("build")
        .args([
            "--package=mad-interop",
            "--features=qemu",
            "--package=madstack",
        ])
        .run()?;
    let host = shell::target_dir().join("debug");
    Command::new(host.join("mad-qemu"))
        .arg(board)
        .arg(program(package, target))
        .arg(format!("madstack on {package}"))
        .arg(host.join("madstack"))
        .args((image == Image::Freertos).then_some("--wraps"))
        // Its tick is both its counter and its timer.
        .args((image == Image::Freertos).then_some("--no-timer"))
        .args(serve.then_some("--serve"))
        .run()
}
