//! What `detect` can save besides its events: each sample's state, the fitted models, and the
//! compressed pings.

use std::io::Write;
use std::path::{Path, PathBuf, absolute};

use echosift::detect::{DetectOptions, Echoes, Marks, Method, echo_levels, mark_audio};
use echosift::io::{self, Channel, Column, Kind, Output, ReadOptions, Target};
use echosift::{Error, Result};
use serde_json::json;

use crate::force::Force;
use crate::table::TableOutput;
use crate::terminal::Terminal;

#[derive(clap::Args)]
#[group(id = "states")]
#[command(next_help_heading = "Saving the workings, for one recording")]
pub struct Args {
    /// A table of each sample's state (signal, noise or unclear) and vote; not with auto
    #[arg(long, value_name = "TABLE")]
    save_states: Option<PathBuf>,

    /// The models that ga-hmm, random-hmm or em-va fitted
    #[arg(long, value_name = "FILE.json")]
    save_parameters: Option<PathBuf>,

    /// A table of each compressed ping's level against range
    #[arg(long, value_name = "TABLE")]
    save_echoes: Option<PathBuf>,
}

/// Writes what was asked for. `table` is where the events will go.
pub fn save(
    args: &Args,
    inputs: &[PathBuf],
    table: Option<&Path>,
    reading: &ReadOptions,
    options: &DetectOptions,
    force: Force,
    terminal: &Terminal,
) -> Result<()> {
    let Args { save_states, save_parameters, save_echoes } = args;
    let asked = [save_states, save_parameters, save_echoes].into_iter().flatten();
    if asked.clone().next().is_none() {
        return Ok(());
    }
    let outputs: Vec<_> = asked.map(PathBuf::as_path).chain(table).flat_map(absolute).collect();
    let fits_models = matches!(options.method, Method::GaHmm | Method::RandomHmm | Method::EmVa);
    options.validate()?;
    Error::require(&[
        (
            matches!(inputs, [only] if !only.is_dir() && only != Path::new("-")),
            "--save-states, --save-parameters and --save-echoes take one recording file",
        ),
        (
            (1..outputs.len()).all(|at| !outputs[..at].contains(&outputs[at])),
            "two outputs have one name",
        ),
        (
            save_states.is_none() || options.method != Method::Auto,
            "--save-states needs a --method other than auto",
        ),
        (
            save_parameters.is_none() || fits_models,
            "--save-parameters needs --method ga-hmm, random-hmm or em-va",
        ),
        (
            save_echoes.is_none() || options.sonar.is_active(),
            "--save-echoes needs --replica or --chirp",
        ),
    ])?;
    let (recording, spared) = (&inputs[0], [inputs, &options.files()].concat());
    let audio = io::read(recording, reading)?;
    if let Some(path) = save_echoes {
        let pings = echo_levels(&audio, options).map_err(|error| error.in_file(recording))?;
        write_echoes(force.at(path), &spared, &pings)?;
    }
    if save_states.is_none() && save_parameters.is_none() {
        return Ok(());
    }
    let marks = mark_audio(&audio, options, terminal).map_err(|error| error.in_file(recording))?;
    save_states.iter().try_for_each(|path| write_states(force.at(path), &spared, &marks))?;
    let shared = !options.schemes.per_channel && options.method != Method::EmVa;
    save_parameters
        .iter()
        .try_for_each(|path| write_parameters(force.at(path), &spared, &marks, shared))
}

fn write_states(target: Target, inputs: &[PathBuf], all: &[Marks]) -> Result<()> {
    let mut table =
        TableOutput::file(target.holding("a table of states"), inputs, Marks::columns())?;
    all.iter().flat_map(Marks::rows).try_for_each(|row| table.write(&row))?;
    table.finish()
}

fn write_parameters(target: Target, inputs: &[PathBuf], all: &[Marks], shared: bool) -> Result<()> {
    let window = |marks: &Marks| {
        json!({
            "channel": if shared { Channel::All } else { marks.channel },
            "start_s": marks.start_s,
            "end_s": marks.time_s(marks.states.len()),
            "models": marks.models,
        })
    };
    let windows: Vec<_> = all.iter().filter(|marks| !marks.models.is_empty()).map(window).collect();
    let mut output = Output::create(target.holding("fitted parameters"), inputs)?;
    writeln!(output, "{}", json!({ "version": 1, "windows": windows }))
        .map_err(|cause| io::Error::system(output.path(), cause))?;
    Ok(output.finish()?)
}

fn write_echoes(target: Target, inputs: &[PathBuf], pings: &[Echoes]) -> Result<()> {
    let columns =
        [("ping_s", Kind::Seconds), ("range_m", Kind::Number), ("level_db", Kind::Number)];
    let columns = columns.map(|(name, kind)| Column::new(name, kind));
    let mut table = TableOutput::file(target.holding("a table of echoes"), inputs, columns.into())?;
    for ping in pings {
        for (at, &level_db) in ping.levels_db.iter().enumerate() {
            let range_m = ping.first_m + at as f64 * ping.step_m;
            table.write(&[ping.ping_s.into(), range_m.into(), level_db.into()])?;
        }
    }
    table.finish()
}
