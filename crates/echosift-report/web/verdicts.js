// The verdict and label of each row, kept in the browser as they change.

/** Each row has a key of its own, under its table's, so neither two reports nor two tabs overwrite each other. */
const STORE_PREFIX = `echosift1:${data.id}:`;

const verdicts = {
  verdict: data.verdict.map((verdict) => verdict ?? ""),
  label: [...data.label],
  /** Earlier states, as [row, verdict, label], the latest last. */
  history: [],
  /** Whether there are verdicts that exist only in this page. */
  unsaved: false,

  /** Takes in what the store holds under a key; nothing there means the table's own values. */
  read(key, value) {
    if (!key?.startsWith(STORE_PREFIX)) return undefined;
    const row = Number(key.slice(STORE_PREFIX.length));
    const [verdict, label] = JSON.parse(value) ?? [data.verdict[row] ?? ""];
    [this.verdict[row], this.label[row]] = [verdict, label ?? data.label[row]];
    return row;
  },

  write(row, verdict, label) {
    [this.verdict[row], this.label[row]] = [verdict, label];
    const value = JSON.stringify(label === data.label[row] ? [verdict] : [verdict, label]);
    if (!this.withStore((store) => store.setItem(STORE_PREFIX + row, value))) {
      this.unsaved = true;
      toast("Not kept by the browser: download the table before you leave");
    }
  },

  set(row, verdict, label) {
    this.history.push([row, this.verdict[row], this.label[row]]);
    this.write(row, verdict, label);
  },

  /** Takes back the latest change, and gives its row. */
  undo() {
    const earlier = this.history.pop();
    if (earlier) this.write(...earlier);
    return earlier?.[0];
  },

  /** Whether `use` went well. A browser may have its store turned off, or full. */
  withStore(use) {
    try {
      use(localStorage);
      return true;
    } catch {
      return false;
    }
  },
};

if (!verdicts.withStore((store) => Object.keys(store).forEach((key) => verdicts.read(key, store.getItem(key))))) {
  note("This browser keeps nothing between visits. Download the table before you leave the page.");
}
addEventListener("beforeunload", (event) => verdicts.unsaved && event.preventDefault());

