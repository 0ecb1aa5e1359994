//! The `load_images` example, on a list of URLs.

use crate::loader::{Running, loader};
use crate::nginx::{FIFTY_A_SECOND, Nginx};
use crate::{LIMIT, TASKS, print_figures};
use std::time::Instant;

#[test]
#[ignore = "needs nginx"]
fn the_loader_loses_no_url_to_limit_req() {
    let nginx = Nginx::start(FIFTY_A_SECOND);
    let urls: Vec<_> = (0..TASKS).map(|task| nginx.url(task)).collect();
    let list = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&list, urls.join("\n")).unwrap();
    let (path, limit) = (list.path().to_str().unwrap(), &LIMIT.to_string());
    let mut command = loader(&["--input", path, "--limit", limit, "--patience", "60"], &[]);

    let began = Instant::now();
    let outcome = Running::start(&mut command).finish();
    let log = nginx.finish();
    print_figures(log.requests, began);

    assert_eq!(outcome.stdout, Vec::from_iter(urls.iter().map(|url| format!("ok {url} 4x3"))));
    assert_eq!((outcome.code, log.served), (Some(0), TASKS));
    assert!((1..TASKS).contains(&log.refused), "{log:?}");
}
