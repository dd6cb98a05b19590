//! The methods of a session, by name.

use std::num::NonZeroUsize;

use foldmark::archive::{Query, Reference};
use foldmark::transcript::text;
use foldmark::{Format, Plan, Ticket, Transcript, Usage};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::arguments::Arguments;
use crate::jobs::{self, Compacting, Condensing};
use crate::messages::{self, Reading};
use crate::{Compactor, Error, Result, Step};

/// One conversation. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Session {
    compactor: Compactor,
    facade: foldmark::Session,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mode {
    #[default]
    Literal,
    Regex,
    Words,
}

impl Session {
    pub(crate) fn new(compactor: Compactor, facade: foldmark::Session) -> Session {
        Session { compactor, facade }
    }

    /// Starts the `method` of [`foldmark::Session`] with that name. `arguments` is a JSON object, in which those in
    /// brackets may be left out.
    ///
    /// | Method | Arguments | Body | Value |
    /// |---|---|---|---|
    /// | `compact` | `budget`, (`focus`) | Messages | Messages, `report`, its `summary` as text, and a `ticket` |
    /// | `before_request`, `after_overflow` | (`model`, `model_window`, `focus`) | Messages | The same |
    /// | `after_reply` | `usage`, (`ticket`) | | `accepted`, `unknown` or `looks_truncated` |
    /// | `preview` | `budget` | Messages | `record`, `report`, `summary` |
    /// | `restore`, `undo` | | Messages | Messages |
    /// | `export` | | | Messages |
    /// | `condense` | `budget`, (`focus`) | Output | `text`, `handle`, `artifact`, `voided` |
    /// | `condense_results` | | Messages | Messages, and which parts were `replaced` by what |
    /// | `search` | `query`, (`mode`, `ignore_case`, `reasoning`, `limit`) | | A list of `handle`, `line` and `text` |
    /// | `recall` | `reference` | | Text |
    /// | `recall_tools` | (`format`) | | Definitions in that format, or else as MCP lists them |
    /// | `call_tool` | `name`, (`arguments`, as JSON text or an object) | | `text`, `is_error` |
    /// | `pin`; `revoke` | `key`, `text`; `key` | | Null; whether there was one |
    /// | `set_plan`; `hint` | (`plan`); (`focus`, `carry`) | | Null |
    /// | `open_call`, `close_call`; `fork` | `id`; `key` | | Null |
    /// | `start_new_task`, `delete` | | | Null |
    /// | `spend`, `snapshot`, `compactions` | | | Their serde forms |
    ///
    /// A call whose body is messages also takes their `format`, and the `system` text and `tools` that are sent beside
    /// them. Its value has `messages` in the shape that came in. With `"pieces": true`, for a list written without white
    /// space, it has `pieces` instead, so that the host can keep its own objects. Each is the index of a message that is
    /// to be sent as it is, or a new `message` with the index of the one that it `edits`, if any.
    ///
    /// `model_window` is what a framework knows of the model, and counts only if the config and catalog do not know it.
    /// `usage` is a reply in any format, its stream, or just its counts.
    pub fn call(&self, method: &str, arguments: &str, body: &[u8]) -> Result<Step> {
        let (session, mut arguments) = (&self.facade, Arguments::parse(arguments)?);
        let has_selector = self.compactor.0.models.selector.is_some();
        match method {
            "compact" => {
                let budget = arguments.required("budget")?;
                self.compact(session, arguments, body, |session, transcript| session.plan(transcript, budget))
            }
            "before_request" | "after_overflow" => {
                let model: String = arguments.or_default("model")?;
                let session = self.sized(&model, arguments.optional("model_window")?);
                let plan = match method {
                    "before_request" => foldmark::Session::plan_request,
                    _ => foldmark::Session::plan_overflow,
                };
                self.compact(&session, arguments, body, |session, transcript| plan(session, transcript, &model))
            }
            "after_reply" => {
                let ticket: Option<Ticket> = arguments.optional("ticket")?;
                let usage = Usage::read(Format::Anthropic, &arguments.only(|it| it.or_default::<Value>("usage"))?);
                Step::done(ticket.map_or_else(|| session.after_reply(usage), |it| session.after_reply_to(&it, usage))?)
            }
            "preview" => {
                let budget = arguments.required("budget")?;
                let preview = session.preview(&arguments.only(Reading::of)?.read(body)?.transcript, budget)?;
                Step::done(
                    json!({"record": preview.record, "summary": preview.report.to_string(), "report": preview.report}),
                )
            }
            "restore" | "undo" => {
                let given = arguments.only(Reading::of)?.read(body)?;
                let take_back = if method == "undo" { foldmark::Session::undo } else { foldmark::Session::restore };
                Step::done(given.show(take_back(session, &given.transcript)?, None)?)
            }
            "export" => arguments.none().and_then(|()| Step::done(messages::Shown::Messages(session.export()?))),
            "condense" => {
                let focus: String = arguments.or_default("focus")?;
                let pending = session.plan_condense(body, arguments.one("budget")?, &focus)?.into_owned();
                Step::of(&self.compactor, Condensing::job(session, pending, has_selector, jobs::write_output))
            }
            "condense_results" => {
                let given = arguments.only(Reading::of)?.read(body)?;
                let pending = session.plan_condense_results(&given.transcript)?;
                let write = move |round| jobs::write_round(&given, round);
                Step::of(&self.compactor, Condensing::job(session, pending, has_selector, write))
            }
            "search" => self.search(&arguments.only(query)?),
            "recall" => {
                let reference: Reference = arguments.one::<String>("reference")?.parse()?;
                let bytes = session.archive().recall(&reference)?;
                Step::done(String::from_utf8(bytes).unwrap_or_else(|other| text::decode(other.as_bytes()).into_owned()))
            }
            "recall_tools" => {
                let (tools, format) = (session.recall_tools(), arguments.only(messages::format)?);
                Step::done(format.map_or_else(|| tools.mcp_definitions(), |format| tools.definitions(format)))
            }
            "call_tool" => {
                let given: Value = arguments.or_default("arguments")?;
                let json = given.as_str().map_or_else(|| given.to_string(), str::to_owned);
                let reply = session.recall_tools().call(&arguments.one::<String>("name")?, &json);
                Step::done(json!({"text": reply.text(), "is_error": reply.is_error()}))
            }
            "pin" => {
                let key: String = arguments.required("key")?;
                Step::done(session.pin(&key, &arguments.one::<String>("text")?)?)
            }
            "revoke" => Step::done(session.revoke(&arguments.one::<String>("key")?)?),
            "set_plan" => Step::done(session.set_plan(arguments.only(|it| it.optional::<String>("plan"))?.as_deref())?),
            "hint" => {
                let (focus, carry): (String, Vec<String>) =
                    arguments.only(|it| Ok((it.or_default("focus")?, it.or_default("carry")?)))?;
                Step::done(session.hint(&focus, &carry)?)
            }
            "open_call" => Step::done(session.open_call(&arguments.one::<String>("id")?)?),
            "close_call" => Step::done(session.close_call(&arguments.one::<String>("id")?)?),
            "fork" => Step::done(session.fork(&arguments.one::<String>("key")?).map(drop)?),
            "start_new_task" => arguments.none().and_then(|()| Step::done(session.start_new_task()?)),
            "delete" => arguments.none().and_then(|()| Step::done(session.delete()?)),
            "spend" => arguments.none().and_then(|()| Step::done(session.spend()?)),
            "snapshot" => arguments.none().and_then(|()| Step::done(session.snapshot()?)),
            "compactions" => arguments.none().and_then(|()| Step::done(session.compactions()?)),
            _ => Err(Error::argument(format_args!("a session has no method `{method}`"))),
        }
    }

