//! Streams of results whose types can be named.

use crate::alongside::{Alongside, AnyBatchStream, Both};
use crate::chain::{Chain, ErrOf, OkOf};
use crate::outputs::Settled;
use crate::stream::BatchStream;
use alloc::boxed::Box;
use core::fmt;
use core::pin::Pin;
use core::task::{Context, Poll};
use futures::stream::{FusedStream, Stream};

impl<P: Chain> BatchStream<P> {
    /// Gives the stream a type that a field or a signature can name.
    ///
    /// Unlike an `impl Stream`, that keeps [`alongside`](BoxedBatchStream::alongside) and
    /// [`stopped`](BoxedBatchStream::stopped).
    ///
    /// ```
    /// use futures::StreamExt;
    /// use futures_settle::{BoxedBatchStream, IteratorExt};
    ///
    /// fn parse<'a>(texts: &'a [&str]) -> BoxedBatchStream<'a, u8, std::num::ParseIntError> {
    ///     texts.iter().map_task(|text| async { text.parse() }).settle_bounded(2).into_stream().into_boxed()
    /// }
    ///
    /// assert_eq!(smol::block_on(parse(&["1", "x"]).count()), 2);
    /// ```
    pub fn into_boxed<'a>(self) -> BoxedBatchStream<'a, OkOf<P>, ErrOf<P>>
    where
        Self: Send + 'a,
    {
        BoxedBatchStream(Box::new(self))
    }

    /// Like [`into_boxed`](Self::into_boxed), for a stream that isn't `Send`.
    ///
    /// ```
    /// # use futures::StreamExt;
    /// # use futures_settle::{IteratorExt, LocalBoxedBatchStream};
    /// let shared = std::rc::Rc::new("7");
    /// let tasks = (0..3).map_task(|_| async { shared.parse::<u8>() });
    /// let results: LocalBoxedBatchStream<u8, _> = tasks.settle_bounded(2).into_stream().into_boxed_local();
    /// assert_eq!(smol::block_on(results.count()), 3);
    /// ```
    pub fn into_boxed_local<'a>(self) -> LocalBoxedBatchStream<'a, OkOf<P>, ErrOf<P>>
    where
        Self: 'a,
    {
        LocalBoxedBatchStream(Box::new(self))
    }
}

macro_rules! boxed_stream {
    ($(#[$doc:meta])* $name:ident $(: $send:ident)?) => {
        $(#[$doc])*
        ///
        /// Dropping it and panics act as for a [`BatchStream`].
        #[must_use = "a stream does nothing until it is polled"]
        pub struct $name<'a, T, E>(Box<dyn AnyBatchStream<Item = Settled<T, E>> $(+ $send)? + 'a>);

        impl<'a, T, E> $name<'a, T, E> {
            /// As [`BatchStream::alongside`].
            pub fn alongside<F: Future>(
                &mut self,
                future: F,
            ) -> Alongside<Both<'_, dyn AnyBatchStream<Item = Settled<T, E>> $(+ $send)? + 'a, F>> {
                Alongside::new(&mut *self.0, future)
            }

            /// As [`BatchStream::stopped`].
            pub fn stopped(&self) -> bool {
                self.0.stopped()
            }
        }

        impl<T, E> Stream for $name<'_, T, E> {
            type Item = Settled<T, E>;

            fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
                Pin::new(&mut *self.0).poll_next(cx)
            }

            fn size_hint(&self) -> (usize, Option<usize>) {
                self.0.size_hint()
            }
        }

        impl<T, E> FusedStream for $name<'_, T, E> {
            fn is_terminated(&self) -> bool {
                self.0.is_terminated()
            }
        }

        impl<T, E> fmt::Debug for $name<'_, T, E> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($name)).field(&self.0).finish()
            }
        }
    };
}

boxed_stream! {
    /// A stream of [`Settled`] tasks that is `Send` and `Unpin`, from [`BatchStream::into_boxed`].
    BoxedBatchStream: Send
}

boxed_stream! {
    /// A stream of [`Settled`] tasks that isn't `Send`, from [`BatchStream::into_boxed_local`].
    LocalBoxedBatchStream
}
