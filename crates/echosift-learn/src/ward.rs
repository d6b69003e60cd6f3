//! Ward's hierarchical clustering of weighted points.

/// Two clusters becoming one. Each is named by its first point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Merge {
    /// The cluster that grows.
    pub kept: usize,
    /// The cluster that joins it.
    pub joined: usize,
    /// How much the sum of squared distances to the centres rises.
    pub cost: f32,
}

/// The merges that lead to one cluster, cheapest first. Each point stands for `weights` of them,
/// which are above 0. It takes cubic time, so reduce many points to a few hundred centres first.
pub fn ward(points: &[f32], width: usize, weights: &[f32]) -> Vec<Merge> {
    let (count, mut weights) = (weights.len(), weights.to_vec());
    let point = |index: usize| &points[index * width..][..width];
    let cost = |a: usize, b: usize| {
        echosift_simd::squared_distance(point(a), point(b))
            / (weights[a].recip() + weights[b].recip())
    };
    let mut costs: Vec<Vec<f32>> =
        (0..count).map(|a| (0..count).map(|b| cost(a, b)).collect()).collect();
    let (mut left, mut merges) = (Vec::from_iter(0..count), Vec::new());
    loop {
        let pairs = left
            .iter()
            .enumerate()
            .flat_map(|(at, &a)| left[at + 1..].iter().map(move |&b| (a, b)));
        let options = pairs.map(|(kept, joined)| Merge { kept, joined, cost: costs[kept][joined] });
        let Some(merge) = options.min_by(|a, b| a.cost.total_cmp(&b.cost)) else { return merges };
        let Merge { kept, joined, cost } = merge;
        left.retain(|cluster| *cluster != joined);
        // The update of Lance and Williams.
        for &other in &left {
            let [a, b, c] = [kept, joined, other].map(|cluster| weights[cluster]);
            let sum = (a + c) * costs[kept][other] + (b + c) * costs[joined][other] - c * cost;
            (costs[kept][other], costs[other][kept]) = (sum / (a + b + c), sum / (a + b + c));
        }
        weights[kept] += weights[joined];
        merges.push(merge);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cost_is_the_rise_in_the_sum_of_squares() {
        let merges = ward(&[0.0, 10.0, 1.0, 14.0], 1, &[1.0, 3.0, 1.0, 1.0]);
        // Centres 0.5 and 11, of 2 and 4 points: 10.5^2 * 8 / 6.
        for (merge, wanted) in merges.iter().zip([(0, 2, 0.5), (1, 3, 12.0), (0, 1, 147.0)]) {
            assert_eq!((merge.kept, merge.joined), (wanted.0, wanted.1));
            assert!((merge.cost - wanted.2).abs() < 1e-3);
        }
        assert_eq!(merges.len(), 3);
    }
}
