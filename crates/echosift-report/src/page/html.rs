//! The sources of the pages, and how a report packs them with its data into one file.
//!
//! All that comes from the user travels as base64, so none of it can be taken for markup.

use std::fmt;
use std::io::Write;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use echosift::io::{Output, Target};
use echosift::{Progress, Result};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;
use serde_json::{Map, json};

use super::gallery::{Block, Gallery, Wanted};
use super::options::ReportOptions;
use super::recordings::Recordings;

macro_rules! web {
    ($($name:literal),+) => { concat!($(include_str!(concat!("../../web/", $name))),+) };
}

macro_rules! modules {
    ($($name:literal)+) => { &[$((concat!($name, ".js"), include_str!(concat!("../../web/", $name, ".js")))),+] };
}

/// The name and text of each of the scripts.
pub(crate) const MODULES: &[(&str, &str)] = modules![
    "app" "card" "chart" "clock" "context" "context-canvas" "context-pointer" "deck" "dialogs" "dom"
    "evaluation" "event-card" "filters" "gallery" "judge" "keys" "kinds" "likeness" "overview" "packed"
    "player" "precision" "queue" "quick-labels" "report" "review" "rows" "selection" "words"
];

/// The markup of one kind of page, and the script that starts it.
pub(crate) struct Layout {
    body: &'static str,
    script: &'static str,
}

pub(super) const EVENTS: Layout = Layout { body: web!("events.html"), script: "report.js" };
pub(super) const EVALUATION: Layout =
    Layout { body: web!("evaluation.html"), script: "evaluation.js" };
pub(crate) const REVIEW: Layout = Layout { script: "review.js", ..EVENTS };

/// What any page may load. Each adds where its scripts come from.
pub(crate) const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; \
    media-src data: blob:; base-uri 'none'; form-action 'none'";

impl Layout {
    /// The page up to the end of its markup, with more in its `head`.
    fn start(&self, head: &str) -> String {
        let (opening, style) = (web!("head.html"), web!("page.css", "cards.css", "context.css"));
        format!(
            "{opening}{head}<style>\n{style}</style>\n</head>\n<body class=\"opening\">\n{}",
            self.body
        )
    }

    /// The page that a server sends, beside its scripts.
    pub fn served(&self) -> String {
        let script = format!("<script type=\"module\" src=\"{}\"></script>\n", self.script);
        self.start(&script) + "</body>\n</html>\n"
    }

    /// The scripts within the page. A module in a `data:` address cannot import by a relative
    /// path, so each gets a name in an import map.
    fn scripts(&self) -> String {
        let (mut imports, mut wanted) = (Map::new(), vec![self.script]);
        while let Some(name) = wanted.pop() {
            let (_, text) = MODULES.iter().find(|it| it.0 == name).expect("each module is listed");
            let packed = BASE64_STANDARD.encode(text.replace("from \"./", "from \"echosift/"));
            let address = format!("data:text/javascript;charset=utf-8;base64,{packed}");
            if imports.insert(format!("echosift/{name}"), address.into()).is_none() {
                wanted
                    .extend(text.split("from \"./").skip(1).filter_map(|it| it.split('"').next()));
            }
        }
        let (map, script) = (json!({ "imports": imports }), self.script);
        format!(
            "<script type=\"importmap\">{map}</script>\n\
             <script type=\"module\">import \"echosift/{script}\";</script>\n"
        )
    }
}

/// A result, ready to be shown.
pub(super) struct Page {
    pub layout: Layout,
    /// What the script shows, [packed](pack).
    pub blocks: Vec<Block>,
    pub rows: usize,
    /// The rows that should get a card, the most deserving first.
    pub wanted: Vec<Wanted>,
    pub recordings: Recordings,
    /// The places of the recordings that have rows.
    pub named: Vec<usize>,
    /// The tables and recordings that were read.
    pub inputs: Vec<PathBuf>,
}

/// JSON, compressed, as base64.
pub(super) fn pack(data: &impl Serialize) -> String {
    pack_bytes(&serde_json::to_vec(data).expect("a page's data are plain"))
}

pub(super) fn pack_bytes(bytes: &[u8]) -> String {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::new(3));
    let packed = encoder.write_all(bytes).and_then(|()| encoder.finish());
    BASE64_STANDARD.encode(packed.expect("memory takes any bytes"))
}

pub(super) fn write(
    page: Page,
    title: &str,
    target: Target,
    options: &ReportOptions,
    progress: &dyn Progress,
) -> Result<Written> {
    let mut output = Output::create(target.clone().holding("a report"), &page.inputs)?;
    let path = target.path();
    let mut text = page.layout.start(&format!(
        "<meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}; script-src 'unsafe-inline' data:\">\n"
    ));
    // Browsers read plain text faster than that of a script or an attribute.
    let block = |(id, base64): &Block| format!("<div hidden id=\"{id}\">{base64}</div>\n");
    text.extend(page.blocks.iter().map(block));
    let scripts = page.layout.scripts();

    let room = ((options.megabytes * 1e6) as usize).saturating_sub(text.len() + scripts.len());
    let gallery = Gallery::fill(&page.wanted, &page.recordings, &page.named, room, progress)?;
    text.extend(gallery.blocks.iter().map(block));
    let about = json!({
        "title": title,
        "cards": gallery.cards,
        "refused": gallery.refused,
        "faults": gallery.faults,
    });
    text += &block(&("about".into(), pack(&about)));
    text += &scripts;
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

/// What a report holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Written {
    /// The page.
    pub path: PathBuf,
    /// Its events, or the recordings of its evaluation.
    pub rows: usize,
    /// How many of them have a picture and sound.
    pub pictures: usize,
    /// Its size.
    pub bytes: usize,
}

impl fmt::Display for Written {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { path, rows, pictures, bytes } = self;
        let (megabytes, plural) = (*bytes as f64 / 1e6, if *rows == 1 { "" } else { "s" });
        write!(f, "Wrote {} ({megabytes:.1} MB): {rows} row{plural}, ", path.display())?;
        write!(f, "{pictures} with a picture and sound. Open it in a browser.")
    }
}
