//! The user's words come first: the latest request, then the short messages, any of which may be a rule.

use foldhash::HashMap;

use super::picker::Picker;
use crate::entry::{Kind, is_short, is_terse};
use crate::pieces::{Form, cues};
use crate::weights::{WEIGHTS, share};

/// A message with less novelty is one of many alike, such as a request to review yet another commit.
const ROUTINE: f32 = 0.1;

impl Picker<'_> {
    /// Takes them within `room`. Only the least view of the latest request may exceed it.
    pub(super) fn take_messages(&mut self, room: usize) {
        let (journal, pool) = (self.page.journal, self.pool);
        let whole = |entry: usize| pool.of_entry[entry].start;
        let request: Vec<usize> = journal.latest_request().collect();
        let short = self.short_messages();
        // Even a huge request leaves room for the user's rules.
        let earlier =
            short.iter().map(|(piece, _)| piece).filter(|piece| !request.contains(&pool.pieces[**piece].entry));
        let rules = earlier.take(room / 32).map(|piece| self.price(*piece, true, room)).sum::<usize>();
        let for_request = room - rules.min(room / 4);
        request.iter().for_each(|entry| self.take_request(*entry, for_request));

        // After "continue", the task is still the last message that said something.
        let is_nod = |entry: &usize| is_terse(journal.text(&journal.entries[*entry]));
        let task = (0..journal.entries.len()).rfind(|at| journal.entries[*at].kind == Kind::Request && !is_nod(at));
        if let Some(task) = task.filter(|_| request.iter().all(is_nod)) {
            self.take(whole(task), for_request / 2);
        }
        for question in request.iter().flat_map(|entry| &pool.pieces[whole(*entry)].needs) {
            self.take(*question, for_request);
        }

        let (before, left) = (self.spent, room.saturating_sub(self.spent));
        let limit = room.min(before + share(WEIGHTS.short_messages, left).max(rules.min(room / 4)));
        let mut for_old = share(WEIGHTS.old_messages, left);
        for (piece, novelty) in short {
            let is_routine = novelty > 0.0 && novelty < ROUTINE;
            let is_old = is_routine || journal.age(self.entry(piece).clock) > 2.0 * WEIGHTS.horizon;
            let spent = self.spent;
            self.take(piece, if is_old { limit.min(spent + for_old) } else { limit });
            for_old -= if is_old { self.spent - spent } else { 0 };
            self.is_covered[piece] |= is_routine;
        }
    }

    /// Whole, or else its prose and what matters of anything pasted.
    fn take_request(&mut self, entry: usize, limit: usize) {
        let mut pieces = self.pool.of_entry[entry].clone();
        let Some(whole) = pieces.next() else { return };
        if self.take_all(&[whole], if pieces.is_empty() { usize::MAX } else { limit - limit / 5 }) {
            return;
        }
        // A request's last words matter as its first do, and an error matters wherever it was pasted.
        let closing = pieces.end - 1;
        let rank = |at: usize| {
            let (piece, is_prose) = (&self.pool.pieces[at], self.pool.pieces[at].form == Form::Prose);
            let depth = if at == closing || !is_prose { 1.0 + (at - whole) as f32 / WEIGHTS.depth } else { 1.0 };
            (at, (is_prose, piece.merit * depth))
        };
        let mut ranked: Vec<(usize, (bool, f32))> = pieces.map(rank).collect();
        ranked.sort_by(|(_, one), (_, other)| other.0.cmp(&one.0).then(other.1.total_cmp(&one.1)));
        let mut pasted = 0;
        for (nth, (piece, (is_prose, _))) in ranked.into_iter().enumerate() {
            pasted += usize::from(!is_prose);
            let limit = if pasted > 12 { limit / 2 } else { limit };
            if !self.take_all(&[piece], if nth == 0 { usize::MAX } else { limit }) && !is_prose {
                break;
            }
        }
    }

    /// The drained short messages, each with its novelty, those that should outlast the others first. Rules come
    /// early, say something new, or read like rules; a request that was made again and again in other words is none.
    pub(super) fn short_messages(&self) -> Vec<(usize, f32)> {
        let pinned =
            self.page.journal.entries.iter().zip(&self.pool.of_entry).filter(|(entry, _)| entry.kind.is_pinned());
        let wholes = pinned.map(|(_, pieces)| pieces.start);
        let short: Vec<usize> = wholes.filter(|piece| !self.is_shown(*piece) && is_short(self.text(*piece))).collect();
        let words = |piece: usize| {
            self.pool.features_of(piece).iter().filter(|id| self.pool.features.all[**id as usize].news == 1.0)
        };
        let mut uses: HashMap<u32, f32> = HashMap::default();
        short.iter().flat_map(|piece| words(*piece)).for_each(|word| *uses.entry(*word).or_default() += 1.0);
        let rank = |(nth, piece): (usize, &usize)| {
            let novelty = words(*piece).map(|word| 1.0 / uses[word]).sum::<f32>() / words(*piece).count().max(1) as f32;
            let (text, rule) = (self.text(*piece), cues::rule_likeness(self.text(*piece)));
            let chatter = if cues::is_small_talk(text) || cues::is_question(text) { 1.0 - rule } else { 0.0 };
            let (early, recent) = (1.0 / (1.0 + nth as f32), 1.0 / (1.0 + (short.len() - 1 - nth) as f32 / 4.0));
            (rule * (0.7 + 2.0 * novelty) + 1.5 * novelty + 2.0 * early + 2.0 * recent - chatter, (*piece, novelty))
        };
        let mut ranked: Vec<(f32, (usize, f32))> = short.iter().enumerate().map(rank).collect();
        ranked.sort_by(|one, other| other.0.total_cmp(&one.0));
        ranked.into_iter().map(|(_, piece)| piece).collect()
    }
}
