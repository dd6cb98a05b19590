use std::sync::Arc;

use foldmark_transcript::text;

use crate::ModelError;

/// Turns texts into vectors whose [`cosine`] says how alike the texts are.
pub trait Embedder: Send + Sync {
    /// Names the vector space. Vectors from embedders with different ids must never be compared.
    fn id(&self) -> &str;

    /// One vector for each text, in order, all of the same length.
    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError>;
}

impl<E: Embedder + ?Sized> Embedder for Arc<E> {
    fn id(&self) -> &str {
        E::id(self)
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        E::embed(self, texts)
    }
}

/// The default [`Embedder`]: it hashes a text's terms into a vector of unit length. It matches words, not meaning,
/// and never fails. A text without terms gives the zero vector.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lexical;

const DIMENSIONS: usize = 1024;
const FILLER: &[&str] = &[
    "a", "an", "and", "are", "as", "at", "be", "been", "by", "for", "from", "has", "have", "in", "is", "it", "its",
    "of", "on", "that", "the", "this", "to", "was", "were", "which", "with",
];

impl Embedder for Lexical {
    fn id(&self) -> &str {
        "lexical-2"
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        Ok(texts.iter().map(|text| hashed_terms(text)).collect())
    }
}

fn hashed_terms(source: &str) -> Vec<f32> {
    let terms = text::terms(source);
    let mut hashes: Vec<u64> =
        terms.iter().filter(|term| !FILLER.contains(&term.as_str())).map(|term| fnv(&text::stem(term))).collect();
    hashes.sort_unstable();
    hashes.dedup();

    let mut vector = vec![0.0; DIMENSIONS];
    for hash in hashes {
        // With a sign, collisions cancel on average instead of making texts look alike.
        vector[(hash >> 32) as usize % DIMENSIONS] += if hash & 1 == 0 { 1.0 } else { -1.0 };
    }
    let length = vector.iter().map(|x| x * x).sum::<f32>().sqrt();
    if length > 0.0 {
        vector.iter_mut().for_each(|x| *x /= length);
    }
    vector
}

/// FNV-1a. Vectors may be stored, so the hash must be the same in every build.
fn fnv(term: &str) -> u64 {
    let hash = term
        .bytes()
        .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    // The last byte barely reaches the high bits unless they are mixed once more.
    (hash ^ (hash >> 29)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// The cosine of the angle between two vectors, from -1 to 1. It is 0 when their lengths differ, or when either is
/// zero or not finite.
pub fn cosine(a: &[f32], b: &[f32]) -> f32 {
    if a.len() != b.len() {
        return 0.0;
    }
    let (dot, aa, bb) = a
        .iter()
        .zip(b)
        .fold((0.0_f32, 0.0_f32, 0.0_f32), |(dot, aa, bb), (x, y)| (dot + x * y, aa + x * x, bb + y * y));
    let cosine = dot / (aa.sqrt() * bb.sqrt());
    if cosine.is_finite() { cosine.clamp(-1.0, 1.0) } else { 0.0 }
}
