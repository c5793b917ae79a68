// Works out the picture of one moment, from the scene before it and the moves since.
/** @import {Consumer, Move, Queue, Scene} from './types.js' */
/** @import {Extras} from './drawing.js' */
/** @import {Log} from './log.js' */
import { consumerId } from './drawing.js';
import { readerOf } from './trips.js';

/** For how many milliseconds after its last move each of these is still drawn. */
const producerStays = 120_000;
const goneConsumerStays = 15_000;
const goneQueueStays = 3000;
const mostWays = 120;
const mostGone = 30;
const longestLine = 8;

/**
 * boxesAt is set if the log has no scene as old as the moment, so that the boxes are those of that later time.
 * @typedef {{scene: Scene, extras: Extras, boxesAt?: number}} Moment
 */

/**
 * @param {Move} move
 * @param {string} queue
 */
const enters = (move, queue) => move.queues.includes(queue) || (move.kind === 'requeued' && move.queue === queue);

/**
 * Returns a scene as it was before some moves. A count that their first does not give away is unknown.
 * @param {Scene} scene
 * @param {Move[]} moves
 * @returns {Scene}
 */
function rewound(scene, moves) {
  /** @type {Map<string, Pick<Queue, 'ready' | 'unacked'>>} */
  const before = new Map();
  for (const move of moves) {
    for (const [name, { ready, unacked }] of Object.entries(move.counts ?? {})) {
      if (!before.has(name)) {
        const addsOne = move.queues.includes(name) && move.queue !== name && move.times === 1 && ready > 0;
        before.set(name, addsOne ? { ready: ready - 1, unacked } : { ready: null, unacked: null });
      }
    }
  }
  return {
    ...scene,
    queues: scene.queues.map((q) => (before.has(q.name) ? { ...q, ...before.get(q.name), waiting: [], trouble: '', in: null, out: null } : q)),
    consumers: scene.consumers.map((c) => (before.has(c.queue) ? { ...c, unacked: before.get(c.queue)?.unacked === 0 ? 0 : null } : c)),
  };
}

/**
 * Returns the front of a queue's line after a move. A message joins it only if all that are ahead of it are known.
 * @param {Queue} queue
 * @param {Move} move
 * @param {number} ready
 */
function lineAfter(queue, move, ready) {
  const line = (queue.waiting ?? []).filter((each) => each.number !== move.number);
  if (enters(move, queue.name)) {
    const passed = move.kind === 'requeued' ? line.findIndex((each) => each.number > move.number) : -1;
    if (passed >= 0 || line.length === ready - 1) {
      line.splice(passed >= 0 ? passed : line.length, 0, { number: move.number, label: move.label });
    }
  }
  return line.slice(0, Math.min(ready, Math.max(longestLine, queue.waiting?.length ?? 0)));
}

/**
 * @param {NonNullable<ReturnType<typeof readerOf>>} reader
 * @returns {Consumer}
 */
const consumerFor = (reader) => ({ ...reader, prefetch: 0, unacked: 0, active: true });

/**
 * Returns a scene as it was after some moves. It gains the queues and consumers that they show to have been there at that time.
 * @param {Scene} scene
 * @param {Move[]} moves
 * @param {number} at
 * @returns {Scene}
 */
function advanced(scene, moves, at) {
  const queues = new Map(scene.queues.map((q) => [q.name, q]));
  const consumers = new Map(scene.consumers.map((c) => [consumerId(c), c]));
  /** The last move of each consumer that the scene lacks. @type {Map<string, Move>} */
  const newcomers = new Map();
  for (const move of moves) {
    const reader = readerOf(move);
    if (reader) {
      const id = consumerId(reader);
      if (!consumers.has(id) || newcomers.has(id)) {
        newcomers.set(id, move);
      }
      const consumer = consumers.get(id) ?? consumerFor(reader);
      consumers.set(id, { ...consumer, unacked: heldAfter(consumer, queues.get(move.queue), move) });
    }
    for (const [name, { ready, unacked }] of Object.entries(move.counts ?? {})) {
      const queue = queues.get(name);
      if (queue) {
        queues.set(name, { ...queue, ready, unacked, waiting: lineAfter(queue, move, ready) });
      }
    }
  }
  for (const [id, last] of newcomers) {
    if (!consumers.get(id)?.unacked && (last.kind === 'requeued' || at - last.at > goneQueueStays)) {
      consumers.delete(id);
    }
  }
  return { ...scene, queues: [...queues.values()], consumers: [...consumers.values()] };
}

