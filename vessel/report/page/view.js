// Vessels are drawn as rows of overlapping balls into a depth buffer. That needs no WebGL, hides
// what lies behind exactly, and tells which branch each pixel shows.

/** @typedef {number[]} Vector Along R, A and S. */

/**
 * @typedef {object} Camera
 * @property {Vector} right
 * @property {Vector} up
 * @property {Vector} centre
 * @property {number} widthMm
 */

/** The letters of the high and the low end of each axis. */
const SIDES = ['RL', 'AP', 'SI'];

const frameMm = report.projections.pixels.map(pixels => pixels / report.projections.pixelsPerMm);
const longestMm = Math.max(...frameMm);

/** @type {(a: Vector, b: Vector) => Vector} */
const cross =
    ([ax, ay, az], [bx, by, bz]) => [ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx];

/**
 * A function that gives a point's pixel and its height towards the viewer, also in pixels.
 * @param {Camera} camera
 * @param {{width: number, height: number}} size
 */
function projector({right, up, centre, widthMm}, {width, height}) {
  const scale = width / widthMm;
  const [[rx, ry, rz], [ux, uy, uz], [tx, ty, tz]] = [right, up, cross(right, up)];
  return (/** @type {number} */ at) => {
    const r = scale * (points[at] - centre[0]);
    const a = scale * (points[at + 1] - centre[1]);
    const s = scale * (points[at + 2] - centre[2]);
    return {
      x: width / 2 + r * rx + a * ry + s * rz,
      y: height / 2 - r * ux - a * uy - s * uz,
      z: r * tx + a * ty + s * tz,
    };
  };
}

class Raster {
  /** @param {{width: number, height: number}} size */
  constructor({width, height}) {
    this.image = new ImageData(width, height);
    this.width = width;
    this.height = height;
    this.pixels = new Uint32Array(this.image.data.buffer);
    this.nearest = new Float32Array(width * height).fill(-Infinity);
    this.owners = new Int32Array(width * height).fill(-1);
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {number} z
   * @param {number} radius
   * @param {Colour} colour
   * @param {number} glow The brightness of its rim.
   * @param {number} shine What its middle has beyond that.
   * @param {number} owner
   */
  ball(x, y, z, radius, colour, glow, shine, owner) {
    const {width, height, pixels, nearest, owners} = this;
    const left = Math.max(0, Math.ceil(x - radius - 0.5));
    const right = Math.min(width - 1, Math.floor(x + radius - 0.5));
    const bottom = Math.min(height - 1, Math.floor(y + radius - 0.5));
    for (let row = Math.max(0, Math.ceil(y - radius - 0.5)); row <= bottom; ++row) {
      const room = radius * radius - (row + 0.5 - y) * (row + 0.5 - y);
      for (let column = left; column <= right; ++column) {
        const at = row * width + column;
        if (nearest[at] >= z + radius) continue;
        const squared = room - (column + 0.5 - x) * (column + 0.5 - x);
        if (squared < 0) continue;
        const bulge = Math.sqrt(squared);
        if (nearest[at] >= z + bulge) continue;
        nearest[at] = z + bulge;
        owners[at] = owner;
        const light = glow + shine * squared / (radius * radius);
        pixels[at] =
            255 << 24 | colour[2] * light << 16 | colour[1] * light << 8 | colour[0] * light;
      }
    }
  }

  /**
   * The branch nearest to a pixel, if any is within reach.
   * @param {number} x
   * @param {number} y
   * @param {number} reach
   */
  branchNear(x, y, reach) {
    let [best, owner] = [reach, -1];
    this.owners.forEach((here, at) => {
      if (here < 0) return;
      const distance = Math.hypot(at % this.width - x, at / this.width - y);
      if (distance < best) [best, owner] = [distance, here];
    });
    return owner < 0 ? null : branches[owner];
  }
}

/** The graph as one camera sees it, and over that the selected branch. */
class View {
  /**
   * @param {HTMLElement} box
   * @param {{width: number, height: number}} size In pixels, at full detail.
   * @param {Camera} camera
   * @param {boolean} solid Tubes of the vessels' radius, or else thin lines.
   */
  constructor(box, size, camera, solid) {
    this.box = box;
    this.size = size;
    this.camera = camera;
    this.solid = solid;
    this.palette = PALETTES.radius;
    /** @type {?Branch} */
    this.selected = null;
    this.raster = new Raster({width: 1, height: 1});
    this.tubes = element('canvas', [], {}, 'tubes');
    this.marks = Object.assign(element('canvas', [], {}, 'marks'), size);
    this.labels = element('div');
    box.style.aspectRatio = `${size.width} / ${size.height}`;
    box.append(this.tubes, this.marks, this.labels);
  }

