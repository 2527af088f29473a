import { useMutation, type UseMutationOptions } from "@tanstack/react-query";
import { useEffect, useRef } from "react";
import { toast, toastError } from "./toasts";

let clickHasActed = false;

// A quick action is over before the second half of a double click, which would repeat it or hit what its dialog hid.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail <= 1) clickHasActed = false;
    if (!clickHasActed) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

interface Options<Result, Argument> extends Omit<UseMutationOptions<Result, Error, Argument>, "onSuccess"> {
  /** A toast for its success, which is shown wherever the person has gone meanwhile. */
  report?: (result: Result) => string;
  /** Skipped once its dialog or page is gone. What must happen anyway, such as a refresh, belongs in `mutationFn`. */
  onSuccess?: (result: Result) => void;
}

/** `useMutation` for whatever a person sets off. It acts once for a double click, and never while it is under way. */
export function useAction<Result, Argument = void>({ report, onSuccess, ...options }: Options<Result, Argument>) {
  // `isPending` turns true only with the next render, which a second click or key may beat.
  const underWay = useRef(false);
  const shown = useRef(false);
  useEffect(() => {
    shown.current = true;
    return () => void (shown.current = false);
  }, []);
  const mutation = useMutation<Result, Error, Argument>({
    // A dialog that was closed meanwhile can no longer show its failure.
    onError: (error) => shown.current || toastError(error),
    ...options,
    onSuccess(result) {
      if (report) toast(report(result));
      if (shown.current) onSuccess?.(result);
    },
    onSettled(...outcome) {
      underWay.current = false;
      return options.onSettled?.(...outcome);
    },
  });
  const mutate = (argument: Argument) => {
    if (underWay.current) return;
    underWay.current = clickHasActed = true;
    mutation.mutate(argument);
  };
  return { ...mutation, mutate };
}
