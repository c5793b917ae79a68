// The strip above the picture in which the teacher puts a prediction, students answer it, and all see the spread.
/** @import {ClassState, Prediction} from './class-server.js' */
import { tellClass } from './class-server.js';
import { field, fill, html } from './dom.js';

/** @typedef {{visit: (vhost: string) => void, refresh: () => Promise<unknown>}} Actions */

const nextSteps = { asked: 'Show the answers', spread: 'Send the message', played: 'Close' };

/** @type {Actions | undefined} */
let actions;
/** @type {Prediction | null} */
let shown = null;

/**
 * @param {string} tag
 * @param {string} id
 */
const part = (tag, id, text = '') => Object.assign(html(tag, text), { id });

/**
 * @param {string} id
 * @param {string} label
 */
const input = (id, label) => Object.assign(document.createElement('input'), { id, placeholder: label, ariaLabel: label, autocomplete: 'off' });

export const askButton = part('button', 'ask-class', 'Ask');
askButton.title = 'Put a prediction to the class';
askButton.ariaExpanded = 'false';
askButton.hidden = true;

const exchange = Object.assign(document.createElement('select'), { id: 'ask-exchange', ariaLabel: 'Exchange' });
const routingKey = input('ask-key', 'routing key');
const headers = input('ask-headers', 'headers, as name:text');
const askForm = part('form', 'ask');
askForm.hidden = true;
askForm.append(html('b', 'Which queues get a message to'), exchange, routingKey, headers, html('button', 'Ask the class'));

const question = part('p', 'question');
const bindings = part('ul', 'question-bindings');
const count = part('span', 'answered');
const next = part('button', 'next-stage');
const verdict = part('b', 'own-answer');
const standing = part('p', 'standing');
standing.role = 'status';
standing.append(count, verdict, next);
const choices = part('span', 'choices');
const answerButton = html('button');
const answerForm = part('form', 'answer');
answerForm.append(choices, answerButton);
const spread = part('ol', 'spread');
const current = part('div', 'current-prediction');
current.append(html('div', '', question, bindings, answerForm, standing), spread);
const problem = part('p', 'prediction-problem');
problem.role = 'alert';

export const predictionSection = part('section', 'prediction');
predictionSection.ariaLabel = 'A prediction for the class';
predictionSection.hidden = true;
predictionSection.append(askForm, current, problem);

/**
 * Returns whether the server has taken it.
 * @param {string} action
 * @param {object} body
 */
async function tell(action, body) {
  try {
    await tellClass(action, body);
    problem.textContent = '';
    await actions?.refresh();
    return true;
  } catch (error) {
    problem.textContent = error instanceof Error ? error.message : String(error);
    return false;
  }
}

/** @param {boolean} open */
function setAsking(open) {
  askButton.ariaExpanded = String(open);
  askForm.hidden = !open;
  problem.textContent = '';
  predictionSection.hidden = !open && !shown;
}

/** Offers the exchanges that the box to publish from has. */
function offerExchanges() {
  const chosen = exchange.value;
  const names = [...field('exchange').querySelectorAll('option')].map((option) => option.value);
  fill(exchange, names, (name) => new Option(name || '(default exchange)', name, false, name === chosen));
}

const ticked = () => [...choices.querySelectorAll('input')].filter((box) => box.checked).map((box) => box.value);

function nameAnswerButton() {
  answerButton.textContent = ticked().length > 0 ? 'Answer' : 'Answer: none';
}

askButton.addEventListener('click', () => {
  offerExchanges();
  setAsking(askButton.ariaExpanded !== 'true');
  exchange.focus();
});
askForm.addEventListener('submit', async (event) => {
  event.preventDefault();
  const query = new URLSearchParams({ vhost: field('vhost').value });
  if (await tell(`ask?${query}`, { exchange: exchange.value, key: routingKey.value, headers: headers.value })) {
    setAsking(false);
  }
});
answerForm.addEventListener('change', nameAnswerButton);
answerForm.addEventListener('submit', (event) => {
  event.preventDefault();
  tell('answer', { id: shown?.id, queues: ticked() });
});
next.addEventListener('click', (event) => {
  // The second click of a double click must not give the answer away.
  if (event.detail < 2) {
    tell('next', { id: shown?.id, stage: shown?.stage });
  }
});

/** @param {Prediction} p */
function verdictOf({ own_answer: own, right_answer: right, bindings_changed: changed }) {
  const mark = own === right ? '✓ ' : '✗ ';
  return [
    right && `It reaches: ${right}.`,
    changed && 'The bindings have changed since the question was put.',
    own && `${right ? mark : ''}You said: ${own}.`,
  ].filter(Boolean).join(' ');
}

/** @param {Prediction} p */
function showSpread(p) {
  const shares = (p.spread ?? []).map((share) => ({ ...share, of: p.answered, isRight: share.answer === p.right_answer }));
  fill(spread, shares, ({ answer, students, of, isRight }) => {
    const bar = html('i');
    bar.style.width = `${(100 * students) / Math.max(of, 1)}%`;
    const row = html('li', '', html('span', isRight ? `✓ ${answer}` : answer), html('b', String(students)), html('span', '', bar));
    row.classList.toggle('right', isRight);
    return row;
  });
}

/**
 * @param {Prediction} p
 * @param {boolean} isTeacher
 */
function showStage(p, isTeacher) {
  question.textContent = p.question;
  // The teacher's page has the picture. A student's shows their own vhost.
  fill(bindings, isTeacher ? [] : p.bindings, (text) => html('li', text));
  fill(choices, p.queues.map((name) => ({ name, id: p.id })), ({ name }) => {
    const box = Object.assign(document.createElement('input'), { type: 'checkbox', value: name });
    return html('label', '', box, html('span', name));
  });
  nameAnswerButton();
  answerForm.hidden = isTeacher || p.stage !== 'asked';
  count.textContent = `${p.answered} of ${p.students} answered`;
  verdict.textContent = verdictOf(p);
  next.hidden = !isTeacher;
  next.textContent = nextSteps[p.stage];
  showSpread(p);
}

/**
 * @param {ClassState | null} state
 * @param {Actions} given
 */
export function showPrediction(state, given) {
  const before = shown;
  actions = given;
  shown = state?.prediction ?? null;
  askButton.hidden = !state?.isTeacher;
  current.hidden = !shown;
  predictionSection.hidden = !shown && askForm.hidden;
  if (!askForm.hidden) {
    offerExchanges();
  }
  if (!state || !shown) {
    return;
  }
  if (shown.id !== before?.id || shown.stage !== before.stage) {
    problem.textContent = '';
    if (state.isTeacher && (before || shown.stage !== 'played')) {
      // The room must see the bindings, and then the route, even if the timeline was left in the past.
      given.visit(shown.vhost);
      field('now').click();
    }
  }
  showStage(shown, state.isTeacher);
}
