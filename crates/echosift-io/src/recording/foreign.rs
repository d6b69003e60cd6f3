//! Recordings in formats that cannot be read. They are known by their extensions, so that they are
//! reported and not passed over.

use std::path::Path;

pub(super) const BARE_AAC: &str = "bare AAC (ADTS) cannot be read; convert it to M4A or WAV";

/// Extensions, their format's name, and a program that converts it.
const FORMATS: [(&[&str], &str, &str); 15] = [
    (&["sud"], "a compressed SoundTrap file", "SoundTrap Host (Tools, File Extraction)"),
    (&["w4v", "wac"], "a compressed Wildlife Acoustics file", "Kaleidoscope"),
    (&["dtg"], "a compressed DTAG file", "the tag's own tools"),
    (&["dsg"], "a Loggerhead DSG file", "DSG2WAV"),
    (&["mseed", "miniseed", "msd", "seed"], "a SEED or miniSEED file", "ObsPy"),
    (&["sac", "segy", "sgy"], "a SAC or SEG-Y file", "ObsPy"),
    (&["wv"], "a WavPack file", "ffmpeg"),
    (&["ape", "tta", "tak", "shn"], "a lossless file of a kind other than FLAC or ALAC", "ffmpeg"),
    (&["caf"], "a Core Audio file", "ffmpeg"),
    (&["au", "snd"], "a Sun audio file", "ffmpeg"),
    (&["sph", "voc"], "a SPHERE or VOC file", "ffmpeg"),
    (&["wma"], "a Windows Media file", "ffmpeg"),
    (&["mka", "webm"], "a Matroska file", "ffmpeg"),
    (&["aac"], "a bare AAC file", "ffmpeg"),
    (&["ac3", "amr", "mp2"], "an AC-3, AMR or MP2 file", "ffmpeg"),
];

/// Why a file cannot be read, if its extension is that of such a format.
pub(crate) fn cause(path: &Path) -> Option<String> {
    let found = path.extension()?;
    let (_, name, converter) = FORMATS
        .iter()
        .find(|(extensions, ..)| extensions.iter().any(|it| found.eq_ignore_ascii_case(it)))?;
    Some(format!("this is {name}, which cannot be read; convert it to WAV with {converter} first"))
}
