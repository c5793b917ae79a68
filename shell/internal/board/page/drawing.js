// Decides which boxes and links are drawn: filtering, folding, and the producers that have been seen.
/** @import {Box, Consumer, Drawing, Link, Move, Queue, Scene} from './types.js' */

const mostPrivate = 4;
const mostQueues = 30;
const mostConsumers = 6;
const mostProducers = 30;
const rememberFor = 120_000;

/** @param {Consumer} consumer */
export const consumerId = (consumer) => `consumer:${consumer.queue}\n${consumer.client}\n${consumer.tag}`;

/** The ways that no binding shows: from producers, and through the default exchange. @type {Map<string, {link: Link, at: number}>} */
const travelled = new Map();

export function forgetTravelled() {
  travelled.clear();
}

/** @param {Move} move */
export function noteTravelled(move) {
  const exchange = `exchange:${move.exchange}`;
  const ends = move.exchange === '' ? move.queues.map((queue) => [exchange, `queue:${queue}`]) : [];
  if (move.kind === 'published') {
    ends.push([`producer:${move.client}`, exchange]);
  }
  for (const [from, to] of ends) {
    travelled.delete(from + to);
    travelled.set(from + to, { link: { from, to, kind: 'plain', label: '' }, at: Date.now() });
  }
  for (const [key, way] of travelled) {
    if (travelled.size > 4 * mostProducers || Date.now() - way.at > rememberFor) {
      travelled.delete(key);
    }
  }
}

/** @param {number | null} count */
const figure = (count) => count?.toLocaleString('en') ?? '?';

/** @param {Queue[]} queues */
function depthOf(queues) {
  /** @param {'ready' | 'unacked'} name */
  const sum = (name) => (queues.some((q) => q[name] === null) ? null : queues.reduce((total, q) => total + (q[name] ?? 0), 0));
  const rate = Math.round(queues.reduce((total, q) => total + (q.in ?? 0), 0));
  return `${figure(sum('ready'))} ready · ${figure(sum('unacked'))} unacked${rate > 1 ? ` · ${figure(rate)}/s` : ''}`;
}

/**
 * @param {Consumer} consumer
 * @returns {Box}
 */
function consumerBox(consumer) {
  const holds = `holds ${figure(consumer.unacked)}${consumer.prefetch > 0 ? ` of ${consumer.prefetch}` : ''}`;
  // A STOMP subscription's tag is its id after T_. Other tags are mostly random, so the client's name stands alone.
  const name = consumer.tag.startsWith('T_') ? `${consumer.tag.slice(2)} (${consumer.client})` : consumer.client;
  return { id: consumerId(consumer), kind: 'consumer', name, detail: consumer.active ? holds : 'on standby' };
}

/**
 * What moves name but the scene lacks.
 * @typedef {object} Extras
 * @property {{client: string, exchange: string, queues?: string[]}[]} [producers] who has published where, the oldest first. A move will do.
 *   The queues count only for the default exchange, which has no bindings to draw. With no client, only those links are drawn.
 * @property {Consumer[]} [gone] consumers that have left. One that the scene still has is drawn once.
 */

/** @param {Extras} extras */
function waysOf({ producers = [] }) {
  return producers.flatMap(({ client, exchange, queues }) => [
    ...(client ? [[`producer:${client}`, `exchange:${exchange}`]] : []),
    ...(exchange === '' ? queues ?? [] : []).map((queue) => ['exchange:', `queue:${queue}`]),
  ]).map(([from, to]) => ({ from, to, kind: 'plain', label: '' }));
}

/**
 * @param {Scene} scene
 * @param {Extras} extras
 * @returns {Drawing}
 */
