// Works out which boxes a move's dots pass through.
/** @import {Move, MoveKind, Scene} from './types.js' */
import { consumerId } from './drawing.js';

/**
 * The way of one copy of a message, as the ids of its boxes. With one box, the dot stays there.
 * The copy was in the box `leaves` before, or held from it, and is in `enters` afterwards. Either may be ''.
 * @typedef {{kind: MoveKind, stops: string[], leaves: string, enters: string}} Trip
 */

/**
 * Returns the consumer that a move names, if it names one. A client that gets a message has no tag.
 * @param {Move} move
 */
export function readerOf({ queue, client, consumer }) {
  return queue && client ? { queue, client, tag: consumer } : undefined;
}

/**
 * Gives a live broker's delivery the queue and the client of the scene's consumer, or no client if the scene has none that fits.
 * The broker has a longer name for a connection than the shell has. A tag is enough if no other consumer has it.
 * @param {Move} move
 * @param {Scene} scene
 * @returns {Move}
 */
export function completed(move, scene) {
  if (move.kind !== 'delivered') {
    return move;
  }
  const tagged = scene.consumers.filter((c) => c.tag === move.consumer && (!move.queue || c.queue === move.queue));
  const consumer = tagged.length === 1 ? tagged[0] : tagged.find((c) => move.client && c.client.endsWith(move.client));
  return consumer ? { ...move, queue: consumer.queue, client: consumer.client } : { ...move, client: '' };
}

/**
 * Returns the boxes from a message's exchange to a box that it reached, by walking its links backwards.
 * @param {Move} move
 * @param {string} last
 */
function routeTo(move, last) {
  const first = `exchange:${move.exchange}`;
  const stops = [last];
  while (stops[0] !== first) {
    const inward = move.links.find((link) => link.to === stops[0] && !stops.includes(link.from));
    stops.unshift(inward?.from ?? first);
  }
  return stops;
}

/**
 * @param {Move} move
 * @param {string[]} origin the producer or the queue from which it comes to its exchange, if any
 * @param {string} leaves
 * @returns {Trip[][]}
 */
function routed(move, origin, leaves) {
  const { kind } = move;
  if (move.queues.length > 0) {
    return [move.queues.map((name) => ({ kind, stops: [...origin, ...routeTo(move, `queue:${name}`)], leaves, enters: `queue:${name}` }))];
  }
  const last = move.links.at(-1)?.to ?? `exchange:${move.exchange}`;
  return [
    [{ kind, stops: [...origin, ...routeTo(move, last)], leaves, enters: last }],
    [{ kind: 'dropped', stops: [last], leaves: last, enters: '' }],
  ];
}

/**
 * Returns a move's trips, in groups. Those of a group are made together, and after those of the group before.
 * @param {Move} move
 * @returns {Trip[][]}
 */
export function tripsOf(move) {
  const queue = `queue:${move.queue}`;
  const exchange = `exchange:${move.exchange}`;
  const reader = readerOf(move);
  const holder = reader ? [consumerId(reader)] : [];
  /** @param {string[]} stops */
  const within = (stops) => [[{ kind: move.kind, stops, leaves: queue, enters: queue }]];
  switch (move.kind) {
    case 'published':
      return routed(move, [`producer:${move.client}`], '');
    case 'delayed':
      return [[{ kind: move.kind, stops: [`producer:${move.client}`, exchange], leaves: '', enters: exchange }]];
    case 'released':
      return routed(move, [], exchange);
    case 'dead-lettered':
      return routed(move, [queue], queue);
    case 'delivered':
      return within([queue, ...holder]);
    case 'acked':
      return within(reader ? holder : [queue]);
    case 'requeued':
    case 'rejected':
      return within([...holder, queue]);
    default:
      return within([move.queue ? queue : exchange]);
  }
}
