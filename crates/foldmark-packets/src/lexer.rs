//! Splits a shell's command line into simple commands.

#[derive(Debug, Default)]
pub(crate) struct Simple {
    pub(crate) words: Vec<String>,
    pub(crate) outputs: Vec<String>,
    pub(crate) heredoc: String,
    /// Runs only if the command before it passed.
    pub(crate) conditional: bool,
    /// It reads what the command before it prints.
    pub(crate) piped: bool,
    /// The shell does not wait for it.
    pub(crate) background: bool,
}

/// It knows quotes and here-documents, and expands nothing.
#[derive(Default)]
pub(crate) struct Lexer {
    commands: Vec<Simple>,
    current: Simple,
    word: Option<String>,
    next_word: WordRole,
    /// The end marker of a here-document, and the command that it feeds.
    heredocs: Vec<(String, usize)>,
}

/// What the next word is to its command.
#[derive(Default)]
enum WordRole {
    #[default]
    Argument,
    Output,
    Heredoc,
    Ignored,
}

impl Lexer {
    pub(crate) fn split(command: &str) -> Vec<Simple> {
        let mut lexer = Lexer::default();
        let mut chars = command.chars();
        while let Some(c) = chars.next() {
            let opens = chars.as_str().starts_with('(');
            let mut then = |expected: char| chars.as_str().starts_with(expected) && chars.next().is_some();
            match c {
                '\'' | '"' => {
                    let word = lexer.word.get_or_insert_default();
                    while let Some(inner) = chars.next().filter(|inner| *inner != c) {
                        if c == '"' && inner == '$' && chars.as_str().starts_with('(') {
                            take_substitution(&mut chars, word);
                            continue;
                        }
                        word.extend(if inner == '\\' && c == '"' { chars.next() } else { Some(inner) });
                    }
                }
                // What is run to set a variable may be the work itself.
                '$' if lexer.word.as_ref().is_none_or(|word| !word.ends_with('=')) && opens => {
                    take_substitution(&mut chars, lexer.word.get_or_insert_default());
                }
                '\\' if then('\n') => {}
                '\\' => lexer.word.get_or_insert_default().extend(chars.next()),
                '#' if lexer.word.is_none() => {
                    chars = chars.as_str().trim_start_matches(|c| c != '\n').chars();
                }
                '>' => {
                    lexer.word.take_if(|word| word.bytes().all(|byte| byte.is_ascii_digit()));
                    then('>');
                    lexer.end_word(if then('&') { WordRole::Ignored } else { WordRole::Output });
                }
                '<' => {
                    let is_heredoc = then('<') && !then('<');
                    then('-');
                    lexer.end_word(if is_heredoc { WordRole::Heredoc } else { WordRole::Ignored });
                }
                '&' if then('>') => {
                    then('>');
                    lexer.end_word(WordRole::Output);
                }
                '&' => {
                    let is_and = then('&');
                    lexer.current.background = !is_and;
                    lexer.end_command(is_and);
                }
                '|' | ';' | '(' | ')' => {
                    let is_pipe = !then(c) && c == '|';
                    _ = is_pipe && then('&');
                    lexer.end_command(false);
                    lexer.current.piped |= is_pipe;
                }
                '\n' => {
                    lexer.end_command(false);
                    chars = lexer.take_heredocs(chars.as_str()).chars();
                }
                _ if c.is_whitespace() => {
                    if lexer.word.is_some() {
                        lexer.end_word(WordRole::Argument);
                    }
                }
                _ => lexer.word.get_or_insert_default().push(c),
            }
        }
        lexer.end_command(false);
        lexer.commands
    }

    fn end_word(&mut self, next: WordRole) {
        match (std::mem::replace(&mut self.next_word, next), self.word.take()) {
            (WordRole::Argument, Some(word)) => self.current.words.push(word),
            (WordRole::Output, Some(word)) => self.current.outputs.push(word),
            (WordRole::Heredoc, Some(word)) => self.heredocs.push((word, self.commands.len())),
            _ => {}
        }
    }

    fn end_command(&mut self, next_is_conditional: bool) {
        self.end_word(WordRole::Argument);
        if !self.current.words.is_empty() || !self.current.outputs.is_empty() {
            self.commands.push(std::mem::take(&mut self.current));
        }
        // After a bracket, `&` belongs to the command that has already ended.
        if let Some(last) = self.commands.last_mut() {
            last.background |= std::mem::take(&mut self.current.background);
        }
        self.current.conditional |= next_is_conditional;
    }

    fn take_heredocs<'a>(&mut self, mut rest: &'a str) -> &'a str {
        for (marker, command) in self.heredocs.drain(..) {
            let (body, after) = rest.split_at(heredoc_len(rest, &marker));
            if let Some(simple) = self.commands.get_mut(command) {
                body.clone_into(&mut simple.heredoc);
            }
            rest = after.split_once('\n').map_or("", |(_, after)| after);
        }
        rest
    }
}

fn heredoc_len(text: &str, marker: &str) -> usize {
    text.split_inclusive('\n').take_while(|line| line.trim() != marker).map(str::len).sum()
}

/// Moves `$(…)` into `word` as it is. Its `$` has been read. A here-document in it may hold any bracket or quote.
fn take_substitution(chars: &mut std::str::Chars<'_>, word: &mut String) {
    let text = chars.as_str();
    let mut depth = 0_usize;
    while let Some(c) = chars.next() {
        match c {
            '(' => depth += 1,
            ')' if depth == 1 => break,
            ')' => depth -= 1,
            '<' if chars.as_str().starts_with('<') => {
                let Some((line, body)) = chars.as_str().split_once('\n') else { break };
                let marker = line.split(|c: char| !c.is_alphanumeric() && c != '_').find(|word| !word.is_empty());
                *chars = body.split_at(heredoc_len(body, marker.unwrap_or_default())).1.chars();
            }
            _ => {}
        }
    }
    word.extend(["$", text.split_at(text.len() - chars.as_str().len()).0]);
}
