//! Sets of time intervals.

/// A start and an end, in seconds.
pub(crate) type Interval = (f64, f64);

/// The union of intervals, as sorted ones that do not touch.
#[derive(Clone, Debug, Default)]
pub(crate) struct Union(Vec<Interval>);

impl FromIterator<Interval> for Union {
    fn from_iter<I: IntoIterator<Item = Interval>>(intervals: I) -> Self {
        let mut intervals: Vec<_> = intervals.into_iter().filter(|(a, b)| a < b).collect();
        intervals.sort_by(|a, b| a.0.total_cmp(&b.0));
        intervals.dedup_by(|next, kept| {
            let joins = next.0 <= kept.1;
            if joins {
                kept.1 = kept.1.max(next.1);
            }
            joins
        });
        Self(intervals)
    }
}

impl Union {
    pub fn into_intervals(self) -> Vec<Interval> {
        self.0
    }

    pub fn seconds(&self) -> f64 {
        self.0.iter().fold(0.0, |sum, (start, end)| sum + (end - start))
    }

    pub fn contains(&self, time: f64) -> bool {
        self.0
            .get(self.0.partition_point(|&(_, end)| end <= time))
            .is_some_and(|next| next.0 <= time)
    }

    /// The time in both.
    pub fn and(&self, other: &Self) -> Self {
        let parts = self.0.iter().flat_map(|&(start, end)| {
            let near = other.0[other.0.partition_point(|part| part.1 <= start)..].iter();
            near.take_while(move |part| part.0 < end).map(move |&(a, b)| (a.max(start), b.min(end)))
        });
        Self(parts.collect())
    }

    /// The time in this one but not in `other`.
    pub fn without(&self, other: &Self) -> Self {
        let starts = [f64::NEG_INFINITY].into_iter().chain(other.0.iter().map(|part| part.1));
        let ends = other.0.iter().map(|part| part.0).chain([f64::INFINITY]);
        self.and(&Self(starts.zip(ends).collect()))
    }
}

/// Finds the intervals that meet a given one, in time that grows with how many do.
///
/// The intervals, sorted by start, form a balanced tree whose root is the middle one.
pub(crate) struct Index {
    rows: Vec<(Interval, usize)>,
    /// The latest end in each row's subtree.
    latest: Vec<f64>,
}

impl Index {
    pub fn new(mut rows: Vec<(Interval, usize)>) -> Self {
        fn fill(rows: &[(Interval, usize)], latest: &mut [f64]) -> f64 {
            let root = rows.len() / 2;
            let Some(&((_, end), _)) = rows.get(root) else { return f64::NEG_INFINITY };
            let left = fill(&rows[..root], &mut latest[..root]);
            latest[root] = fill(&rows[root + 1..], &mut latest[root + 1..]).max(left).max(end);
            latest[root]
        }
        rows.sort_by(|a, b| a.0.0.total_cmp(&b.0.0));
        let mut latest = vec![0.0; rows.len()];
        fill(&rows, &mut latest);
        Self { rows, latest }
    }

    /// The rows that overlap or touch an interval.
    pub fn near(&self, (start, end): Interval) -> Vec<usize> {
        let (mut found, mut subtrees) = (Vec::new(), vec![(0, self.rows.len())]);
        while let Some((first, past)) = subtrees.pop() {
            let root = first + (past - first) / 2;
            if first == past || self.latest[root] < start {
                continue;
            }
            subtrees.push((first, root));
            let (interval, row) = self.rows[root];
            if interval.0 <= end {
                subtrees.push((root + 1, past));
                found.extend((interval.1 >= start).then_some(row));
            }
        }
        found
    }
}
