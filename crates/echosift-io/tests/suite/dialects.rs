//! Tables as people and other programs save them.

use echosift_io::{Channel, Effort, Event, read_effort, read_events, read_geometry, read_manifest};

use crate::events::parsed;
use crate::files::*;

const CLEAN: &str =
    "file,start_s,end_s,low_hz,high_hz,label\na.wav,1.125,2.5,50,1200.5,moan\nb.wav,3,4,,,knock\n";

#[test]
fn spreadsheets_give_the_same_events() {
    let wanted = parsed(CLEAN);
    assert_eq!(
        (wanted[0].start_s, wanted[0].high_hz, wanted[1].low_hz),
        (1.125, Some(1200.5), None)
    );
    let (header, rows) = CLEAN.split_once('\n').unwrap();
    let commas =
        |separator| CLEAN.replace(',', separator).replace('.', ",").replace(",wav", ".wav");
    for content in [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', " , "),
        CLEAN.replace(",,,", ",NA,NaN,"),
        CLEAN.replace("1200.5", "\"1,200.5\""),
        commas(";"),
        commas(";").replace("1200,5", "1.200,5"),
        commas("\t"),
        format!("{CLEAN}Total,4.125,6.5,50,1200.5,\n"),
        format!("sep=;\n{}", commas(";")),
        format!("Calls, spring \"2024\n,,,\n\n{CLEAN},,,,,\n\n"),
        format!("Filename,Start (s),END (S),Low Hz,High Hz,Species\n{rows}"),
        format!("{header}\n{}", rows.replace("\nb", &format!("\n{header}\nb"))),
        format!(",{header}\n0,{}", rows.replace("\nb", "\n1,b")),
    ] {
        assert_eq!(parsed(&content), wanted, "{content}");
    }
    let utf16: Vec<u8> =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(parsed(utf16), wanted);
}

#[test]
fn a_doubtful_table_is_refused_with_the_line_and_cause() {
    let folder = Folder::new();
    for (content, cause) in [
        (
            &b"start_s\tend_s\n1,125\t2,250\n"[..],
            "line 2: start_s \"1,125\" could have a decimal mark or a thousands mark",
        ),
        (b"title\r\n\r\nstart_s,end_s\r\n\r\n1,soon\r\n", "line 5: end_s \"soon\" is not a number"),
        (b"start_s,end_s\r1,2\r1,5,2,5\r", "line 3 has more cells"),
        (b"start_s,end_s\n2,1\n", "before it starts"),
        (b"start_s,end_s\n1,inf\n", "finite"),
        (b"start_s,end_s\n,1\n", "start_s is empty"),
        (b"start_s,end_s,channel\n1,2,0\n", "count from 1"),
        (b"start_s,end_s,verdict\n1,2,maybe\n", "neither"),
        (b"start_s,end_s,start_utc\n1,2,01/02/2024 10:00\n", "is not a time"),
        (b"start_s,end_s,label\n1,2,\"moan\n3,4,knock\n", "line 2 opens a quote"),
        (b"start_s,end_s,end_s\n1,2,3\n", "two columns"),
        (b"", "empty"),
        (b"start_s,length\n1,2\n", "no column end_s"),
        (b"start_s,end_s,label\n1,2,b\xe9luga\n", "CSV UTF-8"),
        (b"{\"start_s\": 1, \"end_s\": 2}\n{\"start_s\": 1", "line 2"),
    ] {
        let path = folder.put("table.csv", content);
        assert_fails(read_events(&path), &path, cause);
    }
}

pub const RAVEN: &str = "Selection|View|Channel|Begin Time (s)|End Time (s)|High Freq (Hz)|Low Freq (Hz)|Begin File|File Offset (s)|Power (dB)|Notes|Who
1|Waveform 1|2|1.23456|2.5|300|100|a.wav|1.235||faint|fin
2|Waveform 1|1|910|911.5|300|100|b.wav|10|||sei
1|Spectrogram 1|2|1.23456|2.5|300|100|a.wav|1.235|-70|faint|fin
2|Spectrogram 1|1|910|911.5|300|100|b.wav|10|-60||sei
";

