// The marks and words in which the page tells of moves, counts and times.
/** @import {Move, MoveKind} from './types.js' */

/** A message that is simply on its way has none. @type {Record<MoveKind, string>} */
export const glyphs = {
  published: '', delayed: '', released: '', delivered: '',
  acked: '✓', requeued: '↺', rejected: '!', expired: '◷', 'dead-lettered': '†', dropped: '✕', purged: '✕',
};

/** @param {number} n */
export const figure = (n) => n.toLocaleString('en');

/**
 * @param {string} what
 * @param {number} times
 */
export const repeated = (what, times) => (times > 1 ? `${what} ${figure(times)} times` : what);

/** @param {number} at milliseconds since 1970 */
export const timeOfDay = (at) => new Date(at).toLocaleTimeString('en-GB');

/** @param {number} milliseconds */
export function duration(milliseconds) {
  const seconds = Math.round(milliseconds / 1000);
  if (seconds < 120) {
    return `${seconds} s`;
  }
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

/** @param {string[]} names */
export const some = (names) => (names.length > 3 ? `${names.slice(0, 2).join(', ')} and ${names.length - 2} more` : names.join(', '));

/**
 * Tells what happened in one step of the timeline.
 * @param {Move[]} moves of one message and one kind
 */
export function sentenceOf(moves) {
  const [{ kind, label, number, queues, reason, times, queue, exchange }] = moves;
  const clients = some([...new Set(moves.map((move) => move.client))]);
  const what = `${label ? `“${label}”` : `#${number}`} ${repeated(kind, times)}`;
  switch (kind) {
    case 'published':
      return `${what} by ${clients}, to ${some(queues) || 'no queue'}`;
    case 'delayed':
      return `${what} ${reason}`;
    case 'released':
      return `${what} to ${some(queues) || 'no queue'}`;
    case 'dead-lettered':
      return `${what} from ${queue} to ${some(queues) || 'no queue'}`;
    case 'delivered':
      return `${what} to ${clients}`;
    default:
      return `${what} ${clients ? `by ${clients}` : `in ${queue || exchange}`}${reason && reason !== kind ? `: ${reason}` : ''}`;
  }
}
