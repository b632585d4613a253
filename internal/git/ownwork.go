package git

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Files lists the working copy's tracked files, and those that are neither
// tracked nor ignored. A repository within it is one name that ends in a slash.
func (c Checkout) Files(ctx context.Context) (tracked, untracked []string, err error) {
	out, err := checkout{dir: c.Root}.run(ctx, call{args: []string{"ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard"}})
	for _, row := range records(out) {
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
		out, err := checkout{dir: c.Root}.run(ctx, call{args: args})
		return strings.Fields(string(out)), err
	}
	ref := "refs/remotes/origin/" + branch
	tip, err := lines("rev-parse", "--quiet", "--verify", ref)
	if saidNo(err) {
		return nil, nil
	}
	logged, err := lines("rev-list", "--walk-reflogs", "--max-count=1000", ref, "--")
	if err != nil {
		return nil, err
	}
	// A clone logs nothing, so its tip is only what the first entry replaced, if that replaced anything.
	cloned, _ := lines("rev-parse", "--quiet", "--verify", fmt.Sprintf("%s@{%d}", ref, len(logged)))
	points, err := lines(slices.Concat([]string{"merge-base", "--all", head}, tip, logged, cloned)...)
	if saidNo(err) {
		return nil, nil
	}
	return points, err
}
