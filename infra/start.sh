#!/bin/sh
# `npm start`: takes a fresh clone to a running example.
set -eu
sh infra/provide.sh packages
[ -n "${REDIS_URL:-}${REDIS_URL_FILE:-}" ] || sh infra/provide.sh redis
node infra/build.js --fast
example=examples/quickstart
exec node dist/cli.js dev --config $example/tickwright.config.ts --task $example/task.json "$@"
