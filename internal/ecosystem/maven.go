package ecosystem

import "regexp"

var mavenRelease = regexp.MustCompile(`<(?:maven\.compiler\.(?:release|source|target)|java\.version)>(\d\d)<`)

// mavenProjects treats a build with its modules as one project.
func mavenProjects(t *tree, _ string) []project {
	var projects []project
	for _, dir := range outermost(t.projectDirs("pom.xml")) {
		const wrapper = ".mvn/wrapper/maven-wrapper.properties"
		java := atLeast("java", mavenRelease, t.text(dir, "pom.xml"))
		mvn, tools := "mvn", []string{java, "maven"}
		if t.has(dir, "mvnw") && t.has(dir, wrapper) {
			mvn, tools = t.program(dir, "mvnw"), []string{java}
		}
		mvn += " -B -ntp"
		projects = append(projects, project{
			dir: dir,
			// Code that does not compile may be the very bug, so only a failed download fails setup.
			setup: mvn + " test-compile -Dmaven.compiler.failOnError=false",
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
