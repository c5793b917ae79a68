// Draws groups of queues as tiles that fill the window, with a cell for each queue.
/** @import {Drawing, Rect, Queue} from './types.js' */
/** @import {Group} from './groups.js' */
/** @import {Shown} from './picture.js' */
import { naturalScale, readable, windowSize } from './camera.js';
import { byId, fill, keep, svg } from './dom.js';
import { counted, figure, stateOf, totalOf, troubleOf } from './drawing.js';
import { fitLine, fitNames, fitProse, fonts, lineHeight } from './lettering.js';

const smallest = { width: 228, height: 98 };
const largest = { width: 420, height: 150 };
const gap = 10;
const padding = 10;

/** @param {Group} group */
const queuesOf = (group) => group.boxes.flatMap((box) => box.queues);

/** @param {Queue} queue */
function fillOf({ ready }) {
  if (ready === null) {
    return 'unknown';
  }
  return ready > 0 ? 'filled' : '';
}

/**
 * Returns the groups that get a tile. Those in trouble and large ones come first, and the last tile stands for any that are left.
 * @param {Group[]} groups
 * @param {number} skipped how many were on the pages before
 * @param {number} room
 * @returns {Group[]}
 */
function pageOf(groups, skipped, room) {
  /** @param {Group} group */
  const isTroubled = (group) => Number(queuesOf(group).some((q) => q.trouble));
  const ranked = groups.toSorted((a, b) => isTroubled(b) - isTroubled(a) || b.boxes.length - a.boxes.length).slice(skipped);
  const rest = ranked.length > room ? ranked.splice(room - 1) : [];
  const more = { id: `after:${skipped + ranked.length}`, name: `${rest.length} more groups →`, exchange: '', boxes: rest.flatMap((group) => group.boxes) };
  return [...groups.filter((group) => ranked.includes(group)), ...(rest.length > 0 ? [more] : [])];
}

/**
 * Returns the grid with the largest tiles that holds them all, or else the one that holds the most.
 * @param {number} count
 */
function gridFor(count) {
  const { width, height } = windowSize();
  /** @param {number} scale */
  const gridAt = (scale) => {
    const across = Math.max(1, Math.floor((width / scale - gap) / (smallest.width + gap)));
    const down = Math.max(across === 1 ? 2 : 1, Math.floor((height / scale - gap) / (smallest.height + gap)));
    return { across, down, width: width / scale, height: height / scale };
  };
  const grids = [1.15, 1, 0.9, readable + 0.01].map((scale) => gridAt(scale * naturalScale()));
  return grids.find((grid) => grid.across * grid.down >= count) ?? grids[grids.length - 1];
}

/**
 * Returns the square cells for a tile's queues, as large as fit.
 * @param {number} count
 * @param {number} width
 * @param {number} height
 */
function cellsIn(count, width, height) {
  let pitch = Math.max(12, Math.floor(height / 2.5));
  while (pitch > 1 && Math.floor(width / pitch) * Math.floor(height / pitch) < count) {
    pitch--;
  }
  const across = Math.floor(width / pitch);
  return Array.from({ length: count }, (_, i) => ({ x: (i % across + 0.5) * pitch, y: (Math.floor(i / across) + 0.5) * pitch, half: 0.36 * pitch }));
}

/**
 * Fills a tile, and returns where its cells are, from its corner.
 * @param {SVGElement} element
 * @param {Group} group
 * @param {string} name
 * @param {{width: number, height: number}} size
 */
