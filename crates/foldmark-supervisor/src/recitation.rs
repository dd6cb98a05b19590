//! Restates the goal where the model attends best: at the end.

use foldmark_packets::RECITATION;
use foldmark_transcript::text::shortened;

use crate::note::quoted;
use crate::{Note, Settings};

/// A recitation is paid for on every turn, and the record has the whole text.
const SECTION_BYTES: usize = 1_500;
/// It follows the word by which compaction knows a recitation, to drain those that a later request has made stale.
const OPENING: &str = ", not a new request. It replaces earlier recitations, and anything that the user says \
                       later replaces it.\n";

/// The live goal, plan and rules. Make it afresh for each turn from the session's present state, never from an
/// earlier recitation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recitation {
    goal: String,
    plan: Vec<String>,
    rules: Vec<String>,
}

impl Recitation {
    /// A recitation of the user's latest request.
    pub fn new(goal: impl Into<String>) -> Self {
        Self { goal: goal.into(), plan: Vec::new(), rules: Vec::new() }
    }

    /// Adds the agent's plan, as items or as one text with an item on each line.
    #[must_use]
    pub fn with_plan(self, plan: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let items: Vec<String> = plan.into_iter().map(Into::into).collect();
        Self { plan: items.iter().flat_map(|item| item.lines()).map(str::to_owned).collect(), ..self }
    }

    /// Adds the user's rules.
    #[must_use]
    pub fn with_rules(self, rules: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { rules: rules.into_iter().map(Into::into).collect(), ..self }
    }

    /// The note for this turn, or `None` before the first compaction, with nothing to recite, or with recitation off.
    ///
    /// Append it once for each request to the model, ahead of the session's `before_request` so that it is counted.
    /// Leave earlier ones in place: removing one would break the prompt cache and signed thinking.
    pub fn note(&self, settings: &Settings, compactions: usize) -> Option<Note> {
        let goal = shortened(self.goal.trim(), SECTION_BYTES);
        let body = [
            if goal.is_empty() { String::new() } else { format!("The user's request:\n{}", quoted(&goal)) },
            list("The user's rules", &self.rules),
            list("Your plan", &self.plan),
        ]
        .concat();
        let is_due = settings.enabled && settings.recite.enabled && compactions > 0 && !body.is_empty();
        is_due.then(|| Note::new(&format!("{RECITATION}{OPENING}{body}")))
    }
}

/// Items are whole or left out, since half a rule can say the opposite.
fn list(heading: &str, items: &[String]) -> String {
    let (mut shown, mut left_out) = (String::new(), 0);
    for item in items.iter().map(|item| quoted(item.trim())) {
        if shown.len() + item.len() <= SECTION_BYTES {
            shown += &item;
        } else {
            left_out += 1;
        }
    }
    if left_out > 0 {
        shown += &format!("({left_out} more, given earlier)\n");
    }
    if shown.is_empty() { shown } else { format!("{heading}:\n{shown}") }
}
