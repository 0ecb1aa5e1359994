//! Round trips of one byte on real sockets, to an echo server that has a thread of its own.

use super::reactor::Outcome;
use std::cell::RefCell;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};

pub struct Loopback {
    idle: RefCell<Vec<TcpStream>>,
    _server: Runtime,
}

impl Loopback {
    pub fn connect(client: &Runtime, connections: usize) -> Self {
        let server = Builder::new_multi_thread().worker_threads(1).enable_io().build().unwrap();
        let listener = server.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let connect = |_| {
            let near = client.block_on(TcpStream::connect(listener.local_addr().unwrap()));
            let (mut far, _) = server.block_on(listener.accept()).unwrap();
            server.spawn(async move {
                while let Ok(byte) = far.read_u8().await {
                    far.write_u8(byte).await.unwrap();
                }
            });
            near.unwrap()
        };
        Self { idle: RefCell::new((0..connections).map(connect).collect()), _server: server }
    }

    pub async fn round_trip(&self, id: usize) -> Outcome {
        let mut socket = self.idle.borrow_mut().pop().expect("the limit was exceeded");
        socket.write_u8(id as u8).await.unwrap();
        assert_eq!(socket.read_u8().await.unwrap(), id as u8);
        self.idle.borrow_mut().push(socket);
        Ok(id as u64)
    }
}
