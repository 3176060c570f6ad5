//! Finds ports in sysfs.

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use mad_core::wire::{Lid, PortNumber};

use crate::UmadError;
use crate::sys::Descriptor;

/// One of the host's ports, as it was when it was found. It is displayed as `DEVICE:PORT`.
#[derive(Clone, Debug)]
pub struct Port {
    device: String,
    number: PortNumber,
    lid: Lid,
    file_name: String,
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

    pub(crate) fn device_file(&self) -> PathBuf {
        Path::new("/dev/infiniband").join(&self.file_name)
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
        best.cloned().ok_or_else(|| {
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
        let [state, link_layer, lid] =
            ["state", "link_layer", "lid"].map(|name| line(&folder.join(name)).unwrap_or_default());
        Some(Self {
            device,
            number,
            lid: Lid(u16::from_str_radix(lid.trim_start_matches("0x"), 16).unwrap_or(0)),
            file_name,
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

    const PORTS: [(&str, u8, &str, &str); 4] = [
        ("a", 1, "1: DOWN", "InfiniBand"),
        ("a", 2, "4: ACTIVE", "Ethernet"),
        ("b", 1, "2: INIT", "InfiniBand"),
        ("b", 2, "4: ACTIVE", "InfiniBand"),
    ];

    /// What is found on a host with the first `count` of `PORTS`.
    fn found(count: usize, device: Option<&str>, number: Option<u8>) -> String {
        let classes = tempfile::tempdir().unwrap();
        for (index, (device, number, state, layer)) in PORTS[..count].iter().enumerate() {
            let entry = format!("infiniband_mad/umad{index}");
            let port = format!("infiniband/{device}/ports/{number}");
            for (folder, name, text) in [
                (&entry, "ibdev", *device),
                (&entry, "port", &number.to_string()),
                (&port, "state", state),
                (&port, "link_layer", layer),
            ] {
                let folder = classes.path().join(folder);
                fs::create_dir_all(&folder).unwrap();
                fs::write(folder.join(name), format!("{text}\n")).unwrap();
            }
        }
        Port::find(classes.path(), device, number.map(PortNumber))
            .map_or_else(|error| error.to_string(), |port| port.to_string())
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
    fn errors_say_what_to_do() {
        assert!(found(0, None, None).contains("modprobe ib_umad"));
        assert!(found(2, Some("b"), None).ends_with("choose from a:1, a:2"));
    }
}
