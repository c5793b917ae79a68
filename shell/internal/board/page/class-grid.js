// The Class tab: a row for each student and a column for each lesson, and below that who needs help with what.
/** @import {LessonMark, Student, WrongAnswer} from './class-server.js' */
import { csvURL } from './class-server.js';
import { fill, html } from './dom.js';

const stuckAfterMinutes = 3;
/** A class of more than this is split in two, which stand side by side where there is room. */
const mostInOneGrid = 15;

const signs = { 'not begun': '·', begun: '○', skipped: '»', finished: '✓' };

/**
 * @param {string} tag
 * @param {string} id
 */
const part = (tag, id) => Object.assign(html(tag), { id });

/** @param {Pick<LessonMark, 'state' | 'saw_answer' | 'current'>} mark */
function sign({ state, saw_answer: sawAnswer, current }) {
  const showsAnswer = sawAnswer && state !== 'skipped';
  const element = html('span', signs[state], ...(showsAnswer ? [html('sup', '*')] : []));
  element.className = `mark ${state.replace(' ', '-')}`;
  element.classList.toggle('saw-answer', showsAnswer);
  element.classList.toggle('current', current);
  return element;
}

/**
 * @param {string} words
 * @param {LessonMark['state']} state
 */
const key = (words, state, more = {}) => html('span', '', sign({ state, saw_answer: false, current: false, ...more }), html('span', ` ${words}`));

const summary = part('b', 'class-summary');
summary.role = 'status';
const save = Object.assign(document.createElement('a'), { id: 'save-class', href: csvURL, download: 'class.csv', textContent: 'Save as CSV' });
const legend = part('div', 'class-legend');
legend.append(
  summary, key('finished', 'finished'), key('saw an answer', 'finished', { saw_answer: true }), key('skipped a task', 'skipped'),
  key('begun', 'begun'), key('there now', 'begun', { current: true }), save,
);
const grids = part('div', 'students');
const details = part('tbody', 'at-work');
const wrongAnswers = part('ol', 'wrong');
const detailsHeading = html('tr', '', ...['Student', 'Lesson', 'Task', 'For', 'Hints', 'Last failure'].map((title) => html('th', title)));

export const gridSection = part('section', 'class');
gridSection.tabIndex = 0;
gridSection.ariaLabel = 'The class';
gridSection.append(
  legend, grids,
  html('h2', 'Commonest wrong answers'), wrongAnswers,
  html('h2', 'Longest at a task first'), html('table', '', html('thead', '', detailsHeading), details),
);

/** @typedef {Pick<Student, 'name' | 'presence' | 'lessons'> & {minutes: number}} Row */

/** @param {Student} student */
const minutesOf = (student) => Math.floor(student.stuck_seconds / 60);

/** @param {Row} row */
function nowOf({ presence, minutes }) {
  if (presence !== 'here') {
    return presence === 'left' ? 'left' : 'not in';
  }
  return minutes >= stuckAfterMinutes ? `${minutes} min` : '';
}

/**
 * @param {Row} row
 * @param {(vhost: string) => void} visit
 */
function rowOf(row, visit) {
  const name = html('button', row.name);
  name.title = row.name;
  name.addEventListener('click', () => visit(row.name));
  const cells = row.lessons.map((mark) => {
    const cell = html('td', '', sign(mark));
    cell.title = `${mark.title}: ${mark.state}${mark.saw_answer ? ', saw an answer' : ''}`;
    cell.ariaLabel = cell.title;
    return cell;
  });
  const element = html('tr', '', html('th', '', name), ...cells, html('td', nowOf(row)));
  element.className = row.presence;
  return element;
}

/**
 * @param {Row[]} rows
 * @param {(vhost: string) => void} visit
 */
function gridOf(rows, visit) {
  const lessons = rows[0]?.lessons ?? [];
  const headings = lessons.map(({ heading, title }) => Object.assign(html('th', heading), { title }));
  const head = html('thead', '', html('tr', '', html('th'), ...headings, html('th')));
  const table = html('table', '', head, html('tbody', '', ...rows.map((row) => rowOf(row, visit))));
  table.style.setProperty('--lessons', String(lessons.length));
  return table;
}

/** @param {Student[]} students */
function summaryOf(students) {
  if (students.length === 0) {
    return 'Nobody has enrolled yet';
  }
  const count = (/** @type {Student['presence']} */ presence) => students.filter((s) => s.presence === presence).length;
  return `${count('here')} here, ${count('left')} left`;
}

/**
 * @param {Student[]} students
 * @param {WrongAnswer[]} wrong
 * @param {(vhost: string) => void} visit
 */
export function showGrid(students, wrong, visit) {
  summary.textContent = summaryOf(students);
  // Whole minutes keep the rows the same from one answer to the next, so that they are seldom rebuilt.
  const rows = students.map((s) => ({ name: s.name, presence: s.presence, lessons: s.lessons, minutes: minutesOf(s) }));
  const half = rows.length > mostInOneGrid ? Math.ceil(rows.length / 2) : rows.length;
  fill(grids, [rows.slice(0, half), rows.slice(half)].filter((some) => some.length > 0), (some) => gridOf(some, visit));
  const texts = students
    .filter((s) => s.lesson)
    .toSorted((a, b) => minutesOf(b) - minutesOf(a) || Number(Boolean(b.task)) - Number(Boolean(a.task)))
    .map((s) => [s.name, s.lesson, s.task, s.task ? `${minutesOf(s)} min` : '', String(s.hints), s.last_failure]);
  fill(details, texts, (cells) => html('tr', '', ...cells.map((text) => Object.assign(html('td', text), { title: text }))));
  fill(wrongAnswers, wrong, (w) => html('li', '', html('b', `“${w.answer}”, said by ${w.students}`), html('span', ` ${w.question}`)));
}

/** @param {string} text */
export function showGridProblem(text) {
  summary.textContent = text;
}
