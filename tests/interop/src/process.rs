//! Child processes that can neither hang a test nor outlive it.

use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use tempfile::NamedTempFile;

/// Only a hang takes this long, however loaded the machine.
const PATIENCE: Duration = Duration::from_secs(120);
const PAUSE: Duration = Duration::from_millis(5);
/// How much of each child's output a failing test shows.
const LAST_LINES: usize = 20;

/// Polls until `check` gives a value.
#[track_caller]
pub fn wait_for<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = check() {
            return value;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        thread::sleep(PAUSE);
    }
}

/// Runs `command` to its end.
#[track_caller]
pub fn run(command: &mut Command) -> Finished {
    Running::spawn(command).finish()
}

/// A child that is killed when this is dropped. Its output goes to files, so it never blocks.
#[derive(Debug)]
pub struct Running {
    name: String,
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    /// Starts `command` with no input.
    #[track_caller]
    pub fn spawn(command: &mut Command) -> Self {
        let name = format!("{command:?}");
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().expect("a temporary file"));
        let handle = |file: &NamedTempFile| file.reopen().expect("a second handle");
        let child = command
            .stdin(Stdio::null())
            .stdout(handle(&stdout))
            .stderr(handle(&stderr))
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start {name}: {error}; is it installed?"));
        Self {
            name,
            child,
            stdout,
            stderr,
        }
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Sends it the signal called `name`, such as `INT`.
    pub fn signal(&self, name: &str) {
        let script = format!("kill -s {name} {}", self.id());
        run(Command::new("sh").args(["-c", &script])).success();
    }

    /// What it has printed so far, on stdout and then on stderr.
    pub fn output(&self) -> String {
        text(&self.stdout) + &text(&self.stderr)
    }

    /// Polls until `check` gives a value. The child must not end first.
    #[track_caller]
    pub fn wait_for<T>(&mut self, what: &str, mut check: impl FnMut(&Self) -> Option<T>) -> T {
        wait_for(what, || {
            let ended = self.status();
            let value = check(self);
            if let (None, Some(status)) = (&value, ended) {
                panic!(
                    "{} ended ({status}) before {what}:\n{}",
                    self.name,
                    self.output()
                );
            }
            value
        })
    }

    /// Waits for it to end.
    #[track_caller]
    pub fn finish(mut self) -> Finished {
        let status = wait_for(&format!("the end of {}", self.name), || self.status());
        Finished {
            name: self.name.clone(),
            status,
            stdout: text(&self.stdout),
            stderr: text(&self.stderr),
        }
    }

    fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().expect("the child is ours")
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Both fail harmlessly if it has been waited for.
        let _ = self.child.kill();
        let _ = self.child.wait();
        if thread::panicking() {
            let said = self.output();
            let last = said
                .lines()
                .skip(said.lines().count().saturating_sub(LAST_LINES));
            eprintln!("{} last said:", self.name);
            last.for_each(|line| eprintln!("  {line}"));
        }
    }
}

fn text(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).expect("the file is still there")).into()
}

/// What a program left.
#[derive(Debug)]
pub struct Finished {
    name: String,
    /// How it ended.
    pub status: ExitStatus,
    /// Its results.
    pub stdout: String,
    /// Its warnings and errors.
    pub stderr: String,
}

impl Finished {
    /// Its stdout, provided that it succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        self.exited(0).stdout
    }

    /// Asserts its exit status.
    #[track_caller]
    pub fn exited(self, code: i32) -> Self {
        let (name, stdout, stderr) = (&self.name, &self.stdout, &self.stderr);
        assert_eq!(self.status.code(), Some(code), "{name}\n{stdout}{stderr}");
        self
    }

    /// Its stdout as JSON.
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}
