//! Starts and stops an nginx that keeps all its files in a temporary folder.

use image::RgbImage;
use std::fs::{self, File};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;
use tempfile::TempDir;

pub const FIFTY_A_SECOND: &str = "limit_req zone=rate burst=5 nodelay;";

/// Ends nginx when standard input closes, which it does even if the test is killed.
const SUPERVISOR: &str = r#"nginx -p "$PWD" -e errors -c conf & read -r _; kill $!; wait"#;

pub struct Nginx {
    supervisor: Option<Child>,
    folder: TempDir,
    port: u16,
}

/// What nginx itself logged.
#[derive(Debug)]
pub struct Log {
    pub served: usize,
    pub refused: usize,
    /// With any status.
    pub requests: usize,
}

impl Nginx {
    /// Serves an image and a file of 64 KiB, under these directives.
    pub fn start(directives: &str) -> Self {
        Command::new("nginx").arg("-v").output().expect("nginx is on the PATH");
        let (folder, port) = (TempDir::new().unwrap(), free_port());
        fs::create_dir(folder.path().join("site")).unwrap();
        RgbImage::new(4, 3).save(folder.path().join("site/image.png")).unwrap();
        fs::write(folder.path().join("site/large"), [0; 65_536]).unwrap();
        fs::write(folder.path().join("conf"), configuration(port, directives)).unwrap();
        let mut nginx = Self { supervisor: None, folder, port };
        nginx.resume();
        nginx
    }

    pub fn url(&self, task: usize) -> String {
        format!("http://127.0.0.1:{}/image.png?{task}", self.port)
    }

    pub fn resume(&mut self) {
        let folder = self.folder.path();
        let mut command = Command::new("sh");
        command.args(["-c", SUPERVISOR]).current_dir(folder).stdin(Stdio::piped());
        command.stderr(File::create(folder.join("stderr")).unwrap());
        self.supervisor = Some(command.spawn().unwrap());
        // It writes this file once it has the port, and removes it when it ends.
        for _ in 0..3000 {
            if folder.join("pid").exists() {
                return;
            }
            sleep(Duration::from_millis(10));
        }
        panic!("nginx didn't start: {}", fs::read_to_string(folder.join("stderr")).unwrap());
    }

    pub fn stop(&mut self) {
        if let Some(mut supervisor) = self.supervisor.take() {
            // `wait` closes standard input first.
            supervisor.wait().ok();
        }
    }

    pub fn finish(mut self) -> Log {
        self.stop();
        let log = fs::read_to_string(self.folder.path().join("statuses")).unwrap();
        let count = |status| log.lines().filter(|line| *line == status).count();
        Log { served: count("200"), refused: count("429"), requests: log.lines().count() }
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Below the ports that the system hands out, so that nobody gets it while nginx is stopped.
pub fn free_port() -> u16 {
    let mut ports = std::iter::repeat_with(|| fastrand::u16(10_000..30_000)).take(100);
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).expect("a port is free")
}

/// One process leaves no worker behind, and stays the user who can read the folder.
fn configuration(port: u16, directives: &str) -> String {
    let temporary_folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path {kind};"))
        .concat();
    format!(
        "daemon off;
        master_process off;
        pid pid;
        events {{}}
        http {{
            {temporary_folders}
            log_format status $status;
            access_log statuses status;
            limit_req_zone $server_port zone=rate:1m rate=50r/s;
            limit_conn_zone $server_port zone=open:1m;
            limit_req_status 429;
            limit_conn_status 429;
            server {{
                listen 127.0.0.1:{port};
                root site;
                location / {{ {directives} }}
            }}
        }}"
    )
}