  /** @param {number} detail The share of the full resolution to draw at. */
  draw(detail = 1) {
    const size = {
      width: Math.ceil(this.size.width * detail),
      height: Math.ceil(this.size.height * detail),
    };
    this.raster = new Raster(size);
    this.drawBranches(size);
    Object.assign(this.tubes, size).getContext('2d')?.putImageData(this.raster.image, 0, 0);
    this.drawLabels();
    this.drawSelected();
  }

  /** @param {{width: number, height: number}} size */
  drawBranches(size) {
    const {raster, solid, palette} = this;
    const project = projector(this.camera, size);
    const scale = size.width / this.camera.widthMm;
    const spread = Math.sqrt(this.size.width / size.width);  // a draft also has fewer balls
    const depth = scale * longestMm;
    for (const branch of branches) {
      let from = project(branch.begin);
      let ahead = 0;  // pixels from `from` to the next ball
      for (let at = branch.begin + 4; at < branch.end; at += 4) {
        const to = project(at);
        const dx = to.x - from.x, dy = to.y - from.y, dz = to.z - from.z;
        const length = Math.sqrt(dx * dx + dy * dy + dz * dz);
        while (ahead < length) {
          const share = ahead / length;
          const radiusMm = points[at - 1] + share * (points[at + 3] - points[at - 1]);
          const radius = solid ? Math.max(0.75, radiusMm * scale) : 1.6;
          const z = from.z + share * dz;
          const near = Math.min(1, Math.max(0.55, 0.95 + 0.8 * z / depth));
          raster.ball(
              from.x + share * dx, from.y + share * dy, z, radius, palette(branch, radiusMm),
              solid ? 0.4 * near : 1, solid ? 0.6 * near : 0, branch.index);
          ahead += spread * Math.max(1, radius / 4);
        }
        ahead -= length;
        from = to;
      }
    }
  }

  /** The patient's sides where their axes point, and a scale. */
  drawLabels() {
    const {right, up, widthMm} = this.camera;
    const barMm = roundNumberFrom((this.solid ? widthMm : longestMm) / 16);
    this.labels.replaceChildren(
        element('span', [`${barMm} mm`], {width: `${100 * barMm / widthMm}%`}, 'scale'));
    SIDES.forEach((letters, axis) => {
      const seen = Math.hypot(right[axis], up[axis]);
      if (seen < 0.5) return;
      [1, -1].forEach((sign, end) => {
        const place = (/** @type {number} */ part) => `calc(50% + ${part / seen} * (50% - 8px))`;
        const style = {left: place(sign * right[axis]), top: place(-sign * up[axis])};
        this.labels.append(element('span', [letters[end]], style, 'side'));
      });
    });
  }

  /** In white over all else, and inside a ring if it is small. */
  drawSelected() {
    const pen = /** @type {CanvasRenderingContext2D} */ (this.marks.getContext('2d'));
    pen.clearRect(0, 0, this.size.width, this.size.height);
    if (!this.selected) return;
    const project = projector(this.camera, this.size);
    const path = [];
    for (let at = this.selected.begin; at < this.selected.end; at += 4) path.push(project(at));
    const middle = path[path.length >> 1];
    const ring = 36;
    pen.beginPath();
    for (const {x, y} of path) pen.lineTo(x, y);
    if (path.every(({x, y}) => Math.hypot(x - middle.x, y - middle.y) < 0.8 * ring)) {
      pen.moveTo(middle.x + ring, middle.y);
      pen.arc(middle.x, middle.y, ring, 0, 2 * Math.PI);
    }
    for (const stroke
             of [{strokeStyle: 'black', lineWidth: 10}, {strokeStyle: 'white', lineWidth: 5}])
      Object.assign(pen, stroke, {lineCap: 'round', lineJoin: 'round'}).stroke();
  }

  /** @param {MouseEvent} event */
  branchAt({clientX, clientY}) {
    const {left, top, width} = this.box.getBoundingClientRect();
    const scale = this.raster.width / width;
    return this.raster.branchNear((clientX - left) * scale, (clientY - top) * scale, 10 * scale);
  }
}
