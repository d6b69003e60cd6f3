//! Finding recordings, and writing files safely.

use std::fs;
use std::io::Write;
use std::path::Path;

use echosift_io::{Locator, Output, Target, find_recordings, read_manifest};

use crate::files::*;

#[test]
fn a_search_lists_each_recording_once_and_in_order() {
    let folder = Folder::new();
    for name in [
        "b/2.WAV",
        "b/1.flac",
        "a.sud",
        "b/._1.flac",
        "b/truth.csv",
        "b/1.log.xml",
        ".trash/3.wav",
        "notes/n.txt",
    ] {
        folder.put(&format!("data/{name}"), "");
    }
    #[cfg(unix)]
    for (target, link) in [
        ("data", "data/b/loop"),
        ("data/b", "data/c"),
        ("data/a.sud", "data/d.wav"),
        ("data/self", "data/self"),
    ] {
        std::os::unix::fs::symlink(folder.path(target), folder.path(link)).unwrap();
    }
    let inputs = ["data", "data/b", "data/b/../a.sud", "data/b/truth.csv", "gone.wav"]
        .map(|name| folder.path(name));
    let mut found = find_recordings(&inputs);
    assert_eq!(
        found.files,
        ["data/a.sud", "data/b/1.flac", "data/b/2.WAV", "data/b/truth.csv"]
            .map(|name| folder.path(name))
    );
    assert_eq!(found.failures.len(), 1, "{:?}", found.failures);
    assert_fails(Err::<(), _>(found.failures.remove(0)), &inputs[4], "");
    let notes = folder.path("data/notes");
    assert_fails(
        Err::<(), _>(find_recordings(std::slice::from_ref(&notes)).failures.remove(0)),
        &notes,
        "no recordings",
    );
}

#[test]
fn class_folders_are_a_manifest() {
    let folder = Folder::new();
    for name in ["tug/2024/b.wav", "ferry/a.wav", "plots/p.png", "stray.wav", ".cache/c.wav"] {
        folder.put(name, "");
    }
    let examples = read_manifest(folder.path("")).unwrap();
    let found: Vec<_> =
        examples.iter().map(|example| (example.path.clone(), example.label.as_str())).collect();
    assert_eq!(
        found,
        [(folder.path("ferry/a.wav"), "ferry"), (folder.path("tug/2024/b.wav"), "tug")]
    );
    assert_ne!(examples[0].group, examples[1].group);
    assert_fails(read_manifest(folder.path("ferry")), &folder.path("ferry"), "no examples");
}

#[test]
fn a_tables_recordings_are_found_where_they_have_moved() {
    let folder = Folder::new();
    let [table, beside, moved, _] = ["t/events.csv", "t/a.wav", "audio/site/b.wav", "audio/b.wav"]
        .map(|name| folder.put(name, ""));
    let locate = |name, table, audio| Locator::new(table, audio).find(name).required();
    let audio = folder.path("audio");
    assert_eq!(locate("a.wav", &table, None).unwrap(), beside);
    assert_eq!(locate(r"E:\survey\a.wav", &table, None).unwrap(), beside);
    assert_eq!(locate("/mnt/survey/site/b.wav", &table, Some(&audio)).unwrap(), moved);
    assert_eq!(locate("Cargo.toml", &table, None).unwrap(), Path::new("Cargo.toml"));
    assert_fails(locate("b.wav", &table, None), &table, "`audio`");
}

#[test]
fn an_output_appears_whole_or_not_at_all() {
    let folder = Folder::new();
    let (path, ordinary) = (folder.put("events.csv", "old"), folder.put("ordinary", ""));
    let write = |path: &Path| {
        let mut output = Output::create(Target::from(path).forced(true), [&ordinary]).unwrap();
        output.write_all(b"new").and_then(|()| output.flush()).unwrap();
        output
    };
    drop(write(&path));
    assert_eq!(
        (fs::read(&path).unwrap(), fs::read_dir(folder.path("")).unwrap().count()),
        (b"old".to_vec(), 2)
    );
    for path in [path, folder.path("fresh.csv")] {
        write(&path).finish().unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(
            path.metadata().unwrap().permissions(),
            ordinary.metadata().unwrap().permissions()
        );
    }
    assert_fails(
        Output::create(folder.path("no/events.csv"), [&ordinary]),
        &folder.path("no/events.csv"),
        "no folder",
    );
}

#[test]
fn an_output_never_replaces_an_input() {
    let folder = Folder::new();
    let input = folder.put("data/a.wav", "samples");
    fs::hard_link(&input, folder.path("hard.wav")).unwrap();
    let mut spellings =
        vec![input.clone(), folder.path("data/../data/a.wav"), folder.path("hard.wav")];
    if cfg!(unix) {
        spellings.push(folder.path("soft.wav"));
        #[cfg(unix)]
        std::os::unix::fs::symlink(&input, folder.path("soft.wav")).unwrap();
    }
    for path in spellings {
        assert_fails(Output::create(&path, [&input]), &path, "destroy the input");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let mut output = Output::create("/dev/full", [""; 0]).unwrap();
    output.write_all(b"events").unwrap();
    assert_fails(output.finish(), Path::new("/dev/full"), "os error 28");
}
