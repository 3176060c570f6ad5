//! `run`.

use std::ffi::OsString;
use std::fmt::Display;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail};
use clap::ValueHint;
use mad_umad_engine::Transport;
use mad_umad_server::{IN_PROCESS_VARIABLE, NODE_VARIABLE, Remote, SOCKET_VARIABLE, Settings};

use super::supervisor::{self, Supervisor};
use super::{ServedOptions, allow_many_clients, leftovers, library, serve_until, simulate};
use crate::console;
use crate::link::LinkChoice;
use crate::options::create_capture;
use crate::os::OsChoice;

const EXAMPLES: &str = "\
Examples:
  madstack run -- ibnetdiscover
  madstack run --fault loss=0.05 -- sh -c 'opensm -o -f opensm.log; iblinkinfo'

MADSTACK_NODE in a process's environment attaches it at that node.
The exit status is the command's, or 128 plus the signal that ended it.
It is 127 if the command is missing, 126 if it cannot be run, and 2 for bad options.";

/// Run an unmodified libibumad program, such as OpenSM; it and its children share one fabric
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct RunArgs {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,

    /// Give each process a simulated fabric of its own, with no server
    #[arg(long, conflicts_with_all = ["link", "os", "serial"])]
    in_process: bool,

    #[command(flatten)]
    served: ServedOptions,
}

impl RunArgs {
    pub(crate) fn run(mut self) -> Result<ExitCode> {
        if !self.in_process && !self.has_server_options() {
            self.served.fabric.inherit();
        }
        // From here on no signal can leave the directory behind.
        let supervisor = Supervisor::new()?;
        let mut builder = tempfile::Builder::new();
        let scratch = builder
            .prefix("madstack-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()
            .context("cannot make a temporary directory")?;
        let mut settings = self.served.settings()?;
        settings.scratch = Some(scratch.path().into());

        let mut command = self.command(scratch.path())?;
        match &self.served.fabric.link {
            Some(LinkChoice::Socket(socket)) => self.use_server(socket, &mut command)?,
            None if self.in_process => {
                return run_in_process(scratch.path(), settings, &mut command, supervisor);
            }
            _ => return self.serve(scratch.path(), &settings, &mut command, supervisor),
        }
        supervisor.run(&mut command, supervisor::sleep_until)
    }

    /// The command, with our library and no fabric yet.
    fn command(&self, scratch: &Path) -> Result<Command> {
        let [program, arguments @ ..] = &self.command[..] else {
            bail!("give a command to run");
        };
        let mut command = Command::new(program);
        command.args(arguments);
        command.env("LD_LIBRARY_PATH", library::search_path(scratch)?);
        command.env_remove(IN_PROCESS_VARIABLE);
        command.env_remove(SOCKET_VARIABLE);
        // As for other subcommands, the option beats a node that our own environment names.
        command.envs(
            self.served
                .fabric
                .from
                .iter()
                .map(|node| (NODE_VARIABLE, node)),
        );
        Ok(command)
    }

    fn serve(
        &self,
        scratch: &Path,
        settings: &Settings,
        command: &mut Command,
        supervisor: Supervisor,
    ) -> Result<ExitCode> {
        let socket = scratch.join("socket");
        let mut server = self.served.start(&socket, settings)?;
        let status = supervisor.run(command.env(SOCKET_VARIABLE, &socket), |signals| {
            // Only now, so that the command keeps the limit that it would have had.
            allow_many_clients();
            serve_until(&mut server, signals)
        });
        leftovers::end(&mut server).unwrap_or_else(console::warn);
        with_capture(status, server.ports().finish_capture().err())
    }

    fn has_server_options(&self) -> bool {
        let ServedOptions {
            window,
            faults,
            backend,
            ..
        } = &self.served;
        window.is_some()
            || !self.served.serial.is_empty()
            || !faults.faults.is_empty()
            || faults.pcap.is_some()
            || backend.os != OsChoice::Linux
    }

    fn use_server(&self, socket: &Path, command: &mut Command) -> Result<()> {
        if self.has_server_options() {
            bail!("--window, --fault, --pcap and --os belong to the server: give them to `serve`");
        }
        Remote::new(socket, self.served.fabric.from.clone()).device()?;
        command.env(SOCKET_VARIABLE, path::absolute(socket)?);
        Ok(())
    }
}

fn run_in_process(
    scratch: &Path,
    mut settings: Settings,
    command: &mut Command,
    supervisor: Supervisor,
) -> Result<ExitCode> {
    // Bad options are better reported here than as a program that finds no device.
    let (os, true_clock) = OsChoice::Linux.open_with_true_clock()?;
    let pcap = settings.pcap.take();
    let mut backend = simulate(&settings)?;
    let topology = backend.simulated().map(|fabric| fabric.topology());
    // It stays open, so that a reader of a FIFO sees no end between two processes.
    let _capture = pcap
        .as_ref()
        .map(|path| create_capture(path.as_ref(), topology))
        .transpose()?;
    settings.host(backend, os, true_clock)?;

    let failure = scratch.join("capture-failure");
    (settings.pcap, settings.pcap_failure) = (pcap, Some(failure.clone().into()));
    command.env(IN_PROCESS_VARIABLE, serde_json::to_string(&settings)?);
    let status = supervisor.run(command, supervisor::sleep_until);
    with_capture(status, fs::read_to_string(failure).ok())
}

/// A capture that is cut short fails a command that has not failed by itself.
fn with_capture(status: Result<ExitCode>, failure: Option<impl Display>) -> Result<ExitCode> {
    let (status, capture) = (status?, console::check_capture(failure));
    if status == ExitCode::SUCCESS {
        return capture.map(|()| status);
    }
    capture.unwrap_or_else(console::warn);
    Ok(status)
}
