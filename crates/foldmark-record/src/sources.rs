//! The texts that one record may quote.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use foldmark_archive::{Archive, Digest, Error, Text};
use foldmark_packets::Source;
use foldmark_transcript::secrets;

#[derive(Debug)]
enum Body {
    Live(Source),
    Archived(Text),
}

/// One passage, with what quoting it needs worked out at most once.
#[derive(Debug)]
pub(crate) struct Document {
    body: Body,
    line_ends: OnceLock<Box<[usize]>>,
    secrets: OnceLock<Box<[Range<usize>]>>,
}

impl Document {
    fn new(body: Body) -> Arc<Self> {
        Arc::new(Self { body, line_ends: OnceLock::new(), secrets: OnceLock::new() })
    }

    pub(crate) fn text(&self) -> &str {
        match &self.body {
            Body::Live(source) => source.passage(),
            Body::Archived(text) => text,
        }
    }

    pub(crate) fn slice(&self, bytes: &Range<usize>) -> &str {
        self.text().get(bytes.clone()).unwrap_or_default()
    }

    /// The number and the bytes of the line that holds `offset`.
    pub(crate) fn line_at(&self, offset: usize) -> (usize, Range<usize>) {
        let ends = self.line_ends.get_or_init(|| memchr::memchr_iter(b'\n', self.text().as_bytes()).collect());
        let line = ends.partition_point(|end| *end < offset);
        let start = line.checked_sub(1).map_or(0, |previous| ends[previous] + 1);
        (line + 1, start..ends.get(line).copied().unwrap_or(self.text().len()))
    }

    /// Credentials are found in the whole passage, since one line of a private key looks harmless.
    pub(crate) fn secrets(&self) -> &[Range<usize>] {
        self.secrets.get_or_init(|| secrets::find(self.text()).into())
    }
}

/// Passages by address: those being drained, and earlier ones that were read back from the archive.
#[derive(Debug, Clone, Default)]
pub(crate) struct Sources {
    documents: HashMap<Digest, Arc<Document>>,
}

impl Sources {
    pub(crate) fn add(&mut self, source: &Source) {
        self.documents.entry(source.block).or_insert_with(|| Document::new(Body::Live(source.clone())));
    }

    /// Reads `blocks` back, without any that the archive has lost.
    pub(crate) fn load(archive: &Archive, blocks: &[Digest]) -> Result<Sources, Error> {
        let texts = blocks.iter().zip(archive.texts(blocks)?);
        let documents = texts.filter_map(|(block, text)| Some((*block, Document::new(Body::Archived(text?)))));
        Ok(Sources { documents: documents.collect() })
    }

    pub(crate) fn get(&self, block: &Digest) -> Option<&Document> {
        self.documents.get(block).map(Arc::as_ref)
    }

    pub(crate) fn text(&self, block: &Digest, bytes: &Range<usize>) -> &str {
        self.get(block).map_or("", |document| document.slice(bytes))
    }
}
