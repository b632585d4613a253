package ci

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/agentfix/agentfix/internal/markup"
)

const (
	workflowsDir = ".github/workflows"
	// copilotJob is the job, and the file, in which a repository prepares for coding agents.
	copilotJob = "copilot-setup-steps"
	// maxNesting bounds workflows and actions that call others, and maxSteps all that one job reaches through them.
	maxNesting = 4
	maxSteps   = 500
	// maxTries is how many entries of a matrix are read in search of one that runs tests.
	maxTries = 12
)

var (
	publishes = regexp.MustCompile(`(?i)(^|[^a-z-])(deploy|publish|upload)|(^|[/:_ -])(deploy|publish)($|[^a-z])|\b(git|docker|gem|helm|nuget) push\b|` +
		`semantic-release|goreleaser|(run|make|yarn|pnpm|cargo|gh|rake|just|task) release\b|\brelease[\w-]*\.(sh|js|py)\b|` +
		`\b(kubectl|terraform|aws|gcloud|az|flyctl|vercel|netlify|heroku|ssh|scp) `)
	publishingStep = regexp.MustCompile(`(?i)(^\W*|\b(and|&|then) )(deploy|publish|upload|release|push)\b`)
	otherSystem    = regexp.MustCompile(`(?i)windows|macos|-arm\b|arm64`)
	plainJob       = regexp.MustCompile(`(?i)\b(unit|tests?|testing|ci|specs?)\b`)
	nameWord       = regexp.MustCompile(`[A-Za-z\d]+`)
	neutralWord    = regexp.MustCompile(`(?i)^(ya?ml|build|main|run|and|all|checks?|linux|ubuntu|unix|matrix|stable|pr|python|package|node(js)?|js|go|rust|java|maven|ruby|php|cmake)$`)
	specialJob     = regexp.MustCompile(`(?i)lint|docs|e2e|end-to-end|integration|bench|perf|fuzz|release|nightly|cov|msrv|\bmin|lowest|oldest|legacy|external|downstream|` +
		`browser|playwright|cypress|docker|codeql|sonar|wasm|miri|cross|compat|example|smoke|sanitiz|no.?std|types|bun\b|deno|alpine|32|experimental|upstream|latest.dep`)
)

// parse returns nil, after a note, for a file that is not YAML.
func (r *reader) parse(file string) value {
	var document yaml.Node
	err := yaml.Unmarshal([]byte(r.tree.Text(".", file)), &document)
	if err == nil && !document.IsZero() && len(fields(&document)) == 0 {
		err = errors.New("it holds no keys")
	}
	if err != nil {
		r.passOver(file, err)
		return nil
	}
	return resolve(&document)
}

// workflowJobs returns the jobs that run tests on Linux, best first, and the one that prepares for coding agents.
func (r *reader) workflowJobs() (tests []*job, preparation *job) {
	for _, file := range r.tree.Paths {
		if path.Dir(file) != workflowsDir || path.Ext(file) != ".yml" && path.Ext(file) != ".yaml" {
			continue
		}
		workflow := r.parse(file)
		if definition := get(workflow, "jobs", copilotJob); definition != nil {
			preparation = r.readJob(file, workflow, definition, scope{matrix: object()}, nil)
		} else if checksChanges(get(workflow, "on")) {
			tests = append(tests, r.testJobs(file, workflow, nil, 0)...)
		}
	}
	slices.SortStableFunc(tests, func(a, b *job) int { return b.score - a.score })
	return tests, preparation
}

// checksChanges tells the triggers of ordinary CI from those of releases and chores.
func checksChanges(triggers value) bool {
	if push := get(triggers, "push"); get(push, "tags") != nil && get(push, "branches") == nil && get(push, "branches-ignore") == nil {
		return strings.Contains(words(triggers), "pull_request")
	}
	return slices.ContainsFunc(strings.Fields(words(triggers)), func(word string) bool {
		return word == "push" || word == "merge_group" || word == "workflow_call" || strings.HasPrefix(word, "pull_request")
	})
}

func (r *reader) testJobs(file string, workflow, given value, depth int) (jobs []*job) {
	outer := scope{inputs: withDefaults(given, get(workflow, "on", "workflow_call", "inputs"))}
	for _, f := range fields(get(workflow, "jobs")) {
		if publishes.MatchString(f.name) || get(f.value, "environment") != nil || notForPulls(get(f.value, "if")) {
			continue
		}
		entries := outer.entries(get(f.value, "strategy", "matrix"))
		onLinux := slices.DeleteFunc(entries, func(entry value) bool {
			return otherSystem.MatchString(scope{matrix: entry, inputs: outer.inputs}.render(get(f.value, "runs-on")))
		})
		for _, entry := range onLinux[:min(len(onLinux), maxTries)] {
			found := r.entryJobs(file, workflow, f.value, scope{matrix: entry, inputs: outer.inputs}, onLinux, depth)
			for _, j := range found {
				j.score += rankNames(f.name, path.Base(file))
			}
			if jobs = append(jobs, found...); len(found) > 0 {
				break
			}
		}
	}
	return jobs
}

