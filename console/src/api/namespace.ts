/** The namespace is part of the page's address, so a link or a second tab keeps its own. Changing it loads the page anew. */
const DEFAULT_NAMESPACE = "default";

export const NAMESPACE = /^\/ns\/([a-z0-9_-]+)(?:\/|$)/.exec(location.pathname)?.[1] ?? DEFAULT_NAMESPACE;

export const baseOf = (namespace: string) => (namespace === DEFAULT_NAMESPACE ? "" : `/ns/${namespace}`);

/** What comes before every page's path. The router adds it to its links. */
export const BASE = baseOf(NAMESPACE);

/** The current page's path as the router takes it, with nothing decoded. */
export const pagePath = () => location.pathname.slice(BASE.length) || "/";

/** The path of a public address, such as a webhook's. `name` is escaped already. */
export const publicPath = (surface: string, name: string) => `/${surface}/${BASE && `${NAMESPACE}/`}${name}`;

/** Where to take someone who has no part in this namespace, but has in another. */
export function homeElsewhere({ namespaces }: { namespaces?: Record<string, unknown> }): string | undefined {
  const own = Object.keys(namespaces ?? {});
  return own.length && !own.includes("*") && !own.includes(NAMESPACE) ? `${baseOf(own[0]!)}/` : undefined;
}
