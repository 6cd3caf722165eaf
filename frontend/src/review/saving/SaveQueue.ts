import { hasStatus } from "../../api/client";
import type { Case, Decision, Review } from "../../api/types";
import { carriedOver, isSavedIn } from "./decisions";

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
  progress: Progress;
}

/** Saves one case's decisions, one request at a time, since each needs the revision that the last one made. */
export class SaveQueue {
  private work: Work;
  private isSending = false;
  private readonly listeners = new Set<() => void>();

  constructor(
    saved: Case,
    private readonly server: CaseServer,
  ) {
    this.work = { saved, unsaved: [], progress: { is: "saved" } };
  }

  snapshot = () => this.work;

  subscribe = (listener: () => void) => {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  };

  decide(decision: Decision) {
    this.update({ unsaved: [...this.work.unsaved.filter(({ name }) => name !== decision.name), decision] });
    this.save();
  }

  save() {
    this.update({ progress: { is: "saving" } });
    void this.send();
  }

  /** A signature that fails is never repeated for the person: they sign again, on what they then see. */
  sign() {
    this.update({ progress: { is: "signing" } });
    void this.send();
  }

  keepMine(theirs: Case) {
    this.update({ saved: theirs, unsaved: this.work.unsaved.map((each) => carriedOver(each, theirs)) });
    this.save();
  }

  takeTheirs(theirs: Case) {
    this.update({ saved: theirs, unsaved: [], progress: { is: "saved" } });
  }

  private async send() {
    if (this.isSending) return;
    this.isSending = true;
    try {
      while (this.hasMoreToSend()) await this.sendUnsaved();
      this.update({ progress: { is: "saved" } });
    } catch (error) {
      await this.recover(error as Error);
    } finally {
      this.isSending = false;
    }
  }

  private hasMoreToSend() {
    const { saved, unsaved, progress } = this.work;
    return unsaved.length > 0 || (progress.is === "signing" && saved.state !== "signed");
  }

  private async sendUnsaved() {
    const { saved, unsaved: sent, progress } = this.work;
    const review = { revision: saved.revision, landmarks: sent, sign: progress.is === "signing" };
    const answered = await this.server.write(review);
    this.update({ saved: answered, unsaved: this.work.unsaved.filter((each) => !sent.includes(each)) });
  }

  private async recover(error: Error) {
    const theirs = hasStatus(error, 409) ? await this.server.read().catch(() => null) : null;
    const { unsaved } = this.work;
    if (!theirs) this.update({ progress: { is: "failed", error } });
    // An earlier try did arrive, and only its answer was lost.
    else if (unsaved.length > 0 && unsaved.every((each) => isSavedIn(theirs, each))) this.takeTheirs(theirs);
    else this.update({ progress: { is: "conflict", theirs } });
  }

  private update(change: Partial<Work>) {
    this.work = { ...this.work, ...change };
    for (const listener of this.listeners) listener();
  }
}
