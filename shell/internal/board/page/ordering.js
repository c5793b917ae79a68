// Orders the places in each column so that few links cross, by the barycentre and swapping steps of Sugiyama's method.

/**
 * A place in a column, for a box or for a link that passes through. Its neighbours are in the next columns on either side.
 * @typedef {{key: string, row: number, left: Slot[], right: Slot[]}} Slot
 */

const mostSweeps = 8;
/** How many slots may be ordered in fresh attempts, all told. A small picture gets many attempts, and a huge one none. */
const effort = 1500;
const mostAttempts = 40;

/** @param {Slot[]} column */
function renumber(column) {
  column.forEach((slot, row) => {
    slot.row = row;
  });
}

/**
 * @param {Slot[]} column
 * @param {(slot: Slot) => number} rankOf
 */
function sortBy(column, rankOf) {
  const ranks = new Map(column.map((slot) => [slot, rankOf(slot)]));
  column.sort((a, b) => (ranks.get(a) ?? 0) - (ranks.get(b) ?? 0));
  renumber(column);
}

/** @param {number[]} values */
export const meanOf = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** @param {Slot[][]} columns */
function crossingsOf(columns) {
  let crossings = 0;
  for (const column of columns) {
    /** The rows at which the links of the slots above end, in order. @type {number[]} */
    const ends = [];
    for (const slot of column) {
      for (const row of slot.right.map((next) => next.row).sort((a, b) => a - b)) {
        const at = ends.findLastIndex((end) => end <= row) + 1;
        crossings += ends.length - at;
        ends.splice(at, 0, row);
      }
    }
  }
  return crossings;
}

/**
 * Tells how many crossings go if two neighbours in a column change places.
 * @param {Slot} upper
 * @param {Slot} lower
 */
function gainOfSwap(upper, lower) {
  let gain = 0;
  for (const side of /** @type {const} */ (['left', 'right'])) {
    for (const a of upper[side]) {
      for (const b of lower[side]) {
        gain += Math.sign(a.row - b.row);
      }
    }
  }
  return gain;
}

/**
 * Moves each slot up or down to the row where it has the fewest crossings.
 * @param {Slot[]} column
 */
function sift(column) {
  const reach = 30;
  for (const slot of [...column]) {
    let best = { row: slot.row, gain: 0 };
    for (const step of [-1, 1]) {
      let gain = 0;
      for (let row = slot.row + step; column[row] && Math.abs(row - slot.row) <= reach; row += step) {
        gain += step * gainOfSwap(slot, column[row]);
        best = gain > best.gain ? { row, gain } : best;
      }
    }
    if (best.gain > 0) {
      column.splice(best.row, 0, ...column.splice(slot.row, 1));
      renumber(column);
    }
  }
}

/** @param {Slot[][]} columns */
const noted = (columns) => ({ columns: columns.map((column) => [...column]), crossings: crossingsOf(columns) });

/**
 * Returns the best order that it finds from the present one, which wins a tie.
 * @param {Slot[][]} columns
 */
function improve(columns) {
  let best = noted(columns);
  for (let sweep = 0; sweep < mostSweeps && best.crossings > 0; sweep++) {
    const side = sweep % 2 ? 'left' : 'right';
    const inTurn = side === 'left' ? columns : columns.toReversed();
    // The first pass only sifts, since that moves no box without need.
    for (const column of sweep > 0 ? inTurn : []) {
      const tied = column.filter((slot) => slot[side].length > 0);
      sortBy(tied, (slot) => meanOf(slot[side].map((other) => other.row)));
      column.splice(0, column.length, ...column.map((slot) => (slot[side].length > 0 ? /** @type {Slot} */ (tied.shift()) : slot)));
      renumber(column);
    }
    inTurn.forEach(sift);
    const found = noted(columns);
    best = found.crossings < best.crossings ? found : best;
  }
  return best;
}

/**
 * Orders the columns as a depth-first walk meets their slots, which keeps together what is linked.
 * @param {Slot[][]} columns
 * @param {(slots: Slot[]) => Slot[]} mix the order in which to try some slots
 */
function walk(columns, mix) {
  /** @type {Map<Slot, number>} */
  const met = new Map();
  const pending = mix(columns.flat()).toReversed();
  for (let slot = pending.pop(); slot; slot = pending.pop()) {
    if (!met.has(slot)) {
      met.set(slot, met.size);
      pending.push(...mix([...slot.right, ...slot.left]).toReversed());
    }
  }
  columns.forEach((column) => sortBy(column, (slot) => met.get(slot) ?? 0));
}

/** Returns a shuffle that is the same each time, so that every viewer gets the same picture. */
function seededShuffle() {
  let seed = 1;
  const next = () => (seed = (seed * 48271) % 2147483647);
  /** @param {Slot[]} slots */
  return (slots) => slots.map((slot) => ({ slot, lot: next() })).sort((a, b) => a.lot - b.lot).map(({ slot }) => slot);
}

/**
 * Puts the slots back in their earlier order. A new one goes beside what it is linked to, or else last.
 * @param {Slot[][]} columns
 * @param {Map<string, number>} earlier
 */
function restore(columns, earlier) {
  const heights = new Map(columns.flat().filter((slot) => earlier.has(slot.key)).map((slot) => [slot, earlier.get(slot.key) ?? 0]));
  for (const [slot, height] of heights) {
    [...slot.left, ...slot.right].filter((other) => !heights.has(other)).forEach((other) => heights.set(other, height + 1));
  }
  columns.forEach((column) => sortBy(column, (slot) => heights.get(slot) ?? Number.MAX_SAFE_INTEGER));
}

/**
 * Orders the columns in place, and returns how many crossings are left.
 * @param {Slot[][]} columns
 * @param {Map<string, number>} earlier how far down each slot was, by its key. That order stays unless another has fewer crossings.
 */
export function order(columns, earlier) {
  walk(columns, (slots) => slots);
  restore(columns, earlier);
  let best = improve(columns);
  const shuffle = seededShuffle();
  // A picture that people are looking at is rearranged only for a clear gain.
  const worthwhile = earlier.size > 0 ? 0.7 * best.crossings : Infinity;
  for (let attempt = Math.min(mostAttempts, effort / columns.flat().length); attempt >= 1 && best.crossings > 0; attempt--) {
    walk(columns, shuffle);
    const found = improve(columns);
    best = found.crossings < Math.min(best.crossings, worthwhile) ? found : best;
  }
  best.columns.forEach((column, i) => {
    columns[i].splice(0, column.length, ...column);
    renumber(column);
  });
  return best.crossings;
}
