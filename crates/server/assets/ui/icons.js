import { svg } from "./dom.js";

const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z";

const PATHS = {
  check: "M5 12.5l4.5 4.5L19 7",
  cross: "M6 6l12 12M18 6L6 18",
  alert: "M12 4l9.5 16h-19zM12 10v4M12 17v.1",
  info: `${RING}M12 11v5M12 8v.1`,
  clock: `${RING}M12 7v5l3 2`,
  dash: "M6 12h12",
  plus: "M12 5v14M5 12h14",
  play: "M7 5l12 7-12 7z",
  edit: "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  up: "M12 19V5M6 11l6-6 6 6",
  down: "M12 5v14M6 13l6 6 6-6",
  upload: "M12 15V4M7 9l5-5 5 5M4 20h16",
  download: "M12 4v11M7 10l5 5 5-5M4 20h16",
  grip: "M5 9h14M5 15h14",
  menu: "M4 6h16M4 12h16M4 18h16",
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  thumbUp: "M3 11h4v9H3zM7 11l4-8c3 0 3 3 2 6h6c2 0 2 2 1 5l-2 6H7",
  thumbDown: "M3 13h4V4H3zM7 13l4 8c3 0 3-3 2-6h6c2 0 2-2 1-5l-2-6H7",
  flow: "M3 4h7v6H3zM14 14h7v6h-7zM10 7h7.5v7",
  message: "M4 5h16v11H10l-4 4v-4H4z",
  dataset: "M4 5h16v14H4zM4 10h16M4 14.5h16M10 10v9",
  evaluator: `${RING}M8 12l3 3 5-6`,
  evaluation: "M9 3h6M10 3v6l-6 11h16L14 9V3M7 15h10",
  compare: "M4 8h15M15 4l4 4-4 4M20 16H5M9 12l-4 4 4 4",
  chart: "M5 20v-8M12 20V4M19 20V9",
  book: "M12 6C10 4 6 4 3 5v14c3-1 7-1 9 1 2-2 6-2 9-1V5c-3-1-7-1-9 1v14",
  plug: "M9 3v5M15 3v5M6 8h12v3a6 6 0 0 1-12 0zM12 17v4",
  person: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM4 21c1-7 15-7 16 0",
  key: "M8 12a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM11 13l9-9M16 8l3 3",
  gauge: "M5 19a9 9 0 1 1 14 0M12 14l4-5",
  list: "M9 6h11M9 12h11M9 18h11M4 6h.1M4 12h.1M4 18h.1",
  sliders: "M4 7h16M4 17h16M9 4v6M15 14v6",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
}
