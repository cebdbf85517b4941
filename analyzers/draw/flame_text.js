// What the flame graph and the heat map share: figures as people read them, and safe ways to make elements.
"use strict";

/** @typedef {"nanoseconds"|"bytes"|"count"} Unit */

const DRAWING_SCALES = {
    bytes: [[2 ** 40, "TiB"], [2 ** 30, "GiB"], [2 ** 20, "MiB"], [2 ** 10, "KiB"], [1, "B"]],
    nanoseconds: [[1e9, "s"], [1e6, "ms"], [1e3, "\u00b5s"], [1, "ns"]],
};
const DRAWING_NUMBER_FORMATS = {};

/** Whole numbers do without Intl, which is slow to start. @param {number} number @returns {string} */
function formatDrawingNumber(number) {
    if (Number.isSafeInteger(number))
        return String(number).replace(/\B(?=(\d{3})+$)/g, ",");
    const [limit, digits] = number < 100 ? ["maximumSignificantDigits", 3] : ["maximumFractionDigits", 0];
    return (DRAWING_NUMBER_FORMATS[limit] ??= new Intl.NumberFormat("en", { [limit]: digits })).format(number);
}

/** @param {number} value @param {Unit} unit @param {string} [counted] @returns {string} */
function formatFlameValue(value, unit, counted) {
    const scales = DRAWING_SCALES[unit] ?? [[1, counted ?? "samples"]];
    const [size, name] = scales.find(([least]) => value >= least) ?? scales.at(-1);
    return `${formatDrawingNumber(value / size)} ${name}`.trimEnd();
}

/** @param {number} share @returns {string} */
function formatFlameShare(share) {
    return share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
}

/** @param {Element} element @param {Object<string, string|number|boolean>} attributes */
function setDrawingAttributes(element, attributes) {
    for (const key in attributes)
        element.setAttribute(key, attributes[key]);
}

/**
 * Makes a function that appends an element. Text only ever becomes a text node, so no name can be markup.
 * @param {string} namespace
 * @returns {(parent: Node, tag: string, attributes?: Object, text?: string) => Element}
 */
function drawingAppender(namespace) {
    return (parent, tag, attributes = {}, text = "") => {
        const element = document.createElementNS(namespace, tag);
        setDrawingAttributes(element, attributes);
        if (text !== "")
            element.textContent = text;
        return parent.appendChild(element);
    };
}

const appendDrawingHtml = drawingAppender("http://www.w3.org/1999/xhtml");
const appendDrawingSvg = drawingAppender("http://www.w3.org/2000/svg");
