// Measures the picture as the browser has drawn it, in pixels of the screen. It uses none of the page's own code.
() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const rectOf = (element) => element.getBoundingClientRect();
  const stage = rectOf(document.querySelector('#picture'));
  const scale = document.querySelector('#zoomed').getScreenCTM().a;
  // The rectangle of a line of text is a little higher than its letters.
  const slack = 1.5 * scale;
  const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > slack && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > slack;
  const within = (a, b) => a.left >= b.left - slack && a.right <= b.right + slack && a.top >= b.top - slack && a.bottom <= b.bottom + slack;

  const texts = all('#picture text').filter((text) => text.textContent && !text.closest('#dots'))
    .map((text) => ({ text, says: text.textContent, rect: rectOf(text), owner: text.closest('[data-id]') }));
  const boxes = all('#picture [data-id]').map((box) => ({ box, id: box.dataset.id, rect: rectOf(box.querySelector('.frame')) }));
  const faults = [];
  texts.forEach(({ text, says, rect, owner }, i) => {
    faults.push(...texts.slice(0, i).filter((other) => overlap(rect, other.rect)).map((other) => `"${says}" covers "${other.says}"`));
    faults.push(...boxes.filter((other) => other.box !== owner && overlap(rect, other.rect)).map(({ id }) => `"${says}" covers ${id}`));
    if (owner && !text.closest('g.trouble') && !within(rect, rectOf(owner.querySelector('.frame')))) {
      faults.push(`"${says}" sticks out of its box`);
    }
  });
  boxes.forEach(({ id, rect }, i) => faults.push(...boxes.slice(0, i).filter((other) => overlap(rect, other.rect)).map((other) => `${id} covers ${other.id}`)));
  const nameOf = (box) => [...box.querySelectorAll('.name')].map((line) => line.textContent).join('');
  for (const [name, same] of Map.groupBy(all('.node.queue:not(.folded), .tile'), nameOf)) {
    if (same.length > 1) {
      faults.push(`${same.length} boxes are called "${name}"`);
    }
  }

  // Each link is measured at the same steps from left to right, so that two can be compared.
  const step = 3;
  const lines = (all('#links path').length <= 150 ? all('#links path') : []).map((path) => {
    const [length, toScreen, heights] = [path.getTotalLength(), path.getScreenCTM(), new Map()];
    const points = Array.from({ length: 61 }, (_, i) => path.getPointAtLength(length * i / 60).matrixTransform(toScreen)).sort((a, b) => a.x - b.x);
    points.slice(1).forEach((to, i) => {
      const from = points[i];
      for (let x = Math.ceil(from.x / step) * step; x < to.x; x += step) {
        heights.set(x, from.y + (to.y - from.y) * (x - from.x) / (to.x - from.x));
      }
    });
    return heights;
  });
  for (const { id, rect } of boxes) {
    if (lines.some((line) => [...line].some(([x, y]) => x > rect.left + 3 && x < rect.right - 3 && y > rect.top && y < rect.bottom))) {
      faults.push(`a link runs through ${id}`);
    }
  }
  const crossingsOf = (a, b) => [...a].map(([x, y]) => y - b.get(x)).filter((gap) => Math.abs(gap) > 3).map(Math.sign)
    .filter((side, i, sides) => i > 0 && side !== sides[i - 1]).length;

  return {
    faults: faults.slice(0, 10),
    crossings: lines.reduce((sum, line, i) => sum + lines.slice(0, i).reduce((own, other) => own + crossingsOf(line, other), 0), 0),
    smallestText: scale * Math.min(99, ...texts.map(({ text }) => parseFloat(getComputedStyle(text).fontSize))),
    scale,
    boxes: Object.fromEntries(boxes.map(({ id, rect }) => [id, { x: (rect.left + rect.right) / 2, y: (rect.top + rect.bottom) / 2, inView: within(rect, stage) }])),
    pageScrolls: document.documentElement.scrollWidth > innerWidth,
  };
}
