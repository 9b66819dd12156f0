/** The three projections at one scale, each with a view of the centerlines over it. */
function showProjections() {
  const {of, pixels, views} = report.projections;
  const captions = ['Axial, from below', 'Coronal, from the front', 'Sagittal, from the left'];
  byId('projected').textContent = {
    scan: 'Maximum-intensity projections inside the head',
    lumen: 'Projections of the lumen',
  }[of];
  // However tall the scan, the row is no taller than this.
  const tallestPixels = 480;
  const width = views.reduce((sum, {across}) => sum + pixels[across], 0);
  const height = Math.max(...views.map(({down}) => pixels[down]));
  byId('projections').style.maxWidth = `${tallestPixels * width / height}px`;

  const along = (/** @type {number} */ axis,
                 /** @type {number} */ sign) => [0, 1, 2].map(other => other === axis ? sign : 0);
  return views.map(({across, down, png}, i) => {
    const picture =
        Object.assign(element('img'), {src: `data:image/png;base64,${png}`, alt: captions[i]});
    const box = element('div', [picture], {}, 'view');
    const caption = element('figcaption', [captions[i]]);
    byId('projections').append(element('figure', [box, caption], {flex: `${pixels[across]} 1 0`}));
    const size = {width: Math.round(1.5 * pixels[across]), height: Math.round(1.5 * pixels[down])};
    const camera =
        {right: along(across, -1), up: along(down, 1), centre: [0, 0, 0], widthMm: frameMm[across]};
    return new View(box, size, camera, false);
  });
}

function main() {
  showFacts();
  showTotals();
  showHistogram();
  showTerritories();
  showLegend();
  const turntable = new Turntable(byId('turntable'));
  const views = [...showProjections(), turntable];
  const table = new BranchTable(select);

  /** @param {?Branch} branch */
  function select(branch) {
    table.select(branch);
    for (const view of views) {
      view.selected = branch;
      view.drawSelected();
    }
  }

  for (const view of views) {
    view.box.onclick = event => {
      if (view !== turntable || turntable.dragged < 5) select(view.branchAt(event));
    };
    view.draw();
  }
  addEventListener('keydown', event => event.key === 'Escape' && select(null));

  for (const [name, angles] of Object.entries(POSES)) {
    const button = byId('poses').appendChild(element('button', [name]));
    button.onclick = () => {
      turntable.pose(angles);
      turntable.moved();
    };
  }
  const overlay = /** @type {HTMLInputElement} */ (byId('overlay'));
  overlay.onchange = () => byId('projections').classList.toggle('no-overlay', !overlay.checked);
  const colour = /** @type {HTMLSelectElement} */ (byId('colour'));
  colour.onchange = () => {
    byId('legend').hidden = colour.value !== 'radius';
    for (const view of views) {
      view.palette = PALETTES[colour.value];
      view.draw();
    }
  };
}

main();
