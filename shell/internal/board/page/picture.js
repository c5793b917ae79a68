// Shows what the page's address asks for, as a diagram or, if there are many queues, as an overview.
/** @import {Box, Drawing, Link, Point, Rect, Scene} from './types.js' */
/** @import {Extras} from './drawing.js' */
/** @import {Group} from './groups.js' */
import * as address from './address.js';
import { frame, showRoute, windowSize } from './camera.js';
import { clearDiagram, drawDiagram, endsOf, fits, forgetPlan, planFor } from './diagram.js';
import { byId, field, keep } from './dom.js';
import { counted, drawingOf, figure, troubleOf } from './drawing.js';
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
 * What has been asked for. The drawing has the chosen boxes and what they are linked with, or everything if there is no title.
 * @typedef {{drawing: Drawing, far: Map<string, string>, chosen: Box[], title: string, ifNone: string}} Choice
 */

/** @param {Box[]} boxes */
const idsOf = (boxes) => new Set(boxes.map((box) => box.id));

/**
 * @param {Drawing} whole
 * @returns {Choice}
 */
function byFocusOrFilter(whole) {
  const [filter, focus] = [address.get('filter').trim(), address.get('focus')];
  if (focus) {
    const chosen = whole.boxes.filter((box) => box.id === focus);
    const name = chosen[0]?.name ?? focus.replace(':', ' ').replaceAll('\n', ' ');
    const [verdict] = troubleOf(chosen[0]?.queues ?? []);
    const title = verdict ? `${name} ${verdict}` : `${name}, with all that leads to it and from it`;
    return { ...narrow(whole, idsOf(chosen)), chosen, title, ifNone: `There is no ${name} now.` };
  }
  if (filter) {
    /** @param {Box} box */
    const isExact = (box) => Number(box.name.toLowerCase() === filter.toLowerCase());
    const chosen = whole.boxes.filter((box) => box.name.toLowerCase().includes(filter.toLowerCase())).sort((a, b) => isExact(b) - isExact(a));
    const title = `${figure(chosen.length)} ${chosen.length === 1 ? 'match' : 'matches'} for “${filter}”`;
    return { ...narrow(whole, idsOf(chosen)), chosen, title, ifNone: `No exchange, queue or client has “${filter}” in its name.` };
  }
  return { drawing: whole, far: new Map(), chosen: [], title: '', ifNone: 'Nothing to draw. Queues appear here as they are declared.' };
}

/**
 * @param {Drawing} pool what the overview was of
 * @param {string} id
 * @returns {Choice}
 */
function byGroup(pool, id) {
  const chosen = groupsOf(queuesAmong(pool.boxes), pool.links).find((group) => group.id === id)?.boxes ?? [];
  const name = id.slice('group:'.length);
  return { ...narrow(pool, idsOf(chosen)), chosen, title: `${name}, ${counted(chosen.length, 'queue')}`, ifNone: `There is no group “${name}” now.` };
}

/** The last answer of isCrowded, and what it was for. */
let crowding = { question: '', answer: false };

/**
 * Tells whether there are too many queues to draw one by one. Someone who has asked for something is ready to scroll further.
 * The answer stands while clients come and go, so that the page does not switch to and fro.
 * @param {Drawing} drawing
 * @param {boolean} isNarrowed
 */
function isCrowded(drawing, isNarrowed) {
  const { length } = queuesAmong(drawing.boxes);
  const question = [lastAsked, length, windowSize().width].join();
  if (question !== crowding.question) {
    crowding = { question, answer: length > largestGroup || (!isNarrowed && length > fewQueues && !fits(planFor(drawing))) };
  }
  return crowding.answer;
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
  byId('everything').hidden = !address.get('filter') && !address.get('focus') && !address.get('group');
}

function clearOverview() {
  keep(byId('tiles'), [], () => []);
}

/**
 * @param {Choice} choice
 * @param {Group[]} groups
 */
function showOverview({ drawing, title }, groups) {
  const queues = queuesAmong(drawing.boxes);
  const troubled = queues.filter((box) => box.queues[0].trouble).length;
  const summary = `${counted(queues.length, 'queue')} in ${groups.length} groups${troubled > 0 ? `, ▲ ${figure(troubled)} in trouble` : ''}`;
  describe({ title: [title, summary].filter(Boolean).join(': '), legend: '□ empty  ■ has messages', unfold: 'Unfold' });
  const skipped = Number(/^after:(\d+)$/.exec(address.get('group'))?.[1] ?? 0);
  clearDiagram();
  foldedInto = new Map();
  shown = drawOverview(groups, skipped < groups.length ? skipped : 0, drawing);
  /** @type {Set<Element | undefined>} */
  const litTiles = new Set(lit.map((link) => placeOf(link.to)?.element));
  [...byId('tiles').children].forEach((tile) => tile.classList.toggle('lit', litTiles.has(tile)));
}

