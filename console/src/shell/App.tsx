import "./shell.css";
import { Wrench } from "lucide-react";
import { lazy, Suspense, useEffect } from "react";
import { Link, Redirect, Route, Switch, useLocation } from "wouter";
import { useStaleSinceMs } from "../api/freshness";
import { hasStatus, useToken } from "../api/http";
import { homeElsewhere, pagePath } from "../api/namespace";
import { unfit, useSession } from "../api/session";
import { ClusterPage } from "../cluster/ClusterPage";
import { WORKFLOW_TABS } from "../navigation/routes";
import { OperationsPage } from "../operations/OperationList";
import { OperationPage } from "../operations/OperationPage";
import { OverviewPage } from "../overview/OverviewPage";
import { RunList } from "../runs/RunList";
import { TriggersPage } from "../triggers/TriggersPage";
import { classes } from "../ui/classes";
import { Page } from "../ui/Page";
import { Loaded, Loading, NotFound } from "../ui/states";
import { Toasts } from "../ui/toasts";
import { useLastError } from "../ui/useLastError";
import { WorkflowsPage } from "../workbench/WorkflowsPage";
import { ErrorBoundary } from "./ErrorBoundary";
import { Outage } from "./Outage";
import { Sidebar } from "./Sidebar";
import { SignIn } from "./SignIn";

// These bring the graph and the code editor, which are most of the console's weight.
const WorkflowPage = lazy(() => import("../workbench/WorkflowPage"));
const RunPage = lazy(() => import("../runs/RunPage"));
const ConnectorsPage = lazy(() => import("../connectors/ConnectorsPage"));
const InboxPage = lazy(() => import("../approvals/InboxPage"));
const AccessPage = lazy(() => import("../access/AccessPage"));
const AuditPage = lazy(() => import("../access/AuditPage"));
const CredentialsPage = lazy(() => import("../credentials/CredentialsPage"));

/** The router's own parameters are only partly decoded, and a run's id may be any text. */
const subject = () => decodeURIComponent(pagePath().split("/")[2]!);

const NoSuchPage = () => <NotFound title="There is no such page" />;

function Pages() {
  return (
    <Switch>
      <Route path="/" component={OverviewPage} />
      <Route path="/workflows" component={WorkflowsPage} />
      <Route path="/workflows/:name/:tab?">
        {({ tab = "" }) => (WORKFLOW_TABS.includes(tab) ? <WorkflowPage name={subject()} tab={tab} /> : <NoSuchPage />)}
      </Route>
      <Route path="/runs">
        <Page
          title="Runs"
          summary="What your workflows are doing, and what they did."
          actions={
            <Link className="button" href="/operations">
              <Wrench /> Operations
            </Link>
          }
        >
          <RunList />
        </Page>
      </Route>
      <Route path="/runs/:id">{() => <RunPage id={subject()} />}</Route>
      <Route path="/operations" component={OperationsPage} />
      <Route path="/operations/:id">{() => <OperationPage id={subject()} />}</Route>
      <Route path="/inbox" component={InboxPage} />
      <Route path="/triggers" component={TriggersPage} />
      <Route path="/schedules">
        <Redirect to="/triggers" replace />
      </Route>
      <Route path="/connectors" component={ConnectorsPage} />
      <Route path="/credentials" component={CredentialsPage} />
      <Route path="/access" component={AccessPage} />
      <Route path="/audit" component={AuditPage} />
      <Route path="/cluster" component={ClusterPage} />
      <Route component={NoSuchPage} />
    </Switch>
  );
}

const REVOKED = "You were signed out: your token has been revoked, or the gateway no longer knows it.";
const ENDED = "Your session has ended.";

export function App() {
  const session = useSession();
  const refused = hasStatus(useLastError(session), 401);
  const hasToken = useToken(Boolean);
  const ended = hasToken ? REVOKED : session.data?.via === "sign-in" && ENDED;
  const reason = refused ? ended : session.data !== undefined && unfit(session.data);
  const signedOut = refused || reason !== false;
  const elsewhere = session.data && homeElsewhere(session.data);
  useEffect(() => {
    if (elsewhere) location.replace(elsewhere);
  }, [elsewhere]);
  const stale = useStaleSinceMs() !== undefined;
  const page = useLocation()[0].split("/", 3).join("/");
  return (
    <>
      <Outage linked={!signedOut && session.data !== undefined && page !== "/cluster"} />
      <div className="app">
        {signedOut ? (
          <SignIn reason={reason} />
        ) : (
          <Loaded query={session}>
            {(data) => (
              <>
                <Sidebar session={data} />
                <main className={classes(stale && "stale")}>
                  <ErrorBoundary key={page}>
                    <Suspense fallback={<Loading />}>
                      <Pages />
                    </Suspense>
                  </ErrorBoundary>
                </main>
              </>
            )}
          </Loaded>
        )}
        <Toasts />
      </div>
    </>
  );
}
