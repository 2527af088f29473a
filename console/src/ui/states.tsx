import type { UseQueryResult } from "@tanstack/react-query";
import { CircleAlert, LoaderCircle, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import type { Tone } from "./Badge";
import { Button } from "./Button";
import { Tile } from "./Tile";
import { type Attempted, useLastError } from "./useLastError";

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  tone?: Tone;
  action?: ReactNode;
  children?: ReactNode;
}

export function Empty({ icon, title, tone, action, children }: EmptyProps) {
  return (
    <div className="state">
      <Tile large icon={icon} tone={tone} />
      <h2>{title}</h2>
      {children && <p>{children}</p>}
      {action}
    </div>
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
