// Draws boxes and links in columns, in the roomiest style that fits the window and with as few crossings as it can.
/** @import {Box, Drawing, Link, Point} from './types.js' */
/** @import {Style} from './boxes.js' */
/** @import {Arrangement, Label, Layout} from './layout.js' */
/** @import {Shown} from './picture.js' */
import { drawBox, rowGap, sizeOf, styles } from './boxes.js';
import { readable, scaleToFit, windowSize } from './camera.js';
import { byId, fill, svg } from './dom.js';
import { byName } from './drawing.js';
import { arrange, layOut, pathOf } from './layout.js';
import { fitNames, fonts, lineHeight } from './lettering.js';

/** @typedef {{arrangement: Arrangement, style: Style, names: Map<string, string[]>, layout: Layout}} Plan */

const mostKeys = 3;

/** @param {{from: string, to: string}} link */
export const endsOf = (link) => `${link.from}\0${link.to}`;

/**
 * Makes one link of those that join the same boxes in the same way, with each of their labels on a line.
 * @param {Link[]} links
 */
function merge(links) {
  return [...Map.groupBy(links.filter((link) => link.from !== link.to), (link) => `${endsOf(link)}\0${link.kind}`)]
    .sort(([a], [b]) => byName(a, b))
    .map(([, same]) => ({ ...same[0], label: [...new Set(same.map((link) => link.label))].filter(Boolean).join('\n') }));
}

/**
 * @param {Arrangement} arrangement
 * @param {Box[]} boxes as they are now, which may be later than they were arranged
 * @param {Style} style
 * @returns {Plan}
 */
function planIn(arrangement, boxes, style) {
  const { nameWidth, keyWidth, lines, font } = style;
  const names = fitNames(boxes.map((box) => box.name), { width: nameWidth, lines, font });
  const keys = fitNames(arrangement.chains.flatMap(({ link }) => link.label.split('\n')), { width: keyWidth, lines, font: fonts.plain });
  /** @param {Link} link */
  const labelOf = (link) => {
    if (link.kind === 'dead-letter' && style.stacksFigures) {
      return link.label.split(' ');
    }
    const all = link.label.split('\n').filter(Boolean);
    const shown = all.length > mostKeys ? all.slice(0, mostKeys - 1) : all;
    // A comma tells the end of a key from a break within it.
    const texts = shown.flatMap((key, i) => (keys.get(key) ?? []).map((line, n, own) => (i < all.length - 1 && n === own.length - 1 ? `${line},` : line)));
    return shown.length < all.length ? [...texts, `and ${all.length - shown.length} more`] : texts;
  };
  const sizes = new Map(boxes.map((box) => [box.id, sizeOf(box, names.get(box.name) ?? [], style)]));
  return { arrangement, style, names, layout: layOut(arrangement, { ...style, rowGap, labelOf, sizes }) };
}

/** @param {Plan} plan */
export const fits = (plan) => scaleToFit(plan.layout) >= readable;

/**
 * Crossings are accepted only to get everything into the window. Failing that, it is best if the picture only has to be scrolled down.
 * @param {Plan[]} plans each arrangement in each style, the fewest crossings first
 */
function bestOf(plans) {
  const clearest = plans.slice(0, styles.length);
  return plans.find(fits) ?? clearest.find((plan) => plan.layout.width * readable <= windowSize().width) ?? clearest[clearest.length - 1];
}

/**
 * Gives the links any width that the window has to spare.
 * @param {Plan} plan
 * @param {Box[]} boxes
 */
function widen(plan, boxes) {
  const room = windowSize().width / Math.max(readable, scaleToFit(plan.layout));
  const wider = [2, 1.5].map((factor) => planIn(plan.arrangement, boxes, { ...plan.style, gap: plan.style.gap * factor }));
  return wider.find(({ layout }) => layout.width <= room) ?? plan;
}

/** What was planned last, and from what. @type {{shape: string, sizes: string, arrangements: Arrangement[], plan: Plan} | undefined} */
let last;

/** Lets the next plan start from nothing, as it does for another viewer. */
export function forgetPlan() {
  last = undefined;
}

/**
 * Plans a drawing. The work is done again only if a box, a link or a size has changed.
 * @param {Drawing} drawing
 */
