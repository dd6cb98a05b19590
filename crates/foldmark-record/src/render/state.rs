//! Where things stand. Each line is true or absent, so it says what was seen and no more.

use foldmark_archive::Digest;

use super::quote::Style;
use super::{Page, Section};
use crate::absorb::files::{File, is_same_file};
use crate::entry::Entry;
use crate::label;

const MOST_FAILURES: usize = 3;
const MOST_JOBS: usize = 5;
const LONGEST_CAUSE: usize = 60;
const LONGEST_ITEM: usize = 140;

impl<'a> Page<'a> {
    /// The lines that fit in `room`, the most needed first, and the failures among them.
    /// What happens in the tail overtakes the drained steps, but is not told again.
    pub(crate) fn state(&self, room: usize) -> (Section, Vec<&'a Entry>) {
        let (drained, latest) = (&self.cut.ledger, &self.journal.ledger);
        let known: Vec<Digest> = drained.blocks().collect();
        let mut state = Section::default();

        let (scratch, changed): (Vec<&File>, Vec<&File>) =
            drained.changed.iter().rev().partition(|file| file.is_scratch);
        let is_before_commit =
            |file: &&File| latest.changed.iter().any(|now| now.is_before_commit && is_same_file(&now.path, &file.path));
        let (before, since): (Vec<&File>, Vec<&File>) = changed.into_iter().partition(is_before_commit);
        let named = |file: &&File| {
            let by = file.by.as_ref().map(|by| match by.len() <= LONGEST_CAUSE {
                true => by.clone(),
                false => label::shortened(&label::with_short_paths(by, 1), LONGEST_CAUSE),
            });
            let doubt = if file.is_by_script { ", going by its code" } else { "" };
            let by = by.map(|by| format!(" (last by `{by}`{doubt})")).unwrap_or_default();
            format!("{}{by} {}", self.short(&file.path), self.tag(&file.block))
        };
        // A file that was put back or removed has been touched, and may not be changed.
        let commit = latest.commit.as_ref().map(|hash| format!("commit {hash}"));
        let title = commit
            .as_ref()
            .map_or("Touched, with no commit seen since".to_owned(), |commit| format!("Touched after {commit}"));
        state.append(self.list(&title, since.iter().map(named), room * 3 / 10));
        let title =
            commit.map_or("Touched earlier".to_owned(), |commit| format!("Touched before {commit}, in it or not"));
        let paths = |files: Vec<&'a File>| files.into_iter().map(|file| self.short(&file.path));
        state.append(self.list(&title, paths(before), (room * 2 / 5).saturating_sub(state.tokens)));
        if let Some(path) = latest.untried.as_ref().filter(|_| latest.untried == drained.untried) {
            let line =
                format!("No build, test or script has run since the change to {}", label::with_short_paths(path, 2));
            state.append_within(self.line(&line), room / 2);
        }

        if let Some((command, block)) = latest.conflict.as_ref().filter(|(_, block)| known.contains(block)) {
            let line =
                format!("Left conflicts, with no commit seen since: {} {}", self.short(command), self.tag(block));
            state.append_within(self.line(&line), room * 3 / 5);
        }

        let mut failures = Vec::new();
        for run in latest.failing.iter().rev().filter(|run| known.contains(&run.block)).take(MOST_FAILURES) {
            let since = if run.is_stale { ", before later edits" } else { "" };
            let heading = format!("Failed when last run{since}: {} {}\n", self.command(run), self.tag(&run.block));
            let text = self.journal.base.sources.get(&run.block).map_or("", |document| document.text());
            let lines = run.parts.iter().filter_map(|part| crate::pieces::lines(text, part.clone()).into_iter().next());
            let lines: Vec<_> = lines.take(if failures.is_empty() { 4 } else { 2 }).collect();
            let quoted =
                |most| self.counted(self.excerpt(heading.clone(), &run.block, &lines[..most], Style::Numbered));
            if (0..=lines.len()).rev().any(|most| state.append_within(quoted(most), room * 4 / 5)) {
                failures.push(run);
            }
        }
        for job in latest.running.iter().rev().filter(|job| known.contains(&job.block)).take(MOST_JOBS) {
            let (label, tag) = (self.short(&job.label), self.tag(&job.block));
            state.append_within(
                self.line(&format!("Started, with no notice of its end, under the id {}: {label} {tag}", job.id)),
                room,
            );
        }
        if let Some(list) = latest.checklist.as_ref().filter(|list| known.contains(&list.block)) {
            let whose = if list.requests_since > 0 { " for an earlier request" } else { "" };
            let mut open =
                self.line(&format!("Not ticked off in the assistant's to-dos{whose} {}", self.tag(&list.block)));
            let (heading, limit) = (open.tokens, room.saturating_sub(state.tokens));
            let mut items = list.items.iter().filter(|item| !item.is_done);
            items.all(|item| {
                open.append_within(self.line(&format!("- {}", label::shortened(&item.text, LONGEST_ITEM))), limit)
            });
            state.append(if open.tokens > heading { open } else { Section::default() });
        }
        if let Some(plan) = latest.plan.filter(|plan| known.contains(plan)) {
            state.append_within(self.line(&format!("The plan that the user approved last: {}", self.tag(&plan))), room);
        }
        let skills = drained.skills.iter().rev().map(|(name, block)| format!("{name} {}", self.tag(block)));
        state.append(self.list("Skills loaded", skills, room.saturating_sub(state.tokens)));
        let read =
            drained.read.iter().rev().filter(|path| drained.changed.iter().all(|file| !is_same_file(&file.path, path)));
        state.append(self.list(
            "Read or searched",
            read.map(|path| label::with_short_paths(&self.short(path), 4)),
            (room / 6).min(room.saturating_sub(state.tokens)),
        ));
        state.append(self.list("Scratch files", paths(scratch), (room / 12).min(room.saturating_sub(state.tokens))));
        (state, failures)
    }

    /// One line that names as many items as fit.
    fn list(&self, title: &str, items: impl Iterator<Item = String>, room: usize) -> Section {
        const MORE: usize = 5;
        let items: Vec<String> = items.collect();
        let mut spent = self.count(title) + MORE;
        let fits = |item: &&String| {
            spent += self.count(item) + 1;
            spent <= room
        };
        match items.iter().take_while(fits).count() {
            0 => Section::default(),
            shown if shown == items.len() => self.line(&format!("{title}: {}", items.join(", "))),
            shown => self.line(&format!("{title}: {} and {} more", items[..shown].join(", "), items.len() - shown)),
        }
    }
}
