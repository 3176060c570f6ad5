//! An ibsim that no other test, and no user, shares.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use crate::{Running, confine};

/// A running ibsim. Dropping it ends it.
#[derive(Debug)]
pub struct Ibsim {
    process: Running,
    name: String,
    /// `ibsim-run` leaves a made-up sysfs in its working directory.
    folder: TempDir,
}

impl Ibsim {
    /// Starts `ibsim -s -n` on a file with this text, and waits until it listens.
    pub fn start(topology: &str) -> Self {
        Self::start_with("", topology)
    }

    /// The same with more options, such as the limits that a large fabric needs.
    pub fn start_with(options: &str, topology: &str) -> Self {
        let folder = TempDir::with_prefix("madstack-").expect("a temporary folder");
        let name = folder.path().file_name().expect("it has a name");
        let name = name.to_string_lossy().into_owned();
        fs::write(folder.path().join("fabric"), topology).expect("the folder is writable");
        let mut process = Running::spawn(
            Command::new("ibsim")
                .args(options.split_whitespace())
                .args(["-s", "-n", "fabric"])
                .current_dir(&folder)
                .env("IBSIM_SOCKNAME", &name),
        );
        // It says that it is ready before it has a socket.
        let socket = format!("@{name}:ctl");
        process.wait_for("ibsim listens", |_| {
            let bound = fs::read("/proc/net/unix").expect("/proc is mounted");
            String::from_utf8_lossy(&bound)
                .contains(&socket)
                .then_some(())
        });
        Self {
            process,
            name,
            folder,
        }
    }

    /// Its `IBSIM_SOCKNAME`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The argument for `--link`.
    pub fn link(&self) -> String {
        format!("ibsim:{}", self.name)
    }

    /// The process, to signal or measure it.
    pub fn process(&self) -> &Running {
        &self.process
    }

    /// A libibumad program with its arguments, set to run on this ibsim through `ibsim-run`.
    pub fn client(&self, words: &str) -> Command {
        let mut command = Command::new("ibsim-run");
        confine(&mut command, self.folder.path())
            .args(words.split_whitespace())
            .env("IBSIM_SOCKNAME", &self.name);
        command
    }
}
