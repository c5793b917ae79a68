// Sizes and draws one box: its name, its figures, and for a queue its verdict and its messages waiting in line.
/** @import {Box, Queue, Rect} from './types.js' */
import { keep, svg } from './dom.js';
import { figure, totalOf, troubleOf } from './drawing.js';
import { fitProse, fonts, lineHeight, widestOf, widthOf } from './lettering.js';

/**
 * How much room things get. A window that is too small for one style gets the next.
 * A link bends in the gap between two columns, and then runs level to its box, which leaves room for a dot's label.
 * @typedef {{nameWidth: number, keyWidth: number, lines: number, font: string, padding: number, waitingHeight: number, stacksFigures: boolean,
 *   gap: number, shortestRun: number, keepsEmptyColumns: boolean}} Style
 * @type {Style[]}
 */
export const styles = [
  {
    font: fonts.name, nameWidth: 260, keyWidth: 220, lines: 2, padding: 16, waitingHeight: 22, stacksFigures: false,
    gap: 44, shortestRun: 40, keepsEmptyColumns: true,
  },
  {
    font: fonts.smallName, nameWidth: 200, keyWidth: 150, lines: 2, padding: 10, waitingHeight: 8, stacksFigures: false,
    gap: 28, shortestRun: 12, keepsEmptyColumns: false,
  },
  {
    font: fonts.smallName, nameWidth: 104, keyWidth: 96, lines: 3, padding: 7, waitingHeight: 8, stacksFigures: true,
    gap: 16, shortestRun: 9, keepsEmptyColumns: false,
  },
];

/** The gap between two boxes, which has room for the half of a verdict that stands above its box. */
export const rowGap = 17;

const corners = { producer: 24, exchange: 12, queue: 3, consumer: 24 };

/**
 * A queue's rate comes and goes, so it is shown only where it needs no room of its own.
 * @param {Box} box
 * @param {Style} style
 */
function detailOf(box, style) {
  const parts = box.detail.split(' · ').filter(Boolean).slice(0, 2);
  return style.stacksFigures || parts.length === 0 ? parts : [parts.join(' · ')];
}

/**
 * @param {Box} box
 * @param {string[]} name
 * @param {Style} style
 */
export function sizeOf(box, name, style) {
  const detail = detailOf(box, style);
  // There is room for two digits at least, so that the boxes stay put while the figures change.
  const figures = detail.map((line) => line.replace(/\d/g, '0').replace(/\b0\b/g, '00'));
  const isQueue = box.kind === 'queue';
  return {
    width: Math.max(widestOf(name, style.font), widestOf(figures), isQueue ? style.nameWidth * 0.8 : 40) + 2 * style.padding,
    height: Math.max(2, name.length + detail.length) * lineHeight + (isQueue ? style.waitingHeight + 14 : 10),
  };
}

const cardGap = 3;
const blankWidth = 7;

/** @param {string} text */
const cardWidth = (text) => widthOf(text) + 8;

/**
 * Returns a card for each of the first messages, and one that counts the rest.
 * @param {NonNullable<Queue['waiting']>} known
 * @param {number} ready
 * @param {number} width
 */
function namedCards(known, ready, width) {
  const named = known.map(({ number, label }) => ({ text: label.trim() && widthOf(label) < width / 2 ? label : `#${number}`, title: `#${number} ${label}` }));
  for (let count = named.length; ; count--) {
    const rest = figure(ready - count);
    const cards = [...named.slice(0, count), ...(count < ready ? [{ text: `+${rest}`, title: `${rest} more` }] : [])];
    if (count === 0 || cards.reduce((sum, card) => sum + cardWidth(card.text) + cardGap, -cardGap) <= width) {
      return cards;
    }
  }
}

/**
 * Draws the ready messages, with the next to leave at the right. A line that has no room for all of them ends in a count or in dots.
 * @param {Queue[]} queues
 * @param {{width: number, bottom: number, height: number}} room
 */
