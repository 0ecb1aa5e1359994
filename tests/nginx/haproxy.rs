//! Starts and stops an HAProxy. Unlike nginx, it counts refused requests against the limit.

use crate::nginx::free_port;
use std::fs::{self, File};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;
use tempfile::TempDir;

/// Ends HAProxy when standard input closes, which it does even if the test is killed.
const SUPERVISOR: &str = "haproxy -db -f conf & read -r _; kill $!; wait";

pub struct HaProxy {
    supervisor: Child,
    folder: TempDir,
    port: u16,
}

impl HaProxy {
    pub fn start(per_second: u32) -> Self {
        Command::new("haproxy").arg("-v").output().expect("haproxy is on the PATH");
        let (folder, port) = (TempDir::new().unwrap(), free_port());
        fs::write(folder.path().join("conf"), configuration(port, per_second)).unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", SUPERVISOR]).current_dir(&folder).stdin(Stdio::piped());
        command.stderr(File::create(folder.path().join("stderr")).unwrap());
        let haproxy = Self { supervisor: command.spawn().unwrap(), folder, port };
        for _ in 0..3000 {
            if TcpStream::connect(("127.0.0.1", port)).is_ok() {
                return haproxy;
            }
            sleep(Duration::from_millis(10));
        }
        let errors = fs::read_to_string(haproxy.folder.path().join("stderr")).unwrap();
        panic!("HAProxy didn't start: {errors}");
    }

    pub fn url(&self, task: usize) -> String {
        format!("http://127.0.0.1:{}/{task}", self.port)
    }
}

impl Drop for HaProxy {
    fn drop(&mut self) {
        // `wait` closes standard input first.
        self.supervisor.wait().ok();
    }
}

/// Every request is tracked before it is judged, under the one key of the port.
fn configuration(port: u16, per_second: u32) -> String {
    format!(
        "global
            maxconn 256
        frontend counting
            mode http
            timeout client 1m
            bind 127.0.0.1:{port}
            stick-table type integer size 1 expire 1m store http_req_rate(1s)
            http-request track-sc1 dst_port
            acl is_within_limit sc1_http_req_rate le {per_second}
            http-request return status 200 if is_within_limit
            http-request return status 429\n"
    )
}
