// Says in what way the picture is less than the whole truth of now.
/** @import {State} from './types.js' */
import { duration } from './words.js';

/** Figures are called old after this many milliseconds. A live broker's always have their age. */
const oldAfter = 2000;
/** This is three of RabbitMQ's usual intervals for statistics. A cluster with a silent node takes that long to answer. */
const warnAfter = 15_000;

/**
 * @param {State | undefined} state the last answer
 * @param {number} silence how many milliseconds ago that was asked for
 * @param {string} failure why the last request failed, or ''
 * @param {boolean} isSample
 */
export function statusOf(state, silence, failure, isSample) {
  const age = state?.scene ? state.now - state.sceneAt + silence : undefined;
  const figures = age === undefined ? '' : `The figures are ${duration(age)} old.`;
  const problem = failure || (silence > 2 * oldAfter ? 'stompsh does not answer' : state?.problem);
  if (problem) {
    return { text: `${figures} Out of date, and trying again: ${problem}`.trim(), isWarning: true, isStale: true };
  }
  const parts = [
    !state?.isEngine || (age ?? 0) > oldAfter ? figures : '',
    isSample ? 'The dots and rows are a sample. The counts include every message.' : '',
    state?.remark,
  ];
  return { text: parts.filter(Boolean).join(' '), isWarning: isSample || (age ?? 0) > warnAfter, isStale: false };
}
