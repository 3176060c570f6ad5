//! A served fabric with a resident OpenSM.

use crate::{OPENSM, Running, Served, madstack_path, run, wait_for};

/// The lines of `iblinkinfo -l` whose port is Active.
pub fn active_ports(listing: &str) -> usize {
    listing.matches("Active/").count()
}

/// A server and its subnet manager. Dropping it ends both.
#[derive(Debug)]
pub struct Subnet {
    /// OpenSM. It comes first, so that it is ended first.
    pub manager: Running,
    /// The server.
    pub served: Served,
}

impl Subnet {
    /// Starts both with these options, and does not wait for the subnet to come up.
    pub fn start(serve_options: &str, opensm_options: &str) -> Self {
        let served = Served::start(madstack_path(), serve_options);
        let manager = Running::spawn(&mut served.client(&format!("{OPENSM} {opensm_options}")));
        Self { manager, served }
    }

    /// Starts both, and waits until this many ports are Active and the SA answers.
    pub fn up(serve_options: &str, ports: usize) -> Self {
        let subnet = Self::start(serve_options, "");
        subnet.wait_until_active(ports);
        wait_for("the SA", || {
            run(&mut subnet.served.client("saquery -c"))
                .status
                .success()
                .then_some(())
        });
        subnet
    }

    /// Waits until `iblinkinfo` sees this many Active ports.
    #[track_caller]
    pub fn wait_until_active(&self, ports: usize) {
        wait_for(&format!("{ports} Active ports"), || {
            let listing = run(&mut self.served.client("iblinkinfo -l -t 100")).stdout;
            (active_ports(&listing) == ports).then_some(())
        });
    }

    /// What a program prints, provided that it succeeds.
    #[track_caller]
    pub fn ask(&self, words: &str) -> String {
        run(&mut self.served.client(words)).success()
    }

    /// The same for one of infiniband-diags that needs an answer from OpenSM itself. By default
    /// they wait a second, which a loaded machine can miss.
    #[track_caller]
    pub fn ask_manager(&self, words: &str) -> String {
        self.ask(&format!("{words} -t 30000"))
    }
}
