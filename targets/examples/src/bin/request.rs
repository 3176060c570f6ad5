//! Asks the node at a directed route for its name.

use mad_core::{Interface, Resources, attr::NodeDescription, wire::DirectedPath};
use {mad_link_sim::SimLink, mad_os_linux::LinuxOs};

fn main() -> anyhow::Result<()> {
    let route: DirectedPath = std::env::args().nth(1).unwrap_or("0,1,3".into()).parse()?;
    let mut resources = Resources::<8>::new();
    let mut ib = Interface::new(LinuxOs::new()?, SimLink::built_in(), &mut resources);
    println!("{}", ib.get::<NodeDescription>(route)?.text());
    Ok(())
}
