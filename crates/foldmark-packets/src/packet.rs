//! Groups messages into packets.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use foldmark_archive::Stored;
use foldmark_transcript::{Linkage, Message, Origin, Part, PartAt, Role, Step, ToolResult, steps};

use crate::act::Reply;
use crate::harness::Wording;
use crate::provenance::Preceding;
use crate::{Act, Action, ActionKind, Ended, Outcome, Provenance, Source, envelope, written};

/// Messages that stay or go together: an assistant's turn with its results, or any other message alone.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Packet {
    /// Its place in the list of messages.
    pub messages: Range<usize>,
    /// The addresses of those messages.
    pub stored: Vec<Stored>,
    /// The role of its first message.
    pub role: Role,
    /// Everything but calls and their output, in order. A user's answer through a tool is here too.
    pub said: Vec<Source>,
    /// Its calls.
    pub acts: Vec<Act>,
    /// The processes whose end it shows, by a poll, a wait, a kill or a harness's notice.
    pub ended: Vec<Ended>,
    /// It cannot be drained: a call is pending, a setting is in force, or an item is unreadable to us.
    pub held: bool,
    /// The earlier packet that made a call whose result arrives here.
    pub answers: Option<usize>,
    /// The assistant's next message follows at once.
    continues: bool,
    /// It ends on the assistant's words, after any results.
    has_last_word: bool,
}

impl Packet {
    /// The assistant spoke and left nothing to be run, which ends its turn.
    pub fn ends_turn(&self) -> bool {
        self.role == Role::Assistant && (self.acts.is_empty() || self.has_last_word) && !self.continues
    }

    /// All of its sources: what was said, then each call and result.
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.said.iter().chain(self.acts.iter().flat_map(|act| act.call.iter().chain(&act.result)))
    }

    /// How many of its messages in the user's role have text, none of which is the user's or a record.
    pub fn harness_messages(&self) -> usize {
        let is_text = |message: &Message| message.role() == Role::User && message.results().next().is_none();
        let texts = || self.sources().filter(|source| is_text(source.message()));
        let id = |source: &Source| source.message().json().as_ptr();
        let spoken: HashSet<_> =
            texts().filter(|it| matches!(it.origin, Origin::User | Origin::Record)).map(id).collect();
        texts().map(id).collect::<HashSet<_>>().len() - spoken.len()
    }

    /// The first of its calls that has no result.
    fn unanswered(&self) -> Option<usize> {
        self.acts.iter().position(|act| act.result.is_none())
    }

    /// The text in which an assistant that has no tools would write its call.
    fn prompt(&self) -> &str {
        self.said.last().filter(|said| self.ends_turn() && said.origin != Origin::Tool).map_or("", Source::text)
    }
}

/// Groups `messages` into packets, in order. Every message is in exactly one.
///
/// `open_calls` are ids of calls that the host says are still running, whatever results they have so far.
pub fn packets(messages: &[Message], provenance: &Provenance, open_calls: &[String]) -> Vec<Packet> {
    let stored = messages.iter().map(Stored::of).collect();
    let steps = steps(messages);
    let packets = Vec::with_capacity(steps.len());
    let (calls, started) = (HashMap::new(), HashMap::new());
    let mut grouper = Grouper { messages, stored, provenance, packets, calls, started, folder: None };
    for step in steps {
        grouper.add(&step);
    }
    let Grouper { mut packets, calls, .. } = grouper;
    let open = open_calls.iter().filter_map(|id| calls.get(id.as_str())).map(|(packet, _)| *packet);
    for packet in open {
        packets[packet].held = true;
    }
    packets
}

struct Grouper<'a> {
    messages: &'a [Message],
    stored: Vec<Stored>,
    provenance: &'a Provenance,
    packets: Vec<Packet>,
    /// The latest packet and act to use each id. Ids repeat, so this serves only results outside their step.
    calls: HashMap<&'a str, (usize, usize)>,
    /// What started each process.
    started: HashMap<String, Action>,
    /// Where the shell is, once a `cd` alone has shown that it keeps its state.
    folder: Option<String>,
}

