/* The parts that several views share. */
"use strict";

/**
 * Worst first. Each has a sign as well as a colour, for people who cannot tell the colours apart.
 * @type {Record<Verdict, {label: string, sign: string, tone: string}>}
 */
const VERDICTS = {
    failed: { label: "Failed", sign: "✕", tone: "bad" },
    missing: { label: "Missing", sign: "?", tone: "warn" },
    regression: { label: "Regression", sign: "▼", tone: "bad" },
    improvement: { label: "Improvement", sign: "▲", tone: "good" },
    inconclusive: { label: "Inconclusive", sign: "≈", tone: "warn" },
    too_few: { label: "Too few nights", sign: "…", tone: "quiet" },
    unchanged: { label: "Unchanged", sign: "=", tone: "quiet" },
};

/** @param {{verdict: Verdict, retired?: boolean}} judged */
function toneOf(judged) {
    return judged.retired ? "quiet" : VERDICTS[judged.verdict].tone;
}

/**
 * The change of speed that the verdict rests on.
 * @param {Summary} summary
 */
function decidingChange(summary) {
    return summary.by_pair ? summary.paired_percent : summary.change_percent;
}

/**
 * A figure is coloured only if it has really moved.
 * @param {Verdict} verdict
 */
function changeTone(verdict) {
    return verdict === "regression" || verdict === "improvement" ? VERDICTS[verdict].tone : "";
}

/**
 * @param {string} tone
 * @param {Child[]} content
 */
function badge(tone, ...content) {
    return el("span", { class: `badge ${tone}` }, content);
}

/** @param {{verdict: Verdict, retired?: boolean}} judged */
function verdictBadge(judged) {
    const { label, sign } = VERDICTS[judged.verdict];
    if (judged.retired) return badge("quiet", "Retired");
    return badge(toneOf(judged), el("span", { "aria-hidden": "true" }, sign), label);
}

/**
 * A cause in the words of the terminal.
 * @param {string} text
 */
function causeLine(text) {
    return el("span", { class: "cause" }, el("b", {}, "Top cause"), el("span", {}, text.replace(" -> ", " → ")));
}

/** @param {Marks} marks */
function describeMarks(marks) {
    return [
        marks.interrupted ? "interrupted" : marks.failed && "failed",
        marks.altered && "altered",
        marks.trial,
        marks.rerun && "rerun",
        marks.accepted !== undefined && `accepted: ${marks.accepted}`,
        marks.ignored !== undefined && `ignored: ${marks.ignored}`,
    ].flatMap(text => text || []);
}

/** @param {Marks} marks */
function markBadges(marks) {
    return describeMarks(marks).map(mark => badge(mark === "failed" ? "bad" : "quiet", mark));
}

/**
 * A benchmark's name, which may wrap after any underscore.
 * @param {string} name
 * @returns {Child}
 */
function breakable(name) {
    return name.split("_").map((part, index) => index ? ["_", el("wbr"), part] : part);
}

function overviewLink() {
    return el("a", { href: "#overview" }, "Overview");
}

/** @param {string} commit */
function commitLink(commit) {
    if (!commit) return UNKNOWN;
    const code = el("code", {}, /^[0-9a-f]+$/.test(commit) ? commit.slice(0, 10) : commit);
    const href = overview.commit_url && overview.commit_url + encodeURIComponent(commit);
    return href ? el("a", { href, rel: "noreferrer" }, code) : code;
}

/**
 * @param {string} before
 * @param {string} after
 */
function commitRange(before, after) {
    if (before !== after) return [commitLink(before), " → ", commitLink(after)];
    return after ? ["both ", commitLink(after)] : UNKNOWN;
}

/**
 * The scale spans at least a tenth of the level, so that a quiet series looks flat.
 * @param {Summary} summary
 */
