import { h } from "./dom.js";

/** Past this many pairs of words, the part that differs is marked whole, so that a long answer cannot hang the page. */
const MOST_PAIRS = 2_000_000;

/** Both texts, with the words that only one of them has marked. @param {string} before @param {string} after */
export function wordDiff(before, after) {
  const [old, next] = [before, after].map((it) => it.match(/\s+|[\p{L}\p{N}]+|[^]/gu) ?? []);
  const [keptOld, keptNext] = shared(old, next);
  return [marked(old, keptOld, "del"), marked(next, keptNext, "ins")];
}

/** For each list, the places of a longest common subsequence. @param {string[]} old @param {string[]} next */
function shared(old, next) {
  const kept = [new Set(), new Set()];
  const keep = (/** @type {number[]} */ ...places) => places.forEach((place, side) => kept[side].add(place));
  let [start, oldEnd, nextEnd] = [0, old.length, next.length];
  for (; start < oldEnd && start < nextEnd && old[start] === next[start]; start++) keep(start, start);
  while (oldEnd > start && nextEnd > start && old[oldEnd - 1] === next[nextEnd - 1]) keep(--oldEnd, --nextEnd);
  const [rows, width] = [oldEnd - start, nextEnd - start];
  if (rows * width > MOST_PAIRS) return kept;

  const matches = (/** @type {number} */ i, /** @type {number} */ j) => old[start + i] === next[start + j];
  const longest = Array.from({ length: rows + 1 }, () => new Uint16Array(width + 1));
  for (let i = rows - 1; i >= 0; i--) {
    for (let j = width - 1; j >= 0; j--) {
      longest[i][j] = matches(i, j) ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
    }
  }
  for (let i = 0, j = 0; i < rows && j < width;) {
    if (matches(i, j)) keep(start + i++, start + j++);
    else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
    else j++;
  }
  return kept;
}

/** @param {string[]} words @param {Set<number>} kept @param {"del" | "ins"} tag */
function marked(words, kept, tag) {
  /** @type {{words: string, isKept: boolean}[]} */
  const runs = [];
  words.forEach((word, at) => {
    // A lone space between two changed words would only chop the change into pieces.
    const isGap = word === " " && !kept.has(at - 1) && !kept.has(at + 1);
    const [isKept, last] = [kept.has(at) && !isGap, runs.at(-1)];
    if (last?.isKept === isKept) last.words += word;
    else runs.push({ words: word, isKept });
  });
  return h(
    "div",
    "text",
    runs.map((run) => (run.isKept ? run.words : h(tag, {}, run.words))),
  );
}
