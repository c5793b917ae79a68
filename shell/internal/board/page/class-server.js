// Requests about the class, and the shapes of their answers.

/**
 * @typedef {{name: string, heading: string, title: string, state: 'not begun' | 'begun' | 'skipped' | 'finished',
 *   saw_answer: boolean, current: boolean}} LessonMark
 * @typedef {{name: string, presence: 'enrolled' | 'here' | 'left', lesson: string, task: string, stuck_seconds: number,
 *   hints: number, last_failure: string, lessons: LessonMark[]}} Student
 * @typedef {{question: string, answer: string, students: number}} WrongAnswer
 * @typedef {{answer: string, students: number}} Share
 * @typedef {{id: string, stage: 'asked' | 'spread' | 'played', vhost: string, question: string, bindings: string[], queues: string[],
 *   answered: number, students: number, spread: Share[] | null, right_answer: string, bindings_changed: boolean,
 *   own_answer: string}} Prediction
 * @typedef {{isTeacher: boolean, prediction: Prediction | null, students: Student[] | null, wrong: WrongAnswer[] | null}} ClassState
 */
import { base, call } from './server.js';

export const csvURL = `${base}class.csv`;

/**
 * The answer is null if the server has no class.
 * @param {boolean} withStudents
 * @returns {Promise<ClassState | null>}
 */
export const fetchClass = (withStudents) => call(withStudents ? 'class?students' : 'class');

/**
 * @param {string} action
 * @param {object} body
 */
export const tellClass = (action, body) => call(`class/${action}`, { method: 'POST', body: JSON.stringify(body) });
