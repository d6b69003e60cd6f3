use std::fs;

use echosift::detect::{Chirp, Method};
use echosift::io::{Audio, Event};
use echosift::simulate::PulseOptions;
use echosift::simulate::fleet::{Fleet, FleetOptions};
use echosift::{Error, Silent, Span};
use echosift_report::{Boxes, Figure, Kind, PlotOptions, Size, Sound, plot};

use crate::{Warnings, noise, save};

const KINDS: [Kind; 5] = [Kind::Spectrogram, Kind::Waveform, Kind::Lofar, Kind::Demon, Kind::Ltsa];

fn small(kind: Kind) -> PlotOptions {
    PlotOptions { kind: Some(kind), size: Some(Size(400, 240)), ..PlotOptions::default() }
}

fn draw(audio: &Audio, options: &PlotOptions) -> echosift::Result<Figure> {
    plot(Sound::Memory(audio), &Boxes::default(), options, &Silent)
}

/// The pixels of a figure, a row at a time.
fn pixels(figure: &Figure) -> Vec<Vec<[u8; 3]>> {
    let decoder = png::Decoder::new(std::io::Cursor::new(figure.png().unwrap()));
    let mut reader = decoder.read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let width = reader.next_frame(&mut bytes).unwrap().width as usize;
    bytes.as_chunks().0.chunks(width).map(<[_]>::to_vec).collect()
}

#[test]
fn a_tone_lies_in_its_box_and_the_words_are_drawn() {
    let mut audio = noise(2000.0, 1, 10.0);
    let loudest = audio.channels[0].iter().fold(0.0, |peak: f32, sample| peak.max(*sample));
    for (n, sample) in audio.channels[0].iter_mut().enumerate() {
        let tone = if (4000..6000).contains(&n) {
            (0.75 * std::f32::consts::PI * n as f32).sin()
        } else {
            0.0
        };
        *sample += 10.0 * loudest * (1.0 + tone);
    }
    let event = Event {
        start_s: 1.8,
        end_s: 3.2,
        low_hz: Some(700.0),
        high_hz: Some(800.0),
        ..Event::default()
    };
    let boxes = Boxes { events: vec![event], ..Boxes::default() };
    let rows =
        pixels(&plot(Sound::Memory(&audio), &boxes, &small(Kind::Spectrogram), &Silent).unwrap());
    assert_eq!((rows[0].len(), rows.len()), (800, 480));

    // The panel is 468 by 296 pixels, from (148, 88). Gives the shares that some pixels span.
    let extent = |is_it: fn([u8; 3]) -> bool| {
        let all = (2..466).flat_map(|x| (2..294).map(move |y| (x, y)));
        let found = all.filter(|&(x, y)| is_it(rows[88 + y][148 + x]));
        let shares = found.map(|(x, y)| (x as f64 / 468.0, 1.0 - y as f64 / 296.0));
        shares.fold([1.0, 0.0, 1.0, 0.0], |[l, r, b, t]: [f64; 4], (x, y)| {
            [l.min(x), r.max(x), b.min(y), t.max(y)]
        })
    };
    let near = |found: [f64; 4], wanted: [f64; 4]| {
        assert!(
            found.iter().zip(wanted).all(|(found, wanted)| (found - wanted).abs() < 0.02),
            "{found:?}"
        );
    };
    near(extent(|[red, green, _]| red > 240 && green > 220), [0.2, 0.3, 0.75, 0.75]);
    near(
        extent(|[red, green, blue]| red < 60 && green > 150 && blue > 180),
        [0.17, 0.33, 0.69, 0.81],
    );
    let ink = rows[440..].iter().flatten().filter(|pixel| pixel[0] < 100).count();
    assert!(ink > 200, "the title of the time axis has {ink} dark pixels");
}

#[test]
fn every_kind_takes_every_shape_of_sound() {
    let complex = Audio { complex: true, ..noise(8000.0, 2, 2.0) };
    let silent = Audio::real(2000.0, vec![vec![0.0; 4000]]);
    for audio in
        [noise(2000.0, 1, 5.0), noise(576e3, 1, 0.3), noise(2000.0, 64, 1.0), complex, silent]
    {
        for kind in KINDS {
            let figure = draw(&audio, &small(kind)).unwrap();
            let markup = figure.svg().lines().filter(|line| !line.starts_with("<image"));
            assert!(
                markup.into_iter().all(|line| !line.contains("NaN") && !line.contains("inf")),
                "{kind:?}"
            );
        }
    }
}

#[test]
fn very_short_sound_is_drawn_or_refused() {
    for frames in [0, 1, 2, 3, 15, 33, 600] {
        let audio = noise(2000.0, 1, 1.0).excerpt(0..frames);
        for kind in KINDS {
            let drawn = draw(&audio, &small(kind));
            let needs = match kind {
                Kind::Lofar => 33,
                Kind::Demon => 600,
                _ => 1,
            };
            assert_eq!(drawn.is_ok(), frames >= needs, "{kind:?} of {frames} frames");
        }
    }
}

