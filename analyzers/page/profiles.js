// Flame graphs: those of incidents, and a process's whole-run profiles with their heat maps.

/** A FlameProfile whose rows have times. Those before `timedFromMs` have -1; without it, all do.
 *  @typedef {FlameProfile & {name: string, help: string, timeMs: number[], timedFromMs?: number,
 *            thinned: boolean, stride?: number, estimate?: boolean}} RunProfile */

const THINNED_NOTE = "To keep this page small, the lightest frames are merged into [thinned out].";

/** @param {HTMLScriptElement} data */
function showIncidentFlame(data) {
    const { thread, before, ...profile } = JSON.parse(data.textContent);
    if (profile.threads) profile.thread = thread;
    if (before) Object.assign(profile, { label: "the incident", before: { ...before, thread: undefined, label: "the calm" } });
    const graph = element("div", { class: "flame" });
    data.before(element("h3", {}, "Flame graph", element("small", {}, before ? "Change compares it with the calm before" : "")), graph);
    // A calm has few samples, so its shares are too rough to be the first thing seen.
    showFlameGraph(graph, profile, { differential: false });
    if (profile.thinned) graph.after(aside(THINNED_NOTE));
}

/** @param {RunProfile} profile @param {(timeMs: number) => boolean} isWanted @returns {RunProfile} */
function rowsOf(profile, isWanted) {
    const pick = column => column.filter((_, row) => isWanted(profile.timeMs[row]));
    return { ...profile, node: pick(profile.node), value: pick(profile.value), timeMs: pick(profile.timeMs),
        thread: profile.threads && pick(profile.thread) };
}

/** @param {Process} process @param {RunProfile} profile @returns {string[]} */
function caveatsOf(process, profile) {
    return [
        profile.estimate && "Sizes are estimated from a sample of the blocks.",
        profile.thinned && THINNED_NOTE,
        profile.stride > 1 && `Until the program ends, this is estimated from one sample in ${profile.stride}.`,
        process.namesOnly && "Until the program ends, inlined functions count as their callers.",
    ].filter(Boolean);
}

/** @param {HTMLElement} container @param {Process} process @param {RunProfile} profile
 *  @param {(fromMs: ?number, toMs: ?number) => void} onSelect with times since the process began */
function showHeat(container, process, profile, onSelect) {
    const startMs = Math.ceil(profile.timedFromMs / 1000) * 1000;
    const { timeMs, value, unit, counted } = rowsOf(profile, ms => ms >= startMs);
    if (!value.length) return;
    const map = element("div", { class: "heat" });
    container.append(element("h3", {}, "Heat map"), map);
    showHeatMap(map, { timeMs: timeMs.map(ms => ms - startMs), value, unit, counted, durationMs: process.durationMs - startMs },
        (fromMs, toMs) => fromMs === null ? onSelect(null, null) : onSelect(startMs + fromMs, startMs + toMs));
    if (startMs) map.after(aside(`The map leaves out the first ${formatDuration(startMs)} of the run, and counts from there.`));
}

/** @param {HTMLElement} container @param {Process} process @param {RunProfile} profile */
function showProfile(container, process, profile) {
    const scope = element("small", { class: "scope", "aria-live": "polite" }, profile.help);
    const graph = element("div", { class: "flame" });
    let flame;
    container.replaceChildren();
    if ("timedFromMs" in profile) {
        showHeat(container, process, profile, (fromMs, toMs) => {
            const isWhole = fromMs === null;
            scope.textContent = profile.help + (isWhole ? "" : `, from ${fromMs / 1000} s to ${toMs / 1000} s`);
            flame.update(rowsOf(profile, ms => isWhole || (ms >= fromMs && ms < toMs)));
        });
    }
    container.append(element("h3", {}, "Flame graph", scope), graph, ...caveatsOf(process, profile).map(aside));
    flame = showFlameGraph(graph, rowsOf(profile, () => true));
}

/** Keeps to the event in the section's data-event, if the process has it.
 *  @param {HTMLElement} section @param {Process} process */
function showProfiles(section, process) {
    section.replaceChildren(element("h2", {}, "Profiles", element("small", {}, `${process.program} (pid ${process.pid}), the whole run`)));
    if (!process.profiles.length) {
        section.append(aside("No samples were taken in this process. To sample a brief or quiet one, run it with --profile cpu."));
        return;
    }
    const container = element("div");
    const buttons = process.profiles.map(({ name }) => element("button", {}, name));
    section.append(element("div", { class: "events", role: "group", "aria-label": "Event" }, ...buttons), container);

    function choose(index) {
        buttons.forEach((button, other) => button.setAttribute("aria-pressed", String(other === index)));
        section.dataset.event = process.profiles[index].name;
        showProfile(container, process, process.profiles[index]);
    }

    buttons.forEach((button, index) => button.addEventListener("click", () => choose(index)));
    choose(Math.max(process.profiles.findIndex(({ name }) => name === section.dataset.event), 0));
}
