//go:build !linux

package sandbox

import (
	"context"

	"github.com/agentfix/agentfix/agent/task"
)

func useBubblewrap(context.Context, *engine) error {
	return &task.Problem{Reason: "bubblewrap runs only on Linux.", Remedy: "Use Docker instead."}
}
