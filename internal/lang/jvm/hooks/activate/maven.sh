# shellcheck shell=bash
MAVEN_OPTS="${MAVEN_OPTS-} $(<"$1/maven")"
export MAVEN_OPTS
