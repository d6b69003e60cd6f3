//! `echosift demo`: the main job from end to end, by the commands that a user would type.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Parser;
use echosift::io::{Column, Event, Example, Kind, ReadOptions, Target, read_events, read_manifest};
use echosift::score::{ScoreOptions, TableFiles, score_files};
use echosift::{Error, Silent};

use crate::Arguments;
use crate::table::TableOutput;
use crate::terminal::Terminal;

/// The file by which a folder is known as the demo's own, so that it may be written again.
const MARKER: &str = "about-this-demo.txt";
const ABOUT: &str =
    "`echosift demo` simulated all of these files, and writes over them when it runs again.\n";

pub const PURPOSE: &str =
    "Simulate a scene, detect, train, classify, find ships and write a report; needs no input";

#[derive(clap::Args)]
#[command(about = PURPOSE, long_about = None)]
#[command(after_help = "Example:\n  echosift demo")]
pub struct Args {
    /// The folder for the demo's files
    #[arg(short, long, value_name = "FOLDER", default_value = "echosift-demo")]
    output: PathBuf,

    /// The seed of what is simulated
    #[arg(long, value_name = "N", default_value_t)]
    seed: u64,
}

pub fn run(args: Args, terminal: &Terminal) -> anyhow::Result<()> {
    let demo = Demo { folder: args.output, seed: args.seed, terminal };
    demo.claim_folder()?;
    demo.find_sounds()?;
    demo.name_ships()?;
    demo.find_passages()?;
    demo.say("\n4. Review the events by eye and ear")?;
    demo.command("report @events.csv -o @report.html", &[])?;
    demo.say(&format!("Open {} in a browser.", demo.file("report.html").display()))
}

struct Demo<'a> {
    folder: PathBuf,
    seed: u64,
    terminal: &'a Terminal,
}

impl Demo<'_> {
    fn claim_folder(&self) -> echosift::Result<()> {
        let (folder, marker) = (&self.folder, self.file(MARKER));
        if !marker.exists() && fs::read_dir(folder).is_ok_and(|mut files| files.next().is_some()) {
            let folder = folder.display();
            return Err(Error::Usage(
                format!("{folder} holds other files; name a new folder with -o").into(),
            ));
        }
        let claimed = fs::create_dir_all(folder).and_then(|()| fs::write(marker, ABOUT));
        Ok(claimed.map_err(|cause| echosift::io::Error::system(folder, cause))?)
    }

    fn find_sounds(&self) -> anyhow::Result<()> {
        self.say("1. Find sounds in a simulated sea, with no training")?;
        let scene = format!(
            "--noise pink --seconds 120 --kinds sweep,call,tone,knock --seed {}",
            self.seed
        );
        self.command(&format!("simulate calls -o @sea.wav {scene}"), &[])?;
        self.command("detect @sea.wav -o @events.csv --restart", &[])?;

        let (events, truth) = (self.file("events.csv"), self.file("sea.truth.csv"));
        let tables = TableFiles { events, truth, ..TableFiles::default() };
        let score =
            score_files(&tables, &ScoreOptions::default(), &ReadOptions::default(), &Silent)?;
        self.say(&format!(
            "It found {} of {} sounds, with {} false alarms.",
            score.hits, score.annotations, score.false_alarms
        ))
    }

    fn name_ships(&self) -> anyhow::Result<()> {
        self.say("\n2. Learn classes of simulated ship, and name vessels not heard before")?;
        let size = "--classes 4 --vessels 5 --recordings 40 --seconds 12 --rate 8000";
        self.command(&format!("simulate fleet -o @fleet {size} --seed {}", self.seed), &[])?;
        let passages = read_manifest(self.file("fleet/manifest.csv"))?;
        // A fold holds whole vessels.
        let (unheard, known): (Vec<_>, Vec<_>) =
            passages.iter().partition(|passage| passage.fold == passages[0].fold);
        self.write_manifest("known.csv", &known)?;
        self.command("train @known.csv -o @ships.model", &[])?;
        let paths: Vec<&Path> = unheard.iter().map(|passage| passage.path.as_path()).collect();
        self.command("classify @ships.model -o @labels.csv --restart", &paths)?;

        let labels = read_events(self.file("labels.csv"))?;
        let answers = labels.iter().zip(&unheard);
        let right = answers.filter(|(row, truth)| row.nearest.as_ref() == Some(&truth.label));
        self.say(&format!("It named {} of {} recordings rightly.", right.count(), unheard.len()))
    }

    fn find_passages(&self) -> anyhow::Result<()> {
        self.say("\n3. Find the ships that pass among weather and calls, and name them")?;
        let size = "--seconds 1200 --passages 3 --rise 18:28 --classes 4 --rate 8000";
        self.command(
            &format!("simulate traffic -o @traffic.wav {size} --seed {}", self.seed),
            &[],
        )?;
        self.command("passages @traffic.wav --model @ships.model -o @passages.csv --restart", &[])?;

        let (rows, truth) =
            (read_events(self.file("passages.csv"))?, read_events(self.file("traffic.truth.csv"))?);
        let closest_s = |row: &Event| row.extra("closest_s")?.parse::<f64>().ok();
        let row_of = |ship: &Event| {
            let truly = closest_s(ship)?;
            rows.iter().find(|row| closest_s(row).is_some_and(|at| (at - truly).abs() < 30.0))
        };
        let found = truth.iter().filter_map(row_of).count();
        let right = |ship: &Event| row_of(ship).filter(|row| row.nearest == ship.label);
        let right: Vec<_> = truth.iter().filter_map(right).collect();
        let unsure = right.iter().filter(|row| row.label != row.nearest).count();
        self.say(&format!(
            "It found {found} of {} passages in {} rows. The nearest class is right for {}, \
             of which {unsure} were unlike enough to be called unknown.",
            truth.len(),
            rows.len(),
            right.len()
        ))
    }

    fn write_manifest(&self, name: &str, passages: &[&Example]) -> echosift::Result<()> {
        let columns = ["path", "label", "group"].map(|name| Column::new(name, Kind::Text));
        let inputs = passages.iter().map(|passage| &passage.path);
        let mut table =
            TableOutput::file(Target::from(self.file(name)).forced(true), inputs, columns.into())?;
        for Example { path, label, group, .. } in passages {
            let path = path.strip_prefix(&self.folder).unwrap_or(path).to_string_lossy();
            table.write(&[(&*path).into(), label.into(), group.into()])?;
        }
        table.finish()
    }

    /// Shows and runs a command line, in which `@name` is a file of the demo, on some more `files`.
    fn command(&self, line: &str, files: &[&Path]) -> anyhow::Result<()> {
        let word = |word: &str| word.strip_prefix('@').map_or(word.into(), |name| self.file(name));
        let words: Vec<PathBuf> =
            ["echosift"].into_iter().chain(line.split(' ')).map(word).collect();
        let shown = words.iter().map(PathBuf::as_path).chain(files.first().copied());
        let shown: Vec<_> = shown.map(Path::to_string_lossy).collect();
        self.say(&format!("$ {}{}", shown.join(" "), if files.len() > 1 { " ..." } else { "" }))?;
        let words = words.iter().map(PathBuf::as_path).chain(files.iter().copied());
        // The folder is the demo's own, and says that its files are written over.
        Arguments::try_parse_from(words.chain([Path::new("--force")]))?.command.run(self.terminal)
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    fn say(&self, line: &str) -> anyhow::Result<()> {
        let mut output = self.terminal;
        output.clear();
        Ok(writeln!(output, "{line}")?)
    }
}
