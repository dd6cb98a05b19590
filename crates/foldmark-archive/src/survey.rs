//! One pass over a whole session: what is sound, what is reachable and what is damaged.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::Deserialize;

use crate::archive::unless_damaged;
use crate::block::{Block, opening};
use crate::checkpoint::Body;
use crate::packed::Bodies;
use crate::store::MISMATCH;
use crate::{Checkpoint, Damage, Digest, Reader, Report, Result, Severity, Shelf, Span, Subject};

#[derive(Default)]
pub(crate) struct Survey {
    /// The size of each sound block.
    pub(crate) blocks: HashMap<Digest, usize>,
    /// The blocks that a checkpoint, root or list of kept blocks reaches.
    pub(crate) live: HashSet<Digest>,
    pub(crate) report: Report,
    /// What each block keeps alive.
    edges: HashMap<Digest, Vec<Digest>>,
    /// The message of each passage.
    messages: HashMap<Digest, Digest>,
    /// What keeps blocks alive, and which.
    holders: Vec<(Subject, Vec<Digest>)>,
    /// The claims on each span, by its block.
    cited: BTreeMap<Digest, HashMap<Span, BTreeSet<String>>>,
    findings: Vec<Damage>,
    positions: HashMap<Subject, usize>,
}

impl Survey {
    pub(crate) fn of(reader: &mut dyn Reader) -> Result<Self> {
        let mut survey = Self { findings: reader.check()?, ..Self::default() };
        survey.read_blocks(reader)?;
        survey.read_checkpoints(reader)?;
        survey.read_keeps(reader)?;
        let roots = reader.roots()?.into_iter();
        survey.holders.extend(roots.map(|(name, target)| (Subject::Root(name), vec![target])));
        survey.mark(&reader.place(Shelf::Blocks));
        survey.check_citations(reader)?;

        survey.findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        (survey.report.notes, survey.report.damage) =
            survey.findings.drain(..).partition(|finding| finding.severity == Severity::Harmless);
        survey.report.blocks = survey.blocks.len();
        Ok(survey)
    }

    /// The finding about `subject`, which keeps its first cause and its worst severity.
    fn find(&mut self, subject: Subject, severity: Severity, cause: String) -> &mut Damage {
        let position = *self.positions.entry(subject.clone()).or_insert(self.findings.len());
        if position == self.findings.len() {
            self.findings.push(Damage::new(subject, severity, cause));
        }
        let finding = &mut self.findings[position];
        finding.severity = finding.severity.max(severity);
        finding
    }

    fn read_blocks(&mut self, reader: &mut dyn Reader) -> Result<()> {
        let damaged = scan_sound(reader, Shelf::Blocks, |digest, bytes| {
            if bytes.starts_with(opening::DATA) || bytes.starts_with(opening::PASSAGE) {
                match Block::decode(bytes).ok()? {
                    Block::Data { links, .. } => self.edges.entry(digest).or_default().extend(links),
                    Block::Passage { of, .. } => {
                        self.messages.insert(digest, of);
                        self.edges.entry(digest).or_default().push(of);
                        self.edges.entry(of).or_default().push(digest);
                    }
                    _ => {}
                }
            }
            self.blocks.insert(digest, bytes.len());
            Some(())
        })?;
        for digest in damaged {
            self.find(Subject::Block(digest), Severity::Minor, mismatch(reader, Shelf::Blocks));
        }
        Ok(())
    }

    fn read_checkpoints(&mut self, reader: &mut dyn Reader) -> Result<()> {
        let (mut entries, mut checkpoints) = (HashSet::new(), Vec::new());
        let damaged = scan_sound(reader, Shelf::Checkpoints, |entry, bytes| {
            checkpoints.push(Checkpoint::decode(bytes).ok()?);
            entries.insert(entry);
            Some(())
        })?;
        for entry in damaged {
            self.find(Subject::Entry(Shelf::Checkpoints, entry), Severity::Loss, mismatch(reader, Shelf::Checkpoints));
        }
        // A later header with the same id replaces the earlier.
        let bodies: BTreeMap<_, _> = checkpoints.iter().map(|c| (c.id(), c.0.body)).collect();
        self.report.checkpoints = bodies.len();
        for checkpoint in &checkpoints {
            let previous = checkpoint.0.previous.filter(|entry| !entries.contains(entry));
            let parent = checkpoint.parent().filter(|id| !bodies.contains_key(id));
            let previous = previous.map(|entry| Subject::Entry(Shelf::Checkpoints, entry));
            for lost in previous.into_iter().chain(parent.map(Subject::Checkpoint)) {
                let finding = self.find(lost, Severity::Loss, missing(&reader.place(Shelf::Checkpoints)));
                finding.needed_by.push(Subject::Checkpoint(checkpoint.id()));
            }
        }
        self.read_bodies(reader, &bodies)
    }

