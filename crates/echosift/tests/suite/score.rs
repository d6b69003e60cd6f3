//! Scores against cases worked by hand, and against slow, obvious twins.

use echosift::generator;
use echosift::io::{Channel, Effort, Event, Verdict};
use echosift::score::*;
use rand::RngExt;

fn row(file: &str, start_s: f64, end_s: f64) -> Event {
    Event { file: file.into(), start_s, end_s, ..Event::default() }
}

fn event(start_s: f64, end_s: f64, score: f64) -> Event {
    Event { score: Some(score), ..row("data/a.wav", start_s, end_s) }
}

fn run(events: &[Event], truth: &[Event], options: &ScoreOptions) -> echosift::Result<Score> {
    let recordings = [Extent { file: "a.wav".into(), seconds: 100.0, channels: 2 }];
    score(&Tables { events, truth, effort: None, recordings: &recordings }, options)
}

#[test]
fn a_case_worked_by_hand() {
    let truth = [row("a.wav", 10.0, 12.0), row("a.wav", 20.0, 22.0), row("a.wav", 30.0, 32.0)];
    let events = [
        event(10.0, 11.0, 9.0),
        event(50.0, 51.0, 8.0),
        event(11.0, 13.0, 7.0),
        event(20.0, 22.0, 6.0),
    ];
    let result = run(&events, &truth, &ScoreOptions::default()).unwrap();
    assert_eq!((result.hits, result.misses, result.false_alarms, result.duplicates), (2, 1, 2, 1));
    assert_eq!(result.average_precision, Some((1.0 + 2.0 / 4.0) / 3.0));
    assert_eq!(result.false_alarms_per_hour, Some(72.0));
    assert_eq!(result.by_sample.recall, Some(4.0 / 6.0));
    assert_eq!(result.by_sample.false_alarm_rate, Some(2.0 / 94.0));
    assert_eq!(result.curve.len(), 4);

    let hits = |options| run(&events, &truth, &options).unwrap().hits;
    assert_eq!(hits(ScoreOptions { min_overlap: 0.6, ..Default::default() }), 1);
    assert_eq!(hits(ScoreOptions { tolerance: 18.5, ..Default::default() }), 3);
    assert_eq!(hits(ScoreOptions { min_score: Some(7.0), ..Default::default() }), 1);
}

#[test]
fn the_midpoint_rule_equals_its_obvious_twin() {
    let options = ScoreOptions {
        rule: Rule::Midpoint,
        tolerance: 1.5,
        duplicates: Duplicates::Ignore,
        dont_care: vec!["Possible".into()],
        ..Default::default()
    };
    for seed in 0..200 {
        let mut random = generator(seed, 0);
        let mut draw = |index: usize| {
            let start = f64::from(random.random_range(0..200)) / 2.0;
            let label = if index % 4 == 3 { "call_possible" } else { "call" };
            let end = start + f64::from(random.random_range(1..8));
            Event {
                label: Some(label.into()),
                ..event(start, end, random.random_range(0..9).into())
            }
        };
        let truth: Vec<Event> = (0..12).map(&mut draw).collect();
        let mut events: Vec<Event> = (0..40).map(&mut draw).collect();
        let result = run(&events, &truth, &options).unwrap();

        events.sort_by(|a, b| b.score.partial_cmp(&a.score).unwrap());
        let mut free: Vec<bool> = (0..12).map(|index| index % 4 != 3).collect();
        let (mut hits, mut counted, mut sum) = (0.0, 0.0, 0.0);
        for event in &events {
            let middle = (event.start_s + event.end_s) / 2.0;
            let holds =
                |&at: &usize| truth[at].start_s - 1.5 < middle && middle < truth[at].end_s + 1.5;
            if let Some(at) = (0..12).filter(holds).find(|&at| free[at]) {
                (free[at], hits, counted) = (false, hits + 1.0, counted + 1.0);
                sum += hits / counted;
            } else if !(0..12).any(|at| holds(&at)) {
                counted += 1.0;
            }
        }
        assert_eq!(result.average_precision, Some(sum / 9.0));

        let count = |test: &dyn Fn(f64) -> bool| {
            (0..200).filter(|&at| test(f64::from(at) / 2.0)).count() as f64
        };
        let on = |row: &Event, time: f64| row.start_s <= time && time < row.end_s;
        let marked = |time| events.iter().any(|row| on(row, time));
        let noise = |time| !truth.iter().any(|row| on(row, time));
        let rate = count(&|time| noise(time) && marked(time)) / count(&noise);
        assert!((result.by_sample.false_alarm_rate.unwrap() - rate).abs() < 1e-12);
    }
}

