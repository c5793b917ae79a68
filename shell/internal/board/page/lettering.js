// Measures text, and fits names into a width so that different names still look different.

/** The sizes of the picture's text, in its own units. picture.css gives the same. */
export const fonts = { name: '650 16px', smallName: '650 14px', plain: '400 14px' };
export const lineHeight = 18;

const pen = /** @type {CanvasRenderingContext2D} */ (document.createElement('canvas').getContext('2d'));
const { fontFamily } = getComputedStyle(document.documentElement);
const mostRemembered = 50_000;
/** @type {Map<string, number>} */
const widths = new Map();

/**
 * @param {string} text
 * @param {string} font
 */
export function widthOf(text, font = fonts.plain) {
  let width = widths.get(font + text);
  if (width === undefined) {
    if (widths.size > mostRemembered) {
      widths.clear();
    }
    pen.font = `${font} ${fontFamily}`;
    pen.textRendering = 'geometricPrecision';
    width = Math.ceil(pen.measureText(text).width);
    widths.set(font + text, width);
  }
  return width;
}

/**
 * @param {string[]} lines
 * @param {string} font
 */
export const widestOf = (lines, font = fonts.plain) => Math.max(0, ...lines.map((line) => widthOf(line, font)));

/**
 * Splits text after its punctuation, and at the humps of camelCase. A number after a hyphen stays with its word.
 * @param {string} text
 */
export const wordsOf = (text) => text.split(/(?<=[ ._:/,]|.…)|(?<=-)(?!\d)|(?<=[a-z]{2})(?=[A-Z][a-z])/);

/**
 * Breaks text into lines after its punctuation, and within a word only if that is too long for a line.
 * @param {string} text
 * @param {number} width
 * @param {string} font
 */
function wrap(text, width, font) {
  if (widthOf(text, font) <= width) {
    return [text];
  }
  const lines = [''];
  for (const piece of wordsOf(text).flatMap((word) => (widthOf(word, font) > width ? [...word] : [word]))) {
    if (widthOf((lines[lines.length - 1] + piece).trimEnd(), font) > width) {
      lines.push('');
    }
    lines[lines.length - 1] += piece;
  }
  return lines.map((line) => line.trimEnd());
}

/**
 * Leaves out as little as makes the text fit, and whole words if it can. It keeps more of the end, where names tend to differ.
 * @param {string} text
 * @param {(text: string) => boolean} fits
 */
function elide(text, fits) {
  if (fits(text)) {
    return text;
  }
  /** @param {string[]} pieces */
  const shortened = (pieces) => {
    /** @param {number} kept */
    const keeping = (kept) => [...pieces.slice(0, Math.floor(kept / 3)), '…', ...pieces.slice(pieces.length - Math.ceil(2 * kept / 3))].join('');
    let [enough, tooMany] = [0, pieces.length];
    while (tooMany - enough > 1) {
      const kept = Math.floor((enough + tooMany) / 2);
      [enough, tooMany] = fits(keeping(kept)) ? [kept, tooMany] : [enough, kept];
    }
    return keeping(enough);
  };
  const [byWords, byLetters] = [shortened(wordsOf(text)), shortened([...text])];
  return byWords.length > 0.6 * byLetters.length ? byWords : byLetters;
}

/**
 * @param {string} text
 * @param {number} width
 * @param {string} font
 */
export const fitLine = (text, width, font = fonts.plain) => elide(text, (shorter) => widthOf(shorter, font) <= width);

/**
 * Returns the first wording that fits, or else the start of the last.
 * @param {string[]} wordings
 * @param {number} width
 */
export function fitProse(wordings, width) {
  const text = wordings.find((wording) => widthOf(wording) <= width) ?? wordings.at(-1) ?? '';
  return widthOf(text) <= width ? text : `${wrap(text, width - widthOf('…'), fonts.plain)[0]}…`;
}

/**
 * Counts the items that all the lists start with.
 * @param {string[][]} lists
 */
export function sharedStart(lists) {
  const differsAt = lists[0].findIndex((item, i) => lists.some((list) => list[i] !== item));
  return differsAt < 0 ? lists[0].length : differsAt;
}

/**
 * Leaves out what some names share: each word but the first and the last, and most of a long run of letters at either end.
 * @param {string[]} names
 */
function differencesOf(names) {
  const split = names.map(wordsOf);
  const spelled = split.map((words) => [...words
    .map((word, i) => (i > 0 && i < words.length - 1 && split.every((other) => other[i] === word) ? '…' : word)).join('').replace(/…+/g, '…')]);
  const start = sharedStart(spelled);
  const end = sharedStart(spelled.map((letters) => letters.slice(start).reverse()));
  /** @param {string[]} shared */
  const abridged = (shared) => (shared.length > 16 ? [...shared.slice(0, 4), '…', ...shared.slice(-4)] : shared);
  return spelled.map((letters) => [
    ...abridged(letters.slice(0, start)), ...letters.slice(start, letters.length - end), ...abridged(letters.slice(letters.length - end)),
  ].join(''));
}

/**
 * Gives the lines of each name. Names that would look the same show where they differ, even if that takes more lines.
 * @param {string[]} names
 * @param {{width: number, lines: number, font: string}} room
 * @returns {Map<string, string[]>}
 */
export function fitNames(names, { width, lines, font }) {
  const alike = Map.groupBy(new Set(names), (name) => elide(name, (shorter) => wrap(shorter, width, font).length <= lines));
  // A full stop before an ellipsis would read as a part of it.
  const shortened = [...alike].flatMap(([text, group]) => (group.length > 1 ? differencesOf(group) : [text])
    .map((own, i) => ({ name: group[i], text: own.replaceAll('.…', '…') })));
  const uses = Map.groupBy(shortened, ({ text }) => text);
  return new Map(shortened.map(({ name, text }) => [name, wrap(uses.get(text)?.length === 1 ? text : name, width, font)]));
}
