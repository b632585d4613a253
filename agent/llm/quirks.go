package llm

import (
	"net/http"
	"regexp"
	"slices"
)

// quirk is a set of things that a server has refused. They are learned from its
// answers, because a list of model names is out of date as soon as it is written.
type quirk uint32

const (
	noReasoning quirk = 1 << iota
	noEffort
	noStreamOptions
	noCacheHints
	noImages
	smallOutput
)

func (q quirk) has(other quirk) bool { return q&other != 0 }

var refusals = []struct {
	quirk quirk
	words *regexp.Regexp
}{
	{noEffort, regexp.MustCompile(`(?i)reasoning_effort`)},
	{noReasoning, regexp.MustCompile(`(?i)reasoning|thinking|encrypted.content`)},
	{noStreamOptions, regexp.MustCompile(`(?i)stream_options|include_usage`)},
	{noCacheHints, regexp.MustCompile(`(?i)cache_control|prompt_cache_key`)},
	{noImages, regexp.MustCompile(`(?i)image|multimodal|\bvision\b`)},
	{smallOutput, regexp.MustCompile(`(?i)max_tokens`)},
}

// quirkFor returns an untried change that might answer the refusal, or zero.
func quirkFor(e *Error, tried quirk) quirk {
	// OpenRouter refuses images with 404, and llama.cpp with 500.
	statuses := []int{http.StatusBadRequest, http.StatusNotFound, http.StatusUnprocessableEntity, http.StatusInternalServerError}
	if e.Action == Shrink || !slices.Contains(statuses, e.Status) {
		return 0
	}
	for _, r := range refusals {
		if e.Action == Retry && r.quirk != noImages {
			continue
		}
		if !tried.has(r.quirk) && r.words.MatchString(e.Message) {
			return r.quirk
		}
	}
	return 0
}

func withoutImages(req Request) Request {
	req.Messages = slices.Clone(req.Messages)
	for i := range req.Messages {
		if m := &req.Messages[i]; len(m.Images) > 0 {
			m.Images = nil
			m.Text += "\n\n[The attached images are left out, because the model's server refused them.]"
		}
	}
	return req
}
