//! The result of a call, as a transcript and as an edit of the caller's list of messages.

use foldmark_lineage::View;
use foldmark_transcript::{Format, Transcript};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Kept, Report, Result, Ticket};

/// The result of a call that may compact.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Compaction {
    /// What to send.
    pub transcript: Transcript,
    /// The same, as an edit of the messages that were passed in.
    pub edit: Edit,
    /// What was done.
    pub report: Report,
    /// For [`Session::after_reply_to`](crate::Session::after_reply_to), if the result was prepared for a model.
    pub ticket: Option<Ticket>,
}

/// How to turn the messages that were passed in into those to send: the first `leading` as they are, then the
/// record as a user message, then the kept ones.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Edit {
    /// How many messages come before the record: the system text, or all of them if there is no new record.
    pub leading: usize,
    /// The record's text. It takes the place of any earlier record.
    pub record: Option<String>,
    /// The record goes in front of the text of the first kept message, since roles must alternate.
    pub merged: bool,
    /// How many of the kept messages go before the record: those up to the provider's own compaction, if one is
    /// among them, since it ignores what precedes that.
    #[serde(default)]
    pub before_record: usize,
    /// The messages that stay.
    pub kept: Vec<Kept>,
}

impl Compaction {
    pub(crate) fn of(view: &View, report: Report) -> Compaction {
        let (transcript, foldmark_lineage::Edit { leading, record, merged, before_record, kept, .. }) = view.present();
        Compaction { transcript, edit: Edit { leading, record, merged, before_record, kept }, report, ticket: None }
    }
}

impl Edit {
    /// Applies the edit to the JSON messages that the compacted transcript was read from.
    ///
    /// # Errors
    /// [`Error::Transcript`](crate::Error::Transcript) if one of them is no message of this `format`.
    pub fn apply(&self, format: Format, messages: &[Value]) -> Result<Vec<Value>> {
        let Edit { leading, record, merged, kept, .. } = self.clone();
        Ok(foldmark_lineage::Edit::new(leading, record, merged, kept).apply(format, messages)?)
    }
}
