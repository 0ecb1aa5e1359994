//! A user's crate, for the tests that read rustc's errors.

use std::fs;
use std::path::Path;

/// Makes one that depends on the library with only `features`, and on the `others`, at the versions
/// of the library's lock file.
pub fn create(project: &Path, name: &str, features: &[&str], others: &[&str]) {
    let (library, others) = (env!("CARGO_MANIFEST_DIR"), others.join("\n"));
    let manifest = format!(
        r#"[package]
        name = {name:?}
        edition = "2024"
        [workspace]
        [dependencies]
        {others}
        futures-settle = {{ path = {library:?}, default-features = false, features = {features:?} }}"#
    );
    fs::create_dir_all(project.join("src")).unwrap();
    fs::write(project.join("Cargo.toml"), manifest).unwrap();
    fs::copy(Path::new(library).join("Cargo.lock"), project.join("Cargo.lock")).unwrap();
}
