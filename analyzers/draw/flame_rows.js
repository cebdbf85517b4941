// A profile in the form that every view is cut from: each distinct stack of each thread once, with its frames in a row.

/**
 * A prefix tree. Node 0 is the root, and parent[n] < n.
 * @typedef {{name: string, origin: "program"|"library"|"kernel"|"JIT"|"other"}} FlameFrame
 * @typedef {{frames: FlameFrame[], parent: ArrayLike<number>, frame: ArrayLike<number>}} StackTable
 *
 * Row i gives value[i] to the stack that ends at node[i]. thread[i] indexes the profile's `threads`.
 * @typedef {{node: ArrayLike<number>, value: ArrayLike<number>, thread?: ArrayLike<number>}} FlameSide
 *
 * `before` makes it a differential, whose new side is called `label`.
 * @typedef {FlameSide & {stacks: StackTable, unit: Unit, counted?: string, threads?: string[], label?: string,
 *                        before?: FlameSide & {label: string}}} FlameProfile
 */

/** @param {ArrayLike<number>} parent @returns {Int32Array} by node */
function flameDepths(parent) {
    const depth = new Int32Array(parent.length);
    for (let node = 1; node < parent.length; node++)
        depth[node] = depth[parent[node]] + 1;
    return depth;
}

class FlameRows {
    /** @param {FlameProfile} profile */
    constructor(profile) {
        /** @type {(FlameFrame & {key: string, lower: string})[]} Frames that look the same are one. */
        this.frames = [];
        this.frameByKey = new Map();
        this.rootFrame = this.intern({ name: "all", origin: "other" });
        this.threadFrames = (profile.threads ?? []).map((name) => this.intern({ name, origin: "other" }));
        this.noThread = this.intern({ name: "[other threads]", origin: "other" });

        /** @type {number[]} By row. `thread` indexes `frames`. */
        this.node = [], this.thread = [], this.after = [], this.before = [];
        const rowByKey = new Map();
        this.addSide(profile, this.after, rowByKey);
        if (profile.before)
            this.addSide(profile.before, this.before, rowByKey);
        this.hasThreads = this.thread.some((frame) => frame !== this.noThread);
        this.spellOut(profile.stacks);
    }

    /** @param {FlameFrame} frame @returns {number} */
    intern({ name, origin }) {
        const key = `${origin} ${name}`;
        if (!this.frameByKey.has(key))
            this.frameByKey.set(key, this.frames.push({ name, origin, key, lower: name.toLowerCase() }) - 1);
        return this.frameByKey.get(key);
    }

    /** @param {FlameSide} side @param {number[]} sums @param {Map<number, number>} rowByKey */
    addSide(side, sums, rowByKey) {
        const threadFrameCount = this.frames.length;
        for (let i = 0; i < side.node.length; i++) {
            if (!(side.value[i] > 0))
                continue;
            const thread = this.threadFrames[side.thread?.[i]] ?? this.noThread;
            const key = side.node[i] * threadFrameCount + thread;
            let row = rowByKey.get(key);
            if (row === undefined) {
                row = this.node.push(side.node[i]) - 1;
                rowByKey.set(key, row);
                this.thread.push(thread);
                this.after.push(0);
                this.before.push(0);
            }
            sums[row] += side.value[i];
        }
    }

    /**
     * A row's frames, outermost first, are those of `path` from start[row] up to start[row + 1].
     * Its first shared[row] frames are known to be those of the row before.
     * @param {StackTable} stacks
     */
    spellOut({ frames, parent, frame }) {
        const depth = flameDepths(parent), count = this.node.length, start = new Uint32Array(count + 1);
        let deepest = 0;
        for (let row = 0; row < count; row++) {
            const length = depth[this.node[row]] ?? 0;
            start[row + 1] = start[row] + length;
            deepest = Math.max(deepest, length);
        }

        const path = new Int32Array(start[count]), interned = new Int32Array(frames.length).fill(-1);
        // Neighbouring rows mostly begin alike, and that part is copied. These are the nodes of the row before.
        const latest = new Int32Array(deepest + 1), shared = new Int32Array(count);
        const spell = (row) => {
            const first = start[row], known = row > 0 ? first - start[row - 1] : 0;
            let level = start[row + 1] - first;
            for (let node = this.node[row]; level > known || (level > 0 && latest[level] !== node); node = parent[node]) {
                const given = frame[node];
                if (interned[given] < 0)
                    interned[given] = this.intern(frames[given]);
                latest[level--] = node;
                path[first + level] = interned[given];
            }
            shared[row] = level;
            for (let at = first; at < first + level; at++)
                path[at] = path[at - known];
        };
        for (let row = 0; row < count; row++)
            spell(row);
        this.start = start;
        this.path = path;
        this.shared = shared;
    }

    /**
     * The old value of the stacks that the new side lacks. A stack that only moved to another thread remains, unless
     * the view is by thread.
     * @param {boolean} byThread @returns {number}
     */
    vanished(byThread) {
        const { start, path, thread, after, before } = this;
        const keys = this.node.map((_, row) => `${byThread ? thread[row] : ""};${path.subarray(start[row], start[row + 1])}`);
        const remaining = new Set(keys.filter((_, row) => after[row] > 0));
        return before.reduce((sum, value, row) => (remaining.has(keys[row]) ? sum : sum + value), 0);
    }

    /**
     * Which frames hold the query as text or, if none does, match it as a regular expression. A word in brackets, such
     * as "[cut]", is always text: as a set of letters it would match nearly every name.
     * @param {string} query @returns {boolean[]} by frame
     */
    framesMatching(query) {
        const text = query.toLowerCase(), asText = this.frames.map(({ lower }) => lower.includes(text));
        if (asText.includes(true) || /^\[[a-z ]{3,}\]$/.test(text))
            return asText;
        try {
            const pattern = new RegExp(query, "i");
            return this.frames.map(({ name }) => pattern.test(name));
        } catch {
            return asText;
        }
    }

    /**
     * The frames that match, and the value of the stacks that have any of them. A match inside a match counts once.
     * @param {string} query @param {boolean} byThread whether threads' names count
     * @returns {{matches: boolean[], after: number, before: number}}
     */
    search(query, byThread) {
        const found = { matches: [], after: 0, before: 0 };
        if (query === "")
            return found;
        const { start, path } = this, matches = this.framesMatching(query);
        for (let row = 0; row < this.node.length; row++) {
            let matched = byThread && matches[this.thread[row]];
            for (let at = start[row]; !matched && at < start[row + 1]; at++)
                matched = matches[path[at]];
            if (matched) {
                found.after += this.after[row];
                found.before += this.before[row];
            }
        }
        return { ...found, matches };
    }
}
