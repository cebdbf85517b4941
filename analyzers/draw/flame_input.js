// A flame graph's controls, and what the mouse and the keys do.

const FLAME_TOGGLES = [
    { option: "inverted", key: "i", text: "Inverted", help: "Merge the stacks from their leaves" },
    { option: "byThread", key: "t", text: "By thread", help: "Keep each thread's stacks apart" },
    { option: "differential", key: "c", text: "Change", help: "Colour by the change of share, not by origin" },
    { option: "oldWidths", key: "b", text: "Widths before", help: "Draw the old profile, to see what vanished" },
];

/** @param {Element} container @returns {Object<string, Element>} the parts, with each toggle under its option */
function buildFlameParts(container) {
    const add = appendDrawingHtml;
    container.replaceChildren();
    const whole = add(container, "div", { class: "sw-graph sw-flame" });
    const bar = add(whole, "div", { class: "controls" });
    const parts = { whole };
    for (const { option, key, text, help } of FLAME_TOGGLES)
        parts[option] = add(bar, "button", { type: "button", "data-option": option, title: `${help} (${key})` }, text);
    parts.reset = add(bar, "button", { type: "button", class: "reset", title: "Esc" }, "Reset zoom");
    parts.matched = add(bar, "span", { class: "matched", role: "status" });
    parts.search = add(bar, "input", { type: "search", placeholder: "Search  /", "aria-label": "Search functions" });
    const notes = add(whole, "div", { class: "notes" });
    parts.legend = add(notes, "span", { class: "legend" });
    parts.remark = add(notes, "span", { class: "remark" });
    parts.pane = add(whole, "div", {
        class: "pane", tabindex: 0, role: "application",
        "aria-label": "Flame graph. Arrows move between frames, Enter zooms, slash searches, Escape resets.",
    });
    parts.svg = appendDrawingSvg(parts.pane, "svg", { class: "frames", width: "100%", height: 0 });
    parts.details = add(whole, "div", { class: "details", role: "status" });
    return parts;
}

/** @param {FlameBox[]} boxes @returns {FlameBox|undefined} */
function widestFlameBox(boxes) {
    return boxes.reduce((best, box) => (box.width > best.width ? box : best), boxes[0]);
}

/** The node that a key leads to from the cursor, if any. @param {FlameGraph} graph @param {string} key */
function flameNeighbour({ boxes, cursor, focus, options }, key) {
    if (!cursor)
        return focus;
    if (key === (options.inverted ? "ArrowUp" : "ArrowDown"))
        return cursor.parent;
    if (key === "ArrowUp" || key === "ArrowDown")
        return widestFlameBox(boxes.filter(({ node }) => node.parent === cursor))?.node;
    const row = boxes.map(({ node }) => node).filter(({ depth }) => depth === cursor.depth), at = row.indexOf(cursor);
    return row[{ ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: row.length - 1 }[key]];
}

/** Goes through the drawn matches, from the widest down. @param {FlameGraph} graph */
function goToNextFlameMatch(graph) {
    const matches = graph.boxes.filter(({ node }) => graph.isMatch(node)).sort((a, b) => b.width - a.width);
    const at = matches.findIndex(({ node }) => node === graph.cursor);
    graph.parts.pane.focus({ preventScroll: true });
    graph.moveCursor(matches[(at + 1) % matches.length]?.node);
}

/** @param {FlameGraph} graph @param {KeyboardEvent} event @returns {boolean} whether the key meant something */
function pressFlameKey(graph, { key, target }) {
    const { search, pane } = graph.parts;
    const toggle = FLAME_TOGGLES.find((each) => each.key === key);
    if (key === "Escape") {
        pane.focus({ preventScroll: true });
        return graph.reset();
    }
    if (key === (target === search ? "Enter" : "n"))
        goToNextFlameMatch(graph);
    else if (target === search || (key === "Enter" && target.localName === "button"))
        return false;
    else if (key === "/") {
        search.focus();
        search.select();
    } else if (toggle && !graph.parts[toggle.option].hidden)
        graph.toggle(toggle.option);
    else if (key.startsWith("Arrow") || key === "Home" || key === "End") {
        pane.focus({ preventScroll: true });
        graph.moveCursor(flameNeighbour(graph, key));
    } else if (key === "Enter")
        graph.zoom(graph.cursor ?? graph.focus);
    else if (key === "Backspace")
        graph.zoom(graph.focus.parent ?? graph.focus);
    else
        return false;
    return true;
}

/** @param {FlameGraph} graph @param {EventTarget} keyboard where to listen for keys */
function listenToFlameInput(graph, keyboard) {
    const { svg, reset, search, pane } = graph.parts;
    const nodeAt = (event) => (graph.slivers.isTargetOf(event)
        ? graph.slivers.raised.pointed : graph.nodeByElement.get(event.target.closest(".frame")));
    // Only pointer events give fractions of a pixel, and each comes before the mouse event that it stands for.
    for (const type of ["pointerover", "pointermove", "pointerdown"]) {
        svg.addEventListener(type, (event) => {
            const { slivers } = graph, { x, y } = svg.getBoundingClientRect();
            const node = slivers.isTargetOf(event) ? slivers.nodeAt(event.clientX - x, event.clientY - y) : undefined;
            if (node && node !== slivers.raised.pointed)
                graph.showDetails(node);
            slivers.raise("pointed", node);
        });
    }
    svg.addEventListener("click", (event) => {
        graph.cursor = null;
        graph.zoom(nodeAt(event) ?? graph.focus);
    });
    svg.addEventListener("mouseover", (event) => graph.showDetails(nodeAt(event) ?? graph.cursor));
    svg.addEventListener("mouseleave", () => {
        graph.slivers.raise("pointed", undefined);
        graph.showDetails(graph.cursor);
    });
    reset.addEventListener("click", () => {
        pane.focus({ preventScroll: true });
        graph.zoom(graph.view.root);
    });
    search.addEventListener("input", () => graph.search());
    for (const { option } of FLAME_TOGGLES)
        graph.parts[option].addEventListener("click", () => graph.toggle(option));
    keyboard.addEventListener("keydown", (event) => {
        if (event.ctrlKey || event.metaKey || event.altKey || !pressFlameKey(graph, event))
            return;
        event.preventDefault();
        event.stopPropagation();
    });
    new ResizeObserver(() => {
        if (pane.clientWidth !== graph.width)
            requestAnimationFrame(() => graph.draw());
    }).observe(pane);
}
