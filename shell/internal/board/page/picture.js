// Shows what the page's address asks for, as a diagram or, if there are many queues, as an overview.
/** @import {Box, Drawing, Link, Point, Rect, Scene} from './types.js' */
/** @import {Extras} from './drawing.js' */
import * as address from './address.js';
import { frame, windowSize } from './camera.js';
import { clearDiagram, drawDiagram, endsOf, fits, forgetPlan, planFor } from './diagram.js';
import { byId, field, keep } from './dom.js';
import { counted, drawingOf, troubleOf } from './drawing.js';
import { groupsOf, largestGroup } from './groups.js';
import { along } from './layout.js';
import { drawOverview } from './overview.js';
import { fold, narrow } from './selection.js';

/**
 * Where things were drawn, by the ids of boxes and the ends of links.
 * @typedef {{places: Map<string, Rect & {element: SVGElement}>, ways: Map<string, Point[]>, width: number, height: number}} Shown
 */

/** Up to this many queues are always drawn one by one. More are if they fit the window. */
const fewQueues = 12;

/** @type {Shown} */
const nothing = { places: new Map(), ways: new Map(), width: 1, height: 1 };
let shown = nothing;
/** @type {Map<string, string>} */
let foldedInto = new Map();
/** @type {{scene: Scene, extras: Extras} | undefined} */
let given;
/** @type {Link[]} */
let lit = [];
/** The parts of the address that the last picture was for. */
let lastAsked = '';

/** @param {string} id */
const shownAs = (id) => foldedInto.get(id) ?? id;

/** @param {Box[]} boxes */
const queuesAmong = (boxes) => boxes.filter((box) => box.kind === 'queue');

/**
 * Finds what the filter or the focus asks for. Without either, it chooses nothing and has no title.
 * @param {Drawing} whole
 */
function choose(whole) {
  const [filter, focus] = [address.get('filter').trim(), address.get('focus')];
  /** @param {Box} box */
  const isExact = (box) => Number(box.name.toLowerCase() === filter.toLowerCase());
  const matches = whole.boxes.filter((box) => box.name.toLowerCase().includes(filter.toLowerCase()));
  if (focus.startsWith('group:')) {
    const pool = filter ? narrow(whole, new Set(matches.map((box) => box.id))).drawing : whole;
    const boxes = groupsOf(queuesAmong(pool.boxes), pool.links).find((group) => group.id === focus)?.boxes ?? [];
    const title = focus.slice('group:'.length);
    return { boxes, title: `${title}, ${counted(boxes.length, 'queue')}`, isGroup: true, ifNone: `There is no group “${title}” now.` };
  }
  if (focus && !focus.startsWith('groups:')) {
    const boxes = whole.boxes.filter((box) => box.id === focus);
    const title = boxes[0]?.name ?? focus.replace(':', ' ').replaceAll('\n', ' ');
    const [verdict] = troubleOf(boxes[0]?.queues ?? []);
    return { boxes, title: verdict ? `${title} ${verdict}` : `${title}, with all that leads to it and from it`, ifNone: `There is no ${title} now.` };
  }
  if (filter) {
    const title = `${matches.length} ${matches.length === 1 ? 'match' : 'matches'} for “${filter}”`;
    return { boxes: matches.sort((a, b) => isExact(b) - isExact(a)), title, ifNone: `No exchange, queue or client has “${filter}” in its name.` };
  }
  return { boxes: [], title: '', ifNone: '' };
}

/**
 * Tells whether there are too many queues to draw one by one. Someone who has asked for something is ready to scroll further.
 * @param {Drawing} drawing
 * @param {boolean} isNarrowed
 */
function isCrowded(drawing, isNarrowed) {
  const { length } = queuesAmong(drawing.boxes);
  return length > largestGroup || (!isNarrowed && length > fewQueues && !fits(planFor(drawing)));
}

/**
 * Fills the bar above the picture.
 * @param {{title: string, legend?: string, remark?: string, unfold?: string}} words
 */
function describe({ title, legend = '', remark = '', unfold = '' }) {
  const isUnfolded = address.get('unfold') !== '';
  for (const [id, text] of Object.entries({ showing: title, cells: legend, empty: remark, unfold: isUnfolded ? 'Fold' : unfold })) {
    keep(byId(id), text, () => [new Text(text)]);
    byId(id).hidden = !text;
  }
  byId('everything').hidden = !address.get('filter') && !address.get('focus');
}

function clearOverview() {
  keep(byId('tiles'), [], () => []);
}

/**
 * Draws the picture, and returns the boxes that should be in view.
 * @param {Drawing} whole
 * @returns {Box[]}
 */
