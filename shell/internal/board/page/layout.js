// Gives boxes, links and labels their coordinates.
//
// Nothing can cover anything else: links bend only in the gaps between columns, a link that passes a column has a slot of its own there,
// and a label lies on its link's last stretch, in room that belongs to the box at that end.
/** @import {Box, Link, Point, Rect} from './types.js' */
/** @import {Flow} from './columns.js' */
/** @import {Slot} from './ordering.js' */
import { columnsOf } from './columns.js';
import { lineHeight, widestOf, widthOf } from './lettering.js';
import { meanOf, order } from './ordering.js';

/**
 * @typedef {Slot & {column: number, box?: Box}} Place
 * @typedef {{link: Link, places: Place[], isBackward: boolean}} Chain a link's places, from left to right
 * @typedef {{flow: Flow, columns: Place[][], chains: Chain[], crossings: number}} Arrangement
 * @typedef {{sizes: Map<string, {width: number, height: number}>, labelOf: (link: Link) => string[], gap: number, rowGap: number,
 *   shortestRun: number, keepsEmptyColumns: boolean}} Measures
 * @typedef {Point & {lines: string[], kind: string, title: string, width: number}} Label
 * @typedef {{link: Link, points: Point[]}} Way its points run from the link's start to its end
 * @typedef {{boxes: Map<string, Rect>, ways: Way[], labels: Label[], titles: (Point & {text: string})[], width: number, height: number,
 *   heights: Map<string, number>}} Layout
 */

const margin = 12;
const titleHeight = 42;
const arrowRoom = 14;
const portGap = 11;

/**
 * Puts the boxes into columns and rows, which does not depend on their sizes.
 * @param {Box[]} boxes
 * @param {Link[]} links
 * @param {Flow} flow
 * @param {Map<string, number>} earlier the heights of the last layout
 * @returns {Arrangement}
 */
export function arrange(boxes, links, flow, earlier) {
  const columnOf = columnsOf(boxes, links, flow);
  const count = Math.max(...boxes.map((box) => (columnOf.get(box.id) ?? 0) + (flow === 'back' && box.kind === 'queue' ? 2 : 1)), 4);
  /** @type {Place[][]} */
  const columns = Array.from({ length: count }, () => []);
  /** @type {(key: string, column: number, box?: Box) => Place} */
  const add = (key, column, box) => {
    const place = { key, column, box, row: 0, left: [], right: [] };
    columns[column].push(place);
    return place;
  };
  const placed = new Map(boxes.map((box) => [box.id, add(box.id, columnOf.get(box.id) ?? 0, box)]));
  const chains = links.map((link) => {
    const [from, to] = /** @type {Place[]} */ ([placed.get(link.from), placed.get(link.to)]);
    const isBackward = to.column < from.column;
    const [first, last] = isBackward ? [to, from] : [from, to];
    const places = [first];
    for (let column = first.column + 1; column <= last.column; column++) {
      const next = column === last.column ? last : add([link.from, link.to, link.kind, column].join('\0'), column);
      next.left.push(places[places.length - 1]);
      places[places.length - 1].right.push(next);
      places.push(next);
    }
    return { link, places, isBackward };
  });
  return { flow, columns, chains, crossings: order(columns, earlier) };
}

/**
 * Shares out one side of a box among its links, from the top. Neighbours that look the same share a port.
 * @param {Chain[]} chains
 * @param {(chain: Chain) => Place} neighbourOf
 * @param {(link: Link) => string[]} labelOf
 */
function portsOf(chains, neighbourOf, labelOf) {
  /** @type {{chains: Chain[], look: string, lines: string[], height: number, offset: number}[]} */
  const ports = [];
  for (const chain of chains.toSorted((a, b) => neighbourOf(a).row - neighbourOf(b).row)) {
    const lines = labelOf(chain.link);
    const look = [chain.link.kind, chain.isBackward, lines.length > 0 ? chain.link.label : ''].join();
    if (ports.at(-1)?.look !== look) {
      ports.push({ chains: [], look, lines, height: lines.length > 0 ? lines.length * lineHeight + 4 : portGap, offset: 0 });
    }
    ports[ports.length - 1].chains.push(chain);
  }
  const height = ports.reduce((sum, port) => sum + port.height, 0);
  let top = -height / 2;
  for (const port of ports) {
    port.offset = top + port.height / 2;
    top += port.height;
  }
  return { ports, height };
}

