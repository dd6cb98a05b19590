//! From bytes to settings, with everything that is wrong on the way.

mod schema;
mod section;
mod strays;

use std::fs;
use std::path::Path;

use toml_edit::Document;

use crate::encoding::Encoding;
use crate::{Config, Error, Problem, ProblemKind, VERSION, migrate};
use section::Findings;

/// Settings, and the warnings that the user should see.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Loaded {
    /// The settings.
    pub config: Config,
    /// Keys without effect and the like, by line.
    pub warnings: Vec<Problem>,
}

impl Config {
    /// Reads the content of a config file: UTF-8, or UTF-16 with its byte order mark, with any line ends. What it
    /// leaves out has its default. A file of an older version gives the settings that its migration would.
    ///
    /// # Errors
    /// [`Error::Invalid`] or [`Error::NewerVersion`].
    pub fn parse(bytes: impl AsRef<[u8]>) -> Result<Loaded, Error> {
        Source::new(bytes.as_ref())?.load()
    }

    /// Reads a config file, as [`Config::parse`] does. The file is never changed.
    ///
    /// # Errors
    /// Those of [`Config::parse`], and [`Error::Io`].
    pub fn load(path: impl AsRef<Path>) -> Result<Loaded, Error> {
        let path = path.as_ref();
        Self::parse(fs::read(path).map_err(Error::io("read", path))?)
    }
}

/// Every error and warning for the content of a config file, by line. It loads if none [is an
/// error](Problem::is_error).
pub fn check(bytes: impl AsRef<[u8]>) -> Vec<Problem> {
    match Config::parse(bytes) {
        Ok(loaded) => loaded.warnings,
        Err(Error::Invalid { problems }) => problems,
        Err(newer) => vec![Problem::new(ProblemKind::Version, None, newer.to_string(), "upgrade foldmark")],
    }
}

/// A parsed file of a version that this release reads.
pub(crate) struct Source {
    pub(crate) document: Document<String>,
    pub(crate) encoding: Encoding,
    pub(crate) version: u32,
}

impl Source {
    pub(crate) fn new(bytes: &[u8]) -> Result<Self, Error> {
        let (text, encoding) = Encoding::decode(bytes)
            .ok_or_else(|| invalid(ProblemKind::Syntax, None, "the file is not text", "save it as UTF-8"))?;
        let document = parse_toml(&text)?;
        let version = version(&document)?;
        Ok(Self { document, encoding, version })
    }

    pub(crate) fn load(&self) -> Result<Loaded, Error> {
        let mut config = Config::default();
        let mut problems = Vec::new();
        if self.version < VERSION {
            let additions = parse_toml(&migrate::additions_since(self.version))?;
            schema::read(&mut config, &Findings::new(&additions));
            problems.push(self.outdated());
        }
        if let Some(guess) = self.encoding.guess() {
            let message = format!("the file is not UTF-8, and was read as {guess}");
            problems.push(Problem::new(ProblemKind::Encoding, None, message, "save it as UTF-8"));
        }
        let findings = Findings::new(&self.document);
        schema::read(&mut config, &findings);
        problems.extend(findings.into_problems());
        problems.sort_by_key(|problem| problem.line);
        if problems.iter().any(Problem::is_error) {
            return Err(Error::Invalid { problems });
        }
        Ok(Loaded { config, warnings: problems })
    }

    fn outdated(&self) -> Problem {
        let line = version_line(&self.document);
        let message = match line {
            Some(_) => format!("the config is version {}, and the current one is {VERSION}", self.version),
            None => "the config has no `version`, so it is read as version 1".to_owned(),
        };
        let advice = "a summarizer then writes unverified prose, also after `foldmark config migrate` has upgraded it; \
            in a new file, write `version = 3`";
        Problem::new(ProblemKind::Outdated, line, message, advice)
    }
}

pub(crate) fn parse_toml(text: &str) -> Result<Document<String>, Error> {
    Document::parse(text.to_owned()).map_err(|error| {
        let line = error.span().map(|span| line_at(text, span.start));
        let written = line.and_then(|line| text.lines().nth(line - 1)).unwrap_or_default();
        let advice = if error.message().contains("duplicate") {
            "keep one of the two, or merge them if they are tables"
        } else if written.contains(['“', '”', '‘', '’']) {
            "use straight quotes"
        } else if written.contains('\u{a0}') {
            "replace the no-break space with an ordinary one"
        } else if written.starts_with("```") {
            "remove the Markdown fence around the settings"
        } else if written.contains('\\') {
            "put a text that has backslashes in 'single quotes'"
        } else {
            "write `key = value`, with text in quotes and numbers like 200000 or 2.5"
        };
        invalid(ProblemKind::Syntax, line, &format!("this is not valid TOML: {}", error.message().trim()), advice)
    })
}

fn version(document: &Document<String>) -> Result<u32, Error> {
    let Some(item) = document.get("version") else { return Ok(1) };
    match item.as_integer() {
        Some(found) if found > VERSION.into() => Err(Error::NewerVersion { found }),
        found => found.and_then(|found| u32::try_from(found).ok()).ok_or_else(|| {
            let advice = format!("write `version = {VERSION}`, or the older version that the file was written for");
            invalid(
                ProblemKind::Version,
                version_line(document),
                "`version` must be a whole number, without quotes",
                &advice,
            )
        }),
    }
}

fn version_line(document: &Document<String>) -> Option<usize> {
    Some(line_at(document.raw(), document.key("version")?.span()?.start))
}

fn invalid(kind: ProblemKind, line: Option<usize>, message: &str, advice: &str) -> Error {
    Error::Invalid { problems: vec![Problem::new(kind, line, message, advice)] }
}

fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}
