/**
 * @typedef {object} Column
 * @property {string} title
 * @property {string} meaning
 * @property {(branch: Branch) => number|string|null} value Null is always sorted last.
 * @property {number} [digits] Absent for text.
 */

/** @param {Branch} branch */
function notesOn({cut, thin, bridged}) {
  return [cut && 'cut', thin && 'thin', bridged && 'bridged'].filter(Boolean).join(', ') || null;
}

/** @type {Column[]} */
const COLUMNS = [
  {title: 'No.', meaning: 'As in the CSV file', value: b => b.index, digits: 0},
  {title: 'Length', meaning: 'Along the path', value: b => b.length, digits: 2},
  {title: 'Radius', meaning: 'The mean along the path', value: b => b.radius, digits: 2},
  {title: 'Least', meaning: 'The least radius', value: b => b.least, digits: 2},
  {title: 'Most', meaning: 'The greatest radius', value: b => b.greatest, digits: 2},
  {title: 'Tort.', meaning: 'Tortuosity: length over span', value: b => b.tortuosity, digits: 2},
  {title: 'Start °', meaning: 'Turn at its first junction', value: b => b.fromAngle, digits: 0},
  {title: 'End °', meaning: 'Turn at its last junction', value: b => b.toAngle, digits: 0},
  {
    title: 'Notes',
    meaning: 'Cut by the border, too thin to measure, or bridged across a gap',
    value: notesOn,
  },
];
if (report.totals.territories.length > 0) {
  COLUMNS.splice(-1, 0, {
    title: 'Territory',
    meaning: 'In the atlas',
    value: b => b.territory === null ? null : report.totals.territories[b.territory].name,
  });
}

const VISIBLE_ROWS = 16;
const ROW_PIXELS = 28;

/** Only the rows in sight exist, so that any number of branches scrolls and sorts at once. */
class BranchTable {
  /** @param {(branch: Branch) => void} onSelect */
  constructor(onSelect) {
    this.onSelect = onSelect;
    this.order = branches;
    /** @type {?Branch} */
    this.selected = null;
    this.scroller = byId('scroller');
    this.table = /** @type {HTMLTableElement} */ (byId('branches'));
    this.headings = COLUMNS.map((column, i) => {
      const button = element('button', [column.title]);
      button.title = column.meaning;
      button.onclick = () => this.sortBy(i);
      return element('th', [button], {}, column.digits === undefined ? 'text' : '');
    });
    this.table.tHead?.append(element('tr', this.headings));
    this.table.style.setProperty('--row', `${ROW_PIXELS}px`);
    this.scroller.style.height = `${(VISIBLE_ROWS + 1) * ROW_PIXELS}px`;
    byId('track').style.height = `${(branches.length + 1) * ROW_PIXELS}px`;
    this.scroller.onscroll = () => this.draw();
    this.scroller.onkeydown = event => this.press(event);
    this.sortBy(1);
  }

  /** @param {number} index Of the column; the same again reverses the order. */
  sortBy(index) {
    const {value, digits} = COLUMNS[index];
    const before = this.headings[index].getAttribute('aria-sort');
    const ascending = before ? before === 'descending' : index === 0 || digits === undefined;
    for (const heading of this.headings) heading.removeAttribute('aria-sort');
    this.headings[index].setAttribute('aria-sort', ascending ? 'ascending' : 'descending');
    const keys = branches.map(value);
    this.order = [...branches].sort((first, second) => {
      const a = keys[first.index], b = keys[second.index];
      if (a === b) return 0;
      if (a === null || b === null) return a === null ? 1 : -1;
      return a < b === ascending ? -1 : 1;
    });
    this.scroller.scrollTop = 0;
    this.draw();
  }

  firstRow() { return Math.max(0, Math.round(this.scroller.scrollTop / ROW_PIXELS)); }

  /** @param {?Branch} branch */
  select(branch) {
    this.selected = branch;
    if (branch) {
      const row = this.order.indexOf(branch);
      const first = Math.min(row, Math.max(this.firstRow(), row + 1 - VISIBLE_ROWS));
      this.scroller.scrollTop = first * ROW_PIXELS;
    }
    this.draw();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const step = {ArrowUp: -1, ArrowDown: 1}[event.key];
    if (!step) return;
    event.preventDefault();
    const next =
        this.order[this.selected ? this.order.indexOf(this.selected) + step : this.firstRow()];
    if (next) this.onSelect(next);
  }

  draw() {
    const first = this.firstRow();
    const shown = this.order.slice(first, first + VISIBLE_ROWS);
    this.table.tBodies[0].replaceChildren(...shown.map(branch => {
      const row = element('tr', COLUMNS.map(({value, digits}) => {
        const held = value(branch) ?? '';
        if (typeof held === 'number') return element('td', [held.toFixed(digits)]);
        return Object.assign(element('td', [held], {}, 'text'), {title: held});
      }));
      row.setAttribute('aria-selected', `${branch === this.selected}`);
      row.onclick = () => this.onSelect(branch);
      return row;
    }));
    const [from, to, all] =
        [first + 1, first + shown.length, branches.length].map(n => formatted(n));
    byId('rows-shown').textContent =
        shown.length > 0 ? `Rows ${from} to ${to} of ${all}` : 'There are none';
  }
}
