//! Saving, so that a file is either whole or absent.

use crate::decode::Image;
use crate::link::Link;
use crate::resume::{self, PART_PREFIX, PART_SUFFIX, Saved};
use anyhow::Context;
use image::ImageFormat;
use smol::lock::RwLock;
use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tempfile::TempPath;

const MAX_STEM_CHARS: usize = 40;

pub struct Folder {
    pub path: PathBuf,
    /// With `--resume`.
    saved: Option<Saved>,
    /// Has a reader for each temporary file.
    writes: Arc<RwLock<()>>,
}

impl Folder {
    /// Also writes to the folder, to fail now and not once for each URL.
    pub fn create(path: &Path, resumes: bool) -> anyhow::Result<Self> {
        let saved = fs::create_dir_all(path)
            .and_then(|()| write_temporary(path, &[], resumes).map(drop))
            .and_then(|()| resumes.then(|| Saved::scan(path)).transpose())
            .with_context(|| format!("cannot use --out {}", path.display()))?;
        Ok(Self { path: path.to_owned(), saved, writes: Arc::default() })
    }

    pub async fn saved_earlier(&self, link: &Link) -> Option<Image> {
        self.saved.as_ref()?.find(link).await
    }

    pub async fn save(&self, link: &Link, format: ImageFormat, bytes: Vec<u8>) -> io::Result<()> {
        let (folder, resumes) = (self.path.clone(), self.saved.is_some());
        let writing = self.writes.read_arc().await;
        let (temporary, _writing) =
            smol::unblock(move || (write_temporary(&folder, &bytes, resumes), writing)).await;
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

    /// Waits until the threads of dropped attempts have removed their temporary files.
    pub async fn wait_for_writes(&self) {
        self.writes.write().await;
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
    let stem: String = last_segment
        .chars()
        .take_while(|&c| c != '.')
        .map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' })
        .take(MAX_STEM_CHARS)
        .collect();
    let extension = format.extensions_str().first().unwrap_or(&"img");
    if resumes {
        // A name that starts with `-` would pass for a flag.
        let stem = Some(stem.trim_start_matches('-')).filter(|stem| !stem.is_empty());
        return format!("{}-{}.{extension}", stem.unwrap_or("image"), resume::hash(link));
    }
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(text) as u32;
    format!("{:03}-{stem}-{hash:08x}.{extension}", index + 1)
}
