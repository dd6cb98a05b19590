//! Condensing whose original is archived first, as an owned value that can wait for a model.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use foldmark_archive::{Archive, Artifact, Batch, Error, RecallTools};
use foldmark_model::{ModelError, Reply, Request, Spend};
use foldmark_transcript::{
    Call, Format, Message, Part, PartAt, Role, TokenCounter, ToolResult, Transcript, steps, text,
};
use serde::Serialize;

use crate::{Decision, Focus, Output, Round, Selection, Settings, Voided, condense};

/// What the line that names an artifact may cost.
const ARTIFACT_NOTE_TOKENS: usize = 250;

/// One output, narrowed.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Condensed {
    /// What to show in its place.
    pub text: String,
    /// The handle by which the original is recalled.
    pub handle: String,
    /// The original as a file, if it is 512 KiB or more and the store has a folder.
    pub artifact: Option<Artifact>,
    /// Why the selector model's answer was not used, if it was not.
    pub voided: Option<Voided>,
}

/// A round of results, narrowed.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct CondensedRound {
    /// The transcript with the views in place of the oversized results.
    pub transcript: Transcript,
    /// Which results were replaced, and by what.
    pub replaced: Vec<(PartAt, Condensed)>,
    /// Why the selector model's answer was not used, if it was not.
    pub voided: Option<Voided>,
}

/// Output that has been archived, and whose lines are yet to be chosen. It does no I/O.
pub trait Pending {
    /// What it becomes.
    type Condensed;

    /// What to ask a selector model, unless nothing is oversized.
    fn request(&self) -> Option<Request>;

    /// Chooses the lines by the `answer` to that request, or by rules if no model was asked. It also gives what the
    /// answer cost.
    fn finish(self, answer: Option<Result<Reply, ModelError>>) -> (Self::Condensed, Spend);
}

#[derive(Debug, Clone)]
struct Original {
    handle: String,
    artifact: Option<Artifact>,
}

/// One output that is [`Pending`].
#[derive(Clone)]
pub struct PendingOutput<'a> {
    text: Cow<'a, str>,
    budget: usize,
    focus: String,
    original: Original,
    counter: Arc<dyn TokenCounter>,
}

impl<'a> PendingOutput<'a> {
    /// Archives `output` byte for byte, to be narrowed to `budget` tokens with an eye on `focus`.
    pub fn new(
        archive: &Archive,
        output: &'a [u8],
        budget: usize,
        focus: &str,
        counter: Arc<dyn TokenCounter>,
    ) -> Result<Self, Error> {
        let (digest, artifact) = archive.keep_output(output)?;
        let original = Original { handle: archive.handles(&Batch::default())?.of(&digest), artifact };
        Ok(PendingOutput { text: text::decode(output), budget, focus: focus.to_owned(), original, counter })
    }

    /// The same, with its own copy of the text.
    pub fn into_owned(self) -> PendingOutput<'static> {
        let PendingOutput { text, budget, focus, original, counter } = self;
        PendingOutput { text: text.into_owned().into(), budget, focus, original, counter }
    }

    fn round(&self) -> Round<'_> {
        let settings = Settings::default().with_tokens_threshold(self.budget).with_round_budget(self.budget);
        let output = Output::new(&self.text).with_handle(&self.original.handle);
        Round::new([output], settings, &*self.counter).with_goal(&self.focus)
    }
}

impl Pending for PendingOutput<'_> {
    type Condensed = Condensed;

    fn request(&self) -> Option<Request> {
        Some(self.round().question()?.request().clone())
    }

    /// The view is within its budget whatever the answer.
    fn finish(self, answer: Option<Result<Reply, ModelError>>) -> (Condensed, Spend) {
        let mut spend = Spend::default();
        let selection = answer.and_then(|answer| judged(&self.round(), &answer, &mut spend));
        let (decisions, voided) =
            selection.map(|selection| (selection.decisions, selection.voided)).unwrap_or_default();
        let Original { handle, artifact } = self.original;
        let focus = Focus::default().with_task(&self.focus);
        let by_rules = || condense(&self.text, self.budget, &focus, Some(&handle), &*self.counter);
        let view = decisions.first().and_then(Decision::view).cloned().unwrap_or_else(by_rules);
        (Condensed { text: view.text, handle, artifact, voided }, spend)
    }
}

/// The results of a transcript's last step, which are [`Pending`] and share one budget.
#[derive(Clone)]
pub struct PendingRound {
    transcript: Transcript,
    /// The places of each call and of its result.
    exchanges: Vec<(PartAt, PartAt)>,
    /// The originals of the oversized ones, by their index in `exchanges`.
    originals: Vec<(usize, Original)>,
    settings: Settings,
    /// What each line that names an artifact may take.
    note_tokens: usize,
    exempt: Vec<bool>,
    system: String,
    goal: String,
    reason: String,
    counter: Arc<dyn TokenCounter>,
}

