"use strict";

// Reads the tree that flame.c wrote. A node is an index: its descendants follow it, up to end[node].
function readFlameTree(svg) {
    const lines = (name) => svg.querySelector(`metadata.${name}`).textContent.split("\n").filter(Boolean);
    const labels = lines("labels").map((line) => {
        const [, origin, shade, name] = /^(\S+) (\d+) (.*)$/s.exec(line);
        return { name, origin, style: `${origin} shade${shade}` };
    });

    const label = [], depth = [], self = [];
    for (const line of lines("nodes")) {
        const words = line.split(" ");
        for (let i = 1, level = Number(words[0]); i < words.length; i++) {
            const colon = words[i].indexOf(":");
            label.push(parseInt(words[i], 10));
            depth.push(level++);
            self.push(colon < 0 ? 0 : Number(words[i].slice(colon + 1)));
        }
    }

    const count = label.length;
    const parent = new Int32Array(count), end = new Int32Array(count), total = Float64Array.from(self);
    const path = [];
    for (let node = 0; node < count; node++) {
        path[depth[node]] = node;
        parent[node] = node ? path[depth[node] - 1] : -1;
        end[node] = node + 1;
    }
    for (let node = count - 1; node > 0; node--) {
        total[parent[node]] += total[node];
        end[parent[node]] = Math.max(end[parent[node]], end[node]);
    }
    return { labels, label, depth, self, parent, end, total };
}

function formatFlameValue(value, unit, counted) {
    const scales = {
        bytes: [[2 ** 40, "TiB"], [2 ** 30, "GiB"], [2 ** 20, "MiB"], [2 ** 10, "KiB"], [1, "B"]],
        nanoseconds: [[1e9, "s"], [1e6, "ms"], [1e3, "\u00b5s"], [1, "ns"]],
    }[unit] ?? [[1, counted]];
    const [size, name] = scales.find(([least]) => value >= least) ?? scales.at(-1);
    const scaled = value / size;
    const digits = scaled < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 };
    return `${scaled.toLocaleString("en", digits)} ${name}`;
}

function formatFlameShare(share) {
    return share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
}

// Which labels hold the query as text or match it as a regular expression, and the value under them.
function searchFlameTree(tree, query) {
    let pattern = null;
    try {
        pattern = new RegExp(query, "i");
    } catch {
        // A name such as "operator[" is still found as text.
    }
    const lower = query.toLowerCase();
    const matches = tree.labels.map(({ name }) =>
        query !== "" && (name.toLowerCase().includes(lower) || Boolean(pattern?.test(name))));
    let value = 0;
    for (let node = 1; node < tree.end[0];) {
        const found = matches[tree.label[node]];
        value += found ? tree.total[node] : 0;
        node = found ? tree.end[node] : node + 1; // a match inside a match counts once
    }
    return { matches, value };
}

// The boxes to draw when `focus` fills `width` pixels: its callers, itself, and what is wide enough above it.
function layOutFlame(tree, focus, width, narrowest) {
    const boxes = [];
    for (let node = tree.parent[focus]; node >= 0; node = tree.parent[node])
        boxes.unshift({ node, x: 0, width, caller: true });
    const scale = width / tree.total[focus], nextX = [];
    nextX[tree.depth[focus]] = 0;
    for (let node = focus; node < tree.end[focus];) {
        const depth = tree.depth[node], box = { node, x: nextX[depth], width: tree.total[node] * scale };
        nextX[depth] += box.width;
        nextX[depth + 1] = box.x;
        if (box.width >= narrowest)
            boxes.push(box);
        node = box.width >= narrowest ? node + 1 : tree.end[node];
    }
    return boxes;
}

