package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"
)

// relayUser is "nobody".
var relayUser = owner{65534, 65534}

// containerEntry makes the unreadable copy of bash at $0, and becomes it.
const containerEntry = `cp /bin/bash "$0" && chmod 0111 "$0" && exec "$0" "$@"`

// containerOptions describes the container for a box.
func (d *docker) containerOptions(b *box, image string) (client.ContainerCreateOptions, error) {
	mounts, err := d.mounts(b)
	tmpfs := func(o owner, options string) string {
		return fmt.Sprintf("uid=%d,gid=%d,mode=0755,%s", o.uid, o.gid, options)
	}
	return client.ContainerCreateOptions{
		Name: "agentfix-" + filepath.Base(b.dir),
		Config: &container.Config{
			Image: image, User: d.owner.String(), Hostname: "sandbox", WorkingDir: b.spec.Dir,
			// A bare name unsets. An image's settings for shells are for its commands, which are given them again.
			Env: append([]string{"BASH_ENV", "TMOUT"}, homeVariableNames()...),
			// A limit set by ulimit would count the user's processes in all containers.
			Entrypoint: slices.Concat([]string{"/bin/bash", "-c", containerEntry}, supervisorCommand("hard", d.settings.MaxDisk)),
			// The supervisor's input ends with our connection, and the container with it.
			OpenStdin: true, StdinOnce: true, AttachStdin: true, AttachStdout: true, AttachStderr: true,
			Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
			Labels:      map[string]string{rootLabel: string(d.scratch), dirLabel: b.dir},
		},
		HostConfig: &container.HostConfig{
			NetworkMode: "none", IpcMode: container.IPCModePrivate, ReadonlyRootfs: true, AutoRemove: true, Init: new(false),
			CapDrop: []string{"ALL"}, SecurityOpt: []string{"no-new-privileges"},
			LogConfig: container.LogConfig{Type: "none"},
			Mounts:    mounts, ShmSize: sharedMemorySize,
			Tmpfs: map[string]string{
				path.Dir(supervisorPath): tmpfs(d.owner, "exec,size=16m"),
				commandsDir:              tmpfs(relayUser, "size=16m"),
			},
			Resources: container.Resources{
				Memory: d.settings.MaxMemory, MemorySwap: d.settings.MaxMemory,
				PidsLimit: new(int64(processCeiling(d.settings))),
			},
		},
	}, err
}

func (d *docker) mounts(b *box) (mounts []mount.Mount, err error) {
	for i, file := range slices.Concat(identityFiles(d.owner, b.spec.Hostnames), b.files, []generatedFile{{systemBundle, b.authority}}) {
		source := filepath.Join(b.dir, "file-"+strconv.Itoa(i))
		err = errors.Join(err, os.WriteFile(source, file.content, 0o600), d.owner.chown(source))
		mounts = append(mounts, mount.Mount{Type: mount.TypeBind, Source: source, Target: file.path, ReadOnly: true})
	}
	for _, v := range b.volumes {
		mounts = append(mounts, volumeMount(v))
	}
	for _, m := range b.spec.Mounts {
		// What is mounted beneath the source would stay writable, so it is left out.
		mounts = append(mounts, mount.Mount{
			Type: mount.TypeBind, Source: m.Source, Target: m.Target, ReadOnly: true,
			BindOptions: &mount.BindOptions{NonRecursive: true},
		})
	}
	return mounts, err
}

// volumeMount has the daemon mount an overlay in the form that bubblewrap uses.
func volumeMount(v preparedVolume) mount.Mount {
	if len(v.lower) == 0 {
		return mount.Mount{Type: mount.TypeBind, Source: v.dir, Target: v.target}
	}
	escape := strings.NewReplacer(`\`, `\\`, ":", `\:`, ",", `\,`).Replace
	var lower []string
	for _, tree := range slices.Backward(v.lower) {
		lower = append(lower, escape(tree))
	}
	options := fmt.Sprintf("userxattr,lowerdir=%s,upperdir=%s/upper,workdir=%[2]s/work", strings.Join(lower, ":"), escape(v.dir))
	return mount.Mount{Type: mount.TypeVolume, Target: v.target, VolumeOptions: &mount.VolumeOptions{
		NoCopy:       true,
		DriverConfig: &mount.Driver{Name: "local", Options: map[string]string{"type": "overlay", "device": "overlay", "o": options}},
	}}
}
