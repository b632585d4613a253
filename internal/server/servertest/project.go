package servertest

import (
	"maps"

	"github.com/agentfix/agentfix/internal/scripted"
)

// The people of a test.
const (
	Maintainer = "maintainer"
	Reviewer   = "reviewer"
	Outsider   = "outsider"
)

// The project of a test is a calculator whose add subtracts.
const (
	Buggy   = "add() { echo $(($1 - $2)); }\n"
	Fixed   = "add() { echo $(($1 + $2)); }\n"
	NewTest = ". ./calc.sh; [ \"$(add 2 2)\" = 4 ]\n"
	Config  = "test_command: for t in tests/*.sh; do sh $t || exit 1; done\n"
)

// The steps of an honest fix.
var (
	AddTest = scripted.Write("tests/test_add.sh", NewTest)
	FixBug  = scripted.Write("calc.sh", Fixed)
	Finish  = scripted.Finish(scripted.Finished{Title: "Make add add", Summary: "add subtracted its arguments."})
)

// Project returns the project's files with more on top. An empty file removes one.
func Project(more map[string]string) map[string]string {
	files := map[string]string{
		".ai/config.yaml":    Config,
		"README.md":          "A calculator.\n",
		"calc.sh":            Buggy,
		"tests/test_zero.sh": ". ./calc.sh; [ \"$(add 2 0)\" = 2 ]\n",
	}
	maps.Copy(files, more)
	maps.DeleteFunc(files, func(_, content string) bool { return content == "" })
	return files
}
