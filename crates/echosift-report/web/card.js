// The parts of a card that every page shares: the spectrogram with its axes, and what it leaves out.

import { scale } from "./chart.js";
import { element } from "./dom.js";
import { clamp, duration, frequencyUnit, percent, short } from "./words.js";

/**
 * Where a box lies on a picture's axes, as CSS. A box with no band reaches past the picture's.
 * @param {Shape} box @param {import("./chart.js").Scale} time @param {import("./chart.js").Scale} band
 */
function inset({ start, end, low, high }, time, band, reach = Infinity) {
  const edges = [
    high === null ? -1 : 1 - band.share(high),
    1 - time.share(end),
    low === null ? -1 : band.share(low),
    time.share(start),
  ];
  return `inset: ${edges.map((edge) => percent(Math.max(edge, -reach), 2)).join(" ")}`;
}

/**
 * A spectrogram, with seconds counted from the start of its `box`; or why there is none. On shared `axes`, a picture
 * that was drawn for others takes its true place.
 * @param {Look} look @param {Shape | null} box @param {Axes | null} axes
 */
export function spectrogram({ card, picture, fault }, box, axes) {
  if (!card) return element("p", { class: "absent" }, `No picture or sound: ${fault}.`);
  let [seconds, hz] = [card.time, card.band];
  if (axes && box && !card.log) {
    const start = box.start - Math.max((axes.seconds - (box.end - box.start)) / 2, 0.05 * axes.seconds);
    [seconds, hz] = [[start, start + axes.seconds], axes.band];
  }
  const [time, band] = [scale(seconds), scale(hz, card.log)];
  const [hzSize, hzName] = frequencyUnit(hz[card.log ? 0 : 1]);
  const [timeSize, timeName] = seconds[1] - seconds[0] < 0.5 ? [1e-3, "ms"] : [1, "s"];
  const origin = box?.start ?? 0;
  const since = scale([(seconds[0] - origin) / timeSize, (seconds[1] - origin) / timeSize]);
  /** @param {import("./chart.js").Scale} axis @param {string} kind @param {string} side @param {number} size @param {number} last */
  const ticks = (axis, kind, side, size, last) =>
    axis
      .ticks(6)
      .filter((tick) => axis.share(tick) < last)
      .map((tick) =>
        element(
          "span",
          { class: `tick ${kind}`, style: `${side}: ${percent(axis.share(tick), 2)}` },
          short(tick / size, 6).replace("-", "−"),
        ),
      );
  const [darkest, brightest] = card.limits.map(Math.round);
  const title = `Colours from ${darkest} to ${brightest} dB ${card.relative ? "over the background" : "re full scale²/Hz"}`;
  const drawn = { start: card.time[0], end: card.time[1], low: card.band[0], high: card.band[1] };
  return element(
    "div",
    { class: "gram" },
    element(
      "div",
      { class: "picture", title, "data-from": seconds[0], "data-to": seconds[1] },
      element(
        "div",
        { class: "drawn", style: inset(drawn, time, band) },
        element("img", { alt: "Spectrogram", src: `data:image/png;base64,${picture}` }),
      ),
      box && element("div", { class: "box", style: inset(box, time, band, 0.1) }),
      element("div", { class: "playhead" }),
    ),
    ticks(band, "up", "bottom", hzSize, 0.88),
    ticks(since, "along", "left", 1, 0.9),
    element("span", { class: "unit" }, hzName),
    element("span", { class: "unit time" }, timeName),
  );
}

/** Moves the line on a row's spectrogram. @param {{row: number}} track @param {number | null} time */
export function movePlayhead({ row }, time) {
  const picture = document.querySelector(`[data-row="${row}"] .picture[data-from]`);
  if (!(picture instanceof HTMLElement)) return;
  const share = scale([Number(picture.dataset.from), Number(picture.dataset.to)]).share(time ?? 0);
  /** @type {HTMLElement} */ (picture.lastChild).style.left = time === null ? "" : percent(clamp(share, -1, 2), 2);
}

/** Which channels a card shows and plays, and how much of a long sound. @param {Card | undefined} card @param {Span} span */
export function cardFacts(card, [start, end]) {
  if (!card) return [];
  const { channels, sound, time } = card;
  /** @param {string} verb @param {Span} part */
  const cut = (verb, [from, to]) => {
    const seconds = Math.min(to, end) - Math.max(from, start);
    const where =
      from > start ? `${duration(seconds)} from ${duration(from - start)} in` : `the first ${duration(seconds)}`;
    return seconds < 0.99 * (end - start) && element("span", { class: "cut" }, `${verb} only ${where}`);
  };
  const named =
    channels.length > 1 ? `channels ${channels.join(", ")}; plays ${sound.channel}` : `channel ${channels[0]}`;
  return [
    channels.length > 0 && element("span", { class: "channels" }, named),
    cut("shows", time),
    cut("plays", sound.time),
  ];
}
