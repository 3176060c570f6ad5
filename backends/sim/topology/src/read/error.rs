//! What can be wrong with a topology file, and where.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use mad_core::wire::Guid;

use super::{MAX_FILES, MAX_INCLUDE_DEPTH, MAX_LINE_BYTES};
use crate::{BuildError, KnownRate, Topology};

/// Why a topology file was refused. It prints as `FILE:LINE: CAUSE`.
#[derive(Debug, thiserror::Error)]
pub struct ReadError {
    file: PathBuf,
    line: Option<u32>,
    cause: Cause,
}

impl ReadError {
    /// The file at fault, which may be an included one.
    pub fn file(&self) -> &Path {
        &self.file
    }

    /// The line at fault, counting from 1, unless it is the whole file.
    pub const fn line(&self) -> Option<u32> {
        self.line
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:", self.file.display())?;
        if let Some(line) = self.line {
            write!(f, "{line}:")?;
        }
        write!(f, " {}", self.cause)
    }
}

/// Text from the file is shown with `{:?}`, which escapes it.
#[derive(Debug, thiserror::Error)]
pub(super) enum Cause {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("a topology has at most {} MiB of text", Topology::MAX_FILE_BYTES >> 20)]
    LargeFile,
    #[error("this is not a text file; if it is compressed, unpack it first")]
    NotText,
    #[error(
        "this is {0}, and not a topology file; save the output of `ibnetdiscover` or of \
         `madstack discover --format ibnetdiscover` instead"
    )]
    Foreign(&'static str),
    #[error("a line has at most {MAX_LINE_BYTES} bytes")]
    LongLine,
    #[error("there are no nodes; each starts with a line such as: Switch 8 \"name\"")]
    NoNodes,
    #[error("cannot include {0:?}: {1}")]
    Include(String, Box<Cause>),
    #[error(
        "includes go over {MAX_INCLUDE_DEPTH} deep or {MAX_FILES} files; does a file include itself?"
    )]
    EndlessIncludes,
    #[error("expected {what}, found {}", found_text(.found))]
    Expected { what: &'static str, found: String },
    #[error("{0:?} is not a kind of node; the kinds are Switch, Ca, Hca and Rt")]
    UnknownKind(String),
    #[error("{0:?} is not a setting")]
    UnknownSetting(String),
    #[error("ibsim's {0:?} has no counterpart here")]
    Command(String),
    #[error("an Error for one attribute must be for a whole node, and at the rate 100")]
    PartialAttributeError,
    #[error("ibsim's port aliases (@) are not supported; link to \"MODULE#NODE\"[PORT] instead")]
    Alias,
    #[error("this link line comes before any node")]
    LinkWithoutNode,
    #[error("there is already a node {id:?}, from line {line}")]
    SameId { id: String, line: u32 },
    #[error("GUID {guid} already belongs to {id:?}, from line {line}")]
    SameGuid { guid: Guid, id: String, line: u32 },
    #[error("unknown peer {0:?}: no node has that id; is the file cut short?")]
    UnknownPeer(String),
    #[error("{cause}, by line {line}")]
    Conflict { cause: BuildError, line: u32 },
    #[error("the ends of this cable have no {what} in common; the other is on line {line}")]
    NothingInCommon { what: &'static str, line: u32 },
    #[error(
        "one end of this cable says {}, and the other, on line {line}, says {}; it runs at {rate}",
        .ends[0], .ends[1]
    )]
    EndsDisagree {
        ends: [KnownRate; 2],
        line: u32,
        rate: KnownRate,
    },
    #[error("this cable's rate can be read only as far as {0}; its ports report no more than that")]
    UnknownRate(KnownRate),
    #[error(transparent)]
    Build(#[from] BuildError),
}

fn found_text(found: &str) -> String {
    match found {
        "" => "the end of the line".into(),
        _ => format!("{found:?}"),
    }
}

impl Cause {
    pub(super) const fn at(self, place: Place) -> Located {
        Located { place, cause: self }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub(super) file: u32,
    pub(super) line: u32,
}

impl Place {
    pub(super) const WHOLE_FILE: Self = Self { file: 0, line: 0 };
}

#[derive(Debug)]
pub(super) struct Located {
    place: Place,
    cause: Cause,
}

impl Located {
    pub(super) fn in_files(self, files: &[PathBuf]) -> ReadError {
        ReadError {
            file: files[self.place.file as usize].clone(),
            line: Some(self.place.line).filter(|&line| line != 0),
            cause: self.cause,
        }
    }
}
