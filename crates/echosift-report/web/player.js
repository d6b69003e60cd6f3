// Plays one card's sound at a time, with a line that follows it across the picture.

const player = {
  audio: new Audio(),
  /** The listener's own change of speed, on top of the card's. */
  rate: 1,
  /** Whether each card plays as the cursor reaches it. */
  automatic: false,

  /** Plays a row's sound, or stops it if it is playing. */
  toggle(row) {
    if (this.row === row && !this.audio.paused) this.audio.pause();
    else this.play(row);
  },

  play(row) {
    this.audio.pause();
    if (!about.cards[row]) return;
    this.row = row;
    this.audio.src = `data:audio/wav;base64,${byId(`sound-${row}`).textContent}`;
    this.audio.preservesPitch = false;
    this.audio.playbackRate = this.rate;
    this.audio.play().then(
      () => this.follow(row),
      // Moving on before a sound has started aborts it, which is no fault.
      (error) => error.name === "AbortError" || toast(`This browser could not play the sound: ${error.message}`),
    );
  },

  follow(row) {
    const line = document.querySelector(`[data-row="${row}"] .playhead`);
    const playing = this.row === row && !this.audio.paused;
    const { time, sound } = about.cards[row];
    const now = sound.time[0] + this.audio.currentTime * sound.speed;
    if (line) line.style.left = playing ? percent(scale(...time).share(now), 2) : "";
    if (playing) requestAnimationFrame(() => this.follow(row));
  },

  /** How a sound differs from the recording, in words. */
  change({ speed, shift_hz }) {
    const factor = speed * this.rate;
    const pace = factor > 1 ? `${short(factor)}× faster` : factor < 1 && `${short(1 / factor)}× slower`;
    const shift = shift_hz !== 0 && `${hertz(Math.abs(shift_hz))} ${shift_hz > 0 ? "lower" : "higher"}`;
    return [shift, pace].filter(Boolean).join(", ");
  },
};

