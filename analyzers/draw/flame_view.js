// One view of the rows as a tree, and its layout. A node's children are worked out only once it is wide enough to
// draw, so the cost follows what is on the screen rather than the size of the profile.

/**
 * @typedef {Object} FlameNode
 * @property {number} frame an index into the rows' frames
 * @property {?FlameNode} parent
 * @property {number} depth
 * @property {number} after
 * @property {number} before
 * @property {?number[]} rows those that pass through it, until `children` is set
 * @property {?FlameNode[]} children in alphabetical order
 * @property {{after: number, before: number}} self known once `children` is set
 *
 * @typedef {"after"|"before"} FlameWidths the side that gives the widths
 * @typedef {{node: FlameNode, x: number, width: number, caller: boolean}} FlameBox
 */

const FLAME_NARROWEST = 0.5, FLAME_MAX_BOXES = 20000;

class FlameView {
    /** @param {FlameRows} rows @param {{inverted: boolean, byThread: boolean}} shape */
    constructor(rows, { inverted, byThread }) {
        this.rows = rows;
        this.inverted = inverted;
        this.byThread = byThread;
        this.root = FlameView.newNode(rows.rootFrame, null);
        for (let row = 0; row < rows.node.length; row++)
            this.addRow(this.root, row);
    }

    /** @param {number} frame @param {?FlameNode} parent @returns {FlameNode} */
    static newNode(frame, parent) {
        const depth = parent ? parent.depth + 1 : 0;
        return { frame, parent, depth, after: 0, before: 0, rows: [], children: null, self: { after: 0, before: 0 } };
    }

    /** @param {FlameNode} node @param {number} row */
    addRow(node, row) {
        node.rows.push(row);
        node.after += this.rows.after[row];
        node.before += this.rows.before[row];
    }

    /** The frame that follows `depth` others in a row, or -1. @param {number} row @param {number} depth */
    frameAt(row, depth) {
        const { start, path, thread } = this.rows;
        if (this.byThread && depth === 0)
            return thread[row];
        const level = this.byThread ? depth - 1 : depth;
        if (level >= start[row + 1] - start[row])
            return -1;
        return path[this.inverted ? start[row + 1] - 1 - level : start[row] + level];
    }

    /**
     * Where the stretch of a node's rows ends that go on to the same frame as the one at `from`.
     * @param {number[]} rows @param {number} depth @param {number} from @param {number} frame @returns {number}
     */
    endOfStretch(rows, depth, from, frame) {
        const { shared } = this.rows, level = depth - Number(this.byThread), forward = !this.inverted && level >= 0;
        let to = from + 1;
        for (; to < rows.length; to++) {
            const row = rows[to], knownAlike = forward && shared[row] > level && rows[to - 1] === row - 1;
            if (!knownAlike && this.frameAt(row, depth) !== frame)
                break;
        }
        return to;
    }

    /** @param {FlameNode} node @returns {FlameNode[]} */
    childrenOf(node) {
        if (node.children)
            return node.children;
        const byFrame = new Map(), { frames, after, before } = this.rows, { rows } = node;
        node.rows = null;
        for (let from = 0, to; from < rows.length; from = to) {
            const frame = this.frameAt(rows[from], node.depth);
            to = this.endOfStretch(rows, node.depth, from, frame);
            if (frame >= 0 && !byFrame.has(frame))
                byFrame.set(frame, FlameView.newNode(frame, node));
            const child = byFrame.get(frame), sums = child ?? node.self;
            if (child && to - from === rows.length)
                return node.children = [Object.assign(child, { after: node.after, before: node.before, rows })];
            let sumAfter = sums.after, sumBefore = sums.before;
            for (let at = from; at < to; at++) {
                sumAfter += after[rows[at]];
                sumBefore += before[rows[at]];
                child?.rows.push(rows[at]);
            }
            sums.after = sumAfter;
            sums.before = sumBefore;
        }
        const order = (a, b) => Number(a > b) - Number(a < b);
        const alphabetically = (a, b) => order(a.lower, b.lower) || order(a.name, b.name);
        node.children = [...byFrame.values()].sort((a, b) => alphabetically(frames[a.frame], frames[b.frame]));
        return node.children;
    }

    /** @param {number} value @param {FlameWidths} side @returns {number} */
    share(value, side) {
        return this.root[side] > 0 ? value / this.root[side] : 0;
    }

    /** The change of share, in percentage points. @param {{after: number, before: number}} node */
    change(node) {
        return 100 * (this.share(node.after, "after") - this.share(node.before, "before"));
    }

    /** What names a node in another view of the same shape. @param {FlameNode} node @returns {string[]} */
    pathTo(node) {
        const keys = [];
        for (; node.parent; node = node.parent)
            keys.push(this.rows.frames[node.frame].key);
        return keys.reverse();
    }

    /** As far along a path as there is any width. @param {string[]} keys @param {FlameWidths} side */
    follow(keys, side) {
        let node = this.root;
        for (const key of keys) {
            const next = this.childrenOf(node).find((child) => this.rows.frames[child.frame].key === key);
            if (!next || !(next[side] > 0))
                break;
            node = next;
        }
        return node;
    }

    /**
     * The boxes to draw when `focus` fills `width` pixels: the way to it, itself, and what is wide enough beyond it.
     * Those of one depth come from left to right.
     * @param {FlameNode} focus @param {number} width @param {FlameWidths} side @returns {FlameBox[]}
     */
    layOut(focus, width, side) {
        if (!(focus[side] > 0))
            return [];
        let boxes = [];
        for (const waiting = [{ node: focus, x: 0, width, caller: false }]; waiting.length > 0;) {
            const parent = waiting.pop(), children = [];
            boxes.push(parent);
            let x = parent.x;
            for (const node of this.childrenOf(parent.node)) {
                const box = { node, x, width: node[side] / focus[side] * width, caller: false };
                x += box.width;
                if (box.width >= FLAME_NARROWEST)
                    children.push(box);
            }
            waiting.push(...children.reverse());
        }
        for (let least = 2 * FLAME_NARROWEST; boxes.length > FLAME_MAX_BOXES && least < width; least *= 2)
            boxes = boxes.filter((box) => box.width >= least);
        const callers = [];
        for (let node = focus.parent; node; node = node.parent)
            callers.push({ node, x: 0, width, caller: true });
        return callers.reverse().concat(boxes);
    }
}
