// Requests to the server. Their URLs start from the page's own, which may hold a token but must not repeat a login.
/** @import {Detail, Message, News, Outcome, Scene, State, Step} from './types.js' */

export const base = `${location.origin}${location.pathname.replace(/[^/]*$/, '')}board/`;

/**
 * @param {string} path
 * @param {RequestInit} options
 */
export async function call(path, options = {}) {
  const response = await fetch(base + path, { ...options, signal: AbortSignal.timeout(15_000) });
  if (!response.ok) {
    throw new Error((await response.text()).trim());
  }
  return response.json();
}

/**
 * Returns the scene after a step. The lists that it leaves alone, and the items, are the same objects as before.
 * @param {Scene} scene
 * @param {Step} step
 * @returns {Scene}
 */
function advance(scene, step) {
  /** @type {Record<string, unknown[]>} */
  const lists = { ...scene };
  for (const [name, edits] of Object.entries(step)) {
    /** @type {unknown[]} */
    const list = [];
    let next = 0;
    for (const { at, remove, insert = [] } of edits) {
      while (list.length < at) {
        list.push(lists[name][next++]);
      }
      next += remove;
      insert.forEach((item) => list.push(item));
    }
    lists[name] = list.concat(lists[name].slice(next));
  }
  return /** @type {Scene} */ (lists);
}

/** The last answer, and the whole that it led to. @type {{news: News, state: State} | undefined} */
let last;

/**
 * The server sends only what has changed since the last answer. This returns the whole.
 * @param {string} vhost
 * @param {number} after the last move that the page has
 * @returns {Promise<State>}
 */
export async function fetchState(vhost, after) {
  const had = last;
  const goesOn = had !== undefined && after === had.news.lastMove && (vhost === had.state.vhost || !had.state.vhosts.includes(vhost));
  const question = new URLSearchParams({ vhost, version: had?.news.version ?? '', digest: had?.news.digest ?? '' });
  if (goesOn || after > 0) {
    question.set('after', String(after));
    question.set('unrecorded', String(had?.news.unrecorded ?? 0));
  }
  /** @type {News} */
  const news = await call(`state?${question}`);
  const { now, sceneAt, lastMove, moves = [], missed = 0, changes = [] } = news;
  const before = news.version ? had?.state.scene : undefined;
  const scene = news.scene ?? (before ? changes.reduce(advance, before) : null);
  const state = /** @type {State} */ ({ ...(news.state ?? had?.state), now, sceneAt, scene, moves, lastMove, missed });
  last = { news, state };
  return state;
}

/**
 * It fails, with the server's reason, if the message is no longer kept or may not be read.
 * @param {string} vhost
 * @param {number} number
 * @returns {Promise<Detail>}
 */
export const fetchMessage = (vhost, number) => call(`message?${new URLSearchParams({ vhost, number: String(number) })}`);

/**
 * @param {'explain' | 'publish'} action
 * @param {string} vhost
 * @param {Message} message
 * @returns {Promise<Outcome>}
 */
export async function ask(action, vhost, message) {
  try {
    return await call(`${action}?${new URLSearchParams({ vhost })}`, { method: 'POST', body: JSON.stringify(message) });
  } catch (error) {
    return { lines: [error instanceof Error ? error.message : String(error)], links: null };
  }
}