impl PendingRound {
    /// Archives the oversized results of the last step. Structured payloads and recalled text are never condensed, and
    /// nor are the results of calls that are `exempt`.
    pub fn new(
        archive: &Archive,
        transcript: &Transcript,
        settings: Settings,
        exempt: impl Fn(&Call) -> bool,
        counter: Arc<dyn TokenCounter>,
    ) -> Result<Self, Error> {
        let messages = transcript.messages();
        let step = steps(messages).pop().filter(|_| settings.recallable);
        let places = step.iter().flat_map(|step| step.exchanges()).filter_map(|it| Some((it.call, it.result?)));
        let (exchanges, parts): (Vec<_>, Vec<_>) =
            places.filter_map(|places| Some((places, exchange(messages, places)?))).unzip();
        let is_exempt = |(call, result): &(&Call, &ToolResult)| {
            let is_recalled = RecallTools::handles(call.name()) || RecallTools::is_reply(result.text());
            // The model has seen what its provider ran. Only a UI message holds fresh results beside their calls.
            let is_seen = call.is_hosted() && transcript.format() != Format::AiSdkUi;
            is_recalled || is_seen || result.is_structured() || exempt(call)
        };
        let files =
            parts.iter().filter(|(_, result)| result.readable_text().len() >= Artifact::THRESHOLD_BYTES).count();
        let for_notes = (files * ARTIFACT_NOTE_TOKENS).min(settings.round_budget / 2);
        let mut pending = PendingRound {
            transcript: transcript.clone(),
            exchanges,
            originals: Vec::new(),
            settings: settings.with_round_budget(settings.round_budget - for_notes),
            note_tokens: for_notes / files.max(1),
            exempt: parts.iter().map(is_exempt).collect(),
            system: said(Role::System, messages),
            goal: String::new(),
            reason: step.map(|step| said(Role::Assistant, &messages[step.range()])).unwrap_or_default(),
            counter,
        };
        let oversized = pending.round().oversized();
        if !oversized.is_empty() {
            let mut batch = Batch::default();
            let digests: Vec<_> = oversized.iter().map(|at| batch.add_text(parts[*at].1.readable_text())).collect();
            let handles = archive.handles(&batch)?;
            archive.keep(&batch)?;
            for (at, digest) in oversized.into_iter().zip(digests) {
                let is_huge = parts[at].1.readable_text().len() >= Artifact::THRESHOLD_BYTES;
                let artifact = if is_huge { archive.artifact(&digest)? } else { None };
                pending.originals.push((at, Original { handle: handles.of(&digest), artifact }));
            }
        }
        Ok(pending)
    }

    /// Whether any result is oversized.
    pub fn is_due(&self) -> bool {
        !self.originals.is_empty()
    }

    /// The live goal: what the user last asked for.
    #[must_use]
    pub fn with_goal(self, goal: String) -> Self {
        PendingRound { goal, ..self }
    }

    fn round(&self) -> Round<'_> {
        let parts = self.exchanges.iter().filter_map(|places| exchange(self.transcript.messages(), *places));
        let outputs = parts.zip(&self.exempt).map(|((call, result), exempt)| {
            let output = Output::new(result.readable_text()).with_call(call.name(), call.arguments());
            output.with_error(result.is_error()).with_exempt(*exempt)
        });
        let mut round = Round::new(outputs, self.settings, &*self.counter);
        self.originals.iter().for_each(|(at, original)| round.set_handle(*at, &original.handle));
        round.with_standing_context(&self.system).with_goal(&self.goal).with_reason(&self.reason)
    }

    fn note(&self, file: &Artifact) -> Option<String> {
        let (path, manifest) = (file.path().display(), file.manifest().display());
        let note = format!("\n[Whole output: {path}, with its pages listed in {manifest}]");
        (self.counter.count(&note) < self.note_tokens).then_some(note)
    }
}

impl Pending for PendingRound {
    type Condensed = CondensedRound;

    fn request(&self) -> Option<Request> {
        Some(self.is_due().then(|| self.round())?.question()?.request().clone())
    }

    fn finish(self, answer: Option<Result<Reply, ModelError>>) -> (CondensedRound, Spend) {
        let mut spend = Spend::default();
        if !self.is_due() {
            return (CondensedRound { transcript: self.transcript, replaced: Vec::new(), voided: None }, spend);
        }
        let round = self.round();
        let selection = answer.and_then(|answer| judged(&round, &answer, &mut spend));
        let Selection { decisions, voided } =
            selection.unwrap_or_else(|| Selection { decisions: round.select(), voided: None });
        let (mut messages, mut replaced) = (self.transcript.messages().to_vec(), Vec::new());
        for (at, Original { handle, artifact }) in self.originals.iter().cloned() {
            let (Some(view), (_, place)) = (decisions[at].view(), self.exchanges[at]) else { continue };
            let text =
                format!("{}{}", view.text, artifact.as_ref().and_then(|file| self.note(file)).unwrap_or_default());
            replaced.push((place, Condensed { text, handle, artifact, voided: voided.clone() }));
        }
        replaced.sort_by_key(|(place, _): &(PartAt, _)| *place);
        for edits in replaced.chunk_by(|(one, _), (other, _)| one.message == other.message) {
            let (message, texts) =
                (&mut messages[edits[0].0.message], edits.iter().map(|(at, it)| (at.part, &*it.text)));
            *message = message.with_part_texts(texts).unwrap_or_else(|| message.clone());
        }
        (CondensedRound { transcript: self.transcript.with_messages(messages), replaced, voided }, spend)
    }
}

fn judged(round: &Round<'_>, answer: &Result<Reply, ModelError>, spend: &mut Spend) -> Option<Selection> {
    let question = round.question()?;
    spend.record(question.request(), answer);
    Some(question.answer(answer))
}

fn exchange(messages: &[Message], (call, result): (PartAt, PartAt)) -> Option<(&Call, &ToolResult)> {
    let part = |at: PartAt| messages.get(at.message)?.parts().get(at.part);
    let (Part::Call(call), Part::Result(result)) = (part(call)?, part(result)?) else { return None };
    Some((call, result))
}

fn said(role: Role, messages: &[Message]) -> String {
    messages.iter().filter(|message| message.role() == role).map(Message::text).collect::<Vec<_>>().join("\n")
}

impl fmt::Debug for PendingOutput<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PendingOutput").field("original", &self.original).finish_non_exhaustive()
    }
}

impl fmt::Debug for PendingRound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PendingRound").field("originals", &self.originals).finish_non_exhaustive()
    }
}
