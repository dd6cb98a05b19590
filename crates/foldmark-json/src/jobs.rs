//! The calls that can ask a model: compacting and condensing.

use foldmark::{
    Compaction, Condensed, ModelError, Pending, Plan, Reply, Report, Request, Session, Ticket, Voided,
    transcript::PartAt,
};
use serde::Serialize;

use crate::Result;
use crate::messages::{Given, Shown};
use crate::step::{Job, Step};

pub(crate) struct Compacting {
    pub(crate) session: Session,
    pub(crate) plan: Plan,
    pub(crate) given: Given,
    pub(crate) has_model: bool,
}

impl Job for Compacting {
    fn next_request(&mut self) -> Option<Request> {
        self.has_model.then(|| self.plan.next_request())?
    }

    fn answer(&mut self, answer: Result<Reply, ModelError>) {
        self.plan.answer(answer);
    }

    fn finish(self: Box<Self>) -> Result<Step> {
        #[derive(Serialize)]
        struct Compacted {
            #[serde(flatten)]
            shown: Shown,
            summary: String,
            report: Report,
            ticket: Option<Ticket>,
        }
        let Compaction { transcript, edit, report, ticket, .. } =
            self.session.commit(self.plan, &self.given.transcript)?;
        let rejection = report.model.iter().flat_map(|model| &model.rejection);
        let warnings = (report.warnings.iter().map(ToString::to_string))
            .chain(rejection.map(|why| format!("the summarizer's answer was not used: {why}")))
            .collect();
        let shown = self.given.show(transcript, Some(&edit))?;
        Step::done_with(Compacted { shown, summary: report.to_string(), report, ticket }, warnings)
    }
}

pub(crate) struct Condensing<P: Pending> {
    session: Session,
    pending: P,
    request: Option<Request>,
    answer: Option<Result<Reply, ModelError>>,
    write: Box<dyn FnOnce(P::Condensed) -> Result<Step> + Send>,
}

impl<P: Pending + Send + 'static> Condensing<P> {
    pub(crate) fn job(
        session: &Session,
        pending: P,
        has_model: bool,
        write: impl FnOnce(P::Condensed) -> Result<Step> + Send + 'static,
    ) -> Box<dyn Job> {
        let request = has_model.then(|| pending.request()).flatten();
        Box::new(Condensing { session: session.clone(), pending, request, answer: None, write: Box::new(write) })
    }
}

impl<P: Pending + Send> Job for Condensing<P> {
    fn next_request(&mut self) -> Option<Request> {
        self.request.take()
    }

    fn answer(&mut self, answer: Result<Reply, ModelError>) {
        self.answer = Some(answer);
    }

    fn finish(self: Box<Self>) -> Result<Step> {
        (self.write)(self.session.commit_condensing(self.pending, self.answer)?)
    }
}

pub(crate) fn write_output(condensed: Condensed) -> Result<Step> {
    Step::done_with(&condensed, unused(&condensed.voided))
}

pub(crate) fn write_round(given: &Given, round: foldmark::CondensedRound) -> Result<Step> {
    #[derive(Serialize)]
    struct Round {
        #[serde(flatten)]
        shown: Shown,
        replaced: Vec<(PartAt, Condensed)>,
    }
    let shown = given.show(round.transcript, None)?;
    Step::done_with(Round { shown, replaced: round.replaced }, unused(&round.voided))
}

fn unused(voided: &Option<Voided>) -> Vec<String> {
    voided.iter().map(|why| format!("the selector's answer was not used: {why}")).collect()
}
