import { accountPage } from "./account/settings.js";
import { datasetPage, datasetsPage } from "./datasets/pages.js";
import { comparePage } from "./evaluations/compare.js";
import { evaluationsPage } from "./evaluations/list.js";
import { resultPage } from "./evaluations/result.js";
import { stageDatasetsPage, stageRunsPage } from "./evaluations/stages.js";
import { evaluatorsPage } from "./evaluators/page.js";
import { flowPage } from "./flows/flow.js";
import { flowsPage } from "./flows/list.js";
import { FLOW_VIEWS, can } from "./lib/access.js";
import { session } from "./lib/api.js";
import { calibrationPage } from "./reviews/calibration.js";
import { reviewPage } from "./reviews/queue.js";
import { auditPage } from "./workspace/audit.js";
import { connectionsPage } from "./workspace/connections.js";
import { keysPage } from "./workspace/keys.js";
import { basePage, knowledgePage } from "./workspace/knowledge.js";
import { membersPage } from "./workspace/members.js";
import { usagePage } from "./workspace/usage.js";

/**
 * `needs` lists permissions, of which one is enough. A route with `menu` is in the sidebar.
 * @typedef {{path: string, draw: (visit: Visit) => Promise<Child>, needs?: Permission[],
 *   menu?: [group: string, label: string, icon: import("./ui/icons.js").IconName]}} Route
 */

/** @type {Permission[]} */
const RUNS = ["evaluations:view"];

/** @type {Route[]} */
const ROUTES = [
  { path: "/flows", draw: flowsPage, needs: FLOW_VIEWS, menu: ["Build", "Flows", "flow"] },
  { path: "/flows/*", draw: flowPage, needs: FLOW_VIEWS },
  { path: "/flows/*/*", draw: flowPage, needs: FLOW_VIEWS },
  { path: "/knowledge", draw: knowledgePage, needs: ["knowledge:view"], menu: ["Build", "Knowledge", "book"] },
  { path: "/knowledge/*", draw: basePage, needs: ["knowledge:view"] },
  { path: "/connections", draw: connectionsPage, needs: ["credentials:view"], menu: ["Build", "Connections", "plug"] },
  { path: "/datasets", draw: datasetsPage, needs: ["datasets:view"], menu: ["Test", "Datasets", "dataset"] },
  { path: "/datasets/*", draw: datasetPage, needs: ["datasets:view"] },
  { path: "/evaluators", draw: evaluatorsPage, needs: ["evaluators:view"], menu: ["Test", "Evaluators", "evaluator"] },
  { path: "/evaluators/*", draw: calibrationPage, needs: RUNS },
  { path: "/evaluators/*/review", draw: reviewPage, needs: ["evaluations:update"] },
  { path: "/evaluations", draw: evaluationsPage, needs: RUNS, menu: ["Test", "Test runs", "evaluation"] },
  { path: "/evaluations/*", draw: resultPage, needs: RUNS },
  { path: "/compare", draw: comparePage, needs: RUNS, menu: ["Test", "Compare runs", "compare"] },
  { path: "/eval", draw: stageRunsPage, needs: RUNS, menu: ["Test", "Compare models", "chart"] },
  { path: "/eval/datasets", draw: stageDatasetsPage, needs: ["datasets:view"] },
  { path: "/eval/*", draw: resultPage, needs: RUNS },
  {
    path: "/members",
    draw: membersPage,
    needs: ["users:manage", "roles:manage"],
    menu: ["Workspace", "Members and roles", "person"],
  },
  { path: "/keys", draw: keysPage, needs: ["apikeys:view"], menu: ["Workspace", "API keys", "key"] },
  { path: "/usage", draw: usagePage, needs: ["usage:view"], menu: ["Workspace", "Usage and budget", "gauge"] },
  { path: "/audit", draw: auditPage, needs: ["audit:view"], menu: ["Workspace", "Audit log", "list"] },
  { path: "/settings", draw: accountPage, menu: ["Workspace", "Settings", "sliders"] },
];

/** @param {string} path */
export function findRoute(path) {
  for (const route of ROUTES) {
    const match = path.match(`^${route.path.replaceAll("*", "([\\w-]+)")}/?$`);
    if (match) return { ...route, parts: match.slice(1) };
  }
  return null;
}

export const menu = () =>
  ROUTES.filter((route) => route.menu && (route.needs ? can(...route.needs) : !session.isViewer));

export const home = () => menu()[0].path;
