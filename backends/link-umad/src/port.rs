//! Finds ports in sysfs.

use std::net::Ipv6Addr;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use mad_core::wire::{Lid, PortNumber};

use crate::UmadError;
use crate::sys::Descriptor;

/// The capability of a port that has no QP0.
const IS_SM_DISABLED: u32 = 1 << 10;

/// One of the host's ports, as it was when it was found. It is displayed as `DEVICE:PORT`.
#[derive(Clone, Debug)]
pub struct Port {
    device: String,
    number: PortNumber,
    lid: Lid,
    /// The prefix, and then the port's GUID.
    gid: u128,
    lacks_qp0: bool,
    file_name: String,
    /// The device that has QP0 for it, if that is another.
    qp0_file_name: Option<String>,
    rank: Rank,
}

/// Worst first. The port that compares lowest is the default.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_down: bool,
    is_ethernet: bool,
    is_inactive: bool,
}

impl Port {
    /// Its LID, if it has one.
    pub fn lid(&self) -> Lid {
        self.lid
    }

    pub(crate) fn gid_prefix(&self) -> u64 {
        (self.gid >> 64) as u64
    }

    /// The device with QP1, and then the one with QP0 if that is another.
    pub(crate) fn device_files(&self) -> impl Iterator<Item = PathBuf> {
        let names = [&self.file_name].into_iter().chain(&self.qp0_file_name);
        names.map(|name| Path::new("/dev/infiniband").join(name))
    }

    /// It has the number of the device with QP0.
    pub(crate) fn issm_file(&self) -> PathBuf {
        let name = self.qp0_file_name.as_ref().unwrap_or(&self.file_name);
        Path::new("/dev/infiniband").join(name.replacen("umad", "issm", 1))
    }

    /// An adapter with several planes has QP0 on a device apart, with a port for each plane. As
    /// rdma-core does, this pairs the two by port GUID and IsSMDisabled.
    fn paired(&self, ports: &[Self]) -> Self {
        let is_partner = |other: &&Self| {
            other.lacks_qp0 != self.lacks_qp0
                && other.device != self.device
                && other.gid as u64 == self.gid as u64
                && self.gid as u64 != 0
                && !(self.rank.is_ethernet || other.rank.is_ethernet)
        };
        let (general, subnet) = match ports.iter().filter(is_partner).min_by_key(|port| port.rank) {
            None => return self.clone(),
            Some(partner) if self.lacks_qp0 => (self, partner),
            Some(partner) => (partner, self),
        };
        Self {
            qp0_file_name: Some(subnet.file_name.clone()),
            ..general.clone()
        }
    }

    /// The best port that matches. `classes` is `/sys/class`.
    pub(crate) fn find(
        classes: &Path,
        device: Option<&str>,
        number: Option<PortNumber>,
    ) -> Result<Self, UmadError> {
        let ports = Self::all(classes)?;
        let best = ports
            .iter()
            .filter(|port| device.is_none_or(|device| port.device == device))
            .filter(|port| number.is_none_or(|number| port.number == number))
            .min_by_key(|port| port.rank);
        best.map(|port| port.paired(&ports)).ok_or_else(|| {
            let names: Vec<_> = ports.iter().map(Self::to_string).collect();
            if names.is_empty() {
                UmadError::NoDevice
            } else {
                UmadError::NoSuchPort(names.join(", "))
            }
        })
    }

    fn all(classes: &Path) -> Result<Vec<Self>, UmadError> {
        let folder = classes.join("infiniband_mad");
        let entries = fs::read_dir(&folder).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => UmadError::NoDevice,
            _ => UmadError::Io(folder, error),
        })?;
        let mut ports: Vec<_> = entries
            .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
            .filter(|name| name.starts_with("umad"))
            .filter_map(|name| Self::read(classes, name))
            .collect();
        ports.sort_by_key(|port| (port.device.clone(), port.number.0));
        Ok(ports)
    }

    fn read(classes: &Path, file_name: String) -> Option<Self> {
        let entry = classes.join("infiniband_mad").join(&file_name);
        let device = line(&entry.join("ibdev"))?;
        let number = PortNumber(line(&entry.join("port"))?.parse().ok()?);
        let folder = classes.join(format!("infiniband/{device}/ports/{number}"));
        let [state, link_layer, lid, capabilities, gid] =
            ["state", "link_layer", "lid", "cap_mask", "gids/0"]
                .map(|name| line(&folder.join(name)).unwrap_or_default());
        let hex = |text: &str| u32::from_str_radix(text.trim_start_matches("0x"), 16).unwrap_or(0);
        Some(Self {
            device,
            number,
            lid: Lid(hex(&lid) as u16),
            gid: gid.parse().map_or(0, Ipv6Addr::to_bits),
            lacks_qp0: hex(&capabilities) & IS_SM_DISABLED != 0,
            file_name,
            qp0_file_name: None,
            rank: Rank {
                is_down: state.ends_with("DOWN"),
                is_ethernet: link_layer == "Ethernet",
                is_inactive: !state.ends_with("ACTIVE"),
            },
        })
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.device, self.number)
    }
}

