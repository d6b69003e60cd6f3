//! Text for a user that may name options, which each front spells in its own way.

use std::fmt;
use std::ops::{Deref, Range};
use std::path::Path;

use serde::{Deserialize, Serialize};

/// The text of an error or a warning, and the options that it names.
///
/// As text it names an option by its field, in backticks. A literal names them in the same way.
/// A `String` may hold a user's words, such as a file's name, and so is never taken to name one.
///
/// ```
/// let name = String::from("`a` --b.mat");
/// let message = echosift_io::message![name, " needs `time_axis`"];
/// assert_eq!(message.options().collect::<Vec<_>>(), ["time_axis"]);
/// assert_eq!(message.with_flags(), "`a` --b.mat needs --time-axis");
/// ```
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Stored", from = "String")]
pub struct Message {
    text: String,
    /// Where each option's name is in `text`, without its backticks.
    options: Vec<Range<usize>>,
}

/// Joins literals, strings and messages into one [`Message`].
#[macro_export]
macro_rules! message {
    ($($part:expr),+ $(,)?) => {
        $crate::Message::default()$(.and($part))+
    };
}

impl Message {
    /// Just the option whose field is called `name`.
    pub fn option(name: &str) -> Self {
        Self { text: format!("`{name}`"), options: std::iter::once(1..1 + name.len()).collect() }
    }

    /// This, followed by `next`.
    pub fn and(mut self, next: impl Into<Self>) -> Self {
        let (next, offset) = (next.into(), self.text.len());
        self.options.extend(next.options.iter().map(|name| name.start + offset..name.end + offset));
        self.text += &next.text;
        self
    }

    /// This, after the name of the file that it is about.
    pub fn about(self, file: impl AsRef<Path>) -> Self {
        Self::from(format!("{}: ", file.as_ref().display())).and(self)
    }

    /// The messages, with `separator` between them.
    pub fn join(messages: impl IntoIterator<Item = Self>, separator: &'static str) -> Self {
        messages.into_iter().reduce(|all, next| all.and(separator).and(next)).unwrap_or_default()
    }

    /// The options that it names, in order.
    pub fn options(&self) -> impl Iterator<Item = &str> {
        self.options.iter().map(|name| &self.text[name.clone()])
    }

    /// The text, with each option as `spell` gives it.
    pub fn spelled(&self, spell: impl Fn(&str) -> String) -> String {
        let (mut text, mut done) = (String::new(), 0);
        for name in &self.options {
            text += &self.text[done..name.start - 1];
            text += &spell(&self.text[name.clone()]);
            done = name.end + 1;
        }
        text + &self.text[done..]
    }

    /// The text as the command line spells it. Files and pages hold this, whichever front wrote them.
    pub fn with_flags(&self) -> String {
        self.spelled(|name| format!("--{}", name.replace('_', "-")))
    }
}

impl From<&'static str> for Message {
    fn from(literal: &'static str) -> Self {
        let ticks: Vec<_> = literal.match_indices('`').map(|(at, _)| at).collect();
        let quoted = ticks.chunks_exact(2).map(|pair| pair[0] + 1..pair[1]);
        // With a space in it, it is a command.
        let options = quoted.filter(|name| !literal[name.clone()].contains(' ')).collect();
        Self { text: literal.into(), options }
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self { text, options: Vec::new() }
    }
}

#[derive(Serialize)]
struct Stored(String);

impl From<Message> for Stored {
    fn from(message: Message) -> Self {
        Self(message.with_flags())
    }
}

impl Deref for Message {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl PartialEq<&str> for Message {
    fn eq(&self, other: &&str) -> bool {
        self.text == *other
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

impl std::error::Error for Message {}
