//! The assistant's own list of things to do.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::arguments::{first_of, scalar};
use crate::pattern::{Pattern, pattern};

const LIST_KEYS: &[&str] = &["todos", "plan", "task_list", "todoList", "task_progress"];
const TEXT_KEYS: &[&str] = &["content", "step", "subject", "title", "description", "text"];
const ID_KEYS: &[&str] = &["id", "taskId", "task_id"];
const CLOSED: &[&str] = &["cancelled", "canceled", "complete", "completed", "deleted", "done", "skipped"];

static NEW_ID: Pattern = pattern!(r#"#(\w+)|"id": ?"?([\w-]+)"#);

/// How a call changes the list.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Todos {
    /// This is now the whole list.
    Replace(Vec<Todo>),
    /// One more item.
    Add(Todo),
    /// An item was closed or opened.
    Update {
        /// The item's id.
        id: String,
        /// Whether it is closed now.
        done: bool,
    },
}

/// One item.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Todo {
    /// The id by which later calls name it.
    pub id: Option<String>,
    /// What is to be done. It may hold credentials.
    pub text: String,
    /// It was finished or called off.
    pub done: bool,
}

impl Todos {
    /// The whole list, if the arguments give it as items or as a Markdown checklist.
    pub(crate) fn list_in(arguments: &Map<String, Value>) -> Option<Todos> {
        let items: Vec<Todo> = LIST_KEYS.iter().find_map(|key| match arguments.get(*key)? {
            Value::Array(items) => Some(items.iter().filter_map(Todo::of_item).collect::<Vec<_>>())
                .filter(|todos| !todos.is_empty() || items.is_empty() && *key == "todos"),
            Value::String(text) => {
                Some(text.lines().filter_map(Todo::of_checkbox).collect::<Vec<_>>()).filter(|todos| !todos.is_empty())
            }
            _ => None,
        })?;
        // Items that are merged into the list are not all of it.
        if arguments.get("merge") != Some(&Value::Bool(true)) {
            return Some(Todos::Replace(items));
        }
        let item = items.into_iter().max_by_key(|item| item.done)?;
        Some(Todos::Update { id: item.id?, done: item.done })
    }

    /// The change that a planning call makes to one item.
    pub(crate) fn item_in(arguments: &Map<String, Value>) -> Option<Todos> {
        match first_of(arguments, ID_KEYS) {
            Some(id) => Some(Todos::Update { id, done: CLOSED.contains(&arguments.get("status")?.as_str()?) }),
            None => Some(Todos::Add(Todo { id: None, text: first_of(arguments, TEXT_KEYS)?, done: false })),
        }
    }

    /// With the id that `result` gave to a new item.
    pub(crate) fn answered(self, result: &str) -> Todos {
        match self {
            Todos::Add(todo) => Todos::Add(Todo { id: NEW_ID.group(result).map(str::to_owned), ..todo }),
            other => other,
        }
    }
}

impl Todo {
    fn of_item(item: &Value) -> Option<Todo> {
        let Some(fields) = item.as_object() else {
            let text = scalar(item)?;
            return Todo::of_checkbox(&text).or(Some(Todo { id: None, text, done: false }));
        };
        let is_ticked = ["done", "completed"].iter().any(|key| fields.get(*key) == Some(&Value::Bool(true)));
        let done = is_ticked || first_of(fields, &["status"]).is_some_and(|status| CLOSED.contains(&status.as_str()));
        Some(Todo { id: first_of(fields, ID_KEYS), text: first_of(fields, TEXT_KEYS)?, done })
    }

    fn of_checkbox(line: &str) -> Option<Todo> {
        let item = line.trim_start_matches(|c: char| c.is_whitespace() || c.is_ascii_digit() || "-*+.)".contains(c));
        let (mark, text) = item.strip_prefix('[')?.split_once("] ")?;
        let done = ["x", "X"].contains(&mark);
        (done || [" ", "-", "~"].contains(&mark)).then(|| Todo { id: None, text: text.trim().to_owned(), done })
    }
}
