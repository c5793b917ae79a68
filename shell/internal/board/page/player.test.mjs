// Tests the player and all that it is made of, on a clock that the tests turn. .ci/check-page runs them.
import assert from 'node:assert/strict';
import test from 'node:test';
import { mostMoveWeight, mostSceneWeight } from './log.js';
import { Player } from './player.js';
import { statusOf } from './status.js';
import { fateOf, mostStories } from './stories.js';

const sceneOf = (queues, consumers = []) => ({
  exchanges: [],
  links: [],
  queues: Object.entries(queues).map(([name, [ready, unacked]]) => ({ name, ready, unacked, waiting: [] })),
  consumers,
});

/** A server and a browser in one. What happens is handed to the player every 250 ms, and a frame is drawn every frameTime. */
class Room {
  player = new Player();
  now = 1_000_000;
  frameTime = 16;
  isWatched = true;
  scene = sceneOf({ jobs: [0, 0] });
  /** When each flight was first and last drawn. */
  drawn = new Map();
  leftOut = 0;
  missed = 0;
  #news = [];
  #seq = 0;

  happen(kind, number, more = {}) {
    const atQueue = kind === 'published' ? { client: 'shop', queue: '', queues: ['jobs'] } : { client: 'worker', queue: 'jobs', queues: [] };
    this.#news.push({
      seq: ++this.#seq, at: this.now, number, kind, label: `m${number}`, key: '', exchange: 'x', consumer: '', reason: '', links: [], times: 1, counts: {},
      ...atQueue, ...more,
    });
  }

  job(number) {
    ['published', 'delivered', 'acked'].forEach((kind) => this.happen(kind, number));
  }

  answer() {
    const { now, scene, missed } = this;
    this.leftOut += this.player.take({ now, sceneAt: now, scene, moves: this.#news.splice(0), missed, isEngine: true }, now, this.isWatched);
    this.missed = 0;
    return this;
  }

  wait(time, eachMillisecond = () => {}) {
    for (let i = 0; i < time; i++) {
      this.now++;
      eachMillisecond(i);
      if (this.now % 250 === 0) {
        this.answer();
      }
      if (this.isWatched && this.now % this.frameTime === 0) {
        for (const { flight } of this.player.frame(this.now)) {
          this.drawn.set(flight, { first: this.drawn.get(flight)?.first ?? this.now, last: this.now });
        }
      }
    }
  }

  flights(kind) {
    return [...this.drawn].filter(([flight]) => !kind || flight.kind === kind).map(([flight, times]) => ({ ...flight, ...times }));
  }

  lateness() {
    return Math.max(...this.flights().map((flight) => flight.last - flight.move.at));
  }

  fates() {
    return [...this.player.stories().all.values()].map((story) => fateOf(story).text);
  }

  figures() {
    const { scene } = this.player.moment();
    const [{ ready, unacked, waiting }] = scene.queues;
    return [`${ready}+${unacked}`, ...waiting.map((each) => each.label), ...scene.consumers.map((c) => `${c.client}:${c.unacked}`)].join(' ');
  }
}

const open = () => new Room().answer();
const counts = (ready, unacked) => ({ counts: { jobs: { ready, unacked } } });

for (const frameTime of [16, 100, 3000]) {
  test(`a burst of 200 has all its dots, with a frame each ${frameTime} ms`, () => {
    const room = Object.assign(open(), { frameTime });
    for (let n = 1; n <= 200; n++) {
      room.job(n);
    }
    room.wait(10_000);
    assert.deepEqual(['published', 'delivered', 'acked'].map((kind) => room.flights(kind).length), [200, 200, 200]);
    assert.ok(room.lateness() <= (frameTime < 250 ? 2000 : 2000 + frameTime), `${room.lateness()} ms late`);
  });
}

test('a burst is on time even if a busy machine draws three frames a second', () => {
  for (let delay = 0; delay < 300; delay += 50) {
    const room = Object.assign(open(), { frameTime: 300 });
    room.wait(delay);
    for (let n = 1; n <= 200; n++) {
      room.job(n);
    }
    room.wait(4000);
    const goneAfter = room.lateness() + room.frameTime;
    assert.ok(goneAfter <= 2000, `${goneAfter} ms late`);
  }
});

test('the list marks the last message before a gap', () => {
  const room = open();
  room.job(1);
  room.answer().missed = 3;
  room.job(3);
  assert.deepEqual([...room.answer().player.stories().all.values()].map((story) => story.precedesGap === true), [true, false]);
});

test('a live broker that is slow to answer gets a warning', () => {
  const warns = (age) => statusOf({ scene: sceneOf({}), now: age, sceneAt: 0, isEngine: false }, 0, '', false).isWarning;
  assert.deepEqual([6000, 39_000].map(warns), [false, true]);
});

test('random traffic is never two seconds late, and each dot follows its cause', () => {
  let seed = 1;
  const random = (n) => (seed = seed * 48271 % 2147483647) % n;
  const room = open();
  let sent = 0;
  room.wait(60_000, () => {
    for (let left = random(300) > 0 ? 0 : [1, 1, 1, 10, 10, 200][random(6)]; left > 0; left--) {
      room.happen('published', ++sent);
      for (let tries = random(3); tries > 0; tries--) {
        room.happen('delivered', sent, { client: `w${tries}` });
        room.happen('requeued', sent, { client: `w${tries}` });
      }
      room.happen('delivered', sent);
      room.happen('acked', sent);
    }
  });
  room.wait(3000);
  assert.ok(room.lateness() <= 2000, `${room.lateness()} ms late`);
  assert.equal(room.flights('acked').length, sent);
  const before = new Map();
  for (const flight of room.flights().sort((a, b) => a.move.seq - b.move.seq)) {
    assert.ok(flight.first >= (before.get(flight.move.number)?.last ?? 0));
    before.set(flight.move.number, flight);
  }
});

test("a fanout's deliveries leave at once, though one copy had further to go and another is busy", () => {
  const room = open();
  const links = [{ from: 'exchange:x', to: 'exchange:y' }, { from: 'exchange:y', to: 'queue:d' }];
  room.happen('published', 1, { queues: ['a', 'b', 'c', 'd'], links });
  for (const queue of 'abcd') {
    room.happen('delivered', 1, { queue, client: queue });
    room.happen(queue === 'a' ? 'requeued' : 'acked', 1, { queue, client: queue });
    room.wait(1);
  }
  room.wait(3000);
  assert.deepEqual(room.flights('published').at(-1).stops, ['producer:shop', 'exchange:x', 'exchange:y', 'queue:d']);
  const starts = room.flights('delivered').map((flight) => flight.first);
  assert.deepEqual(starts, Array(4).fill(starts[0]));
  assert.deepEqual(room.fates(), ['waiting in a · acked by b, c, d · requeued']);
});

test('a message that goes round is folded, and holds up nothing', () => {
  const room = open();
  room.happen('published', 1);
  room.wait(4000, () => ['delivered', 'requeued'].forEach((kind) => room.happen(kind, 1)));
  room.happen('purged', 1, { client: '' });
  room.job(2);
  room.wait(3000);
  assert.equal(room.flights('requeued').reduce((sum, flight) => sum + flight.times, 0), 4000);
  assert.ok(room.flights().length < 50, `${room.flights().length} dots`);
  assert.ok(room.lateness() <= 2000, `${room.lateness()} ms late`);
  assert.deepEqual(room.fates(), ['purged from jobs · requeued 4,000 times', 'acked by worker']);
});

test('a hidden tab keeps its rows, and no dots for later', () => {
  const room = Object.assign(open(), { isWatched: false });
  room.wait(10_000, (i) => i % 100 === 0 && room.job(i + 1));
  room.isWatched = true;
  room.wait(3000);
  assert.deepEqual([room.flights().length, room.fates().length], [0, 100]);
});

test('moves that come long after their time are counted as left out', () => {
  const room = open();
  room.job(1);
  room.now += 60_000;
  room.wait(3000);
  assert.deepEqual([room.flights().length, room.leftOut], [0, 3]);
});

/** Two jobs are sent, and a worker takes the first and dies, all between two scenes. */
function workerDies(room) {
  for (const [kind, number, after] of [['published', 1, [1, 0]], ['published', 2, [2, 0]], ['delivered', 1, [1, 1]], ['requeued', 1, [2, 0]]]) {
    room.now += 10;
    room.happen(kind, number, counts(...after));
  }
  room.now += 10;
  room.scene = sceneOf({ jobs: [2, 0] });
  return room.answer();
}

for (const [when, start] of [['while the page was open', open], ['before it was opened', () => new Room()]]) {
  test(`each step back has the figures and rows of then, of what happened ${when}`, () => {
    const room = workerDies(start());
    assert.deepEqual(room.player.moment().extras.gone.map((c) => c.client), ['worker']);
    const seen = [];
    for (let i = 0; i < 5; i++) {
      room.player.stepBack();
      seen.push([room.figures(), ...room.fates()]);
    }
    assert.deepEqual(seen, [
      ['2+0 m1 m2', 'waiting in jobs · requeued', 'waiting in jobs'],
      ['1+1 m2 worker:1', 'held by worker', 'waiting in jobs'],
      ['2+0 m1 m2', 'waiting in jobs', 'waiting in jobs'],
      ['1+0 m1', 'waiting in jobs'],
      ['0+0'],
    ]);
  });
}

test('a count from before the first move that is kept is unknown, not zero', () => {
  const room = new Room();
  room.happen('delivered', 1, counts(0, 1));
  room.answer().player.seek(0);
  assert.equal(room.figures(), 'null+null');
});

test('a pause holds everything, and playing on skips an idle hour and returns to now', () => {
  const room = open();
  room.player.pause();
  room.job(1);
  room.wait(1000);
  room.now += 3_600_000;
  room.job(2);
  room.wait(1000);
  assert.deepEqual([room.flights(), room.fates()], [[], []]);
  room.player.play();
  room.wait(8000);
  assert.deepEqual([room.flights().length, room.player.mode], [6, 'live']);
});

test('slow motion is a replay while something moves, and is of now otherwise', () => {
  const room = open();
  room.player.isSlow = true;
  room.job(1);
  room.wait(4000);
  assert.deepEqual([room.player.mode, room.fates()], ['playing', ['waiting in jobs']]);
  room.wait(10_000);
  assert.deepEqual([room.player.mode, room.player.isSlow, room.flights().length], ['live', true, 3]);
});

test('a page that opens after a flood says that its rows are a sample, but not if it has only missed older moves', () => {
  for (const [missed, fate] of [[9, 'waiting in jobs'], [10, 'last seen in jobs']]) {
    const room = Object.assign(new Room(), { missed });
    room.happen('published', 1, { seq: 10 });
    assert.deepEqual(room.answer().fates(), [fate]);
  }
});

test('a replay of more than the schedule holds leaves nothing out', () => {
  const room = Object.assign(new Room(), { frameTime: 100 });
  for (let n = 1; n <= 3000; n++) {
    room.job(n);
  }
  room.answer().player.seek(0);
  room.player.play();
  room.wait(60_000);
  assert.deepEqual([room.flights().length, room.player.mode], [9000, 'live']);
});

test('one message is played again by itself, and stays at its last move', () => {
  const room = new Room();
  [1, 2, 3].forEach((number) => room.job(number));
  room.answer().player.playAgain(2);
  room.wait(8000);
  assert.deepEqual([...new Set(room.flights().map((flight) => `${flight.move.label} ${flight.kind}`))], ['m2 published', 'm2 delivered', 'm2 acked']);
  assert.deepEqual([room.player.mode, room.fates().length], ['paused', 2]);
});

test('after a gap, a message is not said to be waiting still', () => {
  const room = open();
  room.happen('published', 1);
  room.answer().missed = 5;
  assert.deepEqual(room.answer().fates(), ['last seen in jobs']);
});

test('a long day keeps a bounded past, even while it is paused', () => {
  const room = open();
  room.player.pause();
  const queues = Object.fromEntries(Array.from({ length: 1000 }, (_, i) => [`q${i}`, [0, 0]]));
  for (let n = 1; n <= 50_000; n++) {
    room.job(n);
    if (n % 100 === 0) {
      room.now += 60_000;
      room.scene = sceneOf(queues);
      room.answer();
    }
  }
  const { log } = room.player;
  assert.ok(log.start > 0 && log.end - log.start <= mostMoveWeight && log.periods.length <= mostSceneWeight / 1000);
  room.player.play();
  room.wait(1000);
  assert.ok(room.player.position > log.start && room.flights().length > 0);
  room.player.goLive();
  assert.equal(room.fates().length, mostStories);
});

test('old figures have their real age', () => {
  const state = { scene: {}, now: 30_000, sceneAt: 30_000, isEngine: true, remark: '', problem: '' };
  assert.equal(statusOf(state, 200, '', false).text, '');
  assert.equal(statusOf({ ...state, isEngine: false, sceneAt: 6000 }, 1000, '', false).text, 'The figures are 25 s old.');
  assert.equal(statusOf(state, 9000, '', false).text, 'The figures are 9 s old. Out of date, and trying again: stompsh does not answer');
  assert.match(statusOf(state, 600_000, 'refused', false).text, /10 min old.*refused/);
});
