import { Component, type ReactNode, useEffect } from "react";
import { useServices } from "../api/services";
import { Failed } from "../ui/states";

/** Also catches a page's script that could not be fetched, or is gone since an upgrade. A reload mends both. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { error?: Error }> {
  state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  render() {
    return this.state.error ? <Broken error={this.state.error} /> : this.props.children;
  }
}

function Broken({ error }: { error: Error }) {
  useEffect(
    () =>
      useServices.subscribe(([gateway], [before]) => {
        if (before?.state === "down" && gateway?.state === "up") location.reload();
      }),
    [],
  );
  return <Failed error={error} retry={() => location.reload()} />;
}
