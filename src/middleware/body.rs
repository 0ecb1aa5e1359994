//! Gives a response a body that carries a permit, or that has been read ahead.

use crate::throttle::ThrottlePermit;
use alloc::collections::VecDeque;
use core::future::poll_fn;
use core::pin::{Pin, pin};
use core::task::{Context, Poll, ready};
use http_body::{Body, Frame, SizeHint};
use reqwest::{Response, ResponseBuilderExt};

/// Reading ahead stops after this many bytes. The rest stays in its connection.
const MAX_BUFFERED: u64 = 64 * 1024;

/// What one read of a body gives: a frame, an error or the end.
type Read = Option<reqwest::Result<Frame<<reqwest::Body as Body>::Data>>>;

/// A response that has been taken apart.
pub(super) struct Reply(http::Response<ReplyBody>);

#[derive(Default)]
struct ReplyBody {
    buffered: VecDeque<Read>,
    rest: reqwest::Body,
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
        Self(response.map(|rest| ReplyBody { rest, unread, ..ReplyBody::default() }))
    }

    /// Reads ahead until `wait` ends. Otherwise reqwest's timeout could pass meanwhile, and the caller
    /// would get a response whose body can't be read.
    pub(super) async fn buffer_during<T>(&mut self, wait: impl Future<Output = T>) -> T {
        let (body, mut wait) = (self.0.body_mut(), pin!(wait));
        let mut bytes: Option<u64> = body.buffered.iter().map(length).sum();
        let buffer_and_wait = poll_fn(|cx| {
            while let Some(so_far @ ..MAX_BUFFERED) = bytes {
                let Poll::Ready(read) = Pin::new(&mut body.rest).poll_frame(cx) else { break };
                bytes = length(&read).map(|more| so_far + more);
                body.buffered.push_back(read);
            }
            wait.as_mut().poll(cx)
        });
        buffer_and_wait.await
    }

    /// The `permit` is dropped when the body ends, fails or is dropped.
    pub(super) fn into_response(mut self, permit: Option<ThrottlePermit>) -> Response {
        self.0.body_mut().permit = permit.filter(|_| self.0.body().unread != Some(0));
        self.0.map(reqwest::Body::wrap).into()
    }
}

impl Body for ReplyBody {
    type Data = <reqwest::Body as Body>::Data;
    type Error = reqwest::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Read> {
        let buffered = self.buffered.pop_front().map(Poll::Ready);
        let read = ready!(buffered.unwrap_or_else(|| Pin::new(&mut self.rest).poll_frame(cx)));
        self.unread = self.unread.map(|bytes| bytes.saturating_sub(length(&read).unwrap_or(0)));
        // A reader that knows the length may never ask for the end.
        if length(&read).is_none() || self.unread == Some(0) {
            self.permit = None;
        }
        Poll::Ready(read)
    }

    fn size_hint(&self) -> SizeHint {
        self.unread.map_or_else(SizeHint::new, SizeHint::with_exact)
    }
}

/// `None` if the body has ended or failed.
fn length(read: &Read) -> Option<u64> {
    Some(read.as_ref()?.as_ref().ok()?.data_ref().map_or(0, |data| data.len() as u64))
}
