// Zooms and pans the picture, by mouse, touch, keys and buttons.
/** @import {Point, Rect} from './types.js' */
import { byId } from './dom.js';

/** At this scale the smallest text is just over 11 pixels high. */
export const readable = 0.8;
const closest = 4;
const zoomStep = 1.3;
const panStep = 80;
/** A pointer that moves less than this many pixels is clicking, not dragging. */
const slack = 5;
/** The room that is kept around a box of a route, for its verdict and its arrows. */
const clearance = 14;

const picture = byId('picture');
/** The picture's origin on the screen, and its scale. */
const view = { x: 0, y: 0, scale: 1 };
/** @type {{width: number, height: number, subjects: Rect[], route: Rect[]}} */
let content = { width: 1, height: 1, subjects: [], route: [] };
/** The view follows the content until someone moves it. @type {'opening' | 'fitted' | 'moved'} */
let mode = 'opening';

export function windowSize() {
  const { width, height } = picture.getBoundingClientRect();
  return { width, height };
}

/** Returns the scale at which the picture's text matches the rest of the page, which grows with the window. */
export const naturalScale = () => parseFloat(getComputedStyle(document.documentElement).fontSize) / 15;

/** @param {{width: number, height: number}} size */
export function scaleToFit({ width, height }) {
  const room = windowSize();
  return Math.min(room.width / width, room.height / height, 1.2 * naturalScale());
}

/** @type {(value: number, a: number, b: number) => number} */
const between = (value, a, b) => Math.min(Math.max(value, Math.min(a, b)), Math.max(a, b));

function apply() {
  const room = windowSize();
  const [width, height] = [content.width * view.scale, content.height * view.scale];
  // The picture cannot be pushed out of sight.
  const play = mode === 'moved' ? 0.4 : 0;
  /** @type {(start: number, length: number, available: number) => number} */
  const inSight = (start, length, available) => {
    const overhang = play * Math.min(length, available);
    return between(start, Math.min(0, available - length) - overhang, Math.max(0, available - length) + overhang);
  };
  view.x = inSight(view.x, width, room.width);
  view.y = inSight(view.y, height, room.height);
  byId('zoomed').setAttribute('transform', `translate(${view.x} ${view.y}) scale(${view.scale})`);
  const beyond = { '←': -view.x, '↑': -view.y, '↓': view.y + height - room.height, '→': view.x + width - room.width };
  const arrows = Object.entries(beyond).filter(([, hidden]) => hidden > 12 * view.scale).map(([arrow]) => arrow);
  byId('beyond').textContent = arrows.length > 0 ? `more ${arrows.join(' ')}` : '';
}

/**
 * Returns where along one axis to look: at all the subjects if there is room, and otherwise at the first.
 * @param {'x' | 'y'} axis
 * @param {'width' | 'height'} extent
 */
function middleOf(axis, extent) {
  const { subjects } = content;
  const low = Math.min(...subjects.map((rect) => rect[axis] - rect[extent] / 2));
  const high = Math.max(...subjects.map((rect) => rect[axis] + rect[extent] / 2));
  return subjects.length > 0 && (high - low) * view.scale <= windowSize()[extent] ? (low + high) / 2 : subjects[0]?.[axis] ?? 0;
}

/** Moves the view no further than it must to show the route. If that is too large, its first boxes are the ones shown. */
function turnToRoute() {
  const room = windowSize();
  for (const rect of content.route.toReversed()) {
    for (const [axis, extent] of /** @type {const} */ ([['x', 'width'], ['y', 'height']])) {
      const reach = rect[extent] / 2 + clearance;
      view[axis] = between(view[axis], -(rect[axis] - reach) * view.scale, room[extent] - (rect[axis] + reach) * view.scale);
    }
  }
}

/** Shows a route that has just been lit, even if someone has moved the view. */
export function showRoute() {
  turnToRoute();
  apply();
}

