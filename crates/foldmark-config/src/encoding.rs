//! Reads a file however an editor saved it, and writes it back the same way.

use chardetng::EncodingDetector;
use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

/// How a file was saved.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Encoding {
    charset: &'static encoding_rs::Encoding,
    has_bom: bool,
    /// Lines end in a carriage return alone, which TOML does not allow.
    bare_cr: bool,
}

impl Encoding {
    /// The text as a TOML parser takes it, or `None` if some of the bytes are not text.
    pub(crate) fn decode(bytes: &[u8]) -> Option<(String, Self)> {
        let mut detector = EncodingDetector::new();
        detector.feed(bytes, true);
        let (text, charset, is_malformed) = detector.guess(None, true).decode(bytes);
        let has_bom = encoding_rs::Encoding::for_bom(bytes).is_some();
        let bare_cr = text.contains('\r') && !text.contains('\n');
        let text = if bare_cr { text.replace('\r', "\n") } else { text.into_owned() };
        (!is_malformed && !text.contains('\0')).then_some((text, Self { charset, has_bom, bare_cr }))
    }

    /// The name of the code page that the file is taken to be in, unless it is Unicode.
    pub(crate) fn guess(self) -> Option<&'static str> {
        (!self.has_bom && self.charset != UTF_8).then(|| self.charset.name())
    }

    /// `text` with the byte order mark and line ends that decoding took away.
    pub(crate) fn restore(self, text: &str) -> String {
        let bom = if self.has_bom { "\u{feff}" } else { "" };
        if self.bare_cr { format!("{bom}{}", text.replace('\n', "\r")) } else { format!("{bom}{text}") }
    }

    /// The bytes of a text that [`Self::restore`] gave, for a file that is Unicode. The library writes no UTF-16.
    pub(crate) fn encode(self, text: &str) -> Vec<u8> {
        match self.charset {
            charset if charset == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            charset if charset == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.into(),
        }
    }
}
