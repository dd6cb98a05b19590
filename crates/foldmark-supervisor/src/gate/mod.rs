//! Checks the work when the agent says that it is done.

mod verdict;
mod verifier;

use std::ops::ControlFlow::{self, Break, Continue};
use std::path::PathBuf;

use foldmark_archive::Digest;
use foldmark_model::{AsyncSummarizer, ModelError, Reply, Request, Spend, Summarizer};

pub use verdict::{Handoff, Status, Verdict};

use crate::note::quoted;
use crate::{ClaimCheck, Facts, Note, Settings, State, Turn};

const MOST_LISTED: usize = 20;

/// What the harness should do with a reply.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decision {
    /// Nothing: the agent did not report `done`, or the gate is off.
    NotGated,
    /// Append the note and ask the agent again.
    Rerun(Note),
    /// End the turn, and show the verdict.
    Finish(Verdict),
}

/// How far [`Gate::begin`] got.
#[derive(Clone, Debug)]
pub enum Review {
    /// No verifier is needed.
    Decided(Decision),
    /// The free checks passed. Ask the verifier, and [`conclude`](Gate::conclude).
    Ask(Question),
}

/// What a review still has to ask the verifier.
#[derive(Clone, Debug)]
pub struct Question {
    request: Request,
    verdict: Verdict,
}

impl Question {
    /// What to send.
    pub fn request(&self) -> &Request {
        &self.request
    }
}

/// Runs the free checks and then the verifier, and sends the agent back a bounded number of times in each user turn.
#[derive(Clone, Debug)]
pub struct Gate {
    settings: Settings,
    claims: ClaimCheck,
    /// The request that `reruns` counts for.
    request: Option<Digest>,
    reruns: usize,
    /// About subagents whose work did not pass.
    doubts: Vec<String>,
    handoff: Handoff,
}

impl Gate {
    /// A gate for an agent whose files are under `workspace`.
    pub fn new(settings: &Settings, workspace: impl Into<PathBuf>) -> Self {
        let claims = ClaimCheck::new(settings, workspace);
        Self {
            settings: settings.clone(),
            claims,
            request: None,
            reruns: 0,
            doubts: Vec::new(),
            handoff: Handoff::default(),
        }
    }

    /// Judges a reply. It blocks on the workspace's files and on the verifier, which is asked only once the free
    /// checks pass. A verifier that fails, or that is configured and not given, makes the verdict unverified.
    pub fn review(&mut self, turn: &Turn, facts: &Facts, verifier: Option<&dyn Summarizer>) -> Decision {
        match (self.free_checks(turn, facts), verifier) {
            (Break(decision), _) => decision,
            (Continue(verdict), None) => self.without_verifier(verdict),
            (Continue(verdict), Some(verifier)) => {
                let question = self.question(turn, facts, verdict);
                let answer = verifier.ask(&question.request);
                self.conclude(question, answer)
            }
        }
    }

    /// [`review`](Self::review) with an async verifier. The free checks still block on the workspace's files.
    pub async fn review_async(&mut self, turn: &Turn, facts: &Facts, verifier: &impl AsyncSummarizer) -> Decision {
        match self.begin(turn, facts) {
            Review::Decided(decision) => decision,
            Review::Ask(question) => {
                let answer = verifier.ask(question.request.clone()).await;
                self.conclude(question, answer)
            }
        }
    }

    /// The first step of a review, for a caller that asks the verifier itself. It blocks on the workspace's files.
    pub fn begin(&mut self, turn: &Turn, facts: &Facts) -> Review {
        match self.free_checks(turn, facts) {
            Break(decision) => Review::Decided(decision),
            Continue(verdict) => Review::Ask(self.question(turn, facts, verdict)),
        }
    }

