// The types that the app's JSDoc comments use. They are kept here so that the binary does not embed them.

/** What the server sends and takes. `api.d.ts` is generated from its Rust types. */
type Api = import("./api").components["schemas"];

type Child = Node | string | number | false | null | undefined | Child[];
type Attributes = Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>;
type Values = Record<string, any>;
type Maybe<T> = T | null | undefined;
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
interface OpenFlow {
  flow: Flow;
  status: FlowStatus;
  signal: AbortSignal;
}
/** The editor holds a flow as it is being written, which need not be valid yet. */
interface Definition extends Values {
  start?: Api["Start"];
  steps: Step[];
}
type Step = Values;

type Permission = Api["Permission"];
type Me = Api["Me"];
type Workspace = Api["WorkspaceView"];
type Member = Api["MemberView"];
type Invitation = Api["InvitationView"];
type Role = Api["RoleView"];
type ApiKey = Api["KeyView"];
type AuditEntry = Omit<Api["AuditView"], "details"> & { details: Values };
type Connection = Api["ConnectionView"];
type Snapshot = Api["SnapshotView"];
type KnowledgeBase = Api["BaseView"];
type UsageSum = Api["UsageSum"];
type Consequences = Api["Consequences"];
type Budget = Api["BudgetView"];

type Flow = Api["FlowView"];
type GateOutcome = Api["GateOutcome"];
type Gate = Api["GateView"];
type FlowStatus = Api["DraftStatus"];
type Version = Api["VersionView"];
type Difference = Api["FlowDifference"];
type Schedule = Api["ScheduleView"];
type Attempt = Api["AttemptView"];
type Message = Api["MessageView"];
type Execution = Api["ExecutionView"];

type Question = Api["Question"];
type CheckOverview = Api["CheckOverview"];
type CheckSide = Api["CheckSide"];
type Check = Api["CheckView"];

type Dataset = Api["DatasetView"];
type Row = Api["RowView"];
type WholeDataset = Api["WholeDataset"];
/** An evaluator that is saved always has a name. */
type Evaluator = Api["EvaluatorView"] & Named;
type EvaluatorType = Api["EvaluatorType"];

type Figures = Api["Figures"];
type Share = Api["PassedShare"];
type Interval = Api["Interval"];
type Usage = Api["Usage"];
type Score = Api["Score"];
type StepRecord = Api["StepRecord"];
type Source = Api["Citation"];
type Evaluation = Api["EvaluationView"];
type Variant = Api["VariantSummary"];
type Result = Api["ResultRow"];
type WholeEvaluation = Api["WholeEvaluation"];
type GridCell = Api["GridCell"];
type GridCase = Api["GridRow"];
type Grid = Api["Grid"];
type Flip = Api["Flip"];
type Comparison = Api["Comparison"];
type ComparisonView = Api["ComparisonView"];
type Estimate = Api["Estimate"];

type Rate = Api["EstimatedRate"];
type Agreement = Api["Agreement"];
type Calibration = Api["Calibration"];
type JudgedAnswer = Api["JudgedAnswer"];
type QueueItem = Api["QueueItem"];
type Label = Api["LabelView"];
type CorrectedJudge = Api["CorrectedJudge"];
type Scoring = Api["ScoringView"];
type ScoredAnswer = Api["ScoredAnswer"];
