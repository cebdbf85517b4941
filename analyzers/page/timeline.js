// The timeline: a small chart for each series, on one axis and under one cursor.

/** Value i covers the time up to the process's timeMs[i].
 *  @typedef {{name: string, label: string, help: string, unit: string, rate: boolean, estimate: boolean,
 *             level: boolean, leading: boolean, values: number[]}} Series
 *  @typedef {{number: number, kind: string, summary: string, counter?: string,
 *             severity: string, fromMs: number, capturedMs: number, toMs: number}} IncidentMark
 *  @typedef {{phrase: string, fromMs: number, toMs: number, ns: number, count: number}} Pause
 *  @typedef {{id: string, program: string, pid: number, startedMs: number, durationMs: number, timeMs: number[],
 *             ticksMerged: number, series: Series[], incidents: IncidentMark[], pauses: Pause[],
 *             pausesLeftOut: number, namesOnly: boolean, profiles: RunProfile[]}} Process */

const MAX_LANES = 6;
const LABEL_SHARE = 0.11; // of the axis, that an incident's label may need
const AXIS_STEPS_S = [0.001, 0.005, 0.02, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 10800, 21600];

/** @param {Process} process @param {number} ms */
function shareOfAxis(process, ms) {
    return Math.min(Math.max(ms / (process.durationMs || 1), 0), 1);
}

/** The style that spans a time. @param {Process} process @param {{fromMs: number, toMs: number}} span */
function across(process, { fromMs, toMs }) {
    const left = shareOfAxis(process, fromMs);
    return `left: ${left * 100}%; width: ${Math.max(shareOfAxis(process, toMs) - left, 0) * 100}%`;
}

/** @param {string} kind @param {(Node|string)[]} label @param {Node[]} plotted */
function track(kind, label, plotted) {
    return element("div", { class: `track ${kind}` }, element("div", {}, ...label),
        element("div", { class: "plot" }, ...plotted), element("output", { "aria-live": "off" }));
}

/** A rate holds for its whole interval, while a level is known only at the end of it.
 *  @param {Process} process @param {Series} series @param {number} bottom @param {number} top */
function curveOf(process, series, bottom, top) {
    const heightOf = value => (100 - (value - bottom) / (top - bottom) * 100).toFixed(1);
    const x = index => index < 0 ? 0 : (shareOfAxis(process, process.timeMs[index]) * 1000).toFixed(1);
    const points = series.values.map((value, index) => {
        const y = heightOf(value);
        return (!series.level || index === 0 ? `${x(index - 1)},${y} ` : "") + `${x(index)},${y}`;
    }).join(" ");
    return element("svg", { viewBox: "0 0 1000 100", preserveAspectRatio: "none", "aria-hidden": "true" },
        element("path", { class: "area", d: `M0,${heightOf(0)} ${points} V${heightOf(0)} Z` }),
        element("path", { class: "curve", d: `M${points}` }));
}

/** @param {Process} process @param {Series} series */
function seriesTrack(process, series) {
    const peak = Math.max(...series.values);
    const bottom = Math.min(0, ...series.values);
    // A trickle of time should not fill the chart as a whole core would.
    const top = series.unit === "nanoseconds" && series.rate ? Math.max(peak, 1e9) : Math.max(peak, 0) || (bottom ? 0 : 1);
    const bands = process.incidents.filter(incident => incident.counter === series.name && incident.severity === "problem")
        .map(incident => element("div", { class: "band", style: across(process, incident) }));
    const note = (bottom ? `${formatValue(bottom, series)} to ` : "peak ") + formatValue(peak, series)
        + (series.estimate ? ", estimate" : "");
    const made = track("series", [series.label, element("small", {}, note)], [...bands, curveOf(process, series, bottom, top)]);
    made.firstChild.title = `${series.name}: ${series.help}`;
    made.dataset.name = series.name;
    return made;
}

/** @param {Process} process @param {IncidentMark} incident */
function incidentMark(process, incident) {
    const isLate = shareOfAxis(process, incident.fromMs) > 1 - LABEL_SHARE;
    const mark = element("a", { class: isLate ? "mark late" : "mark", style: across(process, incident), title: incident.summary },
        element("span", {}, `#${incident.number} ${incident.kind}`));
    mark.classList.add(incident.severity);
    if (document.getElementById(`incident-${incident.number}`)) mark.href = `#incident-${incident.number}`;
    return mark;
}

/** Incidents that overlap get lanes of their own. @param {Process} process */
function incidentTracks(process) {
    const lanes = [];
    for (const incident of [...process.incidents].sort((a, b) => a.fromMs - b.fromMs)) {
        const from = shareOfAxis(process, incident.fromMs);
        const left = Math.min(from, 1 - LABEL_SHARE);
        let lane = lanes.find(({ end }) => end <= left);
        if (!lane && lanes.length < MAX_LANES) lanes.push(lane = { marks: [] });
        const mark = incidentMark(process, incident);
        if (lane) lane.end = Math.max(shareOfAxis(process, incident.toMs), from + LABEL_SHARE);
        else mark.firstChild.hidden = true;
        (lane ?? lanes.at(-1)).marks.push(mark);
    }
    return lanes.map(({ marks }, index) => track("incidents", [index ? "" : "Incidents"], marks));
}

