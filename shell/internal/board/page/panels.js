// The lists beside the picture: the last messages, the box to publish from and the findings.
/** @import {Message, Move, State} from './types.js' */
import { byId, field, fill, html } from './dom.js';
import { glyphs } from './dots.js';
import { light } from './picture.js';
import { ask, fetchMessage } from './server.js';

const mostMessages = 30;

/** The row of each listed message, by its number, the oldest first. @type {Map<number, HTMLElement>} */
const listed = new Map();
let questions = 0;

/**
 * Shows the route of a message below some lines. Of several questions, only the latest is answered.
 * @param {Message} message
 * @param {string[]} heading
 */
async function explain({ exchange, key, headers }, heading) {
  const question = ++questions;
  const outcome = await ask('explain', field('vhost').value, { exchange, key, headers, body: '' });
  if (question === questions) {
    byId('detail').textContent = [...heading, ...outcome.lines].join('\n');
    light(outcome.links ?? []);
  }
}

/** @param {Move} move */
async function describe(move) {
  const { lines, story, why, links } = await fetchMessage(field('vhost').value, move.number);
  byId('detail').textContent = [...lines, '', ...story, '', ...why].join('\n');
  light(links);
}

export function clearMessages() {
  listed.clear();
  byId('messages').replaceChildren();
}

/** @param {Move} move */
export function listMessage(move) {
  let row = listed.get(move.number);
  if (!row) {
    const button = html('button', '', html('b'), html('span', ` ${move.key} ${move.label}`));
    button.addEventListener('click', () => describe(move));
    row = html('li', '', button);
    listed.set(move.number, row);
    byId('messages').prepend(row);
  }
  const fate = move.kind === 'published' && move.queues.length === 0 ? 'dropped' : move.kind;
  const mark = /** @type {HTMLElement} */ (row.querySelector('b'));
  mark.className = fate;
  mark.textContent = glyphs[fate] || '●';
  row.title = `${fate} ${move.reason}`;
  for (const [number, old] of [...listed].slice(0, -mostMessages)) {
    old.remove();
    listed.delete(number);
  }
}

/** @returns {Message} */
const typed = () => ({ exchange: field('exchange').value, key: field('key').value, headers: {}, body: field('body').value });

byId('publish').addEventListener('input', () => explain(typed(), []));
byId('publish').addEventListener('submit', async (event) => {
  event.preventDefault();
  const outcome = await ask('publish', field('vhost').value, typed());
  questions++; // An explanation that is still on its way must not replace this outcome.
  byId('detail').textContent = outcome.lines.join('\n');
  light([]);
});

/**
 * @param {string} id
 * @param {string[]} names
 */
function offer(id, names, chosen = field(id).value) {
  fill(byId(id), names, (name) => new Option(name || '(default exchange)', name));
  if (names.includes(chosen) && field(id).value !== chosen) {
    field(id).value = chosen;
  }
}

/** @param {State} state */
export function showPanels(state) {
  byId('broker').textContent = state.broker;
  offer('vhost', state.vhosts, state.vhost);
  offer('exchange', state.scene?.exchanges.map((x) => x.name) ?? []);
  byId('publish').hidden = !state.canPublish;
  fill(byId('findings'), state.findings?.toReversed() ?? [], (f) => html('li', `${f.code}: ${f.subject}: ${f.text}`));
}
