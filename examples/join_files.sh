#!/usr/bin/env bash
# Generates two files of a million rows and joins them. Usage: join_files.sh TENON DIRECTORY
set -euo pipefail
tenon=$1
mkdir -p "$2"
cd "$2"

"$tenon" sql "SELECT id AS order_id, id * 7919 % 1100000 AS id, CAST(id % 10000 / 100 AS DECIMAL(6,2)) AS amount
              FROM range(1000000)" -o orders.parquet
"$tenon" sql "SELECT id, concat('Customer ', id) AS name, elt(id % 3 + 1, 'north', 'south', 'west') AS region
              FROM range(1000000)" -o customers.csv

echo '$ tenon join orders.parquet customers.csv --on id --how left -o out.parquet'
time "$tenon" join orders.parquet customers.csv --on id --how left -o out.parquet
"$tenon" sql --format table "SELECT region, count(*) AS orders, sum(amount) AS total
                             FROM 'out.parquet' GROUP BY region ORDER BY region"
