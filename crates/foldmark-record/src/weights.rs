//! Every share and weight that decides what a record holds.

use crate::entry::Kind;

/// Ages are in budgets: a step that lies as many tokens back as the budget holds has the age 1.
#[derive(Debug)]
pub(crate) struct Weights {
    // Shares. What one does not use goes to those after it.
    /// For the newest steps, of what the system text and tools leave.
    pub(crate) tail: f32,
    /// What the newest step alone may take of that before its results are condensed.
    pub(crate) newest_step: f32,
    /// What it is cut to, of that.
    pub(crate) condensed: f32,
    /// For the user's short messages, of what the latest request leaves.
    pub(crate) short_messages: f32,
    /// For those of them that are old, or one of many alike.
    pub(crate) old_messages: f32,
    /// For where things stand, of the record.
    pub(crate) state: f32,
    /// For a summarizer's statements, of what all those leave.
    pub(crate) statements: f32,
    /// What the tail and the user's words usually take. Statements that give way to more than this are kept for later.
    pub(crate) usually_taken: f32,
    /// For the account, of what is left then. Lines that may be needed again get the rest.
    pub(crate) account: f32,
    /// The worth per token below which the account stops short of its share.
    pub(crate) least_news: f32,
    /// How many budgets' worth of further candidates a checkpoint carries, for the account and for reuse.
    pub(crate) reserve: (f32, f32),

    // What an entry is worth to the account, where a sentence that closes a turn is 1.
    pub(crate) long_message: f32,
    /// Added for the last reply, half of it for the one before, and so on.
    pub(crate) last_reply: f32,
    pub(crate) remark: f32,
    pub(crate) report: f32,
    pub(crate) plan: f32,
    pub(crate) edit: f32,
    /// An edit of prose, which is often a plan.
    pub(crate) document: f32,
    /// A command that changes files.
    pub(crate) change: f32,
    /// A rule in a project's guide for contributors.
    pub(crate) guide: f32,
    /// The latest run of a check.
    pub(crate) check: f32,
    /// Any other run that failed.
    pub(crate) failure: f32,
    pub(crate) other_run: f32,
    /// A receipt, or a call that changed a record.
    pub(crate) side_effect: f32,
    /// What is left of a remark, an edit or a run once the user has moved on.
    pub(crate) finished: f32,
    /// What is left of a sentence that a later one says again, and of a run of a scratch file.
    pub(crate) outdated: f32,
    /// The age at which a conclusion has lost half of its worth, and that at which a detail has.
    pub(crate) fading: (f32, f32),
    /// How many pieces into a message its worth has halved, and how many into an edit.
    pub(crate) depth: f32,
    pub(crate) depth_of_edit: f32,

    // What the form of a piece promises.
    /// Added for a reason, and half of it for a result.
    pub(crate) reason: f32,
    /// An announcement that gives a reason, or says what an edit is for. Others are worth nothing.
    pub(crate) announcement: f32,
    /// A guess, made while thinking aloud.
    pub(crate) guess: f32,
    /// A heading, or the opening of a list.
    pub(crate) lead: f32,
    pub(crate) fenced_code: f32,
    /// The edge of something that the user pasted.
    pub(crate) pasted: f32,
    /// Its first error, which is what it was pasted for.
    pub(crate) pasted_error: f32,
    pub(crate) declaration: f32,
    pub(crate) import: f32,
    /// The lines of a diff other than those that it adds.
    pub(crate) beside_change: f32,
    /// In a piece of code.
    pub(crate) most_lines: usize,

    // What a piece adds to the account: its words and names, each fading as the context repeats it.
    /// A name or a number, where a word is 1.
    pub(crate) name: f32,
    /// What is left of a word each time that it is shown.
    pub(crate) repetition: f32,
    /// What each token of a reply or a plan tells, even if all of its words have been used.
    pub(crate) restated: f32,
    /// Added to the worth of a piece that touches one that is shown.
    pub(crate) neighbour: f32,

    // Reuse: each appearance of a name or a line adds heat, which fades with age.
    /// The age at which an appearance has lost a good half of its heat.
    pub(crate) cooling: f32,
    /// A whole line, where a name is 1.
    pub(crate) line: f32,
    /// A line that the assistant wrote, where one that it read is 0.8.
    pub(crate) written: f32,
    /// A name in the list of what a file declares.
    pub(crate) outline: f32,
    /// What is left of the heat of code and names in speech, where they interrupt the account.
    pub(crate) speech: f32,
    /// What is left of an excerpt whose file has changed.
    pub(crate) stale: f32,
    /// The age past which only speech and receipts are read.
    pub(crate) horizon: f32,
    /// The age past which results are not read, and the least that it is in tokens.
    pub(crate) result_horizon: (f32, usize),
}

pub(crate) const WEIGHTS: Weights = Weights {
    tail: 0.12,
    newest_step: 0.4,
    condensed: 0.66,
    short_messages: 0.5,
    old_messages: 0.2,
    state: 0.14,
    statements: 0.9,
    usually_taken: 0.25,
    account: 0.55,
    least_news: 0.05,
    reserve: (0.5, 1.0),

    long_message: 1.0,
    last_reply: 1.0,
    remark: 0.9,
    report: 0.5,
    plan: 0.8,
    edit: 0.6,
    document: 0.6,
    change: 1.5,
    guide: 0.6,
    check: 2.0,
    failure: 1.0,
    other_run: 1.0,
    side_effect: 3.0,
    finished: 0.7,
    outdated: 0.4,
    fading: (30.0, 8.0),
    depth: 25.0,
    depth_of_edit: 6.0,

    reason: 0.5,
    announcement: 0.6,
    guess: 0.4,
    lead: 0.4,
    fenced_code: 0.7,
    pasted: 0.3,
    pasted_error: 2.0,
    declaration: 1.5,
    import: 0.3,
    beside_change: 0.8,
    most_lines: 4,

    name: 2.5,
    repetition: 0.45,
    restated: 0.03,
    neighbour: 0.15,

    cooling: 1.0,
    line: 0.8,
    speech: 0.6,
    written: 3.0,
    outline: 1.0,
    stale: 0.8,
    horizon: 24.0,
    result_horizon: (4.0, 64_000),
};

impl Weights {
    /// The heat of one appearance of a line, and of a name. What the agent wrote is what it most often writes again.
    pub(crate) fn heat(&self, kind: Kind) -> (f32, f32) {
        let (line, name) = match kind {
            Kind::Edit | Kind::Change => (0.0, 0.0),
            Kind::Written => (self.written, 4.0),
            Kind::Script => (1.2, 3.5),
            Kind::Read | Kind::Guide => (0.8, 1.0),
            Kind::StandingNote | Kind::ForeignSummary => (0.1, 0.5),
            _ if kind.is_speech() => (0.05, 1.2),
            Kind::Matches => (0.05, 0.5),
            _ => (0.05, 0.25),
        };
        (line * self.line, name)
    }
}

/// This share of `tokens`.
pub(crate) fn share(share: f32, tokens: usize) -> usize {
    (f64::from(share) * tokens as f64) as usize
}
