//! Sounds of classes that a model never heard.

use std::path::Path;

use anyhow::Result;
use echosift::Silent;
use echosift::io::ReadOptions;
use echosift::recognize::Dataset;

use super::{answers, folds, trained};
use crate::page::Page;

/// Leaves the classes out of training two at a time, in every fold.
pub fn run(manifest: &Path, page: &Page) -> Result<()> {
    let dataset = Dataset::open(manifest, &ReadOptions::default(), &Silent)?;
    // For the known clips and for the others: how many were called unknown, and how many there are.
    let mut all = [[0; 2]; 2];
    let row = |name: String, [known, novel]: [[usize; 2]; 2]| {
        let share = |[unknown, count]: [usize; 2]| format!("{:.3}", unknown as f64 / count as f64);
        vec![name, share(novel), share(known)]
    };
    let mut rows = Vec::new();
    for names in dataset.classes().chunks(2) {
        let mut counts = [[0; 2]; 2];
        let mut known = dataset.clips().to_vec();
        known.retain(|clip| !names.contains(&clip.label));
        for fold in folds(dataset.clips())? {
            for (class, answer) in answers(&trained(&known, fold)?, dataset.clips(), fold)? {
                for counts in [&mut counts, &mut all] {
                    let [called, count] = &mut counts[usize::from(names.contains(class))];
                    (*called, *count) = (*called + usize::from(answer.unknown), *count + 1);
                }
            }
        }
        rows.push(row(names.join(", "), counts));
    }
    rows.push(row("**All**".into(), all));
    page.table(
        "unknown",
        &["Left out", "Their clips called unknown", "Known clips called unknown"],
        &rows,
    )
}
