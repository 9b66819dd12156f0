// The parts of the page that never change.

/**
 * @param {string} id
 * @param {string[][]} pairs Label and value.
 */
function showPairs(id, pairs) {
  for (const [label, value] of pairs)
    byId(id).append(element('div', [element('dt', [label]), element('dd', [value])]));
}

function showFacts() {
  document.title = `${report.name}: vessel report`;
  byId('name').textContent = report.name;
  for (const warning of report.warnings) byId('warnings').append(element('li', [warning]));
  showPairs('facts', [
    ['Voxels', report.size.join(' × ')],
    ['Spacing', `${report.spacingMm.map(mm => Number(mm.toPrecision(3))).join(' × ')} mm`],
    ...report.facts,
    ['Made by', `dtunet ${report.version}`],
  ]);
}

function showTotals() {
  const {totals} = report;
  showPairs('totals', [
    ['Length', `${formatted(totals.lengthMm)} mm`],
    ['Mean radius', totals.branches > 0 ? `${formatted(totals.radiusMm, 2)} mm` : formatted(null)],
    ['Branches', formatted(totals.branches)],
    ['Junctions', formatted(totals.junctions)],
    ['Ends', formatted(totals.ends)],
    ['Loops', formatted(totals.loops)],
    ['Components', formatted(totals.components)],
    ...totals.bridged > 0 ? [['Bridged', formatted(totals.bridged)]] : [],
  ]);
}

/** The last bar also holds all that is wider. */
function showHistogram() {
  const binMm = roundNumberFrom(widestMm / 30);
  const barsPerLabel = 5;
  const count = barsPerLabel * Math.ceil(widestMm / binMm / barsPerLabel) + 1;
  const bins = Array.from({length: count}, () => ({measured: 0, thin: 0}));
  for (const {radius, length, thin} of branches) {
    // In binary, 0.3 / 0.1 falls just short of 3.
    const bin = Math.min(count - 1, Math.floor(radius / binMm + 1e-9));
    bins[bin][thin ? 'thin' : 'measured'] += length;
  }
  const tallest = Math.max(...bins.map(bin => bin.measured + bin.thin));
  const piece = (/** @type {number} */ mm, /** @type {Colour} */ colour) =>
      element('div', [], {height: `${100 * mm / (tallest || 1)}%`, background: css(colour)});
  const edge = (/** @type {number} */ i) => `${Number((i * binMm).toPrecision(3))}`;

  bins.forEach(({measured, thin}, i) => {
    const bar =
        element('div', [piece(measured, radiusColour((i + 0.5) * binMm)), piece(thin, GREY)]);
    const last = i === count - 1;
    const range = last ? `${edge(i)} mm and more` : `${edge(i)} to ${edge(i + 1)} mm`;
    bar.title = `Radius ${range}: ${formatted(measured + thin, 1)} mm`;
    if (i % barsPerLabel === 0) bar.append(element('span', [edge(i) + (last ? '+' : '')]));
    byId('histogram').append(bar);
  });
  byId('histogram').append(element('span', [`${formatted(tallest)} mm`]));
}

function showTerritories() {
  const {territories, sides} = report.totals;
  byId('atlas').hidden = byId('colour-choice').hidden = territories.length === 0;
  byId('symmetry').hidden = sides.length === 0;
  const row = (/** @type {'td'|'th'} */ tag, /** @type {(Node|string)[]} */ cells) =>
      element('tr', cells.map(cell => element(tag, [cell])));

  const longest = Math.max(...territories.map(({lengthMm}) => lengthMm));
  territories.forEach(({name, lengthMm}, i) => {
    const style = {width: `${100 * lengthMm / longest}%`, background: css(territoryColours[i])};
    byId('territories').append(row('td', [
      name, element('div', [], style), `${formatted(lengthMm)} mm`
    ]));
  });
  byId('sides').append(row('th', ['Territory', 'Left, mm', 'Right, mm', 'Left / right']));
  for (const {name, leftMm, rightMm, ratio} of sides)
    byId('sides').append(
        row('td', [name, formatted(leftMm), formatted(rightMm), formatted(ratio, 2)]));
}

function showLegend() {
  byId('ramp').style.background = `linear-gradient(to right, ${RAMP_STOPS.map(css)})`;
  byId('ramp-end').textContent = `${formatted(widestMm, 1)} mm`;
}
