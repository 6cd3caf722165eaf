import { hasStatus, isClientError } from "../../api/client";
import type { Case, Decision, Review } from "../../api/types";
import { carriedOver, isSame, isSavedIn } from "./decisions";
import type { DraftStorage } from "./drafts";

export interface CaseServer {
  read: () => Promise<Case>;
  write: (review: Review) => Promise<Case>;
}

/** `signed` is the end: the page is on its way to the next case. */
export type Progress =
  | { is: "saved" | "saving" | "signing" | "signed" }
  | { is: "failed"; error: Error }
  | { is: "conflict"; theirs: Case };

export interface Work {
  saved: Case;
  /** At most one a landmark. Each stays here until the server has acknowledged it. */
  unsaved: Decision[];
  /** Whether the unsaved ones would outlast this page. */
  isStored: boolean;
  /** Whether the unsaved ones were placed blind. Such points never become the case's own by a conflict. */
  isBlindRead: boolean;
  /** The person pressed Sign, and the signature did not get through. */
  mustSignAgain: boolean;
  progress: Progress;
}

/** Saves one case's decisions, one request at a time, since each needs the revision that the last one made. */
export class SaveQueue {
  private work: Work;
  /** Sent again unchanged until it is answered, so that it can be recognised if it did arrive. */
  private sent: Decision[] = [];
  private isSending = false;
  private readonly listeners = new Set<() => void>();

  /** Takes up a draft where there is one. `retry` then sends it. */
  constructor(
    opened: Case,
    private readonly server: CaseServer,
    private readonly drafts: Pick<DraftStorage, "adopt" | "write">,
  ) {
    this.work = {
      saved: opened,
      unsaved: [],
      isStored: true,
      isBlindRead: opened.blind,
      mustSignAgain: false,
      progress: { is: "saved" },
    };
    this.adoptDraft();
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

  /** Sends what is unsaved: this page's work, or else what a closed tab has left. */
  retry() {
    if (this.work.progress.is === "saved") this.adoptDraft();
    if (this.work.unsaved.length > 0 && this.work.progress.is !== "conflict") void this.send();
  }

  /** A signature that fails is never repeated for the person: they sign again, on what they then see. */
  sign() {
    this.keep({ progress: { is: "signing" }, mustSignAgain: true });
    void this.send();
  }

  keepMine(theirs: Case) {
    if (theirs.blind !== this.work.isBlindRead) return;
    this.sent = [];
    const unsaved = this.work.unsaved.map((each) => carriedOver(each, theirs));
    this.keep({ saved: theirs, unsaved, progress: { is: "saving" } });
    this.retry();
  }

  takeTheirs(theirs: Case) {
    this.sent = [];
    this.keep({ saved: theirs, unsaved: [], isBlindRead: theirs.blind, progress: { is: "saved" } });
  }

  /** At the revision that it was made on, so that it overwrites nothing that was saved since. */
  private adoptDraft() {
    const draft = this.drafts.adopt();
    if (!draft) return;
    const { saved } = this.work;
    this.sent = draft.sent;
    this.keep({
      saved: { ...saved, revision: draft.revision },
      unsaved: draft.unsaved,
      isBlindRead: draft.blind ?? saved.blind,
      mustSignAgain: draft.mustSignAgain ?? false,
      progress: { is: "saving" },
    });
  }

  private async send() {
    if (this.isSending) return;
    this.isSending = true;
    let goesOn = true;
    while (goesOn && (this.work.unsaved.length > 0 || this.work.progress.is === "signing")) {
      goesOn = await this.sendUnsaved().then(
        () => true,
        (error: unknown) => this.recover(error as Error),
      );
    }
    this.isSending = false;
    if (goesOn && this.work.progress.is !== "signed") this.update({ progress: { is: "saved" } });
  }

  private async sendUnsaved() {
    const { saved, unsaved, progress, isBlindRead: blind } = this.work;
    if (this.sent.length === 0) this.sent = unsaved;
    this.keep({});
    const sign = progress.is === "signing" && this.notYetSent().length === 0;
    const answer = await this.server.write({ revision: saved.revision, landmarks: this.sent, sign, blind });
    this.acknowledge(answer, sign ? { progress: { is: "signed" }, mustSignAgain: false } : {});
  }

  private notYetSent() {
    return this.work.unsaved.filter((each) => !this.sent.some((sent) => isSame(sent, each)));
  }

  private acknowledge(saved: Case, change: Partial<Work>) {
    const unsaved = this.notYetSent();
    this.sent = [];
    this.keep({ saved, unsaved, ...change });
  }

  /** Whether saving can go on. */
  private async recover(error: Error): Promise<boolean> {
    const theirs = hasStatus(error, 409) ? await this.server.read().catch(() => null) : null;
    if (!theirs) {
      if (isClientError(error) && !hasStatus(error, 409) && !hasStatus(error, 401)) this.sent = [];
      this.update({ progress: { is: "failed", error } });
      return false;
    }
    const { saved, unsaved, isBlindRead } = this.work;
    const isSameKind = theirs.blind === isBlindRead || theirs.state === "signed";
    const areIn = (decisions: Decision[]) =>
      isSameKind && decisions.length > 0 && decisions.every((each) => isSavedIn(theirs, each));
    if (areIn(unsaved)) this.sent = unsaved;
    else if (theirs.revision !== saved.revision + 1 || !areIn(this.sent)) {
      this.update({ progress: { is: "conflict", theirs } });
      return false;
    }
    // An earlier try did arrive, and only its answer was lost.
    this.acknowledge(theirs, { progress: { is: "saving" } });
    return true;
  }

  /** Into the browser's storage before anything else, so that a tab may close at any moment. */
  private keep(change: Partial<Work>) {
    const { saved, unsaved, isBlindRead: blind, mustSignAgain } = { ...this.work, ...change };
    const draft = { revision: saved.revision, unsaved, sent: this.sent, blind, mustSignAgain };
    this.update({ ...change, isStored: this.drafts.write(unsaved.length > 0 ? draft : null) });
  }

  private update(change: Partial<Work>) {
    this.work = { ...this.work, ...change };
    for (const listener of this.listeners) listener();
  }
}
