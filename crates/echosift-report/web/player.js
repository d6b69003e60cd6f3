// Plays one sound at a time, and tells where in its recording it is.

import { causeOf, toast } from "./dom.js";
import { clamp, hertz, short } from "./words.js";

/** @typedef {{row: number, recording: number, sound: Sound}} Track A row of -1 is a stretch of the context. */

export class Player {
  /** @param {Media} media */
  constructor(media) {
    this.media = media;
    this.audio = new Audio();
    /** The listener's own change of speed, on top of the sound's. */
    this.rate = 1;
    /** What is playing, or about to. @type {Track | null} */
    this.track = null;
    /** Each is told the time that is heard, and `null` at the end. @type {((track: Track, time: number | null) => void)[]} */
    this.followers = [];
    this.audio.onended = () => this.stop();
    this.audio.onerror = () => {
      this.stop();
      toast(`The sound could not be played: ${this.audio.error?.message}`);
    };
  }

  /** Plays a track, or stops its row if that is playing. @param {Track} track */
  toggle(track) {
    if (this.track?.row === track.row) this.stop();
    else this.play(track);
  }

  /** @param {Track} track */
  async play(track) {
    this.stop();
    this.track = track;
    try {
      const blob = await this.media.sound(track.row, track.recording, track.sound);
      if (this.track !== track) return;
      URL.revokeObjectURL(this.audio.src);
      this.audio.src = URL.createObjectURL(blob);
      this.audio.preservesPitch = false;
      this.audio.playbackRate = this.rate;
      await this.audio.play();
      this.follow(track);
    } catch (error) {
      // Moving on before a sound has started aborts it, which is no fault.
      if (this.track !== track) return;
      this.stop();
      toast(`The sound could not be played: ${causeOf(error)}`);
    }
  }

  stop() {
    const { track } = this;
    this.track = null;
    this.audio.pause();
    if (track) for (const follower of this.followers) follower(track, null);
  }

  /** @param {Track} track */
  follow(track) {
    if (this.track !== track) return;
    const time = track.sound.time[0] + this.audio.currentTime * track.sound.speed;
    for (const follower of this.followers) follower(track, time);
    requestAnimationFrame(() => this.follow(track));
  }

  /** @param {number} factor */
  changeSpeed(factor) {
    this.rate = clamp(this.rate * factor, 1 / 8, 4);
    this.audio.playbackRate = this.rate;
  }

  /** How a sound differs from the recording, in words. @param {Sound} sound */
  change({ speed, shift_hz }) {
    const factor = speed * this.rate;
    const pace = factor > 1 ? `${short(factor)}× faster` : factor < 1 && `${short(1 / factor)}× slower`;
    const shift = shift_hz !== 0 && `${hertz(Math.abs(shift_hz))} ${shift_hz > 0 ? "lower" : "higher"}`;
    return [shift, pace].filter(Boolean).join(", ");
  }
}
