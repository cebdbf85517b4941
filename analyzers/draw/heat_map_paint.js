// A heat map on a canvas. The canvas holds only the columns in sight, however long the run.
// Its colours are translucent and suit both themes, so a change of theme needs no painting.

const HEAT_HEIGHT = 200, HEAT_AXIS = 20, HEAT_NARROWEST = 5, HEAT_WIDEST = 40, HEAT_LABEL_ROOM = 64;
const HEAT_LABEL_STEPS = [1, 2, 5, 10, 15, 30, 60];
const HEAT_EMPTY = "rgb(128 136 150 / 0.09)", HEAT_LABEL = "#7c8698", HEAT_SELECTED = "#3b82f6";

/** Grows faster than the weight, so that a burst stands out from steady work. @param {number} part of the hottest */
function heatColour(part) {
    const heat = Math.min(1, part) ** 2;
    return `hsl(${42 - 40 * heat} ${92 - 16 * heat}% ${54 - 6 * heat}% / ${0.16 + 0.84 * heat})`;
}

/** @param {number} seconds @returns {string} 45 s, 2:05 or 1:02:05 */
function formatHeatAxis(seconds) {
    const two = (number) => String(Math.floor(number) % 60).padStart(2, "0");
    if (seconds < 60)
        return `${seconds} s`;
    if (seconds < 3600)
        return `${Math.floor(seconds / 60)}:${two(seconds)}`;
    return `${Math.floor(seconds / 3600)}:${two(seconds / 60)}:${two(seconds)}`;
}

/**
 * @param {HTMLCanvasElement} canvas @param {HeatGrid} grid
 * @param {{width: number, scrolled: number, columnWidth: number, range: ?number[], cursor: ?number}} sight
 */
function paintHeatMap(canvas, grid, { width, scrolled, columnWidth, range, cursor }) {
    const { rows } = grid, rowHeight = HEAT_HEIGHT / rows, height = HEAT_HEIGHT + HEAT_AXIS;
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    canvas.style.width = `${width}px`;
    canvas.style.height = `${height}px`;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = '11px system-ui, "DejaVu Sans", sans-serif';

    const gapAcross = columnWidth >= 8 ? 1 : 0, gapDown = rowHeight >= 8 ? gapAcross : 0;
    const leftOf = (column) => column * columnWidth - scrolled;
    const place = (from, to) => [leftOf(Math.floor(from / rows)), from % rows * rowHeight,
        columnWidth - gapAcross, (to - from + 1) * rowHeight - gapDown];
    const labelStep = HEAT_LABEL_STEPS.find((step) => step * columnWidth >= HEAT_LABEL_ROOM);
    const end = Math.min(grid.columns, Math.ceil((scrolled + width) / columnWidth));
    for (let column = Math.floor(scrolled / columnWidth); column < end; column++) {
        const top = column * rows, bottom = grid.clamp(top + rows - 1);
        for (let cell = top; cell <= bottom; cell++) {
            const sum = grid.sums.get(cell);
            pen.globalAlpha = range && (cell < range[0] || cell > range[1]) ? 0.45 : 1;
            pen.fillStyle = sum ? heatColour(sum / grid.hottest) : HEAT_EMPTY;
            pen.fillRect(...place(cell, cell));
        }
        pen.globalAlpha = 1;
        if (range && range[0] <= bottom && range[1] >= top) {
            const selected = place(Math.max(top, range[0]), Math.min(bottom, range[1]));
            pen.fillStyle = `${HEAT_SELECTED}26`;
            pen.fillRect(...selected);
            pen.fillStyle = HEAT_SELECTED;
            pen.fillRect(leftOf(column), HEAT_HEIGHT, columnWidth, 3);
        }
        if (column % labelStep === 0) {
            pen.fillStyle = HEAT_LABEL;
            pen.fillRect(leftOf(column), HEAT_HEIGHT, 1, 5);
            pen.fillText(formatHeatAxis(column), leftOf(column) + 2, height - 4);
        }
    }
    pen.strokeStyle = HEAT_SELECTED;
    pen.lineWidth = 2;
    for (const cell of [...range ?? [], ...cursor === null ? [] : [cursor]])
        pen.strokeRect(...place(cell, cell));
}
