// Follows each copy of the latest messages, to say what has become of them.
/** @import {Move, MoveKind} from './types.js' */
import { repeated, some } from './words.js';

export const mostStories = 1000;

/**
 * last is the kind of the copy's last move. A story is partial if some of its moves may not have been seen.
 * @typedef {{queue: string, last: MoveKind, client: string, reason: string}} Copy
 * @typedef {{number: number, label: string, key: string, copies: Copy[], requeues: number, isPartial: boolean, precedesGap?: boolean}} Story
 */

/** @param {MoveKind} kind */
const isRouted = (kind) => kind === 'published' || kind === 'released' || kind === 'dead-lettered';

/** @param {Copy} copy */
const isWaiting = ({ last, queue }) => queue !== '' && (isRouted(last) || last === 'requeued');

/**
 * Finds the copy that a move is about. Two may be in one queue, if both were dead-lettered there.
 * @param {Story} story
 * @param {Move} move
 */
function copyOf(story, move) {
  const there = story.copies.filter((copy) => copy.queue === move.queue);
  const held = there.find((copy) => copy.last === 'delivered' && copy.client === move.client);
  const dying = there.find((copy) => copy.last === 'rejected' || copy.last === 'expired');
  const waiting = there.find(isWaiting);
  if (move.kind === 'delivered') {
    return waiting ?? held ?? there[0];
  }
  return held ?? dying ?? waiting ?? there[0];
}

export class Stories {
  /** The oldest first. @type {Map<number, Story>} */
  all = new Map();

  /** @param {boolean} seesAll is false of a live broker, which does not tell what others do with a message */
  constructor(seesAll) {
    this.seesAll = seesAll;
  }

  /** @param {Move} move */
  add(move) {
    const { number, kind, client, reason } = move;
    const story = this.all.get(number) ?? { number, label: move.label, key: move.key, copies: [], requeues: 0, isPartial: !this.seesAll };
    this.all.set(number, story);
    const moved = copyOf(story, move);
    const queues = isRouted(kind) ? move.queues : [move.queue];
    story.copies = story.copies.filter((copy) => copy !== moved);
    story.copies.push(...(queues.length > 0 ? queues : ['']).map((queue) => ({ queue, last: kind, client, reason })));
    story.requeues += kind === 'requeued' ? move.times : 0;
    if (this.all.size > mostStories) {
      const [oldest] = this.all.keys();
      this.all.delete(oldest);
    }
  }

  /** Notes that some moves were not seen, so that a message which was waiting may not be any more. */
  noteGap() {
    const stories = [...this.all.values()];
    for (const story of stories) {
      story.isPartial = true;
      story.precedesGap ||= story === stories.at(-1);
    }
  }
}

/**
 * Returns what has become of a copy, as words that a name completes.
 * @param {Copy} copy
 * @param {boolean} isPartial
 * @returns {{kind: MoveKind, words: string, name: string}}
 */
function stateOf(copy, isPartial) {
  const { last: kind, queue, client, reason } = copy;
  if (kind === 'delayed') {
    return { kind, words: 'delayed', name: reason };
  }
  // The engine gives a delivery a reason only if it needs no acknowledgement, and so is the end of the copy.
  if (kind === 'delivered' && reason) {
    return { kind: 'acked', words: 'received by', name: client };
  }
  if (kind === 'delivered') {
    return { kind, words: isPartial ? 'delivered to' : 'held by', name: client || 'a consumer' };
  }
  if (queue === '') {
    return { kind: 'dropped', words: 'reached', name: 'no queue' };
  }
  if (kind === 'dead-lettered') {
    return { kind, words: 'dead-lettered to', name: queue };
  }
  if (isWaiting(copy)) {
    return { kind, words: isPartial ? 'last seen in' : 'waiting in', name: queue };
  }
  if (client) {
    return { kind, words: `${kind} by`, name: client };
  }
  return { kind, words: reason && reason !== kind ? `${kind} (${reason}) from` : `${kind} from`, name: queue };
}

/**
 * A message is marked by its worst news, and as acked only once all its copies are.
 * @param {MoveKind} kind
 */
const calmness = (kind) => ['requeued', 'delivered', 'delayed', 'released', 'published', 'acked'].indexOf(kind);

/**
 * Returns a message's fate so far, and the kind of move that marks it.
 * @param {Story} story
 */
export function fateOf(story) {
  const states = story.copies.map((copy) => stateOf(copy, story.isPartial));
  states.sort((a, b) => calmness(a.kind) - calmness(b.kind) || a.words.localeCompare(b.words));
  const parts = [...new Set(states.map((state) => state.words))].map((words) => {
    const names = states.filter((state) => state.words === words).map((state) => state.name);
    return `${words} ${some(names.sort())}`;
  });
  if (story.requeues > 0) {
    parts.push(repeated('requeued', story.requeues));
  }
  return { kind: states[0].kind, text: parts.join(' · ') };
}