    fn compact(
        &self,
        session: &foldmark::Session,
        mut arguments: Arguments,
        body: &[u8],
        plan: impl FnOnce(&foldmark::Session, &Transcript) -> foldmark::Result<Plan>,
    ) -> Result<Step> {
        let focus: Option<String> = arguments.optional("focus")?;
        let session = focus.map_or_else(|| session.clone(), |focus| session.with_focus(&focus));
        let given = arguments.only(Reading::of)?.read(body)?;
        let (plan, has_model) = (plan(&session, &given.transcript)?, self.compactor.0.models.summarizer.is_some());
        Step::of(&self.compactor, Box::new(Compacting { session, plan, given, has_model }))
    }

    /// The session for `model`. Like one in the catalog, a model that only the framework knows may fill half its window.
    fn sized(&self, model: &str, model_window: Option<NonZeroUsize>) -> foldmark::Session {
        let limits = self.compactor.0.config.limits(model);
        match model_window.filter(|_| self.compactor.0.window.is_none() && !limits.is_known()) {
            Some(tokens) => self.facade.with_window(tokens.get().div_ceil(2).min(limits.trigger())),
            None => self.facade.clone(),
        }
    }

    fn search(&self, query: &Query) -> Result<Step> {
        let found = self.facade.archive().search(query)?;
        let hits =
            found.hits().iter().map(|it| json!({"handle": it.handle(), "line": it.line_number(), "text": it.line()}));
        let damaged = found.damaged().iter().map(|block| format!("block {block:.6} is damaged and was not searched"));
        Step::done_with(hits.collect::<Vec<_>>(), damaged.collect())
    }
}

fn query(arguments: &mut Arguments) -> Result<Query> {
    let text: String = arguments.required("query")?;
    let query = match arguments.or_default("mode")? {
        Mode::Literal => Query::literal(text),
        Mode::Regex => Query::regex(text),
        Mode::Words => Query::words(text),
    };
    let query = arguments.optional("limit")?.into_iter().fold(query, Query::with_limit);
    Ok(query.with_ignore_case(arguments.or_default("ignore_case")?).with_reasoning(arguments.or_default("reasoning")?))
}
