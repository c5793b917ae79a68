// Keeps what is being looked at in the page's URL, so that a reload, a bookmark and Back bring it back.

/**
 * The filter is text that was typed, and the focus is the id of a box that was chosen. The group is the id of a tile in their overview,
 * and unfold draws every box. Each is '' unless it is set.
 * @typedef {{vhost: string, filter: string, focus: string, group: string, unfold: string, theme: string}} Address
 */

/** The changes that lead back to the opening view of a vhost. */
export const everything = { filter: '', focus: '', group: '', unfold: '' };

/** @type {(() => void)[]} */
const listeners = [];

/** @param {keyof Address} name */
export const get = (name) => new URLSearchParams(location.search).get(name) ?? '';

/**
 * Changes the address and tells the listeners. Back undoes the change, unless it replaces the last one.
 * @param {Partial<Address>} changes
 */
export function set(changes, { replace = false } = {}) {
  const query = new URLSearchParams(location.search);
  const before = query.toString();
  for (const [name, value] of Object.entries(changes)) {
    if (value) {
      query.set(name, value);
    } else {
      query.delete(name);
    }
  }
  if (query.toString() !== before) {
    // A relative URL keeps the login that the page may have been opened with, as the browser demands.
    history[replace ? 'replaceState' : 'pushState'](null, '', `?${query}`);
    announce();
  }
}

/**
 * Calls the listener after each change, whether by set or by the browser's Back and Forward.
 * @param {() => void} listener
 */
export function onChange(listener) {
  listeners.push(listener);
}

function announce() {
  listeners.forEach((listener) => listener());
}

addEventListener('popstate', announce);
