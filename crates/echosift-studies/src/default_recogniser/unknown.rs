//! Sounds of classes that a model never heard.

use std::path::Path;

use anyhow::Result;
use echosift::Silent;
use echosift::evaluate::Folds;
use echosift::io::ReadOptions;
use echosift::recognize::Dataset;

use super::{answers, described};
use crate::page::Page;

/// Leaves the classes out of training two at a time, in every fold.
pub fn run(manifest: &Path, page: &Page) -> Result<()> {
    let dataset = Dataset::open(manifest, &ReadOptions::default(), &Silent)?;
    let corpus = described(&dataset)?;
    let folds = Folds::new(&corpus, 5, 0, &Silent)?;
    // For the known clips and for the others: how many were called unknown, and how many there are.
    let mut all = [[0; 2]; 2];
    let row = |name: String, [known, novel]: [[usize; 2]; 2]| {
        let share = |[unknown, count]: [usize; 2]| format!("{:.3}", unknown as f64 / count as f64);
        vec![name, share(novel), share(known)]
    };
    let mut rows = Vec::new();
    for (pair, names) in dataset.classes().chunks(2).enumerate() {
        let mut counts = [[0; 2]; 2];
        for fold in 0..folds.names.len() {
            let (testing, mut training) = folds.sides(&corpus, fold);
            training.retain(|recording| recording.class / 2 != pair);
            for (recording, (_, unknown)) in
                testing.iter().zip(answers(&corpus, &training, &testing)?)
            {
                for counts in [&mut counts, &mut all] {
                    let [called, count] = &mut counts[usize::from(recording.class / 2 == pair)];
                    (*called, *count) = (*called + usize::from(unknown), *count + 1);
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
