/* A figure of a series, run by run. Runs are evenly spaced, so that a rerun does not hide behind its suspect. */
"use strict";

/**
 * @param {SeriesHistory} history
 * @param {number} position
 */
function intervalText(history, position) {
    const [low, high] = [history.low[position], history.high[position]];
    return low === null || high === null ? "" : `${figure(low)} to ${figure(high)}`;
}

/**
 * @param {SeriesHistory} history
 * @param {number} first
 */
function runAxis(history, first) {
    const last = history.at.length - 1;
    const withinDays = history.at[last] - history.at[first] < 3 * 86400;
    const label = (/** @type {number} */ position) => {
        if (history.at[position] === undefined) return null;
        return withinDays ? dateTime(history.at[position]).slice(5) : dateTime(history.at[position]).slice(0, 10);
    };
    const ticks = { precision: 0, maxRotation: 0, autoSkipPadding: 32, includeBounds: false, callback: label };
    return { min: first - 0.5, max: last + 0.5, ticks };
}

/**
 * The measured runs as a line, those that the gate leaves out as rings, and failures as crosses at the bottom.
 * @param {SeriesHistory} history
 * @param {Maybe[]} values
 * @param {number[]} positions
 */
function runDatasets(history, values, positions) {
    const points = positions.filter(x => !marksOf(history, x).failed).map(x => ({ x, y: values[x] }));
    const aside = points.filter(point => isSetAside(history, point.x));
    const failures = positions.filter(x => marksOf(history, x).failed).map(x => ({ x, y: 0.03 }));
    const dots = { showLine: false, pointRadius: 4, pointHoverRadius: 6, borderWidth: 1.5 };
    return [
        lineData("runs", points.filter(point => !isSetAside(history, point.x)), "accent"),
        lineData("aside", aside, "muted", { ...dots, backgroundColor: "#0000" }),
        lineData("failed", failures, "bad", { ...dots, pointStyle: "crossRot", yAxisID: "floor" }),
    ];
}

/**
 * The band of the intervals, and the levels between the change points.
 * @param {SeriesHistory} history
 * @param {number[]} positions
 */
function speedGuides(history, positions) {
    const [first, end] = [positions[0], history.at.length];
    const measured = positions.filter(x => history.speed[x] !== null && !isSetAside(history, x));
    const edge = { ...GUIDE_STYLE, borderWidth: 0, spanGaps: false };
    // Each run's interval is as wide as its place, so that it shows even if its neighbours have none.
    const bound = (/** @type {Maybe[]} */ values) =>
        measured.flatMap(x => [{ x: x - 0.5, y: values[x] }, { x: x + 0.5, y: values[x] }]);
    const levels = history.changes.flatMap((change, index) => [
        ...index ? [] : [{ from: 0, to: change.position, y: change.before }],
        { from: change.position, to: (history.changes[index + 1] || { position: end }).position, y: change.after },
    ]);
    const steps = levels.filter(level => level.to > first).flatMap(({ from, to, y }) =>
        [{ x: Math.max(from, first) - 0.5, y }, { x: to - 0.5, y }, { x: to - 0.5, y: null }]);
    return [
        lineData("levels", steps, "text", { ...GUIDE_STYLE, spanGaps: false }),
        lineData("low", bound(history.low), "band", edge),
        lineData("high", bound(history.high), "band", { ...edge, fill: "-1" }),
    ];
}

/**
 * The speeds that the pairs imply: the code's own line, without the machine's swings. The pairs give only ratios,
 * so the line is laid through the middle of the measured runs.
 * @param {SeriesHistory} history
 * @param {number} first
 */
function pairedLine({ pairs, speed }, first) {
    const scales = pairs.map(pair => Number(speed[pair.position]) / Math.exp(pair.level)).filter(Boolean)
        .sort((a, b) => a - b);
    const points = pairs.filter(pair => pair.position >= first)
        .map(pair => ({ x: pair.position, y: scales[scales.length >> 1] * Math.exp(pair.level) }));
    return scales.length ? [lineData("paired", points, "second")] : [];
}

/**
 * The change points, and the start of the present verdict, which may be too fresh to be one of them.
 * @param {LoadedSeries} series
 * @param {Finding["metric"]} metric
 * @returns {Marker[]}
 */
function changeMarkers({ summary, history: { changes, onset, findings } }, metric) {
    const markers = (metric === "speed" ? changes : []).map(({ position, change_percent: size }) =>
        ({ from: position - 0.5, label: signedPercent(size), colour: Number(size) < 0 ? "bad" : "good" }));
    const finding = findings.find(each => each.metric === metric);
    if (!finding || !onset || onset.metric !== metric) return markers;
    if (onset.position === null || onset.previous === null) return markers;
    const from = onset.position - 0.5;
    const size = metric === "speed" ? decidingChange(summary) : finding.change_percent;
    const own = { from, label: signedPercent(size), colour: toneOf(finding) };
    return markers.some(marker => marker.from === from) ? markers : [...markers, own].sort((a, b) => a.from - b.from);
}

/**
 * For a pull request, the level of its base branch, which its own runs do not show.
 * @param {LoadedSeries} series
 * @param {Finding["metric"]} metric
 */
function baseNorm({ summary, history }, metric) {
    const finding = history.findings.find(each => each.metric === metric);
    return summary.base_branch && finding ? finding.baseline : null;
}

/**
 * @param {Finding["metric"]} metric
 * @param {number} value
 */
function axisText(metric, value) {
    if (metric.includes("memory")) return `${plainNumber(value / 1e6)} MB`;
    return TIME_METRICS.includes(metric) ? duration(value) : plainNumber(value);
}

/**
 * @param {LoadedSeries} series
 * @param {Finding["metric"]} metric
 * @param {number} first The position of the oldest run to show.
 */
function historyChart(series, metric, first) {
    const { summary, history } = series;
    const isSpeed = metric === "speed";
    const positions = history.at.map((_, position) => position).slice(first);
    const tipText = (/** @type {{x: number}} */ { x }) => [
        history[metric][x] === null ? "" : metricText(summary, metric, history[metric][x]),
        isSpeed && intervalText(history, x) ? `95%: ${intervalText(history, x)}` : "",
        ...history.pairs.filter(pair => isSpeed && pair.position === x)
            .map(pair => `${signedPercent(pair.change_percent)} beside the last good commit `
                + `(${signedPercent(pair.low_percent)} to ${signedPercent(pair.high_percent)})`),
        history.commit[x] && `commit ${history.commit[x]}`,
        ...describeMarks(marksOf(history, x)),
    ].filter(Boolean);

    return chartBox(`${METRIC_NAMES[metric]} of each run; the table of runs lists them`, () => {
        const guides = isSpeed ? [...pairedLine(history, first), ...speedGuides(history, positions)] : [];
        const norm = baseNorm(series, metric);
        const normLine = [first - 0.5, history.at.length - 0.5].map(x => ({ x, y: norm }));
        if (norm !== null) guides.unshift(lineData("norm", normLine, "second", GUIDE_STYLE));
        const chart = lineChart({
            datasets: [...runDatasets(history, history[metric], positions), ...guides],
            x: runAxis(history, first),
            yText: value => axisText(metric, value),
            tipTitle: x => `${dateTime(history.at[x])} UTC`,
            tipText,
            markers: changeMarkers(series, metric).filter(marker => marker.from > first),
            open: x => location.assign(runAddress(summary, history.id[x])),
        });
        Object.assign(chart.options.scales, { floor: { axis: "y", display: false, min: 0, max: 1 } });
        return chart;
    });
}
