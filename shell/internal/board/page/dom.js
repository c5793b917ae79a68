// Makes elements. They get their text only through textContent, so no name can become markup.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const field = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * @param {string} tag
 * @param {string} text
 * @param {Node[]} children
 */
export function html(tag, text = '', ...children) {
  const element = document.createElement(tag);
  element.textContent = text;
  element.append(...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {string} text
 */
export function svg(tag, attributes = {}, text = '') {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) {
    element.setAttribute(name, String(value));
  }
  element.textContent = text;
  return element;
}

/** @type {WeakMap<Element, string>} */
const shown = new WeakMap();

/**
 * Fills an element from items, unless they are the same as before, so that the focus stays where it is.
 * @template T
 * @param {Element} parent
 * @param {T[]} items
 * @param {(item: T) => Node} make
 */
export function fill(parent, items, make) {
  keep(parent, items, () => items.map(make));
}

/**
 * Keeps an element's children for as long as the facts that they show stay the same.
 * @param {Element} parent
 * @param {unknown} facts
 * @param {() => Node[]} make
 */
export function keep(parent, facts, make) {
  const signature = JSON.stringify(facts);
  if (shown.get(parent) !== signature) {
    shown.set(parent, signature);
    parent.replaceChildren(...make());
  }
}

/**
 * @param {string} text
 * @param {number} most
 */
export function shorten(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join('')}…` : text;
}

/**
 * Sets an element's text if it differs, so that a selection stays and a screen reader does not repeat it.
 * @param {Element} element
 * @param {string} text
 */
export function say(element, text) {
  if (element.textContent !== text) {
    element.textContent = text;
  }
}
