use std::fmt;

use foldmark_archive::Span;
use foldmark_transcript::Origin;
use serde::{Deserialize, Serialize};

/// What a unit is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// Something that was seen or said.
    Observation,
    /// A choice, rule or preference.
    Decision,
    /// Something that was done.
    Action,
    /// How something turned out.
    Outcome,
    /// A belief that was put right.
    Correction,
    /// A question or problem that is still open.
    OpenLoop,
    /// What is to be done next.
    NextAction,
}

/// The part of a hand-over that a unit belongs to. They are ordered as a record shows them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Heading {
    /// What the work is for.
    Goal,
    /// Choices and rules, with their reasons.
    Decisions,
    /// What was learnt.
    Findings,
    /// What was done, and how it turned out.
    Done,
    /// What was tried or proposed, and given up.
    Failed,
    /// What is unsettled.
    Open,
    /// What is to be done next.
    Next,
}

impl fmt::Display for Heading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Goal => "Goal",
            Self::Decisions => "Decisions",
            Self::Findings => "Findings",
            Self::Done => "Done",
            Self::Failed => "Failed or rejected",
            Self::Open => "Open",
            Self::Next => "Next",
        })
    }
}

/// How far a unit can be relied on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// The cited lines show it.
    Established,
    /// It is cited, but not shown.
    Tentative,
    /// It has yet to happen or be answered.
    Pending,
    /// The user's words or a tool's output show that it was tried and failed.
    Failed,
    /// It held once and no longer does.
    Superseded,
    /// The evidence leaves it open, or speaks against it.
    Unknown,
}

impl Status {
    /// Whether a unit of this status is shown as fact.
    pub fn is_fact(self) -> bool {
        matches!(self, Self::Established | Self::Failed)
    }

    pub(super) fn strength(self) -> u8 {
        match self {
            Self::Established | Self::Failed => 2,
            Self::Tentative | Self::Pending => 1,
            Self::Superseded | Self::Unknown => 0,
        }
    }
}

/// Archived text that a unit rests on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Support {
    pub(super) span: Span,
    pub(super) origin: Origin,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) quoted: bool,
}

impl Support {
    /// The cited lines, or the part of a long line around the quote. The archive holds originals: mask the text
    /// before showing it.
    pub fn span(&self) -> &Span {
        &self.span
    }

    /// Whose words they are.
    pub fn origin(&self) -> Origin {
        self.origin
    }

    /// Whether their exact text is the point, so that they are to be shown with the unit. They are then few and short.
    pub fn is_quoted(&self) -> bool {
        self.quoted
    }
}

/// One claim with its receipts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unit {
    pub(super) id: String,
    pub(super) kind: Kind,
    pub(super) status: Status,
    pub(super) text: String,
    pub(super) validated: bool,
    pub(super) knowledge: bool,
    /// When it was last stated, on the clock that also numbers the ids.
    pub(super) stated: u64,
    pub(super) supports: Vec<Support>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) heading: Option<Heading>,
    /// How many statements its author put before it under that heading, as mattering more.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) place: u8,
    /// A later fold named it among the first to go.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) minor: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) own_view: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) overtaken: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Unit {
    /// Its name, such as `u3`. A line of history never uses an id twice.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// What it is about.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// How far it can be relied on.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The claim: one line, with credentials masked.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether the validator checked it. If not, show it as unverified.
    pub fn is_validated(&self) -> bool {
        self.validated
    }

    /// Whether it is knowledge (a decision, constraint or preference), which outlives the task, or else a finding.
    pub fn is_knowledge(&self) -> bool {
        self.knowledge
    }

    /// What it rests on, strongest first. Only an own view, or a unit that was not validated, can have none.
    pub fn supports(&self) -> &[Support] {
        &self.supports
    }

    /// Where a hand-over has it.
    pub fn heading(&self) -> Heading {
        self.heading.unwrap_or(match (self.kind, self.status) {
            (Kind::NextAction, _) => Heading::Next,
            (Kind::OpenLoop, _) | (_, Status::Pending) => Heading::Open,
            (_, Status::Failed) => Heading::Failed,
            (Kind::Decision, _) => Heading::Decisions,
            (Kind::Action | Kind::Outcome, _) => Heading::Done,
            (Kind::Observation | Kind::Correction, _) => Heading::Findings,
        })
    }

    /// Whether it is the summarizer's own view, such as an inference or an absence. That is never a fact.
    pub fn is_own_view(&self) -> bool {
        self.own_view
    }

    /// Whether any of its supports [is to be shown](Support::is_quoted). Those come first.
    pub fn shows_quote(&self) -> bool {
        self.supports.iter().any(Support::is_quoted)
    }

    /// Whether a later edit or run has [overtaken](super::Units::overtake) it.
    pub fn is_overtaken(&self) -> bool {
        self.overtaken
    }

    /// When it was last stated. A later unit has a higher number.
    pub fn stated(&self) -> u64 {
        self.stated
    }

    pub(super) fn is_open(&self) -> bool {
        matches!(self.kind, Kind::OpenLoop | Kind::NextAction) || self.status == Status::Pending
    }

    /// Whether it is a rule or wish of the user's, which only the user can lift.
    pub(super) fn is_users_rule(&self) -> bool {
        self.knowledge && self.cites_user() && self.status.is_fact()
    }

    pub(super) fn cites_user(&self) -> bool {
        self.supports.iter().any(|support| support.origin == Origin::User)
    }
}

/// A model's unverified narrative of one stretch of history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Paragraph {
    pub(super) id: String,
    pub(super) text: String,
}

impl Paragraph {
    /// Its name, such as `p4`.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The narrative: one line, with credentials masked.
    pub fn text(&self) -> &str {
        &self.text
    }
}
