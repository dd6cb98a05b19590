//! A summarizer that is the calling program: one line of JSON each way.

use std::io::BufRead;

use anyhow::Result;
use foldmark::{ModelError, Reply, Request};
use serde::Deserialize;

use crate::io;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Answer {
    Reply(Reply),
    Error(ModelError),
}

/// Prints the request, and waits for its answer.
pub(crate) fn ask(request: &Request) -> Result<Reply, ModelError> {
    io::print_json(request).map_err(ModelError::other)?;
    let mut line = String::new();
    if std::io::stdin().lock().read_line(&mut line).map_err(ModelError::other)? == 0 {
        return Err(ModelError::other("standard input ended before the answer"));
    }
    match serde_json::from_str(&line) {
        Ok(Answer::Reply(reply)) => Ok(reply),
        Ok(Answer::Error(error)) => Err(error),
        Err(cause) => {
            Err(ModelError::other(format_args!("the answer is not one line with `reply` or `error`: {cause}")))
        }
    }
}
