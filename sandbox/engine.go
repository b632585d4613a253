package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/sandbox/egress"
)

// driver is what differs between engines.
type driver interface {
	name() string
	abilities() Abilities
	// launch starts the box's processes, and registers their end with onClose.
	launch(ctx context.Context, b *box) error
	// sweep removes what dead processes left outside the state directory.
	sweep(ctx context.Context) error
	close() error
}

// engine does what all engines share: volumes, environment and cleaning up.
type engine struct {
	settings config.Sandbox
	scratch  scratchRoot
	proxy    *egress.Proxy
	driver   driver
	owner    owner
	overlays bool
	// passedOver is why bubblewrap is not the driver, when the choice was ours.
	passedOver *task.Problem

	mu sync.Mutex
	// boxes is nil once the engine is closed.
	boxes map[*box]bool
}

func (e *engine) Name() string { return e.driver.name() }

func (e *engine) Abilities() Abilities {
	abilities := e.driver.abilities()
	abilities.PassedOver = e.passedOver
	return abilities
}

func (e *engine) Start(ctx context.Context, spec Spec) (Sandbox, error) {
	b := &box{spec: spec, limits: e.settings}
	if err := e.start(ctx, b); err != nil {
		return nil, errors.Join(fmt.Errorf("starting a sandbox: %w", cmp.Or(ctx.Err(), err)), b.Close())
	}
	return b, nil
}

func (e *engine) start(ctx context.Context, b *box) error {
	b.spec.Dir = cmp.Or(b.spec.Dir, Home)
	if err := errors.Join(ctx.Err(), checkSpec(b.spec), checkFreeSpace(string(e.scratch))); err != nil {
		return err
	}
	dir, remove, err := e.scratch.create()
	if err != nil {
		return err
	}
	b.dir = dir
	b.onClose(remove)
	if b.spec.Mounts, err = e.mounts(b.spec.Mounts); err != nil {
		return err
	}
	if err := e.prepareVolumes(b); err != nil {
		return err
	}
	if err := e.openEgress(b); err != nil {
		return err
	}
	if err := e.driver.launch(ctx, b); err != nil {
		return err
	}
	return e.track(b)
}

func checkSpec(spec Spec) error {
	targets := append([]string{spec.Dir}, spec.TempDirs...)
	for _, v := range spec.Volumes {
		if v.Changes == "" {
			return fmt.Errorf("the volume at %s has no Changes directory", v.Target)
		}
		targets = append(targets, v.Target)
	}
	for _, m := range spec.Mounts {
		targets = append(targets, m.Target)
	}
	for _, target := range targets {
		if !path.IsAbs(target) {
			return fmt.Errorf("%q is not an absolute path", target)
		}
	}
	for _, name := range spec.Hostnames {
		if strings.ContainsAny(name, " \t\r\n#\x00") {
			return fmt.Errorf("%q is not a host name", name)
		}
	}
	return checkEnv(spec.Env)
}

// mounts adds the operator's paths to the caller's, and keeps one for each target.
func (e *engine) mounts(wanted []Mount) ([]Mount, error) {
	wanted = slices.Clone(wanted)
	for _, source := range e.settings.Mounts {
		if _, err := os.Stat(source); err != nil || !filepath.IsAbs(source) {
			return nil, &task.Problem{
				Reason: fmt.Sprintf("%s cannot be mounted in the sandbox.", source),
				Remedy: "List only absolute paths that exist in AGENTFIX_SANDBOX_MOUNTS.",
			}
		}
		wanted = append(wanted, Mount{Source: source, Target: source})
	}
	var mounts []Mount
	for _, m := range wanted {
		source, err := realPath(m.Source)
		if err != nil {
			return nil, err
		}
		target := path.Clean(m.Target)
		if !slices.ContainsFunc(mounts, func(other Mount) bool { return other.Target == target }) {
			mounts = append(mounts, Mount{Source: source, Target: target})
		}
	}
	return mounts, nil
}

func (e *engine) prepareVolumes(b *box) error {
	volumes := slices.Clone(b.spec.Volumes)
	for _, target := range append([]string{"/tmp", "/var/tmp", Home}, b.spec.TempDirs...) {
		if !slices.ContainsFunc(volumes, func(v Volume) bool { return v.Target == target }) {
			volumes = append(volumes, Volume{Target: target, Changes: filepath.Join(b.dir, "volumes", target)})
		}
	}
	for _, v := range volumes {
		prepared, unlock, err := prepareVolume(v, e.owner, e.overlays)
		if err != nil {
			return fmt.Errorf("preparing %s: %w", v.Target, err)
		}
		b.onClose(func() error { unlock(); return nil })
		b.volumes = append(b.volumes, prepared)
	}
	return nil
}

func (e *engine) openEgress(b *box) error {
	files, err := e.proxy.TrustFiles(controlDir)
	if err != nil {
		return err
	}
	for _, file := range files {
		b.files = append(b.files, generatedFile{path.Join(controlDir, file.Name), file.Content})
	}
	b.authority = e.proxy.Certificate()
	// The host's own proxy and certificates would be of no use inside, so ours come last.
	b.env = mergeEnv(passedEnv(e.settings.Env), e.proxy.Env(controlDir))
	if b.egress, err = e.proxy.Open(b.spec.AllowHosts, b.spec.Remote); err != nil {
		return &task.Problem{Reason: fmt.Sprintf("In allow_hosts, %v.", err), Remedy: "Correct it in .ai/config.yaml."}
	}
	b.onClose(b.egress.Close)
	b.ports = b.egress.Ports()
	return nil
}

// track lets Close find the sandboxes that callers left open.
func (e *engine) track(b *box) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.boxes == nil {
		return errors.New("the engine is closed")
	}
	e.boxes[b] = true
	b.onClose(func() error {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.boxes, b)
		return nil
	})
	return nil
}

func (e *engine) Sweep(ctx context.Context) error {
	return errors.Join(e.driver.sweep(ctx), e.scratch.sweep())
}

func (e *engine) Close() error {
	e.mu.Lock()
	boxes := e.boxes
	e.boxes = nil
	e.mu.Unlock()
	defer e.proxy.Close()
	var err error
	for b := range boxes {
		err = errors.Join(err, b.Close())
	}
	return errors.Join(err, e.driver.close())
}