/**
 * What a consumer holds changes by as much as its queue's unacked count does.
 * @param {Consumer} consumer
 * @param {Queue | undefined} queue before the move
 * @param {Move} move
 */
function heldAfter(consumer, queue, move) {
  const after = move.counts?.[move.queue]?.unacked;
  if (after === undefined) {
    return consumer.unacked;
  }
  if (after === 0) {
    return 0;
  }
  const before = queue?.unacked ?? null;
  return consumer.unacked === null || before === null ? null : Math.max(0, Math.min(after, consumer.unacked + after - before));
}

/**
 * Adds the queues that moves name but the scene lacks, such as one that was deleted at once, with the links to them.
 * @param {Scene} scene
 * @param {Move[]} moves
 * @returns {Scene}
 */
function withNamedQueues(scene, moves) {
  const known = new Set(scene.queues.map((q) => q.name));
  /** @type {Map<string, Queue>} */
  const queues = new Map();
  /** @type {Map<string, Scene['links'][number]>} */
  const links = new Map();
  for (const move of moves) {
    for (const [name, counts] of Object.entries(move.counts ?? {}).filter(([each]) => !known.has(each))) {
      queues.set(name, { name, private: false, ...counts, in: null, out: null, trouble: '', waiting: null });
      move.links.filter((link) => link.to === `queue:${name}`).forEach((link) => links.set(`${link.from}\n${link.to}`, link));
    }
  }
  return queues.size === 0 ? scene : { ...scene, queues: [...scene.queues, ...queues.values()], links: [...scene.links, ...links.values()] };
}

/**
 * @param {Scene} scene
 * @param {Move[]} recent
 * @param {number} at
 * @returns {Extras}
 */
function extrasOf(scene, recent, at) {
  /** @type {Map<string, {client: string, exchange: string, queues: string[]}>} */
  const ways = new Map();
  /** @type {Map<string, Consumer>} */
  const gone = new Map();
  for (const move of recent) {
    const reader = readerOf(move);
    const isSent = move.kind === 'published' || move.kind === 'delayed';
    if (isSent || (move.kind === 'dead-lettered' && move.exchange === '')) {
      const way = { client: isSent ? move.client : '', exchange: move.exchange, queues: move.exchange ? [] : move.queues };
      ways.set(`${way.client}\n${way.exchange}\n${way.queues}`, way);
    } else if (reader && at - move.at < goneConsumerStays) {
      gone.set(consumerId(reader), consumerFor(reader));
    }
  }
  scene.consumers.forEach((c) => gone.delete(consumerId(c)));
  return { producers: [...ways.values()].slice(-mostWays), gone: [...gone.values()].slice(-mostGone) };
}

/**
 * Returns the picture at a position in the log, or undefined if the log has no scene.
 * @param {Log} log
 * @param {{position: number, at: number, reach: number}} when at is on the server's clock. The moves up to reach need their boxes too.
 * @param {boolean} isNow
 * @returns {Moment | undefined}
 */
export function momentOf(log, { position, at, reach }, isNow) {
  if (log.periods.length === 0) {
    return undefined;
  }
  /** @param {number} time */
  const since = (time) => log.between(log.find((move) => move.at > time), position);
  // A scene from the same millisecond as a move may be from after it, so the past starts from an older one.
  const period = isNow ? log.periods.at(-1) : log.periods.findLast((each) => each.from < at);
  const [first] = log.periods;
  let scene = period?.scene ?? rewound(first.scene, log.between(log.start, log.find((move) => move.at > first.from)));
  let moves = log.between(log.start, position);
  if (period) {
    moves = since(isNow ? period.until : period.from - 1);
  }
  scene = withNamedQueues(scene, since(at - goneQueueStays));
  if (moves.length > 0) {
    scene = advanced(scene, moves, at);
  }
  const recent = since(at - producerStays).concat(log.between(position, reach));
  return { scene, extras: extrasOf(scene, recent, at), boxesAt: period ? undefined : first.from };
}
