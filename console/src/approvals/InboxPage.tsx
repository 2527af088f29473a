import "./approvals.css";
import { ArrowLeft, ArrowRight, Inbox, X } from "lucide-react";
import { Link } from "wouter";
import { type Approval, useApprovals, useInbox } from "../api/approvals";
import { useAddress } from "../navigation/address";
import { inboxPage } from "../navigation/routes";
import { Button } from "../ui/Button";
import { classes } from "../ui/classes";
import { count } from "../ui/format";
import { Select } from "../ui/inputs";
import { Card, Page } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";
import { Time } from "../ui/Time";
import { Question } from "./Question";

const PAGE_SIZE = 25;

function Summary({ approval: { title, workflow, openedAt, dueAt } }: { approval: Approval }) {
  return (
    <>
      <strong>{title}</strong>
      <span className="muted small">
        {workflow} · <Time at={openedAt} />
        {dueAt && (
          <>
            {" "}
            · closes <Time at={dueAt} />
          </>
        )}
      </span>
    </>
  );
}

export default function InboxPage() {
  const [params, change] = useAddress();
  const { id, workflow = "", run, page } = params;
  const list = useApprovals({ workflow, workflowId: run, pageSize: PAGE_SIZE, pageToken: page });
  const asking = (useInbox().data ?? []).map(
    (each) => [each.workflow, `${each.workflow} (${count(each.count)})`] as const,
  );
  const others = list.data?.approvals ?? [];
  const next = others[others.findIndex((each) => each.id === id) + 1];
  const filters = run ? (
    <Button icon={X} onClick={() => change({ run: "", page: "" })}>
      Only one run's
    </Button>
  ) : (
    <Select
      label="Workflow"
      className="input auto"
      value={workflow}
      options={[["", "All workflows"], ...asking]}
      onChange={(chosen) => change({ workflow: chosen, page: "" })}
    />
  );
  return (
    <Page title="Inbox" summary="What runs are waiting for someone to decide, oldest first." actions={filters}>
      <div className={classes("inbox", id && "picked")}>
        <Card>
          <Loaded query={list}>
            {({ approvals, nextPageToken }) => (
              <>
                {approvals.length === 0 && (
                  <Empty icon={Inbox} title={page ? "No more are open" : "Nothing to decide"}>
                    A run that reaches an Approval node asks here.
                  </Empty>
                )}
                {approvals.map((approval) => (
                  <Link
                    key={approval.id}
                    className="inbox-item"
                    href={inboxPage({ ...params, id: approval.id })}
                    aria-current={approval.id === id}
                  >
                    <Summary approval={approval} />
                  </Link>
                ))}
                {(page || nextPageToken) && (
                  <div className="row padded">
                    <Button
                      small
                      disabled={!page && "These are the oldest."}
                      onClick={() => change({ page: "" }, { step: true })}
                    >
                      Oldest
                    </Button>
                    <Button
                      small
                      disabled={!nextPageToken && "These are the newest."}
                      onClick={() => change({ page: nextPageToken }, { step: true })}
                    >
                      Newer
                    </Button>
                  </div>
                )}
              </>
            )}
          </Loaded>
        </Card>
        {id && (
          <section className="card padded stack" aria-label="Approval">
            <div className="row">
              <Link className="button ghost small" href={inboxPage({ ...params, id: "" })}>
                <ArrowLeft />
                All
              </Link>
              <span className="grow" />
              {next && (
                <Link className="button ghost small" href={inboxPage({ ...params, id: next.id })}>
                  Next
                  <ArrowRight />
                </Link>
              )}
            </div>
            <Question key={id} id={id} />
          </section>
        )}
      </div>
    </Page>
  );
}
