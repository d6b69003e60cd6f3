//! `echosift levels`.

use echosift::levels::LevelsOptions;
use echosift::survey::Task;
use echosift_report::Statistics;

use crate::survey;
use crate::terminal::Terminal;

pub const PURPOSE: &str = "Measure sound levels in standard bands, with percentiles";

#[derive(clap::Args)]
#[command(about = PURPOSE, long_about = None)]
#[command(after_help = "Examples:
  echosift levels deployment/ --full-scale 176 -o levels.csv --percentiles spread.csv
  echosift levels deployment/ --bands millidecade --calibration curve.csv -o levels.parquet --plot spd.png
  echosift levels deployment/ --bands broadband --band 20:1000 --every 1")]
pub struct Args {
    #[command(flatten)]
    survey: survey::Args,

    #[command(flatten)]
    options: LevelsOptions,

    #[command(flatten)]
    statistics: Statistics,
}

pub fn run(args: Args, terminal: &Terminal) -> anyhow::Result<()> {
    let Args { survey, statistics, options } = args;
    let (mut taken, force) = (survey.inputs.clone(), survey.force.force);
    taken.extend(survey.output.iter().chain(&options.scope.calibration.calibration).cloned());
    echosift::Error::require(&[(
        survey.shard.is_none() || statistics == Statistics::default(),
        "a shard holds only some of the levels; give --percentiles and --plot to `echosift merge`",
    )])?;
    statistics.check(&taken, force)?;
    let save =
        |summary: &echosift::survey::Summary| statistics.save(&summary.levels, &taken, force);
    survey::run_then(survey, Task::Levels { options }, terminal, save)
}