    fn read_bodies(&mut self, reader: &mut dyn Reader, bodies: &BTreeMap<Digest, Digest>) -> Result<()> {
        let owners: HashMap<_, _> = bodies.iter().map(|(id, body)| (*body, *id)).collect();
        let (mut sound, mut entries, mut unpacker) = (HashSet::new(), Vec::new(), Bodies::default());
        let mut damaged = scan_sound(reader, Shelf::Bodies, |entry, _| {
            entries.push(entry);
            Some(())
        })?;
        for entry in entries {
            let Some(body) = unless_damaged(Body::read(&mut unpacker, reader, entry))? else {
                damaged.insert(entry);
                continue;
            };
            // A body without a header holds its blocks too: the header may have been lost rather than never written.
            let holder = owners.get(&entry).map_or(Subject::Entry(Shelf::Bodies, entry), |id| Subject::Checkpoint(*id));
            self.holders.push((holder, body.blocks()));
            self.report.citations += body.citations.len();
            for citation in &body.citations {
                for span in citation.spans() {
                    let claims = self.cited.entry(span.block()).or_default().entry(span.clone()).or_default();
                    claims.insert(citation.claim().to_owned());
                }
            }
            sound.insert(entry);
        }
        for (id, body) in bodies.iter().filter(|(_, body)| !sound.contains(body)) {
            let state = if damaged.contains(body) { "damaged in" } else { "missing from" };
            let cause = format!("its body is {state} {}", reader.place(Shelf::Bodies));
            self.find(Subject::Checkpoint(*id), Severity::Loss, cause);
        }
        for entry in damaged.into_iter().filter(|entry| !owners.contains_key(entry)) {
            self.find(Subject::Entry(Shelf::Bodies, entry), Severity::Minor, mismatch(reader, Shelf::Bodies));
        }
        Ok(())
    }

    fn read_keeps(&mut self, reader: &mut dyn Reader) -> Result<()> {
        #[derive(Deserialize)]
        struct Keep {
            links: Vec<Digest>,
        }
        let damaged = scan_sound(reader, Shelf::Keeps, |entry, bytes| {
            let Keep { links } = serde_json::from_slice(bytes).ok()?;
            self.holders.push((Subject::Entry(Shelf::Keeps, entry), links));
            Some(())
        })?;
        for entry in damaged {
            self.find(Subject::Entry(Shelf::Keeps, entry), Severity::Loss, mismatch(reader, Shelf::Keeps));
        }
        Ok(())
    }

    fn mark(&mut self, place: &str) {
        for (holder, blocks) in std::mem::take(&mut self.holders) {
            // Each holder's own blocks are looked at again, so that all who name a lost block are listed.
            let mut pending = blocks;
            while let Some(block) = pending.pop() {
                if self.live.insert(block) {
                    pending.extend(self.edges.get(&block).into_iter().flatten());
                }
                if !self.blocks.contains_key(&block) {
                    let finding = self.find(Subject::Block(block), Severity::Loss, missing(place));
                    if finding.needed_by.last() != Some(&holder) {
                        finding.needed_by.push(holder.clone());
                    }
                }
            }
        }
    }

    fn check_citations(&mut self, reader: &mut dyn Reader) -> Result<()> {
        for (block, spans) in std::mem::take(&mut self.cited) {
            let text = match Block::read(reader, &block).and_then(|read| read.into_text(reader, &block)) {
                Ok(text) => Some(text),
                Err(error) if error.is_damage() || matches!(error, crate::Error::Invalid { .. }) => None,
                Err(error) => return Err(error),
            };
            let broken = spans.into_iter().filter(|(span, _)| text.as_ref().and_then(|t| span.within(t)).is_none());
            let claims: Vec<_> = broken.flat_map(|(_, claims)| claims).collect();
            if !claims.is_empty() {
                let lost_message = self.messages.get(&block).filter(|message| !self.blocks.contains_key(message));
                let subject = Subject::Block(*lost_message.unwrap_or(&block));
                let finding = self.find(subject, Severity::Loss, "it does not hold the text that is cited".into());
                finding.claims.extend(claims);
                finding.claims.sort();
                finding.claims.dedup();
            }
        }
        Ok(())
    }
}

/// Visits each entry that matches its digest, once. Returns those with no copy that `visit` could read.
fn scan_sound(
    reader: &mut dyn Reader,
    shelf: Shelf,
    mut visit: impl FnMut(Digest, &[u8]) -> Option<()>,
) -> Result<BTreeSet<Digest>> {
    let (mut sound, mut damaged) = (HashSet::new(), BTreeSet::new());
    reader.scan(shelf, None, &mut |digest, bytes| {
        if Digest::of(bytes) == digest && (sound.contains(&digest) || visit(digest, bytes).is_some()) {
            sound.insert(digest);
            damaged.remove(&digest);
        } else {
            damaged.insert(digest);
        }
    })?;
    Ok(damaged)
}

fn mismatch(reader: &dyn Reader, shelf: Shelf) -> String {
    format!("{MISMATCH}, in {}", reader.place(shelf))
}

fn missing(place: &str) -> String {
    format!("it is missing from {place}")
}
