// Draws the dots of one frame.
/** @import {Label} from './dot-labels.js' */
/** @import {Point} from './types.js' */
/** @import {Dot, Flight} from './schedule.js' */
import { byId, shorten, svg } from './dom.js';
import { placeLabels } from './dot-labels.js';
import { placeOf, pointAlong } from './picture.js';
import { glyphs, repeated } from './words.js';

const reducedMotion = matchMedia('(prefers-reduced-motion: reduce)');

/** @type {Map<Flight, {element: SVGElement, label: Label}>} */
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
  const label = svg('text', { class: 'label', display: 'none' }, text);
  element.append(svg('title', {}, `${move.label}: ${repeated(kind, times)}`), svg('circle', { r: glyph ? 13 : 9 }), label);
  if (glyph) {
    element.append(svg('text', { class: 'glyph', y: 6 }, glyph));
  }
  byId('dots').prepend(element); // The older dots have the labels, which the newer must not cover.
  return { element, label: { element: label, text, isFolded: times > 1, offset: 0 } };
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
      visible.push({ ...at, label: each.label });
    }
  }
  placeLabels(visible);
}
