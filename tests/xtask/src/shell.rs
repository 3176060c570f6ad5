//! Running other programs, and the places where they work.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

/// The top of the checkout.
pub(crate) fn root() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.ancestors().nth(2).unwrap_or(xtask)
}

/// Where cargo builds.
pub(crate) fn target_dir() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// Where downloads and slow builds are kept. Every checkout shares it.
pub(crate) fn cache_dir() -> Result<PathBuf> {
    let configured = env::var_os("XDG_CACHE_HOME").filter(|dir| !dir.is_empty());
    let cache = configured
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cache")))
        .context("there is no cache directory: set XDG_CACHE_HOME or HOME")?;
    Ok(cache.join("madstack"))
}

/// Makes `path` an empty directory, whatever it held.
pub(crate) fn fresh_dir(path: PathBuf) -> Result<PathBuf> {
    if path.exists() {
        fs::remove_dir_all(&path).with_context(|| format!("cannot remove {}", path.display()))?;
    }
    fs::create_dir_all(&path).with_context(|| format!("cannot make {}", path.display()))?;
    Ok(path)
}

/// Copies a file or a folder, and makes the folders above its new place.
pub(crate) fn copy(from: &Path, to: &Path) -> Result<()> {
    let failure = || format!("cannot copy {} to {}", from.display(), to.display());
    if from.is_dir() {
        return fs::read_dir(from)
            .with_context(failure)?
            .try_for_each(|entry| {
                let name = entry?.file_name();
                copy(&from.join(&name), &to.join(name))
            });
    }
    fs::create_dir_all(to.parent().unwrap_or(to))
        .and_then(|()| fs::copy(from, to).map(drop))
        .with_context(failure)
}

/// Runs `rustc --print WHAT`, for an answer of one line.
pub(crate) fn ask_rustc(what: &str) -> Result<String> {
    let answer = Command::new("rustc").args(["--print", what]).read()?;
    Ok(answer.trim_end().into())
}

/// `cargo SUBCOMMAND`, at the top of the checkout.
pub(crate) fn cargo(subcommand: &str) -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(root()).arg(subcommand);
    cargo
}

/// Builds one of the workspace's programs with optimisation, and runs it.
pub(crate) fn run_package(package: &str, arguments: &[String]) -> Result<()> {
    cargo("run")
        .args(["--quiet", "--release", "--package", package, "--"])
        .args(arguments)
        .run()
}

/// Runs a command to its end. A failure names the command.
pub(crate) trait Run {
    /// Lets it write to the terminal.
    fn run(&mut self) -> Result<()>;

    /// Gives its standard output.
    fn read(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        self.stdout(Stdio::inherit()).read().map(drop)
    }

    fn read(&mut self) -> Result<String> {
        let program = self.get_program().display().to_string();
        let output = self
            .stderr(Stdio::inherit())
            .output()
            .with_context(|| format!("cannot start {program}; is it installed?"))?;
        let arguments: Vec<_> = self.get_args().map(|a| a.to_string_lossy()).collect();
        let (arguments, status) = (arguments.join(" "), output.status);
        ensure!(status.success(), "`{program} {arguments}`: {status}");
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
