/** What the tools read of the upstream's issues. */
export interface Issue {
  number: number;
  title: string;
  state: string;
  comments: number;
  labels: string[];
  user: { login: string };
}
