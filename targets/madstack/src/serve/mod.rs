//! `serve`, and the subcommands that start a server or speak to one.

mod board;
#[cfg(carries_libibumad)]
mod carried;
mod fault;
mod ibsim;
mod leftovers;
mod library;
mod process;
mod run;
mod status;
mod supervisor;

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::value_parser;
use mad_umad_server::{
    Backend, Connection, Listener, NetworkServer, SOCKET_VARIABLE, Server, Settings,
};
use rustix::process::{Resource, getrlimit, setrlimit};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

pub(crate) use self::fault::FaultArgs;
use self::ibsim::IbsimPorts;
pub(crate) use self::run::RunArgs;
pub(crate) use self::status::StatusArgs;
use crate::console::{self, Failure};
use crate::link::{FabricOptions, LinkChoice, check_real_link};
use crate::options::FaultOptions;
use crate::os::{AnyOs, OsOption};

/// Signals, as a descriptor that the server can stop for.
type Signals = SignalDelivery<UnixStream, WithRawSiginfo>;

/// Keep a fabric up for many clients, until a signal ends it
#[derive(Debug, clap::Args)]
#[command(after_help = "Start a program on it with: madstack run --link socket:PATH -- COMMAND")]
pub(crate) struct ServeArgs {
    /// Where to listen; only this user can connect
    #[arg(long, value_name = "PATH")]
    socket: PathBuf,
    #[command(flatten)]
    served: ServedOptions,
}

/// What to serve.
#[derive(Debug, clap::Args)]
struct ServedOptions {
    /// How many SMPs may await replies at once on each port [default: no limit]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    window: Option<u16>,
    /// Have the firmware on this serial line be that adapter of the simulated fabric; may be repeated
    #[arg(long, value_name = "DEVICE[@BAUD]=NODE", conflicts_with = "link")]
    serial: Vec<String>,
    #[command(flatten)]
    fabric: FabricOptions,
    #[command(flatten)]
    faults: FaultOptions,
    #[command(flatten)]
    backend: OsOption,
}

/// Which server to speak to.
#[derive(Debug, clap::Args)]
struct SocketOption {
    /// The server's socket [default: $MADSTACK_SOCKET, which `run` sets]
    #[arg(long, value_name = "PATH")]
    socket: Option<PathBuf>,
}

impl ServeArgs {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let signals = catch(&[SIGINT, SIGTERM, SIGHUP])?;
        let mut server = self.served.start(&self.socket, &self.served.settings()?)?;
        allow_many_clients();
        let what = self.served.fabric.describe();
        console::note(format_args!(
            "serving the {what} at {}",
            self.socket.display()
        ));
        serve_until(&mut server, &signals)?;
        console::check_capture(server.ports().finish_capture().err()).map(|()| ExitCode::SUCCESS)
    }
}

impl ServedOptions {
    /// The paths are absolute, since a program that gets these may change its directory.
    fn settings(&self) -> io::Result<Settings> {
        let mut settings = Settings::default();
        settings.fabric = match &self.fabric.fabric {
            Some(file) if Path::new(file).exists() => Some(std::path::absolute(file)?.into()),
            other => other.clone(),
        };
        settings.from.clone_from(&self.fabric.from);
        settings.window = self.window.unwrap_or(0);
        settings.faults.clone_from(&self.faults.faults);
        settings.seed = self.faults.seed;
        let pcap = self.faults.pcap.as_ref().map(std::path::absolute);
        settings.pcap = pcap.transpose()?.map(Into::into);
        Ok(settings)
    }

    fn start(&self, socket: &Path, settings: &Settings) -> Result<NetworkServer<AnyOs>> {
        let backend = match &self.fabric.link {
            None => simulate(settings)?,
            Some(LinkChoice::Ibsim(name)) => {
                check_real_link(self.backend.os, &self.faults)?;
                Box::new(IbsimPorts::connect(
                    name.clone(),
                    self.fabric.from.as_deref(),
                )?)
            }
            Some(_) => bail!("only a simulated fabric or --link ibsim can be served"),
        };
        let listener = Listener::bind(socket);
        let listener =
            listener.with_context(|| format!("cannot listen at {}", socket.display()))?;
        let (os, true_clock) = self.backend.os.open_with_true_clock()?;
        let mut host = settings.host(backend, os, true_clock)?;
        for option in &self.serial {
            board::add(host.engine.beneath(), option)
                .with_context(|| format!("--serial {option}"))?;
        }
        Ok(Server::new(listener, host, |os, source| {
            os.inner_mut().watch(source)
        })?)
    }
}

impl SocketOption {
    fn connect(&self) -> Result<Connection> {
        let named = || std::env::var_os(SOCKET_VARIABLE).map(PathBuf::from);
        let socket = self
            .socket
            .clone()
            .or_else(named)
            .context("give --socket PATH, or use this inside `madstack run`")?;
        Ok(Connection::new(&socket)?)
    }
}

fn simulate(settings: &Settings) -> Result<Box<dyn Backend>> {
    let mut backend = settings.simulate()?;
    if let Some(fabric) = backend.simulated() {
        console::warn_of_each(fabric.topology().warnings());
    }
    Ok(backend)
}

fn catch(signals: &[i32]) -> io::Result<Signals> {
    let (read, write) = UnixStream::pair()?;
    // Catching a hang-up would undo `nohup`, for us and for the command.
    let ignored = process::ignores_hangups().then_some(SIGHUP);
    let signals = signals.iter().filter(|&&signal| Some(signal) != ignored);
    let caught = Signals::with_pipe(read, write, WithRawSiginfo, signals.clone())?;
    signals.copied().for_each(process::unblock);
    Ok(caught)
}

fn serve_until(server: &mut NetworkServer<AnyOs>, signals: &Signals) -> Result<()> {
    server
        .run(signals.get_read().as_fd(), console::warn)
        .map_err(|error| Failure(format!("the server failed: {error}")).into())
}

/// Each open port takes two of the server's descriptors.
fn allow_many_clients() {
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.maximum;
    // The old limit will do for some hundreds.
    let _ = setrlimit(Resource::Nofile, limit);
}
