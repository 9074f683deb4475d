/* Each view's own address, such as #series?name=NAME&branch=main. Addresses hold names and ids, never
 * positions, so a link still leads to the same place in the next night's page. */
"use strict";

/**
 * @param {string} view
 * @param {Record<string, string>} parameters Empty ones are left out.
 */
function address(view, parameters = {}) {
    const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
    return query ? `#${view}?${query}` : `#${view}`;
}

function currentAddress() {
    const [view, ...query] = location.hash.slice(1).split("?");
    return { view: view || "overview", parameters: new URLSearchParams(query.join("?")) };
}

/** Tells a program that drives the page, such as a test, that the view is the one in the address. */
function markViewCurrent() {
    byId("view").dataset.address = location.hash;
}

/**
 * Puts a control's state into the address, without a step for the Back button.
 * @param {string} name
 * @param {string} value
 */
function rememberParameter(name, value) {
    const { view, parameters } = currentAddress();
    parameters.set(name, value);
    window.history.replaceState(null, "", address(view, Object.fromEntries(parameters)));
    markViewCurrent();
}

/**
 * @param {Summary} summary
 * @returns {Record<string, string>}
 */
function seriesParameters(summary) {
    return { name: summary.name, hardware: summary.hardware, branch: summary.branch, base: summary.base_branch };
}

/** @param {Summary} summary */
function seriesAddress(summary) {
    return address("series", seriesParameters(summary));
}

/**
 * @param {Summary} summary
 * @param {string} id
 */
function runAddress(summary, id) {
    return address("run", { ...seriesParameters(summary), id });
}

/**
 * @param {Summary} summary
 * @param {string} id The run of a pair's night. Without it, the change that the verdict is about.
 */
function changeAddress(summary, id = "") {
    return address("change", { ...seriesParameters(summary), id });
}

/**
 * The series that an address names. One typed by hand may leave out everything but the name.
 * @param {URLSearchParams} parameters
 */
function findSeries(parameters) {
    const matches = (/** @type {boolean} */ exactly) => (/** @type {Summary} */ summary) =>
        Object.entries(seriesParameters(summary)).every(([name, value]) =>
            value === (parameters.get(name) || "") || !exactly && name !== "name" && !parameters.has(name));
    const summary = overview.series.find(matches(true)) || overview.series.find(matches(false));
    if (!summary) throw new Error(`This page has no such series of “${parameters.get("name") || ""}”.`);
    return summary;
}
