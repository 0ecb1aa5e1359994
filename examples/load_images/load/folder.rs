//! Saving, so that a file is either whole or absent.

use super::resume::{self, PART_PREFIX, PART_SUFFIX, Saved};
use crate::list::Link;
use anyhow::Context;
use image::ImageFormat;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use tempfile::TempPath;
use tokio::task::spawn_blocking;

const MAX_STEM_CHARS: usize = 40;

pub struct Folder {
    pub path: PathBuf,
    /// With `--resume`.
    pub saved: Option<Saved>,
}

impl Folder {
    /// Also writes to the folder, to fail now and not once for each URL.
    pub fn open(path: &Path, resumes: bool) -> anyhow::Result<Self> {
        let saved = fs::create_dir_all(path)
            .and_then(|()| resumes.then(|| Saved::scan(path)).transpose())
            .and_then(|saved| write_temporary(path, &[], resumes).map(|_| saved))
            .with_context(|| format!("cannot use --out {}", path.display()))?;
        Ok(Self { path: path.to_owned(), saved })
    }

    pub async fn save(&self, link: &Link, format: ImageFormat, bytes: Vec<u8>) -> io::Result<()> {
        let (folder, resumes) = (self.path.clone(), self.saved.is_some());
        let temporary = spawn_blocking(move || write_temporary(&folder, &bytes, resumes)).await?;
        // The thread outlives a dropped attempt. Renaming here means that only an `ok` has a file.
        Ok(temporary?.persist(self.path.join(file_name(link, format, resumes)))?)
    }

    /// Whether the other images would meet this error too.
    pub fn is_unusable(&self, error: &io::Error) -> bool {
        use ErrorKind::*;
        let kinds =
            [StorageFull, QuotaExceeded, FileTooLarge, ReadOnlyFilesystem, PermissionDenied];
        kinds.contains(&error.kind()) || !self.path.is_dir()
    }
}

fn write_temporary(folder: &Path, bytes: &[u8], resumes: bool) -> io::Result<TempPath> {
    let mut builder = tempfile::Builder::new();
    if resumes {
        builder.prefix(PART_PREFIX).suffix(PART_SUFFIX);
    }
    // `tempfile_in` would make the file private to its owner.
    let mut file = builder.make_in(folder, |path| File::create_new(path))?;
    file.as_file_mut().write_all(bytes)?;
    file.as_file().sync_data()?;
    Ok(file.into_temp_path())
}

/// Such as `007-cat-9f3a61c2.png`. The position keeps the URLs of one run apart, and the hash those
/// of different runs. Nothing from the URL gets in that could mean something in a path.
fn file_name(link @ Link { index, text, .. }: &Link, format: ImageFormat, resumes: bool) -> String {
    let path = text.split(['?', '#']).next().unwrap_or_default();
    let last_segment = path.rsplit('/').next().unwrap_or_default();
    let name = last_segment.chars().take_while(|&c| c != '.').take(MAX_STEM_CHARS);
    let stem: String =
        name.map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect();
    let extension = format.extensions_str().first().unwrap_or(&"img");
    if resumes {
        // A name that starts with `-` would pass for a flag.
        let stem = Some(stem.trim_start_matches('-')).filter(|stem| !stem.is_empty());
        return format!("{}-{}.{extension}", stem.unwrap_or("image"), resume::hash(link));
    }
    format!("{:03}-{stem}-{:.8}.{extension}", index + 1, resume::hash(link))
}
