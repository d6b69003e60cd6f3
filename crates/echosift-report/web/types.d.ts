// What the scripts get from Rust, and what they ask of the file or the server behind a page.

type Span = [number, number];
type Verdict = "open" | "accepted" | "rejected" | "unsure";
type LinesKind = "lofar" | "demon";

/** What is known of a table besides its columns. Recordings go by their place in `names`. */
interface Table {
  count: number;
  /** The columns that are not all zeros. */
  columns: string[];
  ranked_by: "score" | "probability" | null;
  /** What the numbers in `label` and `nearest` stand for. The first is no label. */
  labels: string[];
  notes: Record<number, string>;
  names: string[];
  /** Why a recording that has rows was not found. */
  lost: Record<number, string>;
  /** Whether times are seconds since 1970. If not, they run along the recordings laid end to end. */
  dated: boolean;
  origins: (number | null)[];
  /** The start, end and recording of each stretch that was searched. */
  stretches: [number, number, number][];
  zone: string;
  /** From when each of the zone's offsets holds, and that offset. */
  offsets: [number, number][];
  zone_assumed: boolean;
  effort_known: boolean;
  caveats: string[];
  failed: number;
  failures: string[];
}

/** A box, in seconds from the start of its recording and in hertz. */
interface Shape {
  start: number;
  end: number;
  low: number | null;
  high: number | null;
}

/** What is set in each of `rows`. A new row comes with none, and is given its number when it is saved. */
interface Edit {
  rows: number[];
  add?: { recording: number; channel: number; copy: number | null };
  verdict?: Verdict;
  bulk?: boolean;
  label?: string;
  note?: string;
  shape?: Shape;
  deleted?: boolean;
}

interface Sound {
  time: Span;
  channel: number;
  /** Seconds of the recording to a second of playing. */
  speed: number;
  shift_hz: number;
}

interface Card {
  time: Span;
  band: Span;
  log: boolean;
  relative: boolean;
  limits: Span;
  channels: number[];
  sound: Sound;
}

/** A row's cells, and its card with a PNG in base64, or else why it has none. */
interface Look {
  cells: [string, string][];
  card?: Card;
  picture?: string;
  fault?: string;
}

interface Axes {
  seconds: number;
  band: Span;
}

interface CardStyle {
  large: boolean;
  axes: Axes | null;
}

/** Where pictures and sounds come from. */
interface Media {
  look(row: number, style: CardStyle): Promise<Look>;
  /** A WAV file. */
  sound(row: number, recording: number, sound: Sound): Promise<Blob>;
}

interface News {
  /** All that the page has not seen, ending with those that it sent. */
  edits: Edit[];
  /** What the reviewer should know of how they are kept. */
  trouble: string | null;
  /** The labels on the digit keys. */
  keys: string[];
}

/** What stands behind a page of events: the report's own file, or a server. */
interface Backend extends Media {
  title: string;
  table: Table;
  notes: [string, string[]][];
  column(name: string): Promise<ArrayBuffer>;
  /** Saves some edits, all or none. */
  exchange(edits: Edit[]): Promise<News>;
  setKeys(labels: string[]): Promise<unknown>;
  hasLines(row: number, seconds: number): boolean;
  /** An SVG in base64. */
  lines(row: number, kind: LinesKind): Promise<string>;
  /** In a report: the rows that have a card, and how the reviewed table is had. */
  file?: { pictured: Set<number>; outOfRoom: number; download(rows: import("./rows.js").Rows): void };
  server?: Server;
}

/** What only a server can do. */
interface Server {
  savedAs: string;
  /** The red, green and blue of 255 shades. */
  colours: number[];
  context(view: View): Promise<Stretch>;
  /** Starts to compare the rows' sounds, and says how far that is. */
  embed(): Promise<{ done: number; total: number; embedded: number | null }>;
  rank(like: number[], unlike: number[]): Promise<Uint32Array>;
  kinds(count: number | null): Promise<Uint32Array>;
}

interface View {
  recording: number;
  time: Span;
  band: Span;
  columns: number;
  rows: number;
  channels: number[];
  frame_s: number | null;
  log: boolean;
  relative: boolean;
}

/** As much of a view as was recorded. `review/context.rs` describes it. */
interface Stretch {
  time: Span;
  band: Span;
  log: boolean;
  extent: Span;
  seams: [number, number][];
  whole: Span;
  all_channels: number;
  longest_s: number;
  channels: number[];
  frame_s: number;
  limits: Span;
  floor_db: number;
  step_db: number;
  levels: string[];
  sound: Sound;
}

interface Outcome {
  file: string;
  start_s: number;
  end_s: number;
  label: string;
  nearest: string;
  probability: number;
  truth: string;
  group: string;
  fold: string;
}

interface Evaluation {
  pipeline: string;
  accuracy: number;
  balanced_accuracy: number;
  accuracy_interval: Span;
  piece_accuracy: number;
  unknown_share: number;
  split: "fold" | "group" | "file";
  folds: number;
  groups: number;
  pieces: number;
  classes: string[];
  recall: (number | null)[];
  confusion: number[][];
  paper_protocol: { piece_accuracy: number } | null;
  warnings: string[];
  recordings: Outcome[];
}
