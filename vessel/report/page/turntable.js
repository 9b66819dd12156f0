/** Degrees about the body's axis from the front to the left, and upwards. */
const POSES = {
  Reset: [25, 20],
  Front: [0, 0],
  Left: [90, 0],
  Top: [180, 90],
};

/** The 3D view, which a mouse, fingers or keys turn, move and zoom. */
class Turntable extends View {
  /** @param {HTMLElement} box */
  constructor(box) {
    super(box, {width: 1160, height: 1000}, {right: [], up: [], centre: [], widthMm: 0}, true);
    this.yaw = 0;
    this.pitch = 0;
    /** @type {Map<number, {x: number, y: number}>} */
    this.pointers = new Map();
    this.dragged = 0;  // pixels since the last press, to tell a click from a drag
    this.draftDetail = 0.5;
    this.nextFrame = 0;
    this.settling = 0;
    this.pose(POSES.Reset);

    box.onpointerdown = event => {
      if (event.button !== 0) return;
      this.pointers.set(event.pointerId, {x: event.clientX, y: event.clientY});
      this.dragged = 0;
    };
    // On the window, so that a drag may leave the view.
    addEventListener('pointermove', event => this.drag(event));
    addEventListener('pointerup', event => this.pointers.delete(event.pointerId));
    addEventListener('pointercancel', event => this.pointers.delete(event.pointerId));
    box.onkeydown = event => this.press(event);
    box.onwheel = event => {
      if (!event.ctrlKey) return;  // a plain wheel scrolls the page
      event.preventDefault();
      this.zoom(Math.exp(-Math.max(-25, Math.min(25, event.deltaY)) / 100));
      this.moved();
    };
  }

  /**
   * Turns to these angles and frames all vessels.
   * @param {number[]} angles
   */
  pose([yaw, pitch]) {
    this.turn(yaw - this.yaw, pitch - this.pitch);
    const {right, up} = this.camera;
    const [across, upwards, towards] = [right, up, cross(right, up)].map(axis => {
      let [low, high] = points.length > 0 ? [Infinity, -Infinity] : [0, 0];
      for (let at = 0; at < points.length; at += 4) {
        const along = points[at] * axis[0] + points[at + 1] * axis[1] + points[at + 2] * axis[2];
        low = Math.min(low, along - points[at + 3]);
        high = Math.max(high, along + points[at + 3]);
      }
      return {middle: axis.map(part => part * (low + high) / 2), mm: high - low};
    });
    this.camera.centre = across.middle.map((mm, i) => mm + upwards.middle[i] + towards.middle[i]);
    const tightMm = Math.max(across.mm, upwards.mm * this.size.width / this.size.height);
    this.camera.widthMm = 1.25 * tightMm || longestMm;
  }

  /**
   * @param {number} yaw
   * @param {number} pitch
   */
  turn(yaw, pitch) {
    this.yaw += yaw;
    this.pitch = Math.max(-90, Math.min(90, this.pitch + pitch));
    const [a, b] = [this.yaw, this.pitch].map(degrees => degrees * Math.PI / 180);
    this.camera.right = [-Math.cos(a), -Math.sin(a), 0];
    this.camera.up = [Math.sin(a) * Math.sin(b), -Math.cos(a) * Math.sin(b), Math.cos(b)];
  }

  /**
   * Follows a hand that went right and down by so many pixels of the page.
   * @param {number} dx
   * @param {number} dy
   * @param {boolean} slide Move the vessels, or else turn them.
   */
  follow(dx, dy, slide) {
    if (!slide) return this.turn(-dx / 2, dy / 2);
    const {right, up, centre, widthMm} = this.camera;
    const mm = widthMm / this.box.clientWidth;
    this.camera.centre = centre.map((at, axis) => at - mm * (dx * right[axis] - dy * up[axis]));
  }

  /** @param {number} factor */
  zoom(factor) {
    const widthMm = this.camera.widthMm / factor;
    this.camera.widthMm = Math.max(longestMm / 30, Math.min(3 * longestMm, widthMm));
  }

  /** @param {PointerEvent} event */
  drag({pointerId, clientX: x, clientY: y, shiftKey}) {
    const last = this.pointers.get(pointerId);
    if (!last) return;
    const other = [...this.pointers.values()].find(pointer => pointer !== last);
    this.pointers.set(pointerId, {x, y});
    this.dragged += Math.hypot(x - last.x, y - last.y);
    if (other) {
      const apart = (/** @type {typeof last} */ one) =>
          1 + Math.hypot(one.x - other.x, one.y - other.y);
      this.zoom(apart({x, y}) / apart(last));
      this.follow((x - last.x) / 2, (y - last.y) / 2, true);
    } else {
      this.follow(x - last.x, y - last.y, shiftKey);
    }
    this.moved();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const step = {ArrowLeft: [-20, 0], ArrowRight: [20, 0], ArrowUp: [0, -20], ArrowDown: [
                    0, 20
                  ]}[event.key];
    const factor = {'+': 1.25, '=': 1.25, '-': 0.8}[event.key];
    if (!step && !factor) return;
    if (step) this.follow(step[0], step[1], event.shiftKey);
    if (factor) this.zoom(factor);
    event.preventDefault();
    this.moved();
  }

  /** Draws drafts as coarse as it takes to keep up, and all detail once the view rests. */
  moved() {
    const frameMs = 20;
    cancelAnimationFrame(this.nextFrame);
    clearTimeout(this.settling);
    const settle = () => {
      if (this.pointers.size === 0) return this.draw();
      this.settling = setTimeout(settle, 100);
    };
    this.nextFrame = requestAnimationFrame(() => {
      const start = performance.now();
      this.draw(this.draftDetail);
      const spare = frameMs / (performance.now() - start + 1);
      this.draftDetail = Math.max(0.2, Math.min(1, this.draftDetail * Math.cbrt(spare)));
      this.settling = setTimeout(settle, 200);
    });
  }
}
