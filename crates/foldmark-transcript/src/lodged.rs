//! System text that a format puts inside a user's message. It is counted with the envelope, and once that message
//! is gone it is written as a message of its own.

use foldhash::HashSet;

use crate::identity::Hasher;
use crate::json::{Json, list};
use crate::ties::Tie;
use crate::wire::leaves;
use crate::{Fingerprint, Format, Message, Role};

/// The elements of system messages that a transcript's messages have held, as JSON.
#[derive(Debug, Clone, Default)]
pub(crate) struct Lodged(Vec<(Fingerprint, String)>);

impl Lodged {
    pub(crate) fn take_from(&mut self, message: &Message) {
        for (id, json) in lodgers(message) {
            if !self.0.iter().any(|(known, _)| known == id) {
                self.0.push((*id, json.clone()));
            }
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn texts(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(_, json)| leaves::of(Json::trusted(json)).text())
    }

    /// `messages`, with a system message for what none of them holds any more.
    pub(crate) fn housed(&self, messages: &[Message]) -> Vec<Message> {
        let held = held_by(messages);
        let homeless: Vec<_> = self.0.iter().filter(|(id, _)| !held.contains(id)).map(|it| it.1.clone()).collect();
        let json = (!homeless.is_empty()).then(|| format!(r#"{{"parts":{},"kind":"request"}}"#, list(homeless)));
        let house = json.and_then(|json| Message::read(Format::PydanticAi, json).ok());
        let (leading, rest) = messages.split_at(messages.iter().take_while(|it| it.role() == Role::System).count());
        leading.iter().cloned().chain(house).chain(rest.iter().cloned()).collect()
    }
}

/// Removes the system messages that [`Lodged::housed`] wrote for messages that are back.
pub(crate) fn unhouse(messages: &mut Vec<Message>) {
    let held = held_by(messages);
    let is_held = |part: Json<'_>| held.contains(&Hasher::default().block(part).finish());
    let leading = messages.iter().take_while(|message| message.role() == Role::System).count();
    let is_house = |it: &mut Message| {
        !it.parts().is_empty()
            && it.format() == Format::PydanticAi
            && Json::trusted(it.json()).get("parts").elements().all(is_held)
    };
    messages.extract_if(..leading, is_house).for_each(drop);
}

fn lodgers(message: &Message) -> impl Iterator<Item = (&Fingerprint, &String)> {
    message.ties().iter().filter_map(|tie| if let Tie::Lodges(id, json) = tie { Some((id, json)) } else { None })
}

fn held_by(messages: &[Message]) -> HashSet<Fingerprint> {
    messages.iter().flat_map(lodgers).map(|(id, _)| *id).collect()
}
