package sandbox

import (
	"errors"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/agentfix/agentfix/agent/task"
)

func TestTheRemedyFitsTheRestriction(t *testing.T) {
	for _, test := range []struct{ setting, value, want string }{
		{"kernel/apparmor_restrict_unprivileged_userns", "1\n", "Ubuntu"},
		{"kernel/apparmor_restrict_unprivileged_userns", "0\n", "seccomp=unconfined"},
		{"kernel/unprivileged_userns_clone", "0\n", "unprivileged_userns_clone=1"},
		{"user/max_user_namespaces", "0\n", "max_user_namespaces="},
	} {
		root := fstest.MapFS{"proc/sys/" + test.setting: {Data: []byte(test.value)}}
		if got := namespaceRemedy(root); !strings.Contains(got, test.want) {
			t.Errorf("with %s at %q the remedy is %q", test.setting, test.value, got)
		}
	}
}

func TestNoSandboxStartsOnAFullDisk(t *testing.T) {
	// A file system that always reports no free space.
	e := &engine{scratch: "/proc"}
	_, err := e.Start(t.Context(), Spec{})
	if problem, ok := errors.AsType[*task.Problem](err); !ok || !strings.Contains(problem.Reason, "0 B free") {
		t.Errorf("got %v", err)
	}
}
