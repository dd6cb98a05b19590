//! The host's embedder is called by whoever asks the summarizer, and by nothing else.

use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use foldmark::model::{Embedder, Lexical, Threaded};
use foldmark::{ModelError, Reply, Request, Session, Transcript};

use crate::support::{Chat, builder};

/// Notes the thread of each call.
#[derive(Default)]
struct Watched(Mutex<Vec<ThreadId>>);

impl Embedder for Watched {
    fn id(&self) -> &str {
        "watched"
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        self.0.lock().unwrap().push(thread::current().id());
        Lexical.embed(texts)
    }
}

fn model(_: &Request) -> Result<Reply, ModelError> {
    Ok("# Open\n- ~ Nothing is committed.".into())
}

fn threads_of(drive: impl FnOnce(&Session, &Transcript)) -> Vec<ThreadId> {
    let embedder = Arc::new(Watched::default());
    let session = builder().summarizer(model).embedder(embedder.clone()).build().session("test");
    drive(&session, &Chat::openai().user("Go.").work(19).transcript());
    assert_eq!(session.compactions().unwrap()[0].statements[0].text(), "Nothing is committed.");
    embedder.0.lock().unwrap().clone()
}

#[test]
fn the_blocking_driver_embeds_on_its_thread_and_the_async_one_on_another() {
    assert_eq!(threads_of(|session, chat| drop(session.compact(chat, 1_500))), [thread::current().id()]);
    let awaited =
        threads_of(|session, chat| drop(pollster::block_on(session.compact_async(chat, 1_500, &Threaded::new(model)))));
    assert!(awaited.len() == 1 && awaited[0] != thread::current().id());
}

#[test]
fn planning_and_committing_never_embed() {
    let threads = threads_of(|session, chat| {
        let mut plan = session.plan(chat, 1_500).unwrap();
        while let Some(request) = plan.next_request() {
            plan.answer(model(&request));
        }
        assert_eq!(plan.texts_to_embed(), ["Nothing is committed.", "Go."]);
        session.commit(plan, chat).unwrap();
    });
    assert_eq!(threads, []);
}