function drawTile(element, group, name, { width, height }) {
  const queues = queuesOf(group);
  const room = width - 2 * padding;
  const trouble = troubleOf(queues);
  const troubled = queues.filter((q) => q.trouble);
  const cellsTop = padding + 2 * lineHeight + 3;
  const cells = cellsIn(queues.length, room, height - cellsTop - lineHeight - 8).map((cell) => ({ ...cell, x: cell.x + padding, y: cell.y + cellsTop }));
  const lines = {
    name,
    detail: fitProse([`${counted(queues.length, 'queue')} · ${figure(totalOf(queues, 'ready'))} ready`], room),
    trouble: fitProse(troubled.length === 1 ? [`▲ ${troubled[0].name}: ${stateOf(troubled[0])}`, ...trouble] : trouble, room),
  };
  element.classList.toggle('troubled', trouble.length > 0);
  const states = queues.map((q) => [q.name, q.trouble, fillOf(q)]);
  keep(element, [lines, trouble, states, width, height], () => [
    svg('title', {}, [group.name, ...trouble.slice(0, 1)].join('\n')),
    svg('rect', { class: 'frame', width, height, rx: 8 }),
    svg('text', { class: 'name', x: padding, y: padding + 7 }, lines.name),
    svg('text', { class: 'detail', x: padding, y: padding + 9 + lineHeight }, lines.detail),
    svg('text', { class: 'trouble', x: padding, y: height - 14 }, lines.trouble),
    ...queues.map((q, i) => {
      // A queue in trouble is a triangle, so that it does not take colour to see it.
      const { x, y, half } = cells[i];
      const top = q.trouble ? `${x},${y - half}` : `${x - half},${y - half} ${x + half},${y - half}`;
      const points = `${top} ${x + half},${y + half} ${x - half},${y + half}`;
      const cell = svg('polygon', { class: `cell ${q.trouble ? 'troubled' : ''} ${fillOf(q)}`, points });
      cell.append(svg('title', {}, [q.name, q.trouble].filter(Boolean).join(': ')));
      return cell;
    }),
  ]);
  return cells;
}

/**
 * @param {Group[]} groups
 * @param {number} skipped how many groups were on the pages before
 * @param {Drawing} drawing its links tell which tile stands for an exchange or a client
 * @returns {Shown}
 */
export function drawOverview(groups, skipped, drawing) {
  const grid = gridFor(groups.length - skipped);
  const page = pageOf(groups, skipped, grid.across * grid.down);
  const rows = Math.ceil(page.length / grid.across);
  const width = Math.floor(Math.min(largest.width, (grid.width - gap) / grid.across - gap));
  const height = Math.floor(Math.max(smallest.height, Math.min(largest.height, (grid.height - gap) / rows - gap)));
  const names = fitNames(page.map((group) => group.name), { width: width - 2 * padding, lines: 1, font: fonts.name });
  fill(byId('tiles'), page.map(({ id, exchange }) => ({ id, exchange })), ({ id, exchange }) => (
    svg('g', { class: `tile ${exchange ? 'of-exchange' : 'of-name'}`, 'data-id': id, tabindex: 0, role: 'button' })));

  /** @type {Shown['places']} */
  const places = new Map();
  page.forEach((group, i) => {
    const element = /** @type {SVGElement} */ (byId('tiles').children[i]);
    const [left, top] = [gap + (i % grid.across) * (width + gap), gap + Math.floor(i / grid.across) * (height + gap)];
    element.setAttribute('transform', `translate(${left} ${top})`);
    const name = fitLine(names.get(group.name)?.join('') ?? '', width - 2 * padding, fonts.name);
    drawTile(element, group, name, { width, height }).forEach(({ x, y, half }, n) => {
      places.set(group.boxes[n].id, { x: left + x, y: top + y, width: 2 * half, height: 2 * half, element });
    });
    if (group.exchange) {
      places.set(group.exchange, { x: left, y: top + height / 2, width: 0, height: 0, element });
    }
  });
  // Any other box is at the edge of the tile that it feeds, or reads from.
  const linksTo = Map.groupBy(drawing.links, (link) => link.to);
  const tileAt = (/** @type {Rect} */ place) => gap + Math.floor((place.x - gap) / (width + gap)) * (width + gap);
  for (const [id, place] of places) {
    linksTo.get(id)?.filter((link) => !places.has(link.from) && !link.from.startsWith('queue:')).forEach((link) => places.set(link.from, { ...place, x: tileAt(place) }));
  }
  for (const { from, to } of drawing.links.filter((link) => link.to.startsWith('consumer:'))) {
    const place = places.get(from);
    if (place) {
      places.set(to, { ...place, x: tileAt(place) + width });
    }
  }
  return { places, ways: new Map(), width: grid.width, height: Math.max(grid.height, gap + rows * (height + gap)) };
}
