import { h, svg } from "./dom.js";
import { spread } from "./layout.js";

/**
 * A figure that is not known has no bar, and is never drawn as zero.
 * @param {{label: string, value: number | null, interval?: Interval | null}[]} bars
 * @param {(value: number) => string} format @param {number} [top]
 */
export function barChart(bars, format, top = Math.max(...bars.map((bar) => bar.value ?? 0)) || 1) {
  const share = (/** @type {number} */ value) => `${(100 * value) / top}%`;
  return h(
    "ul",
    "bars",
    bars.map(({ label, value, interval }) => {
      const [filled, whiskers] = [h("div", "bar-fill"), h("div", "bar-range")];
      filled.style.width = share(value ?? 0);
      if (interval)
        Object.assign(whiskers.style, { left: share(interval.low), width: share(interval.high - interval.low) });
      return h(
        "li",
        {},
        spread(
          h("span", "small", label),
          value == null ? h("span", "muted small", "Not known") : h("strong", {}, format(value)),
        ),
        value != null && h("div", "bar", filled, interval && whiskers),
      );
    }),
  );
}

const [TOP, HEIGHT] = [10, 156];

/** @param {number} share */
const level = (share) => TOP + HEIGHT * (1 - share);

/** Places are percentages, so that the chart stretches and its text does not. @param {number} index @param {number} total */
const place = (index, total) => `${12 + (88 * (index + 0.5)) / total}%`;

/** @param {string} title @param {(share: number) => string} format @param {string[]} labels @param {Child[]} marks */
function frame(title, format, labels, ...marks) {
  const every = Math.ceil(labels.length / 6);
  return svg(
    "svg",
    { class: "chart", role: "img", "aria-label": title },
    [0, 0.5, 1].map((share) => [
      svg("line", { class: "rule", x1: 48, x2: "100%", y1: level(share), y2: level(share) }),
      svg("text", { x: 0, y: level(share) + 4 }, format(share)),
    ]),
    labels.map(
      (label, index) =>
        index % every === 0 &&
        svg("text", { x: place(index, labels.length), y: level(0) + 18, "text-anchor": "middle" }, label),
    ),
    marks,
  );
}

/**
 * @param {string} title @param {{label: string, title: string, value: number, interval: Interval}[]} points
 * @param {number} [mark] From 0 to 1, as are the values.
 */
export function trendChart(title, points, mark) {
  const x = (/** @type {number} */ index) => place(index, points.length);
  return frame(
    title,
    (share) => `${share * 100}%`,
    points.map((point) => point.label),
    mark !== undefined && svg("line", { class: "mark", x1: 48, x2: "100%", y1: level(mark), y2: level(mark) }),
    points.map(({ value, interval, title: tip }, index) => [
      svg("line", { class: "range", x1: x(index), x2: x(index), y1: level(interval.low), y2: level(interval.high) }),
      index > 0 &&
        svg("line", {
          class: "path",
          x1: x(index - 1),
          x2: x(index),
          y1: level(points[index - 1].value),
          y2: level(value),
        }),
      svg("circle", { cx: x(index), cy: level(value), r: 4.5 }, svg("title", {}, tip)),
    ]),
  );
}

/** @param {string} title @param {{label: string, value: number}[]} points @param {(value: number) => string} format */
export function columnChart(title, points, format) {
  const top = Math.max(...points.map((point) => point.value)) || 1;
  const width = Math.min(60 / points.length, 5);
  return frame(
    title,
    (share) => format(share * top),
    points.map((point) => point.label),
    points.map(({ label, value }, index) =>
      svg(
        "rect",
        {
          x: `${parseFloat(place(index, points.length)) - width / 2}%`,
          y: level(value / top),
          width: `${width}%`,
          height: (HEIGHT * value) / top,
          rx: 2,
        },
        svg("title", {}, `${label}: ${format(value)}`),
      ),
    ),
  );
}
