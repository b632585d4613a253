# shellcheck shell=bash
# Gradle takes scripts only from its arguments and its home.
gradle=${GRADLE_USER_HOME:-${HOME-}/.gradle}
if [ -d "$gradle" ] || [ -e gradlew ] || type -P gradle >/dev/null; then
	{ mkdir -p "$gradle/init.d" && cp "$1/agentfix.gradle" "$gradle/init.d/"; } 2>/dev/null
fi
