// Lists the latest messages, each in one row with its fate so far.
/** @import {Stories, Story} from './stories.js' */
import { byId, html } from './dom.js';
import { fateOf } from './stories.js';
import { glyphs } from './words.js';

/** By the message's number. copies are those that the row tells of. @type {Map<number, {row: HTMLElement, copies?: Story['copies'], isPartial?: boolean}>} */
const listed = new Map();

/**
 * @param {string} tag
 * @param {string} className
 */
const part = (tag, className, text = '') => Object.assign(html(tag, text), { className });

/** @param {Story} story */
function rowOf({ number, label, key }) {
  const button = html('button', '', html('b'), part('span', 'label', label), part('span', 'key', key === label ? '' : key), part('span', 'fate'));
  button.dataset.number = String(number);
  return html('li', '', button);
}

/**
 * Rows that stay are not made anew, so that the focus and a click that is under way are not lost.
 * @param {Stories} stories
 */
export function showRows({ all }) {
  for (const [number, { row }] of listed) {
    if (!all.has(number)) {
      row.remove();
      listed.delete(number);
    }
  }
  const list = byId('messages');
  /** @type {Element | null} */
  let older = null;
  for (const story of all.values()) {
    const shown = listed.get(story.number) ?? { row: rowOf(story) };
    listed.set(story.number, shown);
    if (!shown.row.isConnected || shown.row.nextElementSibling !== older) {
      list.insertBefore(shown.row, older);
    }
    older = shown.row;
    shown.row.classList.toggle('before-gap', story.precedesGap === true);
    if (shown.copies !== story.copies || shown.isPartial !== story.isPartial) {
      shown.copies = story.copies;
      shown.isPartial = story.isPartial;
      const { kind, text } = fateOf(story);
      const [mark, , , fate] = shown.row.children[0].children;
      mark.className = kind;
      mark.textContent = glyphs[kind] || '●';
      fate.textContent = text;
    }
  }
}

/** @param {number} number of the message whose detail is open, or 0 */
export function markRow(number) {
  byId('messages').querySelector('[aria-current]')?.removeAttribute('aria-current');
  listed.get(number)?.row.children[0].setAttribute('aria-current', 'true');
}

/** @param {(number: number) => void} listener */
export function onChoose(listener) {
  byId('messages').addEventListener('click', ({ target }) => {
    const button = target instanceof Element ? target.closest('button') : null;
    if (button) {
      listener(Number(button.dataset.number));
    }
  });
}
