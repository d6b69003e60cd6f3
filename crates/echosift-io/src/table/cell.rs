//! The values in a table's rows, and how they are spelled.

use std::borrow::Cow;
use std::fmt::Write;

use jiff::Timestamp;

use crate::Channel;

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Text, or values of mixed kinds.
    Text,
    /// Whole numbers.
    Integer,
    /// Numbers, with every digit that tells them from their neighbours.
    Number,
    /// Seconds, rounded to the nanosecond: finer than a sample, and coarser than rounding errors.
    Seconds,
    /// Instants, in UTC to the microsecond.
    Time,
}

/// A table's column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    /// Its heading.
    pub name: String,
    /// What it holds.
    pub kind: Kind,
}

impl Column {
    /// A column with this heading.
    pub fn new(name: impl Into<String>, kind: Kind) -> Self {
        Self { name: name.into(), kind }
    }
}

/// One value of a row.
#[derive(Clone, Debug, PartialEq)]
pub enum Cell<'a> {
    /// No value.
    Empty,
    /// Text.
    Text(Cow<'a, str>),
    /// A whole number.
    Integer(i64),
    /// A number.
    Number(f64),
    /// A number that has only the digits of an `f32`.
    Single(f32),
    /// An instant.
    Time(Timestamp),
    /// Several numbers, some perhaps missing. In text they stand between spaces.
    Numbers(&'a [Option<f64>]),
}

macro_rules! cell_from {
    ($($type:ty => $cell:expr),* $(,)?) => {$(
        impl<'a> From<$type> for Cell<'a> {
            fn from(value: $type) -> Self {
                $cell(value)
            }
        }
    )*};
}

cell_from! {
    &'a str => |text| Cell::Text(Cow::Borrowed(text)),
    &'a String => |text: &'a String| Cell::Text(text.into()),
    String => |text| Cell::Text(Cow::Owned(text)),
    i64 => Cell::Integer,
    u64 => |count| Cell::Integer(count as i64),
    usize => |count| Cell::Integer(count as i64),
    f64 => Cell::Number,
    f32 => Cell::Single,
    Timestamp => Cell::Time,
    Channel => |channel| match channel {
        Channel::All => "all".into(),
        Channel::Number(number) => Cell::from(number),
    },
}

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, Into::into)
    }
}

/// `value` as a column of `kind` keeps it. Adding zero turns -0 into 0.
pub(super) fn kept(value: f64, kind: Kind) -> f64 {
    // Past 2^53 nanoseconds, some 104 days, a float is no finer than that anyway.
    let rounded = kind == Kind::Seconds && value.abs() < 9e6;
    0.0 + if rounded { (value * 1e9).round() / 1e9 } else { value }
}

/// The microsecond since 1970 that is nearest to `time`, which is what tables keep of it.
pub fn microseconds(time: Timestamp) -> i64 {
    (time.as_nanosecond() + 500).div_euclid(1000) as i64
}

fn spell_number<T: std::fmt::Display + std::fmt::LowerExp>(
    value: T,
    size: f64,
    out: &mut String,
) -> std::fmt::Result {
    match size {
        _ if size.is_nan() => Ok(()),
        0.0 | 1e-9..1e16 => write!(out, "{value}"),
        _ => write!(out, "{value:e}"),
    }
}

impl Cell<'_> {
    /// Appends the value to `out`, with no quoting.
    pub(super) fn spell(&self, kind: Kind, out: &mut String) {
        let spelled = match *self {
            Self::Empty => Ok(()),
            Self::Text(ref text) => out.write_str(text),
            Self::Integer(value) => write!(out, "{value}"),
            Self::Number(value) => spell_number(kept(value, kind), value.abs(), out),
            Self::Single(value) => spell_number(value, value.abs().into(), out),
            // Every row has the same digits, as pandas and R need to parse a column.
            Self::Time(time) => write!(
                out,
                "{:.6}",
                Timestamp::from_microsecond(microseconds(time)).unwrap_or(time)
            ),
            Self::Numbers(values) => values.iter().enumerate().try_for_each(|(index, value)| {
                out.push_str(if index > 0 { " " } else { "" });
                match *value {
                    Some(value) => spell_number(kept(value, Kind::Seconds), value.abs(), out),
                    None => out.write_str("nan"),
                }
            }),
        };
        spelled.expect("a string takes any text");
    }
}
