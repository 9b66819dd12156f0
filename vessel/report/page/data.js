// What report.cpp writes into the page, unpacked. Text reaches the page only through `element`
// and `textContent`, so it is never read as markup.

/**
 * @typedef {object} Totals
 * @property {number} branches
 * @property {number} junctions
 * @property {number} ends
 * @property {number} components
 * @property {number} loops
 * @property {number} bridged
 * @property {number} lengthMm
 * @property {number} radiusMm
 * @property {{name: string, lengthMm: number}[]} territories
 * @property {{name: string, leftMm: number, rightMm: number, ratio: ?number}[]} sides
 */

/**
 * @typedef {object} Projections
 * @property {'scan'|'lumen'} of
 * @property {number[]} pixels The frame's size along R, A and S.
 * @property {number} pixelsPerMm
 * @property {{across: number, down: number, png: string}[]} views
 */

/**
 * @typedef {object} Report
 * @property {string} name
 * @property {string} version
 * @property {number[]} size
 * @property {number[]} spacingMm
 * @property {[string, string][]} facts
 * @property {string[]} warnings
 * @property {Totals} totals
 * @property {Projections} projections
 * @property {{unitMm: number, counts: number[], points: string}} paths 16-bit numbers in base64.
 * @property {[number, number, number, number, ?number, ?number, ?number, ?number, number][]}
 *     branches Rows, as `branches` reads them.
 */

/** @param {string} id */
function byId(id) { return /** @type {HTMLElement} */ (document.getElementById(id)); }

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {(Node|string)[]} children
 * @param {Partial<CSSStyleDeclaration>} style
 */
function element(tag, children = [], style = {}, className = '') {
  const made = document.createElement(tag);
  made.append(...children);
  Object.assign(made.style, style);
  made.className = className;
  return made;
}

/** @param {?number} value */
function formatted(value, digits = 0) {
  const options = {minimumFractionDigits: digits, maximumFractionDigits: digits};
  return value === null ? '–' : value.toLocaleString('en', options);
}

/**
 * The least of 1, 2 and 5 times a power of ten that is at least `value`.
 * @param {number} value
 */
function roundNumberFrom(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find(factor => factor * power >= value) ?? 10);
}

/** @type {Report} */
const report = JSON.parse(byId('data').textContent ?? '');

/** R, A, S and radius of each point, in millimetres from the middle of the frame. */
const points = (() => {
  const text = atob(report.paths.points);
  const bytes = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
  return new Float32Array(new Int16Array(bytes.buffer)).map(units => units * report.paths.unitMm);
})();

const branches = (() => {
  let end = 0;
  return report.branches.map((row, index) => {
    const [length, radius, least, greatest, tortuosity, fromAngle, toAngle, territory, flags] = row;
    const begin = end;
    end += 4 * report.paths.counts[index];
    return {
      index,
      begin,  // of its numbers in `points`
      end,
      length: length / 100,
      radius: radius / 100,
      least: least / 100,
      greatest: greatest / 100,
      tortuosity: tortuosity && tortuosity / 100,
      fromAngle,
      toAngle,
      territory,
      cut: (flags & 1) !== 0,
      thin: (flags & 2) !== 0,
      bridged: (flags & 4) !== 0,
    };
  });
})();

/** @typedef {typeof branches[0]} Branch */
