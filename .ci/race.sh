#!/usr/bin/env bash
# Races a binary against the peers, in a network with only loopback. The PID
# namespace ends whatever an agent leaves running. Usage: race.sh BINARY [FLAG...]
set -euo pipefail
. .ci/env.sh
. .ci/peers.sh
apt_need ip iproute2
go build -o .build/race ./pkg/dev/race
namespaces=(--net --pid --fork --kill-child --mount-proc)
[ "$(id -u)" = 0 ] || namespaces+=(--map-root-user)
unshare "${namespaces[@]}" bash -c 'ip link set lo up && .build/race -palyra "$@"; exit' race "$(realpath "$1")" "${@:2}"
