//! Saving, so that a file is either whole or absent.

use crate::link::Link;
use anyhow::Context;
use image::ImageFormat;
use smol::lock::RwLock;
use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tempfile::TempPath;

const MAX_STEM_CHARS: usize = 40;

pub struct Folder {
    path: PathBuf,
    /// Has a reader for each temporary file.
    writes: Arc<RwLock<()>>,
}

impl Folder {
    /// Also writes to the folder, to fail now and not once for each URL.
    pub fn create(path: &Path) -> anyhow::Result<Self> {
        fs::create_dir_all(path)
            .and_then(|()| write_temporary(path, &[]))
            .with_context(|| format!("cannot use --out {}", path.display()))?;
        Ok(Self { path: path.to_owned(), writes: Arc::default() })
    }

    pub async fn save(&self, link: &Link, format: ImageFormat, bytes: Vec<u8>) -> io::Result<()> {
        let (folder, writing) = (self.path.clone(), self.writes.read_arc().await);
        let (temporary, _writing) =
            smol::unblock(move || (write_temporary(&folder, &bytes), writing)).await;
        // The thread outlives a dropped attempt. Renaming here means that only an `ok` has a file.
        Ok(temporary?.persist(self.path.join(file_name(link, format)))?)
    }

    /// Waits until the threads of dropped attempts have removed their temporary files.
    pub async fn wait_for_writes(&self) {
        self.writes.write().await;
    }
}

fn write_temporary(folder: &Path, bytes: &[u8]) -> io::Result<TempPath> {
    // `tempfile_in` would make the file private to its owner.
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    file.write_all(bytes)?;
    file.as_file().sync_data()?;
    Ok(file.into_temp_path())
}

/// Such as `007-cat-9f3a61c2.png`. The position keeps the URLs of one run apart, and the hash those
/// of different runs. Nothing from the URL gets in that could mean something in a path.
fn file_name(Link { index, text, .. }: &Link, format: ImageFormat) -> String {
    let path = text.split(['?', '#']).next().unwrap_or_default();
    let last_segment = path.rsplit('/').next().unwrap_or_default();
    let stem: String = last_segment
        .chars()
        .take_while(|&c| c != '.')
        .map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' })
        .take(MAX_STEM_CHARS)
        .collect();
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(text) as u32;
    let extension = format.extensions_str().first().unwrap_or(&"img");
    format!("{:03}-{stem}-{hash:08x}.{extension}", index + 1)
}
