//! Uploads a database cursor's rows in chunks. It sets a bad chunk aside, but stops when a revoked
//! key fails three in a row. The second run loses and repeats nothing.
//!
//! The batch is in `upload`, and `Import::run` sorts its results.

use futures::stream::{self, BoxStream, Stream, StreamExt, TryChunksError, TryStreamExt};
use futures_settle::{BoxedBatchStream, TaskStreamExt};
use std::io::{
    self,
    ErrorKind::{ConnectionRefused, InvalidData, PermissionDenied},
};
use std::{mem, sync::Mutex, time::Duration};
use tokio::time::sleep;

type Chunk = Vec<u32>;

/// `try_chunks` puts the rows before an error inside that error. This takes them out again.
fn in_chunks(rows: BoxStream<io::Result<u32>>) -> BoxStream<io::Result<Chunk>> {
    let split = |chunk| match chunk {
        Ok(rows) => vec![Ok(rows)],
        Err(TryChunksError(rows, error)) if rows.is_empty() => vec![Err(error)],
        Err(TryChunksError(rows, error)) => vec![Ok(rows), Err(error)],
    };
    rows.try_chunks(100).map(split).flat_map(stream::iter).boxed()
}

fn upload<'a>(
    chunks: impl Stream<Item = io::Result<Chunk>> + Send + 'a,
    api: &'a Api,
) -> BoxedBatchStream<'a, (Chunk, ()), (Option<Chunk>, io::Error)> {
    chunks
        .try_map_task(move |chunk| api.send(chunk))
        .settle_bounded(4)
        .retries(2)
        .retry_if(|error| error.kind() == ConnectionRefused)
        .with_items()
        .stop_after_consecutive_failures(3)
        .into_stream()
        .into_boxed()
}

struct Import {
    chunks: BoxStream<'static, io::Result<Chunk>>, // Outlives a run: it may hold half a chunk.
    to_resend: Vec<Chunk>,
    rejected: Vec<u32>,
}

impl Import {
    /// Says whether the import is complete.
    async fn run(&mut self, api: &Api) -> bool {
        let mut earlier = mem::take(&mut self.to_resend).into_iter();
        let input = stream::iter(&mut earlier).map(Ok).chain(&mut self.chunks);
        let mut results = upload(input, api);

        while let Some(settled) = results.next().await {
            match settled.result {
                Ok(_) => {}
                // An error of the cursor has no chunk.
                Err((None, error)) => eprintln!("unreadable row: {error}"),
                // The API rejected these rows.
                Err((Some(chunk), error)) if error.kind() == InvalidData => {
                    results.alongside(save(&mut self.rejected, chunk)).await;
                }
                // Cut short, or failed through no fault of its own.
                Err((Some(chunk), _)) => self.to_resend.push(chunk),
            }
        }
        let stopped = results.stopped();
        drop(results);
        self.to_resend.extend(earlier); // This run may have stopped before it reached them.
        !stopped && self.to_resend.is_empty()
    }
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() {
    let cursor = stream::iter(0..2000).then(read_row).boxed();
    let mut import = Import { chunks: in_chunks(cursor), to_resend: vec![], rejected: vec![] };

    let mut api = Api { stored: Mutex::default(), key_expires_at: 500 };
    assert!(!import.run(&api).await);
    api.key_expires_at = usize::MAX;
    assert!(import.run(&api).await);

    let mut rows = [api.stored.into_inner().unwrap(), import.rejected].concat();
    rows.sort();
    assert!(rows.into_iter().eq((0..2000).filter(|row| *row != 250)));
}

// The rest stands for the database, a file of rejected rows, and the API.

async fn read_row(row: u32) -> io::Result<u32> {
    sleep(Duration::from_millis(1)).await;
    if row == 250 { Err(InvalidData.into()) } else { Ok(row) }
}

async fn save(file: &mut Vec<u32>, chunk: Chunk) {
    file.extend(chunk);
}

struct Api {
    stored: Mutex<Vec<u32>>,
    key_expires_at: usize,
}

impl Api {
    async fn send(&self, chunk: Chunk) -> io::Result<()> {
        sleep(Duration::from_millis(30)).await;
        let mut stored = self.stored.lock().unwrap();
        if stored.len() >= self.key_expires_at {
            Err(PermissionDenied.into())
        } else if chunk.contains(&120) {
            Err(InvalidData.into())
        } else {
            stored.extend(chunk);
            Ok(())
        }
    }
}
