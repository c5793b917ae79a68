// Keeps the latest moves and scenes of a vhost, within bounds. A position in the log is the number of moves before it.
/** @import {Move, Scene} from './types.js' */

/** The log's bounds. A move weighs one, and one more for each queue and link. A scene weighs one for each thing in it. */
export const mostMoveWeight = 60_000;
export const mostSceneWeight = 300_000;
/** Moves of one message and one kind are one step if they are this close, in milliseconds. */
const togetherWithin = 50;

/**
 * A scene, with the first and last times at which it was seen to be true.
 * @typedef {{scene: Scene, from: number, until: number}} Period
 */

/** @param {Move} move */
const weightOfMove = (move) => 1 + move.queues.length + move.links.length;

/** @param {Scene} scene */
const weightOfScene = (scene) => 10 + scene.exchanges.length + scene.queues.length + scene.consumers.length + scene.links.length;

export class Log {
  /** The position of the oldest move that is kept. */
  start = 0;
  /** The oldest first. @type {Period[]} */
  periods = [];
  /** The positions at which some moves were missed. @type {Set<number>} */
  gaps = new Set();
  /** @type {Move[]} */
  #moves = [];
  #moveWeight = 0;
  #sceneWeight = 0;

  get end() {
    return this.start + this.#moves.length;
  }

  addGap() {
    this.gaps.add(this.end);
  }

  /** @param {Move[]} moves */
  addMoves(moves) {
    for (const move of moves) {
      this.#moves.push(move);
      this.#moveWeight += weightOfMove(move);
    }
    let dropped = 0;
    while (this.#moveWeight > mostMoveWeight) {
      this.#moveWeight -= weightOfMove(this.#moves[dropped++]);
    }
    this.#moves.splice(0, dropped);
    this.start += dropped;
    for (const gap of this.gaps) {
      if (gap < this.start) {
        this.gaps.delete(gap);
      }
    }
  }

  /**
   * @param {Scene} scene
   * @param {number} at
   */
  addScene(scene, at) {
    const last = this.periods.at(-1);
    if (last?.scene === scene) {
      last.until = at;
      return;
    }
    this.periods.push({ scene, from: at, until: at });
    this.#sceneWeight += weightOfScene(scene);
    while (this.#sceneWeight > mostSceneWeight && this.periods.length > 1) {
      this.#sceneWeight -= weightOfScene(this.periods[0].scene);
      this.periods.shift();
    }
  }

  /**
   * Returns the move that follows a position.
   * @param {number} position
   * @returns {Move | undefined}
   */
  at(position) {
    return this.#moves[position - this.start];
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  between(from, to) {
    return this.#moves.slice(Math.max(0, from - this.start), Math.max(0, to - this.start));
  }

  /**
   * Returns the position before the first move that passes a test, or the end.
   * @param {(move: Move) => boolean} test
   */
  find(test) {
    const index = this.#moves.findIndex(test);
    return index < 0 ? this.end : this.start + index;
  }

  /**
   * Reports whether a position lies between two moves that happened together, as a fanout's deliveries do.
   * @param {number} position
   */
  #isInsideStep(position) {
    const before = this.at(position - 1);
    const after = this.at(position);
    return before && after && before.number === after.number && before.kind === after.kind && after.at - before.at <= togetherWithin;
  }

  /**
   * Returns the nearest position between two steps, in one direction. That may be the position itself.
   * @param {number} position
   * @param {1 | -1} direction
   */
  boundary(position, direction) {
    let found = Math.max(this.start, Math.min(position, this.end));
    while (this.#isInsideStep(found)) {
      found += direction;
    }
    return found;
  }
}
