//! Compares paths, which need not exist yet.

use std::path::{Component, Path, PathBuf};

/// With links followed, as far as the path exists yet.
pub fn real_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let follow = |mut place: PathBuf, part| {
        match part {
            Component::ParentDir => drop(place.pop()),
            _ => place.push(part),
        }
        place.canonicalize().unwrap_or(place)
    };
    path.components().fold(PathBuf::new(), follow)
}

/// The relative path from a folder to a file, with `/` on every system.
pub fn way(folder: &Path, file: &Path) -> String {
    let shared = folder.components().zip(file.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    let parts: Vec<_> =
        up.chain(file.components().skip(shared)).map(|part| part.as_os_str().to_string_lossy()).collect();
    parts.join("/")
}
