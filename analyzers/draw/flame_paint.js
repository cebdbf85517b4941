// Boxes as SVG elements, with their colours and the legend. flame.c draws the same for viewers without script.

const FLAME_ROW = 19, FLAME_INSET = 4, FLAME_GLYPH = 7.25, FLAME_SHADES = 4;
const FLAME_ORIGINS = ["program", "library", "kernel", "JIT"];
// In percentage points. They are fixed, so that noise is never stretched to look like change.
const FLAME_CHANGE_STEPS = [0.25, 1, 5, 20];
const FLAME_UTF8 = new TextEncoder();

/** The shade comes from the name, so a function has one colour in every graph. @param {FlameFrame} frame */
function flameOriginClass({ name, origin }) {
    let hash = 0;
    const bytes = /[^\0-\x7f]/.test(name) ? FLAME_UTF8.encode(name) : null; // encoding costs more than the rest
    for (let at = 0; at < (bytes ?? name).length; at++)
        hash = (Math.imul(hash, 31) + (bytes ? bytes[at] : name.charCodeAt(at))) >>> 0;
    return `from-${origin.toLowerCase()} shade${hash % 251 % FLAME_SHADES}`;
}

/** @param {number} points @returns {string} */
function flameChangeClass(points) {
    const step = FLAME_CHANGE_STEPS.filter((least) => Math.abs(points) >= least).length;
    return step ? `${points > 0 ? "grew" : "shrank"}${step}` : "steady";
}

/** Leaves out the leading namespaces of a name that is too long. @param {string} name @param {number} room */
function dropFlameNamespaces(name, room) {
    let from = 0;
    for (let at = 0, depth = 0; at < name.length && name.length - from + (from > 0) > room; at++) {
        depth += "<(".includes(name[at]) - ">)".includes(name[at]);
        if (depth === 0 && name.startsWith("::", at) && at + 2 < name.length)
            from = at + 2;
    }
    return (from > 0 && name.length - from < room ? "\u2026" : "") + name.slice(from);
}

/** @param {string} name @param {number} pixels @returns {string} */
function fitFlameText(name, pixels) {
    const room = Math.floor(pixels / FLAME_GLYPH);
    if (room < 3)
        return "";
    const text = dropFlameNamespaces(name, room), characters = [...text];
    return characters.length <= room ? text : `${characters.slice(0, room - 1).join("")}\u2026`;
}

/** Leaves a gap before the next box. @param {number} width @returns {number} */
function flameDrawnWidth(width) {
    return width - Math.min(1, width / 4);
}

/**
 * @param {Node} parent @param {FlameBox} box @param {number} y
 * @param {{name: string, title: string, classes: string}} look @returns {Element}
 */
function paintFlameBox(parent, { x, width }, y, { name, title, classes }) {
    const group = appendDrawingSvg(parent, "g", { class: `frame ${classes}` });
    appendDrawingSvg(group, "title", {}, title);
    const drawn = flameDrawnWidth(width);
    appendDrawingSvg(group, "rect", { x, y, width: drawn, height: FLAME_ROW - 1, rx: width > 6 ? 2 : 0 });
    const text = fitFlameText(name, width - 2 * FLAME_INSET);
    if (text)
        appendDrawingSvg(group, "text", { x: x + FLAME_INSET, y: y + FLAME_ROW - 6 }, text);
    return group;
}

/** @param {Element} legend @param {string} classes @param {string} text */
function addFlameKey(legend, classes, text) {
    const key = appendDrawingHtml(legend, "span", { class: "key" });
    const swatch = appendDrawingSvg(key, "svg", { class: classes, width: 12, height: 12, "aria-hidden": true });
    appendDrawingSvg(swatch, "rect", { width: 12, height: 12, rx: 2 });
    key.append(text);
}

/** @param {Element} legend @param {FlameFrame[]} frames */
function paintFlameOriginLegend(legend, frames) {
    legend.replaceChildren();
    for (const origin of FLAME_ORIGINS)
        if (frames.some((frame) => frame.origin === origin))
            addFlameKey(legend, `from-${origin.toLowerCase()} shade1`, origin);
}

/** @param {Element} legend */
function paintFlameChangeLegend(legend) {
    legend.replaceChildren("Change of share, in points:");
    for (const points of [...FLAME_CHANGE_STEPS].reverse())
        addFlameKey(legend, flameChangeClass(-points), `\u2212${points}`);
    addFlameKey(legend, flameChangeClass(0), "0");
    for (const points of FLAME_CHANGE_STEPS)
        addFlameKey(legend, flameChangeClass(points), `+${points}`);
}
