// Shows the route that a lesson or a teacher has lit.
/** @import {Link} from './types.js' */
import { byId } from './dom.js';
import { light } from './picture.js';

let shown = 'null';

/**
 * Acts only on a change, so that the viewer can light another route meanwhile.
 * @param {{links: Link[], caption: string} | null} lit
 */
export function showLit(lit) {
  const text = JSON.stringify(lit);
  if (text !== shown) {
    shown = text;
    byId('lit').textContent = lit?.caption ?? '';
    light(lit?.links ?? []);
  }
}
