#!/bin/sh
# Creates or upgrades Temporal's two databases. Each step leaves alone what is already done.
set -eu

migrate() {
    sql="temporal-sql-tool --plugin postgres12 --endpoint postgres --port 5432 --user temporal --database $1"
    $sql create-database
    $sql setup-schema --version 0.0
    $sql update-schema --schema-dir "/etc/temporal/schema/postgresql/v12/$2/versioned"
}

migrate temporal temporal
migrate temporal_visibility visibility
