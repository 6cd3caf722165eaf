import { createContext, type MouseEvent, type ReactNode, type Ref, use, useRef, useState } from "react";
import * as Aria from "react-aria-components";

/** Runs one action at a time. The lock is a ref, since a second press can come before the next render. */
export function useSingleAction() {
  const isLocked = useRef(false);
  const [isPending, setPending] = useState(false);
  async function run(action: () => unknown) {
    if (isLocked.current) return;
    const result = action();
    if (!(result instanceof Promise)) return;
    setPending((isLocked.current = true));
    await result.finally(() => setPending((isLocked.current = false)));
  }
  return [isPending, run] as const;
}

/** Whether the form around a submit button is waiting for its response. */
export const FormPending = createContext(false);

interface Props extends Omit<Aria.ButtonProps, "onPress" | "onClick" | "isPending"> {
  /** If it returns a promise, the button takes no press until that settles. */
  onPress?: (event: MouseEvent) => unknown;
  /** A request to send in place of `onPress`. The caller shows its `error`. */
  mutation?: { mutateAsync: () => Promise<unknown> };
  /** Counts both clicks of a double click, as for zoom or undo. */
  repeats?: boolean;
  title?: string;
  ref?: Ref<HTMLButtonElement>;
}

/** A button that cannot fire twice. */
export function Button({ onPress, mutation, repeats, title, ...props }: Props) {
  const [isRunning, run] = useSingleAction();
  const isFormPending = use(FormPending) && props.type === "submit";

  function press(event: MouseEvent) {
    // By the second click, the button may have a new meaning, or another may lie under the pointer.
    if (event.detail > 1 && !repeats) event.preventDefault();
    else void run(() => (mutation ? mutation.mutateAsync().catch(() => null) : onPress?.(event)));
  }

  return (
    <Aria.Button
      {...props}
      // Only `onClick` tells the click count.
      onClick={press}
      // `isPending` would leave an announcement behind that has no name once a dialog has closed.
      aria-disabled={isRunning || isFormPending || undefined}
      render={(attributes) => <button {...attributes} title={title} />}
    />
  );
}

/** Text that shows `tip` on hover, on keyboard focus and on a tap. */
export function Tooltip({ tip, children }: { tip: ReactNode; children: ReactNode }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <Aria.TooltipTrigger delay={300} isOpen={isOpen} onOpenChange={setOpen} shouldCloseOnPress={false}>
      <Aria.Button className="has-tooltip" onPress={() => setOpen(true)}>
        {children}
      </Aria.Button>
      <Aria.Tooltip className="tooltip" offset={6}>
        {tip}
      </Aria.Tooltip>
    </Aria.TooltipTrigger>
  );
}
