/* One series: its verdict, its history, where its level changed, and its runs. */
"use strict";

/** @type {Record<Finding["metric"], string>} */
const METRIC_NAMES = {
    speed: "Speed",
    memory: "Peak memory",
    gpu_memory: "Peak GPU memory",
    memory_growth: "Memory growth a step",
    loss: "Loss",
    startup: "Start-up",
    target: "Time to the target",
    cpu: "CPU time a unit of work",
    length: "Length of the run",
};

const TIME_METRICS = ["startup", "target", "cpu"];

/** @param {SeriesHistory} history */
function speedName(history) {
    return history.uses_steady ? "Speed" : "Speed (ips)";
}

/**
 * @param {Summary} summary
 * @param {Finding["metric"]} metric
 * @param {Maybe} value
 */
function metricText(summary, metric, value) {
    if (metric.includes("memory")) return bytes(value);
    if (value !== null && TIME_METRICS.includes(metric)) return duration(value);
    if (value !== null && metric === "length") return plainNumber(value);
    return metric === "speed" && value !== null ? `${figure(value)} ${summary.unit}` : figure(value);
}

/**
 * @param {LoadedSeries} series
 * @param {number} position
 */
function runLink({ summary, history }, position) {
    return el("a", { href: runAddress(summary, history.id[position]) }, dateTime(history.at[position]));
}

/** @param {LoadedSeries} series */
function verdictBanner(series) {
    const { summary, history: { onset, notes } } = series;
    return el("div", { class: `banner ${toneOf(summary)}` }, verdictBadge(summary), el("div", {},
        el("p", {}, summary.reason),
        summary.top_cause && el("p", {}, causeLine(summary.top_cause)),
        onset && onset.position !== null && onset.previous !== null && note("First seen in the run of ",
            runLink(series, onset.position), ", after that of ", runLink(series, onset.previous)),
        onset && onset.other_changes.map(change => note(`Also changed: ${change}`)),
        notes.map(text => note(text))),
    summary.has_comparison && el("a", { class: "action", href: changeAddress(summary) }, "Before and after →"));
}

/** @param {LoadedSeries} series */
function findingTiles({ summary, history }) {
    const tiles = history.findings.flatMap(finding => {
        const isSpeed = finding.metric === "speed";
        const tone = changeTone(finding.verdict);
        const atStep = finding.metric === "loss" && history.loss_step ? ` at step ${history.loss_step}` : "";
        const name = isSpeed ? speedName(history) : METRIC_NAMES[finding.metric] + atStep;
        const value = metricText(summary, finding.metric, finding.value);
        const paired = isSpeed && summary.paired_percent !== null
            ? [tile("Paired", signedPercent(summary.paired_percent), "beside the last good commit",
                summary.by_pair ? tone : "")]
            : [];
        if (finding.baseline === null) return [tile(name, value, "no norm yet"), ...paired];
        const change = finding.change_percent === null
            ? `the norm is ${metricText(summary, finding.metric, finding.baseline)}`
            : `${signedPercent(finding.change_percent)} from the norm`;
        if (!isSpeed) return [tile(name, value, change, tone)];
        return [
            tile(name, figure(finding.value), `${summary.unit}, newest run`),
            tile("Change", signedPercent(finding.change_percent), `from a norm of ${figure(finding.baseline)}`,
                summary.by_pair ? "" : tone),
            ...paired,
            tile("Noise", percent(finding.noise_percent), `over ${counted(finding.baseline_nights, "night")}`),
            tile("Detectable drop", percent(finding.detectable_percent), "seen 9 times in 10",
                finding.verdict === "inconclusive" ? VERDICTS.inconclusive.tone : ""),
        ];
    });
    return tiles.length > 0 && el("div", { class: "tiles" }, tiles);
}

/**
 * @param {LoadedSeries} series
 * @param {URLSearchParams} parameters
 */
