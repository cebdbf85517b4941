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
    const SPACE = 32, NEWLINE = 10, ZERO = 48, LETTER_A = 97;
    const parent = new Int32Array(count), frame = new Int32Array(count);
    const calleesByFrame = Array.from({ length: frameCount }, () => []);
    let node = 1, number = 0, previous = -1;
    for (let at = 0; at < text.length; at++) {
        const code = text.charCodeAt(at);
        if (code === NEWLINE) {
            previous = -1;
        } else if (code !== SPACE && code < LETTER_A) {
            number = 10 * number + code - ZERO;
        } else if (previous < 0) {
            previous = node - number;
            number = 0;
        } else {
            const callees = calleesByFrame[frame[previous]];
            if (code === SPACE)
                callees.push(number);
            parent[node] = previous;
            frame[node] = code === SPACE ? number : callees[code - LETTER_A];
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
    const node = [], value = [], thread = [], before = [];
    for (const line of lines("rows")) {
        const words = line.split(" ");
        node.push(Number(words[0]));
        value.push(Number(words[1]));
        before.push(Number(words[2]));
        thread.push(Number(words[3]) - 1);
    }
    return {
        stacks: { frames, ...readFlameNodes(flameTableText(svg, "nodes"), Number(about.nodes), frames.length) },
        unit: about.unit, counted: about.counted, label: about.after, threads: lines("threads"), node, value, thread,
        before: "before" in about ? { node, value: before, thread, label: about.before } : undefined,
    };
}

/** @param {SVGSVGElement} svg */
function openFlameFile(svg) {
    const still = svg.querySelector(".still"), about = still.dataset, profile = readFlameProfile(svg, about);
    still.remove();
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

openFlameFile(document.documentElement);
