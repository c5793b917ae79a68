// Adds the class to the page, if the server has one: the teacher's Class tab, and the prediction that is put to everyone.
/** @import {ClassState} from './class-server.js' */
import * as address from './address.js';
import { gridSection, showGrid, showGridProblem } from './class-grid.js';
import { askButton, predictionSection, showPrediction } from './class-prediction.js';
import { fetchClass } from './class-server.js';
import { html } from './dom.js';

const askEvery = 500;
/** A server without a class may be started again with one. */
const askWithoutClassEvery = 10_000;

const tab = html('button', 'Class');
tab.id = 'show-class';
tab.hidden = true;
tab.ariaKeyShortcuts = 'c';

const isOpen = () => tab.ariaPressed === 'true';

/** @param {boolean} open */
function setOpen(open) {
  tab.ariaPressed = String(open);
  gridSection.hidden = !open;
  document.body.classList.toggle('shows-class', open);
}

/** @param {string} vhost */
function visit(vhost) {
  setOpen(false);
  if (vhost !== (address.get('vhost') || '/')) {
    address.set({ ...address.everything, vhost });
  }
}

let requests = 0;

/** Shows the class as it is now, and returns it. Of several answers that cross, only the latest is shown. */
async function refresh() {
  const request = ++requests;
  const state = await fetchClass(isOpen());
  if (request === requests) {
    show(state);
  }
  return state;
}

/** @param {ClassState | null} state */
function show(state) {
  tab.hidden = !state?.isTeacher;
  if (tab.hidden) {
    setOpen(false);
  }
  if (state?.students) {
    showGrid(state.students, state.wrong ?? [], visit);
  }
  showPrediction(state, { visit, refresh });
}

async function poll() {
  let wait = askEvery;
  try {
    wait = (await refresh()) ? askEvery : askWithoutClassEvery;
  } catch (error) {
    showGridProblem(`Out of date, and trying again: ${error instanceof Error ? error.message : error}`);
  }
  setTimeout(poll, wait);
}

tab.addEventListener('click', () => setOpen(!isOpen()));
document.querySelector('header .gap')?.after(tab, askButton);
document.querySelector('header')?.after(predictionSection, gridSection);
setOpen(false);
poll();