#[test]
fn options_that_miss_the_sound_are_named() {
    let refusal = |change: fn(&mut PlotOptions)| {
        let mut options = small(Kind::Spectrogram);
        change(&mut options);
        draw(&noise(2000.0, 1, 1.0), &options).unwrap_err().to_string()
    };
    assert!(refusal(|it| it.detection.start = Some(5.0)).contains("ends at 1 s"));
    assert!(refusal(|it| it.detection.channels = vec![2]).contains("no channel 2"));
    assert!(
        refusal(|it| it.detection.band = Some(Span { low: 2e3, high: 3e3 }))
            .contains("0 to 1000 Hz")
    );
    assert!(refusal(|it| it.detection.centre_frequency = 1e300).contains("`centre_frequency`"));
    assert!(refusal(|it| it.size = Some(Size(90_000, 9))).contains("`size`"));
    assert!(refusal(|it| it.kind = Some(Kind::Echo)).contains("`replica`"));
}

#[test]
fn an_option_that_the_plot_would_ignore_is_refused() {
    let outcome = |kind: Kind, change: fn(&mut PlotOptions)| {
        let mut options = small(kind);
        change(&mut options);
        draw(&noise(2000.0, 1, 3.0), &options).map_or_else(|it| it.to_string(), |_| "drawn".into())
    };
    let band = |it: &mut PlotOptions| it.detection.band = Some(Span { low: 50.0, high: 300.0 });
    let rate = |it: &mut PlotOptions| it.detection.false_alarms_per_hour = 9.0;
    assert!(outcome(Kind::Lofar, |it| it.log_frequency = true).starts_with("`log_frequency` does"));
    assert!(outcome(Kind::Demon, |it| it.detect = true).starts_with("`detect` does not"));
    assert!(outcome(Kind::Waveform, |it| it.frame_length = Some(1.0)).contains("`kind` waveform"));
    assert!(outcome(Kind::Waveform, band).starts_with("`band` is for the detector"));
    assert!(outcome(Kind::Spectrogram, rate).starts_with("`false_alarms_per_hour` is for"));
    assert_eq!(outcome(Kind::Spectrogram, band), "drawn");
}

#[test]
fn a_duty_cycle_is_filled_in_and_an_outage_is_not() {
    let folder = tempfile::tempdir().unwrap();
    let audio = noise(100.0, 1, 20.0);
    for hour in (0..24).filter(|hour| !(12..18).contains(hour)) {
        save(folder.path(), &format!("a_20240301_{hour:02}0000.wav"), &audio);
    }
    let inputs = [folder.path().to_owned()];
    let draw = |options| plot(Sound::Files(&inputs), &Boxes::default(), &options, &Silent).unwrap();
    // The panel is 468 pixels wide from 148, and spans 23 hours.
    let row = &pixels(&draw(small(Kind::Ltsa)))[200][150..614];
    let grey = (0..row.len()).filter(|x| row[*x] == [0xd5, 0xd9, 0xde]);
    let hours: Vec<f64> = grey.map(|x| (x + 2) as f64 / 468.0 * 23.0).collect();
    assert!((hours[0] - 12.0).abs() < 0.1 && (hours[hours.len() - 1] - 18.0).abs() < 0.1);

    // So few recordings are laid end to end, each under its start.
    let few = [0, 1].map(|hour| folder.path().join(format!("a_20240301_0{hour}0000.wav")));
    let figure = plot(Sound::Files(&few), &Boxes::default(), &PlotOptions::default(), &Silent);
    let svg = figure.unwrap().svg().to_owned();
    assert!(svg.contains(">2024-03-01 01:00<") && svg.contains("UTC assumed"));
}

#[test]
fn a_crowd_of_boxes_leaves_the_picture_clear() {
    let event = |at: u8| Event {
        start_s: f64::from(at) / 10.0,
        end_s: f64::from(at) / 10.0 + 0.02,
        ..Event::default()
    };
    let boxes = Boxes { events: (0..100).map(event).collect(), ..Boxes::default() };
    let (audio, options) = (noise(2000.0, 1, 10.0), small(Kind::Spectrogram));
    let crowded = pixels(&plot(Sound::Memory(&audio), &boxes, &options, &Silent).unwrap());
    let plain = pixels(&draw(&audio, &options).unwrap());
    assert!(crowded[90..] == plain[90..] && crowded[75] != plain[75]);
}

#[test]
fn a_title_stays_text() {
    let options = PlotOptions { title: Some("<b>&\u{1}海".into()), ..small(Kind::Waveform) };
    let figure = draw(&noise(2000.0, 1, 1.0), &options).unwrap();
    assert!(figure.svg().contains(">&lt;b&gt;&amp; 海<"));
    assert_eq!(pixels(&figure).len(), 480);
}

