// Moves a dot for each thing that happens to a message. It has a clock of its own, so pausing holds up nothing but the picture.
/** @import {Move, MoveKind, Scene} from './types.js' */
import { byId, shorten, svg } from './dom.js';
import { consumerId } from './drawing.js';
import { placeOf, pointAlong } from './picture.js';

/** How many milliseconds a dot takes from one box to the next. */
const legTime = 650;
const mostFlights = 250;
const reducedMotion = matchMedia('(prefers-reduced-motion: reduce)');

/** @type {Record<MoveKind, string>} */
export const glyphs = {
  published: '', delivered: '', acked: '✓', requeued: '↺', rejected: '!', expired: '◷', 'dead-lettered': '†', dropped: '✕',
  purged: '✕', delayed: '◷', released: '',
};

/**
 * A dot's way, as the ids of its boxes. With one box, it rises from that.
 * @typedef {{number: number, kind: MoveKind, label: string, stops: string[], start: number, end: number, element?: SVGElement}} Flight
 */

/** @type {Flight[]} */
let flights = [];
let now = 0;

/** runUntil is where a step ends, while it is paused. */
export const clock = { paused: false, speed: 1, runUntil: 0 };

export function step() {
  clock.runUntil = now + legTime;
}

export function clearDots() {
  flights = [];
  byId('dots').replaceChildren();
}

/**
 * Returns the boxes from a message's exchange to one of its queues, found by walking the links backwards.
 * @param {Move} move
 * @param {Scene} scene
 * @param {string} queue
 */
function routeTo(move, scene, queue) {
  const first = `exchange:${move.exchange}`;
  const links = [...move.links, ...scene.links.filter((link) => link.kind === 'alternate')];
  const stops = [`queue:${queue}`];
  while (stops[0] !== first) {
    const inward = links.find((link) => link.to === stops[0] && !stops.includes(link.from));
    stops.unshift(inward?.from ?? first);
  }
  return stops;
}

/**
 * Finds the consumer that a move is about. A live broker's move may have only a tag, which is enough if no other consumer has it.
 * @param {Move} move
 * @param {Scene} scene
 */
function consumerOf(move, scene) {
  const tagged = scene.consumers.filter((c) => c.tag === move.consumer && (!move.queue || c.queue === move.queue));
  if (!move.queue && tagged.length === 1) {
    return tagged[0];
  }
  return tagged.find((c) => c.client === move.client);
}

/**
 * Returns the boxes that each of a move's dots passes through.
 * @param {Move} move
 * @param {Scene} scene
 * @returns {string[][]}
 */
function waysOf(move, scene) {
  const consumer = consumerOf(move, scene);
  const queue = `queue:${move.queue || consumer?.queue}`;
  const reader = consumer ? [consumerId(consumer)] : [];
  switch (move.kind) {
    case 'published':
      return move.queues.map((each) => [`producer:${move.client}`, ...routeTo(move, scene, each)]);
    case 'dead-lettered':
      return move.queues.map((each) => [queue, ...routeTo(move, scene, each)]);
    case 'delivered':
      return [[queue, ...reader]];
    case 'acked':
      return [consumer ? reader : [queue]];
    case 'requeued':
    case 'rejected':
      return [[...reader, queue]];
    default:
      return [[queue]];
  }
}

/**
 * Sends off the dots for a move, once the message's earlier ones have arrived. It returns false if there are too many.
 * @param {Move} move
 * @param {Scene} scene
 */
export function launch(move, scene) {
  if (flights.length >= mostFlights) {
    return false;
  }
  const start = Math.max(now, ...flights.filter((f) => f.number === move.number).map((f) => f.end));
  /**
   * @param {MoveKind} kind
   * @param {string[]} stops
   * @param {number} from
   */
  const add = (kind, stops, from) => {
    const label = glyphs[kind] ? kind : shorten(move.label, 16);
    flights.push({ number: move.number, kind, label, stops, start: from, end: from + legTime * Math.max(1, stops.length - 1) });
  };
  const ways = waysOf(move, scene);
  // Folded queues share a box, and one dot stands for all that go there.
  for (const [stops] of Map.groupBy(ways, (way) => placeOf(way[way.length - 1])).values()) {
    add(move.kind, stops, start);
  }
  if (ways.length === 0) {
    add(move.kind, [`producer:${move.client}`, `exchange:${move.exchange}`], start);
    add('dropped', [`exchange:${move.exchange}`], start + legTime);
  }
  return true;
}

/** @param {Flight} flight */
function positionOf({ stops, start }) {
  const progress = (now - start) / legTime;
  const leg = Math.floor(progress);
  const t = reducedMotion.matches ? 1 : progress - leg;
  if (stops.length === 1) {
    const box = placeOf(stops[0]);
    return box && { x: box.x + 70, y: box.y - 14 - 12 * t };
  }
  return pointAlong(stops[leg], stops[leg + 1], t);
}

/** @param {Flight} flight */
function show(flight) {
  if (!flight.element) {
    flight.element = svg('g', { class: `dot ${flight.kind}` });
    const glyph = glyphs[flight.kind];
    flight.element.append(
      svg('circle', { r: glyph ? 14 : 10 }), svg('text', { class: 'glyph', y: 6 }, glyph), svg('text', { class: 'label', y: -18 }, flight.label),
    );
    byId('dots').append(flight.element);
  }
  const at = positionOf(flight);
  flight.element.setAttribute('visibility', at ? 'visible' : 'hidden');
  flight.element.setAttribute('transform', `translate(${at?.x ?? 0} ${at?.y ?? 0})`);
}

/** @param {Flight} flight */
function land(flight) {
  flight.element?.remove();
  const box = placeOf(flight.stops[flight.stops.length - 1])?.element;
  if (box) {
    box.dataset.last = flight.kind;
    box.classList.add('hit');
    setTimeout(() => box.classList.remove('hit'), legTime / 2);
  }
}

let lastFrame = performance.now();

/** @param {number} time */
function frame(time) {
  const passed = now + (time - lastFrame) * clock.speed;
  lastFrame = time;
  now = clock.paused ? Math.max(now, Math.min(passed, clock.runUntil)) : passed;
  flights.filter((f) => f.end <= now).forEach(land);
  flights = flights.filter((f) => f.end > now);
  flights.filter((f) => f.start <= now).forEach(show);
  requestAnimationFrame(frame);
}

requestAnimationFrame(frame);
