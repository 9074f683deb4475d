/* Shows the view that the address names, and switches between light and dark. */
"use strict";

/** @type {Map<string, (parameters: URLSearchParams) => View | Promise<View>>} */
const VIEWS = new Map(Object.entries({
    overview: overviewView,
    series: seriesView,
    change: changeView,
    run: runView,
    scaling: scalingView,
}));

/** @returns {Promise<View>} */
async function buildView() {
    const { view, parameters } = currentAddress();
    const build = VIEWS.get(view);
    try {
        if (!build) throw new Error(`There is no view called “${view}”.`);
        return await build(parameters);
    } catch (error) {
        const message = error instanceof Error ? error.message : `${error}`;
        return { title: "Cannot be shown", content: viewHeading([overviewLink()], "This cannot be shown", message) };
    }
}

async function showView() {
    const asked = location.hash;
    const { title, content } = await buildView();
    if (asked !== location.hash) return; // The reader has moved on while the series was being unpacked.

    const main = byId("view");
    setChildren(main, content);
    drawCharts();
    document.title = `${title} · ${overview.title}`;
    const section = currentAddress().view === "scaling" ? "#scaling" : "#overview";
    for (const link of document.querySelectorAll(".bar nav a")) {
        link.setAttribute("aria-current", link.getAttribute("href") === section ? "page" : "false");
    }
    markViewCurrent();
    main.focus({ preventScroll: true });
    window.scrollTo(0, 0);
}

/**
 * Browsers refuse storage to some pages opened from a file; the choice then lasts until the page is closed.
 * @param {(storage: Storage) => unknown} use
 */
function withStorage(use) {
    try {
        return use(localStorage);
    } catch (refused) {
        return null;
    }
}

function setUpTheme() {
    const system = matchMedia("(prefers-color-scheme: dark)");
    const root = document.documentElement;
    const apply = (/** @type {unknown} */ chosen) => {
        root.dataset.theme = chosen === "dark" || chosen !== "light" && system.matches ? "dark" : "light";
        drawCharts();
    };
    const applyStored = () => apply(withStorage(storage => storage.getItem("benchmark_train.theme")));
    applyStored();
    system.addEventListener("change", applyStored);
    byId("theme").addEventListener("click", () => {
        const other = root.dataset.theme === "dark" ? "light" : "dark";
        withStorage(storage => storage.setItem("benchmark_train.theme", other));
        apply(other);
    });
}

/** @param {KeyboardEvent} event */
function focusSearchOnSlash(event) {
    const search = document.getElementById("search");
    if (event.key !== "/" || !search || event.target === search) return;
    event.preventDefault();
    search.focus();
}

byId("brand-name").textContent = overview.title;
byId("footer").textContent = `Written ${dateTime(overview.generated_at)} UTC by benchmark_train ${overview.version}`;
setUpTheme();
window.addEventListener("hashchange", showView);
window.addEventListener("keydown", focusSearchOnSlash);
showView();
