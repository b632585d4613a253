package jvm

import (
	"regexp"

	"github.com/agentfix/agentfix/internal/lang"
)

var mavenRelease = regexp.MustCompile(`<(?:maven\.compiler\.(?:release|source|target)|java\.version)>(\d\d)<`)

// newerMaven installs Maven 3.9, which more and more builds insist on, and fails if the
// host's is no older. The old one fetches it, so that any mirror of Maven Central serves.
const newerMaven = `mvn -B --version | grep -q 'Maven 3\.[0-8]\.'
mkdir -p "$HOME/.local/bin" "$HOME/.local/share/maven"
(
cd "$HOME/.local/share/maven"
mvn -B -q dependency:copy -Dartifact=org.apache.maven:apache-maven:3.9.11:tar.gz:bin -DoutputDirectory=.
tar -xzf apache-maven-*.tar.gz --strip-components=1
ln -sf "$PWD/bin/mvn" "$HOME/.local/bin/"
)
hash -r`

// mavenProjects treats a build with its modules as one project.
func mavenProjects(t *lang.Tree) []lang.Project {
	var projects []lang.Project
	for _, dir := range lang.Outermost(t.ProjectDirs("pom.xml")) {
		const wrapper = ".mvn/wrapper/maven-wrapper.properties"
		java := lang.ToolVersion("java", mavenRelease, t.Text(dir, "pom.xml"))
		mvn, tools := "mvn", []string{java, "maven"}
		wrapped := t.Has(dir, "mvnw") && t.Has(dir, wrapper)
		if wrapped {
			mvn, tools = t.ScriptCommand(dir, "mvnw"), []string{java}
		}
		mvn += " -B -ntp"
		// Code that does not compile may be the very bug, so that does not fail setup.
		setup := mvn + " test-compile -Dmaven.compiler.failOnError=false"
		if !wrapped {
			setup = "if ! " + setup + "; then\n" + newerMaven + "\n" + setup + "\nfi"
		}
		projects = append(projects, lang.Project{
			Dir:   dir,
			Setup: setup,
			// Surefire fetches its runner only once it has found a test class. Cleaning
			// keeps the base's classes and reports out of later runs.
			Warm:      mvn + " test '-Dtest=*Test*#noSuchMethod' -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false\n" + mvn + " clean",
			Test:      mvn + " --fail-at-end test",
			Manifests: append(t.Find(dir, lang.Named("pom.xml")), t.Existing(dir, wrapper, ".mvn/extensions.xml", ".mvn/maven.config")...),
			Tools:     tools,
		})
	}
	return projects
}

var (
	gradleScripts = []string{"settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"}
	gradleRelease = regexp.MustCompile(`(?:JavaLanguageVersion\.of\(|jvmToolchain\(|JavaVersion\.VERSION_)(\d\d)\b`)
)

// gradleProjects treats a build with its subprojects as one project.
func gradleProjects(t *lang.Tree) []lang.Project {
	var projects []lang.Project
	mavenDirs := t.ProjectDirs("pom.xml")
	for _, dir := range lang.Outermost(t.ProjectDirs(gradleScripts...)) {
		// Code that both tools can build is tested once. An app's Android half needs an SDK.
		if lang.WithinAny(mavenDirs, dir) || dir != "." && len(t.Find(dir, lang.Named("AndroidManifest.xml"))) > 0 {
			continue
		}
		const wrapper = "gradle/wrapper/gradle-wrapper.properties"
		java := lang.ToolVersion("java", gradleRelease, t.Concat(t.Existing(dir, gradleScripts...)))
		gradle, tools := "gradle", []string{"gradle", java}
		if t.Has(dir, "gradlew") && t.Has(dir, "gradle/wrapper/gradle-wrapper.jar") {
			gradle, tools = t.ScriptCommand(dir, "gradlew"), []string{java}
		}
		gradle += " --no-daemon --console=plain"
		projects = append(projects, lang.Project{
			Dir:   dir,
			Setup: gradle + " dependencies",
			Warm:  gradle + " testClasses",
			Test:  gradle + " --no-build-cache --continue cleanTest test",
			Manifests: append(t.Find(dir, lang.Named(gradleScripts...)),
				t.Existing(dir, wrapper, "gradle.properties", "gradle.lockfile", "gradle/libs.versions.toml")...),
			Tools: tools,
		})
	}
	return projects
}
