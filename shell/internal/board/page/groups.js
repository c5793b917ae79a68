// Sorts queues into groups for the overview: by the exchange that feeds them, or else by how their names start.
/** @import {Box, Link} from './types.js' */
import { byName } from './drawing.js';
import { sharedStart, wordsOf } from './lettering.js';

/** @typedef {{id: string, name: string, exchange: string, boxes: Box[]}} Group its exchange is a box's id, or '' */

/** No group has more queues than this, so that any one of them can be drawn in full. */
export const largestGroup = 40;
const smallestFamily = 3;

/**
 * Splits queues by the first word in which their names differ. Those with too few relatives are left over, under ''.
 * @param {Box[]} boxes
 */
function familiesOf(boxes) {
  const shared = sharedStart(boxes.map((box) => wordsOf(box.name)));
  /** @param {Box} box */
  const stemOf = (box) => (box.queues[0].private ? 'private' : `${wordsOf(box.name).slice(0, shared + 1).join('').replace(/\d+$/, '')}…`);
  const relatives = Map.groupBy(boxes, stemOf);
  return Map.groupBy(boxes, (box) => ((relatives.get(stemOf(box))?.length ?? 0) >= smallestFamily ? stemOf(box) : ''));
}

/**
 * Cuts a family that is too large into runs of names.
 * @param {string} name
 * @param {Box[]} boxes
 * @returns {[string, Box[]][]}
 */
function runsOf(name, boxes) {
  if (boxes.length <= largestGroup) {
    return [[name, boxes]];
  }
  return [...Map.groupBy(boxes, (_, i) => Math.floor(i / largestGroup))].map(([i, run]) => [
    name === 'private' ? `private, part ${i + 1}` : `${run[0].name} to ${run[run.length - 1].name}`, run,
  ]);
}

/**
 * Returns a function that tells which exchange a queue is grouped under, or '' if it is bound to none.
 * @param {Link[]} links
 */
function feedersIn(links) {
  const entering = Map.groupBy(links.filter((link) => link.kind !== 'plain'), (link) => link.to);
  /** @param {string} exchange */
  const isBuiltIn = (exchange) => Number(exchange.startsWith('exchange:amq.'));
  // A queue with several exchanges goes with one of the application's own, and then with the one that binds it most often.
  /** @param {string} queue */
  const nearest = (queue) => [...Map.groupBy(entering.get(queue) ?? [], (link) => link.from)]
    .sort(([a, ofA], [b, ofB]) => isBuiltIn(a) - isBuiltIn(b) || ofB.length - ofA.length || byName(a, b))[0]?.[0] ?? '';
  // An exchange that takes the dead letters or unrouted messages of just one other, and is named after it, belongs with it.
  /** @param {string} exchange */
  const ownerOf = (exchange) => {
    const sources = (entering.get(exchange) ?? []).filter((link) => link.kind !== 'binding');
    const [owner, ...others] = new Set(sources.map((link) => (link.kind === 'alternate' ? link.from : nearest(link.from))));
    return owner && others.length === 0 && exchange.startsWith(owner) ? owner : exchange;
  };
  const owners = new Map([...entering.keys()].filter((id) => id.startsWith('exchange:')).map((id) => [id, ownerOf(id)]));
  return (/** @type {Box} */ box) => owners.get(nearest(box.id)) ?? nearest(box.id);
}

/**
 * @param {Box[]} queues in the order of their names
 * @param {Link[]} links
 * @returns {Group[]}
 */
export function groupsOf(queues, links) {
  return [...Map.groupBy(queues, feedersIn(links))].flatMap(([exchange, boxes]) => {
    const title = exchange.slice('exchange:'.length);
    /** @type {[string, Box[]][]} */
    const parts = exchange && boxes.length <= largestGroup ? [['', boxes]] : [...familiesOf(boxes)].flatMap(([stem, family]) => runsOf(stem, family));
    return parts.map(([part, members]) => {
      const name = [title, part].filter(Boolean).join(': ') || 'not bound';
      return { id: `group:${name}`, name, exchange, boxes: members };
    });
  }).sort((a, b) => byName(a.name, b.name));
}
