import { useQuery } from "@tanstack/react-query";
import { call } from "./http";

export interface Incident {
  id: string;
  message: string;
  since: string;
}

interface Rule {
  workflow: string;
  id: string;
  active: boolean;
  incidents: Incident[];
}

/** The alert rules that are on and have open incidents. */
export const useRaisedRules = () =>
  useQuery({
    queryKey: ["triggers", "raised", true],
    queryFn: async () =>
      (await call<{ triggers: Rule[] }>("GET", "/triggers")).triggers.filter(
        ({ active, incidents }) => active && incidents.length > 0,
      ),
    refetchInterval: 15_000,
  });
