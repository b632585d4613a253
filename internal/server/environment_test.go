package server_test

import (
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/scripted"
)

func TestInstallersEnvironmentIsNamedAndOffered(t *testing.T) {
	r := start(t, map[string]string{".ai/config.yaml": "", "run_tests.sh": "set -e; ${TOOL:-tool}\nfor t in tests/*.sh; do sh $t; done\n"})
	r.Model.Append(scripted.Script{Installer: []scripted.Step{scripted.Tool("environment", `{"test_command": "sh run_tests.sh", "env": {"TOOL": "true"}}`)}})
	r.Play(addTest, fixBug, finish)
	r.Has(r.Outcome(labelled(r), 1, task.Satisfied).Body, "add this to `.ai/config.yaml`", "test_command: sh run_tests.sh", `TOOL: "true"`, "5 model calls")
	r.Has(r.Repo.Pulls()[0].Body, "| tests | the installer |", "| env | the installer | TOOL |")
}
