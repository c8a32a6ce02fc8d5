// The operator's page.

import { given, play, sees, visit } from "./browser.js";

await play({
  async busy(page) {
    await visit(page, "/console/fleet", "fleet");
    await sees(page.getByRole("row", { name: given.stuck }), "Slow");
    await sees(page, "2 of 2");
    await sees(page, "$1.50");
  },
});
