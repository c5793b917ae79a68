// Decides which dots have their label shown, and on which side, so that none covers another or any text of the picture.
/** @import {Point, Rect} from './types.js' */
import { byId } from './dom.js';
import { widthOf } from './lettering.js';

const mostLabels = 10;
/** board.css gives the same font. The sizes allow for the outline. */
const font = '700 15px';
const margin = 5;
const height = 24;
/** How far below its dot a label may stand, the best first. */
const offsets = [-24, 24];
/** Only its label says that a dot stands for many, and that is wider than the gap between two boxes. So it may stand clear of them. */
const foldedOffsets = [...offsets, -44, 44, -64, 64];

/** Its offset is 0 while it is not shown. @typedef {{element: SVGElement, text: string, isFolded: boolean, offset: number}} Label */

/** Where the picture has text. It is measured again after a change. @type {Rect[] | undefined} */
let lettering;
const changes = new MutationObserver(() => {
  lettering = undefined;
});
for (const id of ['nodes', 'labels', 'tiles']) {
  changes.observe(byId(id), { childList: true, subtree: true, attributes: true, characterData: true });
}

function measureLettering() {
  const toPicture = /** @type {SVGGElement} */ (document.querySelector('#dots')).getScreenCTM()?.inverse();
  return [...document.querySelectorAll(':is(#nodes, #labels, #tiles) text')].map((text) => {
    const { left, top, right, bottom } = text.getBoundingClientRect();
    const from = new DOMPoint(left, top).matrixTransform(toPicture);
    const to = new DOMPoint(right, bottom).matrixTransform(toPicture);
    return { x: (from.x + to.x) / 2, y: (from.y + to.y) / 2, width: to.x - from.x, height: to.y - from.y };
  });
}

/**
 * @param {Rect} a
 * @param {Rect} b
 */
const meet = (a, b) => 2 * Math.abs(a.x - b.x) < a.width + b.width && 2 * Math.abs(a.y - b.y) < a.height + b.height;

/**
 * A label that is shown stays where it is if it can, so that labels do not flicker.
 * @param {(Point & {label: Label})[]} dots
 */
export function placeLabels(dots) {
  if (changes.takeRecords().length > 0) {
    lettering = undefined;
  }
  /** @type {Rect[]} */
  const taken = [];
  /** The dots that have got a label. Their near neighbours get none, since it would not be clear whose it is. @type {Point[]} */
  const labelled = [];
  for (const { x, y, label } of dots.toSorted((a, b) => Number(b.label.offset !== 0) - Number(a.label.offset !== 0))) {
    let offset = 0;
    if (taken.length < mostLabels && labelled.every((other) => Math.hypot(other.x - x, other.y - y) > 2 * height)) {
      lettering ??= measureLettering();
      const others = [...taken, ...lettering];
      const width = widthOf(label.text, font) + 2 * margin;
      offset = [label.offset, ...(label.isFolded ? foldedOffsets : offsets)]
        .find((each) => each && !others.some((other) => meet(other, { x, y: y + each, width, height }))) ?? 0;
      if (offset) {
        taken.push({ x, y: y + offset, width, height });
        labelled.push({ x, y });
      }
    }
    if (offset !== label.offset) {
      label.offset = offset;
      label.element.setAttribute('y', String(offset));
      label.element.setAttribute('display', offset ? 'inline' : 'none');
    }
  }
}