/**
 * Returns the positions nearest to the wanted ones that keep their order and their distances, by pooling adjacent violators.
 * @param {number[]} wanted
 * @param {number[]} packed the positions if all were as close as they may be
 */
function spread(wanted, packed) {
  /** @type {{sum: number, count: number}[]} */
  const pools = [];
  wanted.forEach((position, i) => {
    const pool = { sum: position - packed[i], count: 1 };
    for (let above = pools.at(-1); above && above.sum / above.count > pool.sum / pool.count; above = pools.at(-1)) {
      pool.sum += above.sum;
      pool.count += above.count;
      pools.pop();
    }
    pools.push(pool);
  });
  return pools.flatMap(({ sum, count }) => Array(count).fill(sum / count)).map((shift, i) => shift + packed[i]);
}

/**
 * Returns how far down each place's middle is. The tallest column is packed, and the others line up with it, within its height.
 * @param {Place[][]} columns
 * @param {(place: Place) => number} heightOf
 * @param {number} rowGap
 */
function levelsOf(columns, heightOf, rowGap) {
  /** @type {Map<Slot, number>} */
  const levels = new Map();
  const stacks = columns.map((column) => {
    let bottom = 0;
    const packed = column.map((place, row) => {
      const gap = place.box && column[row - 1]?.box ? rowGap : portGap;
      bottom += (row > 0 ? gap : 0) + heightOf(place);
      levels.set(place, bottom - heightOf(place) / 2);
      return bottom - heightOf(place) / 2;
    });
    return { packed, bottom };
  });
  const height = Math.max(...stacks.map((stack) => stack.bottom));
  const tallest = stacks.findIndex((stack) => stack.bottom === height);
  /** @type {(i: number, side: 'left' | 'right') => void} */
  const align = (i, side) => {
    const { packed, bottom } = stacks[i];
    const wanted = columns[i].map((place) => meanOf((place[side].length > 0 ? place[side] : [place]).map((other) => levels.get(other) ?? 0)));
    spread(wanted, packed).forEach((level, row) => {
      levels.set(columns[i][row], Math.min(Math.max(level, packed[row]), packed[row] + height - bottom));
    });
  };
  for (let i = tallest - 1; i >= 0; i--) {
    align(i, 'right');
  }
  for (let i = tallest + 1; i < columns.length; i++) {
    align(i, 'left');
  }
  return { levels, height };
}

/**
 * @param {Place[]} column
 * @param {string} ifEmpty
 */
function titleOf(column, ifEmpty) {
  const kinds = new Set(column.flatMap((place) => (place.box ? [place.box.kind] : [])));
  return kinds.size > 1 ? '' : `${[...kinds][0] ?? ifEmpty}s`.replace(/^./, (first) => first.toUpperCase());
}

/**
 * @param {Arrangement} arrangement
 * @param {Measures} measures
 * @returns {Layout}
 */
