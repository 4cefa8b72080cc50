// `browser-tests/generate` writes this file from the server's Rust types. Do not edit it.

export type paths = Record<string, never>;
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        Acceptance: {
            token: string;
            /** @description Only the owner gives an address. An invitation has its own. */
            email?: string | null;
            name?: string | null;
            /** @description A new one, or that of the account which the invited person has already. */
            password: string;
        };
        /** @description The judge's verdicts on labelled answers. */
        Agreement: {
            /** Format: int64 */
            rightPassed: number;
            /** Format: int64 */
            rightFailed: number;
            /** Format: int64 */
            wrongPassed: number;
            /** Format: int64 */
            wrongFailed: number;
            /**
             * Format: int64
             * @description The judge gave these no verdict. They are in neither rate.
             */
            errored: number;
        };
        /** @enum {string} */
        AnswerKind: "answered" | "fallback" | "refused";
        /** @enum {string} */
        AnswerScope: "last" | "any" | "every";
        AnsweredCase: {
            case: components["schemas"]["Case"];
            answers: components["schemas"]["SubmittedAnswer"][];
        };
        /** @description The cases that a program scores, with their checks and their answers. */
        AnswersPage: {
            /** @description These score every case. A case's own come after them. */
            evaluators: components["schemas"]["Evaluator"][];
            cases: components["schemas"]["AnsweredCase"][];
            /**
             * Format: int64
             * @description Where the next page begins. It is null at the end.
             */
            next?: number | null;
        };
        /**
         * @description How closely the arguments of a call must match.
         * @enum {string}
         */
        ArgumentMatch: "partial" | "exact" | "ignore";
        AtThreshold: {
            /** Format: double */
            threshold: number;
            /**
             * Format: double
             * @description The share of all executions that would skip the classifier.
             */
            coverage: number;
            /**
             * Format: double
             * @description The precision is the share that is right, of the cases that have an expected route.
             */
            precision?: number | null;
        };
        /** @description A file that a message refers to by the hash of its content. */
        Attachment: {
            hash: string;
            mediaType: string;
        };
        /**
         * @description Where an attempt on a gate stands. An attempt that is undecided has `failed`.
         * @enum {string}
         */
        AttemptState: "running" | "passed" | "failed" | "stopped" | "unsaved";
        AttemptView: {
            runId: string;
            runPath?: string | null;
            runKind?: components["schemas"]["RunKind"] | null;
            draftHash: string;
            isCurrentDraft: boolean;
            state: components["schemas"]["AttemptState"];
            result?: components["schemas"]["GateResult"] | null;
            author: string;
            createdDate: string;
        };
        /** @description The reply is the whole list, or one page of it if the request has `page` or `limit`. */
        AttemptViewListing: components["schemas"]["AttemptView"][] | components["schemas"]["AttemptViewPage"];
        AttemptViewPage: {
            /** Format: int64 */
            total: number;
            data: components["schemas"]["AttemptView"][];
        };
        AuditView: {
            id: string;
            createdDate: string;
            actor: string;
            action: string;
            /** @description The action in words. */
            label: string;
            /** @description The action weakens a gate, or gets around it. */
            weakensAGate: boolean;
            targetId: string;
            /** @description What the action changed. Its fields depend on the action. */
            details: {
                [key: string]: unknown;
            };
        };
        /** @description The reply is the whole list, or one page of it if the request has `page` or `limit`. */
        AuditViewListing: components["schemas"]["AuditView"][] | components["schemas"]["AuditViewPage"];
        AuditViewPage: {
            /** Format: int64 */
            total: number;
            data: components["schemas"]["AuditView"][];
        };
        BaseChange: {
            /** @description Flows refer to it by this name, which never changes. */
            name?: string | null;
            /** @description These documents replace all that are there. */
            sources?: components["schemas"]["NewSource"][] | null;
            /** @description Each replaces the source of its name, if there is one. */
            add?: components["schemas"]["NewSource"][];
            remove?: string[];
            /** @description The change starts from the snapshot with this id, in place of the current one. */
            restore?: string | null;
        };
        BaseView: {
            id: string;
            name: string;
            snapshot: components["schemas"]["SnapshotView"];
            /** @description Each source's name has the revision of its text. */
            sourceRevisions: {
                [key: string]: string;
            };
            revision: string;
            createdDate: string;
            updatedDate: string;
        };
        /** @description The reply is the whole list, or one page of it if the request has `page` or `limit`. */
        BaseViewListing: components["schemas"]["BaseView"][] | components["schemas"]["BaseViewPage"];
        BaseViewPage: {
            /** Format: int64 */
            total: number;
            data: components["schemas"]["BaseView"][];
        };
        /** @description What a score adds to a stage's figures, beyond its result. */
        Basis: {
            route: {
                expected: string;
                taken?: string | null;
            };
        } | {
            /** @description The place, from 1, of the first passage from an expected source. */
            source: {
                /** Format: int32 */
                rank?: number | null;
            };
        } | "judge";
        BothScores: {
            live?: components["schemas"]["SideScores"] | null;
            draft?: components["schemas"]["SideScores"] | null;
        };
        /** @enum {string} */
        BudgetAction: "warn" | "block";
        BudgetChange: {
            /**
             * Format: double
             * @description Null means no budget.
             */
            monthlyUsd?: number | null;
            action?: components["schemas"]["BudgetAction"] | null;
        };
        /** @enum {string} */
        BudgetState: "ok" | "near" | "over";
        BudgetView: components["schemas"]["StoredBudget"] & {
            /**
             * Format: double
             * @description The sum covers this calendar month, and leaves out judges.
             */
            spentUsd: number;
            /**
             * Format: int64
             * @description The budget cannot count these calls, because their model has no price.
             */
            unpricedCalls: number;
            state: components["schemas"]["BudgetState"];
        };
        /** @description How well a judge, as it is now, agrees with its labels. */
        Calibration: {
            /** @description It is null if the judge has no model and the workspace has no default. */
            model?: string | null;
            /** Format: int64 */
            labels: number;
            /**
             * Format: int64
             * @description Labels that this judge has not been asked about.
             */
            unmeasured: number;
            /** Format: int64 */
            measured: number;
            /**
             * Format: int64
             * @description The answers labelled right, and those labelled wrong, that it gave a Pass or a Fail.
             */
            rightAnswers: number;
            /** Format: int64 */
            wrongAnswers: number;
            isMeasuring: boolean;
            /** @description The counts say how the judge scored the answers that were labelled right and wrong. */
            agreement: components["schemas"]["Agreement"];
            sensitivity?: components["schemas"]["EstimatedRate"] | null;
            specificity?: components["schemas"]["EstimatedRate"] | null;
        };
        /** @description An expected tool call, beside the call that came closest to it. */
        CallMismatch: {
            /** @description It is null for a call that was not expected. */
            expected: string | null;
            /** @description It is null if no such call was made. */
            actual: string | null;
            /** @description This says which argument differs, and how. */
            difference: string | null;
        };
        /** @description Where an execution's tool calls are to be found. */
        CallReport: "implied" | "inMessages" | {
            listed: components["schemas"]["CallWithResult"][];
        } | "unknown";
        CallWithResult: {
            name: string;
            /** @description Arguments that are not JSON are kept as the text that the model wrote. */
            arguments: unknown;
            /** @description It is null if the tool was not run, or its result is not known. */
            result: string | null;
            isError: boolean;
            /**
             * Format: int32
             * @description The turn is counted from 0.
             */
            turn: number;
        };
        CalledFunction: {
            name: string;
            /** @description The arguments are JSON in a text. */
            arguments: string;
        };
        Case: {
            /** @default  */
            id: string;
            /** @default  */
            input: string;
            /** @default null */
            expected?: string | null;
            /** @default {} */
            vars?: {
                [key: string]: unknown;
            };
            /** @default [] */
            history?: components["schemas"]["HistoryMessage"][];
            /** @default [] */
            tags?: string[];
            /** @default [] */
            evaluators?: components["schemas"]["Evaluator"][];
            /** @default true */
            enabled?: boolean;
            /**
             * @description The user says these one after another, after any `input`.
             * @default []
             */
            turns?: components["schemas"]["Turn"][];
            /** @default null */
            simulatedUser?: components["schemas"]["SimulatedUser"] | null;
            /** @default [] */
            toolMocks?: components["schemas"]["ToolMock"][];
            /**
             * @description These go with the first message.
             * @default []
             */
            attachments?: components["schemas"]["CaseAttachment"][];
        };
        /** @description A case names its file by the hash of the content, so the store keeps that content once. */
        CaseAttachment: {
            /** @description The file's path, relative to the dataset. On a server it is only a name. */
            file: string;
            /** @description Evalgate fills this in from the content, as it does `hash`. */
            mediaType?: string;
            hash?: string;
        };
        /** @description One case, with what each variant made of it. */
        CaseResults: {
            /** Format: int64 */
            position: number;
            case: components["schemas"]["Case"];
            /** @description Each variant has the repeats that finished, with their numbers. */
            variants: [
                number,
                {
                    /**
                     * @description The last answer. It is absent when the execution broke.
                     * @default null
                     */
                    output: string | null;
                    /**
                     * @description The messages that followed the input, where those are more than the output.
                     * @default []
                     */
                    messages?: components["schemas"]["Message"][];
                    /** @default answer */
                    endedBy?: components["schemas"]["EndedBy"];
                    /** @default null */
                    failure?: components["schemas"]["Failure"] | null;
                    /** @default answered */
                    answerKind: components["schemas"]["AnswerKind"];
                    /**
                     * Format: int64
                     * @description The latency leaves out the time spent waiting for a turn or for a retry.
                     * @default 0
                     */
                    latencyMs: number;
                    /** @default [] */
                    steps: components["schemas"]["StepRecord"][];
                    /** @default [] */
                    passages?: components["schemas"]["Passage"][];
                    /** @default [] */
                    scores: components["schemas"]["Score"][];
                    /**
                     * @description What attempts that a retry replaced had spent on the flow.
                     * @default {
                     *       "inputTokens": null,
                     *       "outputTokens": null,
                     *       "costUsd": null,
                     *       "calls": 0,
                     *       "cachedCalls": 0
                     *     }
                     */
                    earlierUsage?: components["schemas"]["Usage"];
                    /**
                     * @description What embedding the knowledge took, by model, if that fell to this execution. It is no part of the answer.
                     * @default {}
                     */
                    indexing?: {
                        [key: string]: components["schemas"]["Usage"];
                    };
                    /**
                     * @description All the flow's routes and stubbed steps, by which evaluators tell one that was not reached from a misspelt one.
                     * @default []
                     */
                    routes?: components["schemas"]["KnownRoute"][];
                    /** @default [] */
                    stubs?: string[];
                    /** @default null */
                    stage?: components["schemas"]["Stage"] | null;
                    /**
                     * @description The answer is another run's, which paid for it.
                     * @default false
                     */
                    reused?: boolean;
                    /** @default null */
                    cause?: components["schemas"]["Cause"] | null;
                    /**
                     * Format: int64
                     * @description How many Errors this result replaced.
                     * @default 0
                     */
                    retried?: number;
                    /**
                     * @description One of those Errors was a reply that could not be used.
                     * @default false
                     */
                    replacedUnusable?: boolean;
                    /**
                     * @description Whether Evalgate took a secret out. It is kept only for an answer with the mark, which the application may
                     *     have written itself. Version 0.1.0 did not record it.
                     * @default null
                     */
                    redacted?: boolean | null;
                    /**
                     * Format: int64
                     * @description How long the user waited for the first piece of the answer. In a conversation it is the longest such wait.
                     * @default null
                     */
                    firstTokenMs?: number | null;
                    /**
                     * @description What the simulated user took, by model. It is no part of the answer.
                     * @default {}
                     */
                    simulation?: {
                        [key: string]: components["schemas"]["Usage"];
                    };
                    /** @default implied */
                    callReport?: components["schemas"]["CallReport"];
                    /**
                     * @description The answer was made elsewhere, and came with no latency.
                     * @default false
                     */
                    isUntimed?: boolean;
                    /**
                     * @description Why what the application did is not known, though it was expected to say.
                     * @default null
                     */
                    reportGap?: string | null;
                }
            ][][];
        };
        /** @description The hash of the cases that a run would ask. */
        CasesHash: {
            hash: string;
            /** Format: int64 */
            cases: number;
        };
        CasesPage: {
            /** @description The list is empty past the end. */
            cases: components["schemas"]["NumberedCase"][];
        };
        /**
         * @description Why a call or a step gave an Error, as far as that bears on trying it again.
         * @enum {string}
         */
        Cause: "outage" | "rejected" | "unusable";
        /** @description What asking those evaluators would take. */
        ChallengeJudging: {
            /** Format: int64 */
            cases: number;
            /**
             * Format: int64
             * @description It makes at most this many calls.
             */
            calls: number;
        };
        ChallengeReport: {
            /** @description It is `failed` if a decoy passes the gate, and `undecided` if one might with a grader that worked. */
            verdict: components["schemas"]["Verdict"];
            decoys: components["schemas"]["DecoyResult"][];
            /** @description Only a challenge with a stored run looks for these. */
            idleBans: components["schemas"]["IdleBan"][];
            /** @description Some of the suite's cases were left out. */
            partial: boolean;
        };
        ChallengeView: components["schemas"]["ChallengeReport"] & {
            judging?: components["schemas"]["ChallengeJudging"] | null;
        };
        /** @enum {string} */
        Change: "better" | "worse" | "undecided";
        ChatAnswer: {
            role?: components["schemas"]["HistoryRole"] | null;
            content?: string | null;
            tool_calls?: components["schemas"]["ChatCall"][] | null;
        };
        ChatCall: {
            /** Format: int32 */
            index: number;
            id: string;
            type: string;
            function: components["schemas"]["CalledFunction"];
        };
        ChatChoice: {
            /** Format: int32 */
            index: number;
            message?: components["schemas"]["ChatAnswer"] | null;
            delta?: components["schemas"]["ChatAnswer"] | null;
            finish_reason?: components["schemas"]["FinishReason"] | null;
        };
        /** @description This is a whole reply, or one chunk of a stream. */
        ChatCompletion: {
            /** @description The id of the answer's message, by which it can be rated. */
            id: string;
            /** Format: int64 */
            created: number;
            model: string;
            object: string;
            choices: components["schemas"]["ChatChoice"][];
            usage?: components["schemas"]["TokenUsage"] | null;
        };
        /** @description The flow does its own sampling, so `temperature` and the like are ignored. */
        ChatCompletionRequest: {
            /** @description The flow's id, or its name. */
            model: string;
            messages: {
                [key: string]: unknown;
            }[];
            stream?: boolean | null;
            stream_options?: components["schemas"]["StreamOptions"] | null;
            /**
             * Format: int32
             * @description The server refuses any number but 1.
             */
            n?: number | null;
            /** @description The flow's last model is offered these functions, and its calls of them are returned. */
            tools?: {
                [key: string]: unknown;
            }[] | null;
            tool_choice?: unknown;
            parallel_tool_calls?: boolean | null;
            response_format?: {
                [key: string]: unknown;
            } | null;
            /** @description The server refuses this older form of `tools`. */
            functions?: {
                [key: string]: unknown;
            }[] | null;
        };
        /**
         * @description Who wrote a stored chat message.
         * @enum {string}
         */
        ChatRole: "userMessage" | "apiMessage";
        CheckCase: {
            question: string;
            expected?: string | null;
            live?: components["schemas"]["CheckSide"] | null;
            draft?: components["schemas"]["CheckSide"] | null;
            /** @description The two answers are the same, apart from letter case and spacing. */
            same?: boolean | null;
        };
        CheckComparison: {
            /** @description This says how the draft did against Live. */
            verdict: components["schemas"]["Change"];
            /** Format: double */
            pValue?: number | null;
            difference?: components["schemas"]["RateDifference"] | null;
            /** Format: int64 */
            regressed: number;
            /** Format: int64 */
            fixed: number;
            /** @description Where they began, the most regressions first. */
            groups: components["schemas"]["FlipGroup"][];
        };
        CheckLimits: {
            defaultCount: number;
            maxCount: number;
            maxQuestionLength: number;
        };
        CheckOverview: {
            /** @description Why no check can be started. */
            unavailable?: string | null;
            /** @description The recent ones that a check would ask. */
            questions: components["schemas"]["Question"][];
            riskySteps: components["schemas"]["RiskyStep"][];
            limits: components["schemas"]["CheckLimits"];
            liveEmpty: boolean;
            check?: components["schemas"]["CheckView"] | null;
        };
        CheckSide: {
            /** @description No evaluator scores this case. */
            isUnscored: boolean;
            text: string;
            error?: string | null;
            /** Format: int64 */
            tokens?: number | null;
            /** Format: int64 */
            ms: number;
            /** Format: double */
            estimatedCostUsd?: number | null;
            scores: components["schemas"]["SideScore"][];
        };
        /**
         * @description A run's status, in the words of the routes for checks.
         * @enum {string}
         */
        CheckStatus: "running" | "done" | "stopped" | "failed";
        CheckSummary: {
            /** Format: int64 */
            ran: number;
            /** Format: int64 */
            same: number;
            /** Format: int64 */
            changed: number;
            /** Format: int64 */
            errors: number;
            /** Format: int64 */
            liveTokens?: number | null;
            /** Format: int64 */
            draftTokens?: number | null;
            /** Format: int64 */
            liveMedianMs?: number | null;
            /** Format: int64 */
            draftMedianMs?: number | null;
            scores: components["schemas"]["BothScores"];
        };
        CheckVerdict: components["schemas"]["GateOutcome"] & {
            /** @description It is `passed` or `failed`. */
            result: components["schemas"]["AttemptState"];
        };
        CheckView: {
            id: string;
            status: components["schemas"]["CheckStatus"];
            stopReason?: string | null;
            error?: string | null;
            /**
             * Format: int64
             * @description `total` and `completed` count questions.
             */
            total: number;
            /** Format: int64 */
            completed: number;
            draftHash: string;
            draftChanged: boolean;
            matchesPublishGate: boolean;
            datasetId?: string | null;
            /** @description The first 200, unless `page` and `limit` say otherwise. Failing fast, only those that were asked. */
            cases: components["schemas"]["CheckCase"][];
            summary: components["schemas"]["CheckSummary"];
            /** @description Live has its figures first, if it was asked, and the draft last. */
            figures: components["schemas"]["Figures"][];
            verdict?: components["schemas"]["CheckVerdict"] | null;
            comparison?: components["schemas"]["CheckComparison"] | null;
            /** @description Settings that may not do what their author expects. They quote evaluators and cases, so not everyone gets them. */
            notes: string[];
            createdDate: string;
        };
        /** @description A document that an answer rests on. */
        Citation: {
            source: string;
            title: string;
            url?: string | null;
        };
        /** @description Columns go by their names in the file. Without a header they are `column1`, `column2` and so on. */
        Columns: {
            input?: string | null;
            expected?: string | null;
            variables: string[];
        };
        /** @description A program and its arguments. No shell is used. */
        CommandLine: string[];
        /** @description This step runs a program, from standard input to standard output. */
        CommandStep: {
            id?: string | null;
            run: components["schemas"]["CommandLine"];
            /**
             * @description The application takes a case's `toolMocks` in place of its tools. With `false` it runs its real tools. If this is
             *     left out, a case with mocks is not sent.
             */
            usesMocks?: boolean | null;
            answer?: components["schemas"]["JsonPath"] | null;
            toolCalls?: components["schemas"]["JsonPath"] | null;
            /** @description The application leaves its tool calls out when it has made none. */
            toolCallsOptional?: boolean;
            passages?: components["schemas"]["JsonPath"] | null;
            usage?: components["schemas"]["JsonPath"] | null;
            messages?: components["schemas"]["JsonPath"] | null;
            /** @description The step runs only in a conversation's first turn, and later turns see its output. */
            once?: boolean;
        };
        ComparedSide: {
            run: string;
            variant: string;
            /** Format: double */
            costUsd?: number | null;
            /**
             * Format: double
             * @description The mean of the answers.
             */
            latencyMs?: number | null;
            /** @description Filters left some of the suite's cases out of the run. */
            partial?: boolean;
        };
        Comparison: {
            a: components["schemas"]["ComparedSide"];
            b: components["schemas"]["ComparedSide"];
            verdict: components["schemas"]["Change"];
            /**
             * Format: double
             * @description This and `difference` are absent if a side stopped early, because the cases that it asked were picked for
             *     failing.
             */
            pValue?: number | null;
            difference?: components["schemas"]["RateDifference"] | null;
            pairs: components["schemas"]["Pairs"];
            /** @description This and the next two are empty if a side stopped early. */
            byTag: components["schemas"]["TagChange"][];
            /** @description The tags of `byTag` whose verdict is `worse`. */
            worseTags: string[];
            means: components["schemas"]["MeanChange"][];
            regressed: string[];
            fixed: string[];
            added: string[];
            removed: string[];
            /** @description These cases have another expected output. */
            changed: string[];
            /** @description These cases have no Pass or Fail on one side or both. */
            errored: string[];
            /**
             * Format: int64
             * @description These two count the `errored` cases that passed in A, and those that failed there.
             */
            erroredAfterPass: number;
            /** Format: int64 */
            erroredAfterFail: number;
            /** @description All regressed and fixed cases by where they began, the group with the most regressions first. */
            groups?: components["schemas"]["FlippedCases"][];
            /** @description The first cases of each group, with both answers. */
            flips: components["schemas"]["Flip"][];
        };
        ComparisonView: components["schemas"]["Comparison"] & {
            /**
             * Format: int64
             * @description How many cases have a Pass or a Fail on both sides.
             */
            pairedCases: number;
            /** @description This explains an interval that seems to disagree with the verdict. */
            intervalCaveat?: string | null;
            /** @description These sentences name the tags that got worse, and say how each mean score changed. */
            changedParts: string[];
        };
        /** @enum {string} */
        ConfidenceOrigin: "tokens" | "stated";
        /** @description One cell of a confusion matrix. */
        Confusion: {
            expected: string;
            /** @description No route is taken where routing broke. */
            taken?: string | null;
            /** Format: int64 */
            count: number;
        };
        /** @description In a change, what is absent stays as it is. */
        ConnectionChange: {
            /** @description Flows refer to it by this name, which never changes. */
            name?: string | null;
            provider?: components["schemas"]["Provider"] | null;
            baseUrl?: string | null;
            /** @description The new `baseUrl` keeps the query of the old one, which is never shown. Both must have the same host. */
            keepQuery?: boolean | null;
            /** @description Empty text means no key. */
            apiKey?: string | null;
            /** @description The server always refuses this, because it does not read its environment for a user. */
            apiKeyEnv?: string | null;
            apiKeyHeader?: string | null;
            oauth?: components["schemas"]["OauthClient"] | null;
            headers?: {
                [key: string]: string;
            } | null;
            /** @description `from` and `username` belong to an `smtp` connection. Its password is `apiKey`. */
            from?: string | null;
            username?: string | null;
            thinking?: components["schemas"]["Thinking"] | null;
            /** Format: int32 */
            retries?: number | null;
            /** @description The number of retries goes back to the default. */
            resetRetries?: boolean | null;
            /** Format: double */
            requestsPerMinute?: number | null;
            /** @description Each model's name has its prices, in US dollars for a million tokens. */
            prices?: {
                [key: string]: components["schemas"]["Price"];
            } | null;
        };
        ConnectionView: {
            id: string;
            name: string;
            provider: components["schemas"]["Provider"];
            /** @description The URL is shown without its query, which may hold a key. */
            baseUrl?: string | null;
            /** @description The names in that query. */
            queryNames: string[];
            hasKey: boolean;
            apiKeyHeader?: string | null;
            oauth?: components["schemas"]["OauthClient"] | null;
            headerNames: string[];
            from?: string | null;
            username?: string | null;
            thinking: components["schemas"]["Thinking"];
            /** Format: int32 */
            retries?: number | null;
            /** Format: double */
            requestsPerMinute?: number | null;
            prices: {
                [key: string]: components["schemas"]["Price"];
            };
            /** @description It belongs to another workspace. */
            shared: boolean;
            sharedWith: string[];
            revision: string;
            createdDate: string;
            updatedDate: string;
        };
        /** @description The reply is the whole list, or one page of it if the request has `page` or `limit`. */
        ConnectionViewListing: components["schemas"]["ConnectionView"][] | components["schemas"]["ConnectionViewPage"];
        ConnectionViewPage: {
            /** Format: int64 */
            total: number;
            data: components["schemas"]["ConnectionView"][];
        };
        Consequences: {
            /** @description What is deleted with it, such as `12 rows`. */
            lost: string[];
            /** @description Each sentence names something that stops working. */
            broken: string[];
            /** @description Why it cannot be deleted now. */
            refusal?: string | null;
            /** @description The API keys that a member made. They go on working unless they are revoked. */
            keys: components["schemas"]["KeyView"][];
        };
        Corrected: {
            /** @description The list is empty until the evaluation is complete. */
            judges: components["schemas"]["CorrectedJudge"][];
        };
        CorrectedJudge: {
            evaluatorId: string;
            name: string;
            /** @description This is the agreement of the rubric and the model that the evaluation used. */
            agreement: components["schemas"]["Agreement"];
            /**
             * Format: int64
             * @description How many labels the correction rests on.
             */
            labels: number;
            /** @description Each has `variant`, `cases`, `raw`, and `corrected` or else a `reason`. Empty while that judge has no labels. */
            variants: components["schemas"]["Correction"][];
        };
        /** @description One judge's pass rate over one variant's cases. */
        Correction: {
            variant: string;
            cases: components["schemas"]["Counts"];
            raw?: components["schemas"]["EstimatedRate"] | null;
            corrected?: components["schemas"]["EstimatedRate"] | null;
            /** @description Why there is no corrected rate. */
            reason?: string | null;
        };
        /** @enum {string} */
        Count: "cases" | "scores";
        Counts: {
            /**
             * Format: int64
             * @description In a summary this counts all that the run planned, finished or not.
             */
            total: number;
            /** Format: int64 */
            passed: number;
            /** Format: int64 */
            failed: number;
            /** Format: int64 */
            errored: number;
        };
        /** @description The last rating that a scan read. */
        Cursor: {
            /** @description The date is written as `YYYY-MM-DD HH:MM:SS.ffffff`. */
            createdDate: string;
            id: string;
        };
        DatasetChange: {
            name?: string | null;
            description?: string | null;
        };
        DatasetView: {
            id: string;
            name: string;
            description: string;
            /** Format: int64 */
            rowCount: number;
            /** @description The revision covers the rows too. */
            revision: string;
            createdDate: string;
            updatedDate: string;
            /** @description What had to be inferred while reading an upload. */
            notes?: string[];
        };
        /** @description The reply is the whole list, or one page of it if the request has `page` or `limit`. */
        DatasetViewListing: components["schemas"]["DatasetView"][] | components["schemas"]["DatasetViewPage"];
        DatasetViewPage: {
            /** Format: int64 */
            total: number;
            data: components["schemas"]["DatasetView"][];
        };
        DayTokens: {
            day: string;
            /** Format: int64 */
            tokens: number;
        };
        /** @description This step makes a cheap guess at the next route. */
        DecideStep: {
            id?: string | null;
            model: components["schemas"]["Model"];
            /**
             * Format: double
             * @description The classifier is skipped from this confidence on.
             */
            threshold?: number;
            options?: components["schemas"]["RequestOptions"];
        };
        /** @enum {string} */
        Decoy: "nothing" | "echo" | "swapped" | "corrupted";
        DecoyResult: {
            name: components["schemas"]["Decoy"];
            /** Format: int64 */
            passed: number;
            /**
             * Format: int64
             * @description The cases for which it had an answer. The gate is held against these.
             */
            total: number;
            /** @description The cases that it passed. */
            caseIds: string[];
            passesGate: boolean;
            /**
             * Format: double
             * @description The share that passed, of what the gate counts.
             */
            percent: number;
            unit: components["schemas"]["Count"];
            /**
             * Format: int64
             * @description The cases on which a grader was down, or gave no verdict.
             */
            ungraded: number;
            gaps: components["schemas"]["GapFound"][];
        };
        Deleted: {
            /** Format: int64 */
            affected: number;
        };
        Diff: {
            sha: string;
            against?: string | null;
            changes: components["schemas"]["FlowDifference"][];
        };
        DraftAnswer: {
            text?: string | null;
            error?: string | null;
            execution: components["schemas"]["Execution"];
        };
        DraftChange: {
            flowData: components["schemas"]["FlowSource"];
            /** @description The draft that the caller last saw, or null if they saw none. */
            expectedDraftHash?: string | null;
        };
        DraftStatus: {
            /** @description Whether the server has drafts. */
            enabled: boolean;
            mode: components["schemas"]["SaveMode"];
            /** @description The revision changes whenever what an editor starts from does, or the mode. Send it back as `If-Match`. */
            revision: string;
            publishInstantly: boolean;
            publishGate: components["schemas"]["GateView"];
            draft?: components["schemas"]["DraftView"] | null;
            lastPublished?: components["schemas"]["LastPublished"] | null;
            /** @description The draft, or else Live, as it was last saved as text. Only editors get it, and only while it is still that flow. */
            yaml?: string | null;
            /** @description What an editor should mend in the draft, or else in Live. */
            warnings: string[];
        };
        DraftView: {
            flowData: components["schemas"]["Flow"];
            hash: string;
            knowledgeHash?: string | null;
            /** @description Live changed after the draft began. */
            stale: boolean;
            updatedDate: string;
            updatedBy: string;
        };
        /**
         * @description What a test does with a step that has an outside effect.
         * @enum {string}
         */
        EffectInTests: "sent" | "stubbed" | "error";
        /** @description This step sends plain-text mail. */
        EmailStep: {
            id?: string | null;
            connection: string;
            /** @description This is one address, so that a value cannot add recipients. */
            to: components["schemas"]["Template"];
            subject: components["schemas"]["Template"];
            body: components["schemas"]["Template"];
            /** @description A test uses this reply, and never sends mail. */
            stub?: unknown;
        };
        /** @description This step of a pipeline embeds the passages. */
        EmbedStep: {
            id?: string | null;
            model: components["schemas"]["Model"];
        };
        /**
         * @description What ended a conversation.
         * @enum {string}
         */
        EndedBy: "answer" | "toolCall" | "user" | "maxSteps" | "maxTurns";
        /** @description Every refusal and every failure has this shape. */
        Error: {
            /** Format: int32 */
            statusCode: number;
            /** @description It is always false. */
            success: boolean;
            message: string;
            stack: components["schemas"]["NoStack"];
            code: components["schemas"]["ErrorCode"];
            error?: components["schemas"]["OpenAiError"] | null;
            /** @description With `CHANGED` and `ALREADY_SAVED`, this is the record as it is now. */
            current?: {
                [key: string]: unknown;
            } | null;
        };
        /**
         * @description Programs read this code, as an error's message may change.
         * @enum {string}
         */
        ErrorCode: "ACCOUNT_EXISTS" | "ALREADY_MEMBER" | "ALREADY_RATED" | "ALREADY_SAVED" | "AMBIGUOUS" | "BASE_IN_USE" | "BUSY" | "BUDGET_USED_UP" | "CHANGED" | "CHECK_RUNNING" | "DATASET_CHANGED" | "DRAFT_CHANGED" | "DRAFT_EXISTS" | "EVIDENCE" | "FLOW_FAILED" | "FORBIDDEN" | "GATE_BLOCKED" | "ID_TAKEN" | "INTERNAL" | "INVALID" | "IN_USE" | "LIVE_CHANGED" | "LOCAL_RUN" | "NAME_TAKEN" | "NOTHING_LIVE" | "NOT_A_JUDGE" | "NOT_DUE" | "NOT_FOUND" | "NO_DRAFT" | "NO_SUITE" | "OWNER_EXISTS" | "RUNNING" | "SEALED" | "STOPPED_EARLY" | "TOO_LARGE" | "TOO_MANY_REQUESTS" | "UNAUTHENTICATED" | "UNAVAILABLE" | "UNHEALTHY" | "WRONG_METHOD" | "UNKNOWN";
        Estimate: {
            /** Format: int64 */
            executions: number;
            /** Format: int64 */
            calls: number;
            /** Format: int64 */
            inputTokens: number;
            /** Format: int64 */
            outputTokens: number;
            /**
             * Format: double
             * @description The cost is absent if any model has no price.
             */
            costUsd?: number | null;
            models: components["schemas"]["ModelEstimate"][];
            /** @description The ids of the earlier runs that were read. */
            basedOn: string[];
            /** @description The flow calls a service or a command, whose own use of models cannot be seen. */
            hasOutsideSteps: boolean;
        };
        /** @description A share, with its 95% interval. */
        EstimatedRate: {
            /** Format: double */
            rate: number;
            /** Format: double */
            low: number;
            /** Format: double */
            high: number;
        };
        EvaluationDeletion: {
            ids: string[];
            isDeleteAllVersion?: boolean | null;
        };
        /**
         * @description A run's status, in the words of the routes for evaluations.
         * @enum {string}
         */
        EvaluationStatus: "pending" | "completed" | "cancelled" | "error";
        EvaluationVersion: {
            id: string;
            runDate: string;
            /** Format: int32 */
            version: number;
            branch?: string | null;
            figures?: components["schemas"]["Figures"] | null;
        };
        EvaluationVersions: {
            /** @description The oldest first. */
            versions: components["schemas"]["EvaluationVersion"][];
        };
        EvaluationView: {
            id: string;
            name: string;
            /** Format: int32 */
            version: number;
            status: components["schemas"]["EvaluationStatus"];
            stopReason?: string | null;
            verdict?: components["schemas"]["Verdict"] | null;
            /**
             * Format: double
             * @description The pass rate pools all scores that were planned, of every variant under test, from 0 to 100 with two decimals. It
             *     is there once the evaluation has ended. `figures` has each variant on its own.
             */
            passRate?: number | null;
            cases?: components["schemas"]["Counts"] | null;
            interval?: components["schemas"]["Interval"] | null;
            /** @description Each variant has its figures, once the evaluation has ended. */
            figures: components["schemas"]["Figures"][];
            /**
             * Format: int64
             * @description `total` and `completed` count executions.
             */
            total: number;
            /** Format: int64 */
            completed: number;
            datasetId?: string | null;
            datasetName?: string | null;
            /** @description This list, `chatflowName` and `chatflowSha` have one item for each variant. */
            chatflowId: string[];
            chatflowName: string[];
            chatflowSha: string[];
            evaluatorIds: string[];
            judge?: string | null;
            stage?: components["schemas"]["Stage"] | null;
            /** @description The evaluation whose stored answers were scored. */
            regradeOf?: string | null;
            /** @description It stopped once it could not pass, so it has no `passRate` or `interval`. */
            stoppedEarly: boolean;
            /** @description Filters left some of the suite's cases out. */
            partial: boolean;
            /** @description These say what was tested, such as the `commit` and the `branch`. */
            labels: {
                [key: string]: string;
            };
            /** @description The revision of an application that a command line ran for the gate. */
            revision?: string | null;
            /** @description Who sent this run of a command line to the server. */
            uploadedBy?: string | null;
            /** @description It is null for a run of the command line. */
            author?: string | null;
            runDate: string;
            createdDate: string;
        };
        /** @description The reply is the whole list, or one page of it if the request has `page` or `limit`. */
        EvaluationViewListing: components["schemas"]["EvaluationView"][] | components["schemas"]["EvaluationViewPage"];
        EvaluationViewPage: {
            /** Format: int64 */
            total: number;
            data: components["schemas"]["EvaluationView"][];
        };
        Evaluator: {
            type: components["schemas"]["EvaluatorType"];
            /** @description Reports show this name. */
            name?: string | null;
            /** @description This swaps Pass and Fail, and never Error. */
            not?: boolean;
            /** @description The gate stays shut unless every score of this evaluator passes. */
            required?: boolean;
            value?: components["schemas"]["EvaluatorValue"] | null;
            ignoreCase?: boolean | null;
            /** Format: double */
            tolerance?: number | null;
            path?: components["schemas"]["JsonPath"] | null;
            /** @description This is the id of a stubbed step. */
            step?: string | null;
            /** @description The operators depend on the type. Examples are `ContainsAny`, `IsValidJSON`, `equals` and `lessThan`. */
            operator?: string | null;
            measure?: components["schemas"]["Measure"] | null;
            schema?: components["schemas"]["JsonSchema"] | null;
            run?: components["schemas"]["EvaluatorRun"] | null;
            /** @description `evalgate push` fills this in with the hash of the files that `run` names. */
            programHash?: string | null;
            rubric?: components["schemas"]["Template"] | null;
            /** @description The prompt may use `{question}`, `{actualOutput}`, `{expectedOutput}` and `{passages}`. */
            prompt?: string | null;
            outputSchema?: components["schemas"]["GradeProperty"][] | null;
            /** @description This names a built-in prompt: `correctness`, `hallucination`, `faithfulness` or `relevance`. */
            sample?: string | null;
            model?: components["schemas"]["Model"] | null;
            /** Format: double */
            threshold?: number | null;
            /**
             * Format: int32
             * @description Each answer is judged this many times, from 1 to 5.
             */
            samples?: number | null;
            match?: components["schemas"]["Match"] | null;
            /** @description The path's matches are always compared as a list. */
            all?: boolean | null;
            /** @description JSON that stands in a Markdown fence is read too. */
            allowFence?: boolean | null;
            /** @description The grading model is shown these, besides the question and the answers. */
            sees?: components["schemas"]["Material"][] | null;
            /** Format: double */
            temperature?: number | null;
            /** Format: int32 */
            maxTokens?: number | null;
            options?: components["schemas"]["RequestOptions"] | null;
            scope?: components["schemas"]["AnswerScope"] | null;
            arguments?: components["schemas"]["ArgumentMatch"] | null;
            /** @description Only the calls of these tools are looked at. */
            tools?: string[] | null;
            /** @description A call whose result is an error is left out. */
            skipFailed?: boolean | null;
            /** @description This tool must have returned without an error before `then` is called. */
            first?: string | null;
            then?: string | null;
            /** @description The two calls must have equal values for these arguments. */
            sameArguments?: string[] | null;
        };
        /** @description An evaluator, as in a suite file. A new one needs `name` and `type`. A change of the same type keeps the fields that it leaves out, and clears those that are null. */
        EvaluatorFields: {
            type?: components["schemas"]["EvaluatorType"];
            /** @description Reports show this name. */
            name?: string | null;
            /** @description This swaps Pass and Fail, and never Error. */
            not?: boolean;
            /** @description The gate stays shut unless every score of this evaluator passes. */
            required?: boolean;
            value?: components["schemas"]["EvaluatorValue"] | null;
            ignoreCase?: boolean | null;
            /** Format: double */
            tolerance?: number | null;
            path?: components["schemas"]["JsonPath"] | null;
            /** @description This is the id of a stubbed step. */
            step?: string | null;
            /** @description The operators depend on the type. Examples are `ContainsAny`, `IsValidJSON`, `equals` and `lessThan`. */
            operator?: string | null;
            measure?: components["schemas"]["Measure"] | null;
            schema?: components["schemas"]["JsonSchema"] | null;
            run?: components["schemas"]["EvaluatorRun"] | null;
            /** @description `evalgate push` fills this in with the hash of the files that `run` names. */
            programHash?: string | null;
            rubric?: components["schemas"]["Template"] | null;
            /** @description The prompt may use `{question}`, `{actualOutput}`, `{expectedOutput}` and `{passages}`. */
            prompt?: string | null;
            outputSchema?: components["schemas"]["GradeProperty"][] | null;
            /** @description This names a built-in prompt: `correctness`, `hallucination`, `faithfulness` or `relevance`. */
            sample?: string | null;
            model?: components["schemas"]["Model"] | null;
            /** Format: double */
            threshold?: number | null;
            /**
             * Format: int32
             * @description Each answer is judged this many times, from 1 to 5.
             */
            samples?: number | null;
            match?: components["schemas"]["Match"] | null;
            /** @description The path's matches are always compared as a list. */
            all?: boolean | null;
            /** @description JSON that stands in a Markdown fence is read too. */
            allowFence?: boolean | null;
            /** @description The grading model is shown these, besides the question and the answers. */
            sees?: components["schemas"]["Material"][] | null;
            /** Format: double */
            temperature?: number | null;
            /** Format: int32 */
            maxTokens?: number | null;
            options?: components["schemas"]["RequestOptions"] | null;
            scope?: components["schemas"]["AnswerScope"] | null;
            arguments?: components["schemas"]["ArgumentMatch"] | null;
            /** @description Only the calls of these tools are looked at. */
            tools?: string[] | null;
            /** @description A call whose result is an error is left out. */
            skipFailed?: boolean | null;
            /** @description This tool must have returned without an error before `then` is called. */
            first?: string | null;
            then?: string | null;
            /** @description The two calls must have equal values for these arguments. */
            sameArguments?: string[] | null;
        };
        /** @description The reply is the whole list, or one page of it if the request has `page` or `limit`. */
        EvaluatorListing: components["schemas"]["Evaluator"][] | components["schemas"]["EvaluatorPage"];
        EvaluatorPage: {
            /** Format: int64 */
            total: number;
            data: components["schemas"]["Evaluator"][];
        };
        /** @description A `function` is written FILE:NAME. A `command` is a program and its arguments. */
        EvaluatorRun: string | string[];
        EvaluatorSummary: {
            name: string;
            scores: components["schemas"]["Counts"];
            /** @description The finished cases that it scored, each by its own scores alone. */
            cases: components["schemas"]["Counts"];
            interval: components["schemas"]["Interval"] | null;
            mean: components["schemas"]["Mean"] | null;
        };
        EvaluatorTrial: {
            /** @description It needs no name, and need not be saved. */
            evaluator: components["schemas"]["EvaluatorFields"];
            input?: string | null;
            expected?: string | null;
            vars?: {
                [key: string]: unknown;
            } | null;
            answer: string;
            /** @description The texts that the answer was to rest on. */
            passages?: string[];
        };
        /** @enum {string} */
        EvaluatorType: "exact" | "contains" | "regex" | "number" | "jsonPath" | "jsonSchema" | "text" | "json" | "numeric" | "llm" | "judge" | "similar" | "route" | "source" | "effect" | "command" | "toolCalls" | "toolOrder" | "function";
        /** @description What the answer is compared with: a template, or a list of templates. The default is the expected output. */
        EvaluatorValue: string | number | boolean | unknown[] | Record<string, never>;
        EvaluatorView: components["schemas"]["Evaluator"] & {
            id: string;
            revision: string;
            createdDate: string;
            updatedDate: string;
        };
        /** @description The reply is the whole list, or one page of it if the request has `page` or `limit`. */
        EvaluatorViewListing: components["schemas"]["EvaluatorView"][] | components["schemas"]["EvaluatorViewPage"];
        EvaluatorViewPage: {
            /** Format: int64 */
            total: number;
            data: components["schemas"]["EvaluatorView"][];
        };
        Execution: {
            /**
             * @description The last answer. It is absent when the execution broke.
             * @default null
             */
            output: string | null;
            /**
             * @description The messages that followed the input, where those are more than the output.
             * @default []
             */
            messages?: components["schemas"]["Message"][];
            /** @default answer */
            endedBy?: components["schemas"]["EndedBy"];
            /** @default null */
            failure?: components["schemas"]["Failure"] | null;
            /** @default answered */
            answerKind: components["schemas"]["AnswerKind"];
            /**
             * Format: int64
             * @description The latency leaves out the time spent waiting for a turn or for a retry.
             * @default 0
             */
            latencyMs: number;
            /** @default [] */
            steps: components["schemas"]["StepRecord"][];
            /** @default [] */
            passages?: components["schemas"]["Passage"][];
            /** @default [] */
            scores: components["schemas"]["Score"][];
            /**
             * @description What attempts that a retry replaced had spent on the flow.
             * @default {
             *       "inputTokens": null,
             *       "outputTokens": null,
             *       "costUsd": null,
             *       "calls": 0,
             *       "cachedCalls": 0
             *     }
             */
            earlierUsage?: components["schemas"]["Usage"];
            /**
             * @description What embedding the knowledge took, by model, if that fell to this execution. It is no part of the answer.
             * @default {}
             */
            indexing?: {
                [key: string]: components["schemas"]["Usage"];
            };
            /**
             * @description All the flow's routes and stubbed steps, by which evaluators tell one that was not reached from a misspelt one.
             * @default []
             */
            routes?: components["schemas"]["KnownRoute"][];
            /** @default [] */
            stubs?: string[];
            /** @default null */
            stage?: components["schemas"]["Stage"] | null;
            /**
             * @description The answer is another run's, which paid for it.
             * @default false
             */
            reused?: boolean;
            /** @default null */
            cause?: components["schemas"]["Cause"] | null;
            /**
             * Format: int64
             * @description How many Errors this result replaced.
             * @default 0
             */
            retried?: number;
            /**
             * @description One of those Errors was a reply that could not be used.
             * @default false
             */
            replacedUnusable?: boolean;
            /**
             * @description Whether Evalgate took a secret out. It is kept only for an answer with the mark, which the application may
             *     have written itself. Version 0.1.0 did not record it.
             * @default null
             */
            redacted?: boolean | null;
            /**
             * Format: int64
             * @description How long the user waited for the first piece of the answer. In a conversation it is the longest such wait.
             * @default null
             */
            firstTokenMs?: number | null;
            /**
             * @description What the simulated user took, by model. It is no part of the answer.
             * @default {}
             */
            simulation?: {
                [key: string]: components["schemas"]["Usage"];
            };
            /** @default implied */
            callReport?: components["schemas"]["CallReport"];
            /**
             * @description The answer was made elsewhere, and came with no latency.
             * @default false
             */
            isUntimed?: boolean;
            /**
             * @description Why what the application did is not known, though it was expected to say.
             * @default null
             */
            reportGap?: string | null;
        };
        ExecutionView: components["schemas"]["Execution"] & {
            id: string;
            chatflowid: string;
            /** @description This is the sha of the version that ran. */
            sha: string;
            start: components["schemas"]["Start"];
            /** @description Only an application's execution came as a trace. */
            traceId?: string | null;
            /** @description What all its steps took together. */
            usage: components["schemas"]["Usage"];
            asked: components["schemas"]["Case"];
            createdDate: string;
        };
        /** @description The reply is the whole list, or one page of it if the request has `page` or `limit`. */
        ExecutionViewListing: components["schemas"]["ExecutionView"][] | components["schemas"]["ExecutionViewPage"];
        ExecutionViewPage: {
            /** Format: int64 */
            total: number;
            data: components["schemas"]["ExecutionView"][];
        };
        Failure: {
            /** @description Where it arose: a step's id or kind, `postProcess`, or `case`. */
            stage: string;
            message: string;
        };
        FeedbackChange: {
            rating?: components["schemas"]["Rating"] | null;
            content?: string | null;
        };
        FeedbackView: {
            id: string;
            chatflowid: string;
            chatId: string;
            messageId: string;
            rating: components["schemas"]["Rating"];
            content?: string | null;
            /** @description The member of the team who gave the rating. It is null for a customer's. */
            ratedBy?: string | null;
            revision: string;
            createdDate: string;
        };
        /** @description The reply is the whole list, or one page of it if the request has `page` or `limit`. */
        FeedbackViewListing: components["schemas"]["FeedbackView"][] | components["schemas"]["FeedbackViewPage"];
        FeedbackViewPage: {
            /** Format: int64 */
            total: number;
            data: components["schemas"]["FeedbackView"][];
        };
        Figures: {
            variant: string;
            /** @description The variant ran only to be compared with. */
            isBaseline: boolean;
            verdict?: components["schemas"]["Verdict"] | null;
            counted?: components["schemas"]["PassedShare"] | null;
            cases?: components["schemas"]["PassedShare"] | null;
            scores?: components["schemas"]["PassedShare"] | null;
            interval?: components["schemas"]["Interval"] | null;
            reliability?: components["schemas"]["Reliability"] | null;
            /**
             * Format: int64
             * @description The remaining fields count cases, and no case is in two of them.
             */
            failed: number;
            /** Format: int64 */
            errors: number;
            /**
             * Format: int64
             * @description No evaluator scores these. They count against a threshold, and are left out of a stage's shares.
             */
            unscored: number;
            /**
             * Format: int64
             * @description These have not been asked, and are left out of every share.
             */
            unasked: number;
        };
        /** @description These may also be the fields of a multipart form, beside a file. */
        FileFields: {
            /**
             * @description The file is sent as `data:MIME;base64,DATA,filename:NAME`, and may have any format.
             * @default null
             */
            csvFile?: string | null;
            /**
             * @description If it is absent, the first row is a header only if it has known names.
             * @default null
             */
            firstRowHeaders?: boolean | null;
            /** @default null */
            inputColumn?: string | null;
            /** @default null */
            expectedColumn?: string | null;
            /** @default null */
            idColumn?: string | null;
            /**
             * @description This column holds a list of the user's messages.
             * @default null
             */
            turnsColumn?: string | null;
            /** @default null */
            sheet?: string | null;
            /** @default null */
            delimiter?: string | null;
            /** @default null */
            encoding?: string | null;
        };
        FilePreview: {
            columns: components["schemas"]["Columns"];
            /** @description The first ten cases, as they would be stored. */
            rows: components["schemas"]["Case"][];
            /** Format: int64 */
            total: number;
            /** @description What had to be inferred. */
            notes: string[];
        };
        /** @enum {string} */
        FinishReason: "stop" | "length" | "tool_calls";
        Flip: {
            /** @default  */
            caseId: string;
            /** @default false */
            regressed: boolean;
            /** @default  */
            input: string;
            /** @default null */
            expected: string | null;
            /** @default null */
            a: string | null;
            /** @default null */
            b: string | null;
            /** @default judge */
            beganAt: components["schemas"]["Phase"];
            /**
             * @description That step's id or kind, and what it gave on each side that has it. None if the judge alone differs.
             * @default null
             */
            step: string | null;
            /** @default null */
            stepA: string | null;
            /** @default null */
            stepB: string | null;
            /**
             * Format: int32
             * @description In a conversation this is the turn of that step, counted from 0.
             * @default null
             */
            turn?: number | null;
        };
        FlipGroup: {
            beganAt: components["schemas"]["Phase"];
            regressed: number;
            fixed: number;
        };
        FlippedCases: {
            beganAt: components["schemas"]["Phase"];
            regressed: string[];
            fixed: string[];
        };
        Flow: {
            start?: components["schemas"]["Start"];
            schedule?: components["schemas"]["FlowSchedule"] | null;
            /** @description The steps run in order, and the last answer is the flow's. */
            steps: components["schemas"]["Step"][];
            postProcess?: components["schemas"]["Template"] | null;
            /** @description A folder, or on a server the name of a knowledge base. */
            knowledge?: string | null;
            /** @description A test runs these steps before each execution, to reset an application. Live traffic does not. */
            setup?: components["schemas"]["Step"][];
            /** @description A test runs these after each execution, even after an Error. */
            teardown?: components["schemas"]["Step"][];
        };
        /** @description In a change, what is absent stays as it is. */
        FlowChange: {
            name?: string | null;
            type?: components["schemas"]["FlowType"] | null;
            flowData?: components["schemas"]["FlowSource"] | null;
            /** @description The only key that may ask this flow. */
            apikeyid?: string | null;
            isPublic?: boolean | null;
        };
        /** @enum {string} */
        FlowChangeKind: "added" | "removed" | "changed" | "moved";
        FlowDifference: {
            /**
             * @description A step's id, or its kind with its rank among those that have none, after the id of any route that it is in.
             *     Absent for a field of the flow itself.
             */
            step?: string | null;
            field?: string | null;
            change: components["schemas"]["FlowChangeKind"];
            before: unknown;
            after: unknown;
        };
        FlowSchedule: {
            cron: string;
            timezone?: string | null;
            input?: string;
        };
        /** @description A flow's definition, as an object or as JSON or YAML in a string. */
        FlowSource: components["schemas"]["Flow"] | string;
        FlowSuite: {
            enabled: boolean;
            datasetId?: string | null;
            evaluatorIds: string[];
            /** Format: int32 */
            threshold: number;
            count: components["schemas"]["Count"];
            noRegression?: components["schemas"]["NoRegression"] | null;
            /** @description Each tag has the percentage of its cases that must pass. */
            tags?: {
                [key: string]: number;
            };
            /** @description Each evaluator's name has its least mean score. */
            means?: {
                [key: string]: number;
            };
            judgeModel?: components["schemas"]["Model"] | null;
            /** Format: int32 */
            judgeSamples: number;
            simulatorModel?: components["schemas"]["Model"] | null;
            /** Format: int32 */
            repeats: number;
            /** Format: double */
            caseThreshold: number;
            /** @description Only the owner can change any of this. */
            locked: boolean;
        };
        FlowText: {
            /** @description The definition, as an object or as JSON or YAML in a string. */
            flowData: components["schemas"]["FlowSource"];
            /** @description The server also checks that the workspace has the connections that the flow names. */
            checkConnections?: boolean;
        };
        /** @enum {string} */
        FlowType: "CHATFLOW" | "AGENTFLOW" | "ASSISTANT" | "HARNESS" | "ETL" | "APPLICATION";
        FlowView: {
            id: string;
            name: string;
            /** @description What an OpenAI client sends as `model`: the name, or the id where that name reaches another flow. */
            modelName: string;
            type: components["schemas"]["FlowType"];
            flowData?: components["schemas"]["Flow"] | null;
            liveSha?: string | null;
            knowledgeHash?: string | null;
            hasDraft: boolean;
            isGated: boolean;
            apikeyid?: string | null;
            isPublic: boolean;
            revision: string;
            createdDate: string;
            updatedDate: string;
        };
        /** @description The reply is the whole list, or one page of it if the request has `page` or `limit`. */
        FlowViewListing: components["schemas"]["FlowView"][] | components["schemas"]["FlowViewPage"];
        FlowViewPage: {
            /** Format: int64 */
            total: number;
            data: components["schemas"]["FlowView"][];
        };
        FoundMessages: {
            /** @description The newest is first, whatever `order` says. The list can be empty although older messages match. */
            items: components["schemas"]["MessageView"][];
            /** @description It is null once the oldest message has been reached. */
            nextCursor?: string | null;
        };
        /** @description The fields are as for a message. */
        FromExecution: {
            datasetId: string;
            executionId: string;
            output?: string | null;
            evaluators?: components["schemas"]["Evaluator"][] | null;
            onlyNew?: boolean | null;
        };
        FromFailures: {
            datasetId: string;
            flowId: string;
            /**
             * Format: int32
             * @description How far to look back: 30 by default.
             */
            days?: number | null;
            /** @description Each new case gets these evaluators of its own. */
            evaluators?: components["schemas"]["Evaluator"][] | null;
        };
        FromMessage: {
            datasetId: string;
            messageId: string;
            /** @description The expected answer. By default it is the real one, unless that was rated down. */
            output?: string | null;
            /** @description The case's own evaluators. */
            evaluators?: components["schemas"]["Evaluator"][] | null;
            /** @description An answer that is a row already is refused with `ALREADY_SAVED`. By default that row is returned as it is. */
            onlyNew?: boolean | null;
        };
        FromQuestions: {
            flowId: string;
            name?: string | null;
            description?: string | null;
            questionIds: string[];
        };
        FromRatings: {
            datasetId: string;
            flowId: string;
            rating: components["schemas"]["Rating"];
            /**
             * Format: int64
             * @description How far to look back, from 1 to 90.
             */
            days: number;
            /** @description The limit is at most 500, which is the default. */
            limit?: number | null;
            dryRun?: boolean | null;
            cursor?: components["schemas"]["Cursor"] | null;
            /** @description A write names the ratings that its dry run returned. */
            feedbackIds?: string[] | null;
            /** @description Each new case gets these evaluators of its own. */
            evaluators?: components["schemas"]["Evaluator"][] | null;
        };
        /** @description The fields are as for a message. */
        FromTrace: {
            datasetId: string;
            /** @description The id is hexadecimal. */
            traceId: string;
            output?: string | null;
            evaluators?: components["schemas"]["Evaluator"][] | null;
            onlyNew?: boolean | null;
        };
        /** @description This step calls a function with the input and its context. The process stays alive for the run. */
        FunctionStep: {
            id?: string | null;
            /** @description The function is written FILE:NAME, as in app.py:answer. */
            run: string;
            input?: components["schemas"]["Template"] | null;
            /**
             * @description The function takes a case's `toolMocks` in place of its tools. With `false` it runs its real tools. If this is
             *     left out, a case with mocks is not sent.
             */
            usesMocks?: boolean | null;
            /** @description The step runs only in a conversation's first turn, and later turns see its output. */
            once?: boolean;
        };
        /**
         * @description Why a case lets a decoy pass.
         * @enum {string}
         */
        Gap: "onlyLimits" | "answerUnchecked" | "lenientJudge" | "answerInInput" | "looseMatch" | "numbersUnchecked" | "callUnchecked";
        GapFound: {
            code: components["schemas"]["Gap"];
            /** @description It says what check would close the gap. */
            advice: string;
            caseIds: string[];
        };
        Gate: {
            /**
             * Format: double
             * @description The percentage that must pass. It is 100 by default.
             */
            threshold?: number;
            count?: components["schemas"]["Count"];
            noRegression?: components["schemas"]["NoRegression"] | null;
            /** @description Each tag has the percentage of its cases that must pass. */
            tags?: {
                [key: string]: number;
            };
            /** @description Each evaluator's name has its least mean score. */
            means?: {
                [key: string]: number;
            };
        };
        /** @description How a variant did against a threshold. */
        GateOutcome: {
            hasPassed: boolean;
            /** @description Only Errors were in the way, so the same draft may pass another time. */
            isUndecided?: boolean;
            /** Format: double */
            threshold: number;
            count?: components["schemas"]["Count"] | null;
            /** Format: double */
            passRate: number;
            /** Format: int64 */
            passed: number;
            /** Format: int64 */
            failed: number;
            /** Format: int64 */
            errored: number;
            /** @description It stopped once it could not pass. The figures are then only of what it asked, which is no random sample. */
            stoppedEarly?: boolean;
            /** @description Why it failed, beyond missing the threshold. */
            objections: string[];
        };
        GateResult: components["schemas"]["GateOutcome"] & {
            checkId: string;
            draftHash: string;
            /** @description It is `passed` or `failed`. */
            verdict: components["schemas"]["AttemptState"];
            checkedAt: string;
        };
        GateView: components["schemas"]["FlowSuite"] & {
            /** @description Why Publish would be refused. */
            block?: string | null;
            result?: components["schemas"]["GateResult"] | null;
            resultKind?: components["schemas"]["RunKind"] | null;
            /** @description The revision covers these settings and Publish instantly. */
            revision: string;
        };
        /** @description This step asks a model. */
        GenerateStep: {
            id?: string | null;
            model: components["schemas"]["Model"];
            /** @description Live traffic tries these models in order when the first is down. A test never does. */
            reserves?: components["schemas"]["Model"][];
            system?: components["schemas"]["Template"] | null;
            /** @description These `{role, content}` come after the system prompt, as examples do. Their texts are templates. */
            messages?: unknown;
            prompt?: components["schemas"]["Template"] | null;
            /** Format: double */
            temperature?: number | null;
            /** Format: int32 */
            maxTokens?: number | null;
            schema?: components["schemas"]["JsonSchema"] | null;
            options?: components["schemas"]["RequestOptions"];
            /** @description The model may call these. It gets their results, and is asked again. */
            tools?: components["schemas"]["Tool"][];
            /**
             * Format: int32
             * @description How often the model is asked in one turn. The default is 20.
             */
            maxSteps?: number | null;
        };
        GivenScore: {
            /** @description The evaluator's index among those of the page, followed by the case's own. Only a program's score is taken. */
            evaluator: number;
            result: components["schemas"]["Outcome"];
            message?: string | null;
            /** Format: double */
            score?: number | null;
            log?: string | null;
        };
        GradeProperty: {
            property: string;
            type: components["schemas"]["PropertyType"];
            description?: string;
            required?: boolean;
            /** @description The row number that some clients' schema builders send along. */
            id?: unknown;
        };
        Grid: {
            evaluation: components["schemas"]["EvaluationView"];
            /**
             * @description The variants are as in the JSON report, but a comparison's lists of cases are empty. While a large run goes on
             *     they lag a little.
             */
            variants: components["schemas"]["VariantSummary"][];
            /** @description Each variant has its figures, also while the run goes on. */
            figures: components["schemas"]["Figures"][];
            /** @description The notes are those of the JSON report. */
            notes: string[];
            cases: components["schemas"]["GridRow"][];
            /**
             * Format: int64
             * @description It is null at the end. A request looks only so far, so a page that is short or empty may still have a `next`.
             */
            next?: number | null;
        };
        GridCell: {
            /** @description The result covers all the case's repeats. */
            result: components["schemas"]["Outcome"];
            flaky: boolean;
            /** @description `output` and `latencyMs` come from the repeat that best shows the result. */
            output?: string | null;
            /** @description Why an execution broke, or an evaluator gave an Error. */
            error?: string | null;
            /** Format: int64 */
            latencyMs: number;
            /** @description A judge's samples did not agree. */
            disagreed: boolean;
        };
        GridRow: {
            /** Format: int64 */
            position: number;
            caseId: string;
            /** @description Its variables as JSON, if it has nothing else. Texts end after 500 characters. */
            input: string;
            expected?: string | null;
            /** @description A cell is null for a variant that has not finished this case. */
            cells: (components["schemas"]["GridCell"] | null)[];
        };
        Health: {
            /** @description It is always `ok`. */
            status: string;
            version: string;
        };
        /** @description An earlier turn has `role` and `content`, or `type` and `message`. Some clients send all four, with nulls. */
        HistoryItem: {
            /**
             * @example user
             * @example assistant
             * @example userMessage
             * @example apiMessage
             */
            role?: string | null;
            /**
             * @example userMessage
             * @example apiMessage
             */
            type?: string | null;
            content?: string | null;
            message?: string | null;
        };
        HistoryMessage: {
            role: components["schemas"]["HistoryRole"];
            content: string;
        };
        /** @enum {string} */
        HistoryRole: "user" | "assistant" | "system";
        /** @description The body of a request. Each string in it is a template. */
        HttpBody: unknown;
        /** @description An HTTP method. The default is POST with a body, and otherwise GET. */
        HttpMethod: string;
        /** @description This step calls a service. */
        HttpStep: {
            id?: string | null;
            /** @description The connection supplies the key, pacing and retries, and the base of a relative `url`. */
            connection?: string | null;
            url: components["schemas"]["Template"];
            method?: components["schemas"]["HttpMethod"] | null;
            headers?: {
                [key: string]: components["schemas"]["Template"];
            };
            body?: components["schemas"]["HttpBody"] | null;
            answer?: components["schemas"]["JsonPath"] | null;
            /** @description A test sends the request, though its method is not GET. */
            safeInTests?: boolean;
            /** @description A test uses this reply, and sends nothing. */
            stub?: unknown;
            /**
             * @description The application takes a case's `toolMocks` in place of its tools. With `false` it runs its real tools. If this is
             *     left out, a case with mocks is not sent.
             */
            usesMocks?: boolean | null;
            toolCalls?: components["schemas"]["JsonPath"] | null;
            /** @description The application leaves its tool calls out when it has made none. */
            toolCallsOptional?: boolean;
            passages?: components["schemas"]["JsonPath"] | null;
            usage?: components["schemas"]["JsonPath"] | null;
            messages?: components["schemas"]["JsonPath"] | null;
            /** @description The step runs only in a conversation's first turn, and later turns see its output. */
            once?: boolean;
        };
        IdleBan: {
            evaluator: string;
            kind: components["schemas"]["SoughtKind"];
            name: string;
        };
        ImportedLabels: {
            /** @description An answer that had a label already now has the file's. */
            imported: number;
            notes: string[];
        };
        /** @description This step of a pipeline fills a knowledge base. */
        IndexStep: {
            id?: string | null;
            /** @description The name of the knowledge base. */
            knowledge: string;
        };
        Interval: {
            /** Format: double */
            low: number;
            /** Format: double */
            high: number;
            judgeNoise: boolean;
        };
        InvitationView: {
            id: string;
            email?: string | null;
            roleId?: string | null;
            expiresDate: string;
            /** @description The link is shown only once. Pass it on to the person. */
            link?: string | null;
        };
        /** @description The reply is the whole list, or one page of it if the request has `page` or `limit`. */
        InvitationViewListing: components["schemas"]["InvitationView"][] | components["schemas"]["InvitationViewPage"];
        InvitationViewPage: {
            /** Format: int64 */
            total: number;
            data: components["schemas"]["InvitationView"][];
        };
        /** @description A JSONPath, such as `$.answer`. */
        JsonPath: string;
        /** @description A JSON Schema. */
        JsonSchema: {
            [key: string]: unknown;
        };
        /** @description One of a judge's verdicts on an answer. */
        JudgeSample: {
            result: components["schemas"]["Outcome"];
            /** Format: double */
            score?: number | null;
            /** @description The judge's reason, or the cause of an Error. */
            reason: string;
            raw?: string | null;
        };
        /** @description What the judge saw. */
        JudgedAnswer: {
            input: string;
            history: components["schemas"]["HistoryMessage"][];
            vars: {
                [key: string]: unknown;
            };
            expected?: string | null;
            answer: string;
            passages: string[];
        };
        KeyChange: {
            keyName?: string | null;
            /** @description A new key with none can still ask flows, and rate their answers. */
            permissions?: components["schemas"]["Permission"][] | null;
        };
        KeyView: {
            id: string;
            keyName: string;
            prefix: string;
            permissions: components["schemas"]["Permission"][];
            /** @description Who made it. A key that another key made has that key's maker. */
            madeBy?: string | null;
            revision: string;
            createdDate: string;
            updatedDate: string;
            /** @description The key is shown only once. */
            apiKey?: string | null;
        };
        /** @description The reply is the whole list, or one page of it if the request has `page` or `limit`. */
        KeyViewListing: components["schemas"]["KeyView"][] | components["schemas"]["KeyViewPage"];
        KeyViewPage: {
            /** Format: int64 */
            total: number;
            data: components["schemas"]["KeyView"][];
        };
        KnownRoute: {
            id: string;
            name?: string | null;
            taken?: boolean;
        };
        /** @enum {string} */
        LabelValue: "right" | "wrong";
        LabelView: components["schemas"]["JudgedAnswer"] & {
            id: string;
            label: components["schemas"]["LabelValue"];
            verdict?: components["schemas"]["Score"] | null;
            author: string;
            /** @description It is null for a label that came from a file. */
            evaluationId?: string | null;
            createdDate: string;
        };
        /** @description The reply is the whole list, or one page of it if the request has `page` or `limit`. */
        LabelViewListing: components["schemas"]["LabelView"][] | components["schemas"]["LabelViewPage"];
        LabelViewPage: {
            /** Format: int64 */
            total: number;
            data: components["schemas"]["LabelView"][];
        };
        LastPublished: {
            sha: string;
            date: string;
        };
        Link: {
            token: string;
        };
        /**
         * @description What a one-time link is for.
         * @enum {string}
         */
        LinkPurpose: "setup" | "invitation" | "signIn";
        LinkView: {
            purpose: components["schemas"]["LinkPurpose"];
            /** @description A `setup` link has no email address. */
            email?: string | null;
        };
        ListedModel: {
            /** @description The flow's id. */
            id: string;
            object: string;
            /** Format: int64 */
            created: number;
            owned_by: string;
            name: string;
        };
        /** @description This step of a pipeline fetches documents. */
        LoadStep: {
            id?: string | null;
            urls: string[];
        };
        /**
         * @description `any` and `all` are for a list of values. The others are for `toolCalls`.
         * @enum {string}
         */
        Match: "any" | "all" | "includes" | "includesInOrder" | "anyOrder" | "exact" | "within";
        /**
         * @description Material that a grading model can be shown, besides the question, the expected output and the answer.
         * @enum {string}
         */
        Material: "conversation" | "toolCalls" | "passages";
        /** @description An MCP server is a program that speaks over standard input and output, or is reached through a connection. */
        McpServer: {
            run?: components["schemas"]["CommandLine"] | null;
            /** @description The connection's `baseUrl` is the server's endpoint for streamable HTTP. */
            connection?: string | null;
        };
        Me: {
            name: string;
            email?: string | null;
            isOwner: boolean;
            workspaceId: string;
            permissions: components["schemas"]["Permission"][];
            /** @description With a cookie, every request that changes something sends this as `X-CSRF-Token`. */
            csrfToken?: string | null;
        };
        /** @description The interval is at 95%. One value has none. */
        Mean: {
            /** Format: double */
            value: number;
            /** Format: double */
            low: number | null;
            /** Format: double */
            high: number | null;
            /**
             * Format: int64
             * @description How many cases it is over.
             */
            cases: number;
        };
        /** @description The means are over the cases that have a score on both sides. */
        MeanChange: {
            /** @description The evaluator's name. */
            name: string;
            /** Format: double */
            a: number;
            /** Format: double */
            b: number;
            /** @description The mean of B's score less A's, case by case. */
            difference: components["schemas"]["Mean"];
        };
        /** @enum {string} */
        Measure: "totalTokens" | "promptTokens" | "completionTokens" | "apiLatency" | "llm" | "chain" | "responseLength" | "costUsd" | "toolCalls" | "toolErrors" | "turns" | "firstTokenMs";
        MemberChange: {
            roleId: string;
        };
        MemberView: {
            id: string;
            email: string;
            name: string;
            roleId: string;
            revision: string;
            createdDate: string;
        };
        /** @description The reply is the whole list, or one page of it if the request has `page` or `limit`. */
        MemberViewListing: components["schemas"]["MemberView"][] | components["schemas"]["MemberViewPage"];
        MemberViewPage: {
            /** Format: int64 */
            total: number;
            data: components["schemas"]["MemberView"][];
        };
        /** @description One message of a conversation. */
        Message: {
            role: components["schemas"]["MessageRole"];
            /** @description The message's text, or the tool's result. */
            content: string;
            /** @description What the model thought before it wrote the message. */
            thinking?: string;
            attachments?: components["schemas"]["Attachment"][];
            toolCalls?: components["schemas"]["ToolCall"][];
            /** @description The id of the call that a tool's message answers. */
            toolCallId?: string | null;
            isError?: boolean;
        };
        /**
         * @description Who a message of a transcript is from.
         * @enum {string}
         */
        MessageRole: "system" | "user" | "assistant" | "tool";
        MessageView: {
            id: string;
            role: components["schemas"]["ChatRole"];
            chatflowid: string;
            content: string;
            chatType: string;
            chatId: string;
            sessionId?: string | null;
            memoryType?: string | null;
            executionId?: string | null;
            feedback?: components["schemas"]["FeedbackView"] | null;
            failure?: components["schemas"]["Failure"] | null;
            /** @description It came to a public flow, from a caller with no key. */
            isPublic: boolean;
            createdDate: string;
        };
        /** @description The reply is the whole list, or one page of it if the request has `page` or `limit`. */
        MessageViewListing: components["schemas"]["MessageView"][] | components["schemas"]["MessageViewPage"];
        MessageViewPage: {
            /** Format: int64 */
            total: number;
            data: components["schemas"]["MessageView"][];
        };
        /** @description A model is written as `connection/model`. */
        Model: string;
        ModelEstimate: {
            model: string;
            isJudge: boolean;
            /** Format: int64 */
            calls: number;
            /** Format: int64 */
            inputTokens: number;
            /** Format: int64 */
            outputTokens: number;
            /** Format: double */
            costUsd?: number | null;
            /** @description No earlier run shows this work, so its tokens come from the length of the text. */
            isGuess: boolean;
        };
        ModelList: {
            object: string;
            data: components["schemas"]["ListedModel"][];
        };
        /** @description A response, as OpenAI describes it. Its `id` is that of the answer's message, by which it can be rated. */
        ModelResponse: {
            [key: string]: unknown;
        };
        NewAttachment: {
            /** @description The file's name. */
            file: string;
            /** @description The content is in Base64. */
            content: string;
        };
        NewAttempt: {
            revision: string;
            labels?: {
                [key: string]: string;
            };
        };
        /** @description A request gives at most one of `count`, `questionIds`, `datasetId` and `suite`. */
        NewCheck: {
            /**
             * @description How many recent questions: 4 by default.
             * @default null
             */
            count?: number | null;
            /** @default null */
            questionIds?: string[] | null;
            /** @default null */
            datasetId?: string | null;
            /**
             * @description The check runs the test set: the flow's own dataset, evaluators and threshold.
             * @default false
             */
            suite?: boolean;
            /**
             * @description These typed questions are asked on top of the recent or picked ones.
             * @default []
             */
            questions?: string[];
            /** @default [] */
            evaluatorIds?: string[];
            /**
             * Format: double
             * @default null
             */
            threshold?: number | null;
            /**
             * @description The run asks recently failing rows first, and stops once the threshold is out of reach.
             * @default false
             */
            failFast?: boolean;
        };
        NewEvaluation: {
            /**
             * @description The dataset's by default. Evaluations of one name are versions of each other.
             * @default null
             */
            name?: string | null;
            /** @default null */
            datasetId?: string | null;
            /** @default [] */
            chatflowId?: string[];
            /**
             * @description Each flow in turn has a version: `live` (the default), `draft` or a sha.
             * @default []
             */
            versions?: string[];
            /** @default [] */
            selectedSimpleEvaluators?: string[];
            /** @default [] */
            selectedLLMEvaluators?: string[];
            /**
             * @description The judge's connection. Without it, `model` is written `connection/model`.
             * @default null
             */
            credentialId?: string | null;
            /** @default null */
            model?: string | null;
            /** @default null */
            datasetAsOneConversation?: boolean | null;
            /**
             * Format: int32
             * @default null
             */
            repeats?: number | null;
            /**
             * Format: double
             * @default null
             */
            caseThreshold?: number | null;
            /**
             * Format: int32
             * @default null
             */
            judgeSamples?: number | null;
            /** @default null */
            simulatorModel?: components["schemas"]["Model"] | null;
            /**
             * Format: double
             * @description The threshold for its verdict: 100 by default. Without it, a stage has no verdict.
             * @default null
             */
            threshold?: number | null;
            /** @default null */
            stage?: components["schemas"]["Stage"] | null;
            /** @default [] */
            models?: components["schemas"]["Model"][];
        };
        NewFeedback: {
            /** @description The answer is named by this, or by `traceId`. */
            messageId?: string | null;
            /** @description The id is hexadecimal. An SDK sends its spans some seconds after the answer, and until then this is a 404. */
            traceId?: string | null;
            rating: components["schemas"]["Rating"];
            content?: string | null;
        };
        NewInvitation: {
            email: string;
            roleId: string;
        };
        NewLabel: {
            /** @description The item comes from the queue. Sending it again replaces its label. */
            item: string;
            label: components["schemas"]["LabelValue"];
        };
        NewPassword: {
            currentPassword: string;
            newPassword: string;
        };
        /** @description A new document has either `text` or `base64`. */
        NewSource: {
            name: string;
            /** @description The text is Markdown or plain. */
            text?: string | null;
            /** @description A file whose `name` ends in .md, .txt, .html or .pdf. */
            base64?: string | null;
            /** @description `title` and `url` take the place of the document's own. */
            title?: string | null;
            url?: string | null;
        };
        /** @description Each text here is JSON in the form in which the command line stores it. */
        NewUpload: {
            settings: string;
            summary: string;
        };
        NewWorkspace: {
            name?: string | null;
        };
        NoFields: Record<string, never>;
        /** @enum {string} */
        NoRegression: "significant" | "any";
        /** @description It is always empty. Flowise's clients expect the field. */
        NoStack: Record<string, never>;
        NumberedCase: {
            /** Format: int64 */
            position: number;
            /** @description It has no expected output and no evaluators. */
            case: components["schemas"]["Case"];
            /** @description An evaluator measures the time to the first token. */
            timesFirstToken: boolean;
        };
        /** @description The connection fetches a token with OAuth's client credentials. The client's secret is `apiKey`. */
        OauthClient: {
            tokenUrl: string;
            clientId: string;
            scope?: string | null;
        };
        /** @description One reason why a variant did not pass. */
        Objection: {
            code: components["schemas"]["ObjectionCode"];
            message: string;
        };
        /**
         * @description Programs read this code, as an objection's message may change.
         * @enum {string}
         */
        ObjectionCode: "threshold" | "required" | "regression" | "incomplete" | "tag" | "mean";
        OpenAiError: {
            message: string;
            type: components["schemas"]["OpenAiErrorType"];
            /** @description It is always null. */
            param?: string | null;
            code: components["schemas"]["ErrorCode"];
        };
        /** @enum {string} */
        OpenAiErrorType: "server_error" | "invalid_request_error";
        OpenAiFunction: {
            name: string;
            description?: string | null;
            parameters?: components["schemas"]["JsonSchema"] | null;
            strict?: boolean | null;
        };
        /** @enum {string} */
        OpenAiKind: "function";
        /** @description An OpenAPI 3.1 document. */
        OpenApiDocument: {
            [key: string]: unknown;
        };
        OpenAttempt: {
            /** @description The attempt's run is read as an evaluation. */
            runId: string;
            /** Format: int64 */
            cases: number;
            /** Format: int32 */
            repeats: number;
        };
        /** @enum {string} */
        Outcome: "Pass" | "Fail" | "Error" | "Unscored";
        Outdated: {
            isOutdated: boolean;
            changed: components["schemas"]["OutdatedPart"][];
        };
        /** @enum {string} */
        OutdatedPart: "dataset" | "evaluators" | "flows" | "connections";
        /** @description The record that the owner overrode the gate. */
        Overridden: {
            by: string;
            reason: string;
            /** @description What the gate had said. */
            block: string;
        };
        Override: {
            reason?: string | null;
        };
        OverrideConfig: {
            /** @default null */
            sessionId?: string | null;
            /** @default {} */
            vars?: {
                [key: string]: unknown;
            };
        };
        /** @description How the cases that two runs share came out. */
        Pairs: {
            /** Format: int64 */
            bothPass: number;
            /** Format: int64 */
            regressed: number;
            /** Format: int64 */
            fixed: number;
            /** Format: int64 */
            bothFail: number;
        };
        ParsedFlow: {
            flowData?: components["schemas"]["Flow"] | null;
            /** @description An object that has a problem is written out too, so that it can be mended as text. */
            yaml?: string | null;
            problem?: components["schemas"]["ProblemView"] | null;
        };
        Passage: {
            /** @description The name of the document. */
            source: string;
            sourceTitle?: string | null;
            url?: string | null;
            /** @description The heading that the text stands under, or else the document's title or name. */
            title: string;
            text: string;
            /** Format: float */
            score: number;
        };
        /** @description How many passed, of those that have finished. */
        PassedShare: {
            unit: components["schemas"]["Count"];
            /** Format: int64 */
            passed: number;
            /** Format: int64 */
            total: number;
            /**
             * Format: double
             * @description It has one decimal, and is never rounded up to the threshold.
             */
            percent: number;
        };
        /**
         * @description What a role or an API key allows.
         * @enum {string}
         */
        Permission: "agentflows:create" | "agentflows:delete" | "agentflows:update" | "agentflows:view" | "apikeys:create" | "apikeys:delete" | "apikeys:update" | "apikeys:view" | "assistants:create" | "assistants:delete" | "assistants:update" | "assistants:view" | "audit:view" | "chatflows:create" | "chatflows:delete" | "chatflows:update" | "chatflows:view" | "credentials:create" | "credentials:delete" | "credentials:update" | "credentials:view" | "datasets:create" | "datasets:delete" | "datasets:update" | "datasets:view" | "evaluations:create" | "evaluations:delete" | "evaluations:run" | "evaluations:update" | "evaluations:view" | "evaluators:create" | "evaluators:delete" | "evaluators:update" | "evaluators:view" | "knowledge:create" | "knowledge:delete" | "knowledge:update" | "knowledge:view" | "roles:manage" | "traces:create" | "usage:view" | "users:manage";
        /**
         * @description The phases stand in the order in which a flow usually has them.
         * @enum {string}
         */
        Phase: "route" | "retrieval" | "rerank" | "toolCall" | "answer" | "postProcess" | "judge";
        PipelineRun: {
            /** @description If a step broke, the knowledge is as it was. */
            error?: string | null;
            steps: components["schemas"]["StepRecord"][];
            knowledgeId?: string | null;
        };
        Predicted: {
            text: string;
            question: string;
            chatId?: string | null;
            chatMessageId?: string | null;
            sessionId?: string | null;
            executionId: string;
            sourceDocuments: components["schemas"]["SourceDocument"][];
        };
        /** @description Fields that are null or unknown are ignored. */
        Prediction: {
            question?: string | null;
            /** @description The question continues that chat. */
            chatId?: string | null;
            /** @description Earlier turns, which come before those that the chat remembers. */
            history?: components["schemas"]["HistoryItem"][];
            streaming?: boolean | null;
            /** @description A flow that starts with a form takes its fields as variables. */
            form?: {
                [key: string]: unknown;
            } | null;
            overrideConfig?: components["schemas"]["OverrideConfig"] | null;
            /** @description The server refuses this unless it is empty. */
            uploads?: string[];
        };
        /** @description US dollars for a million tokens. */
        Price: {
            /** Format: double */
            input: number;
            /**
             * Format: double
             * @description The default is the price of `input`.
             */
            cachedInput?: number | null;
            /**
             * Format: double
             * @description This is the price of input that the provider writes to its cache. The default is the price of `input`.
             */
            cacheWrite?: number | null;
            /** Format: double */
            output: number;
        };
        Probe: {
            /** @description Its name at the provider. Without one, the provider is only asked for its list of models. */
            model?: string | null;
        };
        ProbeResult: {
            ok: boolean;
            message: string;
        };
        ProblemView: {
            /**
             * Format: int64
             * @description The first line is 1. It is null where an object was sent.
             */
            line?: number | null;
            message: string;
        };
        ProgramScores: {
            repeats: components["schemas"]["ScoredRepeat"][];
        };
        Promote: {
            workspaceId?: string | null;
            /** @description If it is absent, a new flow is made in that workspace. */
            targetFlowId?: string | null;
            /** @description Open it as the target's draft, so that it can be checked there. */
            asDraft?: boolean;
            /** @description This must be true if the target has another draft, which is then lost. */
            replaceDraft?: boolean;
        };
        /** @enum {string} */
        PropertyType: "string" | "number" | "boolean";
        /** @enum {string} */
        Provider: "openai" | "anthropic" | "gemini" | "ollama" | "cohere" | "jina" | "voyage" | "http" | "smtp" | "openrouter" | "groq" | "mistral" | "deepseek" | "xai" | "together" | "azure";
        Publish: {
            expectedDraftHash?: string | null;
            overwriteLiveChanges?: boolean | null;
            override?: components["schemas"]["Override"] | null;
        };
        PublishRevision: {
            revision: string;
            override?: components["schemas"]["Override"] | null;
        };
        Question: {
            /** @description The id is `chat:MESSAGE_ID` or `run:EXECUTION_ID`. */
            id: string;
            text: string;
            date: string;
            source: components["schemas"]["Start"];
            replayable: boolean;
            reason?: string | null;
        };
        QuestionHistory: {
            items: components["schemas"]["Question"][];
            nextCursor?: string | null;
        };
        QueueItem: components["schemas"]["JudgedAnswer"] & {
            /** @description Send this back with the item's label. */
            item: string;
        };
        RateDifference: {
            /** Format: double */
            value: number;
            /** Format: double */
            low: number;
            /** Format: double */
            high: number;
        };
        RatedAnswers: {
            dryRun: boolean;
            count: number;
            /** @description The dataset already has these. */
            skipped: number;
            preview: components["schemas"]["RatedPreview"][];
            /** @description The window has older ratings, which `cursor` leads to. */
            truncated: boolean;
            cursor?: components["schemas"]["Cursor"] | null;
            feedbackIds: string[];
        };
        RatedPreview: {
            input: string;
            output: string;
            needsExpectedAnswer: boolean;
        };
        /** @enum {string} */
        Rating: "THUMBS_UP" | "THUMBS_DOWN";
        Regrade: {
            /** @description The evaluation's own by default, as they are now. So it is with the other fields. */
            evaluatorIds?: string[] | null;
            /** @description The judge, written `connection/model`. */
            model?: string | null;
            /** Format: int32 */
            judgeSamples?: number | null;
            /** Format: double */
            threshold?: number | null;
        };
        /**
         * @description How a version became Live.
         * @enum {string}
         */
        ReleaseKind: "create" | "publish" | "update" | "restore" | "promote" | "knowledge" | "rollback";
        Released: {
            chatflow: components["schemas"]["FlowView"];
            version: components["schemas"]["VersionView"];
            status: components["schemas"]["DraftStatus"];
        };
        /** @description Each list has an entry for k = 1, 2 and so on, up to the number of repeats. An Error counts as not passed. */
        Reliability: {
            /** @description The chance that all of k tries pass, which is also written pass^k. */
            passAll: number[];
            /** @description The chance that at least one of k tries passes, which is also written pass@k. */
            passAny: number[];
        };
        Reorder: {
            datasetId: string;
            /** @description These are the rows that move. If a number is taken, all rows are numbered anew from 0. */
            rows: components["schemas"]["RowPlace"][];
        };
        /** @description This step answers from a template. */
        ReplyStep: {
            id?: string | null;
            text: components["schemas"]["Template"];
            outcome?: components["schemas"]["AnswerKind"];
        };
        ReportPage: {
            /**
             * Format: int64
             * @description `total` and `completed` count executions.
             */
            total: number;
            /** Format: int64 */
            completed: number;
            summary?: components["schemas"]["Summary"] | null;
            /** @description The list is empty past the end. */
            cases: components["schemas"]["CaseResults"][];
        };
        /** @description Further fields of the request to the provider. They are sent as they are written. */
        RequestOptions: {
            [key: string]: unknown;
        };
        /** @description This step keeps the passages that a rerank model puts first. */
        RerankStep: {
            id?: string | null;
            model: components["schemas"]["Model"];
            top?: number;
        };
        /** @description The flow does its own sampling, so `temperature` and the like are ignored. */
        ResponseRequest: {
            /** @description The flow's id, or its name. */
            model: string;
            /** @description The input is text, or a list of items. */
            input: unknown;
            instructions?: string | null;
            stream?: boolean | null;
            tools?: {
                [key: string]: unknown;
            }[] | null;
            tool_choice?: unknown;
            parallel_tool_calls?: boolean | null;
            text?: {
                [key: string]: unknown;
            } | null;
            /** @description The server refuses this and the fields after it, as it keeps no state for a client. */
            previous_response_id?: string | null;
            conversation?: string | null;
            prompt?: {
                [key: string]: unknown;
            } | null;
            background?: boolean | null;
        };
        Restore: {
            expectedDraftHash?: string | null;
        };
        /** @description One entry of a report's `results`. */
        ResultRow: {
            variant: string;
            caseId: string;
            /** Format: int32 */
            repeat: number;
            input: string;
            expected?: string | null;
            vars?: {
                [key: string]: unknown;
            };
            tags?: string[];
            output?: string | null;
            /** @description The whole conversation, where that is more than the input and the output. */
            messages?: components["schemas"]["Message"][] | null;
            /**
             * Format: int64
             * @description This many of the `messages` are the case's history. Turns are counted from the next.
             */
            historyLength?: number;
            /** @description It is absent if the application did not say which tools it called. */
            toolCalls?: components["schemas"]["CallWithResult"][] | null;
            attachments?: components["schemas"]["CaseAttachment"][];
            endedBy?: components["schemas"]["EndedBy"] | null;
            route?: string | null;
            sources?: components["schemas"]["Citation"][];
            result: components["schemas"]["Outcome"];
            error?: string | null;
            errorStage?: string | null;
            /** Format: int64 */
            latencyMs: number;
            flaky?: boolean;
            /** Format: int64 */
            retried?: number;
            cached?: boolean;
            usage: components["schemas"]["Usage"];
            scores: components["schemas"]["Score"][];
            steps: components["schemas"]["StepRecord"][];
        };
        /** @description This step finds passages for the input in the flow's knowledge. */
        RetrieveStep: {
            id?: string | null;
            top?: number;
            embeddings?: components["schemas"]["Model"] | null;
        };
        ReviewQueue: {
            items: components["schemas"]["QueueItem"][];
        };
        RevisionView: {
            revision: string;
            isLive: boolean;
            /** @description Why publishing it would be refused. */
            block?: string | null;
            /** @description The latest attempt is the one that decides. */
            attempt: components["schemas"]["AttemptView"];
        };
        /** @description The reply is the whole list, or one page of it if the request has `page` or `limit`. */
        RevisionViewListing: components["schemas"]["RevisionView"][] | components["schemas"]["RevisionViewPage"];
        RevisionViewPage: {
            /** Format: int64 */
            total: number;
            data: components["schemas"]["RevisionView"][];
        };
        /** @description A step of the draft that has an outside effect. */
        RiskyStep: {
            step: string;
            inTests: components["schemas"]["EffectInTests"];
        };
        RoleChange: {
            name?: string | null;
            permissions?: components["schemas"]["Permission"][] | null;
        };
        RoleView: {
            id: string;
            name: string;
            permissions: components["schemas"]["Permission"][];
            builtIn: boolean;
            revision: string;
        };
        /** @description The reply is the whole list, or one page of it if the request has `page` or `limit`. */
        RoleViewListing: components["schemas"]["RoleView"][] | components["schemas"]["RoleViewPage"];
        RoleViewPage: {
            /** Format: int64 */
            total: number;
            data: components["schemas"]["RoleView"][];
        };
        Rollback: {
            sha: string;
        };
        Route: {
            id: string;
            name?: string | null;
            /** @description This tells the classifier which messages belong here. */
            when?: string | null;
            /** @description The classifier picks this route when no other fits. It is never taken for want of an answer. */
            default?: boolean;
            steps?: components["schemas"]["Step"][];
        };
        /** @description The route that a classifier or a pre-flight chose. */
        RouteChoice: {
            /** @description The route's id. */
            route: string;
            /**
             * Format: double
             * @description Only a pre-flight's choice has a confidence.
             */
            confidence?: number | null;
            confidenceFrom?: components["schemas"]["ConfidenceOrigin"] | null;
        };
        /** @description A classifier picks one route, whose steps then run. */
        RouteStep: {
            id?: string | null;
            model: components["schemas"]["Model"];
            /** @description Live traffic tries these models in order when the first is down. A test never does. */
            reserves?: components["schemas"]["Model"][];
            routes: components["schemas"]["Route"][];
            options?: components["schemas"]["RequestOptions"];
        };
        /** @description In a change, what is absent stays as it is. */
        RowChange: {
            /** @description A new row goes into this dataset. */
            datasetId?: string | null;
            input?: string | null;
            /** @description The expected answer. */
            output?: string | null;
            caseId?: string | null;
            vars?: {
                [key: string]: unknown;
            } | null;
            history?: components["schemas"]["HistoryMessage"][] | null;
            tags?: string[] | null;
            evaluators?: components["schemas"]["Evaluator"][] | null;
            enabled?: boolean | null;
            turns?: components["schemas"]["Turn"][] | null;
            simulatedUser?: components["schemas"]["SimulatedUser"] | null;
            toolMocks?: components["schemas"]["ToolMock"][] | null;
            /** @description Each is as `POST /attachments` returned it. */
            attachments?: components["schemas"]["CaseAttachment"][] | null;
        };
        RowIds: {
            ids: string[];
        };
        /** @description The row, or for a file the dataset. */
        RowOrDataset: components["schemas"]["RowView"] | components["schemas"]["DatasetView"];
        /** @description Where a row came from, if not from a file or a person's hand. */
        RowOrigin: {
            /** @default null */
            sourceType?: components["schemas"]["SourceType"] | null;
            /** @default null */
            sourceMessageId?: string | null;
            /** @default null */
            sourceExecutionId?: string | null;
            /** @default null */
            sourceTraceId?: string | null;
            /**
             * @description The revision of the application that gave the answer.
             * @default null
             */
            sourceRevision?: string | null;
            /** @default null */
            sourceFlowId?: string | null;
            /** @default null */
            sourceDate?: string | null;
            /** @default null */
            sourceFeedbackId?: string | null;
            /** @default null */
            sourceRating?: string | null;
            /** @default null */
            sourceFeedbackText?: string | null;
            /** @default null */
            sourceRejectedAnswer?: string | null;
        };
        RowPlace: {
            id: string;
            /** Format: int32 */
            sequenceNo: number;
        };
        RowView: components["schemas"]["RowOrigin"] & {
            id: string;
            datasetId: string;
            input: string;
            output: string;
            /** Format: int64 */
            sequenceNo: number;
            needsExpectedAnswer: boolean;
            caseId?: string | null;
            vars: {
                [key: string]: unknown;
            };
            history: components["schemas"]["HistoryMessage"][];
            tags: string[];
            evaluators: components["schemas"]["Evaluator"][];
            enabled: boolean;
            turns: components["schemas"]["Turn"][];
            simulatedUser?: components["schemas"]["SimulatedUser"] | null;
            toolMocks: components["schemas"]["ToolMock"][];
            attachments: components["schemas"]["CaseAttachment"][];
            /** @description Something that looked like a secret became `[redacted]`. */
            isRedacted: boolean;
            revision: string;
            createdDate: string;
            updatedDate: string;
        };
        /**
         * @description Whether a run is read as a check or as an evaluation.
         * @enum {string}
         */
        RunKind: "check" | "evaluation";
        /** @enum {string} */
        RunStatus: "running" | "completed" | "cancelled" | "interrupted" | "failed";
        /**
         * @description What saving a flow does.
         * @enum {string}
         */
        SaveMode: "draft" | "instant";
        SavedFailures: {
            /** Format: int64 */
            count: number;
            /**
             * Format: int64
             * @description Older failures, past the 500 that one call adds.
             */
            remaining: number;
        };
        /** @description In a change, what is absent stays as it is. */
        ScheduleChange: {
            cron?: string | null;
            /** @description The default is UTC. */
            timezone?: string | null;
            /** @description The default is `live`. */
            target?: string | null;
            enabled?: boolean | null;
            /** @description The server calls this URL when a run misses its threshold, or is worse than the last. Empty text means none. */
            webhookUrl?: string | null;
        };
        /**
         * @description What a schedule runs.
         * @enum {string}
         */
        ScheduleTarget: "start" | "live" | "draft";
        ScheduleView: {
            id: string;
            target: components["schemas"]["ScheduleTarget"];
            cron: string;
            timezone: string;
            enabled: boolean;
            nextDate?: string | null;
            /** @description The rest of its address may be a secret. */
            webhookHost?: string | null;
            /** @description What its calls are signed with. It is shown once, when the address is set. */
            webhookSecret?: string | null;
            /** @description The last that ran to its end. */
            lastRunId?: string | null;
            lastError?: string | null;
            revision: string;
            createdDate: string;
        };
        /** @description The reply is the whole list, or one page of it if the request has `page` or `limit`. */
        ScheduleViewListing: components["schemas"]["ScheduleView"][] | components["schemas"]["ScheduleViewPage"];
        ScheduleViewPage: {
            /** Format: int64 */
            total: number;
            data: components["schemas"]["ScheduleView"][];
        };
        Score: {
            /**
             * @description The name of the evaluator.
             * @default
             */
            name: string;
            /**
             * Format: int32
             * @description The turn that was scored, counted from 0. It is absent for a score of the whole conversation.
             * @default null
             */
            turn?: number | null;
            /** @default Error */
            result: components["schemas"]["Outcome"];
            /** @default null */
            message: string | null;
            /** @default false */
            required?: boolean;
            /**
             * Format: double
             * @default null
             */
            score?: number | null;
            /** @default [] */
            samples?: components["schemas"]["JudgeSample"][];
            /** @default null */
            disagreed?: boolean | null;
            /**
             * @description A grader's reply that held no usable verdict.
             * @default null
             */
            raw?: string | null;
            /**
             * @description What grading spent.
             * @default {
             *       "inputTokens": null,
             *       "outputTokens": null,
             *       "costUsd": null,
             *       "calls": 0,
             *       "cachedCalls": 0
             *     }
             */
            usage?: components["schemas"]["Usage"];
            /** @default null */
            basis?: components["schemas"]["Basis"] | null;
            /**
             * @description A remark for the report, on a check that may not do what its author expects.
             * @default null
             */
            note?: string | null;
            /** @default null */
            cause?: components["schemas"]["Cause"] | null;
            /**
             * @description What a function printed.
             * @default null
             */
            log?: string | null;
            /**
             * @description The tool calls that did not match.
             * @default []
             */
            mismatches?: components["schemas"]["CallMismatch"][];
        };
        ScoredAnswer: {
            executionId: string;
            sha: string;
            input: string;
            answer?: string | null;
            scores: components["schemas"]["Score"][];
            createdDate: string;
        };
        /** @description The reply is the whole list, or one page of it if the request has `page` or `limit`. */
        ScoredAnswerListing: components["schemas"]["ScoredAnswer"][] | components["schemas"]["ScoredAnswerPage"];
        ScoredAnswerPage: {
            /** Format: int64 */
            total: number;
            data: components["schemas"]["ScoredAnswer"][];
        };
        ScoredRepeat: {
            /** Format: int64 */
            position: number;
            /** Format: int32 */
            repeat: number;
            scores: components["schemas"]["GivenScore"][];
        };
        ScoringSettings: {
            /**
             * Format: int32
             * @description This share of live answers is scored, from 0 to 100. At 0 scoring is off.
             */
            percent: number;
            evaluatorIds: string[];
        };
        ScoringView: components["schemas"]["StoredScoring"] & {
            /** @description An evaluator needs a model, and the budget is used up. */
            isPaused: boolean;
            /** @description The one that answered last comes last. Only scores by the evaluators as they are now are counted. */
            versions: components["schemas"]["VersionRate"][];
            /** Format: int64 */
            waiting: number;
            /**
             * Format: int64
             * @description These answers were drawn while the budget was used up, and were never scored.
             */
            skipped: number;
            /**
             * Format: int64
             * @description These answers were scored before the evaluators changed.
             */
            outdated: number;
        };
        SearchResults: {
            passages: components["schemas"]["Passage"][];
        };
        Session: {
            me?: components["schemas"]["Me"] | null;
            /** @description The set-up link has not been used yet. */
            needsOwner: boolean;
            /** @description This is `evalgate view`, which has no accounts. */
            isViewer?: boolean;
        };
        SettingsChange: {
            publishInstantly?: boolean | null;
            publishGate?: components["schemas"]["SuiteChange"] | null;
        };
        Sharing: {
            /** @description All that are to have it. The others lose it. */
            workspaceIds: string[];
        };
        SideScore: {
            id?: string | null;
            name?: string | null;
            result: components["schemas"]["Outcome"];
            message?: string | null;
        };
        SideScores: {
            /** Format: int64 */
            passed: number;
            /** Format: int64 */
            failed: number;
            /** Format: int64 */
            errored: number;
            /**
             * Format: double
             * @description It is null while nothing is scored.
             */
            passRate?: number | null;
            /** @description The same by cases, which is what the interval is over. */
            cases: components["schemas"]["Counts"];
            interval?: components["schemas"]["Interval"] | null;
        };
        SignIn: {
            email: string;
            password: string;
        };
        SignedOut: Record<string, never>;
        /** @description A model plays the user, after any turns that are written out. */
        SimulatedUser: {
            /** @description Who the user is, and what they want. */
            instructions: string;
            /** @description A conversation that would go on beyond this many turns fails. The default is 10. */
            maxTurns?: number | null;
        };
        SnapshotView: {
            id: string;
            hash: string;
            sources: string[];
            createdDate: string;
        };
        /** @description The reply is the whole list, or one page of it if the request has `page` or `limit`. */
        SnapshotViewListing: components["schemas"]["SnapshotView"][] | components["schemas"]["SnapshotViewPage"];
        SnapshotViewPage: {
            /** Format: int64 */
            total: number;
            data: components["schemas"]["SnapshotView"][];
        };
        /** @enum {string} */
        SoughtKind: "tool" | "path" | "source";
        /** @description A passage that the answer rests on. */
        SourceDocument: {
            pageContent: string;
            metadata: components["schemas"]["SourceMetadata"];
        };
        SourceMetadata: {
            source: string;
            sourceTitle?: string | null;
            url?: string | null;
            title: string;
            /** Format: double */
            score: number;
        };
        /** @enum {string} */
        SourceType: "chat_message" | "chat_rating" | "chat_question" | "execution";
        SourceView: {
            name: string;
            title?: string | null;
            url?: string | null;
            /** @description The text is Markdown, with the title and URL in its front matter. */
            text: string;
        };
        /** @enum {string} */
        SpanKind: "generate" | "reply" | "http" | "command" | "function" | "retrieve" | "rerank" | "route" | "decide" | "email" | "load" | "split" | "embed" | "index" | "postProcess" | "tool" | "setup" | "teardown" | "other";
        /** @description This step of a pipeline cuts documents into passages. */
        SplitStep: {
            id?: string | null;
            size?: number;
            overlap?: number;
        };
        /** @enum {string} */
        Stage: "answer" | "classifier" | "orchestration" | "fallback" | "preflight" | "reranker";
        /** @description Rates run from 0 to 1, and a figure with nothing to rest on is null. */
        StageMetrics: {
            /**
             * Format: double
             * @description The accuracy is a share of the scored cases. An Error counts as wrong.
             * @default null
             */
            accuracy: number | null;
            /** @default null */
            accuracyInterval: components["schemas"]["Interval"] | null;
            /**
             * Format: int64
             * @default 0
             */
            scoredCases: number;
            /**
             * Format: double
             * @description The share of the judges' scores that passed.
             * @default null
             */
            quality: number | null;
            /**
             * Format: double
             * @description The cost leaves out retrieval. It, the tokens and the latencies cover the executions that did not break, so that
             *     failing does not make a model look cheap or quick.
             * @default null
             */
            costUsd: number | null;
            /**
             * Format: double
             * @default null
             */
            tokens: number | null;
            /**
             * Format: double
             * @default null
             */
            latencyMs: number | null;
            /**
             * Format: int64
             * @default null
             */
            latencyMedianMs: number | null;
            /**
             * Format: int64
             * @default null
             */
            latencyP95Ms: number | null;
            /**
             * Format: double
             * @default null
             */
            autonomy: number | null;
            /**
             * Format: double
             * @default null
             */
            errorRate: number | null;
            /** @default [] */
            confusion?: components["schemas"]["Confusion"][];
            /** @default [] */
            thresholds?: components["schemas"]["AtThreshold"][];
            /** @default [] */
            confidenceFrom?: components["schemas"]["ConfidenceOrigin"][];
            /**
             * Format: double
             * @default null
             */
            hitRate?: number | null;
            /**
             * Format: double
             * @default null
             */
            meanReciprocalRank?: number | null;
        };
        StageView: {
            stage: components["schemas"]["Stage"];
            /** @description Why this flow, or this workspace, cannot run it. */
            unavailable?: string | null;
            /** @description These connections can run the stage. Any of their models may be named. */
            connections: string[];
            /** @description These are their models that the workspace's Live flows use for such work, or that have a price. */
            models: string[];
            onlyEvaluatorType?: components["schemas"]["EvaluatorType"] | null;
        };
        /** @description The reply is the whole list, or one page of it if the request has `page` or `limit`. */
        StageViewListing: components["schemas"]["StageView"][] | components["schemas"]["StageViewPage"];
        StageViewPage: {
            /** Format: int64 */
            total: number;
            data: components["schemas"]["StageView"][];
        };
        /** @enum {string} */
        Start: "chat" | "form" | "webhook" | "schedule";
        /** @description A step has one of these kinds as its key, with the step's fields beneath. */
        Step: {
            generate?: components["schemas"]["GenerateStep"] | null;
            reply?: components["schemas"]["ReplyStep"] | null;
            http?: components["schemas"]["HttpStep"] | null;
            command?: components["schemas"]["CommandStep"] | null;
            function?: components["schemas"]["FunctionStep"] | null;
            retrieve?: components["schemas"]["RetrieveStep"] | null;
            rerank?: components["schemas"]["RerankStep"] | null;
            route?: components["schemas"]["RouteStep"] | null;
            decide?: components["schemas"]["DecideStep"] | null;
            email?: components["schemas"]["EmailStep"] | null;
            load?: components["schemas"]["LoadStep"] | null;
            split?: components["schemas"]["SplitStep"] | null;
            embed?: components["schemas"]["EmbedStep"] | null;
            index?: components["schemas"]["IndexStep"] | null;
            /** @description The step's id may stand beside its kind, as well as under it. */
            id?: string | null;
        };
        StepRecord: {
            /** @default other */
            kind: components["schemas"]["SpanKind"];
            /** @default null */
            id?: string | null;
            /**
             * @description The index of the step that this one belongs to, such as the `route` that led to it.
             * @default null
             */
            parent?: number | null;
            /**
             * Format: int32
             * @description The turn of a conversation that it belongs to, counted from 0.
             * @default null
             */
            turn?: number | null;
            /**
             * Format: int64
             * @description When the step began, in milliseconds after the execution did. Waits count. Release 0.1.0 did not record it.
             * @default null
             */
            startedMs?: number | null;
            /** @default  */
            input: string;
            /** @default null */
            output: string | null;
            /**
             * @description This is the hash of the whole output, where `output` is only its start or the titles of passages.
             * @default null
             */
            outputHash?: string | null;
            /** @default null */
            error?: string | null;
            /** @default null */
            model?: string | null;
            /**
             * Format: int32
             * @default 0
             */
            attempts: number;
            /**
             * @description `usage` and `ms` are those of the provider's reply, also when the reply now came from the cache.
             * @default {
             *       "inputTokens": null,
             *       "outputTokens": null,
             *       "costUsd": null,
             *       "calls": 0,
             *       "cachedCalls": 0
             *     }
             */
            usage?: components["schemas"]["Usage"];
            /**
             * Format: int64
             * @default 0
             */
            ms: number;
            /** @default false */
            cached?: boolean;
            /**
             * @description The model stopped at the step's `maxTokens`.
             * @default false
             */
            truncated?: boolean;
            /** @description What a stubbed effect would have sent. */
            wouldSend?: unknown;
            /** @default null */
            choice?: components["schemas"]["RouteChoice"] | null;
            /**
             * @description Why each model before `model` gave way to a reserve.
             * @default []
             */
            outages?: string[];
            /**
             * @description Another candidate of the stage did this step, and paid for it.
             * @default false
             */
            shared?: boolean;
            /**
             * @description What the model thought before it answered. It is never scored.
             * @default null
             */
            thinking?: string | null;
            /**
             * @description What a function printed.
             * @default null
             */
            log?: string | null;
        };
        StoredBudget: {
            /** Format: double */
            monthlyUsd?: number | null;
            action: components["schemas"]["BudgetAction"];
            revision: string;
        };
        StoredScoring: {
            /** Format: int32 */
            percent: number;
            evaluatorIds: string[];
            revision: string;
        };
        StreamOptions: {
            /** @description Any value but true counts as false. */
            include_usage?: boolean | null;
        };
        Streaming: {
            isStreaming: boolean;
        };
        SubmittedAnswer: {
            /** Format: int64 */
            position: number;
            /** Format: int32 */
            repeat: number;
            /** @description This is JSON in the form in which the command line stores an execution. Its scores are ignored. */
            execution: string;
            /** @description Whether a path with `toolCallsOptional` matched. */
            foundCalls?: boolean | null;
        };
        SubmittedAnswers: {
            answers: components["schemas"]["SubmittedAnswer"][];
        };
        /** @description What is absent stays as it is. */
        SuiteChange: {
            /** @default null */
            enabled?: boolean | null;
            /** @default null */
            datasetId?: string | null;
            /** @default null */
            evaluatorIds?: string[] | null;
            /**
             * Format: double
             * @default null
             */
            threshold?: number | null;
            /** @default null */
            count?: components["schemas"]["Count"] | null;
            /** @default null */
            noRegression?: components["schemas"]["NoRegression"] | null;
            /**
             * @description These replace all the rules on tags. So do `means`.
             * @default null
             */
            tags?: {
                [key: string]: number;
            } | null;
            /** @default null */
            means?: {
                [key: string]: number;
            } | null;
            /** @default null */
            judgeModel?: components["schemas"]["Model"] | null;
            /**
             * Format: int32
             * @default null
             */
            judgeSamples?: number | null;
            /** @default null */
            simulatorModel?: components["schemas"]["Model"] | null;
            /**
             * Format: int32
             * @default null
             */
            repeats?: number | null;
            /**
             * Format: double
             * @default null
             */
            caseThreshold?: number | null;
            /** @default null */
            locked?: boolean | null;
            /**
             * @description The server ignores this and the fields after it, so that what was read can be sent back.
             * @default null
             */
            block?: string | null;
            /** @default null */
            result?: components["schemas"]["GateResult"] | null;
            /** @default null */
            resultKind?: components["schemas"]["RunKind"] | null;
            /** @default null */
            revision?: string | null;
        };
        SuiteRun: {
            /** @description The version is `live` (the default), `draft` or a sha. */
            version?: string | null;
            /** @description The run asks recently failing rows first, and stops once the threshold is out of reach. */
            failFast?: boolean;
        };
        /** @description A report without its results, which are too many to hold. */
        Summary: {
            id: string;
            name: string;
            createdDate: string;
            status: components["schemas"]["RunStatus"];
            stopReason?: string | null;
            verdict: components["schemas"]["Verdict"];
            gate: components["schemas"]["Gate"];
            stage?: components["schemas"]["Stage"] | null;
            /** @description The run only compares, so `gate` does not apply and the verdict is undecided. */
            ungated?: boolean;
            /** @description It was to fail fast and did not finish, so the cases that it asked are no random sample. */
            stoppedEarly?: boolean;
            /** @description Filters left some of the suite's cases out, so the verdict is only about the others. */
            partial?: boolean;
            /** @description These say what was tested, such as the `commit` and the `branch`. */
            labels?: {
                [key: string]: string;
            };
            /** @description The run whose stored answers were scored. */
            regradeOf?: string | null;
            /** Format: int32 */
            repeats: number;
            /** Format: double */
            caseThreshold: number;
            /** @description What had to be inferred, and settings that may not do what their author expects. */
            notes: string[];
            variants: components["schemas"]["VariantSummary"][];
        };
        TagChange: {
            tag: string;
            pairs: components["schemas"]["Pairs"];
            /** Format: double */
            pValue: number;
            /**
             * Format: double
             * @description The p-value after Holm's correction for the number of tags. It decides the verdict.
             */
            correctedPValue: number;
            verdict: components["schemas"]["Change"];
        };
        TagSummary: {
            tag: string;
            cases: components["schemas"]["Counts"];
            interval: components["schemas"]["Interval"] | null;
        };
        /** @description A Jinja template. */
        Template: string;
        /**
         * @description How a connection's models mark thinking that stands in the text of a reply.
         * @enum {string}
         */
        Thinking: "tagged" | "unopened" | "kept";
        TokenUsage: {
            /** Format: int64 */
            prompt_tokens: number;
            /** Format: int64 */
            completion_tokens: number;
            /** Format: int64 */
            total_tokens: number;
        };
        /** @description A tool that the model may call, or an MCP server with several. */
        Tool: {
            name?: string | null;
            description?: string | null;
            parameters?: components["schemas"]["JsonSchema"] | null;
            /** @description OpenAI and Anthropic then hold the arguments to the schema themselves. */
            strict?: boolean | null;
            http?: components["schemas"]["HttpStep"] | null;
            command?: components["schemas"]["CommandStep"] | null;
            mcp?: components["schemas"]["McpServer"] | null;
            /** @description The model is offered only these tools of the MCP server. */
            only?: string[] | null;
            /** @description A test uses this result, and does not run the tool. It is a template that sees `args`. */
            stub?: unknown;
            /** @description The tool has no effect, so a test may run it. It is `true`, or for an MCP server a list of names. */
            readOnly?: unknown;
            /** @description A test may run the tool, though it has an effect. It is written as `readOnly` is. */
            safeInTests?: unknown;
            type?: components["schemas"]["OpenAiKind"] | null;
            function?: components["schemas"]["OpenAiFunction"] | null;
        };
        ToolCall: {
            id: string;
            name: string;
            arguments: unknown;
        };
        /** @description The result that a test gives to a call, in place of running the tool. */
        ToolMock: {
            name: string;
            /** @description The mock serves only calls that have at least these arguments. */
            arguments?: {
                [key: string]: unknown;
            };
            /** @description Text goes to the model as it is, and anything else as JSON. */
            result: unknown;
            isError?: boolean;
        };
        TraceView: {
            /** @description The trace id is hexadecimal. */
            id: string;
            applicationId: string;
            sessionId: string;
            revision: string;
            /** @description It is null if no span says what was asked. */
            input?: string | null;
            output?: string | null;
            failure?: components["schemas"]["Failure"] | null;
            /** @description The earlier turns, the question, the tool calls with their results, and the answer. */
            messages: components["schemas"]["Message"][];
            toolCalls: components["schemas"]["CallWithResult"][];
            /** @description Why the spans may not show all that was done. */
            gap?: string | null;
            usage: components["schemas"]["Usage"];
            /** Format: int64 */
            latencyMs: number;
            /** @description Each span comes after its parent. */
            spans: components["schemas"]["StepRecord"][];
            /** @description The answer is rated and saved under this id, as a hosted flow's is. */
            messageId?: string | null;
            createdDate: string;
        };
        /** @description The reply is the whole list, or one page of it if the request has `page` or `limit`. */
        TraceViewListing: components["schemas"]["TraceView"][] | components["schemas"]["TraceViewPage"];
        TraceViewPage: {
            /** Format: int64 */
            total: number;
            data: components["schemas"]["TraceView"][];
        };
        /** @description One message of the user, with the checks on what the application makes of it. */
        Turn: {
            input: string;
            expected?: string | null;
            /** @description These see only this turn. */
            evaluators?: components["schemas"]["Evaluator"][];
        };
        UploadState: {
            /** @description The run's id on this server. */
            id: string;
            /** @description The server has all of the run, and lists it. */
            isWhole: boolean;
        };
        UploadedCase: {
            case: string;
            executions: components["schemas"]["UploadedExecution"][];
        };
        UploadedCases: {
            /**
             * Format: int32
             * @description The position of the first case. Sending the same cases again changes nothing.
             */
            first: number;
            cases: components["schemas"]["UploadedCase"][];
        };
        UploadedExecution: {
            /** Format: int32 */
            variant: number;
            /** Format: int32 */
            repeat: number;
            execution: string;
        };
        Usage: {
            /**
             * Format: int64
             * @description The count includes cached input tokens.
             * @default null
             */
            inputTokens: number | null;
            /**
             * Format: int64
             * @description The count includes thinking tokens.
             * @default null
             */
            outputTokens: number | null;
            /**
             * Format: double
             * @default null
             */
            costUsd: number | null;
            /**
             * Format: int64
             * @description This counts the replies of models, also those from Evalgate's cache.
             * @default 0
             */
            calls: number;
            /**
             * Format: int64
             * @default 0
             */
            cachedCalls: number;
        };
        UsageGroup: components["schemas"]["UsageSum"] & {
            name: string;
            purpose: components["schemas"]["UsagePurpose"];
        };
        /**
         * @description What a call to a model was made for.
         * @enum {string}
         */
        UsagePurpose: "live" | "evaluation" | "scoring" | "judge";
        UsageRow: {
            day: string;
            flowId: string;
            flowName: string;
            model: string;
            purpose: components["schemas"]["UsagePurpose"];
            /** Format: int64 */
            calls: number;
            /** Format: int64 */
            inputTokens: number;
            /** Format: int64 */
            outputTokens: number;
            /**
             * Format: double
             * @description The cost covers the calls that had a price. It is null if none had.
             */
            costUsd?: number | null;
            /** Format: int64 */
            unpricedCalls: number;
        };
        UsageSum: {
            /** Format: int64 */
            calls: number;
            /** Format: int64 */
            inputTokens: number;
            /** Format: int64 */
            outputTokens: number;
            /** Format: int64 */
            tokens: number;
            /**
             * Format: double
             * @description The cost covers the calls that had a price. It is null if there were calls, and none had.
             */
            costUsd?: number | null;
            /** Format: int64 */
            unpricedCalls: number;
        };
        UsageTotals: {
            all: components["schemas"]["UsageSum"];
            judges: components["schemas"]["UsageSum"];
            /** @description All but the judges. */
            flowsAndTests: components["schemas"]["UsageSum"];
            /** @description There is a group for each purpose of each model, flow or day. */
            groups: components["schemas"]["UsageGroup"][];
            /** @description Every day up to the last that has calls, and at least a week of them. */
            days: components["schemas"]["DayTokens"][];
        };
        UsageView: {
            rows: components["schemas"]["UsageRow"][];
            totals: components["schemas"]["UsageTotals"];
            budget: components["schemas"]["BudgetView"];
        };
        VariantSummary: {
            name: string;
            verdict: components["schemas"]["Verdict"];
            /** @description The messages of `objections`. */
            reasons: string[];
            /** @description Why the variant did not pass. The objection that decides the verdict comes first. */
            objections: components["schemas"]["Objection"][];
            cases: components["schemas"]["Counts"];
            scores: components["schemas"]["Counts"];
            interval?: components["schemas"]["Interval"] | null;
            /** @description The tags are in alphabetical order. */
            byTag: components["schemas"]["TagSummary"][];
            /** @description Evaluators that have the same name count as one. */
            byEvaluator: components["schemas"]["EvaluatorSummary"][];
            /** Format: int64 */
            flaky: number;
            /**
             * Format: int64
             * @description Cases with no evaluator. They are among `cases.errored`.
             */
            unscored: number;
            /**
             * Format: int64
             * @description Answers that stopped at `maxTokens`.
             */
            truncated: number;
            /**
             * Format: int64
             * @description How many Errors were replaced by trying them again.
             */
            retried?: number;
            /**
             * Format: int64
             * @description The executions with an Error that an outage caused.
             */
            outages?: number;
            usage: components["schemas"]["Usage"];
            judgeUsage: components["schemas"]["Usage"];
            /** @description What the simulated users took. */
            simulatorUsage?: components["schemas"]["Usage"];
            reliability?: components["schemas"]["Reliability"] | null;
            /**
             * Format: double
             * @description The mean of the answers.
             */
            latencyMs?: number | null;
            metrics?: components["schemas"]["StageMetrics"] | null;
            baseline?: components["schemas"]["Comparison"] | null;
            againstFirst?: components["schemas"]["Comparison"] | null;
        };
        /**
         * @description Ordered from best to worst, so the verdict of several is their maximum.
         * @enum {string}
         */
        Verdict: "passed" | "undecided" | "failed";
        VersionHistory: {
            /** Format: int64 */
            total: number;
            liveSha?: string | null;
            /** @description The newest first. */
            versions: components["schemas"]["VersionView"][];
        };
        VersionRate: {
            sha: string;
            /** @description An answer passes if every evaluator does. */
            answers: components["schemas"]["Counts"];
            /**
             * Format: double
             * @description The share of them that passed, from 0 to 1.
             */
            rate: number;
            interval: components["schemas"]["Interval"];
            lastDate: string;
        };
        VersionView: {
            /**
             * Format: int64
             * @description Its place in the history, from 1. A rollback has an earlier sha under a new number.
             */
            number: number;
            sha: string;
            date: string;
            author: string;
            kind: components["schemas"]["ReleaseKind"];
            /** @description The run that let it through the gate, and where to read that. */
            runId?: string | null;
            runPath?: string | null;
            runKind?: components["schemas"]["RunKind"] | null;
            override?: components["schemas"]["Overridden"] | null;
        };
        WholeDataset: components["schemas"]["DatasetView"] & {
            /** Format: int64 */
            total: number;
            rows: components["schemas"]["RowView"][];
        };
        WholeEvaluation: components["schemas"]["EvaluationView"] & {
            /** @description `variants` and `results` are as in the JSON report. Each result has its steps. */
            variants: components["schemas"]["VariantSummary"][];
            notes: string[];
            /**
             * Format: int64
             * @description What `page` and `limit` count.
             */
            totalCases: number;
            results: components["schemas"]["ResultRow"][];
        };
        WholeVersion: components["schemas"]["VersionView"] & {
            flowData: components["schemas"]["Flow"];
            knowledgeSnapshotId?: string | null;
        };
        WorkspaceChange: {
            name?: string | null;
            defaultJudge?: components["schemas"]["Model"] | null;
        };
        WorkspaceSwitch: {
            workspaceId: string;
        };
        WorkspaceView: {
            id: string;
            name: string;
            defaultJudge?: string | null;
            /** @description The first workspace cannot be deleted. */
            isFirst: boolean;
            revision: string;
            createdDate: string;
        };
        /** @description The reply is the whole list, or one page of it if the request has `page` or `limit`. */
        WorkspaceViewListing: components["schemas"]["WorkspaceView"][] | components["schemas"]["WorkspaceViewPage"];
        WorkspaceViewPage: {
            /** Format: int64 */
            total: number;
            data: components["schemas"]["WorkspaceView"][];
        };
    };
    responses: never;
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type $defs = Record<string, never>;
export type operations = Record<string, never>;
