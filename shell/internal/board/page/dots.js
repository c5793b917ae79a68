// Draws the dots of one frame.
/** @import {Point} from './types.js' */
/** @import {Dot, Flight} from './schedule.js' */
import { byId, shorten, svg } from './dom.js';
import { placeOf, pointAlong } from './picture.js';
import { glyphs, repeated } from './words.js';

/** A label is left out if it would touch another, or if there are this many already. The sizes allow for wide letters. */
const mostLabels = 10;
const letterWidth = 10;
const labelHeight = 22;
const reducedMotion = matchMedia('(prefers-reduced-motion: reduce)');

/** @typedef {{element: SVGElement, label: SVGElement, text: string, isLabelled: boolean}} Drawn */

/** @type {Map<Flight, Drawn>} */
const drawn = new Map();

/** @param {Flight} flight */
function textOf({ kind, move, times }) {
  if (glyphs[kind]) {
    return move.queues.length === 0 && move.kind !== kind ? 'no queue' : repeated(kind, times);
  }
  return times > 1 ? repeated(kind, times) : shorten(move.label, 16);
}

/** @param {Flight} flight */
function create(flight) {
  const { kind, move, stops, times } = flight;
  const glyph = glyphs[kind];
  const element = svg('g', { class: `dot ${kind}`, 'data-from': stops[0], 'data-to': stops[stops.length - 1] });
  const text = textOf(flight);
  const label = svg('text', { class: 'label', y: -18, display: 'none' }, text);
  element.append(svg('title', {}, `${move.label}: ${repeated(kind, times)}`), svg('circle', { r: glyph ? 13 : 9 }), label);
  if (glyph) {
    element.append(svg('text', { class: 'glyph', y: 6 }, glyph));
  }
  byId('dots').append(element);
  return { element, label, text, isLabelled: false };
}

/**
 * @param {Dot} dot
 * @returns {Point | undefined}
 */
function positionOf({ flight: { stops }, progress }) {
  if (stops.length === 1) {
    const box = placeOf(stops[0]);
    return box && { x: box.x + box.width / 2 - 14, y: box.y - box.height / 2 + 4 - (reducedMotion.matches ? 0 : 12 * progress) };
  }
  const legs = stops.length - 1;
  const leg = Math.min(legs - 1, Math.floor(progress * legs));
  const t = reducedMotion.matches ? 1 : progress * legs - leg;
  return pointAlong(stops[leg], stops[leg + 1], t);
}

/**
 * A dot that has a label keeps it if it can, so that labels do not flicker.
 * @param {(Point & {each: Drawn})[]} visible
 */
function placeLabels(visible) {
  /** @type {(Point & {half: number})[]} */
  const taken = [];
  for (const { x, y, each } of visible.sort((a, b) => Number(b.each.isLabelled) - Number(a.each.isLabelled))) {
    const half = each.text.length * letterWidth / 2;
    const fits = taken.length < mostLabels && taken.every((other) => Math.abs(other.x - x) > other.half + half || Math.abs(other.y - y) > labelHeight);
    if (fits) {
      taken.push({ x, y, half });
    }
    if (fits !== each.isLabelled) {
      each.isLabelled = fits;
      each.label.setAttribute('display', fits ? 'inline' : 'none');
    }
  }
}

/** @param {Dot[]} dots */
export function drawDots(dots) {
  const flying = new Set(dots.map((dot) => dot.flight));
  for (const [flight, { element }] of drawn) {
    if (!flying.has(flight)) {
      element.remove();
      drawn.delete(flight);
    }
  }
  const visible = [];
  for (const dot of dots) {
    const each = drawn.get(dot.flight) ?? create(dot.flight);
    drawn.set(dot.flight, each);
    const at = positionOf(dot);
    each.element.classList.toggle('unplaced', !at);
    if (at) {
      each.element.setAttribute('transform', `translate(${at.x.toFixed(1)} ${at.y.toFixed(1)})`);
      visible.push({ ...at, each });
    }
  }
  placeLabels(visible);
}
