"""Prints a manifest of DeepShip in which each vessel is a group.

    python scripts/deepship_manifest.py DeepShip > DeepShip/manifest.csv

Each class folder must hold its metadata file (such as Cargo/cargo-metafile) and a folder for
each recording, named by date and number (such as Cargo/20171104a-2).
"""

import csv
import re
import sys
from pathlib import Path


def main(root: Path) -> None:
    metafiles = sorted(root.glob("*/*-metafile"))
    if not metafiles:
        sys.exit(f"{root}: no class folder has a metadata file")
    manifest = csv.writer(sys.stdout, lineterminator="\n")
    manifest.writerow(["path", "label", "group"])
    for metafile in metafiles:
        # A row is: number, ship type, vessel, date, time, seconds, distances. The numbers start
        # again within a file, so only a number together with its date names a recording.
        rows = csv.reader(metafile.read_text().splitlines())
        passages = [(row[3].strip(), row[0].strip(), row[2].strip()) for row in rows if row[3:]]
        for path in sorted(metafile.parent.rglob("*.wav")):
            folder = re.fullmatch(r"(\d{8})[a-z]?-(\d+)", path.parent.name)
            that_day = [row for row in passages if folder and row[0] == folder[1]]
            numbered = [row for row in that_day if folder and row[1] == folder[2]]
            vessels = {vessel for _, _, vessel in numbered or that_day}
            if len(vessels) == 1:
                manifest.writerow(
                    [path.relative_to(root).as_posix(), metafile.parent.name, *vessels]
                )
            else:
                print(f"{path}: left out, since its vessel is not certain", file=sys.stderr)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
