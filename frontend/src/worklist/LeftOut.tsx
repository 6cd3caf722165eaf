import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { unwrap, api } from "../api/client";
import { personName } from "../cases/identity";
import { projectKey } from "../api/projects";
import { EmptyState, formatDateTime, Loading, Pager, toSentence, usePaging } from "../ui";

export function LeftOut({ slug }: { slug: string }) {
  const paging = usePaging({});
  const params = { path: { slug }, query: paging.query };
  const page = useQuery({
    queryKey: [...projectKey(slug), "left out", paging.query],
    queryFn: () => unwrap(api.GET("/api/v1/projects/{slug}/left-out", { params })),
    placeholderData: keepPreviousData,
    refetchInterval: 5000,
  });
  if (!page.data) return <Loading query={page} what="The images" />;
  if (page.data.items.length === 0)
    return (
      <EmptyState title="No image was left out">
        One that the protocol does not take is stored all the same, and comes here with the reason.
      </EmptyState>
    );
  return (
    <>
      <table className="records intro">
        <thead>
          <tr>
            <th>Patient or file</th>
            <th>Series</th>
            <th>Why it made no case</th>
            <th>Received</th>
          </tr>
        </thead>
        <tbody>
          {page.data.items.map(
            ({ id, patient_name, patient_id, name, series_description, reason, created_at }) => (
              <tr key={id}>
                <th scope="row">
                  {personName(patient_name ?? "")}{" "}
                  <span className="muted">{[patient_id, name].filter(Boolean).join(" · ")}</span>
                </th>
                <td>{series_description}</td>
                <td>{toSentence(reason)}</td>
                <td className="muted date">{formatDateTime(created_at)}</td>
              </tr>
            ),
          )}
        </tbody>
      </table>
      <Pager paging={paging} page={page} />
    </>
  );
}