// Brings one graph to life, be it the whole document or an element of a page.
function flameGraph(svg) {
    const SVG = "http://www.w3.org/2000/svg", HTML = "http://www.w3.org/1999/xhtml", LEGEND_WIDTH = 340;
    const frames = svg.querySelector(".frames");
    const [margin, header, footer, row, inset, narrowest, glyph] =
        ["margin", "header", "footer", "row", "inset", "narrowest", "glyph"].map((key) => Number(frames.dataset[key]));
    const tree = readFlameTree(svg);
    const standalone = svg === document.documentElement, leastHeight = Number(svg.getAttribute("height"));
    let focus = 0, matches = [], width = 0, height = 0;

    function set(element, attributes) {
        for (const [key, value] of Object.entries(attributes))
            element.setAttribute(key, value);
        return element;
    }

    // Names only ever become text nodes.
    function add(parent, space, tag, attributes, text = "") {
        const element = set(document.createElementNS(space, tag), attributes);
        element.textContent = text;
        return parent.appendChild(element);
    }

    const toolbar = add(svg, SVG, "foreignObject", { x: LEGEND_WIDTH, y: 57, height: 32 });
    const controls = add(toolbar, HTML, "div", { class: "controls" });
    const matched = add(controls, HTML, "span", { class: "matched", role: "status" });
    const reset = add(controls, HTML, "button", { class: "reset" }, "Reset zoom");
    const search = add(controls, HTML, "input", { type: "search", placeholder: "Search  /", "aria-label": "Search" });
    const details = add(svg, SVG, "g", { class: "details" });
    add(details, SVG, "rect", { class: "paper", y: 6, width: "100%", height: footer - 6 });
    const detailsText = add(details, SVG, "text", { x: margin, y: 26 });

    const labelOf = (node) => tree.labels[tree.label[node]];
    const amount = (value) => `${formatFlameValue(value, frames.dataset.unit, frames.dataset.counted)}, ` +
        formatFlameShare(value / tree.total[0]);

    function fit(text, pixels) {
        const room = Math.floor(pixels / glyph), characters = [...text];
        if (room < 3)
            return "";
        return characters.length <= room ? text : `${characters.slice(0, room - 1).join("")}\u2026`;
    }

    function drawBox(parent, box) {
        const { name, style } = labelOf(box.node);
        const x = margin + box.x, y = height - footer - (tree.depth[box.node] + 1) * row;
        const marks = `${box.caller ? " caller" : ""}${box.node && matches[tree.label[box.node]] ? " match" : ""}`;
        const group = add(parent, SVG, "g", { class: `frame ${style}${marks}`, "data-node": box.node });
        add(group, SVG, "title", {}, `${name} (${amount(tree.total[box.node])})`);
        add(group, SVG, "rect", { x, y, width: box.width, height: row - 1, rx: 2 });
        const text = fit(name, box.width - 2 * inset);
        if (text)
            add(group, SVG, "text", { x: x + inset, y: y + row - 6 }, text);
    }

    // The line of details stays in sight when the graph is taller than the window.
    function placeDetails() {
        const bottom = Math.min(height, innerHeight - svg.getBoundingClientRect().top);
        set(details, { transform: `translate(0 ${Math.max(header, bottom - footer)})` });
    }

    function showDetails(node) {
        detailsText.classList.toggle("note", node === null);
        if (node === null) {
            detailsText.textContent = "Width is the share of the total; callers are below. Click to zoom, Esc to reset.";
            return;
        }
        const figures = `: ${amount(tree.total[node])} (self ${amount(tree.self[node])})`;
        detailsText.textContent = fit(labelOf(node).name, width - 2 * margin - figures.length * glyph) + figures;
    }

    function draw() {
        set(svg, { width: "100%" });
        width = Math.max(svg.getBoundingClientRect().width, 2 * LEGEND_WIDTH);
        const boxes = layOutFlame(tree, focus, width - 2 * margin, narrowest);
        const rows = boxes.reduce((most, box) => Math.max(most, tree.depth[box.node] + 1), 0);
        height = Math.max(leastHeight, header + rows * row + footer);
        set(svg, { height, viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "xMinYMin" });
        set(toolbar, { width: width - LEGEND_WIDTH - margin });
        const drawn = document.createDocumentFragment();
        boxes.forEach((box) => drawBox(drawn, box));
        frames.replaceChildren(drawn);
        reset.hidden = focus === 0;
        placeDetails();
    }

    function zoom(node) {
        focus = node;
        draw();
    }

    function find() {
        const found = searchFlameTree(tree, search.value);
        matches = found.matches;
        matched.textContent = search.value ? `Matched ${amount(found.value)}` : "";
        draw();
    }

    function nodeAt(event) {
        const group = event.target.closest(".frame");
        return group ? Number(group.dataset.node) : null;
    }

    frames.addEventListener("click", (event) => zoom(nodeAt(event) ?? focus));
    frames.addEventListener("mouseover", (event) => showDetails(nodeAt(event)));
    frames.addEventListener("mouseleave", () => showDetails(null));
    reset.addEventListener("click", () => zoom(0));
    search.addEventListener("input", find);
    addEventListener("resize", draw);
    addEventListener("scroll", placeDetails);
    (standalone ? window : svg).addEventListener("keydown", (event) => {
        if (event.key === "Escape") {
            search.value = "";
            focus = 0;
            find();
        } else if (event.key === "/" && event.target !== search) {
            event.preventDefault();
            search.focus();
        }
    });

    draw();
    showDetails(null);
    if (standalone)
        scrollTo(0, height);
}
