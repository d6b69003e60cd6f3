//! `--force`, as a command that writes files sees it.

use std::path::Path;

use echosift::io::Target;

#[derive(Clone, Copy, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Force {
    #[arg(from_global)]
    pub force: bool,
}

impl Force {
    pub fn at(self, path: impl AsRef<Path>) -> Target {
        Target::from(path).forced(self.force)
    }
}
