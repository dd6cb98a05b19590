use foldmark_transcript::{Format, Usage, is_context_overflow};
use serde_json::{Value, json};

#[test]
fn cached_tokens_are_counted_once() {
    let anthropic = json!({"input_tokens": 4, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 96, "output_tokens": 7});
    let chat = json!({"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 900}, "completion_tokens": 7});
    let responses = json!({"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 900}, "output_tokens": 7});
    let gemini = json!({"promptTokenCount": 1000, "cachedContentTokenCount": 900, "candidatesTokenCount": 3, "thoughtsTokenCount": 4});
    let bedrock =
        json!({"inputTokens": 4, "cacheReadInputTokens": 900, "cacheWriteInputTokens": 96, "outputTokens": 7});
    let read = [
        Usage::anthropic(&anthropic),
        Usage::anthropic(&json!({"usage": anthropic})),
        Usage::openai_chat(&json!({"usage": chat, "timings": {"cache_n": 900}})),
        Usage::openai_responses(&json!({"response": {"usage": responses}})),
        Usage::gemini(&json!({"usageMetadata": gemini})),
        Usage::bedrock(&json!({"usage": bedrock})),
    ];
    assert_eq!(read, [Usage::new(1000, 7); 6]);
}

#[test]
fn a_server_side_loop_counts_its_last_pass_not_the_sum() {
    let usage = json!({"input_tokens": 700, "iterations": [{"input_tokens": 300}, {"input_tokens": 400}]});
    assert_eq!(Usage::anthropic(&usage).prompt_tokens(), Some(400));
    let passes = [("message", 400), ("advisor_message", 900), ("compaction", 5_000)];
    let usage = json!({"iterations": passes.map(|(kind, tokens)| json!({"type": kind, "input_tokens": tokens}))});
    assert_eq!(Usage::anthropic(&usage).prompt_tokens(), Some(400));
}

#[test]
fn zero_or_missing_usage_is_unknown() {
    for reply in [json!({"usage": {"prompt_tokens": 0}}), json!({"usage": null}), json!("error")] {
        assert_eq!(Usage::openai_chat(&reply).prompt_tokens(), None);
    }
}

#[test]
fn each_providers_overflow_is_recognised() {
    let errors = [
        "prompt is too long: 213462 tokens > 200000 maximum",
        r#"413 {"error":{"type":"request_too_large"}}"#,
        r#"{"code":"context_length_exceeded","message":"see your rate limits page"}"#,
        "Your input exceeds the context window of this model.",
        "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
        "ValidationException: Input is too long for requested model.",
        "This model's maximum context length is 32768 tokens. However, you requested 40000 tokens.",
        "the request exceeds the available context size, try increasing it",
        r#"{"type":"exceed_context_size_error"}"#,
        "The prompt exceeds the maximum input length of 8192 tokens",
        "ValidationException: Too many input tokens. Max input tokens: 8192",
        "InvalidParameter: Range of input length should be [1, 30720]",
        "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096",
        "prompt too long; exceeded max context length by 12 tokens",
    ];
    for error in errors {
        assert!(is_context_overflow(error), "{error}");
    }
}

#[test]
fn throttling_and_other_errors_are_not_overflow() {
    let errors = [
        "ThrottlingException: Too many tokens, please wait before trying again.",
        "Rate limit reached: the input token count exceeds the maximum per minute",
        "context deadline exceeded",
        "max_tokens: 90000 > 64000, which is the maximum allowed number of output tokens",
    ];
    for error in errors {
        assert!(!is_context_overflow(error), "{error}");
    }
}

#[test]
fn a_stream_gives_the_usage_of_its_reply() {
    let start = json!({"input_tokens": 4, "cache_read_input_tokens": 996, "output_tokens": 1});
    let gemini = |output: usize| json!({"usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": output}});
    let streams = [
        (
            Format::Anthropic,
            json!([{"message": {"usage": start}}, {"usage": {"input_tokens": 0, "output_tokens": 7}}, {}]),
        ),
        (Format::OpenAiChat, json!([{"usage": null}, {"usage": {"prompt_tokens": 1000, "completion_tokens": 7}}])),
        (
            Format::OpenAiResponses,
            json!([{"response": {}}, {"response": {"usage": {"input_tokens": 1000, "output_tokens": 7}}}]),
        ),
        (Format::Gemini, json!([gemini(2), gemini(7)])),
        (
            Format::Bedrock,
            json!([{"messageStop": {}}, {"metadata": {"usage": {"inputTokens": 1000, "outputTokens": 7}}}]),
        ),
    ];
    for (format, events) in streams {
        let each = |write: fn(&Value) -> String| events.as_array().unwrap().iter().map(write).collect::<String>();
        let sse = each(|event| format!(": ping\r\nevent: e\r\ndata: {event}\r\n\r\n")) + "data: [DONE]\r\n\r\n";
        for stream in
            [events.clone(), sse.into(), each(|event| format!("{event}\n")).into(), format!("{events:#}").into()]
        {
            assert_eq!(
                [format, Format::Neutral].map(|it| Usage::read(it, &stream)),
                [Usage::new(1000, 7); 2],
                "{stream}"
            );
        }
    }
}
