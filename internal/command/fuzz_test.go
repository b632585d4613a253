package command_test

import (
	"strings"
	"testing"

	"github.com/agentfix/agentfix/internal/command"
	"github.com/agentfix/agentfix/internal/fuzztest"
	"github.com/agentfix/agentfix/internal/markup"
)

func FuzzCommandIsWellFormedAndNeverComesFromCode(f *testing.F) {
	fuzztest.Seed(f, "/fix", "Thanks.\r\n/Fix --base release/2.x --draft keep it short\r\n\r\nmore", "/fix —plan --workflow=docs `--stop`",
		"> /fix\n\n```\n/fix\n```\n<!-- /fix -->\n/review it", "/fix stop")
	f.Fuzz(func(t *testing.T, body string) {
		c, found := command.Parse(body)
		if found != (c.Name != "") || strings.ContainsAny(c.Name+c.Base+c.Workflow, " \t\r\n") {
			t.Errorf("got %+v, %v", c, found)
		}
		if c, found := command.Parse(markup.Fence("", body)); found {
			t.Errorf("inside a code block it gave %+v", c)
		}
	})
}
