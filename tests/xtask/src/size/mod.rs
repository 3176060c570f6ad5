//! The flash, RAM and stack of a Cortex-M4 image, against their limits.

mod depth;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::c_libraries::{self, Options};
use crate::cross::CORTEX_M4;
use crate::{firmware, places};

const KIB: u64 = 1024;
const LARGEST: usize = 12;

const FLASH: Limit = Limit::new("flash", 22 * KIB);
const RAM: Limit = Limit::new("RAM", 9 * KIB / 2);
const STACK: Limit = Limit::new("stack", KIB);
const MANAGER_FLASH: Limit = Limit::new("flash", 77 * KIB);
const MANAGER_RAM: Limit = Limit::new("RAM", 32 * KIB);
const C_FLASH: Limit = Limit::new("flash", 38 * KIB);
const C_RAM: Limit = Limit::new("RAM", 15 * KIB / 2);
const FULL_FLASH: Limit = Limit::new("flash", 124 * KIB);

/// A size in bytes, which keeps the image from growing unnoticed.
struct Limit {
    what: &'static str,
    most: u64,
}

impl Limit {
    const fn new(what: &'static str, most: u64) -> Self {
        Self { what, most }
    }

    fn admits(&self, bytes: u64) -> bool {
        let Self { what, most } = *self;
        let verdict = if bytes <= most { "within" } else { "OVER" };
        println!("  {what:<5} {bytes:6} bytes: {verdict} the limit of {most}");
        bytes <= most
    }
}

pub(crate) fn report(sh: &Shell) -> Result<()> {
    let image = firmware::program("size", CORTEX_M4);
    build(sh, "size", "")?;
    println!("Transactions, directed routes and SMA, 8 outstanding:");
    let ((flash, ram), deepest) = (flash_and_ram(&image)?, depth::deepest_calls(&image)?);
    let stack = deepest.iter().map(|frame| frame.bytes).sum();
    let mut fits = FLASH.admits(flash);
    fits &= RAM.admits(ram);
    fits &= STACK.admits(stack);
    println!("  deepest calls:");
    for frame in deepest {
        println!("  {:8}  {}", frame.bytes, frame.function);
    }
    print_largest(&image)?;

    build(sh, "size", "no-timer")?;
    let (flash, ram) = flash_and_ram(&image)?;
    println!("The same on a port with no timer: {flash} bytes of flash and {ram} of RAM");

    build(sh, "size-manager", "manager")?;
    println!("The first with a manager and an administrator for 32 nodes:");
    let manager = firmware::program("size-manager", CORTEX_M4);
    let (flash, ram) = flash_and_ram(&manager)?;
    fits &= MANAGER_FLASH.admits(flash) & MANAGER_RAM.admits(ram);
    print_largest(&manager)?;

    build(sh, "size", "everything")?;
    println!("With every feature:");
    fits &= FULL_FLASH.admits(flash_and_ram(&image)?.0);
    print_largest(&image)?;

    let options = Options {
        target: Some(CORTEX_M4),
        ..Options::default()
    };
    let libraries = places::target_dir().join("c-libraries/size");
    c_libraries::build(sh, &options, &libraries)?;
    println!("In C, transactions and directed routes, 8 slots:");
    let image = link_c(sh, &libraries, "-DMINIMAL")?;
    let (flash, ram) = flash_and_ram(&image)?;
    fits &= C_FLASH.admits(flash) & C_RAM.admits(ram);
    print_largest(&image)?;
    for (what, define) in [
        ("a manager for 32 nodes", "-DMANAGER"),
        (
            "that, counters, health, an SMA and the serial link",
            "-DBOX",
        ),
    ] {
        let (flash, ram) = flash_and_ram(&link_c(sh, &libraries, define)?)?;
        println!("With {what}: {flash} bytes of flash and {ram} of RAM");
    }
    ensure!(fits, "the firmware has outgrown a limit");
    Ok(())
}

fn build(sh: &Shell, program: &str, features: &str) -> Result<()> {
    firmware::cargo(sh, "build", "proof", CORTEX_M4)?
        .env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "z")
        .args(["--quiet", "--bin", program, "--features", features])
        .run()?;
    Ok(())
}

fn link_c(sh: &Shell, libraries: &Path, define: &str) -> Result<PathBuf> {
    let image = libraries.join("size");
    cmd!(sh, "arm-none-eabi-gcc -mcpu=cortex-m4 -mfloat-abi=hard -Os -Wall -Werror --specs=nano.specs -nostartfiles")
        .args(["-Wl,--gc-sections,--entry=main,-z,noexecstack", define, "tests/xtask/src/size/program.c", "-I"])
        .args([libraries, &libraries.join("libmadstack.a"), "-o".as_ref(), &image])
        .quiet()
        .run()?;
    Ok(image)
}

fn binutil(tool: &str, options: &[&str], image: &Path) -> Result<String> {
    let program = format!("arm-none-eabi-{tool}");
    let sh = Shell::new()?;
    Ok(cmd!(sh, "{program} {options...} {image}").read()?)
}

fn flash_and_ram(image: &Path) -> Result<(u64, u64)> {
    let table = binutil("size", &[], image)?;
    let numbers: Vec<u64> = table
        .split_whitespace()
        .filter_map(|word| word.parse().ok())
        .collect();
    let [text, data, bss] = numbers.first_chunk().context("`size` gave no figures")?;
    Ok((text + data, data + bss))
}

fn print_largest(image: &Path) -> Result<()> {
    println!("  largest symbols:");
    let symbols = binutil("nm", &["--size-sort", "--radix=d", "--demangle"], image)?;
    for (size, symbol) in symbols
        .lines()
        .rev()
        .take(LARGEST)
        .filter_map(|line| line.split_once(' '))
    {
        println!("  {:>8}  {symbol}", size.trim_start_matches('0'));
    }
    Ok(())
}