fn line(path: &Path) -> Option<String> {
    let mut bytes = [0; 128];
    let file = Descriptor::open(path, libc::O_RDONLY).ok()?;
    let len = file.read(&mut bytes).ok()?;
    Some(str::from_utf8(bytes.get(..len)?).ok()?.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Devices `c` and `d` are the two of one adapter.
    const PORTS: [(&str, u8, &str, &str); 7] = [
        ("a", 1, "1: DOWN", "InfiniBand"),
        ("a", 2, "4: ACTIVE", "Ethernet"),
        ("b", 1, "2: INIT", "InfiniBand"),
        ("b", 2, "4: ACTIVE", "InfiniBand"),
        ("c", 1, "4: ACTIVE", "InfiniBand"),
        ("d", 1, "1: DOWN", "InfiniBand"),
        ("d", 2, "4: ACTIVE", "InfiniBand"),
    ];

    /// What is found on a host with the first `count` of `PORTS`.
    fn find(count: usize, device: Option<&str>, number: Option<u8>) -> Result<Port, UmadError> {
        let classes = tempfile::tempdir().unwrap();
        for (index, (device, number, state, layer)) in PORTS[..count].iter().enumerate() {
            let entry = format!("infiniband_mad/umad{index}");
            let port = format!("infiniband/{device}/ports/{number}");
            for (folder, name, text) in [
                (&entry, "ibdev", *device),
                (&entry, "port", &number.to_string()),
                (&port, "state", state),
                (&port, "link_layer", layer),
                (
                    &port,
                    "cap_mask",
                    if *device == "c" {
                        "0xa651ec48"
                    } else {
                        "0xa651e848"
                    },
                ),
                (
                    &format!("{port}/gids"),
                    "0",
                    &format!("fe80:0:0:7::{}", 1 + index.min(4)),
                ),
            ] {
                let folder = classes.path().join(folder);
                fs::create_dir_all(&folder).unwrap();
                fs::write(folder.join(name), format!("{text}\n")).unwrap();
            }
        }
        Port::find(classes.path(), device, number.map(PortNumber))
    }

    fn found(count: usize, device: Option<&str>, number: Option<u8>) -> String {
        find(count, device, number).map_or_else(|error| error.to_string(), |port| port.to_string())
    }

    #[test]
    fn the_default_port_is_up_then_infiniband_then_active() {
        let defaults = [1, 2, 3, 4].map(|count| found(count, None, None));
        assert_eq!(defaults, ["a:1", "a:2", "b:1", "b:2"]);
    }

    #[test]
    fn a_device_or_a_number_narrows_the_choice() {
        assert_eq!(found(4, Some("a"), None), "a:2");
        assert_eq!(found(4, Some("a"), Some(1)), "a:1");
        assert_eq!(found(4, None, Some(1)), "b:1");
    }

    #[test]
    fn the_two_devices_of_an_adapter_with_planes_are_one_port_by_either_name() {
        let files = |device, number| {
            let port = find(7, Some(device), number).unwrap();
            assert_eq!(port.gid_prefix(), 0xfe80 << 48 | 7);
            Vec::from_iter(
                port.device_files()
                    .map(|file| file.file_name().unwrap().to_owned()),
            )
        };
        assert_eq!(files("c", None), ["umad4", "umad6"]);
        assert_eq!(files("d", None), ["umad4", "umad6"]);
        assert_eq!(files("d", Some(1)), ["umad4", "umad5"]);
        assert_eq!(files("b", Some(2)), ["umad3"]);
    }

    #[test]
    fn errors_say_what_to_do() {
        assert!(found(0, None, None).contains("modprobe ib_umad"));
        assert!(found(2, Some("b"), None).ends_with("choose from a:1, a:2"));
    }
}
