-- A made-up table, in which the debt alone decides the outcome.
CREATE TABLE loans (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    age     integer NOT NULL,
    city    text,
    debt    numeric(10, 2),
    opened  date,
    outcome text
);
SELECT setseed(0);
INSERT INTO loans (age, city, debt, opened)
SELECT 18 + random() * 60, (ARRAY['Oslo', 'Bergen', 'Bodø'])[1 + floor(random() * 3)],
       random() * 9000, date '2024-01-01' + (random() * 700)::integer
FROM generate_series(1, 2000);
UPDATE loans SET outcome = CASE WHEN debt > 6000 THEN 'defaulted' ELSE 'repaid' END;

-- What Debezium needs. A table of your own needs only this part.
ALTER TABLE loans REPLICA IDENTITY FULL;
CREATE TABLE debezium_signals (id varchar(42) PRIMARY KEY, type varchar(32) NOT NULL, data varchar(2048));
CREATE PUBLICATION stream_fs FOR TABLE loans, debezium_signals;
CREATE ROLE debezium LOGIN REPLICATION PASSWORD 'debezium';
GRANT SELECT ON loans TO debezium;
GRANT SELECT, INSERT ON debezium_signals TO debezium;