export function planFor({ boxes, links: all }) {
  const links = merge(all);
  const shape = JSON.stringify([boxes.map((box) => box.id), links]);
  const sizes = JSON.stringify([windowSize(), boxes.map((box) => [box.name, sizeOf(box, [], styles[0]), sizeOf(box, [], styles[2])])]);
  if (last?.shape === shape && last.sizes === sizes) {
    return last.plan;
  }
  let arrangements = last?.shape === shape ? last.arrangements : [];
  if (arrangements.length === 0) {
    const earlier = last?.plan.layout.heights ?? new Map();
    const back = arrange(boxes, links, 'back', earlier);
    const mayLeadOn = back.crossings > 0 && links.some((link) => link.kind === 'dead-letter');
    const others = mayLeadOn ? [arrange(boxes, links, 'onward', earlier), arrange(boxes, links, 'beyond', earlier)] : [];
    arrangements = [back, ...others.filter((other) => other.crossings < back.crossings)].sort((a, b) => a.crossings - b.crossings);
  }
  const plan = widen(bestOf(arrangements.flatMap((arrangement) => styles.map((style) => planIn(arrangement, boxes, style)))), boxes);
  last = { shape, sizes, arrangements, plan };
  return plan;
}

/** @param {{points: Point[], kind: string, isLit: boolean}} way */
function drawWay({ points, kind, isLit }) {
  const [before, { x, y }] = points.slice(-2);
  const [length, half] = isLit ? [12, 8] : [9, 5];
  const tail = x - length * Math.sign(x - before.x);
  const element = svg('g', { class: isLit ? `${kind} lit` : kind });
  element.append(svg('path', { d: pathOf(points) }), svg('polygon', { points: `${x},${y} ${tail},${y - half} ${tail},${y + half}` }));
  return element;
}

/** @param {Label} label */
function drawLabel({ x, y, width, lines, kind, title }) {
  const height = lines.length * lineHeight;
  const element = svg('g', { class: kind, transform: `translate(${x} ${y - height / 2})` });
  element.append(
    svg('title', {}, title),
    svg('rect', { x: -width / 2, width, height, rx: 4 }),
    ...lines.map((line, i) => svg('text', { y: (i + 0.5) * lineHeight }, line)),
  );
  return element;
}

/** A box keeps its element for as long as it is drawn, and so the focus and any highlight. @type {Map<string, SVGElement>} */
const elements = new Map();

/** @param {Set<string>} wanted */
function removeBoxesBut(wanted) {
  for (const [id, element] of elements) {
    if (!wanted.has(id)) {
      element.remove();
      elements.delete(id);
    }
  }
}

export function clearDiagram() {
  removeBoxesBut(new Set());
  for (const id of ['titles', 'links', 'labels']) {
    fill(byId(id), [], drawLabel);
  }
}

/**
 * @param {Drawing} drawing
 * @param {Set<string>} marked the ids of the boxes that were asked for
 * @param {Set<string>} lit the ends of the links to light
 * @returns {Shown}
 */
export function drawDiagram(drawing, marked, lit) {
  const { layout, names, style } = planFor(drawing);
  removeBoxesBut(new Set(layout.boxes.keys()));
  /** @type {Shown['places']} */
  const places = new Map();
  for (const box of drawing.boxes) {
    let element = elements.get(box.id);
    if (!element) {
      element = svg('g', { class: `node ${box.kind}`, 'data-id': box.id, tabindex: 0, role: 'button' });
      element.classList.toggle('folded', box.id.startsWith('folded:'));
      elements.set(box.id, element);
      byId('nodes').append(element);
    }
    const rect = layout.boxes.get(box.id) ?? { x: 0, y: 0, width: 0, height: 0 };
    element.classList.toggle('match', marked.has(box.id));
    drawBox(element, box, { name: names.get(box.name) ?? [], rect, style });
    places.set(box.id, { ...rect, element });
  }
  const ways = layout.ways.map(({ link, points }) => ({ points, kind: link.kind, isLit: lit.has(endsOf(link)) }));
  fill(byId('links'), ways.sort((a, b) => Number(a.isLit) - Number(b.isLit)), drawWay);
  fill(byId('labels'), layout.labels, drawLabel);
  fill(byId('titles'), layout.titles, ({ x, y, text }) => svg('text', { x, y }, text));
  return { places, ways: new Map(layout.ways.map((way) => [endsOf(way.link), way.points])), width: layout.width, height: layout.height };
}
