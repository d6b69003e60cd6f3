//! Detection, classification, passages or levels over files: one, or an archive of a million.
//!
//! [`Survey::plan`] reads the headers, joins consecutive files into streams and cuts those into
//! numbered units of work. A unit's result depends on the plan alone, so the units may run on any
//! thread, in any process and at any time, and still give one table. A file that cannot be used is
//! a row of the [`Effort`], and never ends the run.
//!
//! ```no_run
//! use echosift::survey::{Destination, Settings, Survey};
//!
//! let settings = Settings::detect(Default::default());
//! let survey = Survey::plan(&["deployment".into()], settings, &echosift::Silent)?;
//! let summary = survey.save(&Destination::new("events.csv"), &echosift::Silent)?;
//! println!("{summary}");
//! # Ok::<(), echosift::Error>(())
//! ```

mod catalogue;
mod clips;
mod effort;
mod journal;
mod plan;
mod reader;
mod results;
mod run;
mod save;
mod settings;
mod slow;
mod streams;
mod unit;

pub use echosift_io::effort_path;
pub use effort::{Effort, Outcome, Summary};
pub use plan::Survey;
pub use results::{Batch, Columns};
pub use save::{Destination, Shard, merge};
pub use settings::{ClipOptions, Settings, Task};
