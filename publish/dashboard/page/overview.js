/* The first screen: what broke, then every series. Its filters live in the address. */
"use strict";

const ATTENTION_LIMIT = 6;

/** @param {Verdict} verdict */
function countVerdict(verdict) {
    return overview.series.filter(summary => !summary.retired && summary.verdict === verdict).length;
}

function headline() {
    /** @type {[Verdict, string, string][]} */
    const troubles = [
        ["failed", "failure", "failures"],
        ["regression", "regression", "regressions"],
        ["missing", "missing benchmark", "missing benchmarks"],
    ];
    const found = troubles.filter(([verdict]) => countVerdict(verdict))
        .map(([verdict, one, many]) => counted(countVerdict(verdict), one, many));
    const unproven = overview.series.filter(summary => summary.may_be_worse).length;
    if (unproven) found.push(counted(unproven, "possible regression"));
    if (found.length) return found.join(", ");
    if (!overview.series.length) return "No runs yet";
    const unsure = countVerdict("inconclusive");
    if (unsure) return `No regression seen, ${wholeNumber.format(unsure)} inconclusive`;
    return countVerdict("unchanged") + countVerdict("improvement") ? "Nothing broke" : "Too few nights to judge";
}

/** @param {Summary} summary */
function changeText(summary) {
    const change = decidingChange(summary);
    const tone = change !== null && changeTone(summary.speed_verdict);
    return el("span", { class: tone && `change ${tone}` }, signedPercent(change),
        summary.by_pair && el("small", {}, " paired"));
}

/** @param {Summary} summary */
function verdictCell(summary) {
    if (summary.blame) return [verdictBadge(summary), el("small", {}, `blame: ${summary.blame}`)];
    const unsure = summary.verdict === "inconclusive" && !summary.retired && summary.detectable_percent !== null;
    const reach = `sees drops from ${percent(summary.detectable_percent)}`;
    return [verdictBadge(summary), unsure && el("small", { class: "wide-only" }, reach)];
}

/** @param {Summary} summary */
function nameCell(summary) {
    const facts = [placeOf(summary), summary.config_changed && "config changed", summary.stale && "stopped running"];
    return [
        el("a", { href: seriesAddress(summary) }, breakable(summary.name)),
        el("small", {}, facts.filter(Boolean).join(" · ")),
        summary.top_cause && !summary.retired &&
            el("a", { class: "why", href: changeAddress(summary) }, summary.top_cause.replace(" -> ", " → ")),
    ];
}

/** @param {Summary} summary */
function attentionRow(summary) {
    const failedRun = summary.verdict === "failed" && summary.newest_id;
    const href = failedRun ? runAddress(summary, failedRun)
        : summary.has_comparison ? changeAddress(summary) : seriesAddress(summary);
    return el("li", {}, el("a", { href, class: toneOf(summary) },
        verdictBadge(summary),
        el("span", { class: "what" },
            el("strong", {}, breakable(summary.name)),
            el("span", { class: "reason" }, summary.reason),
            summary.top_cause && causeLine(summary.top_cause),
            el("small", {}, placeOf(summary))),
        sparkline(summary)));
}

function attentionList() {
    const broken = overview.series.filter(needsAttention);
    // A night of many failures must not push every regression off the first screen.
    const rank = (/** @type {Summary} */ summary) =>
        broken.filter(other => other.verdict === summary.verdict).indexOf(summary);
    const candidates = Object.keys(VERDICTS).flatMap(verdict =>
        broken.filter(summary => summary.verdict === verdict).slice(0, ATTENTION_LIMIT));
    const picked = candidates.sort((a, b) => rank(a) - rank(b)).slice(0, ATTENTION_LIMIT);
    const rest = broken.length - picked.length;
    return broken.length > 0 && el("section", { class: "card attention", "aria-label": "Needs attention" },
        el("ul", {}, broken.filter(summary => picked.includes(summary)).map(attentionRow)),
        rest > 0 && note(`${wholeNumber.format(rest)} more in the table.`));
}

/** @param {URLSearchParams} filters */
function filteredSeries(filters) {
    const words = (filters.get("search") || "").toLowerCase().split(/\s+/);
    const allows = (/** @type {string} */ name, /** @type {string} */ value) =>
        !filters.get(name) || filters.get(name) === value;
    return overview.series.filter(summary =>
        allows("verdict", summary.retired ? "retired" : summary.verdict) &&
        allows("hardware", summary.hardware) &&
        allows("branch", summary.branch) &&
        words.every(word =>
            `${summary.name} ${placeOf(summary)} ${summary.top_cause || ""}`.toLowerCase().includes(word)));
}

const nameOrder = new Intl.Collator("en", { numeric: true });

/** @type {Map<string, (summary: Summary) => Maybe | string>} */
const SORT_KEYS = new Map(Object.entries({
    name: (/** @type {Summary} */ summary) => summary.name,
    speed: (/** @type {Summary} */ summary) => summary.speed,
    change: decidingChange,
    newest: (/** @type {Summary} */ summary) => summary.newest_at,
}));

/**
 * Unknown values come last in either direction.
 * @param {Summary[]} rows Worst first, which is the order without a key.
 * @param {string} order A key of SORT_KEYS, after a minus for descending.
 */
