// Decides which column each box stands in.
/** @import {Box, Link} from './types.js' */

/**
 * Where dead letters go: back to the column of exchanges, on to the column after their queue, or on beyond its consumers.
 * Going back is the narrowest, but the links cross if several queues share both their exchanges.
 * @typedef {'back' | 'onward' | 'beyond'} Flow
 */

/**
 * Returns the boxes so that links lead from earlier to later ones, but for those that close a loop.
 * @param {Box[]} boxes
 * @param {Map<string, Link[]>} leaving
 */
function inFlowOrder(boxes, leaving) {
  const entered = new Set([...leaving.values()].flat().map((link) => link.to));
  const seen = new Set();
  /** @type {string[]} */
  const finished = [];
  /** @param {string} id */
  const visit = (id) => {
    if (!seen.has(id)) {
      seen.add(id);
      leaving.get(id)?.forEach((link) => visit(link.to));
      finished.push(id);
    }
  };
  // A loop is entered at its busiest exchange, which is seldom the one for dead letters.
  const starts = boxes.filter((box) => !entered.has(box.id)).concat(boxes
    .filter((box) => box.kind === 'exchange')
    .sort((a, b) => (leaving.get(b.id)?.length ?? 0) - (leaving.get(a.id)?.length ?? 0)));
  [...starts, ...boxes].forEach((box) => visit(box.id));
  return finished.reverse();
}

/**
 * Returns each box's column. No link joins two boxes of one column. Columns 0 to 3 are there even if they are empty.
 * @param {Box[]} boxes
 * @param {Link[]} links
 * @param {Flow} flow
 */
export function columnsOf(boxes, links, flow) {
  const leaving = Map.groupBy(links.filter((link) => flow !== 'back' || link.kind !== 'dead-letter'), (link) => link.from);
  const ids = inFlowOrder(boxes, leaving);
  const turn = new Map(ids.map((id, i) => [id, i]));
  /** @param {string} id */
  const onwardFrom = (id) => (leaving.get(id) ?? []).filter((link) => (turn.get(link.to) ?? 0) > (turn.get(id) ?? 0));
  /** @param {Link} link */
  const lengthOf = (link) => (flow === 'beyond' && link.kind === 'dead-letter' ? 2 : 1);
  const columns = new Map(boxes.map((box) => [box.id, ['producer', 'exchange', 'queue', 'consumer'].indexOf(box.kind)]));
  /** @param {string} id */
  const at = (id) => columns.get(id) ?? 0;
  const pushOn = () => ids.flatMap(onwardFrom).forEach((link) => columns.set(link.to, Math.max(at(link.to), at(link.from) + lengthOf(link))));
  pushOn();

  // Queues share a column, unless they lie behind a dead-letter link that leads on.
  const behind = new Set(ids.flatMap(onwardFrom).filter((link) => link.kind === 'dead-letter').map((link) => link.to));
  behind.forEach((id) => onwardFrom(id).forEach((link) => behind.add(link.to)));
  const front = boxes.filter((box) => !behind.has(box.id));
  const queueColumn = 1 + Math.max(1, ...front.filter((box) => box.kind === 'exchange').map((box) => at(box.id)));
  front.filter((box) => box.kind === 'queue').forEach((box) => columns.set(box.id, queueColumn));
  pushOn();

  // An exchange stands as near as it can to what it feeds.
  const exchanges = new Set(front.filter((box) => box.kind === 'exchange').map((box) => box.id));
  for (const id of ids.filter((each) => exchanges.has(each)).reverse()) {
    columns.set(id, Math.min(queueColumn, ...onwardFrom(id).map((link) => at(link.to))) - 1);
  }
  return columns;
}
