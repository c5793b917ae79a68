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
 * Splits text after its punctuation. A number after a hyphen stays with its word.
 * @param {string} text
 */
export const wordsOf = (text) => text.split(/(?<=[ ._:/,…])|(?<=-)(?!\d)/);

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
 * Leaves out the words that some names share, but for the last. They stay whole if that would not tell them apart.
 * @param {string[]} names
 */
function differencesOf(names) {
  const split = names.map(wordsOf);
  const shortened = split.map((words) => words
    .map((word, i) => (i < words.length - 1 && split.every((other) => other[i] === word) ? '…' : word)).join('').replace(/…+/g, '…'));
  return new Set(shortened).size === names.length ? shortened : names;
}

/**
 * Gives the lines of each name. Names that would look the same show where they differ, even if that takes more lines.
 * @param {string[]} names
 * @param {{width: number, lines: number, font: string}} room
 * @returns {Map<string, string[]>}
 */
export function fitNames(names, { width, lines, font }) {
  const alike = Map.groupBy(new Set(names), (name) => elide(name, (shorter) => wrap(shorter, width, font).length <= lines));
  return new Map([...alike].flatMap(([shortened, group]) => {
    const texts = group.length > 1 ? differencesOf(group) : [shortened];
    return group.map((name, i) => [name, wrap(texts[i], width, font)]);
  }));
}
