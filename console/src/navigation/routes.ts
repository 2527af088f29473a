import { path, type Query, withQuery } from "../api/http";
import { pagePath } from "../api/namespace";

export const WORKFLOW_TABS = ["", "runs", "versions", "triggers", "variables"];

export const workflowPage = (name: string, tab = "") => path`/workflows/${name}` + (tab && `/${tab}`);
export const runPage = (id: string) => path`/runs/${id}`;
export const runsPage = (filter: Query) => withQuery("/runs", filter);
export const operationPage = (id: string) => path`/operations/${id}`;
export const inboxPage = (view: Query) => withQuery("/inbox", view);

let lastList = "/runs";

/** A run's page leads back to the list as it was last seen, with its filters and its page. */
export const lastRunList = () => lastList;
export function rememberRunList() {
  lastList = pagePath() + location.search;
}
