// Narrows a drawing to some boxes and all that leads to them and from them, and folds long lists of boxes into one.
/** @import {Box, Drawing} from './types.js' */
import { counted, depthOf } from './drawing.js';

/** A list of boxes that are alike is folded if it is longer than this. */
const longestList = 6;

/**
 * Follows the links one way. What lies behind a dead-letter link is far.
 * A second dead-letter link is not followed, since a shared dead-letter exchange would then lead to everything.
 * @param {Drawing} drawing
 * @param {Set<string>} ids
 * @param {'from' | 'to'} here
 * @param {'from' | 'to'} there
 */
function follow(drawing, ids, here, there) {
  const onward = Map.groupBy(drawing.links, (link) => link[here]);
  const near = new Set(ids);
  /** @type {Set<string>} */
  const far = new Set();
  for (const id of near) {
    onward.get(id)?.forEach((link) => (link.kind === 'dead-letter' ? far : near).add(link[there]));
  }
  for (const id of far) {
    onward.get(id)?.filter((link) => link.kind !== 'dead-letter').forEach((link) => far.add(link[there]));
  }
  return { near, far };
}

/**
 * Keeps the chosen boxes, with all that leads to them and from them. It also tells on which side each far box lies.
 * @param {Drawing} drawing
 * @param {Set<string>} chosen
 */
export function narrow(drawing, chosen) {
  const [before, after] = [follow(drawing, chosen, 'to', 'from'), follow(drawing, chosen, 'from', 'to')];
  const near = before.near.union(after.near);
  const kept = near.union(before.far).union(after.far);
  return {
    drawing: { ...drawing, boxes: drawing.boxes.filter((box) => kept.has(box.id)), links: drawing.links.filter((link) => kept.has(link.from) && kept.has(link.to)) },
    far: new Map([...kept.difference(near)].map((id) => [id, before.far.has(id) ? 'before' : 'after'])),
  };
}

/**
 * Folds far boxes, the private queues of an exchange, the consumers of a queue, and producers that publish to the same place.
 * @param {Drawing} drawing
 * @param {Set<string>} chosen these keep their own boxes
 * @param {Map<string, string>} far
 * @returns {Drawing}
 */
export function fold(drawing, chosen, far) {
  /** @type {Map<string, string>} */
  const foldedInto = new Map();
  /** @param {string} id */
  const shownAs = (id) => foldedInto.get(id) ?? id;
  const entering = Map.groupBy(drawing.links, (link) => link.to);
  const leaving = Map.groupBy(drawing.links, (link) => link.from);
  /** @param {Box} box */
  const listOf = (box) => {
    if (chosen.has(box.id)) {
      return '';
    }
    if (box.kind === 'producer') {
      return `to ${[...new Set(leaving.get(box.id)?.map((link) => shownAs(link.to)))].sort()}`;
    }
    if (box.kind === 'consumer' || (box.queues[0]?.private && !far.has(box.id))) {
      return `of ${entering.get(box.id)?.map((link) => shownAs(link.from))[0] ?? ''}`;
    }
    return far.get(box.id) ?? '';
  };
  /** @type {Box[]} */
  const folds = [];
  for (const kind of /** @type {const} */ (['exchange', 'queue', 'consumer', 'producer'])) {
    for (const [list, boxes] of Map.groupBy(drawing.boxes.filter((box) => box.kind === kind), listOf)) {
      if (list && boxes.length > (list.startsWith('of folded:') ? 1 : longestList)) {
        const id = `folded:${kind} ${list}`;
        const queues = boxes.flatMap((box) => box.queues);
        const name = counted(boxes.length, kind === 'queue' && queues.every((q) => q.private) ? 'private queue' : kind);
        folds.push({ id, kind, name, detail: kind === 'queue' ? depthOf(queues) : '', queues });
        boxes.forEach((box) => foldedInto.set(box.id, id));
      }
    }
  }
  return {
    boxes: [...folds, ...drawing.boxes.filter((box) => !foldedInto.has(box.id))],
    links: drawing.links.map((link) => ({ ...link, from: shownAs(link.from), to: shownAs(link.to) })),
    foldedInto,
  };
}
