/* Scaling across cards: the same benchmark on more and more of them. */
"use strict";

const SCALING_PAGE_SIZE = 12;

/** @param {Summary} summary */
function scalingGroupOf(summary) {
    return overview.scaling.find(group => group.points.some(point => overview.series[point.series] === summary));
}

/** @param {ScalingGroup} group */
function scalingChart({ points, unit }) {
    const ideal = points.flatMap(({ cards, speed, efficiency }) =>
        efficiency ? [{ x: cards, y: speed / efficiency }] : []);
    const cardCounts = [...new Set(points.map(point => point.cards))];
    return chartBox("Speed by the number of cards; the table below lists it", () => lineChart({
        datasets: [
            lineData("ideal", ideal, "text", GUIDE_STYLE),
            lineData("speed", points.map(point => ({ x: point.cards, y: point.speed })), "accent", { pointRadius: 4 }),
        ],
        x: {
            title: { display: true, text: "cards" },
            bounds: "data",
            ticks: { maxRotation: 0 },
            afterBuildTicks: (/** @type {any} */ axis) => {
                axis.ticks = cardCounts.map(value => ({ value }));
            },
        },
        y: { beginAtZero: true },
        yText: plainNumber,
        tipTitle: x => counted(x, "card"),
        tipText: point => `${figure(point.y)} ${unit}`,
    }));
}

/** @param {ScalingGroup["points"][0]} point */
function layoutText({ cards, machines }) {
    return counted(cards, "card") + (isNumber(machines) && machines > 1 ? ` on ${counted(machines, "machine")}` : "");
}

/** @param {ScalingGroup} group */
function scalingCard(group) {
    const all = overview.series;
    /** @type {Column<ScalingGroup["points"][0]>[]} */
    const columns = [
        { title: "Cards", cell: point => el("a", { href: seriesAddress(all[point.series]) }, layoutText(point)) },
        { title: group.unit, kind: "number", cell: point => figure(point.speed) },
        { title: "Efficiency", kind: "number", cell: point => percent(point.efficiency && 100 * point.efficiency) },
        { title: "Measured", kind: "number wide-only dim", cell: point => dateTime(point.at) },
    ];
    const keys = legend([["line", group.unit], ["dash", "perfect scaling"]]);
    return card([breakable(group.name), el("small", {}, placeOf(all[group.points[0].series]))], null,
        scalingChart(group),
        group.points[0].cards === 1 ? keys : note("Efficiency needs a run on one card."),
        dataTable(columns, group.points));
}

/**
 * With a series in the address, only that one's group.
 * @param {URLSearchParams} parameters
 * @returns {View}
 */
function scalingView(parameters) {
    const wanted = parameters.has("name") && scalingGroupOf(findSeries(parameters));
    const groups = wanted ? [wanted] : overview.scaling;
    const page = Math.max(Math.floor(Number(parameters.get("page"))) || 1, 1);
    const shown = groups.slice((page - 1) * SCALING_PAGE_SIZE, page * SCALING_PAGE_SIZE);
    /** @type {(number: number, text: string) => Child} */
    const pageLink = (number, text) => number >= 1 && (number - 1) * SCALING_PAGE_SIZE < groups.length &&
        el("a", { href: address("scaling", { page: `${number}` }) }, text);
    return {
        title: "Scaling",
        content: [
            viewHeading(wanted ? [el("a", { href: "#scaling" }, "All benchmarks")] : [], "Scaling across cards",
                "Efficiency is the speed per card against that of one card, from each series' newest good run",
                pageLink(page - 1, "← Previous page"), pageLink(page + 1, "Next page →")),
            groups.length
                ? el("div", { class: "pair" }, shown.map(scalingCard))
                : card("Nothing to compare", null, note("Run one benchmark with --cards 1 and with --cards 4.")),
        ],
    };
}
