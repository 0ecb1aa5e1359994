//! A server that follows a script, and writes its replies byte for byte.

use std::sync::{Arc, Mutex};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpSocket, TcpStream};

/// A whole reply. Its body is its status.
pub fn reply(status: u16, headers: &[&str]) -> Vec<u8> {
    raw(status, &[headers, &["content-length: 3"]].concat(), status.to_string().as_bytes())
}

/// A reply with just these headers and bytes. If the body is unfinished, it stalls.
pub fn raw(status: u16, headers: &[&str], body: &[u8]) -> Vec<u8> {
    let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
    [format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n").as_bytes(), body].concat()
}

/// A port that refuses connections, and that nobody else can take.
pub struct ClosedPort {
    pub url: String,
    socket: TcpSocket,
}

impl ClosedPort {
    pub fn new() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        Self { url: format!("http://{}/", socket.local_addr().unwrap()), socket }
    }

    /// Gives each request the next reply, and repeats the last one.
    pub fn serve(self, script: impl Into<Vec<Vec<u8>>>) -> Server {
        let (listener, script) = (self.socket.listen(1024).unwrap(), script.into());
        let server = Server { url: self.url, requests: Arc::default() };
        let shared = Arc::new((script, server.requests.clone()));
        tokio::spawn(async move {
            loop {
                let ((stream, _), shared) = (listener.accept().await.unwrap(), shared.clone());
                tokio::spawn(async move { answer(stream, &shared.0, &shared.1).await });
            }
        });
        server
    }
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    pub fn start(script: impl Into<Vec<Vec<u8>>>) -> Self {
        ClosedPort::new().serve(script)
    }

    /// The method, path and body of each request so far.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

async fn answer(
    stream: TcpStream,
    script: &[Vec<u8>],
    requests: &Mutex<Vec<String>>,
) -> std::io::Result<()> {
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    // This also turns a TLS handshake away.
    if !stream.fill_buf().await?.first().is_some_and(u8::is_ascii_uppercase) {
        return stream.write_all(&reply(400, &[])).await;
    }
    while stream.read_line(&mut head).await? > "\r\n".len() {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
    stream.read_exact(&mut body).await?;

    let reply = {
        let mut requests = requests.lock().unwrap();
        let request =
            head.split("HTTP/").next().unwrap().to_owned() + &String::from_utf8_lossy(&body);
        requests.push(request.trim_end().to_owned());
        &script[requests.len().min(script.len()) - 1]
    };
    stream.write_all(reply).await?;
    // The client decides when the connection ends.
    stream.read(&mut [0]).await.map(drop)
}
