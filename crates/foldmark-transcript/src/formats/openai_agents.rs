//! The OpenAI Agents SDK for JavaScript, whose items are the Responses API's in another spelling.

use serde_json::json;

use super::{Answer, Evidence, Spec, responses};
use crate::json::Object;
use crate::usage::UsageKeys;
use crate::{Call, Format, Role};

pub(super) static SPEC: Spec = Spec {
    aliases: &[],
    once: Some(Format::OpenAiResponses),
    shows: |item, _| Evidence::Name.when(is_item(item)),
    is_request: |_, _| false,
    message: |role, text| match role {
        Role::Assistant => {
            format!(
                r#"{{"role":"assistant","status":"completed","content":[{}]}}"#,
                (responses::SPEC.block)(role, text)
            )
        }
        _ => (Spec::PLAIN.message)(role, text),
    },
    calls: |calls| calls.iter().map(write_call).collect(),
    answers: |answers| answers.iter().map(answer).collect(),
    usage: UsageKeys { path: &["usage"], prompt: &["inputTokens"], output: &["outputTokens"] },
    ..responses::SPEC
};

pub(super) fn is_item(item: &Object<'_>) -> bool {
    item.has("callId") && item.has("type") && !item.has("role")
}

fn write_call(call: &Call) -> String {
    json!({ "type": "function_call", "callId": call.id(), "name": call.name(), "arguments": call.arguments() })
        .to_string()
}

fn answer(answer: &Answer<'_>) -> String {
    let ((id, name), output) = (answer.id_and_name(), answer.telling_text());
    format!(r#"{{"type":"function_call_result","callId":{id},"name":{name},"status":"completed","output":{output}}}"#)
}
