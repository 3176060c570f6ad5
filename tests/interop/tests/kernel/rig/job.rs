//! Commands that run in the guest. `guest/init` is the other end.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use super::PATIENCE;

#[derive(Clone, Debug)]
pub(crate) struct Jobs {
    serial: Arc<UnixStream>,
    /// Where each job's lines go, by its number.
    outputs: Arc<Mutex<Vec<Sender<String>>>>,
    console: PathBuf,
}

impl Jobs {
    pub(crate) fn new(serial: UnixStream, console: PathBuf) -> Self {
        let (serial, outputs) = (Arc::new(serial), Arc::default());
        let jobs = Self {
            serial,
            outputs,
            console,
        };
        let reader = jobs.clone();
        thread::spawn(move || reader.sort_lines());
        jobs
    }

    pub(crate) fn start(&self, command: &str) -> Job {
        assert!(!command.contains('\n'), "a job is one line");
        let (output, lines) = channel();
        let mut outputs = self.outputs.lock().unwrap();
        // If the guest has gone, the job never ends, and says so.
        let _ = writeln!(&*self.serial, "{} {command}", outputs.len());
        outputs.push(output);
        Job {
            jobs: self.clone(),
            command: command.to_owned(),
            lines,
            output: Vec::new(),
            pid: None,
            status: None,
        }
    }

    fn sort_lines(&self) {
        for line in BufReader::new(&*self.serial)
            .split(b'\n')
            .map_while(Result::ok)
        {
            if let Some((number, text)) = String::from_utf8_lossy(&line).split_once(' ')
                && let Ok(number) = number.parse::<usize>()
                && let Some(output) = self.outputs.lock().unwrap().get(number)
            {
                let _ = output.send(text.to_owned());
            }
        }
    }
}

/// A command in the guest. Dropping it kills the command's shell, so start a server with `exec`.
#[derive(Debug)]
pub(crate) struct Job {
    jobs: Jobs,
    command: String,
    lines: Receiver<String>,
    output: Vec<String>,
    pid: Option<String>,
    status: Option<String>,
}

impl Job {
    /// The lines that it has written so far.
    pub(crate) fn output(&mut self) -> &[String] {
        while let Ok(line) = self.lines.try_recv() {
            self.take_in(line);
        }
        &self.output
    }

    /// Whether it has ended. If it has failed, so does the test.
    pub(crate) fn has_ended(&mut self) -> bool {
        self.output();
        let failure = self.status.as_ref().filter(|status| *status != "0");
        assert_eq!(failure, None, "`{}` failed", self.command);
        self.status.is_some()
    }

    /// Blocks until it succeeds, and gives its output. If it needs the host, use
    /// [`Host::finish`](super::Host::finish).
    pub(crate) fn wait(&mut self) -> Vec<String> {
        while !self.has_ended() {
            assert!(self.await_line(), "`{}` never ended", self.command);
        }
        self.output.clone()
    }

    fn await_line(&mut self) -> bool {
        let line = self.lines.recv_timeout(PATIENCE);
        line.map(|line| self.take_in(line)).is_ok()
    }

    fn take_in(&mut self, line: String) {
        match line.split_once(' ') {
            Some(("pid", pid)) if self.pid.is_none() => self.pid = Some(pid.to_owned()),
            Some(("exit", status)) => self.status = Some(status.to_owned()),
            _ => self.output.push(line),
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.output();
        if thread::panicking() {
            let console = fs::read_to_string(&self.jobs.console).unwrap_or_default();
            eprintln!("`{}` wrote {:#?}\n{console}", self.command, self.output);
        }
        while self.pid.is_none() && self.await_line() {}
        if let (Some(pid), None) = (&self.pid, &self.status) {
            let _ = writeln!(&*self.jobs.serial, "- kill -9 {pid}");
            // The next test may want the class or port that it holds.
            while self.status.is_none() && self.await_line() {}
        }
    }
}
