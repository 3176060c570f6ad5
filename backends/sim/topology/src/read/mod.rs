//! Reads `ibnetdiscover` dumps and ibsim's files, which share a syntax.

mod assemble;
mod cables;
mod commands;
mod comment;
mod cursor;
mod error;
mod foreign;
mod line;
mod listing;
mod offer;
mod text;

use std::path::{Path, PathBuf};

use assemble::Assembler;
use error::{Cause, Located, Place};
use line::Line;

use crate::Topology;
pub use error::ReadError;

const MAX_INCLUDE_DEPTH: usize = 16;
const MAX_FILES: usize = Topology::MAX_NODES;
const MAX_LINE_BYTES: usize = 4096;

impl Topology {
    /// The most text that is read, included files and all.
    pub const MAX_FILE_BYTES: u64 = 512 << 20;

    /// Reads a topology file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, ReadError> {
        Reader::run(path.as_ref(), |reader| {
            let text = text::read(path.as_ref(), &mut reader.bytes_left);
            reader.read_first(&text.map_err(|cause| cause.at(Place::WHOLE_FILE))?)
        })
    }

    /// Reads the text of a topology file. Errors call it `name`.
    pub fn parse(text: &str, name: impl AsRef<Path>) -> Result<Self, ReadError> {
        Reader::run(name.as_ref(), |reader| reader.read_first(text))
    }
}

struct Reader {
    /// The first file and those that it includes. [`Place::file`] is an index into this.
    files: Vec<PathBuf>,
    bytes_left: u64,
    assembler: Assembler,
}

impl Reader {
    fn run(
        path: &Path,
        read: impl FnOnce(&mut Self) -> Result<(), Located>,
    ) -> Result<Topology, ReadError> {
        let mut reader = Self {
            files: vec![path.into()],
            bytes_left: Topology::MAX_FILE_BYTES,
            assembler: Assembler::default(),
        };
        let result = read(&mut reader).and_then(|()| reader.assembler.finish());
        let (mut topology, warnings) = result.map_err(|error| error.in_files(&reader.files))?;
        let describe = |warning: Located| warning.in_files(&reader.files).to_string();
        topology.warnings = warnings.into_iter().map(describe).collect();
        topology.files = reader.files;
        Ok(topology)
    }

    /// Reads the file that was named. If not one node comes of it, it is probably something else.
    fn read_first(&mut self, text: &str) -> Result<(), Located> {
        let result = self.read_text(text, 0, 0);
        if !self.assembler.is_empty() {
            return result;
        }
        let cause = match foreign::format_of(text) {
            Some(format) => Cause::Foreign(format),
            None if text.contains('\0') => Cause::NotText,
            None => result.map(|()| Cause::NoNodes)?,
        };
        Err(cause.at(Place::WHOLE_FILE))
    }

    fn read_text(&mut self, text: &str, file: u32, depth: usize) -> Result<(), Located> {
        for (text, line) in text::lines(text).zip(1..) {
            let place = Place { file, line };
            if text.len() > MAX_LINE_BYTES {
                return Err(Cause::LongLine.at(place));
            }
            let text = anstream::adapter::strip_str(text).to_string();
            match Line::parse(text::trim(&text)).map_err(|cause| cause.at(place))? {
                Line::Include(name) => self.include(name, place, depth + 1)?,
                line => self
                    .assembler
                    .take(line, place)
                    .map_err(|cause| cause.at(place))?,
            }
        }
        Ok(())
    }

    fn include(&mut self, name: &str, place: Place, depth: usize) -> Result<(), Located> {
        if depth > MAX_INCLUDE_DEPTH || self.files.len() > MAX_FILES {
            return Err(Cause::EndlessIncludes.at(place));
        }
        let beside = self.files[place.file as usize]
            .with_file_name("")
            .join(name);
        // ibsim looks in the working directory.
        let path = if beside.exists() { beside } else { name.into() };
        let text = text::read(&path, &mut self.bytes_left)
            .map_err(|cause| Cause::Include(name.into(), cause.into()).at(place))?;
        self.files.push(path);
        self.read_text(&text, self.files.len() as u32 - 1, depth)
    }
}
