#!/usr/bin/env bash
# Constant updates and a queue, at a fixed rate, on a server with default vacuum settings. Every period it prints the
# mean latency and the sizes. A snapshot is held through the fourth period, and at the end the server is killed.
# Usage: tests/soak.sh [PERIODS [SECONDS_EACH [TRANSACTIONS_A_SECOND]]]. It needs psql and pgbench.
set -euo pipefail
periods=${1:-10} seconds=${2:-60} rate=${3:-1000}
root=$(mktemp -d -p /var/tmp)
export PGHOST=$root PGPORT=5432 PGUSER=postgres PGDATABASE=postgres

start() {
    "${FORERUN_BIN:-target/release/forerun}" -D "$root/data" -h '' -k "$root" -c "max_wal_size=${MAX_WAL_SIZE:-64MB}" \
        2>>"$root/log" &
    server=$!
    until psql -c '' 2>/dev/null; do kill -0 "$server" && sleep 0.02; done
}
trap 'kill -INT "$server"; wait "$server"; rm -r "$root"' EXIT
start

psql -q <<'SQL'
CREATE TABLE accounts (id int PRIMARY KEY, balance int, seen int, filler text);
CREATE INDEX ON accounts (seen);
INSERT INTO accounts SELECT n, 0, n, md5(n::text) FROM generate_series(1, 100000) n;
CREATE TABLE queue (id bigserial PRIMARY KEY, body text);
INSERT INTO queue (body) SELECT repeat(md5(n::text), 8) FROM generate_series(1, 1000) n;
SQL
cat >"$root/work.sql" <<'SQL'
\set id random(1, 100000)
\set other random(1, 100000)
BEGIN;
UPDATE accounts SET balance = balance + 1 WHERE id = :id;
UPDATE accounts SET seen = :other WHERE id = :id;
INSERT INTO queue (body) VALUES (repeat(md5(:id::text), 8));
DELETE FROM queue WHERE id = (SELECT id FROM queue ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED);
COMMIT;
SQL

echo "period tps latency_ms cpu_us_each accounts_kB queue_kB log_MB"
ticks() { awk '{ print $14 + $15 }' "/proc/$server/stat"; }
for ((period = 1; period <= periods; period++)); do
    if ((period == 4)); then
        psql -qo /dev/null -c 'BEGIN ISOLATION LEVEL REPEATABLE READ' -c "SELECT pg_sleep($seconds)" &
    fi
    before=$(ticks)
    report=$(pgbench -n -M prepared -c 4 -T "$seconds" -R "$rate" -f "$root/work.sql")
    sizes=$(psql -AtF ' ' -c "SELECT pg_total_relation_size('accounts') / 1024, pg_total_relation_size('queue') / 1024")
    awk -v period="$period" -v ticks=$(($(ticks) - before)) -v rest="$sizes $(du -sm "$root/data/pg_wal" | cut -f 1)" '
        /^number of transactions actually/ { done = $6 }
        /^latency average/ { latency = $4 }
        /^tps/ { printf "%d %d %.2f %d %s\n", period, $3, latency, ticks * 10000 / done, rest }' <<<"$report"
done

kill -KILL "$server"
wait "$server" 2>/dev/null || true
began=$(date +%s%N)
start
echo "$(grep -o 'recovering from.*' "$root/log") took $((($(date +%s%N) - began) / 1000000)) ms"