#[test]
fn the_state_path_rises_on_the_pulse() {
    let scene = PulseOptions { snr: 30.0, channels: 1, ..PulseOptions::default() }.scene().unwrap();
    let (audio, pulse) = (scene.audio().unwrap(), &scene.truth[0]);
    let mut options = small(Kind::Waveform);
    options.detection.method = Method::GaHmm;
    let figure = draw(&audio, &options).unwrap();
    let path = figure.svg().lines().find(|line| line.contains(r#"stroke-width="1.1""#)).unwrap();
    let heights = |line: &str| {
        let points = line.split('"').nth(1).unwrap().split(' ');
        Vec::from_iter(points.map(|it| it.split_once(',').unwrap().1.parse::<f64>().unwrap()))
    };
    let samples = heights(figure.svg().lines().find(|it| it.contains("stroke-linejoin")).unwrap());
    let lowest = heights(path).into_iter().fold(0.0, f64::max);
    assert!(samples.iter().all(|y| *y > lowest), "the path lies over the samples");
    let points =
        path.split('"').nth(1).unwrap().split(' ').map(|point| point.split_once(',').unwrap());
    let high = points.filter(|(_, y)| y.parse::<f64>().unwrap() < 60.0);
    let times: Vec<f64> =
        high.map(|(x, _)| (x.parse::<f64>().unwrap() - 74.0) / 266.0 * audio.seconds()).collect();
    for (found, wanted) in [(times[0], pulse.start_s), (times[times.len() - 1], pulse.end_s)] {
        assert!((found - wanted).abs() < 0.03 * audio.seconds(), "{found} for {wanted}");
    }
}

#[test]
fn an_echo_is_named_by_its_range_wherever_the_plot_starts() {
    let mut audio = noise(48_000.0, 1, 0.5);
    for (n, sample) in audio.channels[0][9600..10_080].iter_mut().enumerate() {
        let t = n as f64 / 48_000.0;
        *sample += (std::f64::consts::TAU * (5000.0 + 0.5e6 * t) * t).sin() as f32;
    }
    let mut options = PlotOptions::default();
    options.detection.method = Method::Cfar;
    options.detection.sonar.chirp =
        Some(Chirp { from_hz: 5e3, to_hz: 15e3, seconds: 0.01, taper: 0.0 });
    (options.detection.start, options.detection.end) = (Some(0.1), Some(0.3));
    let figure = draw(&audio, &options).unwrap();
    // 0.2 s there and back is 150 m, the middle of a panel from 74 to 976.
    let name = figure.svg().lines().find(|line| line.contains(">150.00 m<")).unwrap();
    let x: f64 = name.split('"').nth(1).unwrap().parse().unwrap();
    assert!((x - 525.0).abs() < 3.0, "{name}");
}

#[test]
fn demon_reads_a_simulated_propeller() {
    let fleet = Fleet::new(&FleetOptions::small()).unwrap();
    let names_blades = |passage: &&echosift::simulate::fleet::Passage| {
        let options = PlotOptions { size: None, ..small(Kind::Demon) };
        draw(&passage.audio(), &options)
            .unwrap()
            .svg()
            .contains(&format!(", {} blades", passage.blades))
    };
    assert!(fleet.passages.iter().step_by(4).filter(names_blades).count() >= 2);
}

#[test]
fn a_folder_is_placed_by_its_clocks_on_any_number_of_threads() {
    let folder = tempfile::tempdir().unwrap();
    let audio = noise(500.0, 1, 60.0);
    let first = save(folder.path(), "a_20240301_235900.wav", &audio);
    save(folder.path(), "a_20240302_000100.wav", &audio);
    fs::write(folder.path().join("a_20240302_000200.wav"), "RIFF").unwrap();
    let table = folder.path().join("events.csv");
    let rows = "file,start_s,end_s\n/else/a_20240302_000100.flac,30,40\nb.wav,1,2\n";
    fs::write(&table, rows).unwrap();
    let options = PlotOptions { events: Some(table), ..PlotOptions::default() };
    let (inputs, warnings) = ([folder.path().to_owned()], Warnings::default());
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| plot(Sound::Files(&inputs), &Boxes::default(), &options, &warnings))
            .unwrap()
    });
    assert!(one == three);
    assert!(warnings.text().contains("a_20240302_000200.wav"));
    // The event starts 150 s into 180, on a panel of 834 points from 74, and its box 2 before.
    for words in ["(UTC assumed)", ">2 Mar<", ">1 detected<", r#"<rect x="767.00""#] {
        assert!(one.svg().contains(words), "{words}");
    }

    let disguised = folder.path().join("sound.png");
    fs::rename(first, &disguised).unwrap();
    let inputs = [disguised.clone()];
    let figure =
        plot(Sound::Files(&inputs), &Boxes::default(), &small(Kind::Waveform), &Silent).unwrap();
    assert!(figure.save(&disguised).unwrap_err().to_string().contains("destroy the input"));
    assert!(matches!(figure.save(folder.path().join("a.jpg")), Err(Error::Usage(_))));
}
