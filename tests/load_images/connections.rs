//! TLS, proxies, idle connections, and what a server is told.

use crate::images::png;
use crate::loader::{Running, assert_failures, loader, run};
use crate::server::{Reply, Server};
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// Gives an `https` URL whose connections go to `answer`.
fn https_url(answer: impl Fn(&mut TcpStream) -> io::Result<()> + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}/", listener.local_addr().unwrap());
    thread::spawn(move || listener.incoming().flatten().for_each(|mut s| drop(answer(&mut s))));
    url
}

fn self_signed() -> Arc<ServerConfig> {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    Arc::new(config.with_single_cert(vec![made.cert.der().clone()], key).unwrap())
}

#[test]
fn a_handshake_is_retried_if_it_breaks_off_but_not_if_it_is_rejected() {
    let config = self_signed();
    let bad_certificate = https_url(move |stream| {
        ServerConnection::new(config.clone()).unwrap().complete_io(stream).map(drop)
    });
    let no_tls = https_url(|stream| {
        stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n")?;
        io::copy(stream, &mut io::sink()).map(drop)
    });
    let hang_up = https_url(|stream| stream.read(&mut [0; 9999]).map(drop));
    let urls = [bad_certificate, no_tls, hang_up];
    let outcome = run(&["--retries", "1"], &urls);

    assert_failures(&outcome, &urls, &["certificate", "corrupt message", "cannot connect"]);
    assert_eq!(urls.map(|url| outcome.delays(&url).len()), [0, 0, 1]);
}

#[test]
fn the_target_of_a_redirect_learns_nothing_of_the_first_url() {
    let (first, second) = (Server::start(), Server::start());
    let url = first.script("/image?token=secret", [Reply::redirect(&second.url("/target"))]);

    assert_eq!(run(&[], &[url.replace("//", "//user:password@")]).verdicts(), ["ok"]);
    assert!(first.heads()[0].contains("authorization"));
    for told in ["secret", "referer", "authorization"] {
        assert!(!second.heads()[0].contains(told), "{:?}", second.heads());
    }
}

#[test]
fn a_login_does_not_follow_redirects_within_another_origin() {
    let (first, second) = (Server::start(), Server::start());
    let hop = second.script("/hop", [Reply::redirect("/target")]);
    let away = first.script("/away", [Reply::redirect(&hop)]);
    let at_home = first.script("/home", [Reply::redirect("/hop")]);
    first.script("/hop", [Reply::redirect("/target")]);
    let with_login = |url: &str| url.replace("//", "//user:password@");
    let outcome = run(&[], &[with_login(&away), with_login(&at_home), away]);

    assert_eq!(outcome.verdicts(), ["failed", "ok", "ok"]);
    assert!(outcome.stdout[0].ends_with("login to another site"), "{outcome:#?}");
    assert!(!second.heads().concat().contains("authorization"));
}

#[test]
fn a_proxy_is_used() {
    let (proxy, server) = (Server::start(), Server::start());
    let urls = [server.script("/image", [Reply::status(404)])];
    let mut command = loader(&[], &urls);
    command.env("NO_PROXY", "other.invalid").env("HTTP_PROXY", proxy.url(""));

    assert_eq!(Running::start(&mut command).finish().verdicts(), ["ok"]);
    assert!(proxy.heads()[0].starts_with(&format!("get {} ", urls[0])));
}

/// Only macOS and Windows have such settings, and a test must not change them.
#[test]
fn reqwest_is_built_to_read_the_proxy_settings_of_the_system() {
    let mut manifest = include_str!("../../Cargo.toml").lines();
    assert!(manifest.any(|line| line.contains("\"system-proxy\"")));
}

#[test]
fn the_connection_to_a_host_that_is_done_is_closed() {
    let (done, busy) = (Server::start(), Server::start());
    let keep_alive = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", png().len());
    let urls = [
        done.script("/image", [Reply::Stall([keep_alive.into_bytes(), png()].concat())]),
        busy.script("/held", [Reply::Held]),
    ];
    let running = Running::start(&mut loader(&["--timeout", "999"], &urls));
    done.wait_for_departure();
    busy.release(&urls[1]);

    assert_eq!(running.finish().verdicts(), ["ok"; 2]);
}

/// Gives the URL of a server that keeps its connections open, and counts them.
fn keep_alive_url(connections: Arc<AtomicUsize>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let head = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", png().len());
    let reply = [head.into_bytes(), png()].concat();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            connections.fetch_add(1, Ordering::Relaxed);
            let reply = reply.clone();
            thread::spawn(move || {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                lines.filter(String::is_empty).try_for_each(|_| (&stream).write_all(&reply))
            });
        }
    });
    url
}

#[cfg(unix)]
#[test]
fn many_hosts_do_not_use_up_the_file_descriptors() {
    let urls: Vec<_> = (0..100).map(|_| keep_alive_url(Arc::default())).collect();
    let mut command = crate::loader::loader_under("-n 64", &["--retries", "0"], &urls);
    let outcome = Running::start(&mut command).finish();

    assert_eq!(outcome.verdicts(), ["ok"; 100], "{outcome:#?}");
}

#[test]
fn a_connection_is_used_again() {
    let connections = Arc::new(AtomicUsize::new(0));
    let urls = vec![keep_alive_url(connections.clone()); 50];

    assert_eq!(run(&["--limit", "1"], &urls).verdicts(), ["ok"; 50]);
    assert!(connections.load(Ordering::Relaxed) < 25, "{connections:?}");
}

#[test]
fn a_login_follows_a_redirect_to_its_own_site() {
    let server = Server::start();
    let url = server.script("/start", [Reply::redirect(&server.url("/target"))]);

    assert_eq!(run(&[], &[url.replace("//", "//user:p%40ss@")]).verdicts(), ["ok"]);
    let logins = server.heads().concat().matches("authorization: basic dxnlcjpwqhnz").count();
    assert_eq!(logins, 2, "{:?}", server.heads());
}

#[cfg(unix)]
#[test]
fn many_hosts_keep_their_connections_if_the_system_has_descriptors_to_give() {
    let connections = Arc::new(AtomicUsize::new(0));
    let urls: Vec<_> = (0..20).map(|_| keep_alive_url(connections.clone())).collect();
    let urls: Vec<_> = urls.into_iter().cycle().take(400).collect();
    let mut command = crate::loader::loader_under("-S -n 32", &["--limit", "3"], &urls);

    assert_eq!(Running::start(&mut command).finish().verdicts(), ["ok"; 400]);
    assert!(connections.load(Ordering::Relaxed) < 200, "{connections:?}");
}

#[cfg(unix)]
#[test]
fn few_descriptors_are_shared_among_the_hosts() {
    let connections = Arc::new(AtomicUsize::new(0));
    let urls: Vec<_> = (0..20).map(|_| keep_alive_url(connections.clone())).collect();
    let urls: Vec<_> = urls.into_iter().cycle().take(400).collect();
    let mut command =
        crate::loader::loader_under("-n 256", &["--limit", "1", "--per-host", "16"], &urls);

    assert_eq!(Running::start(&mut command).finish().verdicts(), ["ok"; 400]);
    assert!(connections.load(Ordering::Relaxed) < 200, "{connections:?}");
}
