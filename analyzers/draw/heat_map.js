// A heat map of a run: a column for each second, and rows down it for the parts of that second. A range of time is
// selected by dragging, by two clicks or by keys. It needs flame_text.js.

/** @typedef {(fromMs: ?number, toMs: ?number) => void} HeatListener `toMs` is the first moment after the range */

class HeatMap {
    /** @param {Element} container @param {HeatSamples} samples @param {HeatListener} onSelect */
    constructor(container, samples, onSelect) {
        this.samples = samples;
        this.onSelect = onSelect;
        this.grid = new HeatGrid(samples, chooseHeatRows(samples));
        /** @type {?number} The cell under the mouse or the keys, and the one at which a new range has begun. */
        this.cursor = this.anchor = null;
        /** @type {?number[]} From and to, in milliseconds. */
        this.selection = null;
        this.build(container);
        this.listenToMouse();
        this.listenToControls();
        this.draw();
    }

    /** @param {Element} container */
    build(container) {
        const add = appendDrawingHtml;
        container.replaceChildren();
        const whole = add(container, "div", { class: "sw-graph sw-heat-map" });
        const bar = add(whole, "div", { class: "controls" });
        this.resolution = add(add(bar, "label", {}, "Rows of "), "select");
        for (const { rows } of HEAT_RESOLUTIONS)
            add(this.resolution, "option", { value: rows }, `${1000 / rows} ms`);
        this.resolution.value = this.grid.rows;
        this.clearButton = add(bar, "button", { type: "button", class: "clear", title: "Esc" }, "Clear selection");
        this.selected = add(bar, "span", { class: "selected", role: "status" });
        const legend = add(bar, "span", { class: "legend" }, "0");
        const ramp = [0, 0.25, 0.5, 0.75, 1].map(heatColour).join(", ");
        add(legend, "span", { class: "ramp" }).style.background = `linear-gradient(to right, ${ramp})`;
        this.hottest = add(legend, "span");

        const plot = add(whole, "div", { class: "plot" });
        const axis = add(plot, "div", { class: "fractions", "aria-hidden": true });
        for (let ms = 0; ms < 1000; ms += 200)
            add(axis, "span", {}, `${ms} ms`);
        this.pane = add(plot, "div", {
            class: "pane", tabindex: 0, role: "application",
            "aria-label": "Heat map. Arrows move, Enter marks the start and then the end of a range, Escape clears it.",
        });
        this.track = add(this.pane, "div");
        this.canvas = add(this.track, "canvas");
        this.details = add(add(whole, "div", { class: "details", role: "status" }), "span");
    }

    /** @param {MouseEvent} event @returns {number} */
    cellAt({ clientX, clientY }) {
        const { left, top } = this.canvas.getBoundingClientRect(), { rows, columns } = this.grid;
        const within = (value, count) => Math.max(0, Math.min(count - 1, Math.floor(value)));
        const column = within((clientX - left + this.pane.scrollLeft) / this.columnWidth, columns);
        return this.grid.clamp(column * rows + within((clientY - top) / HEAT_HEIGHT * rows, rows));
    }

    listenToMouse() {
        const { canvas } = this;
        let isFirstPress = false;
        canvas.addEventListener("pointerdown", (event) => {
            if (event.button !== 0)
                return;
            if (event.isTrusted)
                canvas.setPointerCapture(event.pointerId);
            isFirstPress = this.anchor === null;
            this.anchor ??= this.cellAt(event);
            this.moveTo(this.cellAt(event));
        });
        canvas.addEventListener("pointermove", (event) => this.moveTo(this.cellAt(event)));
        canvas.addEventListener("pointerup", (event) => {
            this.cursor = this.cellAt(event);
            const awaitsSecondClick = isFirstPress && this.cursor === this.anchor;
            if (event.button === 0 && this.anchor !== null && !awaitsSecondClick)
                this.finishRange();
        });
        canvas.addEventListener("pointercancel", () => {
            this.anchor = null;
            this.moveTo(null);
        });
        canvas.addEventListener("pointerleave", () => this.moveTo(this.anchor));
    }

    listenToControls() {
        this.pane.addEventListener("keydown", (event) => {
            if (event.ctrlKey || event.metaKey || event.altKey || !this.press(event))
                return;
            event.preventDefault();
            event.stopPropagation();
        });
        this.pane.addEventListener("keyup", ({ key }) => {
            if (key === "Shift" && this.isExtending && this.anchor !== null)
                this.finishRange();
        });
        this.pane.addEventListener("scroll", () => this.draw());
        this.clearButton.addEventListener("click", () => {
            this.pane.focus();
            this.select(null);
        });
        this.resolution.addEventListener("change", () => {
            this.grid = new HeatGrid(this.samples, Number(this.resolution.value));
            this.cursor = this.anchor = null;
            this.draw();
        });
        new ResizeObserver(() => requestAnimationFrame(() => this.draw())).observe(this.pane);
    }

