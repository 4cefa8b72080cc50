// The types that the app's JSDoc comments use. They are kept here so that the binary does not embed them.

type Child = Node | string | number | false | null | undefined | Child[];
type Attributes = Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>;
type Values = Record<string, any>;
type Tone = "good" | "bad" | "warn" | "info" | "plain";
/** `id` and `part` are the wildcards of the path. `signal` is aborted when the page is left or drawn again. */
interface Visit {
  id: string;
  part?: string;
  signal: AbortSignal;
}

interface Paged<T> {
  total: number;
  data: T[];
}
interface Lists {
  "/chatflows": Flow;
  "/datasets": Dataset;
  "/evaluators": Evaluator;
  "/evaluators/samples": Evaluator;
  "/evaluations": Evaluation;
  "/credentials": Connection;
  "/knowledge": KnowledgeBase;
  "/workspaces": Workspace;
  "/members": Member;
  "/invitations": Invitation;
  "/roles": Role;
  "/apikey": ApiKey;
}

interface Named {
  id: string;
  name: string;
}
interface Me {
  name: string;
  email: string | null;
  isOwner: boolean;
  workspaceId: string;
  permissions: string[];
  csrfToken: string;
}
interface Workspace extends Named {
  defaultJudge: string | null;
}
interface Member extends Named {
  email: string;
  roleId: string;
}
interface Invitation {
  id: string;
  email: string;
  roleId: string;
  expiresDate: string;
}
interface Role extends Named {
  permissions: string[];
  builtIn: boolean;
}
interface ApiKey {
  id: string;
  keyName: string;
  prefix: string;
  permissions: string[];
  createdDate: string;
}
interface AuditEntry {
  createdDate: string;
  actor: string;
  action: string;
  details: Values;
}
interface Connection extends Named, Values {
  provider: string;
  baseUrl: string | null;
  hasKey: boolean;
  headerNames: string[];
  prices: Record<string, Values>;
  shared: boolean;
  sharedWith: string[];
}
interface Snapshot {
  id: string;
  hash: string;
  sources: string[];
  createdDate: string;
}
interface KnowledgeBase extends Named {
  snapshot: Snapshot;
  updatedDate: string;
}
interface UsageRow {
  day: string;
  flowName: string | null;
  model: string;
  purpose: string;
  calls: number;
  inputTokens: number;
  outputTokens: number;
  costUsd: number | null;
  unpricedCalls: number;
}
interface Budget {
  monthlyUsd: number | null;
  action: string;
  spentUsd: number;
  unpricedCalls: number;
  state: string;
}

type Step = Record<string, Values>;
interface Definition extends Values {
  steps: Step[];
}
interface Flow extends Named {
  type: string;
  flowData: Definition | null;
  liveSha: string | null;
  hasDraft: boolean;
  isGated: boolean;
  apikeyid: string | null;
  isPublic: boolean;
  updatedDate: string;
}
interface GateOutcome {
  stoppedEarly?: boolean;
  threshold: number;
  passRate: number;
  passed: number;
  failed: number;
  errored: number;
  objections: string[];
}
interface Gate extends Values {
  enabled: boolean;
  datasetId: string | null;
  evaluatorIds: string[];
  threshold: number;
  locked: boolean;
  block: string | null;
  result: (GateOutcome & { verdict: string; draftHash: string; checkId: string }) | null;
}
interface FlowStatus {
  enabled: boolean;
  mode: string;
  publishInstantly: boolean;
  publishGate: Gate;
  draft: { flowData: Definition; hash: string; stale: boolean; updatedDate: string; updatedBy: string } | null;
}
interface OpenFlow {
  flow: Flow;
  status: FlowStatus;
  signal: AbortSignal;
}
interface Version {
  sha: string;
  date: string;
  author: string;
  kind: string;
  runId: string | null;
  runPath: string | null;
  override: { by: string; reason: string; block: string } | null;
}
interface Difference {
  step: string | null;
  field: string | null;
  change: string;
  before: unknown;
  after: unknown;
}
interface Schedule {
  id: string;
  target: string;
  cron: string;
  timezone: string;
  enabled: boolean;
  nextDate: string | null;
  webhookHost: string | null;
  lastError: string | null;
}
interface Attempt {
  state: string;
  draftHash: string;
  result: GateOutcome | null;
  author: string;
  createdDate: string;
}
interface Message {
  id: string;
  role: string;
  content: string;
  chatId: string;
  sessionId: string | null;
  executionId: string | null;
  feedback: { id: string; rating: string; content: string | null } | null;
  createdDate: string;
}
interface Execution {
  id: string;
  asked: { input: string };
  start: string;
  output?: string;
  failure?: { stage: string; message: string };
  latencyMs: number;
  steps?: StepRecord[];
  createdDate: string;
}

interface Question {
  id: string;
  text: string;
  date: string;
  replayable: boolean;
  reason?: string;
}
interface CheckOverview {
  unavailable: string | null;
  questions: Question[];
  riskySteps: { step: string; inTests: string }[];
  limits: { defaultCount: number; maxCount: number; maxQuestionLength: number };
  liveEmpty: boolean;
  check: Check | null;
}
interface CheckSide {
  text: string;
  error: string | null;
  tokens: number | null;
  ms: number;
  scores: Score[];
}
interface SideScores {
  passed: number;
  failed: number;
  errored: number;
  passRate: number | null;
  cases: Counts;
  interval: Interval | null;
}
interface Check {
  notes: string[];
  id: string;
  status: string;
  stopReason: string | null;
  error: string | null;
  total: number;
  completed: number;
  draftChanged: boolean;
  matchesPublishGate: boolean;
  datasetId: string | null;
  createdDate: string;
  cases: {
    question: string;
    expected?: string;
    live: CheckSide | null;
    draft: CheckSide | null;
    same: boolean | null;
  }[];
  summary: Values & { scores: Record<"live" | "draft", SideScores | null> };
  verdict: (GateOutcome & { result: string }) | null;
  comparison: { regressed: number; fixed: number; groups: { beganAt: string; regressed: number }[] } | null;
}

