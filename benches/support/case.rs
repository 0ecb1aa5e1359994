//! A server and the work for it, and how `wait_out` does on them. The tests use it too.

use super::server::{Profile, Refusal, Score, Server};
use futures::future::join_all;
use futures_settle::{IteratorExt, Rate};
use std::ops::Range;
use std::time::Duration;
use tokio::time::sleep;

pub const PATIENCE: Duration = Duration::from_secs(300);

pub type Results = Vec<Result<(), Refusal>>;

#[derive(Clone, Debug)]
pub struct Case {
    pub seed: u64,
    pub profile: Profile,
    /// Of all the batches together.
    pub tasks: usize,
    /// Of each batch.
    pub limit: usize,
    /// When each batch begins. They have equal shares of the tasks.
    pub batches: Vec<Duration>,
    /// One task in so many is refused every time.
    pub always_refused: Option<usize>,
    /// What the client believes the server allows.
    pub stated_rate: Option<Rate>,
    /// The client's timer fires only at multiples of so many milliseconds.
    pub grain: u64,
}

impl Case {
    pub fn server(&self) -> Server {
        Server::new(self.profile.clone(), self.seed)
    }

    pub fn is_always_refused(&self, task: usize) -> bool {
        self.always_refused.is_some_and(|every| task % every == self.seed as usize % every)
    }

    pub fn ideal_millis(&self) -> f64 {
        self.profile.ideal_millis(self.tasks, self.limit * self.batches.len())
    }

    /// Runs `client` for each batch. A task that is always refused doesn't count as lost, and the
    /// wait for it after the last answer doesn't count as time.
    pub async fn score(&self, client: impl AsyncFn(&Server, Range<usize>) -> Results) -> Score {
        let (server, client) = (&self.server(), &client);
        let first_of = |batch| self.tasks * batch / self.batches.len();
        let batches = self.batches.iter().enumerate().map(|(batch, begins)| async move {
            sleep(*begins).await;
            client(server, first_of(batch)..first_of(batch + 1)).await
        });
        let mut results: Results = join_all(batches).await.into_iter().flatten().collect();
        assert_eq!(results.len(), self.tasks);
        for task in (0..self.tasks).filter(|task| self.is_always_refused(*task)) {
            results[task] = Ok(());
        }
        let mut score = server.score_at_limit(&results, self.limit * self.batches.len());
        if self.always_refused.is_some() {
            // Only the patience tells the last such task from an outage.
            let waited = server.now() - server.last_answer();
            score.time_over_ideal -= waited.min(PATIENCE.as_millis() as f64) / self.ideal_millis();
        }
        score
    }

    /// One attempt of the task.
    pub async fn call(&self, server: &Server, task: usize) -> Result<(), Refusal> {
        server.request_costing(self.profile.cost_of(task), self.is_always_refused(task)).await
    }

    pub async fn wait_out(&self, server: &Server, tasks: Range<usize>) -> Results {
        let timer = |length: Duration| {
            let (now, millis) = (server.now() as u64, length.as_nanos().div_ceil(1_000_000) as u64);
            sleep(Duration::from_millis((now + millis).next_multiple_of(self.grain) - now))
        };
        tasks
            .map_task(|task| self.call(server, task))
            .settle_bounded(self.limit)
            .rate_limit(self.stated_rate)
            .retries(0)
            .retry_after(|refusal| refusal.retry_after)
            .wait_out(|_| true, PATIENCE)
            .timer(timer)
            .await
    }
}
