/** @param {{ count: number }} input */
export default async function (input) {
  const response = await fetch(`/issues/${input.count}`);
  const issues = /** @type {import("./issue.js").Issue[]} */ (await response.json());
  const short = issues.map((issue) => ({
    number: issue.number,
    title: issue.title,
    author: issue.user.login,
  }));
  return { total: short.length, last: short.slice(-10) };
}
