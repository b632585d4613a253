// Package conda installs packages from conda-forge, with the host's micromamba.
//
// micromamba and the packages' scripts run only in a sandbox, which holds nothing of any repository
// and serves one request. So a result depends on its request alone, and repositories can share it.
package conda

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/outbuf"
	"github.com/agentfix/agentfix/sandbox"
)

const (
	channelHost = "conda.anaconda.org"
	// programPath is where the installing sandbox has micromamba.
	programPath = "/opt/agentfix/micromamba"
	timeout     = 20 * time.Minute
	maxLog      = 2 << 10
	maxListing  = 1 << 20

	// HowToGet says how to make conda-forge available.
	HowToGet = "Put `micromamba` on the PATH that agentfix starts with: see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html."
)

//go:embed install.bash
var installScript string

// Request lists what to install together, most important first.
type Request []Choices

// Choices are the ways to meet one need, best first. Each lists specs, such as "python=3.12 pip".
type Choices []string

// Failure says why nothing was installed.
type Failure struct {
	// Cause completes the sentence "..., and".
	Cause, Log string
	// Lasting is set when the channel lacks the packages, so that trying again soon is futile.
	Lasting bool
}

func (f *Failure) Error() string { return f.Cause }

// The failures that have no log.
var (
	ErrNoMicromamba = &Failure{Cause: "there is no `micromamba` to get it from conda-forge"}
	ErrNotOffered   = &Failure{Cause: "conda-forge does not have it", Lasting: true}
)

// Micromamba returns the path of the host's micromamba.
func Micromamba() (string, error) {
	program, err := exec.LookPath("micromamba")
	if err != nil {
		return "", ErrNoMicromamba
	}
	return program, nil
}

// Installer says where one request is installed.
type Installer struct {
	Engine sandbox.Engine
	// Image is that of the sandboxes which will use the result.
	Image string
	// Dir is a new host directory for the files, and Target is where sandboxes will have them.
	Dir, Target string
}

// Install meets as many of the needs as go together. If it meets none, the error is a *Failure.
func (in Installer) Install(ctx context.Context, request Request) (prefix Prefix, err error) {
	// A copy is readable by the sandbox's user, and lies where a Docker daemon sees it.
	program, files := filepath.Join(in.Dir, "micromamba"), filepath.Join(in.Dir, "files")
	if err := copyMicromamba(program); err != nil {
		return Prefix{}, err
	}
	defer os.Remove(program)
	box, err := in.Engine.Start(ctx, sandbox.Spec{
		Volumes:    []sandbox.Volume{{Target: in.Target, Changes: files}},
		Mounts:     []sandbox.Mount{{Source: program, Target: programPath}},
		Env:        []string{"micromamba=" + programPath, "prefix=" + in.Target},
		AllowHosts: []string{channelHost},
		Image:      in.Image,
	})
	if err != nil {
		return Prefix{}, err
	}
	defer func() { err = errors.Join(err, box.Close()) }()

	chosen, err := install(ctx, box, request)
	if err != nil {
		return Prefix{}, err
	}
	listing, err := call(ctx, box, "finish", chosen)
	return parsePrefix(sandbox.Mount{Source: sandbox.WholeTree(files), Target: in.Target}, chosen, listing), err
}

func copyMicromamba(to string) error {
	program, err := Micromamba()
	if err != nil {
		return err
	}
	data, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(to), 0o700), os.WriteFile(to, data, 0o700), os.Chmod(to, 0o755)) //nolint:gosec // The sandbox's user runs it.
}

var (
	// plainSpecs keeps a repository's text from naming an option, a channel or a URL.
	plainSpecs = regexp.MustCompile(`^([a-z0-9][a-z0-9_.-]*(>?=[a-z0-9.-]+)?( |$))+$`)
	// fileName matches what micromamba would take for a file.
	fileName = regexp.MustCompile(`\.(conda|bz2|ya?ml|txt|json|lock|whl|gz)\b`)
)

// install returns the choice that met each need, or "".
func install(ctx context.Context, box sandbox.Sandbox, request Request) ([]string, error) {
	chosen := make([]string, len(request))
	var lastErr error = ErrNotOffered
	for i, choices := range request {
		for _, choice := range choices {
			if !plainSpecs.MatchString(choice) || fileName.MatchString(choice) {
				continue
			}
			_, err := call(ctx, box, "create --dry-run", append(slices.Clone(chosen), choice))
			if err == nil {
				chosen[i] = choice
				break
			}
			if failure, ok := errors.AsType[*Failure](err); !ok || !failure.Lasting {
				return nil, err
			}
			lastErr = err
		}
	}
	if strings.Join(chosen, "") == "" {
		return nil, lastErr
	}
	_, err := call(ctx, box, "create", chosen)
	return chosen, err
}

// call runs a function of install.bash on the specs of some choices.
func call(ctx context.Context, box sandbox.Sandbox, function string, choices []string) (string, error) {
	var script strings.Builder
	script.WriteString(installScript + function)
	for spec := range strings.FieldsSeq(strings.Join(choices, " ")) {
		script.WriteString(" " + lang.Quote(spec))
	}
	out, log := &outbuf.Capped{Max: maxListing}, &outbuf.Tail{Max: maxListing}
	exit, err := box.Exec(ctx, sandbox.Command{Script: script.String(), Stdout: out, Stderr: log, Timeout: timeout})
	if err != nil || exit.Code == 0 {
		return out.String(), err
	}
	failure := Failure{Cause: "installing it from conda-forge failed"}
	switch blocked := box.BlockedHosts(); {
	case strings.Contains(log.String(), "Could not solve for environment specs"):
		failure = *ErrNotOffered
	case exit.TimedOut:
		failure.Cause = fmt.Sprintf("installing it from conda-forge took more than %s", timeout)
	case len(blocked) > 0:
		failure.Cause = fmt.Sprintf("conda-forge is out of reach until `AGENTFIX_ALLOW_HOSTS` lists %s", markup.Code(blocked[0]))
	}
	failure.Log = markup.Tail(log.String()+exit.Limit, maxLog)
	return "", &failure
}
