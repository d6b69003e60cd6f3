//! Packs a page's sources, data, pictures and sounds into one file.
//!
//! All that comes from the user travels as base64, so none of it can be taken for markup.

use std::io::Write;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use echosift::io::{Output, Target};
use echosift::{Progress, Result};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;
use serde_json::json;

use super::gallery::{Gallery, Recordings, Wanted};
use super::{ReportOptions, Written};

macro_rules! web {
    ($($name:literal),+) => { concat!($(include_str!(concat!("../../web/", $name))),+) };
}

/// The markup and the script of one kind of page.
pub(super) struct Layout {
    body: &'static str,
    script: &'static str,
}

pub(super) const EVENTS: Layout = Layout {
    body: web!("events.html"),
    script: web!(
        "verdicts.js",
        "table.js",
        "overview.js",
        "precision.js",
        "filters.js",
        "events.js"
    ),
};
pub(super) const EVALUATION: Layout =
    Layout { body: web!("evaluation.html"), script: web!("evaluation.js") };

const HEAD: &str = web!("head.html");
const STYLE: &str = web!("page.css", "cards.css");
const SHARED_SCRIPT: &str = web!("page.js", "chart.js", "player.js", "card.js", "deck.js");

/// A result, ready to be shown.
pub(super) struct Page {
    pub layout: Layout,
    /// What the script shows, [packed](pack).
    pub data: String,
    pub rows: usize,
    /// The rows that should get a card, the most deserving first.
    pub wanted: Vec<Wanted>,
    pub recordings: Recordings,
    /// The tables that were read.
    pub inputs: Vec<PathBuf>,
}

/// JSON, compressed, as base64.
pub(super) fn pack(data: &impl Serialize) -> String {
    let json = serde_json::to_vec(data).expect("a page's data are plain");
    let mut encoder = GzEncoder::new(Vec::new(), Compression::new(3));
    let packed = encoder.write_all(&json).and_then(|()| encoder.finish());
    BASE64_STANDARD.encode(packed.expect("memory takes any bytes"))
}

pub(super) fn write(
    page: Page,
    title: &str,
    target: Target,
    options: &ReportOptions,
    progress: &dyn Progress,
) -> Result<Written> {
    let inputs = page.inputs.iter().map(PathBuf::as_path).chain(page.recordings.paths());
    let mut output = Output::create(target.clone().holding("a report"), inputs)?;
    let path = target.path();
    let mut text = format!("{HEAD}<style>\n{STYLE}</style>\n</head>\n<body>\n{}", page.layout.body);
    // Browsers read plain text faster than that of a script or an attribute.
    let block = |id: &str, base64: &str| format!("<div hidden id=\"{id}\">{base64}</div>\n");
    text += &block("data", &page.data);
    let script =
        format!("<script type=\"module\">\n{SHARED_SCRIPT}{}</script>\n", page.layout.script);

    let room = ((options.megabytes * 1e6) as usize).saturating_sub(text.len() + script.len());
    let gallery = Gallery::fill(&page.wanted, &page.recordings, room, options, progress)?;
    for (row, card) in &gallery.cards {
        text += &block(&format!("picture-{row}"), &BASE64_STANDARD.encode(&card.png));
        text += &block(&format!("sound-{row}"), &BASE64_STANDARD.encode(&card.sound.wav));
    }
    let about = json!({
        "title": title,
        "version": env!("CARGO_PKG_VERSION"),
        "cards": gallery.cards,
        "lost": gallery.lost,
        "refused": gallery.refused,
        "faults": gallery.faults,
    });
    text += &block("about", &pack(&about));
    text += &script;
    text += "</body>\n</html>\n";

    output.write_all(text.as_bytes()).map_err(|cause| echosift::io::Error::system(path, cause))?;
    output.finish()?;
    Ok(Written {
        path: path.into(),
        rows: page.rows,
        pictures: gallery.cards.len(),
        bytes: text.len(),
    })
}
