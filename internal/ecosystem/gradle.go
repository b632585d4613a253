package ecosystem

import "regexp"

var (
	gradleScripts = []string{"settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"}
	gradleRelease = regexp.MustCompile(`(?:JavaLanguageVersion\.of\(|jvmToolchain\(|JavaVersion\.VERSION_)(\d\d)\b`)
)

// gradleProjects treats a build with its subprojects as one project.
func gradleProjects(t *tree, _ string) []project {
	var projects []project
	mavenDirs := t.projectDirs("pom.xml")
	for _, dir := range outermost(t.projectDirs(gradleScripts...)) {
		// Code that both tools can build is tested once. An app's Android half needs an SDK.
		if withinAny(mavenDirs, dir) || dir != "." && len(t.find(dir, named("AndroidManifest.xml"))) > 0 {
			continue
		}
		const wrapper = "gradle/wrapper/gradle-wrapper.properties"
		java := atLeast("java", gradleRelease, t.joined(t.existing(dir, gradleScripts...)))
		gradle, tools := "gradle", []string{"gradle", java}
		if t.has(dir, "gradlew") && t.has(dir, "gradle/wrapper/gradle-wrapper.jar") {
			gradle, tools = t.program(dir, "gradlew"), []string{java}
		}
		gradle += " --no-daemon --console=plain"
		projects = append(projects, project{
			dir:   dir,
			setup: gradle + " dependencies",
			warm:  gradle + " testClasses",
			test:  gradle + " --no-build-cache --continue cleanTest test",
			manifests: append(t.find(dir, named(gradleScripts...)),
				t.existing(dir, wrapper, "gradle.properties", "gradle.lockfile", "gradle/libs.versions.toml")...),
			tools: tools,
		})
	}
	return projects
}