impl<'a> Grouper<'a> {
    fn add(&mut self, step: &Step) {
        let last = &self.messages[step.range().end - 1];
        let mut packet = Packet {
            messages: step.range(),
            stored: self.stored[step.range()].to_vec(),
            role: self.messages[step.range().start].role(),
            said: step.range().filter(|_| !step.has_lapsed()).flat_map(|message| self.said_in(message)).collect(),
            acts: Vec::with_capacity(step.exchanges().len()),
            ended: Vec::new(),
            held: false,
            answers: None,
            has_last_word: last.role() == Role::Assistant
                && last.calls().next().is_none()
                && matches!(last.parts().last(), Some(Part::Text(_)))
                && step.exchanges().iter().all(|it| it.result.is_some()),
            continues: self.messages.get(step.range().end).is_some_and(|next| next.role() == Role::Assistant),
        };
        let notes = packet.said.iter().filter(|said| said.origin == Origin::Harness && packet.role != Role::System);
        packet.ended = notes.flat_map(|note| self.ends_in(note)).collect();
        self.add_acts(step, &mut packet);
        packet.said.shrink_to_fit();
        let unanswered = step.exchanges().iter().any(|exchange| exchange.result.is_none());
        packet.held = unanswered && step.range().end == self.messages.len() || step.must_stay();

        let is_output = packet.acts.is_empty() && packet.said.first().is_some_and(|said| said.origin == Origin::Tool);
        packet.said.extend(step.range().flat_map(|message| self.attached_to(message)));
        match self.packets.pop_if(|previous| is_output && (previous.ends_turn() || previous.unanswered().is_some())) {
            Some(previous) => self.join(previous, packet),
            None => self.packets.push(packet),
        }
    }

    /// Adds a message in the user's role to the packet whose calls it answers.
    fn join(&mut self, mut packet: Packet, mut answer: Packet) {
        let mut said = std::mem::take(&mut answer.said).into_iter();
        if packet.ends_turn()
            && let Some(source) = said.next()
        {
            let action = written::action(packet.prompt(), source.text(), &self.provenance.tools);
            packet.acts.push(Act::pending(action, None, Linkage::Fallback));
            let act = packet.acts.len() - 1;
            packet.has_last_word = false;
            self.answer(&mut packet, act, &Reply { source, is_error: false });
        }
        for source in said {
            match packet.unanswered().filter(|_| source.origin == Origin::Tool) {
                Some(act) => {
                    packet.acts[act].linkage = Linkage::Fallback;
                    self.answer(&mut packet, act, &Reply { source, is_error: false });
                }
                None => packet.said.push(source),
            }
        }
        packet.stored.append(&mut answer.stored);
        packet.ended.append(&mut answer.ended);
        packet.messages.end = answer.messages.end;
        packet.held |= answer.held;
        self.packets.push(packet);
    }

    fn add_acts(&mut self, step: &Step, packet: &mut Packet) {
        for exchange in step.exchanges() {
            let Some(Part::Call(call)) = self.part(exchange.call) else { continue };
            self.calls.extend(call.id().map(|id| (id, (self.packets.len(), packet.acts.len()))));
            let action = self.provenance.tools.action(call);
            let source = self.source(exchange.call, Origin::Assistant);
            self.add_act(packet, action, source, exchange.result, exchange.linkage);
        }
        for orphan in step.orphans() {
            let caller = self.result(*orphan).and_then(ToolResult::id).and_then(|id| self.calls.get(id).copied());
            let caller = caller.and_then(|(at, act)| Some((at, self.packets.get(at)?.acts.get(act)?.action.clone())));
            let (at, action) = caller.unzip();
            packet.answers = packet.answers.into_iter().chain(at).min();
            let linkage = if at.is_some() { Linkage::Strong } else { Linkage::Fallback };
            self.add_act(packet, action.unwrap_or_default(), None, Some(*orphan), linkage);
        }
    }

    fn add_act(
        &mut self,
        packet: &mut Packet,
        action: Action,
        call: Option<Source>,
        at: Option<PartAt>,
        linkage: Linkage,
    ) {
        packet.acts.push(Act::pending(action, call, linkage));
        let result = at.and_then(|at| self.source(at, Origin::Tool).zip(self.result(at)));
        if let Some((source, result)) = result.filter(|(_, result)| !result.is_stand_in()) {
            let (act, reply) = (packet.acts.len() - 1, Reply { source, is_error: result.is_error() });
            self.answer(packet, act, &reply);
            packet.said.extend(self.provenance.users_words(&packet.acts[act], &reply.source));
        }
    }

    /// Gives an act its result, and follows the shell and the processes from one act to the next.
    fn answer(&mut self, packet: &mut Packet, act: usize, reply: &Reply) {
        let act = &mut packet.acts[act];
        let polled = act.action.process.as_ref().and_then(|process| self.started.get(process));
        let is_over = act.answer(reply, polled, &self.provenance.wordings);
        match (&act.action.process, &act.result) {
            (Some(process), Some(report)) if is_over => {
                packet.ended.push(Ended { process: process.clone(), outcome: act.outcome, report: report.clone() });
            }
            (None, _) if act.action.kind == ActionKind::Poll => packet.ended.extend(self.ends_in(&reply.source)),
            (None, _) => self.started.extend(act.process.clone().map(|process| (process, act.action.in_pieces()))),
            _ => {}
        }
        let line = &act.action.label;
        let moves = line.starts_with("cd ") && (self.folder.is_some() || !line.contains(['&', ';', '\n']));
        if moves && act.outcome != Outcome::Denied && (act.outcome != Outcome::Failed || act.action.command.is_some()) {
            self.folder.clone_from(&act.action.folder);
        }
        if let Some((check, folder)) = act.action.check.as_mut().zip(self.folder.as_ref()) {
            check.default_to(folder);
        }
    }