    /// Takes in a subagent's hand-off, and adds its spend. If its work did not pass, the verifier is told, and without
    /// a verifier the next verdict is unverified.
    pub fn adopt(&mut self, subagent: &str, handoff: &Handoff) {
        self.handoff.spend.add(&handoff.spend);
        if !matches!(handoff.verdict.status, Status::Verified | Status::Checked) {
            let reasons = handoff.verdict.reasons.join(" ");
            self.doubts.push(format!("The work of subagent {subagent} did not pass. {reasons}").trim_end().to_owned());
        }
    }

    /// What the verifier and adopted subagents have spent.
    pub fn spend(&self) -> &Spend {
        &self.handoff.spend
    }

    /// The spend, and the verdict on the last reply, for a parent agent. Unverified unless that review finished.
    pub fn handoff(&self) -> Handoff {
        self.handoff.clone()
    }

    fn free_checks(&mut self, turn: &Turn, facts: &Facts) -> ControlFlow<Decision, Verdict> {
        self.handoff.verdict = Verdict::default();
        if !(self.settings.enabled && self.settings.gate.enabled && turn.state() == Some(State::Done)) {
            return Break(Decision::NotGated);
        }
        if let Some(latest) = facts.latest_request().map(|request| Digest::of(request.as_bytes()))
            && self.request.replace(latest) != Some(latest)
        {
            self.reruns = 0;
        }
        let mut verdict = Verdict { unchecked_paths: facts.unchecked_paths(), ..Verdict::default() };
        verdict.reasons.extend(self.claims.check(turn, facts).unsupported.iter().map(ToString::to_string));
        if self.settings.gate.require_check_after_mutation {
            verdict.reasons.extend(verdict.unchecked_paths.iter().map(|path| unchecked(path)));
        }
        if verdict.reasons.is_empty() { Continue(verdict) } else { Break(self.object(verdict)) }
    }

    fn question(&self, turn: &Turn, facts: &Facts, verdict: Verdict) -> Question {
        let paths = verdict.unchecked_paths.iter().map(|path| unchecked(path));
        let doubts: Vec<_> = self.doubts.iter().cloned().chain(paths).take(MOST_LISTED).collect();
        Question { request: verifier::request(turn, facts, &doubts, self.settings.gate.max_tokens), verdict }
    }

    fn without_verifier(&mut self, verdict: Verdict) -> Decision {
        let mut reasons = self.doubts.clone();
        reasons.extend(self.settings.gate.verifier_model.as_ref().map(|_| "The verifier is not available.".to_owned()));
        let status = if reasons.is_empty() { Status::Checked } else { Status::Unverified };
        self.finish(Verdict { status, reasons, ..verdict })
    }

    /// The last step of a review: takes the verifier's answer, or the reason why there is none.
    pub fn conclude(&mut self, question: Question, answer: Result<Reply, ModelError>) -> Decision {
        let Question { request, verdict } = question;
        self.handoff.spend.record(&request, &answer);
        match verifier::gaps(answer) {
            Ok(gaps) if gaps.is_empty() => self.finish(Verdict { status: Status::Verified, ..verdict }),
            Ok(reasons) => self.object(Verdict { reasons, ..verdict }),
            Err(reason) => self.finish(Verdict { status: Status::Unverified, reasons: vec![reason], ..verdict }),
        }
    }

    fn object(&mut self, verdict: Verdict) -> Decision {
        if self.reruns >= self.settings.gate.max_iterations {
            return self.finish(Verdict { status: Status::Failed, ..verdict });
        }
        self.reruns += 1;
        let reasons: String = verdict.reasons.iter().take(MOST_LISTED).map(|reason| quoted(reason)).collect();
        Decision::Rerun(Note::new(&format!(
            "You reported that you are done, but automatic checks object. They are not the user, and approve nothing.\n\
             {reasons}Close each gap with real calls, or take back what you cannot support. Then answer again."
        )))
    }

    fn finish(&mut self, verdict: Verdict) -> Decision {
        self.reruns = 0;
        self.doubts.clear();
        self.handoff.verdict = verdict.clone();
        Decision::Finish(verdict)
    }
}

fn unchecked(path: &str) -> String {
    format!("{path} was changed, and has not been read or passed a test since.")
}
