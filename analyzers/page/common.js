// What the page's scripts share. Names reach the document only as text nodes and attribute values.

/** @param {string} tag @param {Object<string, string>} attributes @param {...(Node|string)} children */
function element(tag, attributes = {}, ...children) {
    const isSvg = tag === "svg" || tag === "path";
    const made = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.append(...children);
    return made;
}

/** @param {string} text */
function aside(text) {
    return element("p", { class: "aside" }, text);
}

/** Three significant digits at most, unless it is a whole number of more. @param {number} value */
function rounded(value) {
    const size = Math.abs(value);
    return (size >= 100 ? Math.round(value) : Number(value.toPrecision(size >= 1 ? 3 : 2)))
        .toLocaleString("en", { maximumFractionDigits: 9 });
}

/** @param {number} ms */
function formatDuration(ms) {
    if (ms > 0 && ms < 1000) return `${rounded(ms)} ms`;
    if (ms < 60000) return `${Number((ms / 1000).toFixed(2))} s`;
    const [large, small, perLarge, smallMs] = ms < 3600000 ? ["min", "s", 60, 1000]
        : ms < 86400000 ? ["h", "min", 60, 60000] : ["d", "h", 24, 3600000];
    const count = Math.round(ms / smallMs);
    return `${Math.floor(count / perLarge)} ${large}` + (count % perLarge ? ` ${count % perLarge} ${small}` : "");
}

/** @param {number} value @param {{unit: string, rate?: boolean}} series */
function formatValue(value, { unit, rate }) {
    if (unit === "nanoseconds" && !rate && value > 0 && value < 1e6)
        return value < 1000 ? `${rounded(value)} ns` : `${rounded(value / 1000)} µs`;
    if (unit === "nanoseconds") return rate ? `${rounded(Number((value / 1e7).toFixed(3)))}%` : formatDuration(value / 1e6);
    const per = rate ? "/s" : "";
    if (unit !== "bytes") return rounded(value) + per;
    const units = ["B", "KiB", "MiB", "GiB", "TiB"];
    let step = 0;
    for (; value >= 1024 && step < units.length - 1; step++) value /= 1024;
    return `${rounded(value)} ${units[step]}${per}`;
}

/** A browser may refuse storage to a file; the page then only forgets.
 *  @param {"localStorage"|"sessionStorage"} storage @param {string} key @param {*} value */
function remember(storage, key, value) {
    try {
        window[storage].setItem(key, JSON.stringify(value));
    } catch {}
}

/** @param {"localStorage"|"sessionStorage"} storage @param {string} key */
function recall(storage, key) {
    try {
        return JSON.parse(window[storage].getItem(key));
    } catch {
        return null;
    }
}