#[test]
fn raven_selections_count_once_and_from_their_own_file() {
    let events = parsed(RAVEN.replace('|', "\t"));
    let times: Vec<_> = events
        .iter()
        .map(|event| (event.file.as_str(), event.channel, event.start_s, event.end_s))
        .collect();
    assert_eq!(
        times,
        [("a.wav", Channel::Number(2), 1.23456, 2.5), ("b.wav", Channel::Number(1), 10.0, 11.5)]
    );
    let Event { low_hz, label, extra, .. } = &events[1];
    assert_eq!((*low_hz, label.as_deref()), (Some(100.0), Some("sei")));
    let kept = [("Selection", "2"), ("Power (dB)", "-60"), ("sequence_offset_s", "900")];
    assert_eq!(*extra, kept.map(|(name, text)| (name.into(), text.into())));
}

#[test]
fn raven_times_that_run_along_several_files_need_offsets() {
    let folder = Folder::new();
    let path = folder.put("table.txt", RAVEN.replace('|', "\t").replace("File Offset", "Other"));
    assert_fails(read_events(&path), &path, "File Offset");
}

#[test]
fn audacity_labels_may_have_bands_and_any_line_end() {
    for end in ["\n", "\r\n", "\r"] {
        let events = parsed(["1.5\t2.5\t\"song", "\\\t100.5\t-1.000000", "3\t3", ""].join(end));
        let fields: Vec<_> = events
            .iter()
            .map(|event| (event.end_s, event.low_hz, event.high_hz, event.label.as_deref()))
            .collect();
        assert_eq!(fields, [(2.5, Some(100.5), None, Some("\"song")), (3.0, None, None, None)]);
    }
    assert_eq!(parsed("1,500000\t2,250000\tsong\n")[0].end_s, 2.25);
}

#[test]
fn names_that_look_the_same_are_the_same() {
    let manifest =
        "path,label,group\na.wav,b\u{e9}luga call,Ada\nb.wav,be\u{301}luga\u{a0}call,ADA\n";
    let examples = read_manifest(Folder::new().put("m.csv", manifest)).unwrap();
    assert_eq!((&examples[0].label, &examples[0].group), (&examples[1].label, &examples[1].group));
}

#[test]
fn manifests_geometry_and_effort_are_read_as_saved() {
    let folder = Folder::new();
    let manifest = folder.put("m.csv", "Ships\nPath;Label;Group;Start (s)\ntug\\a.wav;tug;;1,5\n./tug/a.wav;tug;;\nb.wav;ferry;Ada;\n");
    let examples = read_manifest(manifest).unwrap();
    assert_eq!((&examples[0].path, examples[0].start_s), (&folder.path("tug/a.wav"), Some(1.5)));
    assert_eq!((&examples[0].group, examples[2].group.as_str()), (&examples[1].group, "Ada"));

    let geometry = read_geometry(
        folder.put("g.csv", "Channel;X (m);Y (m);Z (m)\n2;\u{2212}0,858;1;2\n1;0;1,125;0\n"),
    )
    .unwrap();
    assert_eq!(
        [geometry[0].position, geometry[1].position],
        [[0.0, 1.125, 0.0], [-0.858, 1.0, 2.0]]
    );
    let deep = folder.put("g.csv", "channel,x_m,y_m,depth\n1,0,0,5\n");
    assert_fails(read_geometry(&deep), &deep, "no column z_m");
    let twice = folder.put("g.csv", "channel,x_m,y_m,z_m\n1,0,0,0\n1,1,0,0\n");
    assert_fails(read_geometry(&twice), &twice, "line 3: channel 1 is listed twice");

    let effort =
        read_effort(folder.put(
            "e.csv",
            "file,start_s,end_s,outcome\na.wav,25,46,analysed\nbroken.wav,,,failed\n",
        ))
        .unwrap();
    assert_eq!(effort, [Effort { file: "a.wav".into(), start_s: 25.0, end_s: 46.0 }]);
}
