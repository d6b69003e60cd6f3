//! FLAC, Ogg and MP3.

use echosift_io::{Format, ReadOptions, read};

use crate::files::*;
use crate::wave::STEP;

#[test]
fn flac_has_the_length_of_its_whole_frames() {
    let audio = tone(200_500, 2);
    let whole = flac(&audio, 200_500, &[]);
    let tagged = [b"ID3\x03\0\0\0\0\0\x05.....", &whole[..], b"TAG", &[b' '; 125]].concat();
    for (content, frames, warnings) in [
        (&whole[..], 200_500, 0),
        (&flac(&audio, 0, &[]), 200_500, 0),
        (&tagged, 200_500, 0),
        (&flac(&audio, 5000, &[]), 200_500, 1),
        (&whole[..whole.len() - 3000], 199_000, 1),
    ] {
        let info =
            assert_content(content, &ReadOptions::default(), &audio.excerpt(0..frames), STEP);
        assert_eq!((info.format, info.warnings.len()), (Format::Flac, warnings));
    }
}

#[test]
fn damage_inside_flac_does_not_shift_the_times_after_it() {
    let mut content = flac(&tone(10 * FLAC_BLOCK, 1), 0, &[]);
    content[9000] ^= 1;
    assert_refused(&content, &ReadOptions::default(), "damaged at frame 4000");
    assert_refused(&content[..60], &ReadOptions::default(), "no samples");
}

#[test]
fn vorbis_that_would_decode_wrongly_is_refused() {
    let path = fixture("six.ogg");
    assert_fails(read(&path, &ReadOptions::default()), &path, "more than two channels");
}

#[test]
fn lossy_files_lose_their_padding_and_seek_exactly() {
    for (name, format) in [("tone.mp3", Format::Mp3), ("tone.ogg", Format::Ogg)] {
        let content = std::fs::read(fixture(name)).unwrap();
        let whole = read(fixture(name), &ReadOptions::default()).unwrap();
        // A shift by one frame would be a mean error of 0.035.
        let error: f32 = interleaved(&whole)
            .zip(interleaved(&tone(100_001, 1)))
            .map(|(a, b)| (a - b).abs())
            .sum();
        assert!(error / 1e5 < 0.02, "{name}: {error}");
        let info = assert_content(&content, &ReadOptions::default(), &whole, 0.0);
        assert_eq!((info.format, info.frames, info.warnings.len()), (format, Some(100_001), 0));

        let folder = Folder::new();
        let cut = folder.put("cut.wav", &content[..content.len() * 9 / 10]);
        let frames = read(&cut, &ReadOptions::default()).unwrap().frames();
        assert!((50_000..95_000).contains(&frames), "{frames}");
        assert_holds(&cut, &ReadOptions::default(), &whole.excerpt(0..frames), 0.0);
    }
}
