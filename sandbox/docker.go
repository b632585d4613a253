package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
)

// DefaultImage is used when nobody names one. The official images of most languages are built on it.
const DefaultImage = "buildpack-deps:trixie"

const (
	// rootLabel and dirLabel tie a container to its scratchRoot and its directory there.
	rootLabel = "agentfix.sandboxes"
	dirLabel  = "agentfix.sandbox"

	removeTimeout = time.Minute
)

// docker confines commands in containers that have no network. All that it
// needs of the daemon is the Engine API and a view of the data directory.
type docker struct {
	api      *client.Client
	owner    owner
	scratch  scratchRoot
	settings config.Sandbox
}

func useDocker(ctx context.Context, e *engine) error {
	api, err := client.New(client.FromEnv)
	if err == nil {
		_, err = api.Ping(ctx, client.PingOptions{NegotiateAPIVersion: true})
	}
	if err != nil {
		return &task.Problem{Reason: "Docker does not answer.", Remedy: "Start it, or point DOCKER_HOST at its socket.", Log: err.Error()}
	}
	e.owner = sandboxOwner()
	e.driver = &docker{api: api, owner: e.owner, scratch: e.scratch, settings: e.settings}
	err = e.probe(ctx, true, task.Problem{
		Reason: "Docker cannot start a sandbox here.",
		Remedy: "The daemon must see the data directory under the same path, and must not remap users.",
	})
	if err != nil {
		return errors.Join(err, api.Close())
	}
	return nil
}

func (*docker) name() string { return "docker" }

func (d *docker) abilities() Abilities { return Abilities{StablePaths: true, Image: d.settings.Image} }

func (d *docker) close() error { return d.api.Close() }

func (d *docker) launch(ctx context.Context, b *box) error {
	image := cmp.Or(b.spec.Image, d.settings.Image, DefaultImage)
	imageEnv, err := d.pull(ctx, image)
	if err != nil {
		return err
	}
	options, err := d.containerOptions(b, image)
	if err != nil {
		return err
	}
	// Were the call cut short, the container might come to exist with its id unknown.
	created, err := d.api.ContainerCreate(context.WithoutCancel(ctx), options)
	if err != nil {
		return fmt.Errorf("creating a container: %w", err)
	}
	b.onClose(func() error { return d.remove(context.WithoutCancel(ctx), created.ID) })

	attached, err := d.api.ContainerAttach(ctx, created.ID, client.ContainerAttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		return fmt.Errorf("attaching to the container: %w", err)
	}
	control := newAttachment(b, attached.HijackedResponse)
	defer context.AfterFunc(ctx, control.Close)()
	_, err = d.api.ContainerStart(ctx, created.ID, client.ContainerStartOptions{})
	if err != nil && !isMissingProgram(err) {
		return fmt.Errorf("starting the container: %w", err)
	}
	var files *relay
	if err == nil {
		files, err = d.startRelay(ctx, b, created.ID)
	}
	if err == nil {
		const ownTasks = 2 // the supervisor and the relay
		err = b.supervise(control.Conn, control.stdout, files, moveIntoHome(mergeEnv([]string{"PATH=" + SystemPath}, imageEnv)), ownTasks)
	}
	if err != nil {
		return &task.Problem{
			Reason: fmt.Sprintf("The image %s cannot run as a sandbox.", image),
			Remedy: "Choose one that has bash and perl, as those built on Debian or Ubuntu do.",
			Log:    control.explain(err).Error(),
		}
	}
	return nil
}

// isMissingProgram reads the runtime's words, since the API has no code for this.
func isMissingProgram(err error) bool { return strings.Contains(err.Error(), "/bin/bash") }

// pull fetches the image unless the daemon has it, and returns its environment.
func (d *docker) pull(ctx context.Context, image string) ([]string, error) {
	found, err := d.api.ImageInspect(ctx, image)
	if errdefs.IsNotFound(err) {
		var progress client.ImagePullResponse
		if progress, err = d.api.ImagePull(ctx, image, client.ImagePullOptions{}); err == nil {
			err = progress.Wait(ctx)
		}
		if err == nil {
			found, err = d.api.ImageInspect(ctx, image)
		}
	}
	if err != nil {
		return nil, &task.Problem{
			Reason: fmt.Sprintf("Docker cannot get the image %q.", image),
			Remedy: "Check image in .ai/config.yaml and AGENTFIX_SANDBOX_IMAGE. Pull a private image beforehand.",
			Log:    err.Error(),
		}
	}
	if found.Config == nil {
		return nil, nil
	}
	return found.Config.Env, nil
}

// startRelay runs relay.pl as a user of its own, whom commands cannot signal.
func (d *docker) startRelay(ctx context.Context, b *box, container string) (*relay, error) {
	created, err := d.api.ExecCreate(ctx, container, client.ExecCreateOptions{
		User: relayUser.String(), WorkingDir: "/", AttachStdin: true, AttachStdout: true, AttachStderr: true,
		// A short name keeps the script out of process listings.
		Cmd: []string{"perl", "-e", "$0 = 'relay';" + relayScript, commandsDir, joinPorts(b.ports)},
	})
	if err != nil {
		return nil, err
	}
	attached, err := d.api.ExecAttach(ctx, created.ID, client.ExecAttachOptions{})
	if err != nil {
		return nil, err
	}
	frames := newAttachment(b, attached.HijackedResponse)
	defer context.AfterFunc(ctx, frames.Close)()
	files, err := connectRelay(frames.Conn, frames.stdout, b.egress.Serve)
	if err != nil {
		return nil, frames.explain(err)
	}
	return files, nil
}

// remove returns once the container, and so every process in it, is gone.
func (d *docker) remove(ctx context.Context, container string) error {
	ctx, cancel := context.WithTimeout(ctx, removeTimeout)
	defer cancel()
	_, err := d.api.ContainerRemove(ctx, container, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
	if errdefs.IsConflict(err) { // the daemon is removing it already
		wait := d.api.ContainerWait(ctx, container, client.ContainerWaitOptions{Condition: "removed"})
		select {
		case <-wait.Result:
			return nil
		case err = <-wait.Error:
		}
	}
	if err != nil && !errdefs.IsNotFound(err) {
		return fmt.Errorf("removing a container: %w", err)
	}
	return nil
}

// sweep removes containers that never started, or outlived a restart of the daemon.
// The others remove themselves when their input ends.
func (d *docker) sweep(ctx context.Context) error {
	ours := client.Filters{}.Add("label", rootLabel+"="+string(d.scratch))
	containers, err := d.api.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: ours})
	for _, container := range containers.Items {
		if !isHeld(container.Labels[dirLabel]) {
			err = errors.Join(err, d.remove(ctx, container.ID))
		}
	}
	return err
}
