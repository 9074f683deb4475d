/* A flame graph that hangs from its root: of one profile, or of the difference of two. In a difference, each box is
 * as wide as the longer of its two times, so that what has gone is still there to see, and is filled by as much as
 * it changed. What grew most lies to the left, so the growth runs down the graph as one band. */
"use strict";

/**
 * @typedef {object} FlameBox
 * @property {FlameNode} node
 * @property {number} size What its width stands for, in milliseconds a step.
 * @property {number} change
 * @property {string[]} through The calls that lead to it, and have no row of their own.
 * @property {FlameBox | null} parent
 * @property {FlameBox[]} children
 */

/** @typedef {"difference" | "before" | "after"} FlameSide */

/** @type {FlameSide[]} */
const FLAME_SIDES = ["difference", "before", "after"];

/** Narrower boxes, as a share of the graph, are left out until a zoom makes room for them. */
const NARROWEST_BOX = 0.002;

/** A smaller change, as a share of the graph, gets no figure: a label on every box would hide the few that matter. */
const LABELLED_CHANGE = 0.015;

/** @type {Record<string, string>} */
const LANE_MEANINGS = {
    "Python": "The training thread's functions.",
    "Loader workers": "The functions of the loader's workers, summed over all of them.",
    "Operators": "The host's time in operators.",
    "GPU": "The card's time in kernels.",
};

/**
 * A function is the same whichever of its lines is shown.
 * @param {{name: string}} named
 */
function placeKey({ name }) {
    return name.replace(/:\d+\)$/, ")");
}

/**
 * What a phase gained beside the causes that are listed in it, which no one box stands for.
 * @param {Cause} cause
 * @param {Cause[]} causes
 */
function isRestOfPhase(cause, causes) {
    return cause.kind === "phase" && causes.some(other => other.kind !== "phase" && other.phase === cause.phase);
}

/**
 * Frameworks wrap each call in several others. Those that only pass their time on would triple the graph's height.
 * Of the user's own, the innermost stays.
 * @param {FlameNode} node
 * @param {Set<string>} causes
 */
function onlyPassesOn({ kind, name, children, before, after }, causes) {
    const [child] = children || [];
    return child !== undefined && (kind === "library" || kind === "own" && child.kind === "own") &&
        !causes.has(placeKey({ name })) &&
        child.after >= 0.98 * after && Number(child.before) >= 0.98 * Number(before);
}

/**
 * @param {FlameNode} node
 * @param {FlameSide} side
 * @param {Set<string>} causes
 * @param {FlameBox | null} parent
 */
function flameBox(node, side, causes, parent = null) {
    const through = [];
    for (; onlyPassesOn(node, causes); node = (node.children || [])[0]) through.push(node.name);
    const change = node.before === null ? 0 : node.after - node.before;
    /** @type {FlameBox} */
    const box = { node, size: 0, change, through, parent, children: [] };
    box.children = (node.children || []).map(child => flameBox(child, side, causes, box))
        .sort((a, b) => side === "difference" ? b.change - a.change : b.size - a.size);
    const own = side === "difference" ? Math.max(Number(node.before), node.after) : Number(node[side]);
    box.size = Math.max(own, box.children.reduce((sum, child) => sum + child.size, 0));
    return box;
}

/**
 * @param {FlameBox} box
 * @returns {FlameBox[]}
 */
function boxesUnder(box) {
    return [box, ...box.children.flatMap(boxesUnder)];
}

/**
 * From the root down to the box.
 * @param {FlameBox} box
 * @returns {FlameBox[]}
 */
function pathTo(box) {
    return box.parent ? [...pathTo(box.parent), box] : [box];
}

/**
 * Without its namespace, of which a narrow box would show nothing else.
 * @param {string} name
 */
function boxLabel(name) {
    return name.replace(/^(void )?(\w+::)+(evaluate_function: )?(?=.)/, "");
}

/** @param {FlameBox} box */
function describeBox(box) {
    const { node: { name, before, after }, change, through } = box;
    const whole = pathTo(box)[0].node.after;
    const figures = before === null
        ? [stepTime(after), " a step", box.parent && `, ${percent(100 * after / whole)} of all`]
        : [stepTime(before), " → ", stepTime(after), " a step ",
            el("span", { class: `change ${change > 0 ? "bad" : "good"}` }, signedStepTime(change))];
    return [
        el("strong", {}, name),
        el("span", {}, figures),
        through.length > 0 && el("span", { class: "note" }, `through ${through.join(" › ")}`),
    ];
}

/**
 * @param {FlameBox} top The box that takes the whole width.
 * @param {FlameSide} side
 * @param {Cause[]} causes
 * @param {{zoom: (box: FlameBox) => void, point: (box: FlameBox) => void}} actions
 */
