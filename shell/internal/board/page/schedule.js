// Decides when each dot flies. It knows nothing of the page, and is told what time it is.
//
// Flights are planned at an easy pace, in the schedule's own time. That runs as much faster than the clock as it must
// for each flight to land by its deadline, so dots that belong together stay together at any speed.
/** @import {Move} from './types.js' */
/** @import {Trip} from './trips.js' */
import { tripsOf } from './trips.js';

/** How long a dot takes from one box to the next when there is no hurry. All times are in milliseconds. */
export const legTime = 600;
/** Messages that come at once follow each other this closely, or closer if they would not all leave within longestTrain. */
const spacing = 90;
const longestTrain = 900;
/** A flight that has missed its deadline by this much is not shown at all. */
const staleAfter = 8000;
const mostFlights = 5000;
/** The most steps in a loop that is folded. A retry through a queue that delays has five. */
const longestLoop = 12;

/**
 * start and end are in the schedule's time, and deadline in the clock's. cause is the same copy's flight before this one.
 * @typedef {Trip & {move: Move, times: number, start: number, end: number, deadline: number, cause?: Flight, wasShown: boolean}} Flight
 * @typedef {{flight: Flight, progress: number}} Dot
 */

/**
 * @param {Move} move
 * @param {string} box
 */
const copyIn = (move, box) => `${move.number} ${box}`;

/**
 * @param {Flight} a
 * @param {Flight} b
 */
const isSameTrip = (a, b) => a.kind === b.kind && a.stops.length === b.stops.length && a.stops.every((stop, i) => stop === b.stops[i]);

export class Schedule {
  /** In the order of their moves. @type {Set<Flight>} */
  #flights = new Set();
  /** The latest flight of each copy that is on its way. @type {Map<string, Flight>} */
  #latest = new Map();
  #time = 0;
  #clock = 0;
  /** When the latest move may set off. No later one sets off before it, unless that one is waiting for its cause. */
  #turn = 0;

  get size() {
    return this.#flights.size;
  }

  /** The first move that has a dot yet to set off. */
  get firstWaiting() {
    for (const flight of this.#flights) {
      if (flight.start > this.#time) {
        return flight.move;
      }
    }
    return undefined;
  }

  clear() {
    this.#flights.clear();
    this.#latest.clear();
    this.#turn = this.#time;
  }

  /**
   * Plans the flights of some moves, and returns how many of the moves it had to leave out.
   * @param {Move[]} moves
   * @param {number} clock
   * @param {(move: Move) => number} deadlineOf
   */
  add(moves, clock, deadlineOf) {
    this.#advance(clock);
    this.#remove((flight) => flight.deadline + staleAfter < clock);
    const fresh = moves.filter((move) => deadlineOf(move) + staleAfter >= clock);
    const gap = Math.min(spacing, longestTrain / new Set(fresh.map((move) => move.number)).size);
    const inTrain = new Set([fresh[0]?.number]);
    let planned = 0;
    for (const move of fresh) {
      if (this.#flights.size >= mostFlights) {
        break;
      }
      const behindLast = this.#turn + (inTrain.has(move.number) ? 0 : gap);
      inTrain.add(move.number);
      this.#turn = Math.max(behindLast, this.#time + Math.min(move.at - fresh[0].at, longestTrain));
      tripsOf(move).forEach((trips) => this.#plan(move, trips, deadlineOf(move)));
      planned++;
    }
    return moves.length - planned;
  }

  /**
   * Returns the dots to draw. However few frames there are, each flight is in one of them.
   * @param {number} clock
   * @returns {Dot[]}
   */
  frame(clock) {
    this.#advance(clock);
    /** @param {Flight} flight */
    const hasLanded = (flight) => flight.end <= this.#time || flight.deadline <= clock;
    this.#remove((flight) => flight.deadline + staleAfter < clock || (flight.wasShown && hasLanded(flight)));
    const dots = [];
    for (const flight of this.#flights) {
      if (flight.start <= this.#time || hasLanded(flight)) {
        flight.wasShown = true;
        dots.push({ flight, progress: hasLanded(flight) ? 1 : (this.#time - flight.start) / (flight.end - flight.start) });
      }
    }
    return dots;
  }

  /** @param {number} clock */
  #advance(clock) {
    const passed = clock - this.#clock;
    let speed = 1;
    for (const { end, deadline } of this.#flights) {
      if (deadline > this.#clock) {
        speed = Math.max(speed, (end - this.#time) / Math.max(deadline - this.#clock, passed));
      }
    }
    this.#time += passed * speed;
    this.#clock = clock;
  }

  /**
   * The copies of a message leave together and arrive together, even if one has further to go.
   * @param {Move} move
   * @param {Trip[]} trips
   * @param {number} deadline
   */
  #plan(move, trips, deadline) {
    const cause = this.#latest.get(copyIn(move, trips[0].leaves));
    const start = Math.max(this.#turn, cause?.end ?? 0);
    const end = start + legTime * Math.max(1, ...trips.map((trip) => trip.stops.length - 1));
    for (const trip of trips) {
      const flight = { ...trip, move, times: move.times, start, end, deadline, cause, wasShown: false };
      this.#flights.add(flight);
      this.#latest.set(copyIn(move, trip.enters), this.#fold(flight));
    }
  }

  /**
   * If a flight ends the second round of a loop, and no dot of the first has set off, the first stands for both.
   * It returns the flight that is now the copy's latest.
   * @param {Flight} last
   */
  #fold(last) {
    const chain = [last];
    for (let each = last.cause; each && chain.length < 2 * longestLoop; each = each.cause) {
      if (each.start <= this.#time || each.wasShown || !this.#flights.has(each)) {
        break;
      }
      chain.push(each);
    }
    for (let length = 2; 2 * length <= chain.length; length++) {
      const round = chain.slice(0, length);
      if (round.every((flight, i) => isSameTrip(flight, chain[length + i]))) {
        for (const [i, flight] of round.entries()) {
          chain[length + i].times += flight.times;
          this.#flights.delete(flight);
        }
        return chain[length];
      }
    }
    return last;
  }

  /** @param {(flight: Flight) => boolean} isOver */
  #remove(isOver) {
    for (const flight of this.#flights) {
      if (isOver(flight)) {
        this.#flights.delete(flight);
        flight.cause = undefined; // A message that goes round all day would keep all its flights.
      }
    }
    for (const [copy, flight] of this.#latest) {
      if (!this.#flights.has(flight)) {
        this.#latest.delete(copy);
      }
    }
  }
}