/**
 * Draws the picture, and returns where the boxes are that should be in view, the most wanted first.
 * @param {Drawing} whole
 * @returns {Rect[]}
 */
function show(whole) {
  const isGroup = address.get('group').startsWith('group:');
  const isUnfolded = address.get('unfold') !== '';
  const choice = isGroup ? byGroup(byFocusOrFilter(whole).drawing, address.get('group')) : byFocusOrFilter(whole);
  const { chosen, title } = choice;
  const drawing = isUnfolded ? choice.drawing : fold(choice.drawing, idsOf(chosen), choice.far);
  if (drawing.boxes.length === 0) {
    describe({ title: '', remark: choice.ifNone });
    clearDiagram();
    clearOverview();
    shown = nothing;
    return [];
  }
  const groups = !isGroup && !isUnfolded && isCrowded(drawing, title !== '') ? groupsOf(queuesAmong(choice.drawing.boxes), choice.drawing.links) : [];
  if (groups.length > 1) {
    showOverview(choice, groups);
    return [];
  }
  foldedInto = drawing.foldedInto;
  describe({ title, unfold: foldedInto.size > 0 ? 'Unfold' : '' });
  clearOverview();
  const marked = isGroup ? [] : chosen;
  shown = drawDiagram(drawing, idsOf(marked), new Set(lit.map((link) => endsOf({ from: shownAs(link.from), to: shownAs(link.to) }))));
  /** @param {Box[]} boxes */
  const placesOf = (boxes) => boxes.flatMap((box) => placeOf(box.id) ?? []);
  return marked.length > 0 ? placesOf(marked) : placesOf(isGroup ? chosen : queuesAmong(drawing.boxes)).sort((a, b) => a.y - b.y);
}

/** Returns where the boxes of the lit route are. Its queues come first, since they are the answer. */
function placesOfRoute() {
  const ids = [...new Set(lit.flatMap((link) => [link.to, link.from]))];
  return ['queue:', 'exchange:', 'consumer:', 'producer:'].flatMap((kind) => ids.filter((id) => id.startsWith(kind))).flatMap((id) => placeOf(id) ?? []);
}

function redraw() {
  // A picture that is hidden has no size to fit. It is drawn when it gets one.
  if (!given || windowSize().height === 0) {
    return;
  }
  const asked = JSON.stringify([address.get('vhost'), address.get('filter'), address.get('focus'), address.get('group'), address.get('unfold')]);
  const isNew = asked !== lastAsked;
  lastAsked = asked;
  if (isNew) {
    forgetPlan();
  }
  const subjects = show(drawingOf(given.scene, given.extras, lit));
  const route = placesOfRoute();
  // What has been asked for by name stays in view, whatever is lit.
  const match = address.get('filter') || address.get('focus') ? subjects.slice(0, 1) : [];
  frame(shown, { subjects, route: route.length > 0 ? [...match, ...route] : [] }, isNew);
}

/**
 * Draws a scene. The picture looks after the filter and the window's size itself, and draws again when they change.
 * @param {Scene} scene
 * @param {Extras} extras
 */
export function draw(scene, extras = {}) {
  if (scene !== given?.scene || JSON.stringify(extras) !== JSON.stringify(given.extras)) {
    given = { scene, extras };
    redraw();
  }
}

/**
 * Lights the links that a message would follow.
 * @param {Link[]} links
 */
export function light(links) {
  if (JSON.stringify(links) !== JSON.stringify(lit)) {
    lit = links;
    redraw();
    showRoute();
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
    address.set(/^(group|after):/.test(id) ? { group: id } : { ...address.everything, focus: id });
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
byId('everything').addEventListener('click', () => address.set(address.everything));
byId('unfold').addEventListener('click', () => address.set({ unfold: address.get('unfold') ? '' : 'yes' }));
byId('filter').addEventListener('input', () => {
  // Back undoes a whole filter, not each of its letters.
  const replace = address.get('filter') !== '' && address.get('group') === '' && field('filter').value !== '';
  address.set({ ...address.everything, filter: field('filter').value }, { replace });
});
new ResizeObserver(redraw).observe(byId('stage'));
address.onChange(followAddress);
followAddress();
