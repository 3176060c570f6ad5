//! A `madstack serve` that no other test shares.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::{Running, confine, run};

/// A running server. Dropping it ends it.
#[derive(Debug)]
pub struct Served {
    process: Running,
    madstack: PathBuf,
    /// Holds the socket, and is its programs' place for all their files.
    folder: TempDir,
}

impl Served {
    /// Starts the command at `madstack` with these options of `serve`, and waits until it listens.
    pub fn start(madstack: impl Into<PathBuf>, options: &str) -> Self {
        let (madstack, folder) = (madstack.into(), TempDir::new().expect("a temporary folder"));
        let mut process = Running::spawn(
            Command::new(&madstack)
                .args(["serve", "--socket", "socket"])
                .args(options.split_whitespace())
                .current_dir(&folder)
                .env("TMPDIR", folder.path()),
        );
        process.wait_for("it listens", |process| {
            process.output().contains("serving").then_some(())
        });
        let served = Self {
            process,
            madstack,
            folder,
        };
        let keep_library = r#"cp -P "${LD_LIBRARY_PATH%%:*}/libibumad.so.3" ."#;
        run(served.linked("run").args(["sh", "-c", keep_library])).success();
        served
    }

    /// The process, to signal it or read its warnings.
    pub fn process(&self) -> &Running {
        &self.process
    }

    /// A libibumad program with its arguments, which may follow `MADSTACK_NODE=NODE`.
    ///
    /// No `madstack run` stands between the test and the program, so killing it leaves nothing.
    pub fn client(&self, words: &str) -> Command {
        let mut command = Command::new("env");
        confine(&mut command, self.folder.path())
            .args(words.split_whitespace())
            .env("LD_LIBRARY_PATH", self.folder.path())
            .env("MADSTACK_SOCKET", "socket");
        command
    }

    /// A subcommand that takes `--link`, on this server.
    pub fn linked(&self, words: &str) -> Command {
        self.madstack(&format!("{words} --link socket:socket"))
    }

    /// A subcommand that takes `--socket`, on this server.
    pub fn control(&self, words: &str) -> Command {
        self.madstack(&format!("{words} --socket socket"))
    }

    /// Runs `madstack fault` with these arguments.
    pub fn fault(&self, words: &str) {
        run(&mut self.control(&format!("fault {words}"))).success();
    }

    /// What `madstack status` says.
    pub fn status(&self) -> Value {
        run(&mut self.control("status --format json"))
            .exited(0)
            .json()
    }

    fn madstack(&self, words: &str) -> Command {
        let mut command = Command::new(&self.madstack);
        command
            .args(words.split_whitespace())
            .current_dir(&self.folder)
            .env("TMPDIR", self.folder.path());
        command
    }
}
