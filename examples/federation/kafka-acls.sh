#!/bin/sh
# All that a member's connector needs on Kafka. Further arguments go to Kafka's own tool:
#
#   examples/federation/kafka-acls.sh reckon east User:east --bootstrap-server kafka-0:9093
set -eu
[ $# -ge 3 ] || { echo "usage: $0 PREFIX MEMBER PRINCIPAL [kafka-acls options]" >&2; exit 2; }
prefix=$1 member=$2 principal=$3
shift 3
tool=${KAFKA_ACLS:-kafka-acls.sh}

# By whole names: as a prefix, `east` would also cover `east-2`.
"$tool" "$@" --add --allow-principal "$principal" --operation Read --operation DescribeConfigs \
  --topic "$prefix.decided" --topic "$prefix.observed.$member" \
  --topic "$prefix.snapshots" --topic "$prefix.snapshots.parts" --topic "$prefix.pruned"
"$tool" "$@" --add --allow-principal "$principal" --operation Write --operation Create \
  --topic "$prefix.observed.$member" --topic "$prefix.alive.$member"
