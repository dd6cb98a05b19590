//! Model folds, driven with prepared replies.

mod bullets;
mod carrying;
mod chunking;
mod dishonest;
mod handover;
mod hints;
mod honest;
mod prose;
mod receipts;
mod rejection;
mod session;
mod verifier;

use std::sync::Arc;

use foldmark_archive::Digest;
use foldmark_fold::units::{Evidence, FoldOptions, FoldReport, Folding, Rejection, Rule, Unit, Units};
use foldmark_model::{ModelError, Reply, Request};
use foldmark_transcript::{O200k, Origin};
use serde_json::{Value, json};

struct Folded {
    result: Result<Units, Rejection>,
    report: FoldReport,
    requests: Vec<Request>,
}

impl Folded {
    fn units(&self) -> &[Unit] {
        self.result.as_ref().map_or(&[], Units::as_slice)
    }

    fn broke(&self, rule: Rule) -> bool {
        self.report.violations.iter().any(|violation| violation.rule == rule)
    }
}

fn passage(handle: &str, origin: Origin, text: &str) -> Evidence {
    Evidence::new(Digest::of(text.as_bytes()), handle, origin, text)
}

fn options(change: impl FnOnce(&mut FoldOptions)) -> FoldOptions {
    let mut options = FoldOptions::default();
    change(&mut options);
    options
}

/// `label` is a kind and a status, as in "outcome established".
fn unit(label: &str, text: &str, citations: &[(&str, &str)]) -> Value {
    let (kind, status) = label.split_once(' ').unwrap();
    let evidence: Vec<_> = citations.iter().map(|(source, quote)| json!({"source": source, "quote": quote})).collect();
    json!({"kind": kind, "status": status, "text": text, "evidence": evidence, "supersedes": []})
}

fn reply(units: &[Value]) -> Result<Reply, ModelError> {
    Ok(json!({"units": units}).to_string().into())
}

fn drive(
    evidence: Vec<Evidence>,
    carried: Units,
    options: FoldOptions,
    mut model: impl FnMut(&Request) -> Result<Reply, ModelError>,
) -> Folded {
    let mut folding = Folding::new(evidence, carried, "Fix the token refresh race", options, Arc::new(O200k));
    let mut requests = Vec::new();
    while let Some(request) = folding.next_request() {
        folding.answer(model(&request));
        requests.push(request);
    }
    let (result, report) = folding.finish();
    Folded { result: result.map(|fold| fold.into_units()), report, requests }
}

fn fold(evidence: Vec<Evidence>, carried: Units, units: &[Value]) -> Folded {
    drive(evidence, carried, FoldOptions::default(), |_| reply(units))
}

fn hand_over(evidence: Vec<Evidence>, carried: Units, text: &str) -> Folded {
    drive(evidence, carried, FoldOptions::default(), |_| Ok(text.into()))
}

fn texts(units: &[Unit]) -> Vec<&str> {
    units.iter().map(Unit::text).collect()
}

/// The `text` of each piece of evidence in a request.
fn shown(request: &Request) -> Vec<&str> {
    request.field("evidence").unwrap().as_array().unwrap().iter().map(|entry| entry["text"].as_str().unwrap()).collect()
}

fn fake_key() -> String {
    ["sk", "-", "Zq81mWx4Tn7bLk02", "Vd9pRs5Hc3Yf"].concat()
}
