import { useLayoutEffect, useRef } from "react";
import { navigate, useLocationProperty } from "wouter/use-browser-location";
import { type Query, withQuery } from "../api/http";

const address = () => location.pathname + location.search;

/**
 * What a page shows (its filters, its period, what is picked) lives in its address, so that Back, a reload and a
 * link all give the same view. A change replaces the address, unless it is a `step` for Back to undo.
 */
export function useAddress() {
  // The router's own copy is partly decoded, and a value may be any text.
  const search = useLocationProperty(() => location.search);
  const params: Partial<Record<string, string>> = Object.fromEntries(new URLSearchParams(search));
  const change = (changes: Query, { step = false } = {}) =>
    navigate(withQuery(location.pathname, { ...params, ...changes }), { replace: !step });
  return [params, change] as const;
}

const scrolled = new Map<string, number>();
let wentBack = false;
addEventListener("popstate", () => (wentBack = true), { capture: true });
addEventListener("pushState", () => (wentBack = false));

/** Props for a page's scrolling element, which Back then returns to where it was. */
export function useScrollMemory() {
  const ref = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (wentBack) ref.current!.scrollTop = scrolled.get(address()) ?? 0;
  }, []);
  const remember = () => scrolled.set(address(), ref.current!.scrollTop);
  // A scroll is reported a frame late, when a click may already have left the page.
  return { ref, onScroll: remember, onClickCapture: remember };
}
