//! The targets that madstack is built for, and what is built for each.

use anyhow::Result;
use xshell::Shell;

use crate::firmware;
use crate::sysroot::{self, Target};

pub(crate) const CORTEX_M0: Target = compiled("thumbv6m-none-eabi");
pub(crate) const CORTEX_M4: Target = board("thumbv7em-none-eabihf");
pub(crate) const RISCV32: Target = board("riscv32imac-unknown-none-elf");
pub(crate) const QNX: [Target; 3] = [
    qnx("aarch64-unknown-nto-qnx710"),
    qnx("x86_64-pc-nto-qnx710"),
    qnx("aarch64-unknown-nto-qnx800"),
];
/// Systems that have only the POSIX port.
pub(crate) const POSIX: [Target; 3] = [
    compiled("aarch64-wrs-vxworks"),
    compiled("armv7-rtems-eabihf"),
    compiled("thumbv7em-nuttx-eabihf"),
];
const POWERPC: Target = Target {
    triple: "powerpc-unknown-linux-gnu",
    crates: "std,test",
    runs: true,
};

const CORE: [&str; 2] = ["--package=mad-osal", "--package=mad-core"];
const MICROCONTROLLER_BACKENDS: [&str; 7] = [
    "--features=mad-c/standalone",
    "--package=mad-c",
    "--package=mad-faults",
    "--package=mad-link-roce",
    "--package=mad-link-serial",
    "--package=mad-os-bare-metal",
    "--package=mad-os-freertos",
];
const QNX_BACKENDS: [&str; 4] = [
    "--package=mad-c",
    "--package=mad-umad-server",
    "--package=mad-link-serial",
    "--package=mad-os-qnx",
];

const POSIX_BACKENDS: [&str; 3] = [
    "--features=mad-c/standalone,mad-c/posix",
    "--package=mad-c",
    "--package=mad-os-posix",
];

const fn compiled(triple: &'static str) -> Target {
    Target {
        triple,
        crates: "core",
        runs: false,
    }
}

/// libmadstack-driver.a needs `std`, and one sysroot serves every build.
const fn qnx(triple: &'static str) -> Target {
    Target {
        crates: "std,panic_abort",
        ..compiled(triple)
    }
}

const fn board(triple: &'static str) -> Target {
    Target {
        triple,
        crates: "core",
        runs: true,
    }
}

pub(crate) fn build_all(sh: &Shell) -> Result<()> {
    sysroot::prepare(&[[CORTEX_M0, CORTEX_M4, RISCV32], QNX, POSIX].concat())?;
    let microcontrollers = [CORTEX_M0, CORTEX_M4, RISCV32];
    // The firmware has the others' code generated.
    sysroot::cargo(sh, "build", &[CORTEX_M0])?
        .args(CORE)
        .args(MICROCONTROLLER_BACKENDS)
        .run()?;
    sysroot::cargo(sh, "build", &POSIX)?
        .args(POSIX_BACKENDS)
        .run()?;
    // The tests of the C libraries build for QNX.
    lint(
        sh,
        &microcontrollers,
        &[&CORE[..], &MICROCONTROLLER_BACKENDS].concat(),
    )?;
    lint(sh, &QNX, &[&CORE[..], &QNX_BACKENDS].concat())?;
    lint(sh, &POSIX, &["--package=mad-os-posix"])?;
    firmware::lint(sh)
}

fn lint(sh: &Shell, targets: &[Target], packages: &[&str]) -> Result<()> {
    Ok(sysroot::cargo(sh, "clippy", targets)?
        .args(packages)
        .args(["--", "-Dwarnings"])
        .run()?)
}

pub(crate) fn test_big_endian(sh: &Shell) -> Result<()> {
    let variable = |name| format!("CARGO_TARGET_POWERPC_UNKNOWN_LINUX_GNU_{name}");
    sysroot::cargo(sh, "test", &[POWERPC])?
        .args(CORE)
        .args(["--tests", "--", "--quiet"])
        .env(variable("LINKER"), "powerpc-linux-gnu-gcc")
        .env(variable("RUNNER"), "qemu-ppc -L /usr/powerpc-linux-gnu")
        .run()?;
    Ok(())
}