interface Dataset extends Named {
  description: string;
  rowCount: number;
  updatedDate: string;
  notes?: string[];
}
interface Row extends Values {
  id: string;
  input: string;
  output: string;
  sequenceNo: number;
  needsExpectedAnswer: boolean;
  enabled: boolean;
  tags: string[];
  evaluators: Values[];
}
interface WholeDataset extends Dataset {
  rows: Row[];
  total: number;
}
interface Evaluator extends Named, Values {
  type: string;
}

interface Counts {
  total: number;
  passed: number;
  failed: number;
  errored: number;
}
interface Interval {
  low: number;
  high: number;
  judgeNoise?: boolean;
}
interface Usage {
  inputTokens: number | null;
  outputTokens: number | null;
  costUsd: number | null;
  calls: number;
}
interface Score {
  note?: string;
  name?: string;
  result: string;
  message?: string;
  score?: number;
  disagreed?: boolean;
  raw?: string;
  samples?: { result: string; score?: number; reason: string }[];
}
interface StepRecord {
  thinking?: string;
  kind: string;
  id?: string;
  input: string;
  output?: string;
  error?: string;
  model?: string;
  attempts: number;
  usage?: Usage;
  ms: number;
  truncated?: boolean;
  wouldSend?: unknown;
  choice?: { route: string; confidence?: number };
  outages?: string[];
}
interface Source {
  source: string;
  title: string;
  url?: string;
}
interface Evaluation extends Named {
  version: number;
  status: string;
  stopReason: string | null;
  verdict: string | null;
  passRate: number | null;
  total: number;
  completed: number;
  datasetId: string | null;
  datasetName: string | null;
  chatflowId: string[];
  chatflowName: string[];
  chatflowSha: string[];
  judge: string | null;
  author: string | null;
  runDate: string;
  stage: string | null;
  evaluatorIds: string[];
  regradeOf: string | null;
  stoppedEarly: boolean;
  cases?: Counts | null;
  interval?: Interval | null;
}
interface Variant {
  retried: number;
  outages: number;
  name: string;
  verdict: string;
  reasons?: string[];
  cases: Counts;
  scores: Counts;
  interval: Interval | null;
  unscored: number;
  usage: Usage;
  latencyMs: number | null;
  metrics?: Values;
  againstFirst?: Comparison;
}
interface Result {
  retried?: number;
  variant: string;
  caseId: string;
  repeat: number;
  input: string;
  expected: string | null;
  vars?: Values;
  output: string | null;
  route?: string;
  sources?: Source[];
  result: string;
  error: string | null;
  errorStage?: string;
  latencyMs: number;
  usage: Usage;
  scores: Score[];
  steps?: StepRecord[];
}
interface WholeEvaluation extends Evaluation {
  variants: Variant[];
  totalCases: number;
  results: Result[];
}
interface GridCell {
  result: string | null;
  flaky: boolean;
  output: string | null;
  error: string | null;
  disagreed: boolean;
}
interface GridCase {
  position: number;
  caseId: string;
  input: string;
  expected: string | null;
  cells: (GridCell | null)[];
}
interface Grid {
  notes: string[];
  evaluation: Evaluation;
  variants: Variant[];
  cases: GridCase[];
  next: number | null;
}
interface Flip extends Record<"a" | "b" | "step" | "stepA" | "stepB", string | null> {
  caseId: string;
}
interface Comparison extends Record<"regressed" | "fixed" | "added" | "removed" | "changed" | "errored", string[]> {
  verdict: string;
  pValue: number | null;
  difference: { value: number; low: number; high: number } | null;
  groups: { beganAt: string; regressed: string[]; fixed: string[] }[];
  flips: Flip[];
  pairs: { bothPass: number; regressed: number; fixed: number; bothFail: number };
  erroredAfterPass?: number;
}
interface Estimate {
  executions: number;
  calls: number;
  inputTokens: number;
  outputTokens: number;
  costUsd: number | null;
  models: { model: string; costUsd: number | null; isGuess: boolean }[];
  hasOutsideSteps: boolean;
}

interface Rate extends Interval {
  rate: number;
}
type Agreement = Record<"rightPassed" | "rightFailed" | "wrongPassed" | "wrongFailed" | "errored", number>;
interface Calibration {
  model: string | null;
  labels: number;
  unmeasured: number;
  isMeasuring: boolean;
  agreement: Agreement;
  sensitivity: Rate | null;
  specificity: Rate | null;
}
interface JudgedAnswer {
  input: string;
  history: { role: string; content: string }[];
  vars: Values;
  expected: string | null;
  answer: string;
  passages: string[];
}
interface QueueItem extends JudgedAnswer {
  item: string;
}
interface Label extends JudgedAnswer {
  id: string;
  label: string;
  verdict: Score | null;
  author: string;
}
interface CorrectedJudge {
  evaluatorId: string;
  name: string;
  agreement: Agreement;
  variants: { variant: string; raw: Rate | null; corrected: Rate | null; reason: string | null }[];
}
interface Scoring extends Record<"percent" | "waiting" | "skipped" | "outdated", number> {
  evaluatorIds: string[];
  isPaused: boolean;
  versions: { sha: string; answers: Counts; interval: Interval; lastDate: string }[];
}
interface ScoredAnswer {
  sha: string;
  input: string;
  answer: string | null;
  scores: Score[];
  createdDate: string;
}
