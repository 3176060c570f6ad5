//! Makes the fabric that a `--fabric` argument names.

use std::ffi::OsStr;

use crate::{FatTreeError, ReadError, Topology};

/// Why a fabric could not be loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The text is not of the form that a fat tree has.
    #[error("{0:?} is not fat-tree:RADIX:LEVELS, as in fat-tree:36:2")]
    FatTreeSyntax(String),
    /// There is no such fat tree.
    #[error(transparent)]
    FatTree(#[from] FatTreeError),
    /// The file was refused.
    #[error(transparent)]
    Read(#[from] ReadError),
}

impl Topology {
    /// Generates `fat-tree:RADIX:LEVELS`, or else reads the file of that name.
    pub fn load(fabric: impl AsRef<OsStr>) -> Result<Self, LoadError> {
        let text = fabric.as_ref().to_string_lossy();
        let Some(shape) = text.strip_prefix("fat-tree:") else {
            return Ok(Self::read(fabric.as_ref())?);
        };
        let (radix, levels) =
            parse_shape(shape).ok_or_else(|| LoadError::FatTreeSyntax(text.into()))?;
        Ok(Self::fat_tree(radix, levels)?)
    }
}

fn parse_shape(text: &str) -> Option<(u32, u32)> {
    let (radix, levels) = text.split_once(':')?;
    Some((radix.parse().ok()?, levels.parse().ok()?))
}
