// A live flame graph: its state, and what it says. The page and the standalone files both start at showFlameGraph.

/** @typedef {{inverted?: boolean, byThread?: boolean, differential?: boolean, oldWidths?: boolean}} FlameOptions */

class FlameGraph {
    /** @param {Element} container @param {FlameOptions} options */
    constructor(container, options) {
        this.parts = buildFlameParts(container);
        /** What the user asked for. `options` is as much of it as the profile allows. */
        this.wanted = { differential: true, ...options };
        /** @type {?FlameNode} The node that fills the width, and the one that the keys are on. */
        this.focus = this.cursor = null;
    }

    /** Keeps the zoom, the search and the view. @param {FlameProfile} profile */
    update(profile) {
        this.profile = profile;
        this.rows = new FlameRows(profile);
        this.reshape(this.focus ? this.view.pathTo(this.focus) : []);
    }

    /** @param {string[]} path to the node to zoom to */
    reshape(path) {
        const { wanted, rows, profile: { before }, parts } = this;
        const byThread = Boolean(wanted.byThread) && rows.hasThreads;
        const comparable = Boolean(before) && (!byThread || Boolean(before.thread));
        const differential = comparable && wanted.differential;
        this.options = { inverted: Boolean(wanted.inverted), byThread, differential };
        this.view = new FlameView(rows, this.options);
        this.options.oldWidths = differential && (wanted.oldWidths ?? this.view.root.after === 0);
        /** @type {FlameWidths} */
        this.side = this.options.oldWidths ? "before" : "after";
        this.focus = this.view.follow(path, this.side);
        this.cursor = null;
        this.leastRows = 0;

        const offered = { inverted: true, byThread: rows.hasThreads, differential: comparable, oldWidths: differential };
        for (const { option } of FLAME_TOGGLES) {
            parts[option].hidden = !offered[option];
            parts[option].setAttribute("aria-pressed", this.options[option]);
        }
        if (differential)
            paintFlameChangeLegend(parts.legend);
        else
            paintFlameOriginLegend(parts.legend, rows.frames);
        parts.remark.textContent = this.remark();
        this.find();
        this.draw();
        this.scrollToFocus();
    }

    /** @param {keyof FlameOptions} option */
    toggle(option) {
        this.wanted[option] = !this.options[option];
        this.reshape(option === "inverted" || option === "byThread" ? [] : this.view.pathTo(this.focus));
    }

    /** @param {FlameNode} node */
    zoom(node) {
        this.focus = node;
        this.cursor &&= node;
        this.draw();
        this.scrollToFocus();
    }

    /** @returns {boolean} whether there was anything to reset */
    reset() {
        const changes = Boolean(this.parts.search.value || this.cursor || this.focus.parent);
        this.parts.search.value = "";
        this.cursor = null;
        this.focus = this.view.root;
        this.find();
        this.draw();
        this.scrollToFocus();
        return changes;
    }

    find() {
        const query = this.parts.search.value;
        this.found = this.rows.search(query, this.options.byThread);
        this.parts.matched.textContent = query ? `Matched ${this.figures(this.found)}` : "";
    }

    /** Runs at each key typed, so it only recolours what is drawn. */
    search() {
        this.find();
        for (const [node, element] of this.elementByNode)
            element.classList.toggle("match", this.isMatch(node));
        this.slivers.paint();
    }

    /** @param {FlameNode} node @returns {boolean} */
    isMatch(node) {
        return Boolean(node.parent && this.found.matches[node.frame]);
    }

    /** @param {number} value @param {FlameWidths} side @returns {string} */
    amount(value, side) {
        const { unit, counted } = this.profile;
        return `${formatFlameValue(value, unit, counted)}, ${formatFlameShare(this.view.share(value, side))}`;
    }

    /** @param {{after: number, before: number}} sums @returns {string} */
    figures(sums) {
        const after = this.amount(sums.after, "after");
        if (!this.options.differential)
            return after;
        const points = this.view.change(sums), size = Math.abs(points).toFixed(1);
        const sign = points < 0 && Number(size) > 0 ? "-" : "+";
        return `before ${this.amount(sums.before, "before")}; after ${after}; change ${sign}${size} points`;
    }

    /** @returns {string} */
    remark() {
        const { rows, view: { root }, profile, options } = this;
        if (!options.differential)
            return options.inverted ? "Leaves are at the top, and their callers below." : "";
        const labels = { before: profile.before.label || "before", after: profile.label || "after" };
        const widths = `Widths: ${labels[this.side]}.`;
        if (root.before === 0)
            return `${widths} Nothing was sampled in the old profile, so all is new.`;
        const vanished = rows.vanished(options.byThread);
        if (vanished === 0 || options.oldWidths)
            return vanished === 0 ? widths : `${widths} Outlined frames vanished.`;
        return `${widths} ${formatFlameShare(vanished / root.before)} of the old profile vanished: see Widths before.`;
    }

