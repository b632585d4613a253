package jvm

import "github.com/agentfix/agentfix/internal/lang"

const (
	maven  = `\bmvnw? `
	gradle = `\bgradlew? `
	// skipsTests matches the options with which Maven and Gradle only build.
	skipsTests = `.*(-DskipTests|-Dmaven\.test\.skip|-x (test|check))(=true)?`
)

var ciRules = lang.CI{
	Tests:        `mvnw?( \S+)* test|gradlew?( \S+)* (\S*:)?(check|test|\w+Tests?)`,
	UsualInstall: `(mvnw?|gradlew?) ` + skipsTests + `|mvnw? .*dependency:(go-offline|resolve)`,
	Needless:     `mvnw?|gradlew?|javac? -+version|chmod \+x \S*(mvnw|gradlew)`,
	NeedlessEnv:  `(GRADLE|JAVA|MAVEN)_OPTS=.*-Xmx|JAVA_HOME=`,
	Rewrites: lang.Rewrites{
		// The later phases package and lint, which would be repeated with every test run.
		lang.Replace(maven, ` (clean|site|[\w.-]+(:[\w.-]+)+|-B|--batch-mode|-ntp|--no-transfer-progress|-fae|--fail-at-end)\b`, ``),
		lang.Replace(maven, ` (verify|package|install|integration-test)\b`, ` test`),
		lang.Replace(maven, `\b(mvnw?) `, `$1 -B -ntp --fail-at-end `),
		lang.Replace(gradle, ` build( |$)`, ` check$1`),
		lang.Replace(gradle, ` (clean|--(no-)?(daemon|build-cache)|--scan|--continue)( |$)`, `$4`),
		lang.Replace(gradle, `\b(gradlew?) `, `$1 --no-daemon --console=plain --no-build-cache --continue `),
	},
	// Surefire fetches its runner only once it has found a test class.
	Warm: lang.Rewrites{lang.Replace(maven, `$`, ` '-Dtest=*Test*#noSuchMethod' -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false`)},
}
