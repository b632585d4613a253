package toolchain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/outbuf"
	"github.com/agentfix/agentfix/sandbox"
)

const (
	// maxSurveyAge bounds how long it goes unnoticed that an image has changed, or can now be pulled.
	maxSurveyAge  = 10 * time.Minute
	maxSurveySize = 4 << 20
)

// image is a container image, as a system.
type image struct {
	name  string
	found inventory
}

func theImage(name string) string { return "the image " + markup.Code(name) }

func (image) origin() Origin { return Image }

func (i image) inventory() inventory { return i.found }

func (i image) extra(tool lang.Tool) installation {
	var env []string
	for _, pair := range tool.ImageEnv {
		env = append(env, strings.ReplaceAll(pair, "=~", "="+sandbox.Home))
	}
	found := installation{env: env, stamp: parseVersion(tool, i.found.said[tool.Name])}
	// A version manager would try to download what the repository pins into the read-only root.
	if root := strings.TrimSpace(i.found.said[rootKey(tool)]); path.IsAbs(root) && root != "/usr" {
		found.bin = path.Join(root, "bin")
	}
	return found
}

func rootKey(tool lang.Tool) string { return tool.Name + "-root" }

func (i image) find(tool lang.Tool, w wish) (installation, error) {
	output, ok := i.found.said[tool.Name]
	if !ok {
		return installation{}, fmt.Errorf("%s has no `%s` that runs", theImage(i.name), tool.Programs[0])
	}
	found := i.extra(tool)
	found.Supplied = Supplied{Name: tool.Name, Version: parseVersion(tool, output), Origin: Image}
	if !w.accepts(found.Version) {
		return installation{}, otherVersion{theImage(i.name), found.Version}
	}
	return found, nil
}

// chooseImage takes the repository's image, or the operator's, or the official one of the first language that has one.
func (s *Supplier) chooseImage(ctx context.Context, request Request, needs needs) (chosen image, notes []string, err error) {
	name := cmp.Or(request.Image, s.Engine.Abilities().Image)
	if official := officialImage(needs); name == "" && official != "" {
		chosen, err = s.images.survey(ctx, s.Engine, official, request.Servers)
		problem, unusable := errors.AsType[*task.Problem](err)
		if !unusable {
			return chosen, nil, err
		}
		notes = []string{fmt.Sprintf("%s The sandbox uses %s instead.", problem.Reason, theImage(sandbox.DefaultImage))}
	}
	chosen, err = s.images.survey(ctx, s.Engine, cmp.Or(name, sandbox.DefaultImage), request.Servers)
	return chosen, notes, err
}

func officialImage(needs needs) string {
	for _, tool := range needs.order {
		if tool.Image == "" {
			continue
		}
		w := needs.tools[tool.Name].wishes()[0]
		if !w.isNumber() {
			w = wish{}
		}
		return tool.Image + cmp.Or(w.orUsual(tool), "latest")
	}
	return ""
}

// imageCache keeps what images were found to have, since asking takes a container.
type imageCache struct {
	mu      sync.Mutex
	surveys map[string]imageSurvey
}

type imageSurvey struct {
	image   image
	err     error
	expires time.Time
}

func (c *imageCache) survey(ctx context.Context, engine sandbox.Engine, name string, servers []Server) (image, error) {
	var script strings.Builder
	script.WriteString(survey(servers))
	for _, tool := range tools {
		fmt.Fprintln(&script, "ask", tool.Name, tool.Programs[0], strings.Join(versionArgs(tool), " "))
		if tool.Shim != "" {
			fmt.Fprintln(&script, "ask", rootKey(tool), tool.Programs[0], strings.Join(tool.RootArgs, " "))
		}
	}
	key := name + "\n" + script.String()
	c.mu.Lock()
	known := c.surveys[key]
	c.mu.Unlock()
	if time.Now().Before(known.expires) {
		return known.image, known.err
	}

	output, err := runInImage(ctx, engine, name, script.String())
	known = imageSurvey{image{name, parseInventory(output)}, err, time.Now().Add(maxSurveyAge)}
	// The operator may be about to pull an image that somebody named, so only a guess is remembered to have failed.
	if err == nil || ctx.Err() == nil && isOfficial(name) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.surveys == nil {
			c.surveys = map[string]imageSurvey{}
		}
		c.surveys[key] = known
	}
	return known.image, err
}

func isOfficial(name string) bool {
	for _, tool := range tools {
		if tool.Image != "" && strings.HasPrefix(name, tool.Image) {
			return true
		}
	}
	return false
}

func runInImage(ctx context.Context, engine sandbox.Engine, name, script string) (string, error) {
	box, err := engine.Start(ctx, sandbox.Spec{Image: name})
	if err != nil {
		return "", err
	}
	output := &outbuf.Capped{Max: maxSurveySize}
	exit, err := box.Exec(ctx, sandbox.Command{Script: script, Stdout: output, Timeout: 5 * time.Minute})
	if err == nil && exit.TimedOut {
		err = fmt.Errorf("the programs of %s did not say their versions in time", name)
	}
	return output.String(), errors.Join(err, box.Close())
}
