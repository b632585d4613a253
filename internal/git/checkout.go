package git

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
)

// Checkout is where a person's working copy lies, and where it came from.
type Checkout struct {
	Root string
	// Origin is the URL of the remote of that name, or empty.
	Origin string
}

// FindCheckout returns the working copy that dir is in.
func FindCheckout(ctx context.Context, dir string) (Checkout, error) {
	c := workingCopy(dir)
	root, err := c.text(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		return Checkout{}, err
	}
	origin, err := c.text(ctx, "config", "--get", "remote.origin.url")
	if err != nil && !isExitStatus1(err) {
		return Checkout{}, err
	}
	return Checkout{Root: root, Origin: origin}, nil
}

// Apply changes the working copy's files as the patch says, all of them or
// none. It overwrites no file that the patch does not expect, and leaves the index alone.
func (c Checkout) Apply(ctx context.Context, patch []byte) error {
	args := []string{"apply", "--whitespace=nowarn", "--no-ignore-whitespace"}
	if _, err := workingCopy(c.Root).run(ctx, call{args: args, stdin: bytes.NewReader(patch)}); err != nil {
		return fmt.Errorf("changing the checkout: %w", err)
	}
	return nil
}

// Files lists the working copy's tracked files, and those that are neither
// tracked nor ignored. A repository within it is one name that ends in a slash.
func (c Checkout) Files(ctx context.Context) (tracked, untracked []string, err error) {
	out, err := workingCopy(c.Root).run(ctx, call{args: []string{"ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard"}})
	for _, row := range splitNUL(out) {
		if tag, name, _ := strings.Cut(row, " "); tag == "?" {
			untracked = append(untracked, name)
		} else {
			tracked = append(tracked, name)
		}
	}
	return tracked, untracked, err
}

// ForkPoints returns the newest commits of head's history that origin's
// branch has ever had, as far as the working copy remembers.
func (c Checkout) ForkPoints(ctx context.Context, head, branch string) ([]string, error) {
	lines := func(args ...string) ([]string, error) {
		out, err := workingCopy(c.Root).run(ctx, call{args: args})
		return strings.Fields(string(out)), err
	}
	ref := "refs/remotes/origin/" + branch
	tip, err := lines("rev-parse", "--quiet", "--verify", ref)
	if isExitStatus1(err) {
		return nil, nil
	}
	logged, err := lines("rev-list", "--walk-reflogs", "--max-count=1000", ref, "--")
	if err != nil {
		return nil, err
	}
	// A clone logs nothing, so its tip is only what the first entry replaced, if that replaced anything.
	cloned, _ := lines("rev-parse", "--quiet", "--verify", fmt.Sprintf("%s@{%d}", ref, len(logged)))
	points, err := lines(slices.Concat([]string{"merge-base", "--all", head}, tip, logged, cloned)...)
	if isExitStatus1(err) {
		return nil, nil
	}
	return points, err
}
