import { useState } from "react";

export interface Attempted {
  data: unknown;
  error: Error | null;
  errorUpdateCount?: number;
}

/** A query without data forgets its error each time it tries again, which would make the page flicker. */
export function useLastError({ data, error, errorUpdateCount }: Attempted): Error | null {
  const [last, setLast] = useState(error);
  if (error && error !== last) setLast(error);
  return error ?? (data === undefined && errorUpdateCount ? last : null);
}
