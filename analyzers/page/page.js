// Brings the page to life: the theme, the process selector, and reloading in place.

const THEME_KEY = "selfwatch theme";
const PLACE_KEY = `selfwatch place in ${location.pathname}`;

const timeline = document.getElementById("timeline");
const profiles = document.getElementById("profiles");
const selector = document.getElementById("process");
/** Most telling first. @type {Process[]} */
const processes = Array.from(document.querySelectorAll(".process-data"), data => JSON.parse(data.textContent));

function offerThemes() {
    const root = document.documentElement;
    const button = document.getElementById("theme");
    const system = matchMedia("(prefers-color-scheme: dark)");
    const systemTheme = () => system.matches ? "dark" : "light";
    const otherTheme = () => (root.dataset.theme ?? systemTheme()) === "dark" ? "light" : "dark";
    const label = () => button.textContent = otherTheme() === "dark" ? "Dark theme" : "Light theme";

    function use(theme) {
        if (theme) root.dataset.theme = theme;
        else delete root.dataset.theme;
        label();
    }

    button.addEventListener("click", () => {
        const theme = otherTheme() === systemTheme() ? null : otherTheme();
        remember("localStorage", THEME_KEY, theme);
        use(theme);
    });
    system.addEventListener("change", label);
    use(recall("localStorage", THEME_KEY));
}

/** @param {string} [id] the first is shown if there is none such */
function showProcess(id) {
    const process = processes.find(each => each.id === id) ?? processes[0];
    selector.hidden = processes.length < 2;
    if (!process) return;
    selector.value = process.id;
    timeline.hidden = profiles.hidden = false;
    showTimeline(timeline, process);
    showProfiles(profiles, process);
}

function offerProcesses() {
    for (const { id, program, pid, incidents } of [...processes].sort((a, b) => a.startedMs - b.startedMs)) {
        const count = incidents.length ? `: ${incidents.length} incident${incidents.length > 1 ? "s" : ""}` : "";
        selector.append(element("option", { value: id }, `${program} (pid ${pid})${count}`));
        for (const { number, fromMs } of incidents) {
            const link = element("a", { href: "#timeline" }, `at ${formatDuration(Math.max(fromMs, 0))} on the timeline`);
            link.addEventListener("click", () => showProcess(id));
            document.querySelector(`#incident-${number} .facts`)?.append(link);
        }
    }
    selector.addEventListener("change", () => showProcess(selector.value));
}

/** Not every browser opens a fold for a link that leads into it. */
function unfoldForLinks() {
    const unfold = hash => document.getElementById(hash.slice(1))?.closest("details")?.setAttribute("open", "");
    addEventListener("click", event => unfold(event.target.closest("a")?.hash ?? ""));
    unfold(location.hash);
}

/** New incidents move everything, so a place is kept as the distance from the section that is being read. */
function currentPlace() {
    const landmarks = [...document.querySelectorAll("#verdict, #timeline, .incident, #profiles")]
        .filter(each => !each.hidden && !each.closest("details:not([open])"));
    const landmark = landmarks.findLast(each => each.getBoundingClientRect().top < innerHeight / 3) ?? landmarks[0];
    return { landmark: landmark.id, top: landmark.getBoundingClientRect().top, process: selector.value,
        event: profiles.dataset.event, showsMore: timeline.querySelector("details")?.open };
}

/** @param {ReturnType<typeof currentPlace>} place */
function returnTo(place) {
    if (place.showsMore) timeline.querySelector("details")?.setAttribute("open", "");
    const landmark = document.getElementById(place.landmark);
    landmark?.closest("details")?.setAttribute("open", "");
    if (landmark) scrollBy(0, landmark.getBoundingClientRect().top - place.top);
}

function offerReload() {
    const button = document.getElementById("reload");
    button.hidden = document.documentElement.dataset.state !== "running";
    button.addEventListener("click", () => location.reload());
    addEventListener("pagehide", () => remember("sessionStorage", PLACE_KEY, currentPlace()));
}

function start() {
    const wasReloaded = performance.getEntriesByType("navigation")[0]?.type === "reload";
    const place = wasReloaded ? recall("sessionStorage", PLACE_KEY) : null;
    document.getElementById("bar").hidden = false;
    document.querySelector("nav [href='#incidents']").hidden = !document.querySelector(".incident");
    offerThemes();
    offerReload();
    offerProcesses();
    unfoldForLinks();
    document.querySelectorAll(".flame-data").forEach(showIncidentFlame);
    if (place?.event) profiles.dataset.event = place.event;
    showProcess(place?.process);
    if (place) {
        history.scrollRestoration = "manual";
        addEventListener("load", () => returnTo(place));
    }
}

start();
