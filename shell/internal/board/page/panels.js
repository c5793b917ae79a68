// What stands around the picture: the header, the box to publish from and the findings.
/** @import {Message, State} from './types.js' */
import { showAnswer } from './detail.js';
import { byId, field, fill, html } from './dom.js';
import { ask } from './server.js';

/** @returns {Message} */
const typed = () => ({ exchange: field('exchange').value, key: field('key').value, headers: {}, body: field('body').value });

byId('publish').addEventListener('input', () => showAnswer('If it were sent', ask('explain', field('vhost').value, typed())));
byId('publish').addEventListener('submit', (event) => {
  event.preventDefault();
  showAnswer('Publish', ask('publish', field('vhost').value, typed()).then(({ lines }) => ({ lines, links: null })));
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
