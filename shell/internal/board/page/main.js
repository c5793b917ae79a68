// Asks the server for news, gives them to the player, and shows the moment that the player is at.
/** @import {State} from './types.js' */
/** @import {Moment} from './moment.js' */
import * as address from './address.js';
import { chosen, closeDetail, showMessage } from './detail.js';
import { byId, field, say } from './dom.js';
import { drawDots } from './dots.js';
import { showLit } from './lit.js';
import { showPanels } from './panels.js';
import { draw } from './picture.js';
import { Player } from './player.js';
import { markRow, onChoose, showRows } from './rows.js';
import { fetchState } from './server.js';
import { statusOf } from './status.js';
import { connectTimeline, showTimeline } from './timeline.js';

const askEvery = 250;
const retryAfter = 1000;
/** How long the page says that it shows a sample, after a move was last left out. */
const sampleFor = 5000;

/** The last answer. It is undefined until there is one for this server and vhost. @type {State | undefined} */
let known;
let knownAt = performance.now();
let failure = '';
let leftOutAt = -Infinity;
let vhost = address.get('vhost');
let player = new Player();
/** @type {Moment | undefined} */
let moment;

/** Shows what changes with time alone, so that ages stay true while the server is silent. */
function showAges() {
  const silence = performance.now() - knownAt;
  const { text, isWarning, isStale } = statusOf(known, silence, failure, performance.now() - leftOutAt < sampleFor);
  say(byId('status'), text);
  byId('status').classList.toggle('warning', isWarning);
  document.body.classList.toggle('stale', isStale);
  showTimeline(player, moment, (known?.now ?? 0) + silence, known?.isEngine ?? true);
}

function showMoment() {
  const last = moment;
  moment = player.moment();
  if (moment && (moment.scene !== last?.scene || JSON.stringify(moment.extras) !== JSON.stringify(last.extras))) {
    draw(moment.scene, moment.extras);
  }
  showRows(player.stories());
  markRow(chosen);
  showAges();
}

function startAfresh() {
  known = undefined;
  leftOutAt = -Infinity;
  player = new Player();
  closeDetail();
  showLit(null);
  showMoment();
}

function followAddress() {
  document.documentElement.dataset.theme = address.get('theme');
  if (vhost !== address.get('vhost')) {
    vhost = address.get('vhost');
    startAfresh();
  }
}

/** @param {State} state */
function take(state) {
  if (known && (known.run !== state.run || known.vhost !== state.vhost || known.lastMove > state.lastMove)) {
    startAfresh();
    return;
  }
  const leftOut = player.take(state, performance.now(), !document.hidden);
  if (known && leftOut + state.missed > 0) {
    leftOutAt = performance.now();
  }
  known = state;
  knownAt = performance.now();
  if (state.moves.some((move) => move.number === chosen)) {
    showMessage(state.vhost, chosen, player.linksOf(chosen));
  }
  showMoment();
  showPanels(state);
  showLit(state.lit);
}

async function poll() {
  const asked = player;
  try {
    const state = await fetchState(vhost, known?.lastMove ?? 0);
    failure = '';
    if (asked === player) {
      take(state);
    }
    setTimeout(poll, askEvery);
  } catch (error) {
    failure = error instanceof Error ? error.message : String(error);
    showAges();
    setTimeout(poll, retryAfter);
  }
}

function frame() {
  requestAnimationFrame(frame);
  const { position, reach, mode } = player;
  const dots = player.frame(performance.now());
  if (position !== player.position || reach !== player.reach || mode !== player.mode) {
    showMoment();
  }
  drawDots(dots);
}

/** @param {(player: Player) => void} change */
function act(change) {
  change(player);
  showMoment();
}

connectTimeline(act);
onChoose((number) => {
  field('again').disabled = !known?.isEngine || !player.has(number);
  showMessage(known?.vhost ?? vhost, number, player.linksOf(number));
});
byId('again').addEventListener('click', () => act(() => player.playAgain(chosen)));
byId('theme').addEventListener('click', () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  address.set({ theme: isDark ? 'light' : 'dark' }, { replace: true });
});
byId('vhost').addEventListener('change', () => address.set({ ...address.everything, vhost: field('vhost').value }));
document.addEventListener('keydown', (event) => {
  const { target } = event;
  const takesText = target instanceof HTMLSelectElement || (target instanceof HTMLInputElement && target.type !== 'range');
  if ((takesText && event.key !== 'Escape') || event.ctrlKey || event.metaKey || event.altKey) {
    return;
  }
  const controls = document.querySelectorAll(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`);
  // Escape closes the detail before it leaves a filter.
  const control = [...controls].findLast((each) => each.checkVisibility());
  if (control instanceof HTMLElement) {
    event.preventDefault();
    control.focus();
    control.click();
  }
});

address.onChange(followAddress);
followAddress();
setInterval(showAges, 500);
requestAnimationFrame(frame);
poll();
