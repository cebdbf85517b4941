// Samples summed into the cells of a heat map. Cells are numbered in order of time, down each second's column.

/** @typedef {{timeMs: ArrayLike<number>, value: ArrayLike<number>, unit: Unit, counted?: string, durationMs: number}} HeatSamples */

// Cells finer than the samples would show each sample as an equal dot, and a burst would look like the rest.
const HEAT_RESOLUTIONS = [{ rows: 10, leastPerSecond: 0 }, { rows: 20, leastPerSecond: 80 }, { rows: 50, leastPerSecond: 180 }];

/** @param {Iterable<number>} values @param {number} part from 0 to 1 @returns {number} */
function heatQuantile(values, part) {
    const sorted = Float64Array.from(values).sort();
    return sorted[Math.min(sorted.length - 1, Math.floor(part * sorted.length))] ?? 0;
}

/** As many rows as the samples of a usual second can fill. @param {HeatSamples} samples @returns {number} */
function chooseHeatRows({ timeMs }) {
    const counts = new Map();
    for (let i = 0; i < timeMs.length; i++) {
        const second = Math.floor(timeMs[i] / 1000);
        counts.set(second, (counts.get(second) ?? 0) + 1);
    }
    const usual = heatQuantile(counts.values(), 0.5);
    return HEAT_RESOLUTIONS.findLast(({ leastPerSecond }) => usual >= leastPerSecond).rows;
}

class HeatGrid {
    /** @param {HeatSamples} samples @param {number} rows */
    constructor({ timeMs, value, durationMs }, rows) {
        this.rows = rows;
        this.cellMs = 1000 / rows;
        this.cellCount = Math.max(1, Math.ceil((durationMs || 0) / this.cellMs));
        /** @type {Map<number, number>} Only cells with samples, since a run may last for weeks. */
        this.sums = new Map();
        for (let i = 0; i < timeMs.length; i++) {
            if (!(value[i] > 0 && timeMs[i] >= 0))
                continue;
            const cell = Math.floor(timeMs[i] / this.cellMs);
            this.sums.set(cell, (this.sums.get(cell) ?? 0) + value[i]);
            this.cellCount = Math.max(this.cellCount, cell + 1);
        }
        this.columns = Math.ceil(this.cellCount / rows);
        // The weight that gets the strongest colour. Outliers must not make lesser bursts pale, nor must the usual
        // cell look like a burst.
        const [usual, high, most] = [0.5, 0.97, 1].map((part) => heatQuantile(this.sums.values(), part));
        this.hottest = Math.max(high, Math.min(most, 2 * usual));
    }

    /** @param {number} cell @returns {number} */
    clamp(cell) {
        return Math.max(0, Math.min(this.cellCount - 1, cell));
    }

    /** @param {number} first @param {number} last included @returns {number} */
    sum(first, last) {
        if (first === last)
            return this.sums.get(first) ?? 0;
        let sum = 0;
        for (const [cell, value] of this.sums)
            sum += cell >= first && cell <= last ? value : 0;
        return sum;
    }
}
