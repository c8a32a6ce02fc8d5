/** @param {{ count: number, state: string }} input */
export default async function (input) {
  const response = await fetch(`/issues/${input.count}`);
  if (!response.ok) throw new Error(`the API answered ${response.status}`);
  const issues = /** @type {import("./issue.js").Issue[]} */ (await response.json());
  const matching = issues.filter((issue) => issue.state === input.state);
  /** @type {Record<string, number>} */
  const labels = {};
  for (const issue of matching) {
    for (const label of issue.labels) labels[label] = (labels[label] ?? 0) + 1;
  }
  const busiest = matching
    .toSorted((left, right) => right.comments - left.comments)
    .slice(0, 3)
    .map((issue) => ({
      number: issue.number,
      title: issue.title.toUpperCase(),
      author: issue.user.login,
    }));
  return { total: matching.length, labels, busiest };
}
