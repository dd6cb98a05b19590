//! One module a command.

pub(crate) mod compact;
pub(crate) mod condense;
pub(crate) mod config;
pub(crate) mod gc;
pub(crate) mod import;
pub(crate) mod inspect;
pub(crate) mod mcp;
pub(crate) mod memory;
pub(crate) mod recall;
pub(crate) mod replay;
pub(crate) mod restore;
pub(crate) mod search;
pub(crate) mod sessions;
pub(crate) mod tool;
pub(crate) mod verify;