    fn ends_in(&self, source: &Source) -> Vec<Ended> {
        let text = source.text();
        let notices =
            if text.contains("status") { envelope::notices(text, &self.provenance.wordings) } else { Vec::new() };
        notices.iter().filter_map(|it| Ended::of(it, source, self.started.get(it.process.as_ref()?))).collect()
    }

    fn said_in(&self, message: usize) -> Vec<Source> {
        let previous = self.packets.last();
        let prompt = previous.map_or("", Packet::prompt);
        let names_command = |text: &str| self.provenance.wordings.opens(Wording::SlashCommand, text.trim_start());
        let last_text = message.checked_sub(1).and_then(|at| self.messages[at].parts().last());
        let is_command = matches!(last_text, Some(Part::Text(text)) if names_command(text));
        let was_called = |tool: &&str| {
            let waiting = previous.iter().flat_map(|packet| &packet.acts).filter(|act| act.result.is_none());
            written::calls(prompt, tool)
                || waiting.filter_map(|act| act.call.as_ref()?.call()).any(|call| call.name() == *tool)
        };
        let mut preceding = Preceding { prompt, tool: None, is_command, is_attached: false };
        let mut said: Vec<Source> = Vec::new();
        for (part, content) in self.messages[message].parts().iter().enumerate() {
            let Part::Text(text) = content else { continue };
            let Some(whole) = self.source(PartAt { message, part }, Origin::Harness) else { continue };
            let heading = written::heading(text).filter(was_called);
            preceding.tool = heading.or(preceding.tool);
            preceding.is_attached |= self.provenance.wordings.opens(Wording::Attachments, text.trim_start());
            for (origin, bytes) in self.provenance.divide(&self.messages[message], text, preceding) {
                let mut next = whole.part(origin, bytes);
                if origin == Origin::Harness {
                    self.provenance.classify(&mut next);
                }
                // One person's neighbouring parts are one utterance, and a heading belongs to its output.
                let joins =
                    origin == Origin::User || origin == Origin::Tool && preceding.tool.is_some() && heading.is_none();
                match said.last_mut() {
                    Some(last) if joins && last.origin == origin && only_images_between(last, &next) => {
                        last.bytes.end = next.bytes.end;
                    }
                    _ => said.push(next),
                }
            }
            preceding.is_command = names_command(text);
        }
        if said.iter().all(|said| said.origin == Origin::Harness) {
            said.extend(self.wordless_request(message));
        }
        said
    }

    /// The texts of documents, and of blocks that are not understood.
    fn attached_to(&self, message: usize) -> impl Iterator<Item = Source> {
        self.messages[message].parts().iter().enumerate().filter_map(move |(part, content)| match content {
            Part::Opaque(opaque) if opaque.origin() != Origin::Harness => {
                self.source(PartAt { message, part }, opaque.origin())
            }
            _ => None,
        })
    }

    /// An image that the user sent with no words. After a call it is taken for that call's screenshot.
    fn wordless_request(&self, at: usize) -> Option<Source> {
        let message = &self.messages[at];
        let part = message.parts().iter().position(|part| matches!(part, Part::Image(_)))?;
        let is_users = matches!(self.provenance.stated(message), None | Some(Origin::User));
        let has_turn = self.packets.last().is_none_or(|last| last.ends_turn() && !written::has_call(last.prompt()));
        let is_request = is_users && has_turn && message.results().next().is_none();
        self.source(PartAt { message: at, part }, Origin::User).filter(|_| is_request)
    }

    fn part(&self, at: PartAt) -> Option<&'a Part> {
        self.messages.get(at.message)?.parts().get(at.part)
    }

    fn result(&self, at: PartAt) -> Option<&'a ToolResult> {
        if let Part::Result(result) = self.part(at)? { Some(result) } else { None }
    }

    fn source(&self, at: PartAt, origin: Origin) -> Option<Source> {
        let message = self.messages.get(at.message)?;
        let passages = message.passages();
        let holding = |passage: usize| {
            let segments = passages.get(passage)?.segments();
            let (_, bytes) = &segments[segments.binary_search_by_key(&at.part, |(part, _)| *part).ok()?];
            let block = self.stored[at.message].passage(passage);
            Some(Source::new(origin, block, bytes.clone(), message.clone(), passage))
        };
        // Passages are in the order of their first parts, and only the prose has several.
        let started = passages.partition_point(|it| it.segments().first().is_some_and(|(part, _)| *part <= at.part));
        holding(started.checked_sub(1)?).or_else(|| holding(passages.iter().position(|it| it.segments().len() > 1)?))
    }
}

fn only_images_between(first: &Source, second: &Source) -> bool {
    let between = first.passage().get(first.bytes.end..second.bytes.start);
    between.is_some_and(|text| text.split_whitespace().all(|word| word == "[image]"))
}