function show(whole) {
  const { boxes, title, isGroup, ifNone } = choose(whole);
  const chosen = new Set(boxes.map((box) => box.id));
  const { drawing: narrowed, far } = title ? narrow(whole, chosen) : { drawing: whole, far: new Map() };
  const isUnfolded = address.get('unfold') !== '';
  const drawing = isUnfolded ? narrowed : fold(narrowed, chosen, far);
  foldedInto = drawing.foldedInto;

  if (drawing.boxes.length === 0) {
    clearDiagram();
    clearOverview();
    describe({ title: '', remark: ifNone || 'Nothing to draw. Queues appear here as they are declared.' });
    shown = nothing;
    return [];
  }
  const queues = queuesAmong(narrowed.boxes);
  const focus = address.get('focus');
  // A tile opens a group of the filter's queues, so what has the focus cannot be an overview again.
  const mayGroup = !isUnfolded && (!focus || focus.startsWith('groups:'));
  const groups = mayGroup && isCrowded(drawing, title !== '') ? groupsOf(queues, narrowed.links) : [];
  if (groups.length > 1) {
    clearDiagram();
    const troubled = queues.filter((box) => box.queues[0].trouble).length;
    const summary = `${counted(queues.length, 'queue')} in ${groups.length} groups${troubled > 0 ? `, ▲ ${troubled} in trouble` : ''}`;
    describe({ title: [title, summary].filter(Boolean).join(': '), legend: '□ empty  ■ has messages', unfold: 'Unfold' });
    foldedInto = new Map();
    const skipped = Number(/^groups:(\d+)$/.exec(focus)?.[1] ?? 0);
    shown = drawOverview(groups, skipped < groups.length ? skipped : 0, narrowed);
    const litTiles = new Set(lit.map((link) => shown.places.get(link.to)?.element));
    [...byId('tiles').children].forEach((tile) => tile.classList.toggle('lit', litTiles.has(/** @type {SVGElement} */ (tile))));
    return [];
  }
  clearOverview();
  describe({ title, unfold: foldedInto.size > 0 ? 'Unfold' : '' });
  shown = drawDiagram(drawing, isGroup ? new Set() : chosen, new Set(lit.map((link) => endsOf({ from: shownAs(link.from), to: shownAs(link.to) }))));
  return title && !isGroup ? boxes : queuesAmong(isGroup ? boxes : drawing.boxes).sort((a, b) => (placeOf(a.id)?.y ?? 0) - (placeOf(b.id)?.y ?? 0));
}

function redraw() {
  // A picture that is hidden has no size to fit. It is drawn when it gets one.
  if (!given || windowSize().height === 0) {
    return;
  }
  const asked = JSON.stringify([address.get('vhost'), address.get('filter'), address.get('focus'), address.get('unfold')]);
  const isNew = asked !== lastAsked;
  lastAsked = asked;
  if (isNew) {
    forgetPlan();
  }
  const subjects = show(drawingOf(given.scene, given.extras, lit));
  frame(shown, subjects.flatMap((box) => placeOf(box.id) ?? []), isNew);
}

/**
 * Draws a scene. The picture looks after the filter and the window's size itself, and draws again when they change.
 * @param {Scene} scene
 * @param {Extras} extras
 */
export function draw(scene, extras = {}) {
  given = { scene, extras };
  redraw();
}

/**
 * Lights the links that a message would follow.
 * @param {Link[]} links
 */
export function light(links) {
  if (JSON.stringify(links) !== JSON.stringify(lit)) {
    lit = links;
    redraw();
  }
}

/**
 * Returns a box's middle, size and element. A box that is folded or grouped answers with what stands for it.
 * @param {string} id
 */
export function placeOf(id) {
  return shown.places.get(shownAs(id));
}

/**
 * Returns a point on the way between two boxes, or undefined if one of them is not drawn.
 * The way is their link, in either direction, or a direct one if they have no link.
 * @param {string} fromId
 * @param {string} toId
 * @param {number} t from 0 to 1
 */
export function pointAlong(fromId, toId, t) {
  const [from, to] = [shownAs(fromId), shownAs(toId)];
  const [start, end] = [placeOf(from), placeOf(to)];
  const way = shown.ways.get(endsOf({ from, to })) ?? shown.ways.get(endsOf({ from: to, to: from }))?.toReversed();
  return start && end && along(way ?? [start, end], t);
}

/** @param {Event} event */
function open({ target }) {
  const id = target instanceof Element ? target.closest('[data-id]')?.getAttribute('data-id') : undefined;
  if (id?.startsWith('folded:')) {
    address.set({ unfold: 'yes' });
  } else if (id) {
    address.set(id.startsWith('group') ? { focus: id } : { focus: id, filter: '', unfold: '' });
  }
}

function followAddress() {
  if (field('filter').value !== address.get('filter')) {
    field('filter').value = address.get('filter');
  }
  redraw();
}

byId('picture').addEventListener('click', open);
byId('picture').addEventListener('keydown', (event) => event.key === 'Enter' && open(event));
byId('everything').addEventListener('click', () => address.set({ filter: '', focus: '', unfold: '' }));
byId('unfold').addEventListener('click', () => address.set({ unfold: address.get('unfold') ? '' : 'yes' }));
byId('filter').addEventListener('input', () => {
  // Back undoes a whole filter, not each of its letters.
  const replace = address.get('filter') !== '' && address.get('focus') === '' && field('filter').value !== '';
  address.set({ filter: field('filter').value, focus: '', unfold: '' }, { replace });
});
new ResizeObserver(redraw).observe(byId('stage'));
address.onChange(followAddress);
followAddress();