function drawFlame(top, side, causes, { zoom, point }) {
    /** @type {HTMLElement[]} */
    const buttons = [];
    let rows = 0;
    // A cause's name may also stand where it hardly changed.
    const root = pathTo(top)[0];
    const isNamed = (/** @type {FlameBox} */ box) => box.parent !== null &&
        causes.some(cause => placeKey(cause) === placeKey(box.node) && cause.phase === pathTo(box)[1].node.name);
    const blamed = boxesUnder(root).filter(box =>
        isNamed(box) && Math.abs(box.change) > Math.max(0.1 * box.size, 0.005 * root.size));
    const proven = new Set(blamed.flatMap(cause =>
        [...pathTo(cause), ...boxesUnder(cause)].filter(box => box.change * cause.change > 0)));

    /** @type {(box: FlameBox, row: number, left: number, width: number, above?: boolean) => void} */
    function add(box, row, left, width, above = false) {
        const { node, change } = box;
        const isDifference = side === "difference";
        const labelled = Math.abs(change) >= LABELLED_CHANGE * top.size;
        const label = isDifference ? labelled && signedStepTime(change) : stepTime(Number(node[side]));
        const look = [above ? "above" : isDifference ? change > 0 ? "gained" : "saved" : `kind-${node.kind}`];
        if (isDifference) look.push(blamed.includes(box) ? "is-cause" : proven.has(box) ? "" : "unproven");
        const filled = isDifference ? 100 * Math.abs(change) / box.size : 0;
        buttons.push(el("button", {
            type: "button",
            class: look.join(" "),
            title: node.name,
            style: `--row: ${row}; --filled: ${filled}%; left: ${100 * left}%; width: ${100 * width}%`,
            "aria-current": box === top && "true",
            click: () => zoom(box === top && box.parent || box),
            pointerenter: () => point(box),
            focus: () => point(box),
        }, el("span", {}, boxLabel(node.name)), label && el("b", {}, label)));
        rows = Math.max(rows, row + 1);
        for (const child of above ? [] : box.children) {
            const share = child.size / top.size;
            if (share >= NARROWEST_BOX) add(child, row + 1, left, share);
            left += share;
        }
    }

    pathTo(top).forEach((box, row) => add(box, row, 0, 1, box !== top));
    return el("div", { class: "flame", role: "group", "aria-label": "Flame graph", style: `--rows: ${rows}` }, buttons);
}

/**
 * Buttons of which one is pressed; nothing if there is no choice.
 * @template {string} Value
 * @param {string} label
 * @param {Value[]} values
 * @param {Value} chosen
 * @param {(value: Value) => void} choose
 */
function switchOf(label, values, chosen, choose) {
    return values.length > 1 && el("div", { class: "switch", role: "group", "aria-label": label },
        values.map(value => el("button", {
            type: "button",
            id: `flame-${value}`,
            "aria-pressed": `${value === chosen}`,
            click: () => {
                choose(value);
                byId(`flame-${value}`).focus({ preventScroll: true });
            },
        }, capitalised(value))));
}

/**
 * Where in the graph a cause is: the box of its name that changed most, in its own lane if that has one.
 * @param {FlameNode[]} lanes
 * @param {Cause} cause
 * @param {Set<string>} names
 */
function findCause(lanes, cause, names) {
    const found = lanes.flatMap(lane => boxesUnder(flameBox(lane, "difference", names))
        .filter(box => placeKey(box.node) === placeKey(cause)).map(box => ({ lane, box })));
    const rank = (/** @type {typeof found[0]} */ { lane, box }) =>
        Math.sign(Number(cause.ms_per_step)) * box.change + (lane.name === cause.lane ? 1e9 : 0);
    return found.sort((a, b) => rank(b) - rank(a))[0];
}

/**
 * `locate` gives a function that zooms to a cause, or null if the graph lacks it.
 * @param {FlameNode[]} lanes
 * @param {Cause[]} causes
 */
function flameCard(lanes, causes = []) {
    if (!lanes.length) return { content: null, locate: () => null };
    const compares = lanes[0].before !== null;
    const timed = causes.filter(cause => cause.ms_per_step !== null && !isRestOfPhase(cause, causes));
    const names = new Set(timed.map(placeKey));
    const first = timed.length ? findCause(lanes, timed[0], names) : undefined;
    let lane = first ? first.lane : lanes[0];
    /** @type {FlameSide} */
    let side = compares ? "difference" : "after";
    let zoomed = lane;

    const controls = el("div", { class: "controls" });
    const guide = note();
    const graph = el("div", { keydown: event => event.key === "Escape" && show(lane, lane, true) });
    const detail = el("p", { class: "flame-detail" });
    const point = (/** @type {FlameBox} */ box) => setChildren(detail, describeBox(box));

    /** @type {(toLane: FlameNode, toNode: FlameNode, focus?: boolean) => void} */
    function show(toLane, toNode, focus = false) {
        [lane, zoomed] = [toLane, toNode];
        const root = flameBox(lane, side, names);
        const top = boxesUnder(root).find(box => box.node === zoomed && box.size > 0) || root;
        const chooseLane = (/** @type {string} */ name) =>
            lanes.filter(other => other.name === name).forEach(other => show(other, other));
        setChildren(controls,
            switchOf("Part of the job", lanes.map(other => other.name), lane.name, chooseLane),
            compares && switchOf("Side", FLAME_SIDES, side, chosen => {
                side = chosen;
                show(lane, zoomed);
            }));
        setChildren(guide, `${LANE_MEANINGS[lane.name] || ""} Each box calls those below it. `,
            side === "difference" && [
                el("mark", { class: "gained" }, "Time added"), " and ", el("mark", { class: "saved" }, "time saved"),
                " fill it. ",
                names.size > 0 && ["A ", el("mark", { class: "is-cause" }, "cause"), " has a frame. "],
                "Pale changes may be noise. ",
            ],
            top === root ? "Click to zoom in." : "Esc zooms out.");
        setChildren(graph, root.size > 0
            ? drawFlame(top, side, timed, { zoom: box => show(lane, box.node, true), point })
            : note("This side spent no time here."));
        point(top);
        const current = graph.querySelector("[aria-current]");
        if (focus && current instanceof HTMLElement) current.focus({ preventScroll: true });
    }

    show(lane, lane);
    if (first) point(first.box);
    const content = card(compares ? "Flame graph of the difference" : "Flame graph", controls, guide, graph, detail);
    return {
        content,
        /** @param {Cause} cause */
        locate(cause) {
            const found = timed.includes(cause) && findCause(lanes, cause, names);
            return !found ? null : () => {
                side = "difference";
                show(found.lane, found.box.node, true);
                content.scrollIntoView({ block: "nearest" });
            };
        },
    };
}
