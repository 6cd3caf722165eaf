import { useQuery } from "@tanstack/react-query";
import { unwrap, api } from "../api/client";
import type { Case } from "../api/types";
import { Notice } from "../ui";
import { formatDicomDate, formatDicomName } from "./patientWording";

/** Another person's image can arrive at any time, without a new revision of this case, so it is asked apart. */
export function Namesakes({ record: { id, revision } }: { record: Case }) {
  const params = { path: { case_id: id } };
  const others = useQuery({
    queryKey: ["namesakes", id, revision],
    queryFn: async () => (await unwrap(api.GET("/api/v1/cases/{case_id}/namesakes", { params }))).items,
  }).data;
  if (!others?.length) return null;
  const people = others.map(({ name, birth_date }) =>
    [formatDicomName(name) || "no name", birth_date && `born ${formatDicomDate(birth_date)}`]
      .filter(Boolean)
      .join(", "),
  );
  return (
    <Notice tone="warning">
      This patient ID also came with {people.join("; and with ")}. Check whose image this is.
    </Notice>
  );
}
