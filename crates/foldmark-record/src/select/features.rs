//! What a piece can add to the context: its lines, its names and its words.

use foldhash::HashMap;
use foldmark_transcript::text::terms;

use super::names::each_name;
use crate::pieces;
use crate::weights::WEIGHTS;

const DECAY_POWER: f32 = 1.3;
/// Words are compared by their first letters, which serves as a stem in most languages.
const STEM: usize = 4;
const FILLER: &str = "abou afte agai all also and any are beca been befo but can coul did doe don each for from had has \
    have her here how into its just let like more need not now one only our out over plea shou some than that the \
    thei them then ther thes they thi this thos too use very want was were what when wher whic why will with woul yes \
    you your";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Line(u64),
    Name(u64),
    Word([char; STEM]),
}

#[derive(Debug, Clone, Default)]
pub(super) struct Feature {
    /// Its appearances, each weighing less with its age: how likely it is to be needed again.
    pub(super) heat: f32,
    /// What it tells a reader of the account.
    pub(super) news: f32,
    /// The latest source that it appeared in, and how often there.
    seen: (usize, f32),
}

#[derive(Debug, Default)]
pub(super) struct Features {
    pub(super) all: Vec<Feature>,
    ids: HashMap<Key, u32>,
    /// Counts the sources that have been read.
    source: usize,
}

/// The heat of one appearance at this age.
pub(super) fn cooled(age: f32) -> f32 {
    (1.0 + age / WEIGHTS.cooling).powf(-DECAY_POWER)
}

impl Features {
    /// Starts another source. Repeats of a name within one say less and less.
    pub(super) fn next_source(&mut self) {
        self.source += 1;
    }

    /// Adds the heat of a line and of its names, and notes them in `found`.
    pub(super) fn read_line(&mut self, line: &str, (line_heat, name_heat): (f32, f32), found: &mut Vec<u32>) {
        // A closing brace recurs everywhere and tells nothing.
        let bare = pieces::unmarked(line).trim();
        let is_comment = ["//", "# ", "* ", "/*"].iter().any(|mark| bare.starts_with(mark));
        let substance = ((bare.len() as f32 - 20.0) / 10.0).clamp(0.0, 1.0) * if is_comment { 0.7 } else { 1.0 };
        if substance > 0.0 {
            let id = self.id(Key::Line(pieces::key(line)), || 0.0);
            self.all[id as usize].heat += line_heat * substance;
            found.push(id);
        }
        each_name(line, |hash| {
            let (id, source) = (self.id(Key::Name(hash), || WEIGHTS.name), self.source);
            let name = &mut self.all[id as usize];
            name.seen = (source, if name.seen.0 == source { name.seen.1 + 1.0 } else { 1.0 });
            name.heat += name_heat / name.seen.1;
            found.push(id);
        });
    }

    /// Notes the words and numbers of `text` in `found`.
    pub(super) fn read_words(&mut self, text: &str, found: &mut Vec<u32>) {
        each_word(text, |stem| {
            let news = || match stem[0] {
                '0'..='9' => WEIGHTS.name,
                _ => f32::from(
                    !FILLER.split(' ').any(|filler| filler.chars().eq(stem.into_iter().filter(|c| *c != '\0'))),
                ),
            };
            let id = self.id(Key::Word(stem), news);
            found.extend((self.all[id as usize].news > 0.0).then_some(id));
        });
    }

    /// The known features of `text`. Its words count only if it is prose.
    pub(super) fn known(&self, text: &str, is_prose: bool) -> Vec<u32> {
        let mut keys: Vec<Key> = text.lines().map(|line| Key::Line(pieces::key(line))).collect();
        each_name(text, |hash| keys.push(Key::Name(hash)));
        each_word(if is_prose { text } else { "" }, |stem| keys.push(Key::Word(stem)));
        let mut ids: Vec<u32> = keys.iter().filter_map(|key| self.ids.get(key).copied()).collect();
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    fn id(&mut self, key: Key, news: impl FnOnce() -> f32) -> u32 {
        *self.ids.entry(key).or_insert_with(|| {
            self.all.push(Feature { news: news(), ..Feature::default() });
            self.all.len() as u32 - 1
        })
    }
}

fn each_word(text: &str, mut found: impl FnMut([char; STEM])) {
    let stem = |word: &str| {
        let mut letters = word.chars().map(|c| c.to_ascii_lowercase());
        std::array::from_fn(|_| letters.next().unwrap_or_default())
    };
    for word in text.split(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric()) {
        match word {
            _ if !word.is_ascii() => {
                terms(word).iter().filter(|term| term.len() > 2).for_each(|term| found(stem(term)))
            }
            _ if word.len() == STEM => found(stem(word.strip_suffix('s').unwrap_or(word))),
            _ if word.len() > 2 || word.len() == 2 && word.starts_with(|c: char| c.is_ascii_digit()) => {
                found(stem(word))
            }
            _ => {}
        }
    }
}
