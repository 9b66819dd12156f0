/** @typedef {number[]} Colour Red, green and blue, to 255. */
/** @typedef {(branch: Branch, radiusMm: number) => Colour} Palette */

const GREY = [150, 158, 170];

/** Where the scale of radii ends, so that a few swollen branches do not squeeze the rest. */
const widestMm = (() => {
  let left = 0.01 * report.totals.lengthMm;
  const widestFirst = [...branches].sort((a, b) => b.radius - a.radius);
  return widestFirst.find(branch => (left -= branch.length) < 0)?.radius || 1;
})();

const RAMP_STOPS = [[88, 86, 255], [36, 170, 255], [64, 224, 170], [255, 220, 70], [255, 96, 64]];
const RAMP = Array.from({length: 256}, (_, i) => {
  const at = i / 256 * (RAMP_STOPS.length - 1);
  const [low, high] = RAMP_STOPS.slice(Math.floor(at));
  return low.map((value, channel) => value + (high[channel] - value) * (at % 1));
});

/** @param {number} radiusMm */
function radiusColour(radiusMm) {
  return RAMP[Math.min(255, Math.floor(256 * radiusMm / widestMm))];
}

/** Hues a golden angle apart stay distinct however many there are. */
const territoryColours = report.totals.territories.map(
    (_, i) => [0, 1, 2].map(third => 155 + 100 * Math.cos(2.4 * i + third * 2 * Math.PI / 3)));

/** @type {Record<string, Palette>} */
const PALETTES = {
  radius: (_, radiusMm) => radiusColour(radiusMm),
  territory: branch => branch.territory === null ? GREY : territoryColours[branch.territory],
};

/** @param {Colour} colour */
function css(colour) { return `rgb(${colour.map(Math.round)})`; }
