//! The start of EM-VA, as we read the paper's outline of it: k-means, then pre-grouping.
//!
//! Two-means splits the quantised magnitudes into quiet and loud. Loud samples that lie close
//! together form a group, with the quiet ones between them; a loud sample on its own is noise. The
//! groups are taken as the signal, and counting them gives the model.

use echosift_hmm::{Chain, Discrete, Hmm};

use crate::Result;

/// Added to every count, so that Baum-Welch can still move what the groups did not show.
const UNSEEN: f64 = 0.01;

pub(super) fn start(symbols: &[u32], levels: usize, group_gap: usize) -> Result<Hmm<Discrete>> {
    let loud_from = two_means(symbols, levels);
    let loud: Vec<usize> =
        (0..symbols.len()).filter(|&at| symbols[at] as usize >= loud_from).collect();
    let mut states = vec![0; symbols.len()];
    for pair in loud.windows(2).filter(|pair| pair[1] - pair[0] <= group_gap) {
        states[pair[0]..=pair[1]].fill(1);
    }

    let (mut transitions, mut emissions) = (vec![UNSEEN; 4], vec![UNSEEN; 2 * levels]);
    states.windows(2).for_each(|pair| transitions[2 * pair[0] + pair[1]] += 1.0);
    for (state, &symbol) in states.iter().zip(symbols) {
        emissions[state * levels + symbol as usize] += 1.0;
    }
    for row in transitions.chunks_mut(2).chain(emissions.chunks_mut(levels)) {
        let total: f64 = row.iter().sum();
        row.iter_mut().for_each(|count| *count /= total);
    }
    Ok(Hmm::new(Chain::new(vec![0.5; 2], transitions)?, Discrete::new(levels, emissions)?)?)
}

/// The lowest level of the louder cluster. In one dimension the best of all splits can be found
/// outright, so this needs no random start.
fn two_means(symbols: &[u32], levels: usize) -> usize {
    let mut histogram = vec![0.0; levels];
    symbols.iter().for_each(|&symbol| histogram[symbol as usize] += 1.0);
    let (count, total) =
        (symbols.len() as f64, symbols.iter().copied().map(f64::from).sum::<f64>());
    let (mut below, mut sum, mut best) = (0.0, 0.0, (0.0, levels));
    for (level, samples) in histogram.into_iter().enumerate() {
        // The scatter between the clusters; what remains within them is least where this is most.
        let between = (sum * count - total * below).powi(2) / (below * (count - below));
        if below > 0.0 && below < count && between > best.0 {
            best = (between, level);
        }
        below += samples;
        sum += samples * level as f64;
    }
    best.1
}
