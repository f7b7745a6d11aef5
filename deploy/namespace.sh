#!/bin/sh
# Creates a namespace (by default "default") and the debates' search attributes, if they are missing.
set -eu
namespace=${TEMPORAL_NAMESPACE:-default}

# A new server, and then a new namespace, each take some seconds to answer.
patiently() {
    for _ in $(seq 30); do
        "$@" && return
        sleep 2
    done
    return 1
}

namespace_exists() {
    temporal operator namespace describe --namespace "$namespace" >/dev/null 2>&1 ||
        temporal operator namespace create --namespace "$namespace" --retention 90d
}

patiently namespace_exists
for name in DebateProtocol DebateOutcome DebateUserId DebateSessionId; do
    patiently temporal operator search-attribute create --namespace "$namespace" --name "$name" --type Keyword
done
