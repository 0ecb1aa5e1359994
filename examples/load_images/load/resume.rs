//! `--resume`: the folder is the only record of what is done.
//!
//! An image is stored as `STEM-HASH.EXTENSION`, which every later release must find again:
//!
//! - `STEM` is for people, and is not compared.
//! - `HASH` is the first 32 lower-case hex digits of the SHA-256 of the URL, as the list has it,
//!   in UTF-8 and without the spaces and quotes around it.
//! - `EXTENSION` is `png`, `jpg`, `gif` or `webp`. The file holds the unpacked reply.
//!
//! A file gets that name only once it is whole. Until then it is `.resume-*.part`.

use super::decode::{Image, decode};
use crate::list::Link;
use fs4::{FileExt, TryLockError};
use sha2::{Digest, Sha256};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, fs::File, io};

pub const PART_PREFIX: &str = ".resume-";
pub const PART_SUFFIX: &str = ".part";

pub fn hash(Link { text, .. }: &Link) -> String {
    Sha256::digest(text)[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}

pub struct Saved {
    /// The files of earlier runs, by their hashes.
    files: HashMap<String, Vec<PathBuf>>,
    /// The system releases it however the process ends.
    _lock: File,
}

impl Saved {
    /// Locks the folder, and then removes the parts that a killed run left.
    pub fn scan(folder: &Path) -> io::Result<Self> {
        // Only Unix can lock the folder itself.
        let lock =
            if cfg!(unix) { File::open(folder) } else { File::create(folder.join(".lock")) }?;
        FileExt::try_lock(&lock).map_err(|error| match error {
            TryLockError::WouldBlock => io::Error::other("another run with --resume is using it"),
            TryLockError::Error(error) => error,
        })?;
        let mut files = HashMap::<_, Vec<_>>::new();
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if name.starts_with(PART_PREFIX) && name.ends_with(PART_SUFFIX) {
                fs::remove_file(&path).ok();
            } else if let Some((name, "png" | "jpg" | "gif" | "webp")) = name.rsplit_once('.') {
                let hash = name.rsplit('-').next().unwrap_or_default().to_owned();
                files.entry(hash).or_default().push(path);
            }
        }
        Ok(Self { files, _lock: lock })
    }

    /// A file counts only if it decodes, since a copy that broke off may have damaged it.
    pub async fn find(&self, link: &Link) -> Option<Image> {
        link.url.as_ref().ok()?;
        let paths = self.files.get(&hash(link))?.clone();
        let read = |path: &PathBuf| decode(&fs::read(path).ok()?).ok();
        blocking::unblock(move || paths.iter().find_map(read)).await
    }
}
