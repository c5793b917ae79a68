// Watches the page as a viewer would, by its elements alone, and keeps what it has seen in `seen`.
window.seen = { dots: [], frames: 0, heap: '' };
new MutationObserver((changes) => {
  seen.frames++;
  const stage = document.getElementById('stage').getBoundingClientRect();
  const meet = (a, b) => a.width > 0 && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  for (const dot of changes.flatMap((change) => [...change.addedNodes])) {
    if (meet(dot.querySelector('circle').getBoundingClientRect(), stage)) {
      const [, label, kind, times] = /^(.*): (\S+)(?: ([\d,]+) times)?$/.exec(dot.querySelector('title').textContent);
      seen.dots.push({ label, kind, times: Number(times?.replaceAll(',', '') ?? 1), ...dot.dataset, frame: seen.frames });
    }
  }
  const labels = [...document.querySelectorAll('.dot .label')].filter((label) => label.getBoundingClientRect().width > 0);
  const others = [...document.querySelectorAll('#nodes text, #labels text')];
  for (const [i, label] of labels.entries()) {
    const covered = [...labels.slice(0, i), ...others].find((other) => meet(label.getBoundingClientRect(), other.getBoundingClientRect()));
    seen.heap ||= covered ? `${label.textContent} and ${covered.textContent}` : '';
  }
}).observe(document.getElementById('dots'), { childList: true });
