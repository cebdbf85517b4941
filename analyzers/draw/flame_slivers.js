// The narrowest boxes of a crowded graph. A browser spends far longer on an element than on a piece of a path, so
// these share one path for each colour, and only those under the mouse and the cursor get elements, laid on top.

const FLAME_MAX_ELEMENTS = 2000, FLAME_WIDEST_SLIVER = 6;

class FlameSlivers {
    /** The width under which a box is a sliver. @param {FlameBox[]} boxes @returns {number} */
    static limitFor(boxes) {
        return boxes.length > FLAME_MAX_ELEMENTS ? FLAME_WIDEST_SLIVER : 0;
    }

    /** @param {FlameGraph} graph @param {Node} parent @param {FlameBox[]} boxes */
    constructor(graph, parent, boxes) {
        this.graph = graph;
        this.boxes = boxes;
        /** @type {{pointed?: FlameNode, cursor?: FlameNode}} */
        this.raised = {};
        if (boxes.length === 0)
            return;
        this.group = appendDrawingSvg(parent, "g", { class: "slivers" });
        this.title = appendDrawingSvg(this.group, "title");
        this.paths = appendDrawingSvg(this.group, "g");
        this.overlay = appendDrawingSvg(this.group, "g", { class: "raised" });
        this.raised.cursor = graph.cursor;
        this.paint();
    }

    paint() {
        if (!this.group)
            return;
        const { graph } = this, outlineByClasses = new Map();
        for (const { node, x, width } of this.boxes) {
            const classes = graph.classesOf(node), drawn = Math.round(100 * flameDrawnWidth(width)) / 100;
            const outline = `M${Math.round(100 * x) / 100} ${graph.topOf(node)}h${drawn}v${FLAME_ROW - 1}h-${drawn}z`;
            outlineByClasses.set(classes, (outlineByClasses.get(classes) ?? "") + outline);
        }
        this.paths.replaceChildren();
        for (const [classes, d] of outlineByClasses)
            appendDrawingSvg(this.paths, "path", { class: classes, d });
        this.paintRaised();
    }

    paintRaised() {
        const { graph, raised: { pointed, cursor } } = this;
        this.overlay.replaceChildren();
        for (const box of this.boxes.filter(({ node }) => node === pointed || node === cursor)) {
            const look = graph.lookOf(box), element = paintFlameBox(this.overlay, box, graph.topOf(box.node), look);
            if (box.node === pointed) {
                element.classList.add("pointed");
                this.title.textContent = look.title;
            }
        }
    }

    /** @param {"pointed"|"cursor"} reason @param {FlameNode|undefined} node which need not be a sliver */
    raise(reason, node) {
        if (!this.group || this.raised[reason] === node)
            return;
        this.raised[reason] = node;
        this.paintRaised();
    }

    /** @param {Event} event @returns {boolean} */
    isTargetOf({ target }) {
        return Boolean(this.group?.contains(target));
    }

    /** The sliver nearest to a place in the drawing. @param {number} x @param {number} y @returns {FlameNode} */
    nodeAt(x, y) {
        let nearest, least = Infinity;
        for (const box of this.boxes) {
            const top = this.graph.topOf(box.node);
            const distance = Math.max(0, box.x - x, x - box.x - flameDrawnWidth(box.width)) +
                Math.max(0, top - y, y - top - FLAME_ROW + 1);
            if (distance < least)
                [nearest, least] = [box.node, distance];
        }
        return nearest;
    }
}
