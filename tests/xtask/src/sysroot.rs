//! Gets `core` or `std` for a target.
//!
//! A target that rustup has installed is used as it is. Any other is built once from the
//! compiler's own sources, into a private sysroot in the cache. That one step needs unstable
//! switches; madstack itself is always compiled by plain stable cargo.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{env, thread};

use anyhow::{Context, Result};
use xshell::{Cmd, Shell, cmd};

use crate::places;

/// Where the library's sources lie in a toolchain, and in conda-forge's `rust-src`.
const SOURCES: &str = "lib/rustlib/src/rust/library";

/// The package whose build brings the library's with it.
const EMPTY_PACKAGE: &str = r#"
[package]
name = "empty"
edition = "2024"

[lib]
path = "lib.rs"

[workspace]
"#;

/// A target, and how much of the standard library we need on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Target {
    pub(crate) triple: &'static str,
    /// The crates to build, as `-Zbuild-std` takes them.
    pub(crate) crates: &'static str,
    /// Whether programs are linked and run, so that optimising the library pays.
    pub(crate) runs: bool,
}

/// `cargo SUBCOMMAND --target ...`, with a standard library for each of `targets`.
pub(crate) fn cargo<'s>(sh: &'s Shell, subcommand: &str, targets: &[Target]) -> Result<Cmd<'s>> {
    // The variable would replace the flags below, so its words join them instead.
    let inherited = env::var("RUSTFLAGS").unwrap_or_default();
    let mut cargo = cmd!(sh, "cargo {subcommand}").env_remove("RUSTFLAGS");
    for (target, sysroot) in targets.iter().zip(prepare(targets)?) {
        let mut flags: Vec<_> = inherited.split_whitespace().map(String::from).collect();
        flags.extend(sysroot.map(|dir| format!("--sysroot={}", dir.display())));
        let setting = format!("target.{}.rustflags={flags:?}", target.triple);
        cargo = cargo.args(["--target", target.triple, "--config", &setting]);
    }
    Ok(cargo)
}

/// Gives each target's private sysroot, or `None` where the toolchain has the target.
pub(crate) fn prepare(targets: &[Target]) -> Result<Vec<Option<PathBuf>>> {
    let compiler = &Compiler::find()?;
    // Compiling `core` keeps only one processor busy.
    thread::scope(|scope| {
        let builds: Vec<_> = targets
            .iter()
            .map(|&target| scope.spawn(move || compiler.sysroot_for(target)))
            .collect();
        builds
            .into_iter()
            .map(|build| build.join().ok().context("a sysroot's build panicked")?)
            .collect()
    })
}

struct Compiler {
    release: String,
    host: String,
    toolchain: PathBuf,
    cache: PathBuf,
}

impl Compiler {
    fn find() -> Result<Self> {
        let sh = Shell::new()?;
        let version = cmd!(sh, "rustc -vV").read()?;
        let field = |name| {
            let value = version.lines().find_map(|line| line.strip_prefix(name));
            value.with_context(|| format!("`rustc -vV` gave no `{name}`"))
        };
        let (release, commit) = (field("release: ")?, field("commit-hash: ")?);
        Ok(Self {
            release: release.into(),
            host: field("host: ")?.into(),
            toolchain: cmd!(sh, "rustc --print sysroot").read()?.into(),
            cache: places::cache_dir()?.join(format!("rust-{release}-{commit:.9}")),
        })
    }

    fn sysroot_for(&self, target: Target) -> Result<Option<PathBuf>> {
        let Target { triple, crates, .. } = target;
        if libraries_in(&self.toolchain, target).is_dir() {
            return Ok(None);
        }
        let name = format!("{triple}-{}", crates.replace(',', "-"));
        let sysroot = self.cached(&name, |dir| self.build(target, dir));
        sysroot.map(Some).with_context(|| {
            format!("cannot build `{crates}` for {triple}; try `rustup target add {triple}`")
        })
    }

