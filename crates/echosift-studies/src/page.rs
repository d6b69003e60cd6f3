//! Where a study's results go: Markdown on standard output, and if asked into its docs page.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::chart::Figure;

/// The page that shows a study.
#[derive(clap::Args)]
pub struct Page {
    /// Also put the results in this page, each between `<!-- NAME -->` and `<!-- end -->`, and the
    /// plots in the folder `images` beside it
    #[arg(long, value_name = "PAGE.md")]
    update: Option<PathBuf>,
}

impl Page {
    /// Shows a block of Markdown.
    pub fn block(&self, name: &str, markdown: &str) -> Result<()> {
        let (opening, closing) = (format!("<!-- {name} -->"), "<!-- end -->");
        let block = format!("{opening}\n{}\n{closing}", markdown.trim_end());
        println!("{block}\n");
        let Some(path) = &self.update else { return Ok(()) };
        let page = fs::read_to_string(path).with_context(|| path.display().to_string())?;
        let (before, after) = (page.split_once(&opening))
            .and_then(|(before, rest)| Some((before, rest.split_once(closing)?.1)))
            .with_context(|| format!("{} has no place for {opening}", path.display()))?;
        Ok(fs::write(path, [before, &block, after].concat())?)
    }

    /// Shows a table.
    pub fn table(&self, name: &str, headings: &[&str], rows: &[Vec<String>]) -> Result<()> {
        let rows: String = rows.iter().map(|row| format!("| {} |\n", row.join(" | "))).collect();
        let rule = "---|".repeat(headings.len());
        self.block(name, &format!("| {} |\n|{rule}\n{rows}", headings.join(" | ")))
    }

    /// Saves a plot as `images/{name}.svg`, if there is a page to update.
    pub fn figure(&self, name: &str, figure: &Figure) -> Result<()> {
        let Some(path) = &self.update else { return Ok(()) };
        let folder = path.with_file_name("images");
        fs::create_dir_all(&folder)?;
        Ok(fs::write(folder.join(format!("{name}.svg")), figure.to_string())?)
    }
}
