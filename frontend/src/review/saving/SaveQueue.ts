import { hasStatus, isRefusal } from "../../api/client";
import type { Case, Decision, Review } from "../../api/types";
import { carriedOver, isSame, isSavedIn } from "./decisions";
import type { Shelf } from "./drafts";

export interface CaseServer {
  read: () => Promise<Case>;
  write: (review: Review) => Promise<Case>;
}

export type Progress =
  { is: "saved" | "saving" | "signing" } | { is: "failed"; error: Error } | { is: "conflict"; theirs: Case };

export interface Work {
  saved: Case;
  /** At most one a landmark. Each stays here until the server has acknowledged it. */
  unsaved: Decision[];
  /** Whether the unsaved ones would outlast this page. */
  isShelved: boolean;
  progress: Progress;
}

/** Saves one case's decisions, one request at a time, since each needs the revision that the last one made. */
export class SaveQueue {
  private work: Work;
  /** Sent again unchanged until it is answered, so that it can be recognised if it did arrive. */
  private sent: Decision[];
  private isSending = false;
  private isBlindRead: boolean;
  private readonly listeners = new Set<() => void>();

  /** Takes up a draft where there is one, at the revision that it was made on. `retry` then sends it. */
  constructor(
    opened: Case,
    private readonly server: CaseServer,
    private readonly shelf: Shelf,
  ) {
    const draft = shelf.read();
    const { revision = opened.revision, unsaved = [], sent = [] } = draft ?? {};
    this.sent = sent;
    this.isBlindRead = opened.blind;
    this.work = {
      saved: { ...opened, revision },
      unsaved,
      isShelved: true,
      progress: { is: draft ? "saving" : "saved" },
    };
  }

  snapshot = () => this.work;

  subscribe = (listener: () => void) => {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  };

  decide(decision: Decision) {
    const { unsaved, progress } = this.work;
    this.keep({
      unsaved: [...unsaved.filter(({ name }) => name !== decision.name), decision],
      // Trouble stays in view until a save gets through.
      progress: progress.is === "saved" ? { is: "saving" } : progress,
    });
    this.retry();
  }

  retry() {
    if (this.work.unsaved.length > 0 && this.work.progress.is !== "conflict") void this.send();
  }

  /** A signature that fails is never repeated for the person: they sign again, on what they then see. */
  sign() {
    this.update({ progress: { is: "signing" } });
    void this.send();
  }

  /** A second opinion leaves the case open. Signing once more would sign the case itself. */
  isSigned() {
    const { state, blind } = this.work.saved;
    return state === "signed" || (this.isBlindRead && !blind);
  }

  keepMine(theirs: Case) {
    this.isBlindRead = theirs.blind;
    this.sent = [];
    const unsaved = this.work.unsaved.map((each) => carriedOver(each, theirs));
    this.keep({ saved: theirs, unsaved, progress: { is: "saving" } });
    this.retry();
  }

  takeTheirs(theirs: Case) {
    this.isBlindRead = theirs.blind;
    this.sent = [];
    this.keep({ saved: theirs, unsaved: [], progress: { is: "saved" } });
  }

  private async send() {
    if (this.isSending) return;
    this.isSending = true;
    let goesOn = true;
    while (goesOn && this.hasMoreToSend()) {
      goesOn = await this.sendUnsaved().then(
        () => true,
        (error: unknown) => this.recover(error as Error),
      );
    }
    this.isSending = false;
    if (goesOn) this.update({ progress: { is: "saved" } });
  }

  private hasMoreToSend() {
    const { unsaved, progress } = this.work;
    return unsaved.length > 0 || (progress.is === "signing" && !this.isSigned());
  }

  private async sendUnsaved() {
    const { saved, unsaved, progress } = this.work;
    if (this.sent.length === 0) this.sent = unsaved;
    this.keep({});
    const sign = progress.is === "signing" && this.notYetSent().length === 0;
    this.acknowledge(await this.server.write({ revision: saved.revision, landmarks: this.sent, sign }));
  }

  private notYetSent() {
    return this.work.unsaved.filter((each) => !this.sent.some((sent) => isSame(sent, each)));
  }

  private acknowledge(saved: Case) {
    const unsaved = this.notYetSent();
    this.sent = [];
    this.keep({ saved, unsaved });
  }

  /** Whether saving can go on. */
  private async recover(error: Error): Promise<boolean> {
    const theirs = hasStatus(error, 409) ? await this.server.read().catch(() => null) : null;
    if (!theirs) {
      if (isRefusal(error) && !hasStatus(error, 409) && !hasStatus(error, 401)) this.sent = [];
      this.update({ progress: { is: "failed", error } });
      return false;
    }
    const { saved, unsaved } = this.work;
    const areIn = (decisions: Decision[]) =>
      decisions.length > 0 && decisions.every((each) => isSavedIn(theirs, each));
    if (areIn(unsaved)) this.sent = unsaved;
    else if (theirs.revision !== saved.revision + 1 || !areIn(this.sent)) {
      this.update({ progress: { is: "conflict", theirs } });
      return false;
    }
    // An earlier try did arrive, and only its answer was lost.
    this.update({ progress: { is: "saving" } });
    this.acknowledge(theirs);
    return true;
  }

  /** Onto the shelf before anything else, so that a tab may close at any moment. */
  private keep(change: Partial<Work>) {
    const { saved, unsaved } = { ...this.work, ...change };
    const draft = unsaved.length > 0 ? { revision: saved.revision, unsaved, sent: this.sent } : null;
    this.update({ ...change, isShelved: this.shelf.write(draft) });
  }

  private update(change: Partial<Work>) {
    this.work = { ...this.work, ...change };
    for (const listener of this.listeners) listener();
  }
}
