-- A running total of the ledger, so that a cap or a chart costs the same on a busy day as on an
-- idle one. `day` is the start of a UTC day. A refund counts on the day of its hold or charge.
CREATE TABLE daily_spending (
    agent_id TEXT NOT NULL REFERENCES agents (id),
    day BIGINT NOT NULL,
    amount BIGINT NOT NULL,
    PRIMARY KEY (agent_id, day)
);

INSERT INTO daily_spending (agent_id, day, amount)
SELECT paid.agent_id, paid.created_at - paid.created_at % 86400000,
       CAST(SUM(paid.amount - COALESCE(back.amount, 0)) AS BIGINT)
FROM ledger paid
LEFT JOIN ledger back ON back.subject = paid.subject AND back.kind IN ('refund', 'run_refund')
WHERE paid.kind IN ('hold', 'run_charge')
GROUP BY 1, 2;

DROP INDEX ledger_by_agent;
