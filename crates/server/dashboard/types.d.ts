// The parts of the API that the dashboard reads, and the shapes that its modules share.

type Value = string | number | boolean;
type Settings = Record<string, Value>;
type Interval = [number, number];
type TrialState =
  "queued" | "pending" | "completed" | "failed" | "stopped" | "abandoned" | "expired";

interface Parameter {
  name: string;
  type: "float" | "int" | "ordinal" | "categorical";
  min?: number;
  max?: number;
  step?: number;
  scale?: "linear" | "log";
  allow_zero?: boolean;
  periodic?: boolean;
  values?: Value[];
  when?: Record<string, Value | Value[]>;
}

interface Objective {
  name: string;
  goal: "minimize" | "maximize" | "match";
  target?: number;
  threshold?: number;
}

interface Study {
  id: number;
  name: string;
  version: number;
  revision: number;
  paused: boolean;
  counts: Record<TrialState, number>;
  budget: number | null;
  budget_used: number;
  parameters: Parameter[];
  constraints: string[];
  objectives: Objective[];
  outcome_constraints: string[];
  outcome_bounds: { metric: string; limit: number; upper: boolean; strict: boolean }[];
  metadata: Record<string, unknown>;
  created_at: string;
}

interface Trial {
  id: number;
  ticket: string;
  state: TrialState;
  parameters: Settings;
  suggested: Settings | null;
  source: string;
  prediction: Record<string, { mean: number; sd: number }> | null;
  values: Record<string, number>;
  stderr: Record<string, number>;
  missing: string[];
  reason: string | null;
  excluded: boolean;
  legal: boolean;
  set_aside?: string[];
  worker: string | null;
  metadata: Record<string, unknown>;
  progress: { step: number; steps: number; values: Record<string, number> } | null;
  updated_at: string;
  history: (Content & { replaced_at: string })[];
}

/** What a correction can change. */
type Content = Pick<
  Trial,
  "state" | "parameters" | "values" | "stderr" | "reason" | "excluded" | "worker" | "metadata"
>;

interface Best {
  trials: Trial[];
  recommended: Trial[];
  hypervolume: number | null;
}

interface Expectation {
  mean: number;
  sd: number;
  interval: Interval;
  mean_interval: Interval;
}

interface Predictions {
  predictions: Record<string, Expectation>[];
  probability_feasible: (number | null)[];
  legal: boolean[];
  log_acquisition?: (number | null)[];
}

interface MetricModel {
  results: number;
  hyperparameters: {
    kernel: string;
    length_scales: Record<string, { value: number; unit: string; relative: number }>;
    signal_sd: number;
    noise_sd: number;
  };
  importance: Record<string, number>;
  set_aside: number[];
  leave_one_out: {
    r2: number;
    rmse: number;
    coverage: number;
    points: { trial: number; measured: number; mean: number; interval: Interval }[];
  };
}

interface Model {
  metrics: Record<string, MetricModel>;
  warnings: { code: string; message: string; cure: string; trial?: number }[];
}

interface Advice {
  settings: Record<string, { value: unknown; reason: string }>;
  gain: {
    so_far: number | null;
    expected: number | null;
    horizon: number;
    regret_bound: number | null;
  };
  stop: { advised: boolean; cause: string | null; reason: string };
}

/** A part of the page that follows its study. */
interface View {
  element: HTMLElement;
  update(): void | Promise<void>;
}

type Child = Node | string | number | null | undefined | false | Child[];

/** Places values along an axis. */
interface Scale {
  title: string;
  /** 0 to 1 along the axis, or NaN where the value has no place. */
  at(value: Value | undefined): number;
  ticks(count: number): { at: number; label: string }[];
  /** The inverse of `at`, on a scale of numbers. */
  valueAt?(share: number): number;
  /** All that a scale of listed values has a place for. */
  values?: Value[];
  /** The stretch between a parameter's allowed 0 and its range. */
  gap?: Interval;
}

/** A place in a plot that has a tooltip. `x` and `y` run from 0 to 1. */
interface Spot {
  /** What it stands for, which stays the same as the plot changes. */
  key: string;
  x: number;
  y: number;
  describe(): { title: string; rows: [string, string][] };
  open?(): void;
}
