package checkout

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/engine"
)

// ConfigFile is what Init writes.
const ConfigFile = ".ai/config.yaml"

// Initialised is what Init found.
type Initialised struct {
	Config string
	// Passed and Failed count the tests, if their runner reports each one.
	Passed, Failed int
	Green          bool
	Notes          []string
	Usage          task.Usage
}

// Init works out the environment of the checkout as it stands, tries it, and writes it as the configuration.
// It never overwrites one. Only with a model key is the installer called on.
func Init(ctx context.Context, dir string, settings config.Settings, observer task.Observer) (done Initialised, err error) {
	checkout, err := findCheckout(ctx, dir)
	if err != nil {
		return done, err
	}
	root, err := os.OpenRoot(checkout.Root)
	if err != nil {
		return done, err
	}
	defer root.Close()
	for _, name := range []string{ConfigFile, ".ai/config.yml"} {
		if _, err := root.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
			return done, &task.Problem{Reason: name + " already exists, or cannot be written, and is left as it is.", Remedy: "Edit it, or move it away and run this again."}
		}
	}
	r := &run{id: strings.ToLower(rand.Text()[:10]), notes: &notes{observer: observer}, job: engine.Job{Observer: observer}}
	defer r.close()
	if err := r.readCheckout(ctx, settings, Options{Path: dir, NoPR: true}); err != nil {
		return done, err
	}
	if r.engine, err = engine.New(ctx, settings); err != nil {
		return done, err
	}
	r.engine.Attended = true
	r.useOrigin(ctx, settings)
	project, usage, err := r.engine.SetUpAlone(ctx, r.job)
	if done.Usage = usage; err != nil {
		return done, err
	}
	defer project.Close()
	ready := project.Environment()
	command := ready.Env.Plan.TestCommand(nil)
	if command == "" {
		return done, &task.Problem{Reason: "No test command was found, so nothing is written.", Remedy: "Add tests, or set test_command in " + ConfigFile + "."}
	}
	base, err := ready.Prover.Survey(ctx, command)
	if err != nil {
		return done, err
	}
	done.Config, done.Passed, done.Failed, done.Green = ready.Config(), base.Passed, base.Failed, base.Green
	done.Notes = slices.Concat(r.notes.all, ready.Notes, ready.Env.Notes())
	if err := writeNew(root, ConfigFile, done.Config); err != nil {
		return done, fmt.Errorf("writing %s: %w", ConfigFile, err)
	}
	return done, nil
}

func writeNew(root *os.Root, name, text string) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
