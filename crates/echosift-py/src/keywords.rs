//! Keyword arguments, as JSON, dealt out to the options types of a job.

use echosift::detect::DetectOptions;
use echosift::io::ReadOptions;
use echosift::levels::LevelsOptions;
use echosift::passages::PassagesOptions;
use echosift::recognize::{AnalysisOptions, TrainOptions};
use echosift::score::ScoreOptions;
use echosift::simulate::fleet::FleetOptions;
use echosift::simulate::{
    CallsOptions, PulseOptions, SourcesOptions, TankOptions, TargetsOptions, TrafficOptions,
};
use echosift::tables::{ClusterOptions, ConvertOptions, SummaryOptions};
use echosift::track::TrackOptions;
use echosift_report::{PlotOptions, ReportOptions, ReviewOptions};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::json::from_json;

/// The keyword that stands for `--force`.
#[derive(Default, Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Replacing {
    pub force: bool,
}

pub struct Keywords(Map<String, Value>);

impl Keywords {
    pub fn parse(json: &str) -> PyResult<Self> {
        from_json(json).map(Self)
    }

    /// Takes out the keywords that `T` has. One that is `None` keeps its default.
    pub fn take<T: Default + Serialize + DeserializeOwned>(&mut self) -> PyResult<T> {
        if self.0.is_empty() {
            return Ok(T::default());
        }
        let given = defaults::<T>().into_iter().filter_map(|(name, _)| self.0.remove_entry(&name));
        let given: Map<_, _> = given.filter(|(_, value)| !value.is_null()).collect();
        T::deserialize(&given).map_err(|error| {
            // serde does not say which field it failed on, so each is tried alone.
            let fails =
                |entry: &(String, Value)| T::deserialize(Map::from_iter([entry.clone()])).is_err();
            let name = given.into_iter().find(fails).unwrap_or_default().0;
            PyValueError::new_err(format!("{name}: {error}"))
        })
    }

    /// Takes the last options of a job, and fails if any keyword is left over.
    pub fn finish<T: Default + Serialize + DeserializeOwned>(mut self) -> PyResult<T> {
        let options = self.take()?;
        match self.0.keys().next() {
            Some(name) => {
                Err(PyTypeError::new_err(format!("unexpected keyword argument '{name}'")))
            }
            None => Ok(options),
        }
    }
}

/// The options of a job that has only one type of them.
pub fn options<T: Default + Serialize + DeserializeOwned>(json: &str) -> PyResult<T> {
    Keywords::parse(json)?.finish()
}

fn defaults<T: Default + Serialize>() -> Map<String, Value> {
    match serde_json::to_value(T::default()) {
        Ok(Value::Object(fields)) => fields,
        _ => unreachable!("options are structs of plain data"),
    }
}

/// The name, the default as JSON and the meaning of each option of a job, for Python's help.
#[pyfunction]
pub fn describe(job: &str) -> PyResult<Vec<(String, String, String)>> {
    fn of<T: Default + Serialize + clap::Args>() -> Vec<(String, String, String)> {
        let command = T::augment_args(clap::Command::new(""));
        let row = |(name, default): (String, Value)| {
            let argument = command.get_arguments().find(|argument| argument.get_id() == &name);
            let help = argument.and_then(clap::Arg::get_help).map(ToString::to_string);
            let mut help = help.unwrap_or_default();
            let choices =
                argument.filter(|_| !default.is_boolean()).map(clap::Arg::get_possible_values);
            let choices: Vec<_> =
                choices.iter().flatten().map(|choice| choice.get_name()).collect();
            if !choices.is_empty() {
                help += &format!(" ({})", choices.join(", "));
            }
            (name, default.to_string(), help)
        };
        defaults::<T>().into_iter().map(row).collect()
    }
    Ok(match job {
        "analysis" => of::<AnalysisOptions>(),
        "calls" => of::<CallsOptions>(),
        "cluster" => of::<ClusterOptions>(),
        "convert" => of::<ConvertOptions>(),
        "detect" => of::<DetectOptions>(),
        "fleet" => of::<FleetOptions>(),
        "levels" => of::<LevelsOptions>(),
        "passages" => of::<PassagesOptions>(),
        "plot" => of::<PlotOptions>(),
        "report" => of::<ReportOptions>(),
        "review" => of::<ReviewOptions>(),
        "pulse" => of::<PulseOptions>(),
        "read" => of::<ReadOptions>(),
        "score" => of::<ScoreOptions>(),
        "summary" => of::<SummaryOptions>(),
        "sources" => of::<SourcesOptions>(),
        "targets" => of::<TargetsOptions>(),
        "track" => of::<TrackOptions>(),
        "tank" => of::<TankOptions>(),
        "traffic" => of::<TrafficOptions>(),
        "train" => of::<TrainOptions>(),
        _ => return Err(PyValueError::new_err(format!("there is no job {job}"))),
    })
}
