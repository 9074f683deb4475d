/* Numbers, dates and record fields in words. Dates are in UTC, as they are in the records. */
"use strict";

const UNKNOWN = "–";

/**
 * @param {unknown} value
 * @returns {value is number}
 */
function isNumber(value) {
    return typeof value === "number" && Number.isFinite(value);
}

const fourDigits = new Intl.NumberFormat("en-US", { minimumSignificantDigits: 4, maximumSignificantDigits: 4 });
const upToFourDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4 });
const wholeNumber = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/**
 * At least four significant digits, so that a column of measurements lines up.
 * @param {unknown} value
 */
function figure(value) {
    if (!isNumber(value)) return UNKNOWN;
    return (Math.abs(value) >= 1000 ? wholeNumber : fourDigits).format(value);
}

/** @param {number} value */
function plainNumber(value) {
    if (value !== 0 && Math.abs(value) < 1e-6) return value.toExponential(2);
    return (Math.abs(value) >= 1000 ? wholeNumber : upToFourDigits).format(value);
}

/** @param {unknown} value */
function percent(value) {
    return isNumber(value) ? `${value.toFixed(1)}%` : UNKNOWN;
}

/** @param {Maybe} value */
function signedPercent(value) {
    if (value === null) return UNKNOWN;
    const size = percent(Math.abs(value));
    return size === "0.0%" ? size : (value < 0 ? "−" : "+") + size;
}

/** @param {unknown} value */
function bytes(value) {
    if (!isNumber(value)) return UNKNOWN;
    if (value < 1e6) return `${wholeNumber.format(value / 1e3)} kB`;
    return value >= 1e9 ? `${(value / 1e9).toFixed(2)} GB` : `${wholeNumber.format(value / 1e6)} MB`;
}

/** @param {number} seconds */
function duration(seconds) {
    if (seconds < 1) return `${plainNumber(seconds * 1000)} ms`;
    if (seconds < 120) return `${plainNumber(seconds)} s`;
    return seconds < 7200 ? `${(seconds / 60).toFixed(1)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

const threeDigits = new Intl.NumberFormat("en-US", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });

/**
 * A part of a step. Always in one unit, so that parts can be compared at a glance.
 * @param {number} ms
 */
function stepTime(ms) {
    return `${ms >= 100 ? wholeNumber.format(ms) : ms >= 1 ? threeDigits.format(ms) : `${Number(ms.toFixed(3))}`} ms`;
}

/** @param {number} ms */
function signedStepTime(ms) {
    const size = stepTime(Math.abs(ms));
    return size === "0 ms" ? size : (ms < 0 ? "−" : "+") + size;
}

/** @param {Maybe} since1970 */
function dateTime(since1970) {
    if (since1970 === null) return UNKNOWN;
    return new Date(since1970 * 1000).toISOString().slice(0, -8).replace("T", " ");
}

/**
 * @param {number} count
 * @param {string} one
 */
function counted(count, one, many = `${one}s`) {
    return `${wholeNumber.format(count)} ${count === 1 ? one : many}`;
}

/** @param {string} text */
function capitalised(text) {
    return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * The endings of field names that state a unit, each with what takes its place in a label.
 * @type {[string, string, (value: number) => string][]}
 */
const UNIT_ENDINGS = [
    ["_bytes", "", bytes],
    ["_seconds", " time", duration],
    ["_ms", " time", value => duration(value / 1000)],
    ["_share", " share", value => percent(value * 100)],
    ["_percent", "", percent],
    ["_watts", "", value => `${plainNumber(value)} W`],
    ["_joules", "", value => `${plainNumber(value)} J`],
];

/**
 * Any field as a label and a value: peak_memory_bytes gives "peak memory" and "612 MB".
 * @param {string} key
 * @param {unknown} value
 * @returns {[string, string]}
 */
function describeField(key, value) {
    /** @param {string} name */
    const label = name => name === name.toLowerCase() ? name.replace(/_/g, " ") : name;
    if (typeof value === "boolean") return [label(key), value ? "yes" : "no"];
    if (!isNumber(value)) return [label(key), typeof value === "string" ? value : JSON.stringify(value)];
    const unit = UNIT_ENDINGS.find(([end]) => key.endsWith(end));
    if (!unit) return [label(key), plainNumber(value)];
    const [ending, noun, format] = unit;
    return [label(key.slice(0, -ending.length)) + noun, format(value)];
}

/**
 * Every known field of an object and of the objects within it, so that new fields show up by themselves.
 * @param {unknown} object
 * @returns {[string, string][]}
 */
function describeFields(object, prefix = "") {
    return Object.entries(object && typeof object === "object" ? object : {}).flatMap(([key, value]) => {
        if (value === null || value === undefined) return [];
        const [label, text] = describeField(key, value);
        const nested = typeof value === "object" && !Array.isArray(value);
        return nested ? describeFields(value, `${prefix}${label} › `) : [[prefix + label, text]];
    });
}

/**
 * As a shell would need it.
 * @param {unknown[]} words
 */
function commandLine(words) {
    const quoted = (/** @type {string} */ word) => `'${word.replace(/'/g, "'\\''")}'`;
    return words.map(String).map(word => /^[\w@%+=:,./-]+$/.test(word) ? word : quoted(word)).join(" ");
}
