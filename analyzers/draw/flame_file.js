// A standalone SVG file: reads the data that flame_data.c wrote, and puts a live graph in place of the still one.

/** @param {SVGSVGElement} svg @param {string} table @returns {string} */
function flameTableText(svg, table) {
    return [...svg.querySelectorAll(`:scope > metadata.${table}`)].map((part) => part.textContent).join("");
}

/**
 * There may be millions of nodes, so this makes no strings.
 * @param {string} text @param {number} count @param {number} frameCount
 */
function readFlameNodes(text, count, frameCount) {
    const SPACE = 32, NEWLINE = 10, ZERO = 48, CAPITAL_A = 65, LETTER_A = 97, LETTERS = 26;
    const parent = new Int32Array(count), frame = new Int32Array(count);
    const callees = new Int32Array(frameCount * LETTERS), calleeCount = new Uint8Array(frameCount);
    const codes = FLAME_UTF8.encode(text);
    let node = 1, number = 0, previous = -1;
    for (let at = 0; at < codes.length; at++) {
        const code = codes[at];
        if (code === NEWLINE) {
            previous = -1;
        } else if (code !== SPACE && code < CAPITAL_A) {
            number = 10 * number + code - ZERO;
        } else if (previous < 0) {
            previous = node - number;
            number = 0;
        } else if (code !== SPACE && code < LETTER_A) {
            for (const last = node + code - CAPITAL_A; node <= last; previous = node++) {
                parent[node] = previous;
                frame[node] = callees[frame[previous]];
            }
        } else {
            // Letter by letter, so that the first callees, which are most of the nodes, lie close together.
            const caller = frame[previous];
            if (code === SPACE && calleeCount[caller] < LETTERS)
                callees[calleeCount[caller]++ * frameCount + caller] = number;
            parent[node] = previous;
            frame[node] = code === SPACE ? number : callees[(code - LETTER_A) * frameCount + caller];
            previous = node++;
            number = 0;
        }
    }
    return { parent, frame };
}

/** @param {SVGSVGElement} svg @param {DOMStringMap} about @returns {FlameProfile} */
function readFlameProfile(svg, about) {
    const lines = (table) => flameTableText(svg, table).split("\n").slice(0, -1);
    const frames = lines("labels").map((line) => {
        const space = line.indexOf(" ");
        return { origin: line.slice(0, space), name: line.slice(space + 1) };
    });
    const numbers = JSON.parse(`[${flameTableText(svg, "rows").slice(0, -1)}]`), count = numbers.length / 4;
    const node = new Int32Array(count), thread = new Int32Array(count);
    const value = new Float64Array(count), before = new Float64Array(count);
    for (let row = 0; row < count; row++) {
        node[row] = numbers[4 * row] + (row > 0 ? node[row - 1] : 0);
        value[row] = numbers[4 * row + 1];
        before[row] = numbers[4 * row + 2];
        thread[row] = numbers[4 * row + 3] - 1;
    }
    return {
        stacks: { frames, ...readFlameNodes(flameTableText(svg, "nodes"), Number(about.nodes), frames.length) },
        unit: about.unit, counted: about.counted, label: about.after, threads: lines("threads"), node, value, thread,
        before: "before" in about ? { node, value: before, thread, label: about.before } : undefined,
    };
}

/** @param {SVGSVGElement} svg @param {SVGGElement} still which flame.c's first script took out of the document */
function openFlameFile(svg, still) {
    const about = still.dataset;
    let profile;
    try {
        profile = readFlameProfile(svg, about);
    } catch (error) {
        svg.append(still);
        throw error;
    }
    svg.removeAttribute("viewBox");
    setDrawingAttributes(svg, { width: "100%", height: "100%" });
    const frame = appendDrawingSvg(svg, "foreignObject", { width: "100%", height: "100%" });
    const sheet = appendDrawingHtml(frame, "div", { class: "sheet" });
    appendDrawingHtml(sheet, "h1", { class: "heading" }, about.title);
    appendDrawingHtml(sheet, "p", { class: "subtitle" }, about.subtitle);
    const view = about.view.split(" ");
    const options = Object.fromEntries(["inverted", "byThread", "differential"].map((key) => [key, view.includes(key)]));
    showFlameGraph(appendDrawingHtml(sheet, "div", { class: "holder" }), profile, options, window);
}

openFlameFile(document.documentElement, flameStill);