export function layOut({ columns, chains }, { sizes, labelOf, gap, rowGap, shortestRun, keepsEmptyColumns }) {
  const ending = Map.groupBy(chains, (chain) => chain.places[chain.places.length - 1]);
  const starting = Map.groupBy(chains, (chain) => chain.places[0]);
  const shapes = new Map(columns.flat().map((place) => {
    const left = portsOf(ending.get(place) ?? [], (chain) => chain.places[chain.places.length - 2], labelOf);
    const right = portsOf(starting.get(place) ?? [], (chain) => chain.places[1], () => []);
    const size = sizes.get(place.key) ?? { width: 0, height: 0 };
    return [place, { left: left.ports, right: right.ports, width: size.width, height: Math.max(size.height, left.height, right.height) }];
  }));
  /** @param {Place} place */
  const shapeOf = (place) => shapes.get(place) ?? { left: [], right: [], width: 0, height: 0 };
  const { levels, height } = levelsOf(columns, (place) => shapeOf(place).height, rowGap);

  /** @type {Layout} */
  const layout = { boxes: new Map(), ways: [], labels: [], titles: [], width: 0, height: titleHeight + height + margin, heights: new Map() };
  /** @type {Map<Chain, Point[]>} */
  const points = new Map(chains.map((chain) => [chain, []]));
  const passing = new Map(chains.flatMap((chain) => chain.places.slice(1, -1).map((place) => [place, chain])));
  let start = margin;
  columns.forEach((column, i) => {
    const hasBoxes = column.some((place) => place.box);
    if (!hasBoxes && !(keepsEmptyColumns && column.length === 0)) {
      return;
    }
    const title = titleOf(column, ['producer', 'exchange'][i] ?? (i === columns.length - 1 ? 'consumer' : 'queue'));
    const widestLabel = Math.max(0, ...column.flatMap((place) => shapeOf(place).left.map((port) => widestOf(port.lines))));
    const left = start + (start > margin ? Math.max(shortestRun, widestLabel > 0 ? widestLabel + 8 + arrowRoom : 0) : 0);
    const width = Math.max(widthOf(title), hasBoxes ? 0 : 110, ...column.map((place) => shapeOf(place).width));
    if (layout.titles.at(-1)?.text !== title) {
      layout.titles.push({ x: left + width / 2, y: titleHeight / 2 - 5, text: title });
    }
    for (const place of column) {
      const y = Math.round(titleHeight + (levels.get(place) ?? 0));
      const shape = shapeOf(place);
      layout.heights.set(place.key, y);
      if (!place.box) {
        points.get(/** @type {Chain} */ (passing.get(place)))?.push({ x: start, y }, { x: left + width + 8, y });
        continue;
      }
      layout.boxes.set(place.key, { x: left + width / 2, y, width, height: shape.height });
      for (const { chains: shared, lines, offset } of shape.left) {
        shared.forEach((chain) => points.get(chain)?.push({ x: start, y: y + offset }, { x: left, y: y + offset }));
        if (lines.length > 0) {
          const { kind, label } = shared[0].link;
          const labelWidth = widestOf(lines) + 8;
          layout.labels.push({ x: left - arrowRoom - labelWidth / 2, y: y + offset, width: labelWidth, lines, kind, title: label });
        }
      }
      for (const { chains: shared, offset } of shape.right) {
        shared.forEach((chain) => points.get(chain)?.push({ x: left + width, y: y + offset }, { x: left + width + 8, y: y + offset }));
      }
    }
    layout.width = left + width + margin;
    // Steep links need a wide gap, or they would run together.
    const climb = Math.max(0, ...column.flatMap((place) => place.right.map((next) => Math.abs((levels.get(next) ?? 0) - (levels.get(place) ?? 0)))));
    start = left + width + 8 + Math.round(gap * Math.min(3, 0.6 + climb / 200));
  });
  layout.ways = [...points].map(([{ link, isBackward }, way]) => ({ link, points: isBackward ? way.reverse() : way }));
  return layout;
}

/**
 * Returns a way as an SVG path. Each stretch is a curve that starts and ends level.
 * @param {Point[]} points
 */
export function pathOf(points) {
  return points.map(({ x, y }, i) => {
    const last = points[i - 1];
    return last ? `C ${(last.x + x) / 2} ${last.y} ${(last.x + x) / 2} ${y} ${x} ${y}` : `M ${x} ${y}`;
  }).join(' ');
}

/**
 * Returns a point on the path that pathOf gives.
 * @param {Point[]} points
 * @param {number} t from 0 to 1
 * @returns {Point}
 */
export function along(points, t) {
  const lengths = points.slice(1).map((point, i) => Math.hypot(point.x - points[i].x, point.y - points[i].y));
  let rest = t * lengths.reduce((sum, length) => sum + length, 0);
  let i = 0;
  for (; i < lengths.length - 1 && rest > lengths[i]; i++) {
    rest -= lengths[i];
  }
  const [from, to] = [points[i], points[i + 1]];
  const u = Math.min(1, rest / (lengths[i] || 1));
  return { x: from.x + (to.x - from.x) * (1.5 * u * (1 - u) + u ** 3), y: from.y + (to.y - from.y) * u * u * (3 - 2 * u) };
}
