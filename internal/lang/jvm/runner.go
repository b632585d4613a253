package jvm

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
)

var jvmCrash = regexp.MustCompile(`The forked VM terminated without|There was an? (timeout|error) (or other error )?in the fork|` +
	`Process 'Gradle Test Executor \d+' finished with non-zero`)

var (
	javaClass       = regexp.MustCompile(`^([A-Z]\w*)(\$[\w$]+)?$`)
	integrationTest = regexp.MustCompile(`^IT|IT$|ITCase$`)
)

// mavenOptions keeps Maven going after a failing test, and chooses whole classes.
func mavenOptions(s lang.Selection) string {
	const goOn = "-Dmaven.test.failure.ignore=true"
	classes := javaClasses(s)
	// Naming one of Failsafe's classes would have Surefire run it as well.
	if len(classes) == 0 || slices.ContainsFunc(classes, integrationTest.MatchString) {
		return goOn
	}
	return goOn + " -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false -Dtest=" + strings.Join(lang.Distinct(classes), "*,") + "*"
}

// javaClasses is empty unless all that was chosen is a class.
func javaClasses(s lang.Selection) (classes []string) {
	for _, test := range s.Tests {
		if match := javaClass.FindStringSubmatch(test.Name[0]); match != nil && test.Path == "" {
			classes = append(classes, match[1])
		}
	}
	if len(classes) > 0 && len(classes) == len(s.Tests) {
		return classes
	}
	classes = nil
	for _, file := range s.Files {
		class, isJava := strings.CutSuffix(path.Base(file), ".java")
		if !isJava || !javaClass.MatchString(class) {
			return nil
		}
		classes = append(classes, class)
	}
	return classes
}

// crashed looks for plain words first, since it sees all of a command's output.
func crashed(output []byte) bool {
	return (bytes.Contains(output, []byte(" fork")) || bytes.Contains(output, []byte("Gradle Test"))) && jvmCrash.Match(output)
}

var (
	surefireSettings = regexp.MustCompile(`(?s)<artifactId>maven-(surefire|failsafe)-plugin</artifactId>.*?</plugin>|` +
		`<(skipTests|maven\.test\.[\w.]+|surefire\.[\w.]+|argLine|testSourceDirectory)>[^<]*`)
	gradleDependency = regexp.MustCompile(`(?m)^\s*(\w*([iI]mplementation|[cC]ompileOnly|[rR]untimeOnly)|api)\b[^;{}\n]*$`)
)

func trustedHarness(e lang.HarnessEdit) (string, bool) {
	switch {
	case e.Name == "pom.xml":
		return e.NewIf(e.Keeps(surefireSettings)), true
	case strings.Contains(e.Name, ".gradle"):
		rest := func(text string) []string { return strings.Fields(gradleDependency.ReplaceAllString(text, "")) }
		return e.NewIf(slices.Equal(rest(e.Old), rest(e.New))), true
	}
	return e.New, strings.HasSuffix(e.Name, ".versions.toml")
}
