import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { createPortal } from "react-dom";
import { Link } from "react-router";
import { unwrap, api } from "../api/client";
import type { components } from "../api/schema";
import { Dialog, ErrorNotice, formatDateTime, Notice, pluralise, toSentence } from "../ui";
import { howFar } from "./ErasureProgress";

type DeliveryProblem = components["schemas"]["DeliveryProblem"];

const EVERY_MS = 30_000;

/** What an admin must see to, in any project. It is in the header, so they see it on every page. */
export function Problems() {
  const [isOpen, setOpen] = useState(false);
  const deliveries = useQuery({
    queryKey: ["problems", "deliveries"],
    queryFn: async () => (await unwrap(api.GET("/api/v1/delivery-problems"))).items,
    refetchInterval: isOpen ? 2000 : EVERY_MS,
  });
  const erasures = useQuery({
    queryKey: ["problems", "erasures"],
    queryFn: async () => (await unwrap(api.GET("/api/v1/unfinished-erasures"))).items,
    refetchInterval: isOpen ? 2000 : EVERY_MS,
  });
  const count = (deliveries.data?.length ?? 0) + (erasures.data?.length ?? 0);
  const close = () => setOpen(false);
  return (
    <>
      {count > 0 && (
        <button className="flag" onClick={() => setOpen(true)}>
          {pluralise(count, "problem")}
        </button>
      )}
      {isOpen &&
        createPortal(
          <Dialog title="Problems" dismiss="Close" onClose={close}>
            <div className="stack">
              {deliveries.data?.map((problem) => (
                <Undelivered key={problem.destination_id} problem={problem} onLeave={close} />
              ))}
              {erasures.data?.map(({ project, job }) => (
                <Notice key={job.id} tone="warning">
                  <strong>An erasure in {project} is not finished.</strong> {howFar(job)}
                </Notice>
              ))}
              {count === 0 && <p>None is left.</p>}
            </div>
          </Dialog>,
          document.querySelector("main") ?? document.body,
        )}
    </>
  );
}

function Undelivered({ problem, onLeave }: { problem: DeliveryProblem; onLeave: () => void }) {
  const { project, destination, destination_id, waiting, failed, since, error } = problem;
  const params = { path: { destination_id } };
  const resend = useMutation({
    mutationFn: () => unwrap(api.POST("/api/v1/destinations/{destination_id}/resending", { params })),
  });
  return (
    <Notice tone="warning">
      <div className="stack">
        <p>
          <strong>
            {destination}, in {project}, lacks {waiting + failed}{" "}
            {waiting + failed === 1 ? "delivery" : "deliveries"}
          </strong>{" "}
          since {formatDateTime(since)}. {error ? toSentence(error) : "No worker has tried to send them."}{" "}
          {failed > 0 && `Trigpoint has given up on ${failed}.`}
        </p>
        <div className="row">
          <button disabled={resend.isPending} onClick={() => resend.mutate()}>
            Send all now
          </button>
          <Link to={`/projects/${project}/pacs`} onClick={onLeave}>
            Open the deliveries
          </Link>
        </div>
        <ErrorNotice error={resend.error} />
      </div>
    </Notice>
  );
}
