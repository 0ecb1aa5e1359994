//! A server that writes raw bytes, so that it can break HTTP in ways that a library would not.

use crate::images::png;
use crate::loader::PATIENCE;
use std::collections::{HashMap, HashSet};
use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;

#[derive(Clone)]
pub enum Reply {
    /// These bytes, and then the connection closes.
    Raw(Vec<u8>),
    /// These bytes, and then the connection stays open until the client leaves.
    Stall(Vec<u8>),
    /// A PNG, once the test calls [`Server::release`].
    Held,
    /// A PNG, once that many requests have come for all paths together.
    AfterRequests(usize),
}

pub fn head(status: u16, headers: &[&str]) -> Vec<u8> {
    let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
    format!("HTTP/1.1 {status} Status\r\nConnection: close\r\n{headers}\r\n").into_bytes()
}

fn whole(body: &[u8]) -> Vec<u8> {
    [&head(200, &[&format!("Content-Length: {}", body.len())]), body].concat()
}

impl Reply {
    pub fn body(body: &[u8]) -> Self {
        Self::Raw(whole(body))
    }

    /// Only the end of the connection marks the end of this body.
    pub fn unframed(body: &[u8]) -> Self {
        Self::Raw([&head(200, &[]), body].concat())
    }

    pub fn png() -> Self {
        Self::body(&png())
    }

    pub fn status(status: u16) -> Self {
        Self::Raw(head(status, &[]))
    }

    pub fn redirect(location: &str) -> Self {
        Self::Raw(head(302, &[&format!("Location: {location}")]))
    }

    /// Twice the loader's limit and no end, so that a loader without one hangs and doesn't swell.
    pub fn endless() -> Self {
        Self::Stall([head(200, &[]), vec![0; 64 << 20]].concat())
    }

    pub fn with_headers(headers: &[&str], body: &[u8]) -> Self {
        let length = format!("Content-Length: {}", body.len());
        Self::Raw([&head(200, &[headers, &[&length]].concat()), body].concat())
    }

    pub fn silence() -> Self {
        Self::Stall(Vec::new())
    }
}

#[derive(Default)]
struct State {
    scripts: HashMap<String, Vec<Reply>>,
    requested: Vec<String>,
    released: HashSet<String>,
    /// The head of each request, in lower case.
    heads: Vec<String>,
    /// How many clients have left a [`Reply::Stall`].
    departures: usize,
}

#[derive(Clone)]
pub struct Server {
    pub address: SocketAddr,
    state: Arc<(Mutex<State>, Condvar)>,
}

impl Server {
    /// Answers with a PNG wherever it has no script.
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap(), state: Arc::default() };
        let acceptor = server.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = acceptor.clone();
                thread::spawn(move || server.answer(stream));
            }
        });
        server
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// Gives the URL of `path`, which gets `replies` in turn, and then the last of them for good.
    pub fn script(&self, path: &str, replies: impl Into<Vec<Reply>>) -> String {
        self.update(|state| state.scripts.insert(self.url(path), replies.into()));
        self.url(path)
    }

    /// Gives a URL for each reply.
    pub fn script_each(&self, replies: impl IntoIterator<Item = Reply>) -> Vec<String> {
        (0..).zip(replies).map(|(n, reply)| self.script(&format!("/{n}"), [reply])).collect()
    }

    pub fn requests(&self, urls: &[String]) -> Vec<usize> {
        let state = self.state.0.lock().unwrap();
        urls.iter().map(|url| state.requests(url)).collect()
    }

    pub fn wait_for_requests(&self, count: usize) {
        drop(self.wait_until(|state| state.requested.len() >= count));
    }

    pub fn wait_for_departure(&self) {
        drop(self.wait_until(|state| state.departures > 0));
    }

    pub fn heads(&self) -> Vec<String> {
        self.state.0.lock().unwrap().heads.clone()
    }

    pub fn release(&self, url: &str) {
        self.update(|state| state.released.insert(url.to_owned()));
    }

    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let (state, changed) = &*self.state;
        let output = change(&mut state.lock().unwrap());
        changed.notify_all();
        output
    }

    fn wait_until(&self, condition: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        let (state, changed) = &*self.state;
        let waited = changed.wait_timeout_while(state.lock().unwrap(), PATIENCE, |s| !condition(s));
        let (state, wait) = waited.unwrap();
        assert!(!wait.timed_out(), "the server waited in vain, after {:?}", state.requested);
        state
    }

    fn answer(&self, mut stream: TcpStream) -> io::Result<()> {
        let lines = BufReader::new(&stream).lines().map_while(Result::ok);
        let request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        let Some(path) = request.first().and_then(|line| line.split(' ').nth(1)) else {
            return Ok(());
        };
        let url = self.url(path);
        self.update(|state| state.heads.push(request.join("\n").to_lowercase()));

        match self.update(|state| state.next_reply(&url)) {
            Reply::Raw(bytes) => return stream.write_all(&bytes),
            Reply::Stall(bytes) => {
                stream.write_all(&bytes)?;
                io::copy(&mut stream, &mut io::sink())?;
                self.update(|state| state.departures += 1);
                return Ok(());
            }
            Reply::Held => drop(self.wait_until(|state| state.released.contains(&url))),
            Reply::AfterRequests(count) => self.wait_for_requests(count),
        }
        stream.write_all(&whole(&png()))
    }
}

impl State {
    fn requests(&self, url: &str) -> usize {
        self.requested.iter().filter(|requested| *requested == url).count()
    }

    fn next_reply(&mut self, url: &str) -> Reply {
        let earlier_requests = self.requests(url);
        self.requested.push(url.to_owned());
        let reply = self.scripts.get(url).and_then(|s| s.get(earlier_requests).or(s.last()));
        reply.cloned().unwrap_or_else(Reply::png)
    }
}
