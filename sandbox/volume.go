package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A Changes directory holds one of these two.
const (
	// overlayName holds "upper", the differences from the layers, and "work".
	overlayName = ".agentfix-overlay"
	// wholeName is the entire tree, so the layers below it no longer matter.
	wholeName = ".agentfix-whole"
)

// WholeTree returns the host directory that has the files of a volume without Layers, for use as a Mount.
func WholeTree(changes string) string { return filepath.Join(changes, wholeName) }

// preparedVolume is a Volume that is ready to mount.
type preparedVolume struct {
	target string
	// dir is the entire tree when lower is empty, and else an overlay's directory.
	dir   string
	lower []string
}

// prepareVolume lays out v.Changes and keeps other sandboxes from it until unlock is called.
func prepareVolume(v Volume, o owner, overlays bool) (prepared preparedVolume, unlock func(), err error) {
	if err := os.MkdirAll(v.Changes, 0o700); err != nil {
		return prepared, nil, err
	}
	unlock, err = lockDir(v.Changes, unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return prepared, nil, fmt.Errorf("%s is in use by another sandbox", v.Changes)
	} else if err != nil {
		return prepared, nil, err
	}
	if prepared, err = layOut(v, o, overlays); err != nil {
		unlock()
		return prepared, nil, err
	}
	return prepared, unlock, nil
}

func layOut(v Volume, o owner, overlays bool) (preparedVolume, error) {
	changes, err := filepath.Abs(v.Changes)
	if err != nil {
		return preparedVolume{}, err
	}
	whole := preparedVolume{target: v.Target, dir: filepath.Join(changes, wholeName)}
	if isDir(whole.dir) {
		return whole, o.chownTree(whole.dir)
	}
	lower, err := layerTrees(v.Layers)
	if err != nil {
		return preparedVolume{}, err
	}
	overlay := filepath.Join(changes, overlayName)
	upper := filepath.Join(overlay, "upper")
	if !overlays || v.Copy || len(lower) == 0 {
		if isDir(upper) {
			lower = append(lower, upper)
		}
		return whole, flatten(lower, whole.dir, o)
	}
	err = errors.Join(o.mkdir(overlay), o.mkdir(upper), o.mkdir(filepath.Join(overlay, "work")))
	for _, tree := range lower {
		err = errors.Join(err, o.chownTree(tree))
	}
	return preparedVolume{target: v.Target, dir: overlay, lower: lower}, err
}

// layerTrees finds the directories that hold the layers' files, lowest first.
func layerTrees(layers []string) ([]string, error) {
	var trees []string
	for _, layer := range layers {
		layer, err := realPath(layer)
		if err != nil {
			return nil, err
		}
		whole, overlay := filepath.Join(layer, wholeName), filepath.Join(layer, overlayName)
		switch upper := filepath.Join(overlay, "upper"); {
		case isDir(whole):
			trees = []string{whole}
		case isDir(overlay) && isDir(upper):
			trees = append(trees, upper)
		default:
			trees = append(trees, layer)
		}
	}
	return trees, nil
}

// isDir is false for a link, which a repository could point anywhere.
func isDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
