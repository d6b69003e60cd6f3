//! The embedding and the kinds that are made of it.

use echosift::Silent;
use echosift::io::{Audio, Channel};
use echosift::likeness::{Bounds, Origin, embed, kinds};
use echosift::simulate::{NoiseKind, Scene, Sound, Wave};

/// Sweeps up and down by turns, every 4 s.
fn sweeps(count: usize) -> (Audio, Vec<Bounds>) {
    let mut scene = Scene::noise(NoiseKind::Pink, 2000.0, 1, 4.0 * count as f64 + 4.0, 7).unwrap();
    let sweep = |index: usize| {
        let (start_s, [from_hz, to_hz]) =
            (2.0 + 4.0 * index as f64, [[200.0, 400.0], [400.0, 200.0]][index % 2]);
        let wave = Wave::Sweep { from_hz, to_hz, taper: 0.1 };
        scene.add(&Sound::new(wave, start_s, 1.0, 6.0 + (index % 7) as f64 * 4.0)).unwrap();
        Bounds {
            channel: Channel::All,
            start_s,
            end_s: start_s + 1.0,
            low_hz: 200.0,
            high_hz: 400.0,
        }
    };
    let bounds = (0..count).map(sweep).collect();
    (scene.audio().unwrap(), bounds)
}

#[test]
fn an_embedding_does_not_depend_on_its_company_or_order() {
    let (audio, mut bounds) = sweeps(21);
    let together = embed(Origin::Memory(&audio), &bounds, &Silent).unwrap();
    for (own, wanted) in bounds.iter().zip(&together) {
        let alone = embed(Origin::Memory(&audio), &[*own], &Silent).unwrap();
        assert!(alone[0].likeness(wanted) > 0.98);
    }
    bounds.reverse();
    let reversed = embed(Origin::Memory(&audio), &bounds, &Silent).unwrap();
    assert!(reversed.iter().rev().eq(&together));
}

#[test]
fn kinds_are_counted_from_the_commonest_whatever_their_number() {
    let (audio, bounds) = sweeps(41);
    let sounds = embed(Origin::Memory(&audio), &bounds, &Silent).unwrap();
    for copies in [1, 600] {
        let all: Vec<_> = sounds.iter().cycle().take(copies * sounds.len()).cloned().collect();
        let found = kinds(&all, Some(2));
        assert!(found.of.iter().enumerate().all(|(row, kind)| *kind == row % 41 % 2));
    }
    assert_eq!(kinds(&sounds, None).count, 2);
    assert_eq!(kinds(&sounds[..1], Some(5)).of, [0]);
    assert_eq!(kinds(&[], None).count, 0);
}
