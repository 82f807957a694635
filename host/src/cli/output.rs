//! Standard output, for people or for programs. Text from records never reaches a terminal raw.

use std::cell::RefCell;
use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use miette::{GraphicalReportHandler, GraphicalTheme, NamedSource};
use serde::Serialize;
use serde_json::{Value, json};

use super::describe;
use crate::api::policies::Built;
use crate::api::{Event, Observer};
use crate::base::{Error, Place, Result};

/// A generated rule can be one line of megabytes.
const MAX_QUOTED_WIDTH: usize = 400;

pub struct Output {
    pub json: bool,
    is_terminal: bool,
    stdout: RefCell<BufWriter<Stdout>>,
    /// A failed write never interrupts a run. It is reported at the end.
    failure: RefCell<Option<io::Error>>,
    progress: RefCell<Option<ProgressBar>>,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self {
            json,
            is_terminal: io::stdout().is_terminal(),
            stdout: RefCell::new(BufWriter::new(io::stdout())),
            failure: RefCell::default(),
            progress: RefCell::default(),
        }
    }

    /// A line for people only.
    pub fn say(&self, line: impl Display) {
        if !self.json {
            self.write(&printable(&line.to_string()));
        }
    }

    pub fn lines(&self, lines: impl IntoIterator<Item = impl Display>) {
        lines.into_iter().for_each(|line| self.say(line));
    }

    pub fn wrote(&self, paths: &[String]) {
        self.lines(paths.iter().map(|path| format!("Wrote {path}")));
    }

    pub fn built(&self, built: Built) {
        self.say(format!("Wrote {} ({} KiB)", built.written, built.bytes.div_ceil(1024)));
        self.data("build", built);
    }

    /// A row of a user's table that cannot be used.
    pub fn bad_row(&self, line: usize, Error { message, hint, .. }: &Error) {
        let advice = hint.as_ref().map(|hint| format!(": {hint}")).unwrap_or_default();
        self.say(format!("line {line}: {message}{advice}"));
        self.data("bad_row", json!({ "line": line, "message": message, "hint": hint }));
    }

    /// A line for programs only. `fields` must serialise to an object.
    pub fn data(&self, kind: &str, fields: impl Serialize) {
        if self.json {
            self.write(&self.rendered(kind, fields, String::new));
        }
    }

    /// The line that [`Self::data`] or [`Self::say`] would give, to [`Self::write`] later.
    pub fn rendered(&self, kind: &str, fields: impl Serialize, words: impl FnOnce() -> String) -> String {
        #[derive(Serialize)]
        struct Line<'a, T> {
            kind: &'a str,
            #[serde(flatten)]
            fields: T,
        }
        if self.json { json!(Line { kind, fields }).to_string() } else { printable(&words()) }
    }

    pub fn event(&self, event: &Event) {
        self.entry(&json!(event));
    }

    /// An event or a log entry, for people or for programs.
    pub fn entry(&self, entry: &Value) {
        if self.json { self.write(&entry.to_string()) } else { self.say(describe::entry(entry)) }
    }

    pub fn end_progress(&self) {
        self.progress.take().inspect(ProgressBar::finish_and_clear);
    }

    pub fn finish(&self) -> Result<()> {
        self.end_progress();
        let flushed = self.stdout.borrow_mut().flush();
        match self.failure.take().or(flushed.err()) {
            Some(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::unfinished(format!("cannot write the output: {cause}")))
            }
            _ => Ok(()),
        }
    }

    /// `kind` is `error` or `warning`.
    pub fn problem(&self, kind: &str, error: &Error) {
        let place = error.place.as_ref();
        let (file, line) = (place.map(|place| place.source.name()), place.map(|place| place.line));
        self.data(kind, json!({ "message": error.message, "hint": error.hint, "file": file, "line": line }));
        self.finish().ok();
        if kind == "error" && tracing::enabled!(tracing::Level::ERROR) {
            return tracing::error!(hint = error.hint, file, line, "{}", printable(&error.message));
        }
        // Each part is one line, whatever names it quotes.
        note(&place.map_or_else(|| format!("{kind}: {error}"), |place| format!("{kind}: {place}: {error}")));
        place.iter().flat_map(|place| excerpt(place)).for_each(|line| note(&line));
        error.hint.iter().for_each(|hint| note(&format!("  hint: {hint}")));
    }

    pub fn write(&self, line: &str) {
        let write = || {
            let mut stdout = self.stdout.borrow_mut();
            writeln!(stdout, "{line}").and_then(|()| if self.is_terminal { stdout.flush() } else { Ok(()) })
        };
        let written = match &*self.progress.borrow() {
            Some(bar) if self.is_terminal => bar.suspend(write),
            _ => write(),
        };
        if let Err(cause) = written {
            self.failure.borrow_mut().get_or_insert(cause);
        }
    }
}

impl Observer for Output {
    /// Shown on standard error, if that is a terminal.
    fn progress(&self, message: &dyn Fn() -> String) {
        let mut progress = self.progress.borrow_mut();
        let bar = progress.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}");
            let bar =
                ProgressBar::new_spinner().with_style(style.unwrap_or(ProgressStyle::default_spinner()));
            bar.enable_steady_tick(Duration::from_millis(120));
            bar
        });
        if !bar.is_hidden() {
            bar.set_message(message());
        }
    }

    fn warning(&self, warning: &Error) {
        self.problem("warning", warning);
    }

    fn is_closed(&self) -> bool {
        self.failure.borrow().is_some()
    }
}

/// The lines of the user's file that `place` points at, each behind a margin.
fn excerpt(place: &Place) -> Vec<String> {
    let source = NamedSource::new(printable(place.source.name()), place.source.inner().clone());
    let bare = Error { place: Some(Box::new(Place { source, ..*place })), ..Error::input("") };
    let mut drawn = String::new();
    let painter = GraphicalReportHandler::new_themed(GraphicalTheme::unicode_nocolor());
    painter.with_wrap_lines(false).render_report(&mut drawn, &bare).ok();
    let lines = drawn.lines().skip_while(|line| !line.contains('╭'));
    lines.map(|line| format!("{line:.MAX_QUOTED_WIDTH$}")).collect()
}

/// A line on standard error, in the form of the others if those are structured.
pub fn note(line: &str) {
    if tracing::enabled!(tracing::Level::WARN) {
        return tracing::warn!("{}", printable(line));
    }
    writeln!(io::stderr(), "{}", printable(line)).ok();
}

/// Spells out what would move the cursor, break the line or turn the text around.
pub fn printable(text: &str) -> String {
    let is_command =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_command(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe
}