    /** @param {?FlameNode} node */
    showDetails(node) {
        const { details } = this.parts;
        details.replaceChildren();
        if (!node) {
            appendDrawingHtml(details, "span", { class: "hint" }, this.view.root[this.side] > 0
                ? "Width is the share of the total. Click to zoom. Keys: arrows move, Enter zooms, / searches, Esc resets."
                : "Nothing was sampled.");
            return;
        }
        const hasSelf = !this.options.differential && !this.options.inverted;
        const self = hasSelf ? ` (self ${this.amount(node.self.after, "after")})` : "";
        appendDrawingHtml(details, "span", { class: "name" }, this.rows.frames[node.frame].name);
        appendDrawingHtml(details, "span", { class: "figures" }, `: ${this.figures(node)}${self}`);
    }

    /** @param {FlameNode|null|undefined} node where the keys go to, if anywhere */
    moveCursor(node) {
        if (!node)
            return;
        this.elementByNode.get(this.cursor)?.classList.remove("cursor");
        this.cursor = node;
        this.elementByNode.get(node)?.classList.add("cursor");
        this.slivers.raise("cursor", node);
        this.parts.svg.querySelector(".cursor")?.scrollIntoView({ block: "nearest" });
        this.showDetails(node);
    }

    /** @param {FlameNode} node @returns {number} */
    topOf(node) {
        return (this.options.inverted ? node.depth : this.rowCount - 1 - node.depth) * FLAME_ROW + 1;
    }

    /** In a graph that is taller than its pane, leaves most of the room to what lies beyond the focus. */
    scrollToFocus() {
        const { pane } = this.parts, top = this.topOf(this.focus), context = 3 * FLAME_ROW;
        pane.scrollTop = this.options.inverted ? top - context : top + FLAME_ROW + context - pane.clientHeight;
    }

    /** @param {FlameNode} node @returns {string} those that give its colour and outline */
    classesOf(node) {
        const frame = this.rows.frames[node.frame], { differential } = this.options;
        const colour = differential ? flameChangeClass(this.view.change(node)) : frame.colour ??= flameOriginClass(frame);
        return colour + (this.isMatch(node) ? " match" : "") + (node.after === 0 ? " vanished" : "");
    }

    /** @param {FlameBox} box @returns {{name: string, title: string, classes: string}} */
    lookOf({ node, caller }) {
        const { name } = this.rows.frames[node.frame];
        const classes = this.classesOf(node) + (caller ? " caller" : "") + (node === this.cursor ? " cursor" : "");
        return { name, title: `${name} (${this.figures(node)})`, classes };
    }

    draw() {
        const { pane, svg, reset } = this.parts, wasHidden = !this.width;
        this.width = pane.clientWidth;
        /** @type {FlameBox[]} */
        this.boxes = this.view.layOut(this.focus, this.width, this.side);
        // Zooming does not make the graph lower, which would move it from under the mouse.
        this.rowCount = this.boxes.reduce((most, { node }) => Math.max(most, node.depth + 1), this.leastRows);
        if (this.focus === this.view.root)
            this.leastRows = this.rowCount;

        const drawn = document.createDocumentFragment();
        this.nodeByElement = new Map();
        this.elementByNode = new Map();
        const limit = FlameSlivers.limitFor(this.boxes);
        this.slivers = new FlameSlivers(this, drawn, this.boxes.filter(({ width }) => width < limit));
        for (const box of this.boxes.filter(({ width }) => width >= limit)) {
            const element = paintFlameBox(drawn, box, this.topOf(box.node), this.lookOf(box));
            this.nodeByElement.set(element, box.node);
            this.elementByNode.set(box.node, element);
        }
        svg.setAttribute("height", this.rowCount * FLAME_ROW + 1);
        svg.replaceChildren(drawn);
        reset.hidden = this.focus === this.view.root;
        this.showDetails(this.cursor);
        if (wasHidden)
            this.scrollToFocus();
    }
}

/**
 * Fills an HTML element with a flame graph and its controls.
 * @param {Element} container @param {FlameProfile} profile
 * @param {FlameOptions} [options] the view to open in
 * @param {EventTarget} [keyboard] where keys are heard; by default only within the graph
 * @returns {{update: (profile: FlameProfile) => void}}
 */
function showFlameGraph(container, profile, options = {}, keyboard = undefined) {
    const graph = new FlameGraph(container, options);
    graph.update(profile);
    listenToFlameInput(graph, keyboard ?? graph.parts.whole);
    return { update: (next) => graph.update(next) };
}
