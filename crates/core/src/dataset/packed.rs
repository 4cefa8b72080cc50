//! Reads a file of text through gzip, if it is packed so.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::MultiGzDecoder;

use super::unreadable;
use crate::{Problem, limits};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// The content decides, since browsers unpack a download and keep its name.
pub(super) fn unpack<'a>(file: impl Read + 'a) -> Result<Box<dyn Read + 'a>, Problem> {
    let mut file = BufReader::new(file);
    if !file.fill_buf().map_err(unreadable)?.starts_with(&GZIP_MAGIC) {
        return Ok(Box::new(file));
    }
    Ok(Box::new(Bounded { file: MultiGzDecoder::new(file), bytes: 0 }))
}

struct Bounded<R> {
    file: R,
    bytes: usize,
}

impl<R: Read> Read for Bounded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let damaged =
            |error| io::Error::other(format!("its gzip data is damaged or cut off ({error}); fetch it again"));
        let length = self.file.read(buffer).map_err(damaged)?;
        self.bytes += length;
        limits::get().unpacked_bytes.check("its unpacked size", self.bytes).map_err(io::Error::other)?;
        Ok(length)
    }
}
