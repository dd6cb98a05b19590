//! Large output as a plain file, for agents that can only read files.

use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

use foldmark_transcript::text::{self, clip};
use serde::Serialize;
use serde_json::json;

use crate::block::{Block, Object};
use crate::file::disk;
use crate::store::{fetch, put_one};
use crate::{Archive, Digest, Error, Result, Shelf};

/// A text in a private file named by its SHA-256, beside a JSON manifest of its pages.
#[derive(Clone, Debug, Serialize)]
pub struct Artifact {
    path: PathBuf,
    manifest: PathBuf,
    pages: Vec<Page>,
}

/// At most [`Artifact::PAGE_BYTES`] of an artifact. It ends at the end of a line, unless the line is longer than that.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Page {
    bytes: Range<usize>,
    lines: RangeInclusive<usize>,
}

impl Page {
    /// Its range in the file.
    pub fn bytes(&self) -> Range<usize> {
        self.bytes.clone()
    }

    /// The first and last line that it touches, counted from 1.
    pub fn lines(&self) -> RangeInclusive<usize> {
        self.lines.clone()
    }
}

impl Artifact {
    /// The size from which [`Archive::artifact`] writes a file.
    pub const THRESHOLD_BYTES: usize = 512 * 1024;
    /// The largest page.
    pub const PAGE_BYTES: usize = 64 * 1024;

    /// Writes `text` into `folder`, whatever its size. A page that holds only part of a line also gets a file of
    /// its own, since a reader that counts lines could not ask for it.
    pub fn write(folder: &Path, text: &str) -> Result<Self> {
        let folder = std::path::absolute(folder).map_err(Error::io("find", folder))?;
        disk::create_folder(&folder)?;
        let save = |bytes: &[u8], digest: Digest| {
            let name = format!("{digest}.txt");
            disk::replace(&folder.join(&name), bytes).map(|()| name)
        };
        let (bytes, digest, pages) = (text.as_bytes(), Digest::of(text.as_bytes()), paginate(text));
        let name = save(bytes, digest)?;
        let mut listed = Vec::new();
        for (number, Page { bytes: range, lines }) in (1..).zip(&pages) {
            let page = &bytes[range.clone()];
            let digest = Digest::of(page);
            let mut entry = json!({
                "page": number, "offset": range.start, "bytes": page.len(),
                "first_line": lines.start(), "last_line": lines.end(), "sha256": digest,
            });
            let between_lines = |at: usize| at == 0 || at == bytes.len() || bytes[at - 1] == b'\n';
            if !between_lines(range.start) || !between_lines(range.end) {
                entry["file"] = save(page, digest)?.into();
            }
            listed.push(entry);
        }
        let lines = pages.last().map_or(0, |page| *page.lines.end());
        let contents = json!({ "file": name, "sha256": digest, "bytes": bytes.len(), "lines": lines, "pages": listed });
        let manifest = folder.join(format!("{digest}.pages.json"));
        disk::replace(&manifest, format!("{contents:#}\n").as_bytes())?;
        Ok(Self { path: folder.join(name), manifest, pages })
    }

    /// The absolute path of the text.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The absolute path of the manifest.
    pub fn manifest(&self) -> &Path {
        &self.manifest
    }

    /// The pages, which cover the text in order.
    pub fn pages(&self) -> &[Page] {
        &self.pages
    }
}

fn paginate(text: &str) -> Vec<Page> {
    let (mut pages, mut start, mut line) = (Vec::new(), 0, 1);
    while let Some(rest) = text.get(start..).filter(|rest| !rest.is_empty()) {
        let mut page = clip(rest, Artifact::PAGE_BYTES).as_bytes();
        if let Some(last_break) = memchr::memrchr(b'\n', page).filter(|_| page.len() < rest.len()) {
            page = &page[..=last_break];
        }
        let next_line = line + memchr::memchr_iter(b'\n', page).count();
        let lines = line..=next_line - usize::from(page.ends_with(b"\n"));
        pages.push(Page { bytes: start..start + page.len(), lines });
        (start, line) = (start + page.len(), next_line);
    }
    pages
}

impl Archive {
    /// [Keeps](Self::keep) raw output as [`Batch::add_bytes`](crate::Batch::add_bytes) would stage it, and writes its
    /// [artifact](Self::artifact). It holds only one copy of a huge output at a time.
    pub fn keep_output(&self, bytes: &[u8]) -> Result<(Digest, Option<Artifact>)> {
        let text = text::decode(bytes);
        let entry = Block::output(bytes, &text).encode();
        let digest = Digest::of(&entry);
        let mut writer = self.writer()?;
        writer.put(Shelf::Blocks, &[(digest, &entry)])?;
        drop(entry);
        fetch(&mut *writer, Shelf::Blocks, &digest)?;
        put_one(&mut *writer, Shelf::Keeps, &Object::default().field("links", &[digest]).close())?;
        let folder = self.store().artifact_folder(self.session()).filter(|_| text.len() >= Artifact::THRESHOLD_BYTES);
        let artifact = folder.map(|folder| Artifact::write(&folder, &text)).transpose()?;
        writer.finish().map(|()| (digest, artifact))
    }

    /// Writes a stored block's text as an [`Artifact`] in the session's folder, so that it goes with the session.
    ///
    /// `None` if the text is under [`Artifact::THRESHOLD_BYTES`], or if the store has no folder; [`Artifact::write`]
    /// takes a folder of your own.
    pub fn artifact(&self, digest: &Digest) -> Result<Option<Artifact>> {
        let Some(folder) = self.store().artifact_folder(self.session()) else { return Ok(None) };
        // The lock keeps the session from being deleted between the read and the write.
        let reader = &mut *self.reader()?;
        let text = Block::read(reader, digest)?.into_text(reader, digest)?;
        (text.len() >= Artifact::THRESHOLD_BYTES).then(|| Artifact::write(&folder, &text)).transpose()
    }
}
