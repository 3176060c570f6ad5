//! An InfiniBand fabric as data: nodes, ports and cables.
//!
//! - [`Topology::built_in`] and [`Topology::fat_tree`] generate one.
//! - [`Topology::read`] reads an `ibnetdiscover` dump or an ibsim file, and
//!   [`Topology::write_ibnetdiscover`] writes one.
//! - [`Topology::load`] takes what the command's `--fabric` option does.
//! - [`Topology::add`] and [`Topology::connect`] build one by hand.
//!
//! ```
//! use mad_topology::Topology;
//!
//! let fabric = Topology::load("fat-tree:36:2")?;
//! assert_eq!(fabric.nodes().len(), 702);
//!
//! let ca = &fabric[fabric.find("ca1")?];
//! let cable = ca.ports()[1].cable().unwrap();
//! assert_eq!(fabric[cable.peer.node].description, "switch1-1");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cable;
mod generate;
mod load;
mod lookup;
mod model;
mod node;
mod read;
mod write;

pub use cable::{Cable, KnownRate};
pub use generate::FatTreeError;
pub use load::LoadError;
pub use lookup::{LookupError, parse_guid};
pub use model::{Action, BuildError, Topology};
pub use node::{End, Node, NodeIndex, Port};
pub use read::ReadError;