function waitingLine(queues, { width, bottom, height }) {
  const ready = totalOf(queues, 'ready');
  const top = bottom - height + 2;
  const line = svg('g', { class: 'waiting' });
  if (ready === null) {
    return line;
  }
  if (ready === 0) {
    line.append(svg('path', { class: 'rail', d: `M ${-width / 2} ${top + height / 2} h ${width}` }));
  }
  const known = queues.length === 1 && height >= lineHeight ? queues[0].waiting?.slice(0, ready) ?? [] : [];
  const cardHeight = Math.max(blankWidth, height - 3);
  let right = width / 2;
  if (known.length > 0) {
    for (const { text, title } of namedCards(known, ready, width)) {
      const card = svg('g');
      card.append(
        svg('title', {}, title),
        svg('rect', { x: right - cardWidth(text), y: top, width: cardWidth(text), height: cardHeight, rx: 3 }),
        svg('text', { x: right - cardWidth(text) / 2, y: top + cardHeight / 2 }, text),
      );
      line.append(card);
      right -= cardWidth(text) + cardGap;
    }
    return line;
  }
  const places = Math.floor((width + cardGap) / (blankWidth + cardGap));
  const blanks = ready <= places ? ready : places - 2;
  for (let i = 0; i < blanks; i++, right -= blankWidth + cardGap) {
    line.append(svg('rect', { x: right - blankWidth, y: top, width: blankWidth, height: cardHeight, rx: 1.5 }));
  }
  if (blanks < ready) {
    line.append(svg('path', { class: 'more', d: `M ${right - 3} ${top + cardHeight / 2} h -13` }));
  }
  return line;
}

/**
 * @param {string[]} wordings
 * @param {Rect} rect
 */
function verdictTag(wordings, { width, height }) {
  const text = fitProse(wordings, width - 2);
  const tagWidth = widthOf(text) + 8;
  const left = Math.max(-tagWidth / 2, width / 2 - tagWidth - 4);
  const tag = svg('g', { class: 'trouble' });
  tag.append(
    svg('rect', { x: left, y: -height / 2 - 13, width: tagWidth, height: lineHeight, rx: 4 }),
    svg('text', { x: left + tagWidth / 2, y: -height / 2 - 4 }, text),
  );
  return tag;
}

/**
 * Brings a box's element up to date.
 * @param {SVGElement} element
 * @param {Box} box
 * @param {{name: string[], rect: Rect, style: Style}} look
 */
export function drawBox(element, box, { name, rect, style }) {
  const { x, y, width, height } = rect;
  const trouble = troubleOf(box.queues);
  element.setAttribute('transform', `translate(${x} ${y})`);
  element.classList.toggle('troubled', trouble.length > 0);
  element.classList.toggle('gone', box.isGone === true);
  element.classList.toggle('small', style.font === fonts.smallName);
  keep(element, [box.name, box.detail, box.queues[0]?.waiting, trouble, name, width, height, style], () => {
    const isQueue = box.kind === 'queue';
    const detail = box.detail && !style.stacksFigures && widthOf(box.detail) < width - 8 ? [box.detail] : detailOf(box, style);
    const lines = [...name, ...detail];
    const top = -(lines.length * lineHeight + (isQueue ? style.waitingHeight - 2 : 0)) / 2;
    return [
      svg('title', {}, [box.name, box.detail, ...trouble.slice(0, 1)].filter(Boolean).join('\n')),
      svg('rect', { class: 'frame', x: -width / 2, y: -height / 2, width, height, rx: corners[box.kind] * (style.padding / 16) }),
      ...lines.map((line, i) => svg('text', { class: i < name.length ? 'name' : 'detail', y: top + (i + 0.5) * lineHeight }, line)),
      ...(isQueue ? [waitingLine(box.queues, { width: width - 14, bottom: height / 2 - 4, height: style.waitingHeight })] : []),
      ...(trouble.length > 0 ? [verdictTag(trouble, rect)] : []),
    ];
  });
}
