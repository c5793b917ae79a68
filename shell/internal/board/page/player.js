// Decides which moment is shown: now, or one of the past that is paused or played again. Like the schedule, it is told what time it is.
/** @import {Link, Move, State} from './types.js' */
/** @import {Dot} from './schedule.js' */
import { Log } from './log.js';
import { momentOf } from './moment.js';
import { Schedule } from './schedule.js';
import { Stories } from './stories.js';
import { completed, tripsOf } from './trips.js';

/** A dot lands within two seconds of its move. The rest is for the answer's way and the next frame, which a busy machine makes slow. */
const liveAllowance = 1400;
/** What is played again has time to be seen. */
const replayAllowance = 8000;
/** A replay takes its moves this many milliseconds' worth at a time, and waits at most longestIdle with nothing to show. */
const replayBatch = 250;
const longestIdle = 400;
/** A replay can wait, so it takes at most this many moves at a time, and none while this many dots are under way. */
const replayLoad = 1000;
const slowSpeed = 0.25;
/** How far along its way a step's dot stands. */
const heldAt = 0.8;

export class Player {
  log = new Log();
  /** @type {'live' | 'paused' | 'playing'} */
  mode = 'live';
  isSlow = false;
  /** The position in the log that is shown, and its time on the server's clock. */
  position = 0;
  at = 0;
  /** In a replay, the position after the latest move whose dot has set off. It may have overtaken one that waits for its cause. */
  reach = 0;
  /** The moves of the step at which it is paused. It is empty if it was paused in full flight. @type {Move[]} */
  step = [];
  /** The number of the one message that is played again, or 0. */
  only = 0;

  #schedule = new Schedule();
  /** The dots of the step. @type {Dot[]} */
  #held = [];
  /** The schedule's clock, which stands still in a pause, and the real time at which it was last set. */
  #clock = 0;
  #real = 0;
  /** The position up to which the schedule has been given moves, and the server's time that a replay has reached. */
  #fed = 0;
  #replayTime = 0;
  #now = 0;
  #isEngine = true;
  /** The stories up to a position. @type {{stories: Stories, position: number} | undefined} */
  #told;
  /** The picture that was of now when it was paused. @type {ReturnType<typeof momentOf>} */
  #frozen;

  /**
   * Takes the server's answer, and returns how many of its moves will have no dot.
   * @param {State} state
   * @param {number} real the time, in milliseconds from any start
   * @param {boolean} isWatched is false while nobody can see the picture
   */
  take(state, real, isWatched) {
    this.#tick(real);
    const { scene } = state;
    // What happened before the page was opened is listed, but not played.
    const isFirst = this.#now === 0;
    const moves = state.moves.map((move) => (scene && !state.isEngine ? completed(move, scene) : move));
    this.#now = state.now;
    this.#isEngine = state.isEngine;
    // The moves before the first are merely old. Any others that an opening page has missed lie somewhere among those that it gets.
    if (!isFirst && state.missed > 0) {
      this.log.addGap();
    }
    this.log.addMoves(moves);
    if (isFirst && moves.length > 0 && state.missed >= moves[0].seq) {
      this.log.addGap();
    }
    if (scene) {
      this.log.addScene(scene, state.sceneAt);
    }
    if (this.mode === 'live' && this.isSlow && isWatched && moves.length > 0) {
      this.play(); // Slow motion cannot keep up with now, so it is a replay, and says so.
    }
    if (this.mode !== 'live') {
      return 0;
    }
    this.#catchUp();
    if (isFirst || !isWatched) {
      this.#schedule.clear();
      return 0;
    }
    return this.#schedule.add(moves, this.#clock, (move) => this.#clock + liveAllowance - Math.max(0, state.now - move.at));
  }

  /**
   * Returns the dots to draw.
   * @param {number} real
   * @returns {Dot[]}
   */
  frame(real) {
    this.#tick(real);
    if (this.step.length > 0) {
      return this.#held;
    }
    return this.mode === 'playing' ? this.#replay() : this.#schedule.frame(this.#clock);
  }

  /** The boxes and counts of the moment that is shown. */
  moment() {
    return this.#frozen ?? momentOf(this.log, this, this.mode === 'live');
  }

  /** The messages up to the moment that is shown. */
  stories() {
    if (!this.#told || this.#told.position > this.position) {
      this.#told = { stories: new Stories(this.#isEngine), position: this.log.start };
    }
    const { stories, position } = this.#told;
    if (position < Math.min(this.log.start, this.position)) {
      stories.noteGap();
    }
    for (let next = Math.max(position, this.log.start); next <= this.position; next++) {
      if (this.log.gaps.has(next)) {
        stories.noteGap();
      }
      const move = this.log.at(next);
      if (move && next < this.position) {
        stories.add(move);
      }
    }
    this.#told.position = this.position;
    return stories;
  }

  pause() {
    this.#frozen = this.moment();
    this.mode = 'paused';
  }

