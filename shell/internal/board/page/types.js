// The shapes of what the server sends. A count is null where the broker does not tell it.

/**
 * @typedef {{name: string, type: string, builtIn: boolean}} Exchange
 * @typedef {{name: string, private: boolean, ready: number | null, unacked: number | null, in: number | null, out: number | null}} Queue
 * @typedef {{queue: string, client: string, tag: string, prefetch: number, unacked: number | null, active: boolean}} Consumer
 * @typedef {{from: string, to: string, kind: string, label: string}} Link
 * @typedef {{exchanges: Exchange[], queues: Queue[], consumers: Consumer[], links: Link[]}} Scene
 * @typedef {{exchange: string, key: string, headers: Record<string, unknown>, body: string}} Message
 * @typedef {'published' | 'delivered' | 'acked' | 'requeued' | 'rejected' | 'expired' | 'dead-lettered' | 'dropped'} MoveKind
 * @typedef {Message & {number: number, kind: MoveKind, client: string, consumer: string, queue: string, reason: string,
 *   queues: string[], links: Link[], size: number}} Move
 * @typedef {{name: string, lesson: string, task: string, stuck_seconds: number, hints: number, last_failure: string}} Student
 * @typedef {{students: Student[], wrong: {question: string, answer: string, students: number}[]}} Class
 * @typedef {{code: string, subject: string, text: string}} Finding
 * @typedef {{run: string, broker: string, vhost: string, vhosts: string[], scene: Scene | null, problem: string, moves: Move[] | null,
 *   lastMove: number, sampled: boolean, remark: string, canPublish: boolean, findings: Finding[] | null, class: Class | null,
 *   lit: {links: Link[], caption: string} | null}} State
 * @typedef {{lines: string[], links: Link[] | null}} Outcome
 */

/**
 * A box in the picture. Its id is its kind, a colon and its name.
 * @typedef {{id: string, kind: 'producer' | 'exchange' | 'queue' | 'consumer', name: string, detail: string}} Box
 * @typedef {{boxes: Box[], links: Link[], foldedInto: Map<string, string>}} Drawing
 * @typedef {{x: number, y: number}} Point
 */

export {};
