// Asks the server for news, and hands them to the picture and the panels.
/** @import {State} from './types.js' */
import * as address from './address.js';
import { byId, field } from './dom.js';
import { clearDots, clock, launch, step } from './dots.js';
import { forgetTravelled, noteTravelled } from './drawing.js';
import { showLit } from './lit.js';
import { clearMessages, listMessage, showPanels } from './panels.js';
import { draw } from './picture.js';
import { fetchState } from './server.js';

const askEvery = 250;
const retryAfter = 1000;

/** The last answer. It is undefined until there is one for this server and vhost. @type {State | undefined} */
let known;
let vhost = address.get('vhost');

/** @param {string} id */
const isPressed = (id) => byId(id).ariaPressed === 'true';

function redraw() {
  if (known?.scene) {
    draw(known.scene);
  }
}

function applyControls() {
  clock.paused = isPressed('pause');
  clock.speed = isPressed('slow') ? 0.25 : 1;
  redraw();
}

function startAfresh() {
  known = undefined;
  forgetTravelled();
  clearDots();
  clearMessages();
}

/** @param {string} name */
function visit(name) {
  if (name !== known?.vhost) {
    address.set({ vhost: name, filter: '', focus: '' });
  }
}

function followAddress() {
  document.documentElement.dataset.theme = address.get('theme');
  if (vhost !== address.get('vhost')) {
    vhost = address.get('vhost');
    startAfresh();
  }
}

/**
 * @param {State} state
 * @param {boolean} isSample
 */
function statusOf(state, isSample) {
  if (state.problem) {
    return `Out of date: ${state.problem}`;
  }
  return isSample ? 'The dots are a sample. The counts include every message.' : state.remark;
}

/** @param {State} state */
function take(state) {
  if (known && (known.run !== state.run || known.vhost !== state.vhost || known.lastMove > state.lastMove)) {
    startAfresh();
    return;
  }
  // What happened before the page was opened is listed, but not played.
  const plays = known !== undefined;
  const moves = state.moves ?? [];
  known = state;
  moves.forEach(noteTravelled);
  moves.forEach(listMessage);
  redraw();
  showPanels(state);
  showLit(state.lit);
  const { scene } = state;
  let isSample = plays && state.missed > 0;
  if (plays && scene) {
    for (const move of moves) {
      if (!launch(move, scene)) {
        isSample = true;
      }
    }
  }
  byId('status').textContent = statusOf(state, isSample);
}

async function poll() {
  const asked = vhost;
  try {
    const state = await fetchState(asked, known?.lastMove ?? 0);
    if (asked === vhost) {
      take(state);
    }
    setTimeout(poll, askEvery);
  } catch (error) {
    byId('status').textContent = `Out of date, and trying again: ${error instanceof Error ? error.message : error}`;
    setTimeout(poll, retryAfter);
  }
}

for (const button of document.querySelectorAll('[aria-pressed]')) {
  button.addEventListener('click', () => {
    button.ariaPressed = String(button.ariaPressed !== 'true');
    applyControls();
  });
}
byId('step').addEventListener('click', () => {
  byId('pause').ariaPressed = 'true';
  applyControls();
  step();
});
byId('theme').addEventListener('click', () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  address.set({ theme: isDark ? 'light' : 'dark' }, { replace: true });
});
byId('vhost').addEventListener('change', () => visit(field('vhost').value));
document.addEventListener('keydown', (event) => {
  const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  const control = document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key)}"]:not([hidden])`);
  if (control instanceof HTMLElement && !isTyping && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    control.focus();
    control.click();
  }
});

address.onChange(followAddress);
followAddress();
poll();