function sortSeries(rows, order) {
    const key = SORT_KEYS.get(order.replace(/^-/, ""));
    const direction = order.startsWith("-") ? -1 : 1;
    return !key ? rows : rows.sort((a, b) => {
        const [left, right] = [key(a), key(b)];
        if (left === null || right === null) return Number(left === null) - Number(right === null);
        return direction * (isNumber(left) ? left - Number(right) : nameOrder.compare(left, `${right}`));
    });
}

/**
 * @param {string} order
 * @param {(order: string) => void} reorder
 * @returns {Column<Summary>[]}
 */
function seriesColumns(order, reorder) {
    /** @type {(key: string, title: string) => Pick<Column<Summary>, "title" | "header" | "sorted">} */
    const sortable = (key, title) => ({
        title,
        sorted: order === key ? "ascending" : order === `-${key}` ? "descending" : undefined,
        header: el("button", {
            type: "button",
            id: `sort-${key}`,
            click: () => {
                reorder(order === key ? `-${key}` : order === `-${key}` ? "" : key);
                byId(`sort-${key}`).focus();
            },
        }, title),
    });
    return [
        { ...sortable("name", "Benchmark"), kind: "grow", cell: nameCell },
        { title: "Verdict", kind: "verdict", cell: verdictCell },
        {
            ...sortable("speed", "Speed"),
            kind: "number wide-only",
            cell: row => [figure(row.speed), row.speed !== null && el("small", {}, row.unit)],
        },
        { ...sortable("change", "Change"), kind: "number", cell: changeText },
        { title: "Trend", kind: "trend", cell: sparkline },
        { ...sortable("newest", "Newest run"), kind: "number newest dim", cell: row => dateTime(row.newest_at) },
    ];
}

/**
 * @param {URLSearchParams} filters
 * @param {(name: string, value: string) => void} setFilter
 */
function filterControls(filters, setFilter) {
    /** @type {(name: string, any: string, choices: [string, string][]) => Child} */
    const choice = (name, any, choices) => (choices.length > 1 || filters.has(name)) &&
        selectBox(capitalised(name), [["", any], ...choices], filters.get(name) || "", value => setFilter(name, value));
    /** @type {(field: "hardware" | "branch") => [string, string][]} */
    const valuesOf = field => [...new Set(overview.series.map(summary => summary[field]))]
        .filter(Boolean).sort().map(value => [value, value]);
    return el("div", { class: "controls", role: "search" },
        el("input", {
            id: "search",
            type: "search",
            placeholder: "Search (press /)",
            "aria-label": "Search the series",
            value: filters.get("search"),
            input: event => setFilter("search", event.target.value),
        }),
        choice("hardware", "All hardware", valuesOf("hardware")),
        choice("branch", "All branches", valuesOf("branch")));
}

/**
 * @param {URLSearchParams} filters
 * @param {(name: string, value: string) => void} setFilter
 */
function verdictChips(filters, setFilter) {
    const retired = overview.series.filter(summary => summary.retired).length;
    const chips = [
        { value: "", label: "All", tone: "quiet", count: overview.series.length },
        ...Object.entries(VERDICTS).map(([value, { label, tone }]) =>
            ({ value, label, tone, count: countVerdict(/** @type {Verdict} */ (value)) })),
        { value: "retired", label: "Retired", tone: "quiet", count: retired },
    ].filter(chip => chip.count);
    const buttons = chips.map(({ value, label, tone, count }) => el("button", {
        type: "button",
        class: tone,
        "aria-pressed": `${value === (filters.get("verdict") || "")}`,
        click: event => {
            buttons.forEach(button => button.setAttribute("aria-pressed", `${button === event.currentTarget}`));
            setFilter("verdict", value);
        },
    }, label, el("b", {}, wholeNumber.format(count))));
    return el("div", { class: "chips", role: "group", "aria-label": "Verdict" }, buttons);
}

/** @param {URLSearchParams} filters */
function seriesCard(filters) {
    const results = el("div", { class: "series-list" });
    const status = el("span", { class: "count", role: "status" });

    function refresh() {
        const order = filters.get("sort") || "";
        const rows = sortSeries(filteredSeries(filters), order);
        const columns = seriesColumns(order, value => setFilter("sort", value));
        status.textContent = rows.length < overview.series.length ? `${rows.length} of ${overview.series.length}` : "";
        setChildren(results, rows.length ? dataTable(columns, rows) : note("No series matches."));
    }

    /** @type {(name: string, value: string) => void} */
    function setFilter(name, value) {
        filters.set(name, value);
        rememberParameter(name, value);
        refresh();
    }

    refresh();
    return card(["Series", status], filterControls(filters, setFilter), verdictChips(filters, setFilter), results);
}

/**
 * @param {URLSearchParams} filters
 * @returns {View}
 */
function overviewView(filters) {
    const runs = overview.series.reduce((sum, summary) => sum + summary.runs, 0);
    const newest = overview.series.reduce((latest, summary) => Math.max(latest, summary.newest_at || 0), 0);
    return {
        title: headline(),
        content: [
            viewHeading([], headline(),
                runs > 0 && `Newest run ${dateTime(newest)} UTC`,
                counted(overview.series.length, "series", "series"),
                counted(runs, "run")),
            attentionList(),
            overview.series.length > 0 && seriesCard(filters),
        ],
    };
}