// notForPulls reports a job that is off, or only for some branch or tag. Other conditions mostly keep CI from running twice.
func notForPulls(condition value) bool {
	return words(condition) == "false" || strings.Contains(words(condition), "refs/") && !strings.Contains(words(condition), "pull_request") && !scope{}.holds(condition)
}

// rankNames prefers names that have only the usual words, since any other marks a special case.
func rankNames(names ...string) (score int) {
	for _, word := range nameWord.FindAllString(strings.Join(names, " "), -1) {
		switch {
		case plainJob.MatchString(word):
			score++
		case specialJob.MatchString(word):
			score -= 3
		case !neutralWord.MatchString(word):
			score -= 2
		}
	}
	return score
}

// entryJobs returns the jobs that run tests for one entry of a matrix. There may be several behind a call to another workflow.
func (r *reader) entryJobs(file string, workflow, definition value, s scope, entries []value, depth int) []*job {
	called := words(get(definition, "uses"))
	if called == "" {
		if j := r.readJob(file, workflow, definition, s, entries); j.runsTests() {
			return []*job{j}
		}
		return nil
	}
	if local := path.Clean(called); r.tree.Has(".", local) && depth < 2 {
		jobs := r.testJobs(local, r.parse(local), object(s.variables(get(definition, "with"))...), depth+1)
		for _, j := range jobs {
			j.score++ // It beats the same job with its inputs left out.
		}
		return jobs
	}
	if plainJob.MatchString(path.Base(called)) {
		r.notes = append(r.notes, fmt.Sprintf("%s calls %s, which is in another repository and is passed over.", markup.Code(file), markup.Code(called)))
	}
	return nil
}

// withDefaults completes the inputs of a workflow or an action.
func withDefaults(given, declared value) value {
	for _, input := range fields(declared) {
		content := get(given, input.name)
		if content == nil {
			content = scope{}.expand(get(input.value, "default"))
		}
		if words(get(input.value, "type")) == "boolean" {
			content = boolean(words(content) == "true")
		}
		given = with(given, input.name, content)
	}
	return given
}

func (r *reader) readJob(file string, workflow, definition value, s scope, entries []value) *job {
	j := &job{reader: r, source: file, entries: entries}
	s.env = s.variables(get(workflow, "env"))
	s.env = append(s.env, s.variables(get(definition, "env"))...)
	j.addVariables(s.env)
	for _, f := range fields(get(definition, "services")) {
		j.addContainer(f.name, s.render(firstOf(get(f.value, "image"), f.value)), s.variables(get(f.value, "env")), s.render(get(f.value, "ports")))
	}
	if container := get(definition, "container"); container != nil {
		j.score -= 2
		j.addImage(s.render(firstOf(get(container, "image"), container)))
		j.addVariables(s.variables(get(container, "env")))
	}
	if truthy(s.expand(get(definition, "continue-on-error"))) {
		j.score -= 3
	}
	defaults := func(key string) value {
		return firstOf(get(definition, "defaults", "run", key), get(workflow, "defaults", "run", key))
	}
	j.addSteps(get(definition, "steps"), s, stepContext{dir: s.render(defaults("working-directory")), shell: s.render(defaults("shell"))}, 0)
	return j
}

func firstOf(preferred, otherwise value) value {
	if preferred != nil {
		return preferred
	}
	return otherwise
}

// stepContext is what a step inherits from its job, or from the step that calls its action.
type stepContext struct {
	dir, shell string
	env        []string
	// mayFail is set by continue-on-error.
	mayFail bool
}

var bourneShell = regexp.MustCompile(`^(|(\S*/)?(ba)?sh\b.*)$`)

func (j *job) addSteps(steps value, outer scope, inherited stepContext, depth int) {
	for _, step := range items(steps) {
		if j.stepsRead++; j.stepsRead > maxSteps {
			return
		}
		s, in := outer, inherited
		s.env = slices.Concat(outer.env, j.needs.Env)
		own := s.variables(get(step, "env"))
		s.env, in.env = append(s.env, own...), slices.Concat(in.env, own)
		if !s.holds(get(step, "if")) || publishingStep.MatchString(words(get(step, "name"))) {
			continue
		}
		in.dir = s.render(firstOf(get(step, "working-directory"), text(in.dir)))
		in.mayFail = truthy(s.expand(get(step, "continue-on-error")))
		if uses := s.render(get(step, "uses")); uses != "" {
			j.addAction(uses, s.variables(get(step, "with")), s, in, depth)
		} else if bourneShell.MatchString(s.render(firstOf(get(step, "shell"), text(in.shell)))) {
			j.addScript(in, s.render(get(step, "run")))
		}
	}
}
