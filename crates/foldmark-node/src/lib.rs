//! The addon: foldmark-json as it is, off the event loop. The TypeScript in `js/` gives it a native feel.
//!
//! An error's message is the JSON form of a [`foldmark_json::Error`].

#![cfg(feature = "node")]

use std::panic::{AssertUnwindSafe, catch_unwind};

use foldmark_json::Step;
use napi::bindgen_prelude::{Object, ToNapiValue, Uint8Array};
use napi::{Env, Error, Result};
use napi_derive::napi;

#[napi]
pub struct Compactor(foldmark_json::Compactor);

#[napi]
pub struct Session(foldmark_json::Session);

/// A call that has a `result`, or else is to be resumed, with an answer if it has a `request`.
#[napi]
#[derive(Default)]
pub struct Call {
    pub result: Option<String>,
    pub request: Option<String>,
    paused: Option<foldmark_json::Paused>,
}

#[napi]
impl Compactor {
    #[napi(constructor)]
    pub fn new(options: String) -> Result<Self> {
        foldmark_json::Compactor::open(&options).map(Self).map_err(thrown)
    }

    #[napi]
    pub fn open(env: &Env, options: String) -> Result<Object<'_>> {
        promise(env, move || foldmark_json::Compactor::open(&options).map(Self))
    }

    #[napi]
    pub fn with(&self, options: String) -> Result<Compactor> {
        self.0.with(&options).map(Self).map_err(thrown)
    }

    #[napi]
    pub fn warnings(&self) -> Vec<String> {
        self.0.warnings().to_vec()
    }

    #[napi]
    pub fn session(&self, key: String) -> Session {
        Session(self.0.session(&key))
    }

    #[napi]
    pub fn sessions<'env>(&self, env: &'env Env) -> Result<Object<'env>> {
        let compactor = self.0.clone();
        promise(env, move || compactor.sessions())
    }
}

#[napi]
impl Session {
    #[napi]
    pub fn call<'env>(&self, env: &'env Env, method: String, args: String, body: Uint8Array) -> Result<Object<'env>> {
        // A copy, since JavaScript may write to the array meanwhile.
        let (session, body) = (self.0.clone(), body.to_vec());
        promise(env, move || session.call(&method, &args, &body).map(Call::from))
    }

    /// For a method that does not use the store.
    #[napi]
    pub fn call_now(&self, method: String, args: String) -> Result<Call> {
        self.0.call(&method, &args, &[]).map(Call::from).map_err(thrown)
    }
}

#[napi]
impl Call {
    #[napi]
    pub fn resume<'env>(&mut self, env: &'env Env, answer: Option<String>) -> Result<Object<'env>> {
        let paused = self.paused.take().ok_or_else(|| Error::from_reason("the call is not paused"))?;
        promise(env, move || paused.resume(answer.as_deref()).map(Call::from))
    }
}

impl From<Step> for Call {
    fn from(step: Step) -> Call {
        match step {
            Step::Ask(request, paused) => Call { request: Some(request), paused: Some(paused), result: None },
            Step::Wait(paused) => Call { paused: Some(paused), ..Call::default() },
            Step::Done(result) => Call { result: Some(result), ..Call::default() },
        }
    }
}

#[napi]
pub fn is_context_overflow(text: String) -> bool {
    foldmark_json::is_context_overflow(&text)
}

#[napi]
pub fn run_command(words: Vec<String>) -> u8 {
    foldmark_cli::run(words.into_iter().map(Into::into))
}

/// Gives `work` a thread of its own. It may wait for minutes on an endpoint, and Node's pool has four for all its I/O.
fn promise<T: ToNapiValue + Send + 'static>(
    env: &Env,
    work: impl FnOnce() -> std::result::Result<T, foldmark_json::Error> + Send + 'static,
) -> Result<Object<'_>> {
    let (deferred, promise) = env.create_deferred()?;
    std::thread::Builder::new().name("foldmark".into()).spawn(move || {
        let outcome = catch_unwind(AssertUnwindSafe(work));
        deferred.resolve(|_| outcome.map_err(|_| Error::from_reason("foldmark panicked"))?.map_err(thrown));
    })?;
    Ok(promise)
}

fn thrown(error: foldmark_json::Error) -> Error {
    Error::from_reason(error.to_json())
}
