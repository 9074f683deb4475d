/* Before and after: why a series changed, by cause, by phase and as a flame graph. */
"use strict";

/** @type {Record<Comparison["source"], string>} */
const EVIDENCE = {
    pair: "The two commits ran in turns on one machine, so its noise hit both alike. " +
        "Before and after are times under the profiler, which slows a step.",
    profiles: "These profiles are of different nights, so they also hold whatever the machine did. " +
        "A place is a cause only if it changed far more than the rest of the step.",
    records: "No profile tells where the time went. These are the differences between the runs' records.",
};

/** @param {number} ms */
function timeChange(ms, notable = true) {
    return el("span", { class: notable ? `change ${ms > 0 ? "bad" : "good"}` : "note" }, signedStepTime(ms));
}

/** @param {Cause} cause */
function causeFacts({ kind, phase, lane, inside, site, calls_before: before, calls_after: after, rank }) {
    return [
        kind !== "phase" && phase ? `${kind} in ${phase}` : kind,
        lane === "Loader workers" && "in the loader's workers",
        inside && `inside ${inside}`,
        site && `from ${site}`,
        isNumber(before) && isNumber(after) && plainNumber(before) !== plainNumber(after) &&
            `${plainNumber(before)} → ${plainNumber(after)} calls a step`,
        isNumber(rank) && `on rank ${rank}`,
    ].filter(Boolean).join(" · ");
}

/**
 * @param {Comparison} comparison
 * @param {(cause: Cause) => (() => void) | null} locate
 */
function causesCard({ causes, source, unexplained_share: unexplained }, locate) {
    /** @type {(cause: Cause, side: "before" | "after") => string} */
    const value = (cause, side) => {
        const found = cause[side];
        if (!isNumber(found)) return found === null ? UNKNOWN : found;
        return cause.ms_per_step === null || cause.kind === "work" ? plainNumber(found) : stepTime(found);
    };
    /** @param {Cause} cause */
    const what = cause => {
        const show = locate(cause);
        const name = cause.kind === "work" ? cause.name.replace(/_/g, " ")
            : isRestOfPhase(cause, causes) ? `the rest of ${cause.name}` : cause.name;
        return [
            show ? el("button", { type: "button", class: "link", title: "Show in the flame graph", click: show }, name)
                : el("strong", {}, name),
            el("small", {}, causeFacts(cause)),
            el("small", { class: "narrow-only" }, `${value(cause, "before")} → ${value(cause, "after")}`),
        ];
    };
    /** @type {Column<Cause>[]} */
    const columns = [
        {
            title: "A step",
            kind: "number",
            cell: ({ ms_per_step: ms }) => ms === null ? badge("warn", "changed") : timeChange(ms),
        },
        { title: "Cause", kind: "grow", cell: what },
        { title: "Before", kind: "number wide-only value", cell: cause => value(cause, "before") },
        { title: "After", kind: "number wide-only value", cell: cause => value(cause, "after") },
    ];
    const rest = unexplained !== null &&
        el("span", { class: "count" }, `${Math.round(100 * unexplained)}% of the change is unexplained`);
    return el("div", { class: "causes" }, card(["Causes", rest], null, note(EVIDENCE[source]),
        causes.length ? dataTable(columns, causes, 8) : note("No single place stands clear of the noise.")));
}

/**
 * @param {Breakdown} before
 * @param {Breakdown} after
 * @param {Cause[]} causes
 */
function phasesCard(before, after, causes) {
    const phases = Object.keys(after.phases).map(name => ({ name, was: before.phases[name], is: after.phases[name] }))
        .filter(({ was, is }) => Math.max(was, is) > 0.0005 * after.step_ms);
    const longest = Math.max(...phases.flatMap(({ was, is }) => [was, is]));
    const isProven = (/** @type {typeof phases[0]} */ { name, was, is }) =>
        causes.some(cause => cause.phase === name && Number(cause.ms_per_step) * (is - was) > 0);
    /** @type {(kind: string, ms: number) => Child} */
    const part = (kind, ms) => el("i", { class: kind, style: `width: ${100 * ms / longest}%` });
    /** @type {Column<typeof phases[0]>[]} */
    const columns = [
        { title: "Phase", cell: phase => phase.name },
        { title: "Before", kind: "number wide-only", cell: phase => stepTime(phase.was) },
        { title: "After", kind: "number wide-only", cell: phase => stepTime(phase.is) },
        { title: "Change", kind: "number", cell: phase => timeChange(phase.is - phase.was, isProven(phase)) },
        {
            title: "Time in a step",
            kind: "grow",
            cell: phase => el("div", { class: "bars phase-bars" },
                part("kept", Math.min(phase.was, phase.is)),
                part(`${phase.is > phase.was ? "gained" : "saved"} ${isProven(phase) ? "" : "unproven"}`,
                    Math.abs(phase.is - phase.was))),
        },
    ];
    return phases.length > 1 && el("div", { class: "phases" }, card("Phases", null, dataTable(columns, phases)));
}

/**
 * @param {LoadedSeries} series
 * @param {Comparison} comparison
 */
function comparisonTiles({ summary }, comparison) {
    const { change_percent: paired, low_percent: low, high_percent: high, before, after, causes } = comparison;
    const times = causes.map(cause => cause.ms_per_step).filter(isNumber);
    const change = paired === undefined ? decidingChange(summary) : paired;
    const tone = paired === undefined ? changeTone(summary.speed_verdict) : paired < 0 ? "bad" : "good";
    const basis = isNumber(low) && isNumber(high) ? `${signedPercent(low)} to ${signedPercent(high)}, paired`
        : summary.by_pair ? "paired" : "newest run, from the norm";
    /** @type {(label: string, side: Breakdown) => Child} */
    const step = (label, side) => tile(label, stepTime(side.step_ms), `the mean of ${plainNumber(side.steps)}`);
    return before && after && el("div", { class: "tiles" },
        tile("Speed", signedPercent(change), basis, tone),
        times.length > 0 && tile("The causes together", signedStepTime(times.reduce((sum, ms) => sum + ms)), "a step"),
        step("A profiled step before", before),
        step("A profiled step after", after));
}

/**
 * @param {URLSearchParams} parameters
 * @returns {Promise<View>}
 */
async function changeView(parameters) {
    const summary = findSeries(parameters);
    const series = await loadSeries(summary);
    const id = parameters.get("id");
    const position = id ? findRun(series.history, id) : null;
    const comparison = series.comparisons.find(found => id ? found.position === position : found.of_verdict) ||
        !id && series.comparisons[0];
    if (!comparison) throw new Error(`This page has no causes for “${summary.name}”${id ? " on that night" : ""}.`);

    const { before, after, commit_before: old, commit_after: commit } = comparison;
    const flame = flameCard(comparison.flame, comparison.causes);
    const onset = comparison.of_verdict && series.history.onset;
    return {
        title: `Before and after · ${summary.name}`,
        content: [
            viewHeading([overviewLink(), el("a", { href: seriesAddress(summary) }, breakable(summary.name))],
                "Before and after", summary.hardware, branchLabel(summary),
                old && commit && commitRange(old, commit),
                runLink(series, comparison.position)),
            comparison.of_verdict ? el("div", { class: `banner ${toneOf(summary)}` }, verdictBadge(summary),
                el("div", {}, el("p", {}, summary.reason),
                    onset ? onset.other_changes.map(change => note(`Also changed: ${change}`)) : null)) : null,
            comparisonTiles(series, comparison),
            causesCard(comparison, flame.locate),
            flame.content,
            before && after && phasesCard(before, after, comparison.causes),
        ],
    };
}
