// What publish/dashboard/*.c writes into the page, for the type checker. An unknown number is null.

type Maybe = number | null;
type Verdict = "failed" | "missing" | "regression" | "improvement" | "inconclusive" | "too_few" | "unchanged";
type Child = Node | string | null | false | Child[];

/** The element #overview-data: all that the first screen needs. */
interface Overview {
    title: string;
    version: string;
    generated_at: number;
    commit_url: string | null;
    series: Summary[];
    scaling: ScalingGroup[];
}

interface Summary {
    name: string;
    hardware: string;
    branch: string;
    base_branch: string;
    verdict: Verdict;
    reason: string;
    blame: "code" | "environment" | "machine" | null;
    /** Of a regression or an improvement, in words. */
    top_cause: string | null;
    /** Its series has a Comparison with `of_verdict`. */
    has_comparison: boolean;
    /** The change in speed beside the last good commit. */
    paired_percent: Maybe;
    /** The verdict on the speed is the pair's, whatever the history shows. */
    by_pair: boolean;
    retired: boolean;
    /** It looks worse, but the evidence does not yet make it a regression. */
    may_be_worse: boolean;
    stale: boolean;
    config_changed: boolean;
    unit: string;
    runs: number;
    newest_at: Maybe;
    newest_id: string | null;
    speed: Maybe;
    change_percent: Maybe;
    /** The drop that one night would show 9 times in 10. */
    detectable_percent: Maybe;
    speed_verdict: Verdict;
    /** The newest speeds; null for a failed run. */
    trend: Maybe[];
}

interface ScalingGroup {
    name: string;
    unit: string;
    /** Fewest cards first. `series` is a position in Overview.series. */
    points: { series: number; cards: number; machines: Maybe; speed: number; efficiency: Maybe; at: number }[];
}

interface Finding {
    metric: "speed" | "memory" | "gpu_memory" | "memory_growth" | "loss" | "length" | "startup" | "target" | "cpu";
    verdict: Verdict;
    value: number;
    baseline: Maybe;
    change_percent: Maybe;
    noise_percent: Maybe;
    detectable_percent: Maybe;
    baseline_nights: number;
}

interface LevelChange {
    position: number;
    previous: number;
    before: Maybe;
    after: Maybe;
    change_percent: Maybe;
    environment: string[];
}

interface Marks {
    failed?: boolean;
    interrupted?: boolean;
    altered?: boolean;
    /** Why the run is not of the branch's newest code. */
    trial?: string;
    rerun?: boolean;
    accepted?: string;
    ignored?: string;
}

interface Pair {
    position: number;
    /** The logarithm of the speed over that of the first paired commit. */
    level: number;
    change_percent: number;
    low_percent: Maybe;
    high_percent: Maybe;
    /** These two only if it found a difference. */
    commit_before?: string;
    first_cause?: string | null;
}

/** The first line of the element #series-N. The arrays from `id` on have an entry a run, oldest first. */
interface SeriesHistory {
    findings: Finding[];
    changes: LevelChange[];
    /** Where a regression or an improvement began. `previous` is null if that run is of another branch. */
    onset: { metric: Finding["metric"]; position: Maybe; previous: Maybe; other_changes: string[] } | null;
    pairs: Pair[];
    loss_step: Maybe;
    uses_steady: boolean;
    notes: string[];
    marks: Record<number, Marks | undefined>;
    id: string[];
    commit: string[];
    at: number[];
    speed: Maybe[];
    low: Maybe[];
    high: Maybe[];
    memory: Maybe[];
    gpu_memory: Maybe[];
    loss: Maybe[];
    length: Maybe[];
    memory_growth: Maybe[];
    startup: Maybe[];
    target: Maybe[];
    cpu: Maybe[];
}

/** As in `check --json`. */
interface Cause {
    kind: "phase" | "operator" | "function" | "work" | "package" | "setting";
    name: string;
    text: string;
    before: number | string | null;
    after: number | string | null;
    ms_per_step: Maybe;
    phase?: string | null;
    lane?: string | null;
    inside?: string | null;
    site?: string | null;
    calls_before?: Maybe;
    calls_after?: Maybe;
    rank?: Maybe;
}

/** Times are milliseconds a step, children included. `before` is null in the profile of one run. */
interface FlameNode {
    name: string;
    kind?: string;
    before: Maybe;
    after: number;
    children?: FlameNode[];
}

interface Breakdown {
    steps: number;
    step_ms: number;
    /** Milliseconds a step. */
    phases: Record<string, number>;
    /** Shares of the card's time. */
    gpu: Record<string, number> | null;
}

interface RunProfile extends Breakdown {
    flame: FlameNode[];
}

/** A further line of that element: the two sides of a change. */
interface Comparison {
    source: "pair" | "profiles" | "records";
    /** It explains the series' verdict. The others are of earlier pairs. */
    of_verdict?: boolean;
    /** Of the pair's night, or of the first run after the change. */
    position: number;
    commit_before: string;
    commit_after: string;
    /** These three only of a pair. */
    change_percent?: number;
    low_percent?: Maybe;
    high_percent?: Maybe;
    causes: Cause[];
    unexplained_share: Maybe;
    before: Breakdown | null;
    after: Breakdown | null;
    /** A tree for each lane, such as "Python" or "GPU". */
    flame: FlameNode[];
}

/** Each of its other lines. */
interface RunDetails {
    position: number;
    record: Record<string, any>;
    profile?: RunProfile;
    /** The run's own, whatever the series is compared in; of a failed run, the speed before the failure. */
    speed: Maybe;
    unit: string;
    /** `warmup` counts the points that are left out of the steady speed. */
    steps: { axis: "step" | "reading"; warmup: number; x: number[]; speed: Maybe[]; loss: Maybe[] };
    /** Of a failed run whose log is still in the tree. */
    log: { line: Maybe; text: string }[];
}

interface LoadedSeries {
    summary: Summary;
    history: SeriesHistory;
    details: Map<number, RunDetails>;
    comparisons: Comparison[];
}

interface View {
    title: string;
    content: Child;
}

interface Column<Row> {
    title: string;
    cell: (row: Row) => Child;
    /** Classes: "number" aligns right, "wide-only" hides it on a phone, "grow" takes the spare width. */
    kind?: string;
    header?: Child;
    sorted?: "ascending" | "descending";
}

/** Drawn behind a chart's data: a vertical line at `from`, or a shaded span up to `to`. */
interface Marker {
    from: number;
    to?: number;
    label: string;
    colour: string;
}

// Debian ships Chart.js without its type definitions, and its TypeScript predates DecompressionStream.
declare const Chart: any;
declare const DecompressionStream: any;