  /** Plays on from where it is paused. A live broker does not give the counts of the past, so there it returns to now. */
  play() {
    if (!this.#isEngine) {
      this.goLive();
      return;
    }
    this.mode = 'playing';
    this.step = [];
    this.#frozen = undefined;
  }

  goLive() {
    this.#leave('live');
    this.isSlow = false;
    this.#catchUp();
  }

  /**
   * Pauses at the end of the step that a position is in.
   * @param {number} position
   */
  seek(position) {
    this.#leave('paused');
    this.#moveTo(this.log.boundary(position, 1));
    this.#fed = this.position;
    this.#replayTime = this.at;
    this.step = this.log.between(this.log.boundary(this.position - 1, -1), this.position);
    this.#held = this.step.flatMap((move) => tripsOf(move).flat().map((trip) => ({
      flight: { ...trip, move, times: move.times, start: 0, end: 0, deadline: 0, wasShown: true },
      progress: heldAt,
    })));
  }

  stepForward() {
    this.seek(this.position + 1);
  }

  /** From now, or from a pause in full flight, the first step back shows the last thing that happened. */
  stepBack() {
    this.seek(this.step.length > 0 ? this.log.boundary(this.position - 1, -1) : this.position);
  }

  /** @param {number} number */
  has(number) {
    return this.log.find((move) => move.number === number) < this.log.end;
  }

  /**
   * Returns each link that a message's dots have followed, from its producer to its consumers.
   * @param {number} number
   * @returns {Link[]}
   */
  linksOf(number) {
    const trips = this.log.between(this.log.start, this.log.end).filter((move) => move.number === number).flatMap(tripsOf).flat();
    const links = trips.flatMap(({ stops }) => stops.slice(1).map((to, i) => ({ from: stops[i], to, kind: 'plain', label: '' })));
    return [...new Map(links.map((link) => [`${link.from}\0${link.to}`, link])).values()];
  }

  /**
   * Plays one message's moves again, from the first that is kept.
   * @param {number} number
   */
  playAgain(number) {
    this.seek(this.log.find((move) => move.number === number));
    this.only = number;
    this.play();
  }

  /** @param {Player['mode']} mode */
  #leave(mode) {
    this.mode = mode;
    this.step = [];
    this.only = 0;
    this.reach = 0;
    this.#frozen = undefined;
    this.#schedule.clear();
  }

  #catchUp() {
    this.position = this.log.end;
    this.#fed = this.log.end;
    this.at = this.#now;
    this.#replayTime = this.#now;
  }

  /** @param {number} position */
  #moveTo(position) {
    this.position = position;
    this.at = (this.log.at(position - 1) ?? this.log.at(position))?.at ?? this.#now;
  }

  /** @param {number} real */
  #tick(real) {
    const speed = { live: 1, paused: 0, playing: this.isSlow ? slowSpeed : 1 }[this.mode];
    // A replay waits for its viewer, as when the tab is hidden. Now does not.
    const passed = Math.max(0, Math.min(real - this.#real, this.mode === 'live' ? Infinity : longestIdle)) * speed;
    this.#real = Math.max(real, this.#real);
    this.#clock += passed;
    this.#replayTime += passed;
  }

  /** @returns {Dot[]} */
  #replay() {
    /** @param {Move} move */
    const isPlayed = (move) => !this.only || move.number === this.only;
    const ahead = this.log.between(this.#fed, this.log.end);
    const next = ahead.find(isPlayed);
    if (!next && this.#schedule.size === 0) {
      this.#finish();
      return this.step.length > 0 ? this.#held : [];
    }
    if (next && this.#schedule.size === 0) {
      this.#replayTime = Math.max(this.#replayTime, next.at - longestIdle);
    }
    if (next && next.at <= this.#replayTime && this.#schedule.size < replayLoad) {
      const limit = ahead.indexOf(next) + replayLoad;
      const beyond = ahead.findIndex((move, i) => move.at > this.#replayTime + replayBatch || i >= limit);
      const due = beyond < 0 ? ahead : ahead.slice(0, beyond);
      this.#fed = this.log.end - ahead.length + due.findLastIndex(isPlayed) + 1;
      this.#schedule.add(due.filter(isPlayed), this.#clock, () => this.#clock + replayAllowance);
    }
    const dots = this.#schedule.frame(this.#clock);
    // The counts change as the dots set off.
    const waiting = this.#schedule.firstWaiting;
    const reached = waiting ? this.log.find((move) => move.seq >= waiting.seq) : this.#fed;
    if (reached > this.position) {
      this.#moveTo(reached);
    }
    const newest = dots.at(-1)?.flight.move;
    this.reach = Math.max(this.reach, this.position, newest ? this.log.find((move) => move.seq > newest.seq) : 0);
    return dots;
  }

  /** A replay of one message stays at its last move. Any other has reached now. */
  #finish() {
    if (this.only) {
      this.seek(this.#fed);
    } else {
      this.#leave('live');
      this.#catchUp();
    }
  }
}
