// The panel that shows one message, or what the box to publish from has to say, and lights its route.
/** @import {Link, Outcome} from './types.js' */
import { byId, fill, html, say } from './dom.js';
import { light } from './picture.js';
import { markRow } from './rows.js';
import { fetchMessage } from './server.js';
import { figure } from './words.js';

/** Of several questions, only the latest is answered. */
let questions = 0;
/** The number of the message that is shown, or 0. */
export let chosen = 0;

/**
 * @param {string} title
 * @param {Promise<Outcome & {note?: string}>} answer
 */
export async function showAnswer(title, answer, number = 0) {
  const question = ++questions;
  if (number !== chosen) {
    byId('detail-lines').scrollTop = 0;
  }
  chosen = number;
  markRow(number);
  const { lines, links, note = '' } = await answer;
  if (question !== questions) {
    return;
  }
  byId('detail').hidden = false;
  byId('detail').classList.toggle('message', number > 0);
  byId('detail-title').textContent = title;
  say(byId('detail-note'), note);
  fill(byId('detail-lines'), lines, (line) => html('div', `${line}\n`));
  light(links ?? []);
}

/**
 * @param {string} vhost
 * @param {number} number
 * @param {Link[]} followed the links that its dots have followed. The server's route has only those between exchanges and queues.
 */
export function showMessage(vhost, number, followed) {
  const answer = fetchMessage(vhost, number).then(
    ({ lines, story, why, links, cut, size }) => ({
      // What happened comes first, since a long body would push it out of view.
      lines: [...story, '', ...lines, '', ...why],
      links: [...links, ...followed],
      note: cut ? `Only the start of its ${figure(size)} bytes is shown.` : '',
    }),
    (error) => ({ lines: [error.message], links: null }),
  );
  return showAnswer(`Message ${number}`, answer, number);
}

export function closeDetail() {
  questions++;
  chosen = 0;
  markRow(0);
  if (!byId('detail').hidden) {
    byId('detail').hidden = true;
    byId('detail').classList.remove('message');
    light([]);
  }
}

byId('close-detail').addEventListener('click', closeDetail);
