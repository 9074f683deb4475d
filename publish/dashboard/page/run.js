/* One run. The page holds the whole record only of some runs; the others show what their series knows. */
"use strict";

/**
 * @param {RunDetails["log"]} log
 * @param {unknown} blamed The number of the line that shows the failure.
 */
function logExcerpt(log, blamed) {
    return el("pre", { class: "log", "aria-label": "Lines of the log" }, log.map(({ line, text }) =>
        el(line !== null && line === blamed ? "mark" : "span", { "data-line": line || "" }, text)));
}

/** @param {RunDetails} run */
function failureCard({ record: { failure }, log }) {
    if (!failure && !log.length) return null;
    const { cause, line, text, hint } = failure || {};
    const inExcerpt = log.some(entry => entry.line === line && entry.text === text);
    return el("section", { class: "card failure" },
        el("header", {}, el("h2", {}, `Failure: ${cause || "unknown"}`,
            isNumber(line) && el("span", { class: "count" }, `line ${line} of the log`))),
        text && !inExcerpt ? el("p", { class: "failure-text" }, `${text}`) : null,
        hint ? el("p", {}, el("strong", {}, "Remedy: "), `${hint}`) : null,
        log.length > 0 && logExcerpt(log, line));
}

/** @param {RunDetails} run */
function warningsBanner({ record: { warnings } }) {
    return Array.isArray(warnings) && warnings.length > 0 && el("div", { class: "banner warn" },
        badge("warn", counted(warnings.length, "warning")),
        el("div", {}, warnings.map(warning => el("p", {}, `${warning}`))));
}

/**
 * Regular pauses, such as checkpoints.
 * @param {RunDetails} run
 */
function stallsTile({ record }) {
    const { stalls, source } = record.steady || {};
    if (!stalls || !isNumber(stalls.share) || !isNumber(stalls.period)) return null;
    const period = counted(Math.round(stalls.period), source === "probe" ? "step" : "reading");
    const each = isNumber(stalls.seconds) ? duration(Number(stalls.seconds.toPrecision(3))) : "one";
    return tile("Time in stalls", percent(100 * stalls.share), `${each} every ${period}, included in the speed`);
}

/**
 * @param {LoadedSeries} series
 * @param {number} position
 */
function runTiles({ summary, history, details }, position) {
    const run = details.get(position);
    const lastStep = run && run.record.last_step;
    const speed = history.speed[position];
    const interval = intervalText(history, position);
    const failed = marksOf(history, position).failed;
    const tiles = [
        speed !== null && tile(speedName(history), figure(speed), summary.unit),
        speed === null && run !== undefined && run.speed !== null &&
            tile(failed ? "Speed before the failure" : "Speed", figure(run.speed), run.unit),
        interval !== "" && speed !== null && tile("95% interval",
            `±${percent(50 * (Number(history.high[position]) - Number(history.low[position])) / speed)}`, interval),
        history.loss[position] !== null && tile("Last loss", figure(history.loss[position]),
            isNumber(lastStep) && `at step ${wholeNumber.format(lastStep)}`),
        history.memory[position] !== null && tile("Peak memory", bytes(history.memory[position]), "all processes"),
        ...run ? [stallsTile(run), ...efficiencyTiles(run)] : [],
    ];
    return tiles.some(Boolean) && el("div", { class: "tiles" }, tiles);
}

/** The fields of a record that have a place of their own in the view. */
const FIELDS_SHOWN_ELSEWHERE = ["name", "started_at", "status", "failure", "warnings", "layers", "resources",
    "environment", "metrics", "command", "last_loss", "last_step", "steady", "readings", "repeat", "target", "schema",
    "time", "ranks", "slow_rank", "efficiency"];

/** @param {RunDetails} run */
function recordCards({ record }) {
    const { steady, readings, repeat, target, command } = record;
    const others = Object.entries(record)
        .filter(([key, value]) => value !== "" && !FIELDS_SHOWN_ELSEWHERE.includes(key));
    return [
        el("div", { class: "columns" },
            factsCard("Resources", describeFields(record.resources)),
            factsCard("Metrics", describeFields(record.metrics)),
            factsCard("Environment", describeFields(record.environment)),
            factsCard("Measurement", describeFields({ steady, readings, repeat, target })),
            factsCard("Run", describeFields(Object.fromEntries(others)))),
        Array.isArray(command) && card("Command", null, el("pre", {}, commandLine(command))),
        el("details", { class: "card" },
            el("summary", {}, "The record as JSON"),
            el("pre", {}, JSON.stringify(record, null, 2))),
    ];
}

/** @param {RunDetails} run */
function runDetails(run) {
    const charts = [speedCard(run), lossCard(run)];
    return [
        timeCard(run),
        charts.some(Boolean) && el("div", { class: "pair" }, charts),
        run.profile ? flameCard(run.profile.flame).content : null,
        ranksCard(run),
        layersCard(run),
        recordCards(run),
    ];
}

/** @param {string} id */
function detailsLeftOut(id) {
    return card("Details", null, note("To stay small, the page holds the full record only of newer and notable runs. ",
        el("code", {}, commandLine(["benchmark_train", "history", "show", id])), " prints this one."));
}

/**
 * An id in an address may be shorter or longer than the page's own.
 * @param {SeriesHistory} history
 * @param {string} id
 */
function findRun(history, id) {
    if (history.id.includes(id)) return history.id.indexOf(id);
    const similar = history.id.filter(known => known.startsWith(id) || id.startsWith(known));
    if (!id || similar.length !== 1) throw new Error(`This series has no single run with the id “${id}”.`);
    return history.id.indexOf(similar[0]);
}

/**
 * @param {URLSearchParams} parameters
 * @returns {Promise<View>}
 */
async function runView(parameters) {
    const summary = findSeries(parameters);
    const series = await loadSeries(summary);
    const { history } = series;
    const position = findRun(history, parameters.get("id") || "");
    const run = series.details.get(position);
    const marks = marksOf(history, position);
    /** @type {(step: number, text: string) => Child} */
    const neighbour = (step, text) => position + step in history.id &&
        el("a", { href: runAddress(summary, history.id[position + step]), rel: step < 0 ? "prev" : "next" }, text);
    const title = `Run of ${dateTime(history.at[position])} UTC`;
    return {
        title: `${title} · ${summary.name}`,
        content: [
            viewHeading(
                [overviewLink(), el("a", { href: seriesAddress(summary) }, breakable(summary.name))],
                [title, !marks.failed && badge("good", "ok"), markBadges(marks)],
                summary.hardware, branchLabel(summary),
                history.commit[position] && commitLink(history.commit[position]),
                series.comparisons.some(found => found.position === position) &&
                    el("a", { href: changeAddress(summary, history.id[position]) }, "Before and after"),
                neighbour(-1, "← Older run"), neighbour(1, "Newer run →")),
            run ? [failureCard(run), warningsBanner(run)] : null,
            runTiles(series, position),
            run ? runDetails(run) : detailsLeftOut(history.id[position]),
        ],
    };
}
