import "./runs.css";
import { Activity, SearchX } from "lucide-react";
import { useEffect, useState } from "react";
import { type Query, withQuery } from "../api/http";
import { pagePath } from "../api/namespace";
import { type RunSummary, useRunCount, useRuns } from "../api/runs";
import { useAddress } from "../navigation/address";
import { rememberRunList } from "../navigation/routes";
import { OperationDialog, type Proposal } from "../operations/OperationDialog";
import { OpenOperations } from "../operations/OperationList";
import { Button } from "../ui/Button";
import { dateTime, plural } from "../ui/format";
import { Card } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";
import type { Column } from "../ui/Table";
import { useNowMs } from "../ui/Time";
import { Causes } from "./Causes";
import { FAILURE_FILTERS, FILTERS } from "./filters";
import { startOf } from "./periods";
import { RunFilters } from "./RunFilters";
import { RunTable } from "./RunTable";
import { Selection } from "./Selection";

/** The API's tokens lead only to older pages, so the way back is remembered. */
const newerPages = new Map<string, string | undefined>();

export function RunList({ workflow }: { workflow?: string }) {
  const [params, change] = useAddress();
  const { page, ...chosen } = params;
  const since = useNowMs((nowMs) => startOf(params.period, nowMs));
  const endedSince = useNowMs((nowMs) => startOf(params.ended, nowMs));
  const given = Object.fromEntries(FILTERS.map((key) => [key, params[key]]));
  const filter = {
    ...given,
    ...(since && { since }),
    ...(endedSince && { endedSince }),
    ...(workflow && { workflow }),
  };
  const ofFailures = params.status === "error" || FAILURE_FILTERS.some((key) => params[key]);
  const seen =
    useRuns({ ...filter, pageSize: 50, pageToken: page }, { live: false }).data?.runs.flatMap(
      ({ error }) => error?.type ?? [],
    ) ?? [];
  const turn = (older: string | undefined) => {
    if (older) newerPages.set(older, page);
    change({ page: older ?? newerPages.get(page!) }, { step: true });
  };
  useEffect(rememberRunList);
  return (
    <>
      <RunFilters
        params={params}
        onChange={(changes) => change({ ...changes, page: "" })}
        oneWorkflow={workflow !== undefined}
        seenErrorTypes={seen}
      />
      <OpenOperations />
      {ofFailures && <Causes filter={filter} linkTo={(cause) => withQuery(pagePath(), { ...chosen, cause })} />}
      <Results
        key={JSON.stringify(chosen)}
        filter={filter}
        filtered={Object.keys(params).length > 0}
        pageToken={page}
        onTurn={turn}
      />
    </>
  );
}

interface ResultsProps {
  filter: Query;
  filtered: boolean;
  pageToken: string | undefined;
  /** To the older page with this token, or else to the newer one. */
  onTurn: (older?: string) => void;
}

function Results({ filter, filtered, pageToken, onTurn }: ResultsProps) {
  const [chosen, setChosen] = useState<RunSummary[]>([]);
  // Kept here, so that its dialog outlasts the ticks.
  const [proposal, setProposal] = useState<Proposal>();
  // Rows hold still while some are ticked.
  const page = useRuns({ ...filter, pageSize: 50, pageToken }, { live: chosen.length === 0 });
  const { runs = [], nextPageToken, searchedBackTo } = page.data ?? {};
  // A tick goes with its row, whatever takes that away, so that nothing is done to a run that is out of sight.
  const inSight = chosen.filter(({ workflowId }) => runs.some((run) => run.workflowId === workflowId));
  if (inSight.length < chosen.length) setChosen(inSight);
  // One page that holds them all needs no count, and a search is not made twice.
  const isWhole = !pageToken && !nextPageToken;
  const counted = useRunCount(filter, { enabled: page.data !== undefined && !isWhole && !searchedBackTo }).data;
  const total = isWhole ? { count: runs.length, exact: true } : counted;
  const ids = new Set(chosen.map(({ workflowId }) => workflowId));

  const ticks: Column<RunSummary> = {
    look: "narrow",
    title: (
      <input
        type="checkbox"
        aria-label="Select all"
        checked={ids.size > 0}
        onChange={() => setChosen(ids.size ? [] : runs)}
      />
    ),
    cell: (run) => (
      <input
        type="checkbox"
        aria-label={`Select ${run.workflowId}`}
        checked={ids.has(run.workflowId)}
        onChange={({ target }) =>
          setChosen(
            target.checked ? [...chosen, run] : chosen.filter(({ workflowId }) => workflowId !== run.workflowId),
          )
        }
      />
    ),
  };
  return (
    <Card>
      <header className="row wrap">
        {chosen.length ? (
          <Selection filter={filter} ticked={chosen} hasMore={!isWhole} onPropose={setProposal} />
        ) : (
          <>
            {page.data && total && <strong>{`${total.exact ? "" : "At least "}${plural(total.count, "run")}`}</strong>}
            {!filter.search && !searchedBackTo && (
              <span className="live muted small" data-tone={page.isError ? "red" : "green"}>
                {page.isError
                  ? "Not live"
                  : filter.endedSince || filter.endedUntil
                    ? "Live, last to end first"
                    : "Live, newest first"}
              </span>
            )}
            {searchedBackTo && (
              <span className="muted small">
                Looked back to {dateTime(searchedBackTo)}. Older goes on from there, and a workflow or a period helps.
              </span>
            )}
          </>
        )}
        <span className="grow" />
        <Button small disabled={!pageToken && "These are the newest."} onClick={() => onTurn()}>
          {pageToken && !newerPages.has(pageToken) ? "Newest" : "Newer"}
        </Button>
        <Button
          small
          busy={page.isPlaceholderData}
          disabled={!nextPageToken && "There are no older ones."}
          onClick={() => onTurn(nextPageToken)}
        >
          Older
        </Button>
      </header>
      <Loaded query={page}>
        {() => {
          if (runs.length) return <RunTable runs={runs} lead={[ticks]} />;
          if (searchedBackTo) return <Empty icon={SearchX} title="No run matches so far" />;
          if (filtered) return <Empty icon={SearchX} title="No run matches these filters" />;
          return (
            <Empty icon={Activity} title="No runs yet">
              Press Run in the editor, or call a workflow's webhook. Runs appear here as they start.
            </Empty>
          );
        }}
      </Loaded>
      {proposal && <OperationDialog proposal={proposal} onClose={() => setProposal(undefined)} />}
    </Card>
  );
}