    fn build(&self, target: Target, sysroot: &Path) -> Result<()> {
        eprintln!("Building `{}` for {}, once", target.crates, target.triple);
        let work = sysroot.join("work");
        let sh = places::shell()?;
        sh.write_file(work.join("Cargo.toml"), EMPTY_PACKAGE)?;
        sh.write_file(work.join("lib.rs"), "#![no_std]")?;
        let opt_level = if target.runs { "3" } else { "0" };
        // `panic_abort` is refused unless it was itself built to abort.
        let aborts = target.crates.contains("panic_abort");
        cmd!(sh, "cargo build")
            .quiet()
            .envs(aborts.then_some(("CARGO_PROFILE_RELEASE_PANIC", "abort")))
            .args(["--quiet", "--release", "--target", target.triple])
            .arg(format!("-Zbuild-std={}", target.crates))
            .arg("--manifest-path")
            .arg(work.join("Cargo.toml"))
            .env("CARGO_TARGET_DIR", &work)
            .env("CARGO_PROFILE_RELEASE_OPT_LEVEL", opt_level)
            // Link-time optimisation needs bitcode, which rustup's libraries have too.
            .env("CARGO_ENCODED_RUSTFLAGS", "-Cembed-bitcode=yes")
            .env("RUSTC_BOOTSTRAP", "1")
            .env("RUSTC", self.with_sources(&sh, &work)?)
            .run()?;
        let libraries = libraries_in(sysroot, target);
        fs::create_dir_all(&libraries)?;
        for file in fs::read_dir(work.join(target.triple).join("release/deps"))? {
            let file = file?;
            if file.path().extension().is_some_and(|kind| kind == "rlib") {
                fs::rename(file.path(), libraries.join(file.file_name()))?;
            }
        }
        Ok(fs::remove_dir_all(work)?)
    }

    /// A compiler whose sysroot has the library's sources, which is where Cargo looks for them.
    fn with_sources(&self, sh: &Shell, work: &Path) -> Result<PathBuf> {
        let rustc = self.toolchain.join("bin/rustc");
        if self.toolchain.join(SOURCES).is_dir() {
            return Ok(rustc);
        }
        let rustlib = sh.create_dir(work.join("lib/rustlib"))?;
        let host = self.toolchain.join("lib/rustlib").join(&self.host);
        let sources = self.download_sources(sh)?.join("lib/rustlib/src");
        let wrapper = work.join("rustc");
        cmd!(sh, "ln --symbolic {host} {sources} {rustlib}")
            .quiet()
            .run()?;
        cmd!(sh, "ln --symbolic {rustc} {work}/real-rustc")
            .quiet()
            .run()?;
        let script = r#"#!/bin/sh
exec "${0%/*}/real-rustc" --sysroot="${0%/*}" "$@"
"#;
        // Another thread's fork could hold a file of ours open for writing, and so keep it from running.
        cmd!(sh, "install /dev/stdin {wrapper}")
            .stdin(script)
            .quiet()
            .run()?;
        Ok(wrapper)
    }

    fn download_sources(&self, sh: &Shell) -> Result<PathBuf> {
        let release = &self.release;
        self.cached("rust-src", |prefix| {
            cmd!(sh, "micromamba create --quiet --yes --no-deps --channel conda-forge --prefix {prefix} rust-src={release}")
                .run()
                .context("no library sources: run `rustup component add rust-src`")
        })
    }

    /// The cache's directory `name`, which `make` fills the first time. Other threads and
    /// processes wait for it, and an interrupted attempt leaves nothing that looks finished.
    fn cached(&self, name: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let path = |suffix| self.cache.join(format!("{name}{suffix}"));
        let (finished, partial) = (path(""), path(".partial"));
        let lock = fs::create_dir_all(&self.cache)
            .and_then(|()| File::create(path(".lock")))
            .with_context(|| format!("cannot write to {}", self.cache.display()))?;
        lock.lock()?;
        if !finished.is_dir() {
            if partial.exists() {
                fs::remove_dir_all(&partial)?;
            }
            make(&partial)?;
            fs::rename(partial, &finished)?;
        }
        Ok(finished)
    }
}

fn libraries_in(sysroot: &Path, target: Target) -> PathBuf {
    sysroot.join("lib/rustlib").join(target.triple).join("lib")
}
