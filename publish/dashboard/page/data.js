/* The data in the page. The overview is read at once; a series is unpacked when somebody opens it. */
"use strict";

/** @type {Overview} */
const overview = JSON.parse(byId("overview-data").textContent || "");

/** @type {Map<Summary, LoadedSeries>} */
const loadedSeries = new Map();

/** @param {string} base64 */
function gunzip(base64) {
    const packed = Uint8Array.from(atob(base64), character => character.charCodeAt(0));
    /** @type {any} */
    const stream = new Blob([packed]).stream();
    return new Response(stream.pipeThrough(new DecompressionStream("gzip"))).text();
}

/** @param {Summary} summary */
async function loadSeries(summary) {
    const loaded = loadedSeries.get(summary);
    if (loaded) return loaded;

    const text = await gunzip(byId(`series-${overview.series.indexOf(summary)}`).textContent || "");
    const [history, ...lines] = text.split("\n").filter(Boolean).map(line => JSON.parse(line));
    const details = new Map(lines.filter(line => line.record).map(run => [run.position, run]));
    /** @type {LoadedSeries} */
    const series = { summary, history, details, comparisons: lines.filter(line => line.causes) };
    loadedSeries.set(summary, series);
    return series;
}

/**
 * @param {SeriesHistory} history
 * @param {number} position
 */
function marksOf(history, position) {
    return history.marks[position] || {};
}

/**
 * Whether the gate leaves the run out although it has a speed.
 * @param {SeriesHistory} history
 * @param {number} position
 */
function isSetAside(history, position) {
    const { altered, trial, ignored } = marksOf(history, position);
    return Boolean(altered || trial) || ignored !== undefined;
}

/** @param {Summary} summary */
function needsAttention(summary) {
    return summary.may_be_worse || !summary.retired && ["failed", "missing", "regression"].includes(summary.verdict);
}

/** @param {Summary} summary */
function branchLabel(summary) {
    return summary.base_branch ? `${summary.branch} → ${summary.base_branch}` : summary.branch;
}

/**
 * Where a series runs, such as "NVIDIA H100 · main".
 * @param {Summary} summary
 */
function placeOf(summary) {
    return [summary.hardware, branchLabel(summary)].filter(Boolean).join(" · ");
}