function follow() {
  if (mode !== 'moved') {
    const room = windowSize();
    view.scale = Math.max(scaleToFit(content), mode === 'opening' ? readable : 0.001);
    const spare = room.width - content.width * view.scale;
    view.x = spare >= 0 ? spare / 2 : room.width / 2 - middleOf('x', 'width') * view.scale;
    view.y = content.height * view.scale <= room.height ? 0 : room.height / 2 - middleOf('y', 'height') * view.scale;
    turnToRoute();
  }
  apply();
}

/**
 * Tells the camera what there is to see. If all of it would be too small to read, the view opens on the subjects.
 * @param {{width: number, height: number}} size
 * @param {{subjects: Rect[], route: Rect[]}} wanted each with the most wanted first
 * @param {boolean} isNew whether this is another picture, so that earlier zooming and panning no longer count
 */
export function frame({ width, height }, { subjects, route }, isNew) {
  content = { width, height, subjects, route };
  mode = isNew ? 'opening' : mode;
  follow();
}

/** @type {(x: number, y: number) => void} */
function pan(x, y) {
  mode = 'moved';
  view.x += x;
  view.y += y;
  apply();
}

/**
 * @param {number} factor
 * @param {Point} fixed the point of the window that stays where it is
 */
function zoom(factor, fixed = { x: windowSize().width / 2, y: windowSize().height / 2 }) {
  const change = between(view.scale * factor, Math.min(scaleToFit(content), readable) / 2, closest) / view.scale;
  view.scale *= change;
  pan((fixed.x - view.x) * (1 - change), (fixed.y - view.y) * (1 - change));
}

function fit() {
  mode = 'fitted';
  follow();
}

/** @param {MouseEvent} event */
function pointOf(event) {
  const { left, top } = picture.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

/** Where each finger or the pressed mouse last was. @type {Map<number, Point>} */
const pointers = new Map();

picture.addEventListener('pointerdown', (event) => {
  if (event.isPrimary) {
    pointers.clear();
  }
  pointers.set(event.pointerId, pointOf(event));
});
picture.addEventListener('pointermove', (event) => {
  const [last, now] = [pointers.get(event.pointerId), pointOf(event)];
  const isDragging = picture.hasPointerCapture(event.pointerId);
  if (!last || event.buttons !== 1 || (!isDragging && Math.hypot(now.x - last.x, now.y - last.y) < slack)) {
    return;
  }
  // With the pointer captured, the click at the end of a drag does not reach a box.
  picture.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, now);
  const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
  if (other) {
    zoom(Math.hypot(now.x - other.x, now.y - other.y) / (Math.hypot(last.x - other.x, last.y - other.y) || 1), other);
  }
  pan((now.x - last.x) / pointers.size, (now.y - last.y) / pointers.size);
});
for (const name of /** @type {const} */ (['pointerup', 'pointercancel'])) {
  addEventListener(name, (event) => pointers.delete(event.pointerId));
}
picture.addEventListener('wheel', (event) => {
  event.preventDefault();
  const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 20;
  // A pinch on a touchpad arrives as a wheel with Ctrl held.
  if (event.ctrlKey || event.metaKey) {
    zoom(zoomStep ** between(-event.deltaY * unit / 30, -1, 1), pointOf(event));
  } else {
    pan(-event.deltaX * unit, -event.deltaY * unit);
  }
}, { passive: false });
byId('stage').addEventListener('keydown', (event) => {
  const direction = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
  if (direction && !event.altKey && !event.metaKey) {
    event.preventDefault();
    event.stopPropagation();
    pan(direction[0] * panStep, direction[1] * panStep);
  }
});
// Tab may reach a box that is out of view.
byId('stage').addEventListener('focusin', ({ target }) => {
  if (target instanceof SVGGElement && target.matches(':focus-visible')) {
    const [box, room] = [target.getBoundingClientRect(), picture.getBoundingClientRect()];
    const [x, y] = [between(0, room.left - box.left, room.right - box.right), between(0, room.top - box.top, room.bottom - box.bottom)];
    if (x !== 0 || y !== 0) {
      pan(x, y);
    }
  }
});
byId('zoom-in').addEventListener('click', () => zoom(zoomStep));
byId('zoom-out').addEventListener('click', () => zoom(1 / zoomStep));
byId('fit').addEventListener('click', fit);