/** @param {Pause} pause */
function describePause({ phrase, ns, count }) {
    return `Stood still for ${formatDuration(ns / 1e6)}${count > 1 ? ` in ${count} pauses` : ""} ${phrase}`;
}

/** A pause links to the incident that reported it, if one did. @param {Process} process */
function pauseTracks(process) {
    const marks = process.pauses.map(pause => {
        const mark = element("a", { class: "mark pause", style: across(process, pause), title: describePause(pause) });
        // Short pauses are known only to lie somewhere in a longer span.
        mark.style.opacity = Math.max(0.16, pause.ns / 1e6 / (pause.toMs - pause.fromMs || 1));
        const incident = process.incidents.find(({ kind, fromMs, capturedMs }) =>
            kind === "pause" && fromMs <= pause.toMs && pause.fromMs <= capturedMs);
        if (incident) Object.assign(mark, { href: `#incident-${incident.number}`, tabIndex: -1 });
        return mark;
    });
    const total = formatDuration(process.pauses.reduce((sum, { ns }) => sum + ns, 0) / 1e6);
    const label = ["Pauses", element("small", {}, `${process.pausesLeftOut ? "over " : ""}${total} in all`)];
    return marks.length ? [track("pauses", label, marks)] : [];
}

/** @param {Process} process */
function axisTrack(process) {
    const seconds = process.durationMs / 1000;
    const step = AXIS_STEPS_S.find(size => seconds / size <= 10) ?? 86400 * Math.ceil(seconds / 864000);
    const labels = Array.from({ length: Math.floor(seconds / step) + 1 }, (_, index) => {
        const ms = index * step * 1000;
        return element("span", { style: `left: ${shareOfAxis(process, ms) * 100}%` }, formatDuration(ms));
    });
    return track("axis", [], labels);
}

/** Moves one cursor over all charts, by pointer or by key, and shows each series' value there.
 *  @param {HTMLElement} charts @param {Process} process @param {Map<Series, HTMLElement>} tracks
 *  @param {HTMLElement} caption */
function followCursor(charts, process, tracks, caption) {
    const cursor = element("div", { class: "cursor", hidden: "" });
    const lane = charts.appendChild(element("div", { class: "cursor-lane" }, cursor));
    const last = process.timeMs.length - 1;
    let index = last;

    function read(wanted) {
        index = Math.min(Math.max(wanted, 0), last);
        const ms = process.timeMs[index];
        cursor.style.left = `${shareOfAxis(process, ms) * 100}%`;
        for (const [series, row] of tracks)
            row.lastChild.textContent = (series.estimate ? "≈ " : "") + formatValue(series.values[index], series);
        charts.querySelector(".axis output").textContent = `at ${formatDuration(ms)}`;
    }

    function move(wanted) {
        read(wanted);
        cursor.hidden = false;
        const ms = process.timeMs[index];
        const pauses = process.pauses.filter(pause => pause.fromMs <= ms && pause.toMs > (process.timeMs[index - 1] ?? 0));
        caption.textContent = [new Date(process.startedMs + ms).toISOString(), ...pauses.slice(0, 2).map(describePause)].join(" · ");
    }

    charts.addEventListener("pointermove", event => {
        const { left, width } = lane.getBoundingClientRect();
        const found = process.timeMs.findIndex(ms => ms >= (event.clientX - left) / width * process.durationMs);
        move(found < 0 ? last : found);
    });
    charts.addEventListener("keydown", event => {
        const step = event.shiftKey ? 10 : 1;
        const wanted = { ArrowLeft: index - step, ArrowRight: index + step, Home: 0, End: last }[event.key];
        if (wanted === undefined || event.altKey || event.metaKey) return;
        event.preventDefault();
        move(wanted);
    });
    read(last);
}

/** @param {HTMLElement} section @param {Process} process */
function showTimeline(section, process) {
    const wasOpen = section.querySelector("details")?.open ?? false;
    section.replaceChildren(element("h2", {}, "Timeline", element("small", {}, `${process.program} (pid ${process.pid})`)));
    const tracks = new Map(process.series.map(series => [series, seriesTrack(process, series)]));
    const rows = leading => process.series.filter(series => series.leading === leading).map(series => tracks.get(series));
    const more = element("details", {}, element("summary", {}, `${rows(false).length} more counters`), ...rows(false));
    Object.assign(more, { open: wasOpen, hidden: !rows(false).length });
    const charts = element("div", { class: "charts", tabindex: "0", role: "group", "aria-label": "Counters over time" },
        ...incidentTracks(process), ...pauseTracks(process), ...rows(true), axisTrack(process), more);
    const caption = aside(tracks.size ? "Point, or use the arrow keys, to read the values. Counters that stayed at zero are left out."
        : "No counters were recorded.");
    caption.setAttribute("aria-live", "polite");
    section.append(charts, caption);
    if (tracks.size) followCursor(charts, process, tracks, caption);
    if (process.ticksMerged > 1) section.append(aside(`Each point is the highest of ${process.ticksMerged} intervals.`));
    if (process.pausesLeftOut) section.append(aside(`${process.pausesLeftOut} shorter pauses are not marked.`));
}
