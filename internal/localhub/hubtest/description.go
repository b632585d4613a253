package hubtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
)

const descriptionFile = ".cache/github-schemas.json"

var reference = regexp.MustCompile(`"\$ref":\s*"#/components/([^/"]+)/([^"]+)"`)

// description is GitHub's document with its parts left undecoded. Loading all of it would take
// many seconds, so each path is loaded, with what it refers to, when it is first used.
type description struct {
	Paths      map[string]json.RawMessage            `json:"paths"`
	Components map[string]map[string]json.RawMessage `json:"components"`

	mu     sync.Mutex
	loaded map[string]*openapi3.T
}

// The working directory is noted early, before a test can leave it.
var packageDir, _ = os.Getwd()

var readDescription = sync.OnceValues(func() (*description, error) {
	root := packageDir
	for {
		if _, err := os.Stat(filepath.Join(root, "go.mod")); err == nil || filepath.Dir(root) == root {
			break
		}
		root = filepath.Dir(root)
	}
	data, err := os.ReadFile(filepath.Join(root, descriptionFile))
	if err != nil {
		return nil, fmt.Errorf(`reading GitHub's OpenAPI description, which "make test" fetches: %w`, err)
	}
	openapi3filter.RegisterBodyDecoder("text/html", openapi3filter.PlainBodyDecoder)
	d := &description{loaded: map[string]*openapi3.T{}}
	if err := json.Unmarshal(data, d); err != nil {
		return nil, fmt.Errorf("reading %s: %w", descriptionFile, err)
	}
	return d, nil
})

// spansSlashes matches the paths whose last parameter may hold slashes.
var spansSlashes = regexp.MustCompile(`^(/repos/[^/]+/[^/]+/(?:contents|git/refs))/(.+)$`)

// match finds the template of a path, and the values of its parameters. Fixed words win over parameters.
func (d *description) match(path string) (template string, parameters map[string]string) {
	segments := strings.Split(path, "/")
	if spanning := spansSlashes.FindStringSubmatch(path); spanning != nil {
		segments = append(strings.Split(spanning[1], "/"), spanning[2])
	}
candidates:
	for candidate := range d.Paths {
		if strings.Count(candidate, "/") != len(segments)-1 {
			continue
		}
		values := map[string]string{}
		for i, part := range strings.Split(candidate, "/") {
			if strings.HasPrefix(part, "{") {
				values[strings.Trim(part, "{}")] = segments[i]
			} else if part != segments[i] {
				continue candidates
			}
		}
		if template == "" || candidate < template { // "{" sorts after letters
			template, parameters = candidate, values
		}
	}
	return template, parameters
}

// load returns a document that holds one path.
func (d *description) load(template string) (*openapi3.T, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if doc := d.loaded[template]; doc != nil {
		return doc, nil
	}
	components := map[string]map[string]json.RawMessage{}
	for parts := []json.RawMessage{d.Paths[template]}; len(parts) > 0; parts = parts[1:] {
		for _, ref := range reference.FindAllSubmatch(parts[0], -1) {
			kind, name := string(ref[1]), string(ref[2])
			if components[kind] == nil {
				components[kind] = map[string]json.RawMessage{}
			}
			if components[kind][name] == nil {
				components[kind][name] = d.Components[kind][name]
				parts = append(parts, d.Components[kind][name])
			}
		}
	}
	data, err := json.Marshal(description{Paths: map[string]json.RawMessage{template: d.Paths[template]}, Components: components})
	if err != nil {
		return nil, err
	}
	// The loader's own methods would parse it as YAML, which is many times slower.
	doc := new(openapi3.T)
	if err := errors.Join(json.Unmarshal(data, doc), openapi3.NewLoader().ResolveRefsIn(doc, nil)); err != nil {
		return nil, fmt.Errorf("loading the description of %s: %w", template, err)
	}
	tighten(doc, doc.Paths.Value(template))
	d.loaded[template] = doc
	return doc, nil
}

// tighten forbids request fields that the description does not list, which GitHub would silently ignore.
// It also corrects the one known error in a reply: an outdated or file-level comment has a null line.
func tighten(doc *openapi3.T, path *openapi3.PathItem) {
	for _, operation := range path.Operations() {
		if operation.RequestBody != nil {
			for _, content := range operation.RequestBody.Value.Content {
				forbidUnknownFields(content.Schema)
			}
		}
	}
	if doc.Components == nil {
		return
	}
	if comment := doc.Components.Schemas["pull-request-review-comment"]; comment != nil {
		comment.Value.Properties["line"].Value.Nullable = true
		comment.Value.Properties["original_line"].Value.Nullable = true
	}
}

func forbidUnknownFields(ref *openapi3.SchemaRef) {
	if ref == nil {
		return
	}
	schema := ref.Value
	if extra := &schema.AdditionalProperties; len(schema.Properties) > 0 && extra.Has == nil && extra.Schema == nil {
		extra.Has = new(false)
	}
	for _, property := range schema.Properties {
		forbidUnknownFields(property)
	}
	for _, choice := range schema.OneOf {
		forbidUnknownFields(choice)
	}
	forbidUnknownFields(schema.Items)
}
