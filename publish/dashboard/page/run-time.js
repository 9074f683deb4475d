/* Where a run's time went: its wall time, a profiled step, the card, and each rank's wait for data. */
"use strict";

/**
 * The fields of a record's `time`, each with its label and the number of its colour.
 * @type {[string, string, number][]}
 */
const WALL_TIME_PARTS = [
    ["startup_seconds", "start-up", 1],
    ["training_seconds", "training", 2],
    ["evaluation_seconds", "evaluation", 3],
    ["other_seconds", "between steps", 4],
    ["shutdown_seconds", "shutdown", 6],
];

/**
 * A whole and its parts, each named below the bar in the same order.
 * @param {string} title
 * @param {{name: string, size: unknown, colour: number}[]} parts
 * @param {((size: number) => string) | null} text Null if the sizes are only shares.
 */
function shareBar(title, parts, text) {
    const known = parts.flatMap(({ size, ...part }) => isNumber(size) && size > 0 ? [{ ...part, size }] : []);
    const total = known.reduce((sum, part) => sum + part.size, 0);
    const shown = known.filter(part => part.size >= 0.0005 * total);
    const paint = (/** @type {number} */ number) => `background: var(--part-${number})`;
    return total > 0 && el("div", { class: "shares" },
        el("h3", {}, title, text && el("span", { class: "count" }, text(total))),
        el("div", { class: "whole", "aria-hidden": "true" }, shown.map(part =>
            el("i", { title: part.name, style: `flex-grow: ${part.size / total * 100}; ${paint(part.colour)}` }))),
        el("ul", {}, shown.map(part => el("li", {},
            el("i", { style: paint(part.colour) }), `${part.name} `,
            el("b", {}, percent(100 * part.size / total)),
            text && el("span", { class: "note" }, ` ${text(part.size)}`)))));
}

/** @param {RunDetails} run */
function timeCard({ record, profile }) {
    const wall = WALL_TIME_PARTS.map(([key, name, colour]) => ({ name, colour, size: (record.time || {})[key] }));
    /** @type {(sizes: Record<string, number>, colours: number[]) => typeof wall} */
    const parts = (sizes, colours) =>
        Object.entries(sizes).map(([name, size], index) => ({ name, size, colour: colours[index] }));
    const bars = [
        shareBar("The whole run", wall, seconds => duration(Number(seconds.toPrecision(3)))),
        profile !== undefined && shareBar("A profiled step", parts(profile.phases, [1, 2, 3, 4, 5, 6]), stepTime),
        profile !== undefined && profile.gpu && shareBar("The card", parts(profile.gpu, [2, 5, 1, 6]), null),
    ];
    return bars.some(Boolean) && card("Where the time went", null, bars);
}

/** @param {RunDetails} run */
function efficiencyTiles({ record }) {
    const { flops_per_step: flops, tflops_per_card: rate, peak_tflops: peak, peak_source: source, mfu } =
        record.efficiency || {};
    const peakText = isNumber(peak) && el("span", { title: source }, `of a peak of ${plainNumber(peak)} TFLOP/s`);
    const workText = isNumber(flops) && `${plainNumber(flops / 1e9)} GFLOP a step`;
    return [
        isNumber(rate) && tile("TFLOP/s a card", figure(rate), workText),
        isNumber(mfu) && tile("MFU", percent(100 * mfu), peakText),
    ];
}

/** @param {RunDetails} run */
function ranksCard({ record }) {
    /** @type {any[]} */
    const ranks = Array.isArray(record.ranks) ? record.ranks.filter(rank => rank && isNumber(rank.rank)) : [];
    const wait = (/** @type {any} */ rank) => isNumber(rank.data_wait_share) ? 100 * rank.data_wait_share : null;
    const isSlow = (/** @type {any} */ rank) => rank.rank === record.slow_rank;
    if (!ranks.some(rank => wait(rank) !== null || isSlow(rank))) return null;

    // Of a thousand ranks, the first page shows those that matter.
    ranks.sort((a, b) => Number(isSlow(b)) - Number(isSlow(a)) || Number(wait(b)) - Number(wait(a)));
    /** @type {Column<any>[]} */
    const columns = [
        { title: "Rank", cell: rank => [`${rank.rank} `, isSlow(rank) && badge("bad", "the others wait for it")] },
        { title: "Host", kind: "wide-only dim", cell: rank => `${rank.host || UNKNOWN}` },
        { title: "Waits", kind: "number", cell: rank => percent(wait(rank)) },
        {
            title: "Share of its time",
            kind: "grow",
            cell: rank => el("div", { class: "meter" }, el("i", { style: `width: ${wait(rank) || 0}%` })),
        },
    ];
    return el("div", { class: "ranks" }, card("Waiting for data", null, dataTable(columns, ranks, 8)));
}
