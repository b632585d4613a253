// Package service runs PostgreSQL, MySQL, MariaDB and Redis inside a sandbox.
//
// A service keeps its data in the sandbox's home directory, so that it is cached and copied
// with the rest of setup's result. It listens only on the sandbox's own network.
package service

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/outbuf"
	"github.com/agentfix/agentfix/sandbox"
)

const (
	timeout = 5 * time.Minute
	maxLog  = 4 << 10
)

//go:embed service.bash
var script string

// Service is a declared service, with the path of its server in a sandbox.
type Service struct {
	config.Service
	Program string
}

// String tells how to connect.
func (s Service) String() string {
	parts := []string{fmt.Sprintf("%s on %s:%d", s.Name, cmp.Or(s.Host, "localhost"), s.ListenPort())}
	user := cmp.Or(s.User, products[s.Name].superuser)
	for _, part := range [][2]string{{"user", user}, {"password", s.passwordOf(user)}, {"database", s.Database}} {
		if part[1] != "" {
			parts = append(parts, part[0]+" "+markup.Code(part[1]))
		}
	}
	return strings.Join(parts, ", ")
}

// Group is the services of one sandbox.
type Group []Service

// SocketDirs returns the directories that must be writable, since clients look for sockets there.
func (g Group) SocketDirs() []string {
	if len(g) == 0 {
		return nil
	}
	return []string{"/run/postgresql", "/var/run/postgresql", "/run/mysqld", "/var/run/mysqld"}
}

// Hostnames returns the names that must lead to the sandbox itself.
func (g Group) Hostnames() (names []string) {
	for _, s := range g {
		if s.Host != "" {
			names = append(names, s.Host)
		}
	}
	return names
}

// Start returns once every service accepts connections. If one does not, the error is a *task.Problem.
func (g Group) Start(ctx context.Context, box sandbox.Sandbox) error {
	return g.call(ctx, box, "start", "start")
}

// StartEmpty is Start without the data of earlier starts.
func (g Group) StartEmpty(ctx context.Context, box sandbox.Sandbox) error {
	return g.call(ctx, box, "start", "erase; start")
}

// Stop returns once every service has written its data and ended.
func (g Group) Stop(ctx context.Context, box sandbox.Sandbox) error {
	return g.call(ctx, box, "stop", "stop")
}

func (g Group) call(ctx context.Context, box sandbox.Sandbox, verb, functions string) error {
	errs := make([]error, len(g))
	var group sync.WaitGroup
	for i, s := range g {
		group.Go(func() { errs[i] = s.call(ctx, box, verb, functions) })
	}
	group.Wait()
	return cmp.Or(errs...)
}

// call runs functions of service.bash.
func (s Service) call(ctx context.Context, box sandbox.Sandbox, verb, functions string) error {
	product, log := products[s.Name], &outbuf.Tail{Max: 2 * maxLog}
	exit, err := box.Exec(ctx, sandbox.Command{
		Script: script + functions,
		Env: []string{
			"AGENTFIX_FAMILY=" + product.family, "AGENTFIX_PROGRAM=" + s.Program, "AGENTFIX_PORT=" + strconv.Itoa(s.ListenPort()),
			"AGENTFIX_HAS_PASSWORD=" + strconv.FormatBool(s.Password != ""),
		},
		Stdin: strings.NewReader(product.settings(s)), Stdout: log, Timeout: timeout,
	})
	if err != nil {
		return fmt.Errorf("running %s: %w", s.Name, err)
	}
	if exit.Code == 0 {
		return nil
	}
	return &task.Problem{
		Reason: strings.TrimSpace(fmt.Sprintf("The service %s did not %s on port %d. %s", s.Name, verb, s.ListenPort(), exit.Limit)),
		Remedy: "Fix what its log shows, or give it another port or version under `services` in `.ai/config.yaml`.",
		Log:    markup.Tail(log.String(), maxLog),
	}
}
