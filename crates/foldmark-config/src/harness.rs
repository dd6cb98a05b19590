//! `[compression.harness]`.

/// What the host's harness does that foldmark does not know. Code says the same through the facade's builder.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Harness {
    pub(crate) wordings: Vec<(&'static str, String)>,
    pub(crate) tools: Vec<(&'static str, String)>,
}

impl Harness {
    /// The keys of `[compression.harness]`.
    pub(crate) const WORDINGS: &str = "note_tag note standing rules renewed summary slash_command typed_tag output \
        output_tag header trailer running failure denial interruption feedback before_answer after_answer approval \
        plan_heading attachments";
    /// The keys of `[compression.harness.tools]`.
    pub(crate) const KINDS: &str = "read write run poll ask_user plan delegate skill other";

    /// Each tag or text after the key that says what it means.
    pub fn wordings(&self) -> impl Iterator<Item = (&str, &str)> {
        self.wordings.iter().map(|(key, text)| (*key, text.as_str()))
    }

    /// Each tool's name after the key that says what it does.
    pub fn tools(&self) -> impl Iterator<Item = (&str, &str)> {
        self.tools.iter().map(|(key, name)| (*key, name.as_str()))
    }
}
