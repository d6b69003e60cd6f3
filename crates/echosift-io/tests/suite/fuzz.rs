//! Seeded mutations of sound files. Each must be read or refused: no panic, and no allocation of
//! the size that a damaged header claims. `ECHOSIFT_FUZZ_ROUNDS` asks for a longer run.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::path::Path;

use echosift_io::{
    Audio, ReadOptions, Recording, TableFormat, read_effort, read_events, read_geometry,
    read_manifest,
};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::files::*;
use crate::{arrays, clocks, dialects, events};

const LARGEST_ALLOCATION: usize = 20 << 20;

thread_local!(static LARGEST: Cell<usize> = const { Cell::new(0) });

struct Watched;

#[global_allocator]
static ALLOCATOR: Watched = Watched;

// SAFETY: every call is passed on unchanged to the system's allocator.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST.set(LARGEST.get().max(layout.size()));
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

fn mutate(bytes: &mut Vec<u8>, random: &mut Xoshiro256PlusPlus) {
    const EDGES: [&[u8]; 14] = [
        &[0; 4],
        &[0xff; 4],
        &[0xff; 8],
        &[0xff, 0xff, 0xff, 0x7f],
        &[0, 0, 0, 0x80],
        &[1, 0],
        b"\n",
        b"\r",
        b"\"",
        b",",
        b"\t",
        b"-",
        b"99999999999999999999",
        "e999é".as_bytes(),
    ];
    // Headers come first, so early bytes are hit most.
    let at = (random.random::<f64>().powi(3) * bytes.len() as f64) as usize;
    let end = |length: usize| bytes.len().min(at + length);
    let (edge, length) = (*EDGES.choose(random).unwrap(), random.random_range(1..40));
    let (range, replacement) = match random.random_range(0..8) {
        0 | 1 => (at..end(1), vec![random.random()]),
        2 => (
            at..end(1),
            bytes[at..end(1)].iter().map(|byte| byte ^ 1 << random.random_range(0..8)).collect(),
        ),
        3 | 4 => (at..end(edge.len()), edge.into()),
        5 => (at..at, if length % 2 == 0 { edge.into() } else { bytes[at..end(length)].into() }),
        6 => (at..end(length), Vec::new()),
        _ => (at..bytes.len(), Vec::new()),
    };
    bytes.splice(range, replacement);
}

fn fuzz(seeds: &[Vec<u8>], attempt: fn(&Path)) {
    let rounds =
        std::env::var("ECHOSIFT_FUZZ_ROUNDS").map_or(400, |rounds| rounds.parse().unwrap());
    let folder = Folder::new();
    let mut faults = Vec::new();
    for (index, seed) in seeds.iter().enumerate() {
        for round in 0..rounds {
            let mut random = Xoshiro256PlusPlus::seed_from_u64(round);
            let mut bytes = seed.clone();
            (0..=round % 3).for_each(|_| mutate(&mut bytes, &mut random));
            let path = folder.put("mutant", bytes);
            LARGEST.set(0);
            if std::panic::catch_unwind(|| attempt(&path)).is_err()
                || LARGEST.get() > LARGEST_ALLOCATION
            {
                faults.push((index, round, LARGEST.get()));
            }
            // Writing over a file makes some file systems flush it.
            std::fs::remove_file(path).unwrap();
        }
    }
    assert!(faults.is_empty(), "(seed, round, largest allocation): {faults:?}");
}

fn read_recording(path: &Path) {
    let variable = std::fs::read(path).unwrap().starts_with(b"MATLAB").then(|| "iq".into());
    let Ok(mut recording) = Recording::open(path, &ReadOptions { variable, ..with_rate() }) else {
        return;
    };
    let frames = recording.info().frames.unwrap();
    if let Some(clock) = &recording.info().clock {
        clock.at(frames, recording.info().rate);
    }
    for first in [0, frames.saturating_sub(100)] {
        let mut audio = Audio::empty(0.0, 0, false);
        if let Ok(count) = recording.seek(first).and_then(|()| recording.read(1000, &mut audio)) {
            assert_eq!(count as u64, (frames - first).min(1000));
            assert!(
                audio
                    .channels
                    .iter()
                    .all(|channel| channel.len() == count * audio.values_per_frame())
            );
            assert!(audio.channels.iter().flatten().all(|sample| sample.is_finite()));
        }
    }
}

fn fixtures(names: &[&str]) -> Vec<Vec<u8>> {
    names.iter().map(|name| std::fs::read(fixture(name)).unwrap()).collect()
}

#[test]
fn chunked_files() {
    let audio = tone(40, 2);
    let harp = [format_chunk(1, 1, 2), harp_chunk(&[(20, 0), (20, 9000)])];
    let seeds = [
        wav(&audio, &[chunk(b"odd ", b"1")]),
        wav(&audio, &[clocks::broadcast("2024-03-0112:00:00", 5)]),
        wav(&tone(40, 1), &harp[1..]),
        [rf64_header(2, 160), integers(&audio, 2, false)].concat(),
        w64(&audio),
        wav(&audio, &[clocks::guano("Timestamp: 2024-03-01T12:00:00Z"), clocks::wamd("2024")]),
        crate::wave::triggered(&tone(1500, 1), 3, "AudioMoth threshold"),
        aiff(&audio, false),
        aiff(&audio, true),
        flac(&tone(2040, 1), 2040, &harp),
    ];
    fuzz(&seeds, read_recording);
}

#[test]
fn arrays_and_text() {
    let array = npy("'<i2'", true, "20, 2", &[1; 80]);
    let text = (0..20).fold("# fs = 10\ntime;a;b\n".to_owned(), |text, row| {
        text + &format!("{row},5;-0,25;1e-3\r\n")
    });
    let seeds = [arrays::npz(&[("x", array.clone())]), array, text.into_bytes()];
    fuzz(
        &[fixtures(&["v4.mat", "v6.mat", "v7.mat", "stored.npz", "octave.mat"]), seeds.into()]
            .concat(),
        read_recording,
    );
}

#[test]
fn files_that_libraries_parse() {
    fuzz(&fixtures(&["v73.mat", "tone.mp3", "steady.mp3", "tone.ogg"]), read_recording);
    fuzz(&fixtures(&["aac.m4a", "alac.m4a", "ima.wav", "ima.aifc"]), read_recording);
}

#[test]
fn tables() {
    let events = events::random_events(3, &events::PIECES);
    let mut seeds: Vec<_> = [TableFormat::Csv, TableFormat::JsonLines]
        .map(|format| events::written(&events, format).unwrap())
        .into();
    let texts = [
        &dialects::RAVEN.replace('|', "\t"),
        "1.5\t2\t\"\"\"a\"\n\\\t1\t2\n",
        "é\nchannel;x;y;path;label\n1;1.234,5;2;a\\b;c\n",
    ];
    seeds.extend(texts.map(Vec::from));
    fuzz(&seeds, |path| {
        let _ = (read_events(path), read_effort(path), read_geometry(path), read_manifest(path));
    });
}
