// Requests to the server. Their URLs start from the page's own, which may hold a token but must not repeat a login.
/** @import {Message, Outcome, State} from './types.js' */

const base = `${location.origin}${location.pathname.replace(/[^/]*$/, '')}board/`;

/**
 * @param {string} path
 * @param {RequestInit} options
 */
async function call(path, options = {}) {
  const response = await fetch(base + path, { ...options, signal: AbortSignal.timeout(15_000) });
  if (!response.ok) {
    throw new Error((await response.text()).trim());
  }
  return response.json();
}

/**
 * @param {string} vhost
 * @param {number} after the last move that the page has
 * @returns {Promise<State>}
 */
export const fetchState = (vhost, after) => call(`state?${new URLSearchParams({ vhost, after: String(after) })}`);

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
