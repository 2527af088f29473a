import { useMutation, type UseMutationOptions } from "@tanstack/react-query";
import { useEffect, useRef } from "react";
import { toastError } from "./toasts";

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

/** `useMutation` for whatever a person sets off. It acts once for a double click, and never while it is under way. */
export function useAction<Result, Argument = void>(options: UseMutationOptions<Result, Error, Argument>) {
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