    /** @param {KeyboardEvent} event @returns {boolean} whether the key meant something */
    press({ key, shiftKey }) {
        const { rows, cellCount } = this.grid;
        const steps = { ArrowUp: -1, ArrowDown: 1, ArrowLeft: -rows, ArrowRight: rows, PageUp: -10 * rows,
            PageDown: 10 * rows, Home: -cellCount, End: cellCount };
        const from = this.cursor ?? Math.ceil(this.pane.scrollLeft / this.columnWidth) * rows;
        if (key in steps) {
            if (shiftKey && this.anchor === null) {
                this.anchor = from;
                this.isExtending = true;
            }
            this.moveTo(this.grid.clamp(from + steps[key]));
            this.revealCursor();
        } else if ((key === "Enter" || key === " ") && this.anchor === null) {
            this.anchor = from;
            this.moveTo(from);
        } else if (key === "Enter" || key === " ") {
            this.finishRange();
        } else if (key === "Escape" && (this.selection || this.anchor !== null)) {
            this.select(null);
        } else {
            return false;
        }
        return true;
    }

    /** @param {?number} cell */
    moveTo(cell) {
        this.cursor = cell;
        this.draw();
    }

    revealCursor() {
        const { pane, columnWidth } = this, left = Math.floor(this.cursor / this.grid.rows) * columnWidth;
        pane.scrollLeft = Math.max(left + columnWidth - pane.clientWidth, Math.min(pane.scrollLeft, left));
    }

    /** The first and last cell of the range being chosen, or else of the selection. @returns {?number[]} */
    range() {
        const { anchor, cursor, selection, grid: { cellMs } } = this;
        if (anchor !== null)
            return [Math.min(anchor, cursor), Math.max(anchor, cursor)];
        return selection && [Math.floor(selection[0] / cellMs), Math.ceil(selection[1] / cellMs) - 1];
    }

    finishRange() {
        const [first, last] = this.range();
        this.select([first * this.grid.cellMs, (last + 1) * this.grid.cellMs], this.describe(first, last));
    }

    /** @param {?number[]} selection @param {string} [description] */
    select(selection, description) {
        this.selection = selection;
        this.anchor = null;
        this.isExtending = false;
        this.selected.textContent = selection ? `Selected ${description}` : "";
        this.draw();
        this.onSelect(...selection ?? [null, null]);
    }

    /** @param {number} value @returns {string} */
    amount(value) {
        return formatFlameValue(value, this.samples.unit, this.samples.counted);
    }

    /** @param {number} first @param {number} last @returns {string} */
    describe(first, last) {
        const seconds = (cell) => (cell * this.grid.cellMs / 1000).toFixed(2);
        return `${seconds(first)} to ${seconds(last + 1)} s: ${this.amount(this.grid.sum(first, last))}`;
    }

    /** @returns {string} */
    detailsText() {
        if (this.anchor !== null)
            return `${this.describe(...this.range())}. Choose the other end.`;
        if (this.cursor !== null)
            return this.describe(this.cursor, this.cursor);
        return this.grid.sums.size
            ? "Each column is a second, read downward. To select a range, drag, click its two ends, or use arrows and Enter."
            : "Nothing was sampled.";
    }

    draw() {
        const { grid, pane, cursor } = this, room = pane.clientWidth;
        this.columnWidth = Math.max(HEAT_NARROWEST, Math.min(HEAT_WIDEST, Math.floor(room / grid.columns)));
        this.track.style.width = `${Math.max(room, grid.columns * this.columnWidth)}px`;
        paintHeatMap(this.canvas, grid,
            { width: room, scrolled: pane.scrollLeft, columnWidth: this.columnWidth, range: this.range(), cursor });
        this.clearButton.hidden = !this.selection;
        this.hottest.textContent = `${this.amount(grid.hottest)} or more in a cell`;
        this.details.textContent = this.detailsText();
        this.details.classList.toggle("hint", cursor === null);
    }
}

/**
 * Fills an HTML element with a heat map and its controls.
 * @param {Element} container @param {HeatSamples} samples
 * @param {HeatListener} onSelect is given two nulls when the selection is cleared
 */
function showHeatMap(container, samples, onSelect) {
    new HeatMap(container, samples, onSelect);
}
