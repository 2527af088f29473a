import type { UseQueryResult } from "@tanstack/react-query";
import { CircleAlert, LoaderCircle, type LucideIcon, SearchX } from "lucide-react";
import type { ReactNode } from "react";
import { hasStatus } from "../api/http";
import type { Tone } from "./Badge";
import { Button } from "./Button";
import { Notice } from "./Notice";
import { Title } from "./Page";
import { Tile } from "./Tile";
import { type Attempted, useLastError } from "./useLastError";

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  tone?: Tone;
  heading?: "h1" | "h2";
  action?: ReactNode;
  children?: ReactNode;
}

export function Empty({ icon, title, tone, heading: Heading = "h2", action, children }: EmptyProps) {
  return (
    <div className="state">
      <Tile large icon={icon} tone={tone} />
      <Heading>{title}</Heading>
      {children && <p>{children}</p>}
      {action}
    </div>
  );
}

/** A whole page, for an address that leads nowhere. */
export function NotFound(props: Pick<EmptyProps, "title" | "action" | "children">) {
  return (
    <>
      <Title text={props.title} />
      <Empty icon={SearchX} heading="h1" {...props} />
    </>
  );
}

export function Loading() {
  return (
    <div className="state loading" role="status" aria-label="Loading">
      <LoaderCircle className="spin" />
    </div>
  );
}

export function Failed({ error, retry }: { error: Error; retry: () => void }) {
  return (
    <Empty
      icon={CircleAlert}
      tone="red"
      title="This could not be loaded"
      action={<Button onClick={retry}>Try again</Button>}
    >
      {error.message}
    </Empty>
  );
}

interface LoadedProps<T> {
  query: Pick<UseQueryResult<T>, "data" | "error"> & Attempted & { refetch: () => unknown };
  children: (data: T) => ReactNode;
}

/** Shows a query's data, which stays in view while a refresh fails: the outage notice then gives its age. */
export function Loaded<T>({ query, children }: LoadedProps<T>) {
  const error = useLastError(query);
  if (query.data !== undefined) return children(query.data);
  return error ? <Failed error={error} retry={() => query.refetch()} /> : <Loading />;
}

/** For a part that is hidden while it is empty, where a failure would pass for "there are none". */
export function LoadFailure({ what, query }: { what: string } & Pick<LoadedProps<unknown>, "query">) {
  const error = useLastError(query);
  // What a role may not see is simply left out.
  if (query.data !== undefined || !error || hasStatus(error, 403)) return null;
  return (
    <Notice
      tone="amber"
      actions={
        <Button small onClick={() => query.refetch()}>
          Try again
        </Button>
      }
    >
      <strong>{what} could not be loaded.</strong> {error.message}
    </Notice>
  );
}
