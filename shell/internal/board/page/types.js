// The shapes of what the server sends. A count is null where the broker does not tell it.

/**
 * @typedef {{name: string, type: string, builtIn: boolean}} Exchange
 * @typedef {{name: string, private: boolean, ready: number | null, unacked: number | null, in: number | null, out: number | null,
 *   trouble: string, waiting: {number: number, label: string}[] | null}} Queue
 * @typedef {{queue: string, client: string, tag: string, prefetch: number, unacked: number | null, active: boolean}} Consumer
 * @typedef {{from: string, to: string, kind: string, label: string}} Link
 * @typedef {{exchanges: Exchange[], queues: Queue[], consumers: Consumer[], links: Link[]}} Scene
 * @typedef {{exchange: string, key: string, headers: Record<string, unknown>, body: string}} Message
 * @typedef {{code: string, subject: string, text: string}} Finding
 * @typedef {{run: string, broker: string, vhost: string, vhosts: string[], scene: Scene | null, problem: string, moves: Move[],
 *   lastMove: number, missed: number, now: number, sceneAt: number, isEngine: boolean,
 *   remark: string, canPublish: boolean, findings: Finding[] | null,
 *   lit: {links: Link[], caption: string} | null}} State
 * @typedef {{lines: string[], links: Link[] | null}} Outcome
 */

/**
 * One step on a message's way. A delayed-message exchange gives 'delayed' in place of 'published', and later 'released' with the route.
 * A publish whose `queues` is empty has reached none. A delivery with a `reason` needs no acknowledgement, and so ends the story there.
 * On a live broker there are only publishes and deliveries, `counts` is empty, and a delivery may lack its `client` or its `queue`.
 * @typedef {'published' | 'delayed' | 'released' | 'delivered' | 'acked' | 'requeued' | 'rejected' | 'expired' | 'dead-lettered'
 *   | 'dropped' | 'purged'} MoveKind
 * @typedef {{seq: number, at: number, number: number, kind: MoveKind, client: string, consumer: string, queue: string, reason: string,
 *   queues: string[], links: Link[], exchange: string, key: string, label: string, size: number, times: number,
 *   counts: Record<string, {ready: number, unacked: number}>}} Move
 */

/**
 * All that is known of a message. `lines` are what `show` prints, and end by saying so if the body is `cut`. `story` has a line for
 * each step, and `links` all that it has taken. `why` explains its first route with the bindings that missed, and may be empty.
 * @typedef {{number: number, lines: string[], size: number, cut: boolean, story: string[], links: Link[], why: string[]}} Detail
 */

/**
 * An answer as it is sent, which only server.js sees. A step has, for each list of the scene that has changed, its edits in order.
 * @typedef {Record<string, {at: number, remove: number, insert?: unknown[]}[]>} Step
 * @typedef {{now: number, sceneAt: number, version: string, scene?: Scene, changes?: Step[], moves?: Move[], lastMove: number,
 *   missed?: number, unrecorded?: number, digest: string, state?: Partial<State>}} News
 */

/**
 * A box in the picture. Its id is its kind, a colon and its name. A box for one queue or several has their figures.
 * @typedef {{id: string, kind: 'producer' | 'exchange' | 'queue' | 'consumer', name: string, detail: string, queues: Queue[],
 *   isGone?: boolean}} Box
 * @typedef {{boxes: Box[], links: Link[], foldedInto: Map<string, string>}} Drawing
 * @typedef {{x: number, y: number}} Point
 * @typedef {Point & {width: number, height: number}} Rect its point is its middle
 */

export {};
