//! Gives a response a body that carries a permit, or that has been read ahead.

use crate::throttle::ThrottlePermit;
use alloc::collections::VecDeque;
use core::future::poll_fn;
use core::pin::{Pin, pin};
use core::task::{Context, Poll, ready};
use http_body::{Body, SizeHint};
use reqwest::{Response, ResponseBuilderExt};

/// How many bytes of a refusal are read ahead. The rest stays in its connection.
const MAX_BUFFERED: u64 = 64 * 1024;

type Frame = reqwest::Result<http_body::Frame<<reqwest::Body as Body>::Data>>;

/// A response that has been taken apart.
pub(super) struct Reply(http::Response<ReplyBody>);

#[derive(Default)]
struct ReplyBody {
    buffered: VecDeque<Frame>,
    /// `None` once it has ended or failed.
    rest: Option<reqwest::Body>,
    /// How many bytes the caller has yet to read, if that is known.
    unread: Option<u64>,
    permit: Option<ThrottlePermit>,
}

impl Reply {
    pub(super) fn new(response: Response) -> Self {
        // The conversion loses the URL. The way back takes it from an extension, which a builder sets.
        let mut builder = http::Response::builder().url(response.url().clone());
        let unread = response.content_length();
        let mut response = http::Response::from(response);
        response.extensions_mut().extend(builder.extensions_mut().cloned().unwrap_or_default());
        Self(response.map(|body| ReplyBody { rest: Some(body), unread, ..ReplyBody::default() }))
    }

    /// Reads ahead until `wait` ends. Otherwise reqwest's timeout could pass meanwhile, and the caller
    /// would get a response whose body can't be read.
    pub(super) async fn buffer_during<T>(&mut self, wait: impl Future<Output = T>) -> T {
        let (body, mut wait) = (self.0.body_mut(), pin!(wait));
        let mut bytes: u64 = body.buffered.iter().map(length).sum();
        poll_fn(|cx| {
            while bytes < MAX_BUFFERED {
                let Poll::Ready(Some(frame)) = body.poll_rest(cx) else { break };
                bytes += length(&frame);
                body.buffered.push_back(frame);
            }
            wait.as_mut().poll(cx)
        })
        .await
    }

    /// The `permit` is dropped when the body ends, fails or is dropped.
    pub(super) fn into_response(mut self, permit: Option<ThrottlePermit>) -> Response {
        let body = self.0.body_mut();
        body.permit = permit.filter(|_| body.unread != Some(0));
        self.0.map(reqwest::Body::wrap).into()
    }
}

impl ReplyBody {
    fn poll_rest(&mut self, cx: &mut Context<'_>) -> Poll<Option<Frame>> {
        let Some(rest) = &mut self.rest else { return Poll::Ready(None) };
        let frame = ready!(Pin::new(rest).poll_frame(cx));
        if !matches!(frame, Some(Ok(_))) {
            (self.rest, self.permit) = (None, None);
        }
        Poll::Ready(frame)
    }
}

impl Body for ReplyBody {
    type Data = <reqwest::Body as Body>::Data;
    type Error = reqwest::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Frame>> {
        let frame = match self.buffered.pop_front() {
            None => ready!(self.poll_rest(cx)),
            frame => frame,
        };
        self.unread =
            self.unread.map(|bytes| bytes.saturating_sub(frame.as_ref().map_or(0, length)));
        // A reader that knows the length may never ask for the end.
        if self.unread == Some(0) {
            self.permit = None;
        }
        Poll::Ready(frame)
    }

    fn size_hint(&self) -> SizeHint {
        self.unread.map_or_else(SizeHint::new, SizeHint::with_exact)
    }
}

fn length(frame: &Frame) -> u64 {
    frame.as_ref().ok().and_then(|frame| frame.data_ref()).map_or(0, |data| data.len() as u64)
}
