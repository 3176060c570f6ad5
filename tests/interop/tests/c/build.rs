//! Builds the C libraries as a user does, and compiles C against them.

use std::path::{Path, PathBuf};
use std::process::Command;

use mad_interop::{run, workspace_root};
use tempfile::TempDir;

/// Everything in C here and in the examples is compiled with these.
pub(crate) const WARNINGS: [&str; 4] = ["-Wall", "-Wextra", "-Wconversion", "-Werror"];

/// Runs `cargo xtask c-libraries` with `options`, and gives the folder that it filled.
pub(crate) fn libraries(options: &str) -> PathBuf {
    build(options, &[])
}

/// Like [`libraries`], but much quicker, for archives that will not be run.
pub(crate) fn unoptimised_libraries(options: &str) -> PathBuf {
    let profile = [
        ("CARGO_PROFILE_C_LIBRARY_OPT_LEVEL", "0"),
        ("CARGO_PROFILE_C_LIBRARY_LTO", "false"),
    ];
    build(options, &profile)
}

fn build(options: &str, variables: &[(&str, &str)]) -> PathBuf {
    let name = format!("for-tests{}", options.replace(' ', ""));
    let tests = std::env::current_exe().expect("the test has a path");
    let out = tests.with_file_name(name);
    // A cold build can outlast the patience of `run`.
    let output = Command::new(env!("CARGO"))
        .current_dir(workspace_root())
        .args(["xtask", "c-libraries", "--out"])
        .arg(&out)
        .args(options.split_whitespace())
        .envs(variables.iter().copied())
        .output()
        .expect("cargo runs");
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "cannot build:\n{errors}");
    out
}

/// A linked file, which goes when this is dropped.
#[derive(Debug)]
pub(crate) struct Linked {
    folder: TempDir,
    name: &'static str,
}

impl Linked {
    /// Runs `compiler` at the top of the checkout, to make a file called `name`.
    #[track_caller]
    pub(crate) fn new(compiler: &mut Command, name: &'static str) -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        let linked = Self { folder, name };
        let compiler = compiler.current_dir(workspace_root()).arg("-o");
        run(compiler.arg(linked.path())).success();
        linked
    }

    /// Where it is.
    pub(crate) fn path(&self) -> PathBuf {
        self.folder().join(self.name)
    }

    /// A folder that holds nothing else.
    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }
}

/// A compiler that finds the headers in `libraries`. White space divides `words` into arguments.
pub(crate) fn compiler(program: &str, libraries: &Path, words: &str) -> Command {
    let mut compiler = Command::new(program);
    compiler
        .args(WARNINGS)
        .args(["-g", "-O1", "-I"])
        .arg(libraries);
    compiler.args(words.split_whitespace());
    compiler
}

/// `program` under valgrind, which fails it for any bad access or leak.
pub(crate) fn valgrind(program: &Linked) -> Command {
    let mut valgrind = Command::new("valgrind");
    valgrind
        .args(["--quiet", "--fair-sched=yes", "--error-exitcode=99"])
        .args(["--leak-check=full", "--errors-for-leak-kinds=all"])
        .arg(program.path());
    valgrind
}
