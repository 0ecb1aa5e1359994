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

use crate::decode::{Image, measure};
use crate::link::Link;
use sha2::{Digest, Sha256};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub const PART_PREFIX: &str = ".resume-";
pub const PART_SUFFIX: &str = ".part";

pub fn hash(Link { text, .. }: &Link) -> String {
    Sha256::digest(text)[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The files of earlier runs, by their hashes.
pub struct Saved(HashMap<String, Vec<PathBuf>>);

impl Saved {
    /// Also removes the parts that a killed run left.
    pub fn scan(folder: &Path) -> io::Result<Self> {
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
        Ok(Self(files))
    }

    /// A file that was cut short since, as by a copy that broke off, doesn't count.
    pub async fn find(&self, link: &Link) -> Option<Image> {
        link.url.as_ref().ok()?;
        let paths = self.0.get(&hash(link))?.clone();
        smol::unblock(move || paths.iter().find_map(|path| measure(&fs::read(path).ok()?))).await
    }
}
