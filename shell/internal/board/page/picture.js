// Lays the boxes out in columns, and draws them and their links. A box keeps its row for as long as it is there.
/** @import {Box, Drawing, Link, Point, Scene} from './types.js' */
/** @import {Extras} from './drawing.js' */
import * as address from './address.js';
import { byId, field, fill, shorten, svg } from './dom.js';
import { drawingOf } from './drawing.js';

const width = 1140;
const top = 86;
const rowHeight = 112;
const boxHeight = 56;
/** The width of an average letter in a box's name. */
const letterWidth = 10.6;
const columns = {
  producer: { x: 92, half: 78, corner: 28, title: 'PRODUCERS' },
  exchange: { x: 325, half: 84, corner: 18, title: 'EXCHANGES' },
  queue: { x: 705, half: 124, corner: 3, title: 'QUEUES' },
  consumer: { x: 1024, half: 104, corner: 28, title: 'CONSUMERS' },
};

/** @typedef {Point & {row: number, kind: Box['kind'], element: SVGElement}} Placed */

/** @type {Map<string, Placed>} */
const placed = new Map();
/** @type {Drawing} */
let current = { boxes: [], links: [], foldedInto: new Map() };
/** @type {Link[]} */
let lit = [];

/** @param {string} id */
const shownAs = (id) => current.foldedInto.get(id) ?? id;

/** @param {string} id */
export const placeOf = (id) => placed.get(shownAs(id));

/**
 * @param {Box} box
 * @param {Set<number>} taken the rows of its column
 */
function place(box, taken) {
  // A consumer starts looking for a row beside its queue.
  const feeder = box.kind === 'consumer' ? current.links.find((link) => shownAs(link.to) === box.id) : undefined;
  let row = placeOf(feeder?.from ?? '')?.row ?? 0;
  while (taken.has(row)) {
    row++;
  }
  taken.add(row);
  const { x, half, corner } = columns[box.kind];
  const y = top + row * rowHeight;
  const element = svg('g', { class: `node ${box.kind}`, transform: `translate(${x} ${y})` });
  element.append(
    svg('title', {}, box.name),
    svg('rect', { x: -half, y: -boxHeight / 2, width: 2 * half, height: boxHeight, rx: corner }),
    svg('text', { class: 'name', y: box.detail ? -3 : 6 }),
    svg('text', { class: 'detail', y: 18 }),
  );
  byId('nodes').append(element);
  placed.set(box.id, { x, y, row, kind: box.kind, element });
  return element;
}

function drawBoxes() {
  const wanted = new Set(current.boxes.map((box) => box.id));
  for (const [id, { element }] of placed) {
    if (!wanted.has(id)) {
      element.remove();
      placed.delete(id);
    }
  }
  for (const [kind, column] of Object.entries(columns)) {
    const taken = new Set([...placed.values()].filter((each) => each.kind === kind).map((each) => each.row));
    for (const box of current.boxes.filter((each) => each.kind === kind)) {
      const [, , name, detail] = (placed.get(box.id)?.element ?? place(box, taken)).children;
      name.textContent = shorten(box.name, Math.floor(2 * column.half / letterWidth));
      detail.textContent = box.detail;
    }
  }
}

/**
 * Returns the four points of the curve between two boxes, or undefined if one of them is not drawn.
 * @param {string} fromId
 * @param {string} toId
 * @returns {Point[] | undefined}
 */
function curveBetween(fromId, toId) {
  const from = placeOf(fromId);
  const to = placeOf(toId);
  if (!from || !to) {
    return undefined;
  }
  // A way back leaves on the left and runs a little lower, so that it does not hide a binding.
  const back = to.x < from.x;
  const sag = back ? 16 : 0;
  const start = { x: from.x + (back ? -1 : 1) * columns[from.kind].half, y: from.y + sag };
  const end = { x: to.x + (to.x > from.x ? -1 : 1) * columns[to.kind].half, y: to.y + sag };
  const middle = to.x === from.x ? start.x + 70 : (start.x + end.x) / 2;
  return [start, { x: middle, y: start.y }, { x: middle, y: end.y }, end];
}

/**
 * @param {Point[]} curve
 * @param {number} t from 0 to 1
 * @returns {Point}
 */
function along(curve, t) {
  const weights = [(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t ** 3];
  /** @param {'x' | 'y'} axis */
  const blend = (axis) => curve.reduce((sum, point, i) => sum + point[axis] * weights[i], 0);
  return { x: blend('x'), y: blend('y') };
}

/**
 * Returns a point on the drawn way between two boxes, or undefined if it is not drawn.
 * @param {string} from
 * @param {string} to
 * @param {number} t from 0 to 1
 */
export function pointAlong(from, to, t) {
  const curve = curveBetween(from, to);
  return curve && along(curve, t);
}

/** @param {Link} link */
const endsOf = (link) => `${shownAs(link.from)}\0${shownAs(link.to)}`;

function drawLinks() {
  const litEnds = new Set(lit.map(endsOf));
  const lines = [...Map.groupBy(current.links, (link) => `${endsOf(link)}\0${link.kind}`).values()].flatMap((group) => {
    const [first] = group;
    const curve = curveBetween(first.from, first.to);
    const label = shorten([...new Set(group.map((link) => link.label))].join(', '), 22);
    return curve ? [{ curve, label, kind: first.kind, isLit: litEnds.has(endsOf(first)) }] : [];
  });
  fill(byId('links'), lines, ({ curve, kind, isLit }) => {
    const [start, ...rest] = curve.map((point) => `${point.x} ${point.y}`);
    return svg('path', { class: isLit ? 'lit' : kind, d: `M ${start} C ${rest.join(' ')}` });
  });
  fill(byId('labels'), lines.filter((line) => line.label), ({ curve, kind, label }) => {
    // A key stands close to its queue, where the lines have come apart.
    const last = curve[3];
    const at = kind === 'binding' && last.x > curve[0].x ? { x: last.x - 10 - 4 * label.length, y: last.y } : along(curve, 0.5);
    return svg('text', { class: kind, x: at.x, y: at.y - 7 }, label);
  });
}

const nothingToDraw = 'Nothing to draw. Queues appear here as they are declared, unless the filter hides them.';

/** @type {[Scene, Extras] | undefined} */
let given;

/**
 * Draws a scene. The picture looks after the filter itself, and draws again when that changes.
 * @param {Scene} scene
 * @param {Extras} extras
 */
export function draw(scene, extras = {}) {
  given = [scene, extras];
  current = drawingOf(scene, extras, address.get('filter').trim());
  drawBoxes();
  drawLinks();
  const rows = Math.max(5, ...[...placed.values()].map((each) => each.row + 1));
  byId('picture').setAttribute('viewBox', `0 0 ${width} ${top + rows * rowHeight - rowHeight / 2}`);
  fill(byId('titles'), Object.values(columns), ({ x, title }) => svg('text', { x, y: 28 }, title));
  const remarks = placed.size === 0 ? [nothingToDraw] : [];
  fill(byId('empty'), remarks, (remark) => svg('text', { x: width / 2, y: top + rowHeight }, remark));
}

/**
 * Lights the links that a message would follow.
 * @param {Link[]} links
 */
export function light(links) {
  lit = links;
  drawLinks();
}

field('filter').value = address.get('filter');
byId('filter').addEventListener('input', () => address.set({ filter: field('filter').value }, { replace: address.get('filter') !== '' }));
address.onChange(() => {
  field('filter').value = address.get('filter');
  if (given) {
    draw(...given);
  }
});