function everything(scene, extras) {
  const links = [...scene.links, ...[...travelled.values()].map((way) => way.link), ...waysOf(extras)];
  links.push(...scene.consumers.map((c) => ({ from: `queue:${c.queue}`, to: consumerId(c), kind: 'plain', label: '' })));
  const linked = new Set(links.flatMap((link) => [link.from, link.to]));
  /** @type {Box[]} */
  const boxes = [];
  for (const id of [...linked].filter((each) => each.startsWith('producer:')).slice(-mostProducers)) {
    // A client without a name goes by its address, and only the port may tell it from the next.
    const client = id.slice('producer:'.length);
    const [, host, port] = /^([\d.]+|\[.*\]):(\d+)$/.exec(client) ?? [];
    boxes.push({ id, kind: 'producer', name: host ?? client, detail: port ? `port ${port}` : '' });
  }
  for (const x of scene.exchanges.filter((each) => !each.builtIn || linked.has(`exchange:${each.name}`))) {
    boxes.push({ id: `exchange:${x.name}`, kind: 'exchange', name: x.name || '(default)', detail: x.type });
  }
  for (const q of scene.queues) {
    boxes.push({ id: `queue:${q.name}`, kind: 'queue', name: q.name, detail: depthOf([q]) });
  }
  return { boxes: [...boxes, ...scene.consumers.map(consumerBox)], links, foldedInto: new Map() };
}

/**
 * Keeps the boxes whose names have the text in them, with all that leads to them and from them.
 * @param {Drawing} drawing
 * @param {string} text
 */
function narrow(drawing, text) {
  const named = drawing.boxes.filter((box) => box.name.toLowerCase().includes(text.toLowerCase())).map((box) => box.id);
  /**
   * @param {'from' | 'to'} near
   * @param {'from' | 'to'} far
   */
  const spread = (near, far) => {
    const onward = Map.groupBy(drawing.links.filter((link) => link.kind !== 'dead-letter'), (link) => link[near]);
    const reached = new Set(named);
    for (const id of reached) {
      onward.get(id)?.forEach((link) => reached.add(link[far]));
    }
    return [...reached];
  };
  const kept = new Set([...spread('from', 'to'), ...spread('to', 'from')]);
  drawing.boxes = drawing.boxes.filter((box) => kept.has(box.id));
}

/**
 * @param {Drawing} drawing
 * @param {string[]} ids
 * @param {Box} into
 */
function foldInto(drawing, ids, into) {
  if (ids.length > 1) {
    ids.forEach((id) => drawing.foldedInto.set(id, into.id));
    const others = drawing.boxes.filter((box) => !drawing.foldedInto.has(box.id));
    // Private queues are usually the busy ones, so they must not end up below a long list.
    drawing.boxes = into.id === 'folded:private queues' ? [into, ...others] : [...others, into];
  }
}

/**
 * @param {Drawing} drawing
 * @param {Scene} scene
 */
function fold(drawing, scene) {
  const drawn = new Set(drawing.boxes.map((box) => box.id));
  const queues = scene.queues.filter((q) => drawn.has(`queue:${q.name}`));
  const privates = queues.filter((q) => q.private);
  const groups = {
    'private queues': privates.length > mostPrivate ? privates : [],
    'more queues': queues.filter((q) => !q.private).slice(mostQueues),
  };
  for (const [title, group] of Object.entries(groups)) {
    const ids = group.map((q) => `queue:${q.name}`);
    foldInto(drawing, ids, { id: `folded:${title}`, kind: 'queue', name: `${group.length} ${title}`, detail: depthOf(group) });
  }
  const consumers = scene.consumers.filter((c) => drawn.has(consumerId(c)));
  for (const [queue, group] of Map.groupBy(consumers, (c) => drawing.foldedInto.get(`queue:${c.queue}`) ?? `queue:${c.queue}`)) {
    if (queue.startsWith('folded:') || group.length > mostConsumers) {
      foldInto(drawing, group.map(consumerId), { id: `folded:of ${queue}`, kind: 'consumer', name: `${group.length} consumers`, detail: '' });
    }
  }
}

/**
 * @param {Scene} present
 * @param {Extras} extras
 * @param {string} filter
 */
export function drawingOf(present, extras, filter) {
  const consumers = new Map([...extras.gone ?? [], ...present.consumers].map((c) => [consumerId(c), c]));
  const scene = { ...present, consumers: [...consumers.values()] };
  const drawing = everything(scene, extras);
  if (filter) {
    narrow(drawing, filter);
  }
  fold(drawing, scene);
  return drawing;
}
