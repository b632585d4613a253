package git

import (
	"bytes"
	"context"
	"fmt"
)

// Checkout is where a person's working copy lies, and where it came from.
type Checkout struct {
	Root string
	// Origin is the URL of the remote of that name, or empty.
	Origin string
}

// FindCheckout returns the working copy that dir is in.
func FindCheckout(ctx context.Context, dir string) (Checkout, error) {
	c := checkout{dir: dir}
	root, err := line(c.run(ctx, call{args: []string{"rev-parse", "--show-toplevel"}}))
	if err != nil {
		return Checkout{}, err
	}
	origin, err := line(c.run(ctx, call{args: []string{"config", "--get", "remote.origin.url"}}))
	if err != nil && !saidNo(err) {
		return Checkout{}, err
	}
	return Checkout{Root: root, Origin: origin}, nil
}

// Apply changes the working copy's files as the patch says, all of them or
// none. It overwrites no file that the patch does not expect, and leaves the index alone.
func (c Checkout) Apply(ctx context.Context, patch []byte) error {
	args := []string{"apply", "--whitespace=nowarn", "--no-ignore-whitespace"}
	if _, err := (checkout{dir: c.Root}).run(ctx, call{args: args, stdin: bytes.NewReader(patch)}); err != nil {
		return fmt.Errorf("changing the checkout: %w", err)
	}
	return nil
}
