// Turns a scene into boxes and links.
/** @import {Box, Consumer, Drawing, Link, Queue, Scene} from './types.js' */

/** @param {Pick<Consumer, 'queue' | 'client' | 'tag'>} consumer */
export const consumerId = (consumer) => `consumer:${consumer.queue}\n${consumer.client}\n${consumer.tag}`;

/**
 * What moves name but the scene lacks.
 * @typedef {object} Extras
 * @property {{client: string, exchange: string, queues?: string[]}[]} [producers] who has published where. A move will do.
 *   The queues count only for the default exchange, which has no bindings to draw. With no client, only those links are drawn.
 * @property {Consumer[]} [gone] consumers that have left. One that the scene still has is drawn once.
 */

/** Compares names as people do, so that q2 comes before q10. */
export const byName = new Intl.Collator('en', { numeric: true }).compare;

/** @param {number | null} count */
export const figure = (count) => count?.toLocaleString('en') ?? '?';

/** @type {(count: number, thing: string) => string} */
export const counted = (count, thing) => `${figure(count)} ${thing}${count === 1 ? '' : 's'}`;

/** @type {(queues: Queue[], name: 'ready' | 'unacked') => number | null} */
export const totalOf = (queues, name) => (queues.some((q) => q[name] === null) ? null : queues.reduce((sum, q) => sum + (q[name] ?? 0), 0));

/** @param {Queue[]} queues */
export function depthOf(queues) {
  const rate = Math.round(queues.reduce((total, q) => total + (q.in ?? 0), 0));
  return `${figure(totalOf(queues, 'ready'))} ready · ${figure(totalOf(queues, 'unacked'))} unacked${rate > 1 ? ` · ${figure(rate)}/s` : ''}`;
}

/**
 * A verdict is a state such as stuck, a colon and the reason.
 * @param {Queue} queue
 */
export const stateOf = (queue) => queue.trouble.split(':')[0];

/**
 * Sums up the verdicts on some queues, in a full form and a short one. There are none if all is well.
 * @param {Queue[]} queues
 */
export function troubleOf(queues) {
  const troubled = queues.filter((q) => q.trouble);
  if (troubled.length === 0) {
    return [];
  }
  const states = Map.groupBy(troubled, stateOf);
  const wordings = queues.length === 1
    ? [troubled[0].trouble, ...states.keys()]
    : [[...states].map(([state, some]) => `${some.length} ${state}`).join(', '), `${troubled.length} in trouble`];
  return wordings.map((wording) => `▲ ${wording}`);
}

/**
 * @param {Consumer} consumer
 * @param {boolean} isGone
 * @returns {Box}
 */
function consumerBox(consumer, isGone) {
  const holds = `holds ${figure(consumer.unacked)}${consumer.prefetch > 0 ? ` of ${consumer.prefetch}` : ''}`;
  const state = consumer.active ? holds : 'on standby';
  // A STOMP subscription's tag is its id after T_. Other tags are mostly random, so the client's name stands alone.
  const name = consumer.tag.startsWith('T_') ? `${consumer.tag.slice(2)} (${consumer.client})` : consumer.client;
  return { id: consumerId(consumer), kind: 'consumer', name, detail: isGone ? 'gone' : state, queues: [], isGone };
}

/**
 * @param {string} client
 * @returns {Box}
 */
function producerBox(client) {
  // A client without a name goes by its address, and only the port may tell it from the next.
  const [, host, port] = /^([\d.]+|\[.*\]):(\d+)$/.exec(client) ?? [];
  return { id: `producer:${client}`, kind: 'producer', name: host ?? client, detail: port ? `port ${port}` : '', queues: [] };
}

/** @type {(from: string, to: string) => Link} */
const plainLink = (from, to) => ({ from, to, kind: 'plain', label: '' });

/**
 * Returns everything that there is to draw. Each link has a box at both ends.
 * @param {Scene} scene
 * @param {Extras} extras
 * @param {Link[]} lit a route may lead through the default exchange, whose links are drawn only when they matter
 * @returns {Drawing}
 */
export function drawingOf(scene, { producers = [], gone = [] }, lit) {
  const present = new Set(scene.consumers.map(consumerId));
  const consumers = [...new Map([...gone, ...scene.consumers].map((c) => [consumerId(c), c])).values()];
  // A fanout ignores its bindings' keys, and some clients make one up from the queue's name.
  const fanouts = new Set(scene.exchanges.filter((x) => x.type === 'fanout').map((x) => `exchange:${x.name}`));
  const links = [
    ...scene.links.map((link) => (link.kind === 'binding' && fanouts.has(link.from) ? { ...link, label: '' } : link)),
    ...producers.filter((p) => p.client).map((p) => plainLink(`producer:${p.client}`, `exchange:${p.exchange}`)),
    ...producers.flatMap((p) => (p.exchange === '' ? p.queues ?? [] : [])).map((queue) => plainLink('exchange:', `queue:${queue}`)),
    ...lit.filter((link) => link.from === 'exchange:').map((link) => plainLink(link.from, link.to)),
    ...consumers.map((c) => plainLink(`queue:${c.queue}`, consumerId(c))),
  ];
  const linked = new Set(links.flatMap((link) => [link.from, link.to]));
  const looped = new Set(links.filter((link) => link.from === link.to).map((link) => link.from));
  const queues = new Set(scene.queues.map((q) => q.name));
  /** @type {Box[]} */
  const boxes = [...linked].filter((id) => id.startsWith('producer:')).map((id) => producerBox(id.slice('producer:'.length)));
  for (const { name, type, builtIn } of scene.exchanges) {
    const id = `exchange:${name}`;
    if (!builtIn || linked.has(id)) {
      boxes.push({ id, kind: 'exchange', name: name || '(default)', detail: looped.has(id) ? `${type} · bound to itself` : type, queues: [] });
    }
  }
  for (const q of scene.queues) {
    boxes.push({ id: `queue:${q.name}`, kind: 'queue', name: q.name, detail: depthOf([q]), queues: [q] });
  }
  for (const c of consumers.filter((each) => queues.has(each.queue))) {
    boxes.push(consumerBox(c, !present.has(consumerId(c))));
  }
  const ids = new Set(boxes.map((box) => box.id));
  return { boxes: boxes.sort((a, b) => byName(a.id, b.id)), links: links.filter((link) => ids.has(link.from) && ids.has(link.to)), foldedInto: new Map() };
}
