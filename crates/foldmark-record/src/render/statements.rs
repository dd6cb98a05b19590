//! A summarizer's statements, each with the handles of what it cites.

use foldmark_archive::Citation;
use foldmark_fold::units::{Status, Unit};

use super::quote::Style;
use super::{Page, Section};
use crate::label::one_line;

const TITLE: &str = "# Hand-over\nWritten by a summarizer. Unless marked, its numbers, names and outcomes agree with the lines that it cites.\n";
const MOST_HANDLES: usize = 2;

impl Page<'_> {
    pub(crate) fn statements_frame(&self) -> usize {
        self.count(TITLE)
    }

    pub(crate) fn statement(&self, unit: &Unit) -> Section {
        let doubt = match unit.status() {
            _ if unit.is_own_view() => "(own view) ",
            _ if !unit.is_validated() => "(unverified) ",
            Status::Established | Status::Failed | Status::Pending => "",
            Status::Tentative => "(unconfirmed) ",
            Status::Superseded => "(no longer true) ",
            _ => "(doubtful: its source says otherwise) ",
        };
        let age = if unit.is_overtaken() { "(before later changes) " } else { "" };
        let claim = format!("{doubt}{age}{}", one_line(unit.text()));
        let spans: Vec<_> = unit.supports().iter().map(|support| support.span().clone()).collect();
        let mut tags: Vec<String> = spans.iter().map(|span| format!(" {}", self.tag(&span.block()))).collect();
        tags.dedup();
        let quoted: Vec<_> =
            unit.supports().iter().filter(|support| support.is_quoted()).map(|support| support.span()).collect();
        tags.truncate(if quoted.is_empty() { MOST_HANDLES } else { 1 });
        let mut text = format!("- {claim}{}\n", tags.concat());
        for (nth, span) in quoted.iter().enumerate() {
            let is_named = nth == 0 || quoted[nth - 1].block() == span.block();
            let heading = if is_named { String::new() } else { format!("And {}\n", self.tag(&span.block())) };
            text.push_str(&self.excerpt(heading, &span.block(), &[span.bytes()], Style::Numbered).text);
        }
        self.counted(Section { text, tokens: 0, citations: vec![Citation::new(claim, spans)] })
    }

    /// The statements under their headings, oldest first.
    pub(super) fn hand_over(&self, statements: &[(&Unit, Section)]) -> Section {
        let mut sorted: Vec<&(&Unit, Section)> = statements.iter().collect();
        sorted.sort_by_key(|(unit, _)| (unit.heading(), unit.stated()));
        let mut section = Section::default();
        section.text.extend((!sorted.is_empty()).then_some(TITLE));
        for group in sorted.chunk_by(|one, other| one.0.heading() == other.0.heading()) {
            section.text.push_str(&format!("## {}\n", group[0].0.heading()));
            group.iter().for_each(|(_, written)| section.append(written.clone()));
        }
        section
    }
}
