import type { Usage } from "../api/runs";
import { count } from "../ui/format";

/** A small cost keeps its first digits, so that it never reads as free. */
export function costText({ costUsd }: Usage): string {
  if (costUsd === null) return "cost unknown";
  const digits = costUsd > 0 && costUsd < 0.1 ? { maximumSignificantDigits: 2 } : {};
  return costUsd.toLocaleString("en", { style: "currency", currency: "USD", ...digits });
}

export const tokensText = (usage: Usage) => `${count(usage.inputTokens)} tokens in, ${count(usage.outputTokens)} out`;
export const usageText = (usage: Usage) => `${tokensText(usage)}, ${costText(usage)}`;
