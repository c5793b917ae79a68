// The controls that pause the picture and go back through what happened, and the banner that says when it is of.
/** @import {MoveKind} from './types.js' */
/** @import {Log} from './log.js' */
/** @import {Moment} from './moment.js' */
/** @import {Player} from './player.js' */
import { byId, field, fill, html, say } from './dom.js';
import { duration, sentenceOf, timeOfDay } from './words.js';

const mostMarks = 160;
/** The kinds that get a mark. Where one mark stands for several moves, the later kind wins. @type {MoveKind[]} */
const marked = ['acked', 'delivered', 'published', 'requeued', 'expired', 'rejected', 'purged', 'dropped', 'dead-lettered'];

/** @param {Log} log */
function marksOf(log) {
  const moves = log.between(log.start, log.end);
  const marks = Array(Math.min(mostMarks, moves.length)).fill(-1);
  for (const [i, move] of moves.entries()) {
    const slot = Math.floor(i * marks.length / moves.length);
    const isUnrouted = move.kind === 'published' && move.queues.length === 0;
    marks[slot] = Math.max(marks[slot], marked.indexOf(isUnrouted ? 'dropped' : move.kind));
  }
  return marks.map((rank) => marked[rank] ?? '');
}

/** @type {{log?: Log, end?: number}} */
let markedUpTo = {};

/**
 * @param {Player} player
 * @param {Moment | undefined} moment
 * @param {number} now on the server's clock
 */
function showBanner(player, moment, now) {
  const doing = player.mode === 'paused' ? 'Paused at' : 'Replaying';
  say(byId('past-time'), `${doing} ${timeOfDay(player.at)}, ${duration(Math.max(0, now - player.at))} ago.`);
  const step = player.step.length > 0 ? `${sentenceOf(player.step)}.` : '';
  say(byId('past-step'), moment?.boxesAt ? `${step} The topology is that of ${timeOfDay(moment.boxesAt)}.` : step);
}

/**
 * @param {Player} player
 * @param {Moment | undefined} moment
 * @param {number} now on the server's clock
 * @param {boolean} isEngine a live broker can only be paused
 */
export function showTimeline(player, moment, now, isEngine) {
  const { log, mode, position } = player;
  const isPast = mode !== 'live';
  byId('timeline').classList.toggle('past', isPast);
  byId('past').hidden = !isPast;
  byId('legend').hidden = isPast;
  if (isPast) {
    showBanner(player, moment, now);
  }
  say(byId('pause'), mode === 'paused' ? 'Play' : 'Pause');
  for (const id of ['back', 'step', 'track', 'slow', 'now']) {
    byId(id).hidden = !isEngine;
  }
  field('back').disabled = position <= log.start;
  field('step').disabled = position >= log.end;
  field('now').disabled = !isPast;
  byId('slow').ariaPressed = String(player.isSlow);
  Object.assign(field('slider'), { min: log.start, max: log.end, value: position, disabled: log.start === log.end });
  byId('slider').ariaValueText = isPast ? timeOfDay(player.at) : 'now';
  if (markedUpTo.log !== log || markedUpTo.end !== log.end) {
    markedUpTo = { log, end: log.end };
    fill(byId('marks'), marksOf(log), (kind) => Object.assign(html('i'), kind ? { className: kind } : {}));
  }
}

/** @param {(change: (player: Player) => void) => void} act makes a change to the player, and shows the result */
export function connectTimeline(act) {
  /** @type {Record<string, (player: Player) => void>} */
  const buttons = {
    back: (player) => player.stepBack(),
    step: (player) => player.stepForward(),
    pause: (player) => (player.mode === 'paused' ? player.play() : player.pause()),
    now: (player) => player.goLive(),
    slow: (player) => {
      player.isSlow = !player.isSlow;
    },
  };
  for (const [id, change] of Object.entries(buttons)) {
    byId(id).addEventListener('click', () => act(change));
  }
  byId('slider').addEventListener('input', () => act((player) => player.seek(field('slider').valueAsNumber)));
  // The slider's own arrow keys move by one move, which would never get out of a step that has several.
  /** @type {Record<string, (player: Player) => void>} */
  const arrows = { ArrowLeft: buttons.back, ArrowDown: buttons.back, ArrowRight: buttons.step, ArrowUp: buttons.step };
  byId('slider').addEventListener('keydown', (event) => {
    if (Object.hasOwn(arrows, event.key)) {
      event.preventDefault();
      act(arrows[event.key]);
    }
  });
}
