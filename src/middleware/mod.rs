//! Sends the requests of a reqwest client through a [`Throttle`].

mod body;

use crate::{Interrupted, Throttle};
use alloc::{boxed::Box, sync::Arc};
use body::Reply;
use http::{Extensions, HeaderMap, Method, header};
use httpdate::parse_http_date;
use reqwest::{Request, Response};
use reqwest_middleware::{Error, Middleware, Next, Result};
use std::time::{Duration, SystemTime};
use std::{error::Error as _, fmt, io, iter};

/// Sends every request of a reqwest client through a [`Throttle`], and resends those that the server
/// refuses, by the rules of [`wait_out`](crate::Batch::wait_out).
///
/// ```
/// use futures_settle::{Throttle, ThrottleMiddleware};
/// use reqwest_middleware::ClientBuilder;
/// use std::time::Duration;
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> anyhow::Result<()> {
/// # let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
/// # let url = &format!("http://{}", listener.local_addr()?);
/// # tokio::spawn(axum::serve(listener, axum::Router::new().fallback(async || "hello")).into_future());
/// # let http = reqwest::Client::builder().no_proxy().build()?;
/// let api = Throttle::new(64);
/// let middleware = ThrottleMiddleware::new(api.clone(), Duration::from_secs(300));
/// let client = ClientBuilder::new(http).with(middleware).build();
/// assert_eq!(client.get(url).send().await?.text().await?, "hello");
///
/// // A handle among a request's extensions replaces the middleware's own.
/// let urgent = api.with_priority(1).with_max_wait(Duration::from_secs(1));
/// client.get(url).with_extension(urgent).send().await?.error_for_status()?;
/// # Ok(()) }
/// ```
///
/// # What is resent
///
/// | Refusal | GET, HEAD, PUT, DELETE | A request that isn't idempotent, such as a POST |
/// | --- | --- | --- |
/// | 429, or another status below 500 that [`busy_if`](Self::busy_if) accepts | is resent | is resent, unless it was redirected to another URL |
/// | 503, or another from 500 on | is resent | is not |
/// | a refused connection | is resent | is resent |
///
/// A request with a streamed or multipart body is never resent. A refusal that isn't followed by a
/// resend still counts against the server, and is returned as it came. Other errors, such as a timeout
/// or a failure of DNS or TLS, are returned at once.
///
/// `Retry-After` is read as seconds, or as a date by the clock of the response's `Date` header. One
/// that is in the past or can't be parsed asks for no delay.
///
/// A request that gives up returns its last response. If it had none, the error is
/// [`Error::Middleware`], and downcasts to [`Interrupted::Unavailable`].
///
/// # Traps
///
/// - **A throttle stands for one quota.** Every refusal counts against it, whichever host sent it, also
///   after a redirect. Give each API its own throttle.
/// - **A response keeps its permit** until its body is read to the end or dropped. Collecting more
///   unread responses than the limit allows is a deadlock, so read each body in its request's task.
/// - **Patience is not a deadline**, and reqwest's timeout covers one attempt. For a deadline, put a
///   timeout around the whole call.
/// - **Two kinds of redirect can't be seen:** one to the same URL, and one to a host that refuses the
///   connection. If either follows a POST that succeeded, a refusal repeats the POST. For a server that
///   answers a POST with a redirect, use `reqwest::redirect::Policy::none()`.
#[derive(Clone)]
pub struct ThrottleMiddleware {
    throttle: Throttle,
    patience: Duration,
    is_busy: Arc<dyn Fn(&Response) -> bool + Send + Sync>,
}

impl ThrottleMiddleware {
    /// A request gives up once the server has been refusing for `patience`.
    pub fn new(throttle: Throttle, patience: Duration) -> Self {
        Self {
            throttle,
            patience,
            is_busy: Arc::new(|response| matches!(response.status().as_u16(), 429 | 503)),
        }
    }

    /// Says which responses are refusals, in place of 429 and 503. A refused connection is always one.
    ///
    /// ```
    /// # use futures_settle::{Throttle, ThrottleMiddleware};
    /// # let (api, patience) = (Throttle::new(64), std::time::Duration::from_secs(300));
    /// let middleware = ThrottleMiddleware::new(api, patience)
    ///     .busy_if(|response| matches!(response.status().as_u16(), 429 | 502 | 503));
    /// ```
    #[must_use]
    pub fn busy_if(self, is_busy: impl Fn(&Response) -> bool + Send + Sync + 'static) -> Self {
        Self { is_busy: Arc::new(is_busy), ..self }
    }
}

#[async_trait::async_trait]
impl Middleware for ThrottleMiddleware {
    async fn handle(
        &self,
        mut request: Request,
        extensions: &mut Extensions,
        next: Next<'_>,
    ) -> Result<Response> {
        let throttle = extensions.get::<Throttle>().unwrap_or(&self.throttle);
        let mut acquired = throttle.acquire(self.patience).await;
        let is_head = request.method() == Method::HEAD;
        let mut last_reply = None;
        while let Ok(mut permit) = acquired {
            let copy = request.try_clone();
            let refusal = match next.clone().run(request, extensions).await {
                Ok(response) if !(self.is_busy)(&response) => {
                    permit.answered();
                    // An empty body that is labelled as compressed has no known length.
                    let is_empty = is_head || matches!(response.status().as_u16(), 204 | 304);
                    return Ok(Reply::new(response).into_response((!is_empty).then_some(permit)));
                }
                // This is no answer either. Reporting one would end an outage.
                Err(error) if !is_refused_connection(&error) => return Err(error),
                refusal => refusal,
            };

            let delay = refusal.as_ref().ok().and_then(|response| retry_after(response.headers()));
            let next_permit = permit.refused(delay);
            request = match copy {
                Some(copy) if copy.method().is_idempotent() || was_rejected(&copy, &refusal) => {
                    copy
                }
                _ => return refusal,
            };
            last_reply = refusal.ok().map(Reply::new).or(last_reply);
            acquired = match &mut last_reply {
                Some(reply) => reply.buffer_during(next_permit).await,
                None => next_permit.await,
            };
        }
        let last_response = last_reply.map(|reply| reply.into_response(None));
        last_response.ok_or_else(|| Error::middleware(Interrupted::Unavailable))
    }
}

/// Whether the server didn't act on the request. A 503 may come from a proxy that had
/// passed it on, and a 429 after a redirect may follow its success.
fn was_rejected(request: &Request, refusal: &Result<Response>) -> bool {
    let Ok(response) = refusal else { return true };
    // A response's URL has lost its fragment.
    let [asked, answered] = [request.url(), response.url()].map(|it| it.as_str().split('#').next());
    !response.status().is_server_error() && asked == answered
}

/// `is_connect` alone also covers DNS and TLS, and a name server can refuse a connection too.
fn is_refused_connection(error: &Error) -> bool {
    let Error::Reqwest(error) = error else { return false };
    let is_refused = iter::successors(error.source(), |&cause| cause.source())
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| cause.kind() == io::ErrorKind::ConnectionRefused);
    is_refused && error.is_connect() && !error.is_dns()
}

/// See RFC 9110, section 10.2.3.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let field = |name| headers.get(name)?.to_str().ok();
    let text = field(header::RETRY_AFTER).filter(|text| !text.is_empty())?;
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        return Some(text.parse().map_or(Duration::MAX, Duration::from_secs));
    }
    // The server's clock may differ from ours.
    let now = field(header::DATE).and_then(|date| parse_http_date(date).ok());
    parse_http_date(text).ok()?.duration_since(now.unwrap_or_else(SystemTime::now)).ok()
}

impl fmt::Debug for ThrottleMiddleware {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ThrottleMiddleware").field(&self.throttle).finish_non_exhaustive()
    }
}
