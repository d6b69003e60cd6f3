//! Events and annotations, from tables or from the detector, placed on a scene's axis of time.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use echosift::detect::{DetectOptions, detect_audio};
use echosift::io::{
    Channel, Event, Location, Locator, NameParts, Verdict, name_of, read_events, same_recording,
};
use echosift::survey::{Settings, Survey};
use echosift::tables::warn_past_end;
use echosift::{Error, Progress, Result};

use super::drawing::{Drawing, Pen};
use super::input::Boxes;
use super::scene::Scene;

/// The rows that lie in the time shown, with their times moved onto the axis.
pub(super) struct Marks {
    /// `None` if nothing was given or looked for.
    pub events: Option<Vec<Event>>,
    pub annotations: Vec<Event>,
}

/// Whether a row belongs on a panel that shows these channels.
pub(super) fn is_on(heard: Channel, channels: &[usize]) -> bool {
    match heard {
        Channel::All => true,
        Channel::Number(number) => channels.iter().any(|channel| channel + 1 == number),
    }
}

impl Marks {
    pub fn gather(
        scene: &Scene<'_>,
        boxes: &Boxes,
        detect: bool,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let gather = |given: &[Event], table: &Option<PathBuf>| -> Result<Vec<Event>> {
            let mut rows = place(scene, given.to_vec(), Path::new(""), progress)?;
            if let Some(table) = table {
                rows.extend(place(scene, read_events(table)?, table, progress)?);
            }
            Ok(rows)
        };
        let mut events = gather(&boxes.events, &scene.options.events)?;
        if detect {
            events.extend(place(scene, detected(scene, progress)?, Path::new(""), progress)?);
        }
        let wanted = detect || scene.options.events.is_some() || !boxes.events.is_empty();
        Ok(Self {
            events: wanted.then_some(events),
            annotations: gather(&boxes.annotations, &scene.options.truth)?,
        })
    }

    pub fn events(&self) -> &[Event] {
        self.events.as_deref().unwrap_or_default()
    }

    /// Adds to the legend what was drawn, and how many.
    pub fn explain(&self, drawing: &mut Drawing) {
        let annotations = Some(&self.annotations).filter(|rows| !rows.is_empty());
        for (pen, rows) in [(Pen::ANNOTATED, annotations), (Pen::DETECTED, self.events.as_ref())] {
            if let Some(rows) = rows {
                drawing.legend(Some(pen), &format!("{} {}", rows.len(), pen.name));
            }
        }
    }
}

fn detected(scene: &Scene<'_>, progress: &dyn Progress) -> Result<Vec<Event>> {
    let options = scene.options;
    if let Some(samples) = scene.inputs[0].samples {
        return detect_audio(samples, &options.detection, progress);
    }
    // Over several recordings, --start and --end count along the axis and not in each file.
    let detection = match scene.inputs.len() {
        1 => options.detection.clone(),
        _ => DetectOptions { start: None, end: None, ..options.detection.clone() },
    };
    let paths: Vec<PathBuf> = scene.inputs.iter().filter_map(|input| input.path.clone()).collect();
    let settings = Settings { read: options.read.clone(), ..Settings::detect(detection) };
    let mut events = Vec::new();
    Survey::plan(&paths, settings, progress)?.run(progress, |batch| {
        events.extend(batch.events);
        Ok(())
    })?;
    Ok(events)
}

fn place(
    scene: &Scene<'_>,
    mut rows: Vec<Event>,
    table: &Path,
    progress: &dyn Progress,
) -> Result<Vec<Event>> {
    // What a reviewer rejected is neither a detection nor the truth.
    rows.retain(|row| row.verdict != Some(Verdict::Rejected));
    let Some(first) = rows.first() else { return Ok(rows) };
    let inputs = inputs_named(scene, rows.iter().map(|row| &*row.file).collect(), table)?;
    if inputs.is_empty() {
        progress.warn(&format!(
            "no row is of a recording in this plot; the first is of {:?}",
            first.file
        ));
    }
    let length = |row: &Event| Some(scene.inputs[*inputs.get(&row.file)?].source.seconds());
    warn_past_end(
        table,
        rows.iter().filter_map(|row| Some((&*row.file, row.start_s, length(row)?))),
        progress,
    );
    let mut parts = HashMap::<usize, Vec<_>>::new();
    scene.parts.iter().for_each(|(input, part)| parts.entry(*input).or_default().push(part));
    let on_axis = |row: Event| {
        let parts = parts.get(inputs.get(&row.file)?)?;
        let begins = |frames: u64| frames as f64 / parts[0].source.format.rate;
        let part = parts
            .iter()
            .rfind(|part| begins(part.frames.start) <= row.start_s)
            .unwrap_or(&parts[0]);
        let shift = part.start_s - begins(part.frames.start);
        let row = Event { start_s: row.start_s + shift, end_s: row.end_s + shift, ..row };
        (row.end_s >= scene.time.low && row.start_s <= scene.time.high).then_some(row)
    };
    Ok(rows.into_iter().filter_map(on_axis).collect())
}

/// The input that each of a table's names stands for: the very file if the name leads to one, or
/// else the only input whose path ends as the name does, whatever its format.
fn inputs_named(
    scene: &Scene<'_>,
    names: HashSet<&str>,
    table: &Path,
) -> Result<HashMap<String, usize>> {
    if scene.inputs[0].path.is_none() {
        if names.len() > 1 {
            return Err(Error::Data(
                "the rows are of several recordings; keep those of these samples".into(),
            ));
        }
        return Ok(names.into_iter().map(|name| (name.into(), 0)).collect());
    }
    let paths: Vec<&Path> = scene.inputs.iter().filter_map(|input| input.path.as_deref()).collect();
    let full = |path: &&Path| name_of(&path.canonicalize().unwrap_or_else(|_| path.into()));
    let spellings: Vec<String> = paths.iter().map(full).collect();
    let mut by_stem = HashMap::<&str, Vec<usize>>::new();
    for (place, spelling) in spellings.iter().enumerate() {
        by_stem.entry(NameParts::of(spelling).stem()).or_default().push(place);
    }
    let (locator, mut inputs) = (Locator::new(table, None), HashMap::new());
    inputs.extend((paths.len() == 1 && names.contains("")).then(|| (String::new(), 0)));
    for name in names {
        let parts = NameParts::of(name);
        let Some(namesakes) = by_stem.get(parts.stem()) else { continue };
        let mut fitting = namesakes.clone();
        match locator.find(name) {
            Location::Found(path) => fitting.retain(|&at| same_recording(&path, paths[at])),
            Location::Missing(_) => {
                fitting.retain(|&at| {
                    parts.absolute || parts.agrees_with(&NameParts::of(&spellings[at]))
                });
                fitting.truncate(usize::from(fitting.len() == 1));
            }
            Location::Doubtful(_) => {
                let cause = format!(
                    "{name} is one recording beside the table and another in the current folder; \
                     plot from the table's folder"
                );
                return Err(Error::Data(cause.into()).in_file(table));
            }
        }
        inputs.extend(fitting.first().map(|&at| (name.into(), at)));
    }
    Ok(inputs)
}
