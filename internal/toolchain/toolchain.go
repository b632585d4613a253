// Package toolchain supplies a sandbox with compilers, interpreters, system libraries and servers.
//
// Each comes from the system that the sandbox runs on, which is the host or an image, and else
// from conda-forge. A version other than the one asked for is never used without a note.
// Of a host's installation, a sandbox sees the programs and libraries, never the credentials
// and caches that lie beside them.
package toolchain

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/conda"
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
	"github.com/agentfix/agentfix/sandbox"
)

var tools = languages.Collect(func(l *lang.Language) []lang.Tool { return l.Tools })

// HomePath lists the directories into which setup installs programs. They lead the sandbox's PATH.
var HomePath = homePath()

func homePath() (list string) {
	for _, prefix := range languages.Words(func(l *lang.Language) string { return l.Home.Prefix }) {
		list += sandbox.Home + "/" + prefix + "/bin:"
	}
	return list + sandbox.Home + "/.local/bin"
}

// Request is what one environment needs.
type Request struct {
	// Declared overrule what was detected.
	Declared []config.Toolchain
	// Needed and Wanted were detected, and have the form of ecosystem.Plan.Tools. Only the lack of a needed one is an error.
	Needed, Wanted []string
	Servers        []Server
	// Image is the repository's choice, if it made one.
	Image string
	// Install gets packages from conda-forge for sandboxes of an image. It is called concurrently.
	Install func(ctx context.Context, image string, request conda.Request) (conda.Prefix, error)
}

// Set is what a sandbox needs in order to use all that was supplied.
type Set struct {
	// Mounts keep the paths that scripts and libraries have built in.
	Mounts []sandbox.Mount
	// Env ends with PATH, which is led by HomePath.
	Env []string
	// Image is empty for an engine that uses none.
	Image string
	// Fingerprint changes when one of the installations does.
	Fingerprint string
	// Servers has the path of the program for each of the request's.
	Servers  []string
	Supplied []Supplied
	// Notes say what differs from the request, and why.
	Notes []string
}

// Origin is where an installation came from.
type Origin string

// The origins.
const (
	Host       Origin = "host"
	Image      Origin = "image"
	CondaForge Origin = "conda-forge"
)

// Supplied describes something that was asked for.
type Supplied struct {
	Name string
	// Version is the real one. It is empty when the system does not say.
	Version string
	Origin  Origin
}

func (s Supplied) String() string {
	return strings.TrimSpace(s.Name+" "+s.Version) + " (" + string(s.Origin) + ")"
}

// installation is one part of a Set.
type installation struct {
	Supplied
	// bin goes before the system's directories on PATH, and lastBin after them.
	bin, lastBin string
	mounts       []sandbox.Mount
	env          []string
	// stamp changes when the files do.
	stamp string
}

func condaInstallation(name string, prefix conda.Prefix, need int) installation {
	return installation{
		Supplied: Supplied{Name: name, Version: prefix.Version(need), Origin: CondaForge},
		bin:      prefix.OwnBin(), lastBin: prefix.Bin(), mounts: []sandbox.Mount{prefix.Mount},
		stamp: fmt.Sprint(prefix.Versions),
	}
}

// outcome is what came of some part of a request.
type outcome struct {
	installations []installation
	notes         []string
	err           error
}

// Supplier supplies the sandboxes of one engine. It is safe for concurrent use.
type Supplier struct {
	Engine sandbox.Engine
	images imageCache
}

// Supply meets a request. If something that it cannot do without is not to be had, the error is a *task.Problem.
func (s *Supplier) Supply(ctx context.Context, request Request) (Set, error) {
	if s.Engine.Abilities().HostToolchains {
		return supplyHost(ctx, thisMachine(), request)
	}
	needs := parseNeeds(request)
	system, notes, err := s.chooseImage(ctx, request, needs)
	if err != nil {
		return Set{}, err
	}
	set, err := resolver{Request: request, system: system, image: system.name}.resolve(ctx, needs)
	set.Notes = append(notes, set.Notes...)
	return set, err
}

// FromHost returns every toolchain that the host has, and downloads nothing. The needed ones must be among them.
func FromHost(ctx context.Context, needed ...string) (Set, error) {
	return supplyHost(ctx, thisMachine(), Request{Needed: needed})
}

func thisMachine() host {
	home, _ := os.UserHomeDir() // without one, only the system's places are searched
	return thisHost(home, os.Getenv("PATH"))
}

func supplyHost(ctx context.Context, h host, request Request) (Set, error) {
	h.survey = sync.OnceValue(func() inventory { return surveyHost(ctx, request.Servers) })
	return resolver{Request: request, system: h}.resolve(ctx, parseNeeds(request))
}

// system is what a sandbox runs on.
type system interface {
	origin() Origin
	// find returns an installation that suits. The error completes the sentence "..., but".
	find(tool lang.Tool, w wish) (installation, error)
	// extra returns what to give a sandbox of a tool that nobody asked for, since a Makefile or a script may call any.
	extra(tool lang.Tool) installation
	inventory() inventory
}

// resolver meets one request.
type resolver struct {
	Request
	system system
	image  string
}

func (r resolver) resolve(ctx context.Context, needs needs) (Set, error) {
	set := Set{Image: r.image, Servers: make([]string, len(r.Servers))}
	var parts []func() outcome
	for _, tool := range tools {
		parts = append(parts, func() outcome { return r.resolveTool(ctx, tool, needs.tools[tool.Name]) })
	}
	for i, server := range r.Servers {
		parts = append(parts, func() (o outcome) {
			set.Servers[i], o = r.resolveServer(ctx, server)
			return o
		})
	}
	parts = append(parts, func() outcome { return r.resolvePackages(ctx, needs.packages) })

	outcomes := make([]outcome, len(parts))
	var group sync.WaitGroup
	for i, part := range parts {
		group.Go(func() { outcomes[i] = part() })
	}
	group.Wait()

	var all []installation
	for _, o := range outcomes {
		if err := cmp.Or(ctx.Err(), o.err); err != nil {
			return Set{}, err
		}
		all, set.Notes = append(all, o.installations...), append(set.Notes, o.notes...)
	}
	set.add(all)
	return set, nil
}

func (r resolver) install(ctx context.Context, request conda.Request) (conda.Prefix, error) {
	if r.Install == nil {
		return conda.Prefix{}, &conda.Failure{Cause: "this sandbox cannot use conda-forge"}
	}
	return r.Install(ctx, r.image, request)
}

func (s *Set) add(all []installation) {
	first, last := []string{HomePath}, []string{sandbox.SystemPath}
	if s.Image != "" {
		last = []string{"$PATH"}
	}
	digest := sha256.New()
	fmt.Fprintln(digest, s.Image)
	for _, in := range all {
		if in.stamp != "" {
			fmt.Fprintln(digest, in.bin, in.stamp)
		}
		// The system's directories stay behind, or they would hide the other installations.
		if in.bin != "" && !slices.Contains(filepath.SplitList(sandbox.SystemPath), in.bin) {
			first = appendNew(first, in.bin)
		}
		if in.lastBin != "" {
			last = appendNew(last, in.lastBin)
		}
		if in.Name != "" {
			s.Supplied = appendNew(s.Supplied, in.Supplied)
		}
		s.Mounts, s.Env = appendNew(s.Mounts, in.mounts...), appendNew(s.Env, in.env...)
	}
	s.Env = append(s.Env, "PATH="+strings.Join(append(first, last...), ":"))
	s.Fingerprint = hex.EncodeToString(digest.Sum(nil))
}

func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
