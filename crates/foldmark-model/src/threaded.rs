use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Poll, Waker};
use std::thread;

use crate::{AsyncSummarizer, Embedder, ModelError, Reply, Request, Summarizer};

/// Makes a blocking [`Summarizer`] or [`Embedder`] async by giving each call a thread, so that no runtime is assumed or blocked.
///
/// The call starts when the future is first polled. Dropping the future does not stop it; its reply is discarded.
#[derive(Debug)]
pub struct Threaded<S>(Arc<S>);

struct Mailbox<T> {
    answer: Option<Result<T, ModelError>>,
    waker: Option<Waker>,
}

impl<S> Threaded<S> {
    /// Wraps a blocking summarizer.
    pub fn new(summarizer: S) -> Self {
        Self(Arc::new(summarizer))
    }
}

impl<S> Clone for Threaded<S> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<S: Summarizer + 'static> AsyncSummarizer for Threaded<S> {
    async fn ask(&self, request: Request) -> Result<Reply, ModelError> {
        let summarizer = Arc::clone(&self.0);
        on_a_thread("summarizer", move || S::ask(&summarizer, &request)).await
    }
}

impl<E: Embedder + 'static> Threaded<E> {
    /// [`Embedder::embed`], on a thread.
    pub fn embed(&self, texts: Vec<String>) -> impl Future<Output = Result<Vec<Vec<f32>>, ModelError>> + Send + use<E> {
        let embedder = Arc::clone(&self.0);
        on_a_thread("embedder", move || embedder.embed(&Vec::from_iter(texts.iter().map(String::as_str))))
    }
}

async fn on_a_thread<T: Send + 'static>(
    name: &'static str,
    call: impl FnOnce() -> Result<T, ModelError> + Send + 'static,
) -> Result<T, ModelError> {
    let mailbox = Arc::new(Mutex::new(Mailbox { answer: None, waker: None }));
    let outbox = Arc::clone(&mailbox);
    let call = move || {
        // Without an answer the future would wait for ever.
        let answer = catch_unwind(AssertUnwindSafe(call))
            .unwrap_or_else(|_| Err(ModelError::other(format_args!("the {name} panicked"))));
        let mut outbox = outbox.lock().unwrap_or_else(PoisonError::into_inner);
        outbox.answer = Some(answer);
        let waker = outbox.waker.take();
        drop(outbox);
        if let Some(waker) = waker {
            waker.wake();
        }
    };
    thread::Builder::new()
        .name("foldmark-model".into())
        .spawn(call)
        .map_err(|error| ModelError::other(format_args!("cannot start a thread for the {name}: {error}")))?;

    poll_fn(|context| {
        let mut mailbox = mailbox.lock().unwrap_or_else(PoisonError::into_inner);
        mailbox.waker = Some(context.waker().clone());
        mailbox.answer.take().map_or(Poll::Pending, Poll::Ready)
    })
    .await
}
