package workspace

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/agentfix/agentfix/internal/conda"
	"github.com/agentfix/agentfix/internal/service"
	"github.com/agentfix/agentfix/internal/toolchain"
	"github.com/agentfix/agentfix/sandbox"
)

const (
	// packagesDir has a directory for each request to conda-forge. All repositories share them.
	packagesDir = "packages"
	// packagesTarget is where a sandbox has those directories.
	packagesTarget = "/opt/agentfix/"
	// packagesFormat keeps directories from being used that were laid out in another way.
	packagesFormat = "1"

	// A failure is remembered for one of these times, by whether the channel lacked the packages.
	lackRemembered    = time.Hour
	failureRemembered = 2 * time.Minute
)

// supply gets the toolchains and the services' programs, which are kept until release is called.
func (m *Manager) supply(ctx context.Context, l *launcher) (release func(), err error) {
	cache := &packageCache{manager: m, source: l.Source}
	request := toolchain.Request{Declared: l.Policy.Toolchains, Needed: l.Plan.Tools, Wanted: l.Plan.WantedTools, Image: l.Policy.Image}
	// With no sandbox, the packages' scripts would run on the host, and the services would take its ports.
	isolated := m.engine.Abilities().StablePaths
	if isolated {
		request.Install = cache.install
		for _, declared := range l.Policy.Services {
			server, err := service.Server(declared)
			if err != nil {
				return nil, err
			}
			request.Servers = append(request.Servers, server)
		}
	}
	if l.toolchain, err = m.supplier.Supply(ctx, request); err != nil {
		cache.release()
		return nil, err
	}
	for i, program := range l.toolchain.Servers {
		l.services = append(l.services, service.Service{Service: l.Policy.Services[i], Program: program})
	}
	if !isolated && len(l.Policy.Services) > 0 {
		l.toolchain.Notes = append(l.toolchain.Notes, "The repository's services are not started, since they need the bubblewrap or Docker sandbox.")
	}
	return cache.release, nil
}

// installedPackages is what came of a request to conda-forge.
type installedPackages struct {
	Prefix  conda.Prefix
	Failure *conda.Failure
	// Expires is set only for a failure.
	Expires time.Time
}

func loadPackages(dir string) (installedPackages, bool) {
	state, ok := loadState[installedPackages](dir)
	return state, ok && (state.Failure == nil || time.Now().Before(state.Expires))
}

// packageCache holds the packages of one turn.
type packageCache struct {
	manager *Manager
	source  *Source

	mu       sync.Mutex
	releases []func()
}

// install finds a request's packages, or installs them while other turns with the same request wait.
func (c *packageCache) install(ctx context.Context, image string, request conda.Request) (conda.Prefix, error) {
	data, engine := c.manager.data, c.manager.engine
	key := digest(packagesFormat, string(data), engine.Name(), image, fmt.Sprintf("%q", request))
	dir := data.path(packagesDir, key)
	for ctx.Err() == nil {
		release, err := hold(ctx, dir, shared)
		if err != nil {
			return conda.Prefix{}, err
		}
		state, ok := loadPackages(dir)
		if ok && state.Failure == nil {
			c.locked(func() { c.releases = append(c.releases, release) })
			return state.Prefix, nil
		}
		release()
		if ok {
			return conda.Prefix{}, state.Failure
		}
		if _, err := conda.Micromamba(); err != nil {
			return conda.Prefix{}, err
		}
		installer := conda.Installer{Engine: engine, Image: image, Dir: filepath.Join(dir, "prefix"), Target: packagesTarget + key}
		// Waiting for this lock could take as long as the turn of whoever wins it.
		if _, err := ifUnlocked(dir, func() error { return c.fill(ctx, dir, installer, request) }); err != nil {
			return conda.Prefix{}, err
		}
	}
	return conda.Prefix{}, ctx.Err()
}

func (c *packageCache) fill(ctx context.Context, dir string, installer conda.Installer, request conda.Request) error {
	if _, ok := loadPackages(dir); ok {
		return nil
	}
	if err := clearDir(dir); err != nil {
		return err
	}
	var names []string
	for _, choices := range request {
		names = append(names, choices[0])
	}
	c.locked(func() { c.source.note("Asking conda-forge for " + codeList(names) + ". Later turns reuse the result.") })

	prefix, err := installer.Install(ctx, request)
	state := installedPackages{Prefix: prefix}
	if failure, ok := errors.AsType[*conda.Failure](err); ok {
		state = installedPackages{Failure: failure, Expires: time.Now().Add(failureRemembered)}
		if failure.Lasting {
			state.Expires = time.Now().Add(lackRemembered)
		}
		err = clearDir(dir)
	}
	if err != nil {
		return err
	}
	return saveState(dir, state)
}

func (c *packageCache) locked(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
}

func (c *packageCache) release() {
	c.locked(func() {
		for _, release := range c.releases {
			release()
		}
		c.releases = nil
	})
}

var (
	homeReference = regexp.MustCompile(`(?:\$HOME|\$\{HOME\})([/: ]|$)`)
	workReference = regexp.MustCompile(`(?:\$PWD|\$\{PWD\})([/: ]|$)`)
	tildePath     = regexp.MustCompile(`(^|:)~/`)
)

// expandEnv fills in the home directory and the repository's, as a shell would. The sandbox
// itself fills in a variable's own earlier value. Any other dollar sign stays, as in a password.
func expandEnv(env []string) []string {
	var expanded []string
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		value = tildePath.ReplaceAllString(value, "${1}"+sandbox.Home+"/")
		value = homeReference.ReplaceAllString(value, sandbox.Home+"${1}")
		value = workReference.ReplaceAllString(value, Dir+"${1}")
		value = strings.ReplaceAll(value, "${"+name+"}", "$"+name)
		// This one also tells Java of the proxy.
		if name == "JAVA_TOOL_OPTIONS" && !strings.Contains(value, "$"+name) {
			value = "$" + name + " " + value
		}
		expanded = append(expanded, name+"="+value)
	}
	return expanded
}
