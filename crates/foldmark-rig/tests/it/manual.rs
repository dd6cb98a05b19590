//! The examples of docs/rig.md.

use foldmark_rig::{Foldmark, foldmark::Compactor};
use rig_agent::core::{DynModel, operation::Completion};
use rig_agent::{Agent, AgentBuilder, tool::DynamicTool};

/// `model` is any of rig's, such as `OpenAI::from_env()?.completion("gpt-5").into()`.
fn agent(compactor: &Compactor, model: DynModel<Completion>, tools: Vec<DynamicTool>) -> Agent {
    let session = compactor.session("chat-42").with_window(16_000);
    Foldmark::new(session).agent(model).preamble("You fix builds.").dynamic_tools(tools).build()
}

fn add_to(builder: AgentBuilder, compactor: &Compactor, summarizer: DynModel<Completion>) -> Agent {
    let session = compactor.session("chat-43");
    let tools = foldmark_rig::recall_tools(&session);
    let hook = Foldmark::new(session).with_model("gpt-4").with_summarizer(summarizer);
    builder.add_hook(hook).dynamic_tools(tools).build()
}

#[test]
fn the_examples_are_the_manuals_and_compact() {
    use crate::provider::{Provider, Said, surveys};

    let blocks: Vec<_> = include_str!("../../../../docs/rig.md").split("```rust,ignore\n").skip(1).collect();
    assert_eq!(blocks.len(), 2);
    assert!(blocks.iter().all(|block| include_str!("manual.rs").contains(block.split("```").next().unwrap())));

    let (compactor, mut history) = (Compactor::in_memory(), Vec::new());
    let provider = Provider::new(surveys(0..30).chain([Said::Text("Counted."), Said::Text("Done.")]));
    let first = agent(&compactor, provider.model().into(), vec![crate::survey()]);
    crate::say(&first, crate::RULE, &mut history, false).unwrap();
    assert!(provider.largest() <= 16_000);

    let summarizer = Provider::new((0..9).map(|_| Said::Text("# Open\n- ~ The shelves may be damp.")));
    let second = add_to(AgentBuilder::new(provider.model()), &compactor, summarizer.model().into());
    crate::say(&second, "Go on.", &mut history, false).unwrap();
    assert!(provider.seen()[31].text().contains("may be damp"));
}
