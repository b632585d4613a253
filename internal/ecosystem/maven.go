package ecosystem

import "regexp"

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
func mavenProjects(t *tree, _ string) []project {
	var projects []project
	for _, dir := range outermost(t.projectDirs("pom.xml")) {
		const wrapper = ".mvn/wrapper/maven-wrapper.properties"
		java := atLeast("java", mavenRelease, t.text(dir, "pom.xml"))
		mvn, tools := "mvn", []string{java, "maven"}
		wrapped := t.has(dir, "mvnw") && t.has(dir, wrapper)
		if wrapped {
			mvn, tools = t.program(dir, "mvnw"), []string{java}
		}
		mvn += " -B -ntp"
		// Code that does not compile may be the very bug, so that does not fail setup.
		setup := mvn + " test-compile -Dmaven.compiler.failOnError=false"
		if !wrapped {
			setup = "if ! " + setup + "; then\n" + newerMaven + "\n" + setup + "\nfi"
		}
		projects = append(projects, project{
			dir:   dir,
			setup: setup,
			// Surefire fetches its runner only once it has found a test class. Cleaning
			// keeps the base's classes and reports out of later runs.
			warm:      mvn + " test '-Dtest=*Test*#noSuchMethod' -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false\n" + mvn + " clean",
			test:      mvn + " --fail-at-end test",
			manifests: append(t.find(dir, named("pom.xml")), t.existing(dir, wrapper, ".mvn/extensions.xml", ".mvn/maven.config")...),
			tools:     tools,
		})
	}
	return projects
}