function sparkline(summary) {
    const [width, height, margin, leastSpan] = [132, 32, 4, 0.1];
    const speeds = summary.trend.filter(isNumber);
    const [lowest, highest] = [Math.min(...speeds), Math.max(...speeds)];
    const middle = (lowest + highest) / 2;
    const span = Math.max(highest - lowest, highest * leastSpan) || 1;
    const points = summary.trend.map((speed, index) => ({
        x: (width - margin - (width - 2 * margin) * (1 - (index + 1) / summary.trend.length)).toFixed(1),
        y: speed === null ? "" : (height / 2 - (speed - middle) / span * (height - 2 * margin)).toFixed(1),
    }));
    const line = points.filter(point => point.y).map(point => `${point.x},${point.y}`).join(" ");
    const crosses = points.filter(point => !point.y).map(point => `M${point.x} ${height - margin}m-2-2l4 4m0-4l-4 4`);
    const viewBox = `0 0 ${width} ${height}`;
    const last = points[points.length - 1];
    return svg("svg", { class: `sparkline ${toneOf(summary)}`, viewBox, "aria-hidden": "true" },
        svg("polyline", { points: line }),
        crosses.length > 0 && svg("path", { d: crosses.join("") }),
        last && last.y && svg("circle", { cx: last.x, cy: last.y, r: 2.5 }));
}

/**
 * @param {Child} title
 * @param {Child} aside Stands opposite the title.
 * @param {Child[]} content
 */
function card(title, aside, ...content) {
    return el("section", { class: "card" }, el("header", {}, el("h2", {}, title), aside), content);
}

/** @param {Child[]} content */
function note(...content) {
    return el("p", { class: "note" }, content);
}

/**
 * @param {string} label
 * @param {string} value
 * @param {Child} detail
 */
function tile(label, value, detail, tone = "") {
    return el("div", { class: `tile ${tone}` },
        el("span", { class: "label" }, label), el("strong", {}, value), el("span", { class: "label" }, detail));
}

/**
 * A card of labelled values, or nothing if there are none.
 * @param {string} title
 * @param {[string, Child][]} facts
 */
function factsCard(title, facts) {
    const rows = facts.map(([label, value]) => el("div", {}, el("dt", {}, label), el("dd", {}, value)));
    return facts.length > 0 && card(title, null, el("dl", {}, rows));
}

/**
 * @param {string} label
 * @param {[string, string][]} choices Pairs of value and text.
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
function selectBox(label, choices, chosen, choose) {
    return el("select", { "aria-label": label, change: event => choose(event.target.value) },
        choices.map(([value, text]) => el("option", { value, selected: value === chosen }, text)));
}

/**
 * Shows `pageSize` rows, with a button for more: a browser is slow to lay out thousands at once.
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 */
function dataTable(columns, rows, pageSize = 500) {
    const body = el("tbody");
    const more = el("button", { type: "button", class: "more", click: () => showMore(true) });
    const head = columns.map(column =>
        el("th", { scope: "col", class: column.kind, "aria-sort": column.sorted }, column.header || column.title));

    /** @param {boolean} asked */
    function showMore(asked) {
        const shown = body.rows.length;
        const added = rows.slice(shown, shown + Math.max(pageSize, 2 * shown)).map(row =>
            el("tr", {}, columns.map(column => el("td", { class: column.kind }, column.cell(row)))));
        appendChild(body, added);
        more.textContent = `Show more (${wholeNumber.format(rows.length - body.rows.length)} left)`;
        more.hidden = body.rows.length === rows.length;
        if (asked) fillElement(added[0], { tabindex: -1 }, []).focus({ preventScroll: true });
    }

    showMore(false);
    const table = el("table", {}, el("thead", {}, el("tr", {}, head)), body);
    return el("div", {}, el("div", { class: "scroller" }, table), more);
}

/**
 * @param {Child[]} trail The links above the title.
 * @param {Child} title
 * @param {Child[]} facts
 */
function viewHeading(trail, title, ...facts) {
    return el("div", { class: "heading" },
        trail.length > 0 && el("nav", { class: "trail", "aria-label": "You are here" }, trail),
        el("h1", {}, title),
        el("p", { class: "facts" }, facts.filter(Boolean).map(fact => el("span", {}, fact))));
}