function historyCard(series, parameters) {
    const { summary, history } = series;
    const count = history.at.length;
    const metrics = /** @type {Finding["metric"][]} */ (Object.keys(METRIC_NAMES))
        .filter(metric => history[metric].some(isNumber));
    if (!metrics.length) return null;
    if (!parameters.has("metric") && history.onset) parameters.set("metric", history.onset.metric);

    const spans = [30, 90, 365].filter(span => span < count).map(String);
    const plot = el("div");

    function refresh() {
        const metric = metrics.find(name => name === parameters.get("metric")) || metrics[0];
        const span = Number(spans.find(runs => runs === parameters.get("runs")) || count);
        const marked = Object.keys(history.marks).map(Number);
        /** @type {[boolean, string, string][]} */
        const keys = [
            [true, "line", metric === "speed" ? summary.unit || "speed" : METRIC_NAMES[metric].toLowerCase()],
            [metric === "speed" && history.pairs.length > 0, "paired", "paired: the code alone"],
            [metric === "speed" && history.low.some(isNumber), "band", "95% interval within a run"],
            [metric === "speed" && history.changes.length > 0, "dash", "level"],
            [baseNorm(series, metric) !== null, "norm", `norm of ${summary.base_branch}`],
            [marked.some(position => marksOf(history, position).failed), "cross", "failed"],
            [marked.some(position => isSetAside(history, position)), "ring", "passed over"],
        ];
        setChildren(plot, historyChart(series, metric, count - span),
            legend(keys.filter(([shown]) => shown).map(([, kind, meaning]) => [kind, meaning])));
    }

    /** @type {(name: string, label: string, choices: [string, string][]) => Child} */
    const control = (name, label, choices) => choices.length > 1 &&
        selectBox(label, choices, parameters.get(name) || "", value => {
            parameters.set(name, value);
            rememberParameter(name, value);
            refresh();
            drawCharts();
        });
    /** @type {[string, string][]} */
    const spanChoices = spans.map(span => [span, `Newest ${span}`]);

    refresh();
    return card("History", el("div", { class: "controls" },
        control("metric", "Figure", metrics.map(metric => [metric, METRIC_NAMES[metric]])),
        control("runs", "Runs shown", [["", "All runs"], ...spanChoices])), plot);
}

/** @param {LoadedSeries} series */
function changesCard(series) {
    const { commit, changes } = series.history;
    /** @type {Column<LevelChange>[]} */
    const columns = [
        { title: "First run", cell: change => runLink(series, change.position) },
        {
            title: "Change",
            kind: "number",
            cell: ({ change_percent: size }) =>
                el("span", { class: `change ${Number(size) < 0 ? "bad" : "good"}` }, signedPercent(size)),
        },
        {
            title: "Level",
            kind: "number wide-only",
            cell: change => `${figure(change.before)} → ${figure(change.after)}`,
        },
        { title: "Commits", cell: change => commitRange(commit[change.previous], commit[change.position]) },
        {
            title: "What else changed",
            kind: "grow",
            cell: ({ environment }) => environment.length ? environment.map(line => el("div", {}, line)) : UNKNOWN,
        },
    ];
    return changes.length > 0 && card("Change points", null, dataTable(columns, [...changes].reverse(), 10));
}

/** @param {LoadedSeries} series */
function pairsCard(series) {
    const { summary, history, comparisons } = series;
    const compared = new Set(comparisons.filter(found => found.source === "pair").map(found => found.position));
    /** @param {Pair} pair */
    const why = ({ position, first_cause: cause }) => compared.has(position)
        ? el("a", { href: changeAddress(summary, history.id[position]) }, cause || "Before and after")
        : cause || UNKNOWN;
    /** @type {Column<Pair>[]} */
    const columns = [
        { title: "Night", cell: pair => runLink(series, pair.position) },
        {
            title: "Change",
            kind: "number",
            cell: ({ change_percent: size }) =>
                el("span", { class: `change ${size < 0 ? "bad" : "good"}` }, signedPercent(size)),
        },
        {
            title: "Commits",
            kind: "wide-only",
            cell: pair => commitRange(pair.commit_before || "", history.commit[pair.position]),
        },
        { title: "Largest cause", kind: "grow", cell: why },
    ];
    const differing = history.pairs.filter(pair => pair.commit_before).reverse();
    return differing.length > 0 && card("Pairs that found a difference", null, dataTable(columns, differing, 5));
}

/** @param {LoadedSeries} series */
function runsCard(series) {
    const { summary, history } = series;
    /** @type {Column<number>[]} */
    const columns = [
        { title: "Started (UTC)", cell: position => runLink(series, position) },
        { title: summary.unit || "Speed", kind: "number", cell: position => figure(history.speed[position]) },
        {
            title: "95% interval",
            kind: "number wide-only dim",
            cell: position => intervalText(history, position) || UNKNOWN,
        },
        { title: "Memory", kind: "number wide-only", cell: position => bytes(history.memory[position]) },
        { title: "Last loss", kind: "number wide-only", cell: position => figure(history.loss[position]) },
        { title: "Commit", cell: position => commitLink(history.commit[position]) },
        { title: "Notes", kind: "grow", cell: position => markBadges(marksOf(history, position)) },
    ];
    return card("Runs", null, dataTable(columns, history.at.map((_, position) => position).reverse(), 15));
}

/**
 * @param {URLSearchParams} parameters
 * @returns {Promise<View>}
 */
async function seriesView(parameters) {
    const summary = findSeries(parameters);
    const series = await loadSeries(summary);
    const scalingLink = el("a", { href: address("scaling", seriesParameters(summary)) }, "Scaling across cards");
    return {
        title: summary.name,
        content: [
            viewHeading([overviewLink()], breakable(summary.name),
                summary.hardware, branchLabel(summary), counted(summary.runs, "run"),
                scalingGroupOf(summary) ? scalingLink : null),
            verdictBanner(series),
            findingTiles(series),
            summary.runs > 0 &&
                [historyCard(series, parameters), pairsCard(series), changesCard(series), runsCard(series)],
        ],
    };
}
