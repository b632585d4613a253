// Package jvm describes Java and Kotlin, with Maven and Gradle.
package jvm

import (
	"embed"
	"regexp"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/lang/scan"
)

//go:embed hooks
var hooks embed.FS

// Language is the entry in package languages.
var Language = lang.Language{
	CI: ciRules,
	Files: map[lang.Class]string{
		lang.Code:            "*.{java,kt,scala}",
		lang.OtherCode:       "*.{groovy,clj}",
		lang.Declarations:    "*.kts",
		lang.OtherSource:     "*.{kts,cljs,cljc}",
		lang.TestFile:        "src/?*Test/{java,kotlin,groovy,scala,resources,res,assets}/ src/?*Test/**.{java,kt,groovy,scala,xml}",
		lang.SharedTests:     "*Test{,s}.java",
		lang.ProjectRoot:     "pom.xml",
		lang.Manifest:        "pom.xml *.gradle{,.kts} *.versions.toml",
		lang.Lockfile:        "gradle.lockfile",
		lang.Harness:         "pom.xml {build,settings}.gradle{,.kts} gradlew mvnw {gradle,junit-platform}.properties .mvn/ /buildSrc/ /gradle/",
		lang.CacheDir:        ".gradle",
		lang.InstallerInput:  "/.mvn/",
		lang.BuildToolReport: "{surefire,failsafe}-reports/TEST-*.xml build/test-results/**/*/TEST-*.xml",
		lang.BuildScript:     "pom.xml *.gradle{,.kts}",
		lang.RunnerSetup:     "gradlew mvnw",
		lang.CompiledUnit:    "*.java",
	},
	// All in src/main is the product, except that a web application's scripts keep their tests beside them.
	IsTest: func(file string) (isTest, decided bool) {
		return false, strings.Contains("/"+file, "/src/main/") && !webScript.MatchString(file)
	},
	Outputs: map[string]string{"target": "pom.xml", "build": "build.gradle build.gradle.kts"},
	Phrases: map[lang.Phrase]string{
		lang.CheckProgram: `mvn|gradle`,
		lang.CompileError: `(?m)^(\[ERROR\] COMPILATION ERROR|> Task \S*:compile\w+ FAILED)`,
		// This is the schema of Surefire's reports, or in old versions one of their properties.
		lang.LenientReport:     `(surefire|failsafe)-test-report[^"]*\.xsd|<property name="(surefire\.|maven\.home")`,
		lang.ClassSetup:        `^initializationError$`,
		lang.LibraryFrame:      `\bat (java|jdk|sun|org\.(junit|apache|gradle|testng))\b`,
		lang.StackFrame:        `at `,
		lang.Volatile:          `@[0-9a-f]{5,}`,
		lang.TestDefinition:    `@Test\b[^{};]*?(?:void|fun) (\w+)`,
		lang.MissingDependency: `unknownhost`,
		lang.CodeMistake:       `cannot find symbol`,
	},
	Detect: func(t *lang.Tree, _ string) []lang.Project { return append(mavenProjects(t), gradleProjects(t)...) },
	Tools: []lang.Tool{
		{
			Name: "java", Title: "Java", Programs: []string{"javac", "java"}, Marker: "release",
			RootArgs: []string{"-J-XshowSettings:properties", "-version"}, RootLabel: "java.home = ", RootVariable: "JAVA_HOME",
			Parts:   []string{"release", "bin", "conf", "include", "jmods", "jre", "lib"},
			Aliases: "jdk jre openjdk temurin", VersionArgs: "-version", OldPrefix: "1.", Usual: "21", Conda: "openjdk",
			Image: "maven:3-eclipse-temurin-",
		},
		{
			Name: "maven", Title: "Maven", Programs: []string{"mvn"}, Marker: "bin/m2.conf", RootArgs: []string{"-B", "--version"}, RootLabel: "Maven home: ",
			Parts: []string{"bin", "boot", "conf/logging", "lib"},
			// Maven's wrapper takes the image's MAVEN_CONFIG, a directory, for arguments.
			Aliases: "mvn", VersionArgs: "-B --version", Usual: "3.9", ImageEnv: []string{"MAVEN_CONFIG="},
		},
		{Name: "gradle", Title: "Gradle", Programs: []string{"gradle"}, Marker: "lib/gradle-launcher-*.jar", Parts: []string{"bin", "lib"}},
	},
	Bins: ".sdkman/candidates/*/current/bin /usr/lib/jvm/*/bin",
	Home: lang.Home{
		Downloads: ".m2/repository .m2/wrapper .gradle/caches .gradle/wrapper .ivy2/cache .cache/coursier",
		Variables: []lang.HomeVariable{
			{Name: "GRADLE_USER_HOME", Dir: ".gradle"},
			{Name: "MAVEN_CONFIG"}, // Maven uses ~/.m2 anyway, and older wrappers take the value for an argument.
		},
	},
	Hosts:    "repo.maven.apache.org repo1.maven.org plugins.gradle.org plugins-artifacts.gradle.org services.gradle.org downloads.gradle.org",
	ProxyEnv: proxyEnv,
	Runner: lang.Runner{
		Hooks:    hooks,
		Settings: func(chosen lang.Selection) map[string]string { return map[string]string{"maven": mavenOptions(chosen)} },
		Crash:    &lang.Crash{Seen: crashed, Failure: "the JVM that ran the tests", Unseen: "the tests after the one that ended its JVM"},
	},
	Proof:    lang.Proof{TrustedHarness: trustedHarness},
	Syntaxes: []*scan.Syntax{&javaSyntax, &kotlinSyntax},
}

var webScript = regexp.MustCompile(`\.[cm]?[jt]sx?$`)

func proxyEnv(p lang.Proxy) []string {
	return []string{"JAVA_TOOL_OPTIONS=" + strings.Join([]string{
		"-Dhttp.proxyHost=" + p.Host, "-Dhttp.proxyPort=" + p.Port, "-Dhttps.proxyHost=" + p.Host, "-Dhttps.proxyPort=" + p.Port,
		"-Dhttp.nonProxyHosts=" + strings.ReplaceAll(strings.Join(p.Direct, "|"), "::1", "[::1]"),
		"-Djavax.net.ssl.trustStore=" + p.KeyStore, "-Djavax.net.ssl.trustStorePassword=" + p.KeyStorePassword,
		"-Daether.connector.http.useSystemProperties=true", // Maven 3.9
	}, " ")}
}