#[test]
fn one_sound_on_two_channels_is_one_hit_and_samples_count_by_channel() {
    let on = |channel, event| Event { channel: Channel::Number(channel), ..event };
    let truth = [row("a.wav", 10.0, 12.0)];
    let events = [on(1, event(10.0, 12.0, 2.0)), on(2, event(11.0, 12.0, 1.0))];
    let both = run(&events, &truth, &ScoreOptions::default()).unwrap();
    assert_eq!((both.precision, both.by_sample.recall), (Some(1.0), Some(0.75)));
    assert_eq!(
        run(&events[..1], &truth, &ScoreOptions::default()).unwrap().by_sample.recall,
        Some(0.5)
    );
    let elsewhere = [on(2, truth[0].clone())];
    assert_eq!(run(&events[..1], &elsewhere, &ScoreOptions::default()).unwrap().hits, 0);
}

#[test]
fn nothing_outside_the_effort_counts() {
    let truth = [row("a.wav", 10.0, 12.0), row("a.wav", 60.0, 62.0)];
    let events = [
        event(10.0, 12.0, 1.0),
        event(20.0, 21.0, 1.0),
        event(70.0, 71.0, 1.0),
        row("b.wav", 1.0, 2.0),
    ];
    let effort = [Effort { file: "a.wav".into(), start_s: 0.0, end_s: 36.0 }];
    let tables = Tables { events: &events, truth: &truth, effort: Some(&effort), recordings: &[] };
    let result = score(&tables, &ScoreOptions::default()).unwrap();
    assert_eq!((result.annotations, result.false_alarms, result.ignored), (1, 1, 2));
    assert_eq!(result.false_alarms_per_hour, Some(100.0));
}

#[test]
fn a_review_is_truth_only_where_somebody_looked() {
    let verdicts = [Some(Verdict::Accepted), Some(Verdict::Rejected), None];
    let reviewed: Vec<Event> = (verdicts.into_iter().zip([10.0, 20.0, 30.0]))
        .map(|(verdict, start)| Event { verdict, ..event(start, start + 1.0, 1.0) })
        .collect();
    let events = [&reviewed[..], &[event(40.0, 41.0, 1.0)]].concat();
    let result = run(&events, &reviewed, &ScoreOptions::default()).unwrap();
    assert_eq!((result.hits, result.false_alarms, result.ignored), (1, 1, 2));
    let unsure = [Event { verdict: Some(Verdict::Unsure), ..reviewed[0].clone() }];
    let result = run(&reviewed[..1], &unsure, &ScoreOptions::default()).unwrap();
    assert_eq!((result.hits, result.false_alarms, result.ignored), (0, 0, 1));
    let after_review = run(&reviewed[..2], &[row("a.wav", 10.0, 11.0)], &ScoreOptions::default());
    assert_eq!(after_review.unwrap().precision, Some(1.0));
}

#[test]
fn recordings_are_matched_by_the_end_of_their_path() {
    let hits = |events: &[&str], truth: &[&str]| {
        let rows =
            |files: &[&str]| files.iter().map(|file| row(file, 1.0, 2.0)).collect::<Vec<_>>();
        let tables = Tables { events: &rows(events), truth: &rows(truth), ..Tables::default() };
        score(&tables, &ScoreOptions::default()).map(|result| result.hits).ok()
    };
    assert_eq!(hits(&["x/a.wav", "x/b.wav"], &[r"C:\data\a.wav", "c.wav"]), Some(1));
    assert_eq!(hits(&["x/a.flac"], &["a.wav"]), Some(1));
    assert_eq!(hits(&["x/a.flac", "x/a.wav"], &["a.wav"]), Some(1));
    assert_eq!(hits(&["d/x/a.wav", "d/y/a.wav"], &["y/a.wav", "x/a.wav", "z/a.wav"]), Some(2));
    assert_eq!(hits(&["x/a.wav"], &[""]), Some(1));
    assert_eq!(hits(&["x/a.wav", "y/a.wav"], &["a.wav"]), None);
    assert_eq!(hits(&["a.wav", "b.wav"], &[""]), None);
}
